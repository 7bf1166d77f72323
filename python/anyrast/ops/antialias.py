"""Smoothing silhouettes, which also gives them gradients."""

from typing import NamedTuple

from anyrast._arrays import Array
from anyrast._operations import ANTIALIAS, TOPOLOGY
from anyrast.ops.rasterize import Fragments, check_fragments


class AntialiasGradients(NamedTuple):
    color: Array
    pos: Array


def topology(tri: Array, *, backend: str | None = None) -> Array:
    """Returns, as int32 [T, 3], the vertex that faces each corner across the opposite edge, or -1 if there is none."""
    return TOPOLOGY.run(backend, tri=tri).topology


def antialias(
    color: Array,
    fragments: Fragments[Array],
    pos: Array,
    tri: Array,
    *,
    topology: Array = None,
    backend: str | None = None,
) -> Array:
    """Blends `color`, [..., C], across outlines by how much of each pixel they cover.

    `pos` and `tri` are those that made `fragments`. `topology` changes nothing: each call finds its own.
    """
    check_fragments("antialias", fragments)
    return ANTIALIAS.run(backend, color=color, pos=pos, tri=tri, triangle=fragments.triangle, topology=topology).blended


def antialias_backward(
    color: Array,
    fragments: Fragments[Array],
    pos: Array,
    tri: Array,
    *,
    value: Array,
    topology: Array = None,
    backend: str | None = None,
) -> AntialiasGradients:
    """Returns the gradients `color` and `pos`, given as `value` the gradient of the result of `antialias`.

    This is the backward pass for NumPy arrays. Tensors get their gradients from autograd.
    """
    check_fragments("antialias", fragments)
    drawn = {"color": color, "pos": pos, "tri": tri}
    crossings = ANTIALIAS.run(backend, **drawn, triangle=fragments.triangle, topology=topology).crossings
    return AntialiasGradients(**ANTIALIAS.backward(backend, **drawn, crossings=crossings, grad_blended=value))
