"""Gradients for the borders between surfaces, with the image left as it is."""

from anyrast._arrays import Array
from anyrast._operations import EDGE_GRADIENTS
from anyrast.ops.rasterize import Fragments, check_fragments


def edge_gradients(
    color: Array,
    fragments: Fragments[Array],
    pos: Array,
    tri: Array,
    *,
    flat: bool = False,
    smooth: bool = False,
    backend: str | None = None,
) -> Array:
    """Returns a copy of `color`, [..., C], whose gradient also moves outlines, intersections and creases.

    `color` is the finished image, background included, and not yet blurred, cropped or masked. `pos` and `tri` are
    those that made `fragments`. Set `flat` if the colours get no gradient through the barycentrics, as with a colour
    for each face or the nearest texel: then every change of colour moves with its surface. Set `smooth` if they are
    continuous between triangles that share a vertex, as interpolated ones are: that is faster, and takes no sharp
    detail of a texture for a crease there.
    """
    check_fragments("edge_gradients", fragments)
    drawn = {"color": color, "pos": pos, "tri": tri, "triangle": fragments.triangle}
    return EDGE_GRADIENTS.run(backend, **drawn, flat=flat, smooth=smooth).copy


def edge_gradients_backward(
    color: Array,
    fragments: Fragments[Array],
    pos: Array,
    tri: Array,
    *,
    value: Array,
    flat: bool = False,
    smooth: bool = False,
    backend: str | None = None,
) -> Array:
    """Returns the gradient that the borders give `pos`, given as `value` the gradient of the image.

    This is the backward pass of `edge_gradients` for NumPy arrays. Tensors get their gradients from autograd.
    """
    check_fragments("edge_gradients", fragments)
    drawn = {"color": color, "pos": pos, "tri": tri, "triangle": fragments.triangle}
    return EDGE_GRADIENTS.backward(backend, **drawn, flat=flat, smooth=smooth, grad_copy=value)["pos"]
