"""From a file's name to a checked mesh. docs/architecture.md says why no library reads the formats."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from anyrast.files import StrPath
from anyrast.mesh.assets import Assets, require_file_size
from anyrast.mesh.gltf import find_gltf_files, read_gltf
from anyrast.mesh.model import Mesh
from anyrast.mesh.obj import find_obj_files, read_obj
from anyrast.mesh.ply import find_ply_files, read_ply
from anyrast.mesh.precision import fitted_positions
from anyrast.mesh.stl import read_stl

_LFS_POINTER = b"version https://git-lfs"


class _Format(NamedTuple):
    read: Callable[[BinaryIO, Assets], Mesh]
    find_files: Callable[[BinaryIO, Assets], None] | None  # Asks `Assets` for every file that the mesh names.


_FORMATS = {
    ".obj": _Format(read_obj, find_obj_files),
    ".glb": _Format(read_gltf, find_gltf_files),
    ".gltf": _Format(read_gltf, find_gltf_files),
    ".ply": _Format(read_ply, find_ply_files),
    ".stl": _Format(read_stl, None),
}
FORMATS = tuple(_FORMATS)
"""The extensions of the files that `load` reads."""


@dataclass(frozen=True)
class Dependencies:
    """What a mesh file refers to, as sorted absolute paths in which links are not resolved."""

    files: tuple[Path, ...]
    """The material libraries, buffers and maps of every kind that exist and may be read."""
    places: tuple[Path, ...]
    """The places where a file was sought in vain, in any letter case, or lies outside the mesh's folder."""


def dependencies(path: StrPath, *, assets: StrPath | None = None) -> Dependencies:
    """Lists the other files that `load` may read or look for, without reading geometry or pictures.

    For a damaged file it gives what can still be told, while `load` names the damage.
    """
    file = Path(path).absolute()
    around = Assets(file, None if assets is None else Path(assets).absolute(), wants_materials=True)
    format = _FORMATS.get(file.suffix.lower())
    with contextlib.suppress(OSError, ValueError):
        if format and format.find_files and file.is_file():
            require_file_size(file)
            with file.open("rb") as stream:
                format.find_files(stream, around)
    return Dependencies(tuple(sorted(around.found)), tuple(sorted(around.tried - around.found)))


def load(path: StrPath, *, materials: bool = True, assets: StrPath | None = None) -> Mesh:
    """Reads a mesh file as one mesh, in the file's coordinates and face order, with node transforms applied.

    The files that it names are looked for in its own folder and in the folder `assets`. A missing material or
    texture gives a warning. With `materials=False` none is read; UVs are kept.
    """
    file = Path(path)
    format = _FORMATS.get(file.suffix.lower())
    if format is None:
        raise ValueError(f"{file}: not a mesh file that anyrast reads ({', '.join(FORMATS)})")
    try:
        require_file_size(file)
        with file.open("rb") as stream:
            start = stream.read(len(_LFS_POINTER))
            if not start:
                raise ValueError("the file is empty")
            if start == _LFS_POINTER:
                raise ValueError("this is a Git LFS pointer, not the mesh: run `git lfs pull`")
            # Readers go back and forth, which a named pipe cannot.
            source: BinaryIO = stream if stream.seekable() else io.BytesIO(start + stream.read())
            source.seek(0)
            mesh = format.read(source, Assets(file, None if assets is None else Path(assets), materials))
        if not len(mesh.faces):
            raise ValueError("the file has no faces (points and lines cannot be drawn)")
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error
    return replace(mesh, vertices=fitted_positions(mesh.vertices, mesh.faces))
