"""From a file's name to a checked mesh."""

from pathlib import Path

from anyrast.files import StrPath
from anyrast.mesh.model import Mesh
from anyrast.mesh.scenes import read_scene

FORMATS = (".obj", ".glb", ".gltf", ".ply", ".stl")


def load(path: StrPath, *, materials: bool = True) -> Mesh:
    """Read a mesh file as one mesh, in the file's coordinates and face order, with node transforms applied.

    With `materials=False` no material or texture is read; UVs are kept.
    """
    return read_scene(Path(path), materials)
