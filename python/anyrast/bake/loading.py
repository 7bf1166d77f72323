"""Reading the pictures to bake from a folder."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast import camera, files
from anyrast.bake.pictures import HUNYUAN_VIEWS, Picture, hunyuan_pictures
from anyrast.mesh import Mesh
from anyrast.rendering.unlighting import LIGHT_NOTE, STUDIO_LIGHT, Unlighter

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")

_NAMES_SHOWN = 8


def _read_shaped(path: Path, resolution: tuple[int, int], wanted: str) -> NDArray[np.uint8]:
    """A picture that may have been scaled from `resolution`, but not cropped or stretched."""
    image = files.read_image(path)
    height, width = image.shape[:2]
    if abs(width * resolution[0] - height * resolution[1]) >= max(resolution):
        raise ValueError(f"{path}: its size is {width}x{height}, but {wanted}")
    return image


def _listing(names: Sequence[str]) -> str:
    return ", ".join([*names[:_NAMES_SHOWN], *["..."] * (len(names) > _NAMES_SHOWN)]) or "none"


def _with_listed_cameras(cameras: Path, mesh: Mesh, backend: str | None) -> list[Picture]:
    views = camera.read_views(cameras)
    if missing := [view.image for view in views if not (cameras.parent / view.image).is_file()]:
        raise ValueError(f"{cameras}: these views are missing from its folder: {_listing(missing)}")
    unlighter = functools.cache(lambda: Unlighter(mesh, backend))
    pictures = []
    for view in views:
        wanted = f"its camera is for the shape of {view.resolution[1]}x{view.resolution[0]}"
        image = _read_shaped(cameras.parent / view.image, view.resolution, wanted)
        if files.read_notes(cameras.parent / view.image).get(LIGHT_NOTE) == STUDIO_LIGHT:
            image = unlighter().unlit(image, view)
        pictures.append(Picture(image, view.matrix))
    return pictures


def _name_order(path: Path) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]


def _with_hunyuan_cameras(folder: Path, mesh: Mesh) -> list[Picture]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    paths = sorted((path for path in visible if path.suffix.lower() in _SUFFIXES), key=_name_order)
    if len(paths) != len(HUNYUAN_VIEWS):
        raise ValueError(
            f"{folder}: without a {camera.CAMERAS_FILE} it must hold the six views of Hunyuan3D's default cameras, "
            f"but {'a view is missing: ' if len(paths) < len(HUNYUAN_VIEWS) else ''}"
            f"it has {len(paths)} pictures ({_listing([path.name for path in paths])})"
        )
    if all(LIGHT_NOTE in files.read_notes(path) for path in paths):
        raise ValueError(
            f"{folder}: its pictures are from `anyrast render`, but their {camera.CAMERAS_FILE} is missing"
        )
    return hunyuan_pictures(mesh, [_read_shaped(path, (1, 1), "Hunyuan3D's views are square") for path in paths])


def load_pictures(folder: files.StrPath, mesh: Mesh, *, backend: str | None = None) -> list[Picture]:
    """The pictures that the folder's cameras.json lists or, without one, its six pictures as `hunyuan_pictures`.

    Those are taken in name order, with numbers compared by value. `folder` may also be a cameras file.
    The light of `anyrast render` is taken out of its pictures, which `backend` draws again for that.
    """
    given = Path(folder)
    cameras = given if given.is_file() else given / camera.CAMERAS_FILE
    return _with_listed_cameras(cameras, mesh, backend) if cameras.exists() else _with_hunyuan_cameras(given, mesh)
