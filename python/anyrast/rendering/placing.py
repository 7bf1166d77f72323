"""Bringing a mesh and its cameras to where float32 serves them: about the origin, and about one unit across."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast import camera
from anyrast.mesh import Mesh
from anyrast.mesh.arrays import used_rows
from anyrast.rendering.framing import up_to_y


def _power_of_two_above(values: np.ndarray) -> float:
    return float(np.ldexp(1.0, np.frexp(np.abs(values).max(where=np.isfinite(values), initial=0))[1]))


class Placement:
    """`mesh` is the given one in float32, in multiples of `unit`, and with y up. Scaling by a power of two is exact."""

    def __init__(self, given: Mesh, up: str) -> None:
        mesh, self._origin = given.centered()
        self.unit = _power_of_two_above(mesh.vertices[used_rows(mesh.faces, len(mesh.vertices))])
        self._turn, self._type = up_to_y(up), given.vertices.dtype
        with np.errstate(invalid="ignore", over="ignore"):  # Such vertices draw nothing.
            mesh = replace(mesh, vertices=(mesh.vertices / np.float64(self.unit)).astype(np.float32))
            self.mesh = mesh if up == "y" else mesh.transformed(self._turn)

    def matrices(self, view: camera.View) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The view and the projection that show `mesh` as `view` shows the given one."""
        scale, shift = np.diag([self.unit] * 3 + [1.0]), np.eye(4)
        shift[:3, 3] = self._origin
        to_camera = np.linalg.inv(scale) @ view.view @ shift @ scale @ self._turn.T
        projection = view.projection @ scale
        # Scaling all of clip space moves nothing on screen, and keeps products of coordinates in range.
        return to_camera, projection / _power_of_two_above((projection @ to_camera)[3])

    def original(self, points: NDArray[np.float32]) -> NDArray[np.floating]:
        """Points of `mesh` where they lie in the given one."""
        kind = np.promote_types(self._type, np.float32)
        return points @ (self._turn[:3, :3] * self.unit).astype(kind) + self._origin.astype(kind)
