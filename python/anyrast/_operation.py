"""What the NumPy and PyTorch layers need to know about an operation, and about a package's conventions."""

from collections.abc import Callable

from anyrast import _core
from anyrast._arrays import Array

Layout = tuple[tuple[int, ...], str]
"""An array's shape and the name of its type."""

EVERY_GRADIENT = -1
"""`needs` with all its bits set."""

OPERATIONS: dict[str, "Operation"] = {}
DIALECTS: dict[str, "Dialect"] = {}


class Operation:
    """A pair of engine functions. Absent arrays are None; options are ints, then `float_options` floats.

    `forward(route, *arrays, *options)` returns the outputs, and `layouts(*arrays, *options)` predicts them.
    `backward(route, *kept inputs, *kept outputs, *gradients, *options, needs)` returns a gradient, or None, for each
    array; `needs` has a bit for each array that wants one.
    """

    def __init__(
        self,
        name: str,
        forward: Callable[..., tuple[Array, ...]],
        layouts: Callable[..., tuple[Layout | None, ...]],
        backward: Callable[..., tuple[Array, ...]] | None = None,
        *,
        kept_inputs: slice = slice(None),
        kept_outputs: slice = slice(0),
        differentiable_outputs: slice = slice(None),
        host_input: int | None = None,
        float_options: int = 0,
    ) -> None:
        self.name = name
        self.forward, self.layouts, self.backward = forward, layouts, backward
        self.kept_inputs, self.kept_outputs = kept_inputs, kept_outputs
        self.differentiable_outputs = differentiable_outputs
        self.host_input = host_input
        self.float_options = float_options
        OPERATIONS[name] = self


class Dialect:
    """One package's conventions: the fields of `anyrast::Convention` that differ from anyrast's own."""

    def __init__(self, name: str, **differences: float) -> None:
        self.name = name
        self.convention = _core.Convention()
        for field, value in differences.items():
            setattr(self.convention, field, value)
        DIALECTS[name] = self


OWN = Dialect("anyrast")
