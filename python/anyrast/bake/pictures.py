"""The pictures to bake, each with the camera that it was taken with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import camera, files
from anyrast.mesh import Mesh

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")

# Elevation, azimuth and weight of the front, right, back, left, top and bottom view.
_HUNYUAN_VIEWS = ((0, 0, 1.0), (0, 90, 0.1), (0, 180, 0.5), (0, 270, 0.1), (90, 0, 0.05), (-90, 180, 0.05))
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
    e, a = np.deg2rad([elevation, azimuth])
    back = np.array([-np.cos(e) * np.sin(a), np.cos(e) * np.cos(a), -np.sin(e)])
    view = camera.look_at(_HUNYUAN_DISTANCE * back, up=np.cross(back, [-np.cos(a), -np.sin(a), 0]))
    # Its rasterizer puts -1 and 1 at the centres of the outer pixels, and y = -1 in row 0.
    inset = (side - 1) / side
    return np.diag([inset, -inset, 1, 1]) @ camera.orthographic(_HUNYUAN_VIEW_WIDTH) @ view


def hunyuan_pictures(mesh: Mesh, images: Sequence[ArrayLike]) -> list[Picture]:
    """Six square images with Hunyuan3D's default cameras and weights: front, right, back, left, top and bottom."""
    if len(images) != len(_HUNYUAN_VIEWS):
        raise ValueError(f"Hunyuan3D's default cameras take {len(_HUNYUAN_VIEWS)} pictures, not {len(images)}")
    placement = _hunyuan_placement(mesh)
    pictures = []
    for index, (image, (elevation, azimuth, weight)) in enumerate(zip(images, _HUNYUAN_VIEWS, strict=True)):
        shape = np.shape(image)
        if len(shape) != 3 or not shape[0] == shape[1] > 0:
            raise ValueError(f"images[{index}] has shape {list(shape)}, but must be square: [side, side, 3 or 4]")
        pictures.append(Picture(image, _hunyuan_camera(elevation, azimuth, shape[0]) @ placement, weight))
    return pictures


def _read_shaped(path: Path, resolution: tuple[int, int], wanted: str) -> NDArray[np.uint8]:
    """A picture that may have been scaled from `resolution`, but not cropped or stretched."""
    image = files.read_image(path)
    height, width = image.shape[:2]
    if abs(width * resolution[0] - height * resolution[1]) >= max(resolution):
        raise ValueError(f"{path}: its size is {width}x{height}, but {wanted}")
    return image


def _with_listed_cameras(cameras: Path) -> list[Picture]:
    views = camera.read_views(cameras)
    if missing := [view.image for view in views if not (cameras.parent / view.image).is_file()]:
        raise ValueError(f"{cameras}: these views are missing from its folder: {', '.join(missing)}")
    pictures = []
    for view in views:
        wanted = f"its camera is for the shape of {view.resolution[1]}x{view.resolution[0]}"
        pictures.append(Picture(_read_shaped(cameras.parent / view.image, view.resolution, wanted), view.matrix))
    return pictures


def _name_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def load_pictures(folder: files.StrPath, mesh: Mesh) -> list[Picture]:
    """The pictures that the folder's cameras.json lists or, without one, its six pictures as `hunyuan_pictures`.

    Those are taken in name order, with numbers compared by value.
    """
    directory = Path(folder)
    if (directory / camera.CAMERAS_FILE).exists():
        return _with_listed_cameras(directory / camera.CAMERAS_FILE)
    visible = (path for path in directory.iterdir() if not path.name.startswith("."))
    paths = sorted((path for path in visible if path.suffix.lower() in _SUFFIXES), key=_name_order)
    if len(paths) != len(_HUNYUAN_VIEWS):
        names = ", ".join([path.name for path in paths[:8]] + ["..."] * (len(paths) > 8)) or "none"
        raise ValueError(
            f"{directory}: without a {camera.CAMERAS_FILE} it must hold the six views of Hunyuan3D's default cameras, "
            f"but {'a view is missing: ' if len(paths) < len(_HUNYUAN_VIEWS) else ''}"
            f"it has {len(paths)} pictures ({names})"
        )
    return hunyuan_pictures(mesh, [_read_shaped(path, (1, 1), "Hunyuan3D's views are square") for path in paths])
