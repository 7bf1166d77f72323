"""What a fit is asked for."""

import dataclasses
import numbers

from anyrast import _core
from anyrast.circles.renderer import MAX_CIRCLES

MODES = ("joint", "sequential", "batch")
"""The names of the ways to search. `Settings.mode` explains them."""

_RANGES = {
    "count": (int, 1, MAX_CIRCLES),
    "batch_size": (int, 1, MAX_CIRCLES),
    "effort": (float, 1 / _core.CIRCLES_MAX_EFFORT, _core.CIRCLES_MAX_EFFORT),
    "seed": (int, 0, 2**63 - 1),
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """What `fit` is asked for. A drawing keeps its settings, so that it can be resumed."""

    count: int = 100
    """The most circles to draw."""
    mode: str = "joint"
    """How circles are added.

    "joint" moves every circle until the end. "sequential" adds one at a time and freezes it, and "batch" does so with
    `batch_size` at a time.
    """
    batch_size: int = 5
    """The number of circles that the mode "batch" adds at a time."""
    effort: float = 1.0
    """A factor on the length of the search, from 0.001 to 1000."""
    seed: int = 0
    """The seed of the search. It gives the same drawing on any back end and with any number of threads."""

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise ValueError(f"circles: unknown mode {self.mode!r}: choose from {', '.join(MODES)}")
        for name, (kind, low, high) in _RANGES.items():
            value = getattr(self, name)
            family, noun = (numbers.Integral, "a whole number") if kind is int else (numbers.Real, "a number")
            is_number = isinstance(value, family)
            if not is_number or not low <= value <= high:
                raise ValueError(f"circles: {name} is {value!r}, but must be {noun} from {low} to {high}")
            object.__setattr__(self, name, kind(value))  # NumPy's scalars would not go into JSON.
