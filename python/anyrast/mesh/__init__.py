"""Triangle meshes: read from OBJ, GLB, glTF, PLY and STL files, or generated."""

from anyrast.mesh.loading import FORMATS, load
from anyrast.mesh.model import Material, Mesh, join
from anyrast.mesh.shapes import cube, icosphere, knot, sphere, torus

__all__ = ["FORMATS", "Material", "Mesh", "cube", "icosphere", "join", "knot", "load", "sphere", "torus"]
