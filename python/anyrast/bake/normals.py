"""The normals of a mesh whose detail is in a normal map."""

import numpy as np

from anyrast.mesh import Mesh
from anyrast.mesh.frames import split_by, with_unit_normals

# A normal map can make up for a vertex normal that is up to this cosine from its face's.
_LEAST_SMOOTH_COSINE = 0.3


def with_smooth_normals(mesh: Mesh) -> Mesh:
    """For a mesh whose creases a normal map will draw. A crease in the normals would show in it as a seam."""
    flat, smooth = mesh.face_normals()[:, None], mesh.vertex_normals()[mesh.faces]
    too_steep = ((flat * smooth).sum(2) < _LEAST_SMOOTH_COSINE) & flat.any(2)
    return with_unit_normals(*split_by(mesh, np.where(too_steep[..., None], flat, smooth).reshape(-1, 3)))
