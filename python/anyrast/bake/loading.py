"""Reading the pictures to bake from a folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from anyrast import camera, files
from anyrast.bake._native import Pixels, resized
from anyrast.bake.matching import verdicts_on
from anyrast.bake.pictures import HUNYUAN_SCALE, HUNYUAN_VIEWS, Picture, hunyuan_pictures, one_for_each
from anyrast.bake.view_files import ViewFiles, find_views, listing, named_angles, names_one_channel
from anyrast.mesh import Mesh
from anyrast.rendering.unlighting import LIGHT_NOTE, Unlighter


def _read_shaped(path: Path, resolution: tuple[int, int], wanted: str) -> Pixels:
    """A picture that may have been scaled from `resolution`, but not cropped or stretched."""
    image = files.read_image(path)
    height, width = image.shape[:2]
    if abs(width * resolution[0] - height * resolution[1]) >= max(resolution):
        raise ValueError(f"{path}: its size is {width}x{height}, but {wanted}")
    return image


def _with_listed_cameras(found: ViewFiles, mesh: Mesh, backend: str | None) -> list[Picture]:
    unlighter = Unlighter(mesh, backend)
    pictures = []
    for path, view in zip(found.colors, found.views, strict=True):
        wanted = f"its camera is for the shape of {view.resolution[1]}x{view.resolution[0]}"
        image = unlighter.unlit(path, _read_shaped(path, view.resolution, wanted), view)
        pictures.append(Picture(image, view.matrix))
    return pictures


def _read_squares(folder: files.StrPath, paths: list[Path], has_angles: bool) -> list[Pixels]:
    if not paths or (not has_angles and len(paths) != len(HUNYUAN_VIEWS)):
        raise ValueError(
            f"{folder}: without a {camera.CAMERAS_FILE}, --azimuths or names such as front and back, "
            "it must hold the six views of Hunyuan3D's default cameras, "
            f"but {'a view is missing: ' if len(paths) < len(HUNYUAN_VIEWS) else ''}"
            f"it has {len(paths)} pictures ({listing([path.name for path in paths])})"
        )
    if all(LIGHT_NOTE in files.read_notes(path) for path in paths):
        raise ValueError(
            f"{folder}: its pictures are from `anyrast render`, but their {camera.CAMERAS_FILE} is missing"
        )
    return [_read_shaped(path, (1, 1), "Hunyuan3D's views are square") for path in paths]


def _at_named_sides(
    mesh: Mesh, images: list[Pixels], angles: list[tuple[float, float]], scale: float, backend: str | None
) -> list[Picture]:
    """Some say left for the viewer's left and some for the object's. If only the second fits, it is meant."""
    azimuths, elevations = zip(*angles, strict=True)
    readings = [
        hunyuan_pictures(mesh, images, azimuths=[side * it for it in azimuths], elevations=elevations, scale=scale)
        for side in (1, -1)
    ]
    # Six in the default cameras' order mean what their order says.
    if [(-azimuth % 360, elevation) for azimuth, elevation in angles] == list(HUNYUAN_VIEWS):
        readings.reverse()
    fitting = (it for it in readings if all(verdict.fits for verdict in verdicts_on(mesh, it, backend)))
    return next(fitting, readings[0])


def _read_material(found: ViewFiles, index: int, resolution: tuple[int, int]) -> Pixels:
    """A view with metalness in red and roughness in green."""
    path, wanted = found.materials[index], f"{found.colors[index].name} is {resolution[1]}x{resolution[0]}"
    image = _read_shaped(path, resolution, wanted)
    if found.roughness:
        image[..., 1] = resized(_read_shaped(found.roughness[index], resolution, wanted), image)[..., 1]
    elif names_one_channel(path) and np.array_equal(image[..., 0], image[..., 1]):
        raise ValueError(
            f"{path}: it is grey, but must have metalness in red and roughness in green, "
            "unless each view has two such pictures, like 0_metallic.png and 0_roughness.png"
        )
    return image


def load_pictures(
    folder: files.StrPath,
    mesh: Mesh,
    *,
    azimuths: Sequence[float] | None = None,
    elevations: Sequence[float] | None = None,
    weights: Sequence[float] | None = None,
    scale: float | None = None,
    metallic_roughness: files.StrPath | None = None,
    backend: str | None = None,
) -> list[Picture]:
    """Reads the pictures that a folder's cameras.json lists or, without one, all its pictures as `hunyuan_pictures`.

    Those are taken in name order, with numbers compared by value. Without `azimuths` and `elevations`, names such as
    front and back give the angles. `folder` may also be a cameras file. `metallic_roughness` is a folder with a second
    picture of each view; those named like `0_mr.png` are found without it.
    The light of `anyrast render` is taken out of its pictures. `backend` draws those of version 0.1.0 again for that.
    """
    found = find_views(folder, metallic_roughness)
    if found.cameras is not None:
        if any(option is not None for option in (azimuths, elevations, scale)):
            raise ValueError(f"{found.cameras} gives the cameras, so azimuths, elevations and scale cannot")
        pictures = _with_listed_cameras(found, mesh, backend)
    else:
        named = named_angles(found.colors) if azimuths is None and elevations is None else None
        images = _read_squares(folder, found.colors, has_angles=named is not None or azimuths is not None)
        scale = HUNYUAN_SCALE if scale is None else scale
        if named is None:
            pictures = hunyuan_pictures(mesh, images, azimuths=azimuths, elevations=elevations, scale=scale)
        else:
            pictures = _at_named_sides(mesh, images, named, scale, backend)

    given = [it.weight for it in pictures] if weights is None else one_for_each("weights", weights, len(pictures))
    for index, (picture, path) in enumerate(zip(pictures, found.colors, strict=True)):
        height, width = files.to_uint8(picture.image).shape[:2]
        second = _read_material(found, index, (height, width)) if found.materials else None
        pictures[index] = replace(picture, weight=given[index], metallic_roughness=second, name=str(path))
    return pictures
