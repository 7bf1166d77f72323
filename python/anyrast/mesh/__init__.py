"""Triangle meshes: read from OBJ, GLB, glTF, PLY and STL files, or generated."""

from anyrast.mesh.geometry import unique_edges, vertex_normals, vertex_tangents, weld
from anyrast.mesh.loading import FORMATS, Dependencies, dependencies, load
from anyrast.mesh.material import EncodedTexture, Map, Material
from anyrast.mesh.model import Mesh, join
from anyrast.mesh.regularizers import LargeSteps, laplacian_loss, normal_consistency_loss
from anyrast.mesh.shapes import cube, icosphere, knot, sphere, torus
from anyrast.mesh.writing import save

__all__ = [
    "FORMATS",
    "Dependencies",
    "EncodedTexture",
    "LargeSteps",
    "Map",
    "Material",
    "Mesh",
    "cube",
    "dependencies",
    "icosphere",
    "join",
    "knot",
    "laplacian_loss",
    "load",
    "normal_consistency_loss",
    "save",
    "sphere",
    "torus",
    "unique_edges",
    "vertex_normals",
    "vertex_tangents",
    "weld",
]
