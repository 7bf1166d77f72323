"""Drawing one mesh from any number of views."""

import itertools
import math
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

# With more, the widest picture would have more samples in a row than the rasterizer takes.
_SAMPLE_COUNTS = (1, 4, 9, 16)
# Pictures are drawn in bands of about this many samples, which bounds the memory.
_BAND_SAMPLES = 1 << 22
# A pixel is shaded once, so a slanting texture needs several lookups to stay sharp.
_ANISOTROPY = 4
_CLAY = Material((0.85, 0.85, 0.85, 1.0))
_IMAGES = ("mask", "depth", "camera_normal", "position", "base_color", "metallic_roughness")


class Geometry(NamedTuple):
    """What lies at each pixel's centre, without smoothing. Both arrays of floats are 0 where `mask` is False."""

    mask: NDArray[np.bool_]
    """Booleans [H, W] that are true where the mesh shows."""
    depth: NDArray[np.float32]
    """The distance [H, W] along the camera's axis, in the mesh's units."""
    normal: NDArray[np.float32]
    """The unit normal [H, W, 3] in camera space, on the side that the camera sees, and tilted by the normal map."""


def check_resolution(resolution: tuple[int, int]) -> None:
    if not all(1 <= side <= MAX_SIDE for side in resolution):
        raise ValueError(f"a picture's sides must be from 1 to {MAX_SIDE}, not {resolution[1]}x{resolution[0]}")


def check_samples(samples: int) -> None:
    if samples not in _SAMPLE_COUNTS:
        raise ValueError(f"the samples of a pixel must be one of {', '.join(map(str, _SAMPLE_COUNTS))}, not {samples}")


class Renderer:
    """Draws finished pictures of `mesh` with `anyrast.render`, and keeps what all its views share.

    The mesh may be in any units and anywhere. One without materials or vertex colours is drawn as clay.

    Args:
        mesh: The mesh to draw.
        light: The light, as `anyrast.render` takes it.
        up: The mesh's axis, "y" or "z", that is the light's y. The studio follows the camera, and needs none.
        double_sided: Whether to draw the backs of one-sided faces too.
        backend: The name of the back end that draws.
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

    def color(self, view: camera.View, *, lit: bool = True, samples: int = 4) -> NDArray[np.float32]:
        """Returns the picture [H, W, 4]: sRGB with straight alpha, so that edges are right on any background.

        Each pixel has 1, 4, 9 or 16 `samples`. Silhouettes are blended analytically, and more samples also smooth
        creases, intersections and fine detail.
        """
        check_samples(samples)
        check_resolution(view.resolution)
        light = self._light if lit else None
        bands = self._bands(view, samples=samples, light=light, antialias=True, straight_alpha=True)
        picture = None
        for band, drawn in bands:
            rows = drawn["color"].clip(0, 1, out=drawn["color"])
            if len(rows) == view.resolution[0]:
                return rows
            picture = np.empty((*view.resolution, 4), np.float32) if picture is None else picture
            picture[band] = rows
        assert picture is not None
        return picture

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
        images: dict[str, np.ndarray] = {}
        for band, drawn in self._bands(view, samples=1, outputs=("mask", *names)):
            for name in names:
                values = self._in_mesh_units(name, drawn[name], drawn["mask"] > 0)
                if name not in images:
                    images[name] = np.empty((view.resolution[0], *values.shape[1:]), values.dtype)
                images[name][band] = values
        return images

    def _in_mesh_units(self, name: str, values: np.ndarray, mask: NDArray[np.bool_]) -> np.ndarray:
        if name == "depth":
            return values * np.float32(self._placement.unit)
        if name == "position":
            return self._placement.original(values) * mask[..., None]
        return mask if name == "mask" else values

    def _bands(self, view: camera.View, *, samples: int, **options: Any) -> Iterator[tuple[slice, dict[str, Any]]]:
        """The rows of each band of the picture, and the images that `anyrast.render` draws there."""
        height, width = view.resolution
        to_camera, projection = self._placement.matrices(view)
        # They are of one height, as `render` shades by the number of faces to a pixel.
        count = min(math.ceil(height * width * samples / _BAND_SAMPLES), height)
        # A row of overlap lets an outline be blended across the border between bands.
        overlap = int(options.get("antialias", False))
        for start, end in itertools.pairwise(height * index // count for index in range(count + 1)):
            top, bottom = max(start - overlap, 0), min(end + overlap, height)
            rows = bottom - top
            crop = np.eye(4)
            crop[1, 1], crop[1, 3] = height / rows, (top + bottom - height) / rows
            drawn = anyrast.render(
                self._model,
                to_camera,
                crop @ projection,
                (rows, width),
                samples=samples,
                anisotropy=_ANISOTROPY,
                **options,
                backend=self._backend,
            )
            names = options.get("outputs", ("color",))
            yield slice(start, end), {name: getattr(drawn, name)[0, start - top : end - top] for name in names}
