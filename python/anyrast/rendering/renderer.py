"""Drawing one mesh from any number of views."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import anyrast
from anyrast import camera
from anyrast.light import STUDIO, Light
from anyrast.mesh import Material, Mesh
from anyrast.rendering.placing import Placement

MAX_SIDE = 8192

# `antialias` smooths silhouettes finely, but needs samples for intersections, creases and sub-pixel triangles.
_SAMPLES = 2
# Pictures are drawn in bands of about this many samples, which bounds the memory.
_BAND_SAMPLES = 1 << 22
# Alphas below this leave no colour worth keeping.
_INVISIBLE = 1e-4
_CLAY = Material((0.85, 0.85, 0.85, 1.0))
_IMAGES = ("mask", "depth", "camera_normal", "position", "base_color", "metallic_roughness")


class Geometry(NamedTuple):
    """What lies at each pixel's centre, without smoothing. Both arrays of floats are 0 where `mask` is False."""

    mask: NDArray[np.bool_]
    """[H, W]: where the mesh shows."""
    depth: NDArray[np.float32]
    """[H, W]: along the camera's axis, in the mesh's units."""
    normal: NDArray[np.float32]
    """[H, W, 3]: unit, in camera space, on the side that the camera sees, and tilted by the normal map."""


def check_resolution(resolution: tuple[int, int]) -> None:
    if not all(1 <= side <= MAX_SIDE for side in resolution):
        raise ValueError(f"a picture's sides must be from 1 to {MAX_SIDE}, not {resolution[1]}x{resolution[0]}")


class Renderer:
    """Draws finished pictures of `mesh` with `anyrast.render`, and keeps what all its views share.

    The mesh may be in any units and anywhere. One without materials or vertex colours is drawn as clay.

    Args:
        mesh: what to draw.
        light: as `anyrast.render` takes it.
        up: "y" or "z", the mesh's axis that is the light's y. The studio follows the camera, and needs none.
        double_sided: whether to draw the backs of one-sided faces too.
        backend: the back end's name.
    """

    def __init__(
        self,
        mesh: Mesh,
        *,
        light: Light = STUDIO,
        up: str = "y",
        double_sided: bool = False,
        backend: str | None = None,
    ) -> None:
        mesh = mesh.numpy()
        anyrast.validate(mesh.faces, len(mesh.vertices))
        materials = mesh.materials or (_CLAY if mesh.colors is None else Material(),)
        if double_sided:
            materials = tuple(replace(material, double_sided=True) for material in materials)
        self._placement = Placement(replace(mesh, materials=materials), up)
        self._light, self._backend = light, backend
        self._model = anyrast.prepare(self._placement.mesh)

    def color(self, view: camera.View, *, lit: bool = True) -> NDArray[np.float32]:
        """Returns the picture [H, W, 4]: sRGB with straight alpha, so that edges are right on any background."""
        check_resolution(view.resolution)
        height, width = view.resolution
        to_camera, projection = self._placement.matrices(view)
        picture = np.zeros((height, width, 4), np.float32)
        # The row of overlap lets `antialias` see across the border between bands.
        for band, kept, rows, crop in _bands(height, width * _SAMPLES**2, overlap=1):
            pixels = self._smooth(to_camera, crop @ projection, (rows, width), self._light if lit else None)[kept]
            alpha = pixels[..., 3]
            np.multiply(pixels, np.divide(1, alpha, out=0 * alpha, where=alpha > _INVISIBLE)[..., None], picture[band])
            picture[band, :, 3] = alpha
        return picture.clip(0, 1, out=picture)

    def _smooth(
        self, to_camera: np.ndarray, projection: np.ndarray, resolution: tuple[int, int], light: Any
    ) -> NDArray[np.float32]:
        """Pixels with premultiplied alpha, the form in which samples can be blended."""
        mesh, backend = self._model, self._backend
        size = _SAMPLES * resolution[0], _SAMPLES * resolution[1]
        samples = anyrast.render(
            self._model, to_camera, projection, size, light=light, samples=1, backend=backend
        ).color[0]
        with np.errstate(invalid="ignore", over="ignore"):  # Such vertices draw nothing.
            pos = camera.project(mesh.vertices, projection @ to_camera)
        fragments = anyrast.rasterize(pos, mesh.faces, size, barycentrics=False, depth=False, backend=backend)
        samples = anyrast.antialias(samples, fragments, pos, mesh.faces, backend=backend)
        return anyrast.build_mips(samples, max_level=1, backend=backend).levels[0]

    def geometry(self, view: camera.View) -> Geometry:
        """Returns the nearest surface that is at least half opaque."""
        return Geometry(*self.images(view, ("mask", "depth", "camera_normal")).values())

    def images(self, view: camera.View, names: Sequence[str]) -> dict[str, np.ndarray]:
        """Returns these outputs of `anyrast.render` for the surface that `geometry` shows, without a batch axis.

        They are any of "mask", "depth", "camera_normal", "position", "base_color" and "metallic_roughness". The mask
        is of booleans, and the position of float64 if the mesh's vertices are.
        """
        check_resolution(view.resolution)
        if unknown := set(names) - set(_IMAGES):
            raise ValueError(f"images: there is no {min(unknown)!r}, but only {', '.join(_IMAGES)}")
        height, width = view.resolution
        to_camera, projection = self._placement.matrices(view)
        images: dict[str, np.ndarray] = {}
        for band, _, rows, crop in _bands(height, width, overlap=0):
            drawn = anyrast.render(
                self._model,
                to_camera,
                crop @ projection,
                (rows, width),
                light=None,
                samples=1,
                outputs=tuple({"mask", *names}),
                backend=self._backend,
            )
            for name in names:
                values = self._in_mesh_units(name, getattr(drawn, name)[0], drawn.mask[0] > 0)
                if name not in images:
                    images[name] = np.empty((height, *values.shape[1:]), values.dtype)
                images[name][band] = values
        return images

    def _in_mesh_units(self, name: str, values: np.ndarray, mask: NDArray[np.bool_]) -> np.ndarray:
        if name == "depth":
            return values * np.float32(self._placement.unit)
        if name == "position":
            return self._placement.original(values) * mask[..., None]
        return mask if name == "mask" else values


def _bands(height: int, samples_per_row: int, overlap: int) -> Iterator[tuple[slice, slice, int, np.ndarray]]:
    """For each band: its rows in the picture and in what is drawn, the height to draw, and the matrix that crops it."""
    step = max(1, _BAND_SAMPLES // samples_per_row)
    for start in range(0, height, step):
        end = min(start + step, height)
        top, bottom = max(start - overlap, 0), min(end + overlap, height)
        crop = np.eye(4)
        crop[1, 1], crop[1, 3] = height / (bottom - top), (top + bottom - height) / (bottom - top)
        yield slice(start, end), slice(start - top, end - top), bottom - top, crop
