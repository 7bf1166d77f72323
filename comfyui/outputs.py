"""Saving into ComfyUI's output folder, and over nothing."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import folder_paths

from anyrast import mesh


def _move_to_free_names(sources: Iterable[Path], folder: Path) -> None:
    """All or none. Raises FileExistsError if one of the names is taken."""
    moves = {source: folder / source.name for source in sources}
    with contextlib.ExitStack() as undo:
        for target in moves.values():
            target.touch(exist_ok=False)  # Holds the name against another process.
            undo.callback(target.unlink)
        for source, target in moves.items():
            source.replace(target)
        undo.pop_all()


def save_new(model: mesh.Mesh, prefix: str, extension: str) -> Path:
    """Write PREFIX_00001_.EXTENSION, or the next free number. Returns the path from the output folder."""
    output = folder_paths.get_output_directory()
    # The folder as ComfyUI reads it from the prefix. Its own check does not follow links.
    if not Path(output, Path(os.path.normpath(prefix)).parent).resolve().is_relative_to(Path(output).resolve()):
        raise ValueError(f"filename_prefix {prefix!r} leads out of ComfyUI's output folder")
    folder, stem, first, *_ = folder_paths.get_save_image_path(prefix, output)
    folder = Path(folder)
    # Its number is not always free: it misreads the names of some prefixes, such as one that ends in a slash.
    for number in itertools.count(first):
        path = folder / f"{stem}_{number:05}_.{extension}"
        if path.exists():
            continue
        with tempfile.TemporaryDirectory(prefix=".anyrast-", dir=folder) as draft, contextlib.suppress(FileExistsError):
            mesh.save(Path(draft, path.name), model)
            _move_to_free_names(Path(draft).iterdir(), folder)
            break
    return path.relative_to(output)
