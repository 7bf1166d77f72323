"""From values at vertices to values at pixels."""

from typing import NamedTuple

from anyrast._arrays import Array
from anyrast._operations import INTERPOLATE
from anyrast.ops.rasterize import Fragments, check_fragments


class Interpolated(NamedTuple):
    """What `interpolate` returns when it is asked for derivatives."""

    value: Array
    """The interpolated attribute [..., C]."""
    derivatives: Array
    """Each channel's change per column and per row, as [..., 2C]. `texture` chooses its mip level by them."""


class InterpolateGradients(NamedTuple):
    attr: Array
    barycentrics: Array
    derivatives: Array


def _derivatives(fragments: Fragments[Array], wanted: bool) -> Array:
    check_fragments("interpolate", fragments, ("barycentrics", "derivatives") if wanted else ("barycentrics",))
    return fragments.derivatives if wanted else None


def interpolate(
    attr: Array, fragments: Fragments[Array], tri: Array, *, derivatives: bool = False, backend: str | None = None
) -> Array:
    """Blends vertex values over each pixel's triangle. Empty pixels get zeros.

    Args:
        attr: The values [V, C] at the vertices, or [N, V, C] for each image of a batch.
        fragments: The result of `rasterize`.
        tri: The indices [T, 3] into `attr`. They may differ from the rasterized ones, as UV indices do.
        derivatives: Whether to return `Interpolated(value, derivatives)` rather than the value [..., C] alone.
        backend: The back end, as for `rasterize`.
    """
    slopes = _derivatives(fragments, derivatives)
    out = INTERPOLATE.run(
        backend,
        attr=attr,
        tri=tri,
        triangle=fragments.triangle,
        barycentrics=fragments.barycentrics,
        derivatives=slopes,
    )
    return Interpolated(out.value, out.value_derivatives) if derivatives else out.value


def interpolate_backward(
    attr: Array,
    fragments: Fragments[Array],
    tri: Array,
    *,
    value: Array = None,
    derivatives: Array = None,
    backend: str | None = None,
) -> InterpolateGradients:
    """Returns the gradients `attr`, `barycentrics` and `derivatives`, given those of the results of `interpolate`.

    This is the backward pass for NumPy arrays. Pass the last two on to `rasterize_backward`.
    """
    slopes = _derivatives(fragments, derivatives is not None)
    images = {"triangle": fragments.triangle, "barycentrics": fragments.barycentrics, "derivatives": slopes}
    gradients = INTERPOLATE.backward(
        backend, attr=attr, tri=tri, **images, grad_value=value, grad_value_derivatives=derivatives
    )
    return InterpolateGradients(gradients["attr"], gradients["barycentrics"], gradients["derivatives"])
