"""From the command's arguments to jobs: which mesh goes where, and which files must be spared."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from anyrast import files, mesh
from anyrast.files.outputs import folded
from anyrast.rendering.jobs import COMMAND, Job, Settings, is_unsigned_render


def _meshes_in(folder: Path) -> list[Path]:
    # macOS leaves a ._name beside each file of an archive.
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in mesh.FORMATS and path.is_file())
    paths = sorted(found)
    if not paths:
        raise ValueError(f"{folder}: holds no mesh file ({', '.join(mesh.FORMATS)})")
    return paths


def _below_common_folder(paths: Sequence[Path], roots: Sequence[Path]) -> list[Path]:
    try:
        common = Path(os.path.commonpath(roots))
        return [path.relative_to(common) for path in paths]
    except ValueError:  # On different drives.
        return [Path(*(part.strip("\\/:") for part in path.parts)) for path in paths]


def _distinct_names(paths: Sequence[Path], extras: Sequence[str]) -> list[str]:
    """Each path without its extension, unless its files would then meet another's on some file system."""

    def taken_by(name: str) -> list[str]:
        return [folded(name), *(folded(f"{name}.{kind}") for kind in extras)]

    names, previous = [str(path.with_suffix("")) for path in paths], None
    while names != previous:
        uses, previous = Counter(taken for name in names for taken in taken_by(name)), names
        clashes = (any(uses[taken] > 1 for taken in taken_by(name)) for name in previous)
        names = [str(path) if clash else name for path, name, clash in zip(paths, previous, clashes, strict=True)]
    # Those that still meet differ only in letter case.
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[folded(name)] += 1
        if seen[folded(name)] > 1:
            names[index] = f"{paths[index].with_suffix('')}~{seen[folded(name)]}{paths[index].suffix}"
    return names


def is_batch(inputs: Sequence[Path]) -> bool:
    return len(inputs) > 1 or inputs[0].is_dir()


def plan(inputs: Sequence[Path], output: Path, settings: Settings) -> list[Job]:
    """The jobs for mesh files and folders of them. `output` is a picture's name, or a folder."""
    batch = is_batch(inputs)
    if not batch and not settings.views and output.suffix and not output.is_dir():
        files.image_format(output)
        return [Job(inputs[0], output, settings, target_is_named=True)]
    if not output.is_dir() and (output.exists() or output.suffix.lower() in (".png", ".jpg", ".jpeg", ".webp")):
        raise ValueError(f"{output}: the output must be a folder here, not a file")
    if not batch and settings.views:
        return [Job(inputs[0], output, settings)]

    def absolute(path: Path) -> Path:
        return Path(os.path.normpath(path.absolute()))  # A link keeps its own name.

    sources = {absolute(path): path for given in inputs for path in (_meshes_in(given) if given.is_dir() else [given])}
    roots = [absolute(given if given.is_dir() else given.parent) for given in inputs]
    names = _distinct_names(_below_common_folder(list(sources), roots), () if settings.views else settings.extras)
    ending = "" if settings.views else ".png"
    return [Job(path, output / f"{name}{ending}", settings) for path, name in zip(sources.values(), names, strict=True)]


def _inputs(jobs: Sequence[Job]) -> Iterator[Path]:
    """A mesh reads only below a few folders, so a large batch that writes elsewhere need not open every mesh first."""
    written = {Path(os.path.realpath(job.folder)) for job in jobs}
    above_written = written.union(*(folder.parents for folder in written))
    for job in jobs:
        yield job.source
        if job.settings.environment is not None:
            yield job.settings.environment
        assets = job.settings.assets
        read = [job.source.parent, Path(os.path.realpath(job.source)).parent, *([assets] if assets else [])]
        if len(jobs) == 1 or any(Path(os.path.realpath(folder)) in above_written for folder in read):
            dependencies = mesh.dependencies(job.source, assets=assets)
            yield from (*dependencies.files, *dependencies.places)


def outputs_for(jobs: Sequence[Job]) -> files.Outputs:
    """What each of these jobs claims its files from: it spares the inputs of all."""
    return files.Outputs(COMMAND, _inputs(jobs), is_unsigned_render)
