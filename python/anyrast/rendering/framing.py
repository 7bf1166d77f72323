"""Placing cameras so that a mesh fills the picture."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from anyrast import camera
from anyrast.mesh import Mesh

_FILL = 0.9  # The share of the picture's width or height that the mesh may reach.
# In radii of the mesh: the least distance to the camera, the depth that it covers each way, and the least half height.
_CLOSEST, _DEPTH_REACH, _THINNEST = 1.2, 1.1, 1e-3
_UP_TO_Y = {"y": np.eye(4), "z": np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])}


def around(count: int, azimuth: float = 30.0, elevation: float | None = None) -> list[tuple[float, float]]:
    """Returns the (azimuth, elevation) of `count` cameras that are spread evenly around the up axis.

    Without an `elevation` they alternate between above and below, so that together they see the top and the bottom.
    """
    heights = (elevation,) if elevation is not None else (20.0,) if count == 1 else (30.0, -30.0)
    return [(azimuth + 360 * index / count, heights[index % len(heights)]) for index in range(count)]


def up_to_y(up: str) -> NDArray[np.float64]:
    """The rotation [4, 4] that makes y of the axis named `up`."""
    if up not in _UP_TO_Y:
        raise ValueError(f"up must be 'y' or 'z', not {up!r}")
    return _UP_TO_Y[up]


def view_names(count: int) -> list[str]:
    """File names that sort in the order of the views."""
    return [f"{index:0{max(3, len(str(count - 1)))}}.png" for index in range(count)]


def drawn_points(mesh: Mesh) -> NDArray[np.float64]:
    """The vertices of the faces that are finite."""
    drawn = np.zeros(len(mesh.vertices), bool)
    drawn[mesh.faces[np.isfinite(mesh.vertices[mesh.faces]).all((1, 2))]] = True
    points = mesh.vertices[drawn].astype(np.float64)
    if not len(points) or (points == points[0]).all():
        raise ValueError("the mesh has nothing to draw: its faces are not finite, or all lie in one point")
    return points


def frame(
    mesh: Mesh,
    resolution: tuple[int, int],
    directions: Sequence[tuple[float, float]] = ((30.0, 20.0),),
    *,
    fov: float | None = 30.0,
    up: str = "y",
) -> list[camera.View]:
    """Returns a view from each (azimuth, elevation), all from the least distance at which each shows the whole mesh.

    `fov` is vertical, in degrees; None gives orthographic views. The views are named 000.png, 001.png and so on.
    """
    turn = up_to_y(up)
    if not np.isfinite(directions).all():
        raise ValueError("frame: azimuth and elevation must be finite")
    points = drawn_points(mesh)
    centre = (points.min(0) + points.max(0)) / 2
    points -= centre
    radius = math.sqrt((points * points).sum(1).max())
    aspect = resolution[1] / resolution[0]
    focal = 0.0 if fov is None else float(camera.perspective(fov)[1, 1])
    rotations = [(camera.orbit(*direction, 1) @ turn)[:3, :3] for direction in directions]

    half_height, distance = radius * _THINNEST, radius * _CLOSEST
    for rotation in rotations:
        x, y, z = rotation @ points.T
        reach = np.maximum(np.abs(x) / aspect, np.abs(y)) / _FILL
        half_height, distance = max(half_height, reach.max()), max(distance, (z + reach * focal).max())
    near, far = distance - _DEPTH_REACH * radius, distance + _DEPTH_REACH * radius
    if fov is None:
        projection = camera.orthographic(2 * half_height, aspect, near, far)
    else:
        projection = camera.perspective(fov, aspect, near, far)

    views = []
    for name, rotation in zip(view_names(len(rotations)), rotations, strict=True):
        view = np.eye(4)
        view[:3, :3], view[:3, 3] = rotation, (0, 0, -distance) - rotation @ centre
        views.append(camera.View(name, resolution, view, projection.astype(np.float64)))
    return views
