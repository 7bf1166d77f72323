"""From values at vertices to values at pixels."""

from typing import NamedTuple

from anyrast import _core
from anyrast._arrays import Array
from anyrast._operation import EVERY_GRADIENT, Layout, Operation
from anyrast._routes import numpy_route, run
from anyrast.ops.rasterize import Fragments, check_fragments


class Interpolated(NamedTuple):
    value: Array
    """[..., C]"""
    derivatives: Array
    """[..., 2C]: each channel's change per column and per row."""


class InterpolateGradients(NamedTuple):
    attr: Array
    barycentrics: Array
    derivatives: Array


def _layouts(
    attr: Array, tri: Array, triangle: Array, barycentrics: Array, derivatives: Array, packed: Array
) -> tuple[Layout | None, ...]:
    images, channels = (barycentrics if packed is None else packed).shape[:-1], attr.shape[-1]
    return ((*images, channels), "float32"), None if derivatives is None else ((*images, 2 * channels), "float32")


INTERPOLATE = Operation("interpolate", _core.interpolate, _layouts, _core.interpolate_backward)


def _arrays(attr: Array, fragments: Fragments, tri: Array, derivatives: bool) -> tuple[Array, ...]:
    check_fragments("interpolate", fragments, "barycentrics", *(["derivatives"] if derivatives else []))
    return attr, tri, fragments.triangle, fragments.barycentrics, fragments.derivatives if derivatives else None, None


def interpolate(
    attr: Array, fragments: Fragments, tri: Array, *, derivatives: bool = False, backend: str | None = None
) -> Array:
    """Blends vertex values over each pixel's triangle. Empty pixels get zeros.

    Args:
        attr: [V, C] or [N, V, C].
        fragments: the result of `rasterize`.
        tri: [T, 3] indices into `attr`. It may differ from the rasterized one, as UV indices do.
        derivatives: returns `Interpolated(value, derivatives)` rather than the value, [..., C], alone.
    """
    value, slopes = run(INTERPOLATE, backend, _arrays(attr, fragments, tri, derivatives))
    return Interpolated(value, slopes) if derivatives else value


def interpolate_backward(
    attr: Array,
    fragments: Fragments,
    tri: Array,
    *,
    value: Array = None,
    derivatives: Array = None,
    backend: str | None = None,
) -> InterpolateGradients:
    """For NumPy: the gradients of `attr` and of the fragments' images, given those of the results."""
    arrays = _arrays(attr, fragments, tri, derivatives is not None)
    gradients = _core.interpolate_backward(numpy_route(backend), *arrays, value, derivatives, EVERY_GRADIENT)
    return InterpolateGradients(gradients[0], gradients[3], gradients[4])
