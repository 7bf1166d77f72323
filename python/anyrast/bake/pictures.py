"""The pictures to bake, each with the camera that it was taken with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import camera
from anyrast.mesh import Mesh

# The weights of the front, right, back, left, top and bottom view, by azimuth and elevation.
HUNYUAN_VIEWS: dict[tuple[float, float], float] = {
    (0, 0): 1.0,
    (90, 0): 0.1,
    (180, 0): 0.5,
    (270, 0): 0.1,
    (0, 90): 0.05,
    (180, -90): 0.05,
}
HUNYUAN_SCALE = 1.2
HUNYUAN_MESH_SIZE = 1.15
HUNYUAN_DISTANCE = 1.45
_OTHER_VIEW_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Picture:
    """One view of a mesh. Row 0 of `image` is the top, and alpha below one half marks background."""

    image: ArrayLike
    """The picture [H, W, 3 or 4], as uint8 or as floats in [0, 1]."""
    matrix: ArrayLike
    """The camera's `projection @ view` [4, 4], which leads from the mesh's coordinates to clip space."""
    weight: float = 1.0
    """How much the picture counts where several show the surface equally well."""
    metallic_roughness: ArrayLike | None = None
    """The same view with metalness in red and roughness in green."""
    name: str | None = None
    """What messages call the picture."""
    gain: ArrayLike = (1.0, 1.0, 1.0)
    """The factors on red, green and blue that `match_pictures` finds."""
    warp: ArrayLike | None = None
    """How far right and down `match_pictures` finds that things show, as [rows, columns, 2] in shares of the sides."""


def hunyuan_placement(mesh: Mesh) -> NDArray[np.float64]:
    """The matrix that centres a mesh's box on the origin, and fits the mesh into a ball of `HUNYUAN_MESH_SIZE`."""
    points = mesh.vertices[np.bincount(mesh.faces.ravel()).nonzero()].astype(np.float64)
    if not len(points) or not np.isfinite(points).all() or (points == points[0]).all():
        raise ValueError("the mesh must have finite coordinates and some extent")
    centre = (points.min(0) + points.max(0)) / 2
    linear = np.eye(3) * HUNYUAN_MESH_SIZE / 2 / np.linalg.norm(points - centre, axis=1).max()
    return np.vstack([np.column_stack([linear, -linear @ centre]), [0, 0, 0, 1]])


def hunyuan_camera(
    azimuth: float, elevation: float, scale: float, side: int
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The view and the projection of Hunyuan3D's camera, for a mesh under `hunyuan_placement`."""
    # Its rasterizer puts -1 and 1 at the centres of the outer pixels.
    inset = (side - 1) / side
    projection = np.diag([inset, inset, 1, 1]).astype(np.float32) @ camera.orthographic(scale)
    return camera.orbit(azimuth, elevation, HUNYUAN_DISTANCE), projection


def one_for_each(name: str, values: Sequence[float], count: int) -> list[float]:
    if len(values) != count:
        raise ValueError(f"there are {count} pictures, but {len(values)} {name}")
    if not np.isfinite(values).all():
        raise ValueError(f"the {name} must be finite")
    return [float(value) for value in values]


def hunyuan_pictures(
    mesh: Mesh,
    images: Sequence[ArrayLike],
    *,
    azimuths: Sequence[float] | None = None,
    elevations: Sequence[float] | None = None,
    weights: Sequence[float] | None = None,
    scale: float = HUNYUAN_SCALE,
) -> list[Picture]:
    """Pairs square images with Hunyuan3D's cameras: by default front, right, back, left, top and bottom.

    Angles are in degrees, and elevations are 0 where only azimuths are given. `scale` is its `ortho_scale`.
    """
    count = len(images)
    if azimuths is None and count != len(HUNYUAN_VIEWS):
        raise ValueError(f"Hunyuan3D's default cameras take {len(HUNYUAN_VIEWS)} pictures, not {count}")
    if not 0 < scale < np.inf:
        raise ValueError(f"scale is {scale}, but must be a positive number")
    if elevations is None:
        elevations = [elevation for _, elevation in HUNYUAN_VIEWS] if azimuths is None else [0] * count
    if azimuths is None:
        azimuths = [azimuth for azimuth, _ in HUNYUAN_VIEWS]
    angles = list(
        zip(one_for_each("azimuths", azimuths, count), one_for_each("elevations", elevations, count), strict=True)
    )
    if weights is None:
        weights = [HUNYUAN_VIEWS.get((azimuth % 360, elevation), _OTHER_VIEW_WEIGHT) for azimuth, elevation in angles]
    placement = hunyuan_placement(mesh)
    pictures = []
    for index, (image, weight) in enumerate(zip(images, one_for_each("weights", weights, count), strict=True)):
        shape = np.shape(image)
        if len(shape) != 3 or not shape[0] == shape[1] > 0:
            raise ValueError(f"images[{index}] has shape {list(shape)}, but must be square: [side, side, 3 or 4]")
        view, projection = hunyuan_camera(*angles[index], scale, shape[0])
        pictures.append(Picture(image, projection @ (view @ placement), weight))
    return pictures
