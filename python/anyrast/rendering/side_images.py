"""The images that `anyrast render` writes beside a picture, and how their values become pixels."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from anyrast import camera, files
from anyrast.mesh import Mesh
from anyrast.rendering.framing import drawn_points
from anyrast.rendering.renderer import Renderer

# As file names have them, with the output of `anyrast.render` that each shows.
_OUTPUTS = {
    "depth": "depth",
    "normal": "camera_normal",
    "mask": "mask",
    "position": "position",
    "base-color": "base_color",
    "metallic-roughness": "metallic_roughness",
}
KINDS = tuple(_OUTPUTS)
_CUBE_NOTE = "anyrast-cube"
_DEPTH_STEPS = np.iinfo(np.uint16).max
# Larger pictures get their images one at a time, which bounds the memory.
_PIXELS_TOGETHER = 1 << 22


class SideImages:
    """Those of the given `kinds`, for one mesh."""

    def __init__(self, renderer: Renderer, model: Mesh, kinds: Sequence[str]) -> None:
        self._renderer, self._model, self._kinds = renderer, model, kinds

    @functools.cached_property
    def _cube(self) -> tuple[NDArray[np.float64], float]:
        """The centre and the longest side of the mesh's bounding box."""
        points = drawn_points(self._model)
        low, high = points.min(0), points.max(0)
        return (low + high) / 2, float((high - low).max())

    def notes(self, kind: str) -> dict[str, str]:
        """What a reader of that kind of file needs beside its pixels and its camera."""
        if kind != "position":
            return {}
        centre, side = self._cube
        return {_CUBE_NOTE: " ".join(map(repr, [*centre.tolist(), side]))}

    def drawn(self, view: camera.View) -> Iterator[tuple[str, np.ndarray]]:
        """Each kind with its pixels."""
        together = view.resolution[0] * view.resolution[1] <= _PIXELS_TOGETHER and len(self._kinds) > 1
        for kinds in [self._kinds] if together else [[kind] for kind in self._kinds]:
            images = self._renderer.images(view, ["mask", *(_OUTPUTS[kind] for kind in kinds)])
            for kind in kinds:
                yield kind, self._pixels(kind, images[_OUTPUTS[kind]], images["mask"], view)

    def _pixels(self, kind: str, values: np.ndarray, mask: NDArray[np.bool_], view: camera.View) -> np.ndarray:
        if kind == "mask":
            return mask
        if kind == "depth":
            near, far = view.depth_range
            return (np.rint((values - near) / (far - near) * _DEPTH_STEPS).clip(1, _DEPTH_STEPS) * mask).astype(
                np.uint16
            )
        if kind == "normal":
            values = values * 0.5 + 0.5
        elif kind == "position":
            centre, side = self._cube
            values = ((values - centre.astype(values.dtype)) / side + 0.5) * mask[..., None]
        elif kind == "metallic-roughness":
            # glTF has metalness in blue, and Hunyuan3D and `anyrast bake` have it in red.
            values = values[..., [0, 1, 0]]
        return np.dstack([files.to_uint8(values), mask * np.uint8(255)])
