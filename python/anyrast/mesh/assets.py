"""Finding the files that a mesh names, which were often named on another machine."""

import os
import re
import unicodedata
import warnings
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from anyrast import files

MAX_FILE_BYTES = 4 << 30  # GLB's own limit.


def read_limited(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    return path.read_bytes()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _undecodable_pattern(name: str) -> str:
    """Matches the names that `name` may have been before a legacy encoding cost it its accents."""
    return r"[^\x00-\x7f]+".join(map(re.escape, re.split("[\udc80-\udcff\ufffd]+", _folded(name))))


def _below(folder: Path, parts: tuple[str, ...]) -> Path | None:
    """The file at `parts` below `folder`, by Windows' rule that letter case does not matter."""
    for part in parts:
        if not folder.is_dir():
            return None
        if os.path.exists(folder / part):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            folder /= part
            continue
        pattern = re.compile(_undecodable_pattern(part))
        matches = [entry for entry in folder.iterdir() if pattern.fullmatch(_folded(entry.name))]
        if len(matches) != 1:
            return None
        folder = matches[0]
    return folder if folder.is_file() else None


class Assets:
    """The files around one mesh. Only its folder and one named by the user are read, whatever the mesh asks for."""

    _DEEPEST = 8  # How many of a path's last parts are tried.

    def __init__(self, mesh: Path, extra_folder: Path | None, wants_materials: bool) -> None:
        self.wants_materials = wants_materials
        self._mesh = mesh
        given = [mesh.parent, *([extra_folder] if extra_folder else [])]
        # Sketchfab's archives move the pictures into a folder of their own, and leave the names as they were.
        self._folders = [*given, *(folder / "textures" for folder in given)]
        self._pictures: dict[Path, NDArray[np.uint8] | None] = {}

    def warn(self, text: str) -> None:
        warnings.warn(f"{self._mesh}: {text}", stacklevel=2)

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        """The file for the longest end of the path `name` that exists, looking first next to the file `beside`."""
        path = PureWindowsPath(os.path.normpath(name.strip().strip('"').replace("\\", "/")))
        parts = tuple(part for part in path.parts[bool(path.anchor) :] if part != ".." and ":" not in part)
        for start in range(max(0, len(parts) - self._DEEPEST), len(parts)):
            for folder in [*([beside.parent] if beside else []), *self._folders]:
                if found := _below(folder, parts[start:]):
                    return found
        return None

    def find_or_warn(self, name: str, beside: Path | None = None) -> Path | None:
        found = self.find(name, beside)
        if found is None:
            self.warn(f"going on without {name}, which is not in the mesh's folder (--assets names another folder)")
        return found

    def picture(self, source: Path | bytes | None) -> NDArray[np.uint8] | None:
        """A texture's pixels, or None after a warning. A file is decoded once."""
        if not isinstance(source, Path):
            return None if source is None else self._decode(source)
        if source not in self._pictures:
            self._pictures[source] = self._decode(source)
        return self._pictures[source]

    def _decode(self, source: Path | bytes) -> NDArray[np.uint8] | None:
        try:
            # UVs address the stored rows: glTF and Blender both ignore a texture's EXIF rotation.
            return files.read_image(source, upright=False, name="embedded picture")
        except (OSError, ValueError) as error:
            self.warn(f"going on without a texture: {error}")
            return None
