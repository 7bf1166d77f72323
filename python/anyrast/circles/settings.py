"""What a fit is asked for."""

import dataclasses
import numbers

from anyrast.circles.renderer import MAX_CIRCLES

MODES = ("joint", "sequential", "batch")

_RANGES = {
    "count": (numbers.Integral, 1, MAX_CIRCLES),
    "batch_size": (numbers.Integral, 1, MAX_CIRCLES),
    "effort": (numbers.Real, 0.001, 1000),
    "seed": (numbers.Integral, 0, 2**63 - 1),
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """See `fit`. A drawing keeps its settings, so that it can be resumed."""

    count: int = 100
    mode: str = "joint"
    batch_size: int = 5
    effort: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise ValueError(f"circles: unknown mode {self.mode!r}: choose from {', '.join(MODES)}")
        for name, (kind, low, high) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
                noun = "a whole number" if kind is numbers.Integral else "a number"
                raise ValueError(f"circles: {name} is {value!r}, but must be {noun} from {low} to {high}")
            # NumPy's scalars would not go into JSON.
            object.__setattr__(self, name, int(value) if kind is numbers.Integral else float(value))  # type: ignore[call-overload]
