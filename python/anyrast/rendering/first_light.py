"""The light of version 0.1.0's pictures, which is drawn again only to take it out of them.

It moved with the camera and depended on the normal alone, so it can be looked up like a texture. None of this may
change, the normals included.
"""

import functools
import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast import camera, files
from anyrast.mesh import Material, Mesh
from anyrast.mesh.arrays import distinct_rows, unit_vectors
from anyrast.rendering.renderer import Renderer

_TABLE_SIZE = 256
_GAMMA = 2.2
_KEY, _FILL = unit_vectors(np.array([[-0.45, 0.6, 0.66], [0.8, -0.1, 0.6]]))
_CREASE_DEGREES = 30


@functools.cache
def _light_table() -> NDArray[np.float32]:
    """(gain, highlight, 0) at u, v = (normal.xy + 1) / 2. An sRGB colour c showed as c * gain + highlight."""
    x, y = np.meshgrid(*[(np.arange(_TABLE_SIZE) + 0.5) * 2 / _TABLE_SIZE - 1] * 2)
    normal = unit_vectors(np.stack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))], -1))
    sky = 0.15 + 0.06 * normal[..., 1]
    diffuse = sky + 0.78 * np.maximum(normal @ _KEY, 0) ** 1.3 + 0.2 * np.maximum(normal @ _FILL, 0)
    highlight = 0.22 * np.maximum(normal @ unit_vectors(np.add(_KEY, (0, 0, 1))), 0) ** 60
    return np.stack([diffuse ** (1 / _GAMMA) * (1 - highlight), highlight, 0 * x], -1).astype(np.float32)


def _corner_normals(mesh: Mesh) -> NDArray[np.float32]:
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


class FirstLight:
    """That light on one mesh."""

    def __init__(self, mesh: Mesh, backend: str | None) -> None:
        self._mesh, self._backend = mesh, backend

    @functools.cached_property
    def _normals(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._mesh.face_normals(), _corner_normals(self._mesh)

    def _wearing_light(self, view: camera.View) -> Mesh:
        """The mesh with the table as its texture. Both sides of a face were drawn, and a back's normals were turned."""
        mesh, (of_faces, of_corners) = self._mesh, self._normals
        eye = np.linalg.solve(view.matrix, (0, 0, -1, 0))  # Homogeneous: an orthographic eye is a direction.
        with np.errstate(invalid="ignore"):
            towards_eye = eye[:3] - eye[3] * mesh.vertices[mesh.faces[:, 0]]
            side = np.where(np.einsum("fi,fi->f", of_faces, towards_eye) < 0, np.float32(-1), np.float32(1))
        normals = (of_corners * side[:, None, None]).reshape(-1, 3)
        uv = normals @ unit_vectors(view.view[:2, :3]).T * 0.5 + 0.5
        corners = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
        table = Material(texture=_light_table(), boundary="clamp")
        return Mesh(mesh.vertices[mesh.faces.ravel()], corners, uv, normals, materials=(table,))

    def removed(self, image: NDArray[np.uint8], view: camera.View) -> NDArray[np.uint8]:
        """The surface's own colours in an RGBA `image` that was drawn from `view`."""
        view = replace(view, resolution=(image.shape[0], image.shape[1]))
        light = Renderer(self._wearing_light(view), backend=self._backend).color(view, lit=False)
        gain, highlight = light[..., :1], light[..., 1:2]
        colors = (image[..., :3] / np.float32(255) - highlight) / np.where(gain > 0, gain, 1)
        return np.dstack([files.to_uint8(colors), image[..., 3]])
