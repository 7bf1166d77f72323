"""The Hunyuan3D wrappers' camera settings: a dict, which both of them spell the same way."""

import math
from typing import Any, NamedTuple

from anyrast.bake.pictures import HUNYUAN_DISTANCE, HUNYUAN_SCALE, HUNYUAN_VIEWS


class Cameras(NamedTuple):
    """Orthographic cameras around a mesh. Angles are in degrees, and `scale` is the wrappers' `ortho_scale`."""

    azimuths: list[float]
    elevations: list[float]
    weights: list[float]
    scale: float

    @classmethod
    def of(cls, config: dict[str, Any] | None) -> "Cameras":
        """Hunyuan3D's six, if there is no `config`."""
        if config is None:
            return DEFAULT_CAMERAS
        cameras = cls(*(config[key] for key in _KEYS))
        if len(cameras.azimuths) != len(cameras.elevations):
            raise ValueError(f"there are {len(cameras.azimuths)} azimuths, but {len(cameras.elevations)} elevations")
        return cameras

    def config(self) -> dict[str, Any]:
        return dict(zip(_KEYS, self, strict=True), camera_distance=HUNYUAN_DISTANCE)


_KEYS = "selected_camera_azims", "selected_camera_elevs", "selected_view_weights", "ortho_scale"
DEFAULT_CAMERAS = Cameras(
    [azimuth for azimuth, _ in HUNYUAN_VIEWS],
    [elevation for _, elevation in HUNYUAN_VIEWS],
    list(HUNYUAN_VIEWS.values()),
    HUNYUAN_SCALE,
)


def parse_numbers(text: str, name: str) -> list[float]:
    """Whole numbers come out as ints, since the wrappers' samplers make indices of angles."""
    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        numbers = []
    if not numbers or not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} is {text!r}, but must be numbers with commas between them")
    return [int(number) if number.is_integer() else number for number in numbers]
