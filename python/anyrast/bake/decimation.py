"""The same shape in fewer faces."""

import operator

from anyrast import _core
from anyrast._routes import numpy_route
from anyrast.bake._native import Progress
from anyrast.mesh import Mesh


def decimate(mesh: Mesh, faces: int, *, progress: Progress | None = None) -> Mesh:
    """Returns the shape of `mesh` in `faces` faces or one fewer, without its UVs, normals, colours and materials.

    A mesh that has no more faces than that is returned as it is.
    """
    if operator.index(faces) < 1:
        raise ValueError(f"decimate: faces is {faces}, but must be at least 1")
    if len(mesh.faces) <= faces:
        return mesh
    local, origin = mesh.centered()
    return Mesh(*_core.decimate(numpy_route(), local.vertices, mesh.faces, faces, progress)).moved(origin)
