"""Studio lights that move with the camera, so that light depends on the normal alone and can be looked up."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh import Mesh
from anyrast.mesh.arrays import distinct_rows, unit_vectors

_TABLE_SIZE = 256
_GAMMA = 2.2
_KEY, _FILL = unit_vectors(np.array([[-0.45, 0.6, 0.66], [0.8, -0.1, 0.6]]))
_CREASE_DEGREES = 30


@functools.cache
def light_table() -> NDArray[np.float32]:
    """A texture of (gain, highlight) at u, v = (normal.xy + 1) / 2. An sRGB colour c shows as c * gain + highlight."""
    x, y = np.meshgrid(*[(np.arange(_TABLE_SIZE) + 0.5) * 2 / _TABLE_SIZE - 1] * 2)
    normal = unit_vectors(np.stack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))], -1))
    sky = 0.15 + 0.06 * normal[..., 1]
    diffuse = sky + 0.78 * np.maximum(normal @ _KEY, 0) ** 1.3 + 0.2 * np.maximum(normal @ _FILL, 0)
    highlight = 0.22 * np.maximum(normal @ unit_vectors(np.add(_KEY, (0, 0, 1))), 0) ** 60
    return np.stack([diffuse ** (1 / _GAMMA) * (1 - highlight), highlight], -1).astype(np.float32)


def corner_normals(mesh: Mesh) -> NDArray[np.float32]:
    """Unit normals [F, 3, 3] on each face's front: the file's, or else smooth ones that keep creases sharp."""
    flat = mesh.face_normals()[:, None]
    normals = np.zeros((len(mesh.faces), 3, 3), np.float32) if mesh.normals is None else mesh.normals[mesh.faces]
    missing = ~normals.any(2, keepdims=True)
    if missing.any():
        smooth = mesh.vertex_normals()[mesh.faces]
        bent = ((smooth * flat).sum(2) < math.cos(math.radians(_CREASE_DEGREES))) & flat.any(2)
        positions = distinct_rows(mesh.vertices)[1][mesh.faces]
        on_crease = np.bincount(positions[bent], minlength=len(mesh.vertices)) > 0
        normals = np.where(missing, np.where(on_crease[positions, None], flat, smooth), normals)
    return np.where((normals * flat).sum((1, 2), keepdims=True) < 0, -normals, normals)
