"""The pictures to bake, each with the camera that it was taken with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import camera
from anyrast.mesh import Mesh

# Elevation, azimuth and weight of the front, right, back, left, top and bottom view.
HUNYUAN_VIEWS = ((0, 0, 1.0), (0, 90, 0.1), (0, 180, 0.5), (0, 270, 0.1), (90, 0, 0.05), (-90, 180, 0.05))
_HUNYUAN_AXES = np.array([[-1, 0, 0], [0, 0, 1], [0, -1, 0]])
_HUNYUAN_MESH_RADIUS = 1.15 / 2
_HUNYUAN_DISTANCE = 1.45
_HUNYUAN_VIEW_WIDTH = 1.2


@dataclass(frozen=True, eq=False)
class Picture:
    """One view of a mesh. Row 0 of `image` is the top, and alpha below one half marks background."""

    image: ArrayLike  # [H, W, 3 or 4], uint8 or floats in [0, 1]
    matrix: ArrayLike  # [4, 4] from the mesh's coordinates to clip space: projection @ view
    weight: float = 1.0  # how much it counts where several pictures show the surface equally well


def _hunyuan_placement(mesh: Mesh) -> NDArray[np.float64]:
    points = mesh.vertices[np.bincount(mesh.faces.ravel()).nonzero()].astype(np.float64)
    if not len(points) or not np.isfinite(points).all() or (points == points[0]).all():
        raise ValueError("the mesh must have finite coordinates and some extent")
    centre = (points.min(0) + points.max(0)) / 2
    linear = _HUNYUAN_AXES * _HUNYUAN_MESH_RADIUS / np.linalg.norm(points - centre, axis=1).max()
    return np.vstack([np.column_stack([linear, -linear @ centre]), [0, 0, 0, 1]])


def _hunyuan_camera(elevation: float, azimuth: float, side: int) -> NDArray[np.floating]:
    tilt, turn = np.deg2rad([elevation, azimuth])
    back = np.array([-np.cos(tilt) * np.sin(turn), np.cos(tilt) * np.cos(turn), -np.sin(tilt)])
    view = camera.look_at(_HUNYUAN_DISTANCE * back, up=np.cross(back, [-np.cos(turn), -np.sin(turn), 0]))
    # Its rasterizer puts -1 and 1 at the centres of the outer pixels, and y = -1 in row 0.
    inset = (side - 1) / side
    return np.diag([inset, -inset, 1, 1]) @ camera.orthographic(_HUNYUAN_VIEW_WIDTH) @ view


def hunyuan_pictures(mesh: Mesh, images: Sequence[ArrayLike]) -> list[Picture]:
    """Six square images with Hunyuan3D's default cameras and weights: front, right, back, left, top and bottom."""
    if len(images) != len(HUNYUAN_VIEWS):
        raise ValueError(f"Hunyuan3D's default cameras take {len(HUNYUAN_VIEWS)} pictures, not {len(images)}")
    placement = _hunyuan_placement(mesh)
    pictures = []
    for index, (image, (elevation, azimuth, weight)) in enumerate(zip(images, HUNYUAN_VIEWS, strict=True)):
        shape = np.shape(image)
        if len(shape) != 3 or not shape[0] == shape[1] > 0:
            raise ValueError(f"images[{index}] has shape {list(shape)}, but must be square: [side, side, 3 or 4]")
        pictures.append(Picture(image, _hunyuan_camera(elevation, azimuth, shape[0]) @ placement, weight))
    return pictures
