"""Smoothing silhouettes, which also gives them gradients."""

from typing import NamedTuple

from anyrast import _core
from anyrast._arrays import Array, has_tensor
from anyrast._operation import EVERY_GRADIENT, Layout, Operation
from anyrast._routes import numpy_route, run
from anyrast.ops.rasterize import Fragments, check_fragments

NO_BOOST = 1.0
"""The one option multiplies the gradient of `pos`."""


class AntialiasGradients(NamedTuple):
    color: Array
    pos: Array


def _layouts(color: Array, *rest: object) -> tuple[Layout, ...]:
    return (color.shape, "float32"), (color.shape[:-1], "uint8")


def _topology_layouts(tri: Array) -> tuple[Layout, ...]:
    return ((tri.shape, "int32"),)


TOPOLOGY = Operation("topology", _core.topology, _topology_layouts)
ANTIALIAS = Operation(
    "antialias",
    _core.antialias,
    _layouts,
    _core.antialias_backward,
    kept_inputs=slice(6),
    kept_outputs=slice(1, 2),
    differentiable_outputs=slice(1),
    float_options=1,
)


def topology(tri: Array, *, backend: str | None = None) -> Array:
    """int32 [T, 3]: for each corner, the vertex that faces it across the opposite edge, or -1."""
    return run(TOPOLOGY, backend, (tri,))[0]


def _arrays(color: Array, fragments: Fragments, pos: Array, tri: Array) -> tuple[Array, ...]:
    check_fragments("antialias", fragments, "depth")
    depth = fragments.depth.detach() if has_tensor([fragments.depth]) else fragments.depth
    return color, pos, tri, fragments.triangle, depth, None


def antialias(
    color: Array, fragments: Fragments, pos: Array, tri: Array, *, topology: Array = None, backend: str | None = None
) -> Array:
    """Blends `color`, [..., C], across silhouette edges by how much of each pixel they cover.

    `pos` and `tri` are those that made `fragments`. Pass the result of `topology(tri)` to save building it each time.
    """
    return run(ANTIALIAS, backend, (*_arrays(color, fragments, pos, tri), topology), NO_BOOST)[0]


def antialias_backward(
    color: Array,
    fragments: Fragments,
    pos: Array,
    tri: Array,
    *,
    value: Array,
    topology: Array = None,
    backend: str | None = None,
) -> AntialiasGradients:
    """For NumPy: the gradients of `color` and `pos`, given that of the `value` of `antialias`."""
    route, arrays = numpy_route(backend), _arrays(color, fragments, pos, tri)
    _, crossings = _core.antialias(route, *arrays, topology, NO_BOOST)
    return AntialiasGradients(*_core.antialias_backward(route, *arrays, crossings, value, NO_BOOST, EVERY_GRADIENT)[:2])
