"""Finding the files that a mesh names, which were often named on another machine."""

import functools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from anyrast.mesh.folders import file_below
from anyrast.mesh.parallel import in_parallel
from anyrast.mesh.textures import Pixels, decode

MAX_FILE_BYTES = 4 << 30  # GLB's own limit.
_LONGEST_NAME, LONGEST_PATH = 255, 4096  # As on Linux. Windows and macOS allow no more.


def require_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")


def read_limited(path: Path) -> bytes:
    require_file_size(path)
    return path.read_bytes()


def _decoded(source: Path | bytes) -> Pixels | str:
    """The pixels, or what is wrong."""
    try:
        return decode(source)
    except (OSError, ValueError) as error:
        return str(error)


def _is_possible(path: str) -> bool:
    """Whether a file system could hold it. JSON can spell half a surrogate pair, which has no bytes."""
    too_long = len(path) > LONGEST_PATH or max(map(len, path.split("/"))) > _LONGEST_NAME
    return not too_long and not re.search("[\0\ud800-\udc7f\udd00-\udfff]", path)


class Assets:
    """The files around one mesh. Only its folder and one named by the user are read, whatever the mesh asks for."""

    _DEEPEST = 8  # How many of a path's last parts are tried.

    def __init__(self, mesh: Path, extra_folder: Path | None, wants_materials: bool) -> None:
        self.wants_materials = wants_materials
        self.found: set[Path] = set()
        self.tried: set[Path] = set()
        self._mesh = mesh
        self._given = [mesh.parent, *([extra_folder] if extra_folder else [])]
        # Sketchfab's archives move the pictures into a folder of their own, and leave the names as they were.
        self._folders = [*self._given, *(folder / "textures" for folder in self._given)]
        self._links_out: dict[str, Path] = {}
        self._pictures: dict[Path | bytes, Pixels | str] = {}
        self._derived: dict[tuple[object, ...], Any] = {}
        self._said: set[str] = set()

    def warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            warnings.warn(f"{self._mesh}: {text}", stacklevel=2)

    def find(self, name: str, beside: Path | None = None) -> Path | None:
        """The file for the longest end of the path `name` that exists, looking first next to the file `beside`."""
        # A backslash before a space or a bracket escapes it, or ends a folder's name on Windows.
        spellings = dict.fromkeys([re.sub(r"\\([ ()\[\]])", r"\1", name), name, unquote(name)])
        for file in (file for spelling in spellings for file in self._candidates(spelling, beside)):
            if any(map(file.resolve().is_relative_to, self._real_folders)):
                self.found.add(file)
                return file
            self._links_out[name] = file
        return None

    def _candidates(self, name: str, beside: Path | None) -> Iterator[Path]:
        written = name.strip().strip('"').replace("\\", "/")
        if not _is_possible(written):
            return
        folders = dict.fromkeys([*([beside.parent] if beside else []), *self._folders])
        if not written.startswith("//"):  # Windows would ask that machine about it.
            self.tried.add(next(iter(folders)) / written)
        path = PureWindowsPath(os.path.normpath(written))
        parts = tuple(part for part in path.parts[bool(path.anchor) :] if part != ".." and ":" not in part)
        for start in range(max(0, len(parts) - self._DEEPEST), len(parts)):
            for folder in folders:
                file = file_below(folder, parts[start:])
                self.tried.add(file or folder.joinpath(*parts[start:]))
                if file:
                    yield file

    def why_missing(self, name: str) -> str:
        """The name, and why `find` gave nothing for it."""
        if name in self._links_out:
            target = self._links_out[name].resolve()
            return f"{name}, which a link leads out of the mesh's folder to {target} (--assets allows another folder)"
        if re.search("[\udc80-\udcff\ufffd]", name):
            shown = re.sub("[\ud800-\udfff]", "\ufffd", name)
            return f"{shown}, whose name is not written in UTF-8 (save the file that names it as UTF-8)"
        return f"{name}, which is not in the mesh's folder (--assets names another folder)"

    def find_or_warn(self, name: str, beside: Path | None = None) -> Path | None:
        found = self.find(name, beside)
        if found is None:
            self.warn(f"going on without {self.why_missing(name)}")
        return found

    def decode_ahead(self, sources: Iterable[Path | bytes | None]) -> None:
        """Side by side, for `picture` to give."""
        self._pictures |= in_parallel(_decoded, (it for it in sources if it is not None and it not in self._pictures))

    def picture(self, source: Path | bytes | None) -> Pixels | None:
        """A texture's pixels, or None after a warning. Each is decoded once."""
        self.decode_ahead([source])
        found = None if source is None else self._pictures[source]
        if isinstance(found, str):
            self.warn(f"going on without a texture: {found}")
            return None
        return found

    def derived(self, make: Callable[..., Any], *arguments: Any) -> Any:
        """`make(*arguments)`, made once, so that materials share it. Arrays must be from `picture` or from here."""
        key = (make, *(id(it) if isinstance(it, np.ndarray) else it for it in arguments))
        if key not in self._derived:
            self._derived[key] = make(*arguments)
        return self._derived[key]

    @functools.cached_property
    def _real_folders(self) -> list[Path]:
        """Where links may lead. In Hugging Face's cache a mesh and its textures are all links into one folder."""
        return [*(Path(os.path.realpath(folder)) for folder in self._given), self._mesh.resolve().parent]
