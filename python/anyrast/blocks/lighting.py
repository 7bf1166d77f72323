"""Sun and sky."""

import dataclasses
import math

from anyrast._arrays import Array, floats_like

Triple = tuple[float, float, float]


@dataclasses.dataclass(frozen=True)
class Lighting:
    """A sun and a sky that light the blocks, without shadows. The defaults are the editor's."""

    sun_direction: Triple = (0.4, 0.85, 0.5)
    """A vector of any length that points towards the sun."""
    sun_color: Triple = (1.0, 0.97, 0.9)
    """The light on a face that looks straight at the sun."""
    sky_color: Triple = (0.53, 0.81, 0.92)
    """The ambient light from above, which is also the background."""
    ground_color: Triple = (0.18, 0.16, 0.12)
    """The ambient light from below."""
    ambient: float = 0.55
    """The factor on the light of the sky and the ground."""

    def __post_init__(self) -> None:
        for name in ("sun_direction", "sun_color", "sky_color", "ground_color"):
            values = tuple(map(float, getattr(self, name)))
            if len(values) != 3 or not all(map(math.isfinite, values)):
                raise ValueError(f"{name} must be three finite numbers, not {values}")
            object.__setattr__(self, name, values)
        object.__setattr__(self, "ambient", float(self.ambient))
        if not any(self.sun_direction) or not math.isfinite(self.ambient):
            raise ValueError("sun_direction must not be zero, and ambient must be finite")

    def gain(self, normals: Array) -> Array:
        """Returns what a surface's colour is multiplied by, for unit `normals` [..., 3]."""
        length = math.hypot(*self.sun_direction)
        towards_sun, sun, sky, ground = floats_like(
            normals, [[axis / length for axis in self.sun_direction], self.sun_color, self.sky_color, self.ground_color]
        )
        upward = (normals[..., 1:2] + 1) / 2
        facing = (normals * towards_sun).sum(-1)[..., None].clip(0, None)
        return self.ambient * ((1 - upward) * ground + upward * sky) + facing * sun


EDITOR_LIGHTING = Lighting()
