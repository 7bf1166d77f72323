"""Triangle meshes: read from OBJ, GLB, glTF, PLY and STL files, or generated."""

from anyrast.mesh.loading import FORMATS, Dependencies, dependencies, load
from anyrast.mesh.material import EncodedTexture, Map, Material
from anyrast.mesh.model import Mesh, join
from anyrast.mesh.shapes import cube, icosphere, knot, sphere, torus

__all__ = [
    "FORMATS",
    "Dependencies",
    "EncodedTexture",
    "Map",
    "Material",
    "Mesh",
    "cube",
    "dependencies",
    "icosphere",
    "join",
    "knot",
    "load",
    "sphere",
    "torus",
]
