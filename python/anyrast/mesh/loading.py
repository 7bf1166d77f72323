"""From a file's name to a checked mesh. docs/architecture.md says why no library reads the formats."""

from collections.abc import Callable
from pathlib import Path

from anyrast.files import StrPath
from anyrast.mesh.assets import Assets, read_limited
from anyrast.mesh.gltf import read_gltf
from anyrast.mesh.model import Mesh
from anyrast.mesh.obj import read_obj
from anyrast.mesh.ply import read_ply
from anyrast.mesh.stl import read_stl

_READERS: dict[str, Callable[[bytes, Assets], Mesh]] = {
    ".obj": read_obj,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".ply": read_ply,
    ".stl": read_stl,
}
FORMATS = tuple(_READERS)


def load(path: StrPath, *, materials: bool = True, assets: StrPath | None = None) -> Mesh:
    """Read a mesh file as one mesh, in the file's coordinates and face order, with node transforms applied.

    The files that it names are looked for in its own folder and in the folder `assets`. A missing material or
    texture gives a warning. With `materials=False` none is read; UVs are kept.
    """
    file = Path(path)
    reader = _READERS.get(file.suffix.lower())
    if reader is None:
        raise ValueError(f"{file}: not a mesh file that anyrast reads ({', '.join(FORMATS)})")
    try:
        data = read_limited(file)
        if not data:
            raise ValueError("the file is empty")
        if data.startswith(b"version https://git-lfs"):
            raise ValueError("this is a Git LFS pointer, not the mesh: run `git lfs pull`")
        mesh = reader(data, Assets(file, None if assets is None else Path(assets), materials))
        if not len(mesh.faces):
            raise ValueError("the file has no faces (points and lines cannot be drawn)")
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error
    return mesh
