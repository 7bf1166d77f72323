"""The renderer that optimisers call."""

import operator
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core, _options, backends
from anyrast._threads import follow_data_loader
from anyrast.circles import opengl
from anyrast.circles.pictures import WHITE, Picture, as_picture, filled

MAX_CIRCLES: int = _core.CIRCLES_MAX_COUNT
"""The most circles that a drawing or a renderer may have."""
VALUES: int = _core.CIRCLE_VALUES

BACKENDS = (*backends.NAMES, "opengl")
"""The names of the back ends that can draw circles: anyrast's own, and "opengl"."""

_ALIASES = {"": "auto", "gpu": "opencl", "cl": "opencl"}


class Painter(Protocol):
    """A back end's renderer. It takes dense doubles, for any number of circles."""

    def render(self, params: NDArray[np.float64]) -> Picture: ...
    def cost(self, params: NDArray[np.float64]) -> float: ...
    def costs(self, population: NDArray[np.float64]) -> NDArray[np.float64]: ...


def backend_name(backend: str | None) -> str:
    name = _options.backend_name(backend).strip().lower()
    name = _ALIASES.get(name, name)
    if name not in ("auto", *BACKENDS):
        raise ValueError(f"circles: unknown back end {backend!r}: choose from auto, {', '.join(BACKENDS)}")
    return name


def describe_backend(backend: str | None = None) -> str:
    """Names the back end and device that would draw.

    It raises `ValueError` if that back end is unknown, and `BackendError` if it is unusable.
    """
    name = backend_name(backend)
    return opengl.describe() if name == "opengl" else backends.describe(name)


def make_painter(reference: Picture, canvas: Picture, smooth: bool, backend: str | None) -> Painter:
    follow_data_loader()
    name = backend_name(backend)
    if name == "opengl":
        return opengl.Painter(reference, canvas, smooth)
    return _core.CirclePainter(reference, canvas, smooth, name)


def painted(canvas: Picture, circles: NDArray[np.float64], backend: str | None) -> Picture:
    """`circles` [K, 7] with smooth edges, on a copy of `canvas`."""
    return make_painter(canvas, canvas, True, backend).render(circles.ravel())


class Renderer:
    """Draws `count` circles on `canvas` (white by default), and scores them against `reference`.

    A parameter vector has x, y, radius, red, green, blue and opacity for each circle, the lowest first.
    Edges are hard unless `smooth`. Several threads may use one renderer at once.
    """

    def __init__(
        self, reference: Any, count: int, *, canvas: Any = None, smooth: bool = False, backend: str | None = None
    ) -> None:
        self.count = operator.index(count)
        """The number of circles."""
        if not 0 <= self.count <= MAX_CIRCLES:
            raise ValueError(f"circles: count is {count}, but must be 0 to {MAX_CIRCLES}")
        self.reference = as_picture(reference).copy()
        """The picture that `cost` compares with, as read-only RGBA bytes [H, W, 4]."""
        self.reference.flags.writeable = False
        height, width = self.reference.shape[:2]
        self._smooth, self._backend = smooth, backend
        under = filled(width, height, WHITE) if canvas is None else as_picture(canvas)
        self._painter = make_painter(self.reference, under, smooth, backend)

    @property
    def dim(self) -> int:
        """The length of a parameter vector."""
        return VALUES * self.count

    @property
    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and the highest value of each parameter, as two arrays [dim]."""
        lower, upper = _core.circle_bounds(self.reference.shape[1], self.reference.shape[0])
        return np.tile(lower, self.count), np.tile(upper, self.count)

    def render(self, params: ArrayLike) -> Picture:
        """Draws the circles in `params`, and returns a new picture of RGBA bytes [H, W, 4]."""
        return self._painter.render(self._checked(params, most_axes=1))

    def cost(self, params: ArrayLike) -> Any:
        """Returns the mean squared difference from the reference, over the bytes of R, G and B.

        One vector [dim] gives a float, and a population [members, dim] gives an array with a cost for each member.
        """
        values = self._checked(params, most_axes=2)
        return self._painter.cost(values) if values.ndim == 1 else self._painter.costs(values)

    def frozen(self, params: ArrayLike, count: int | None = None) -> "Renderer":
        """Returns a renderer for `count` more circles, by default as many again, whose canvas is `render(params)`."""
        more = self.count if count is None else count
        return Renderer(self.reference, more, canvas=self.render(params), smooth=self._smooth, backend=self._backend)

    def _checked(self, params: ArrayLike, most_axes: int) -> NDArray[np.float64]:
        values = np.ascontiguousarray(params, np.float64)
        if values.ndim > most_axes or values.shape[-1] != self.dim:
            wanted = f"[{self.dim}]" + (f" or [members, {self.dim}]" if most_axes > 1 else "")
            raise ValueError(f"circles: params for {self.count} circles must be {wanted}, not {list(values.shape)}")
        return values
