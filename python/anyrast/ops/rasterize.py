"""From triangles to pixels."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from anyrast import _core
from anyrast._operation import Array, Layout, Operation
from anyrast._routes import has_tensor, numpy_route, run

# The bits that ask for each output.
TRIANGLE, BARYCENTRICS, DEPTH, DERIVATIVES, PACKED = (1 << index for index in range(5))


class Fragments(NamedTuple):
    """What each pixel sees. Images are [H, W] or [N, H, W], with row 0 at the top; those not asked for are None."""

    triangle: Array
    """int32: the row of `tri`, or -1 where the pixel is empty."""
    barycentrics: Array = None
    """[..., 3]: the perspective-correct weights of the triangle's corners, or zeros."""
    depth: Array = None
    """z/w, from -1 to 1. It is 1 where the pixel is empty."""
    derivatives: Array = None
    """[..., 4]: the first weight's change per column and per row, then the second's."""

    @property
    def mask(self) -> Array:
        """True where a triangle covers the pixel."""
        return self.triangle >= 0


def _layouts(
    pos: Array, tri: Array, ranges: Array, behind: Array, height: int, width: int, outputs: int, *rest: float
) -> tuple[Layout | None, ...]:
    images = (*(pos.shape[:-2] if ranges is None else ranges.shape[:1]), height, width)
    kinds = [((), "int32"), ((3,), "float32"), ((), "float32"), ((4,), "float32"), ((4,), "float32")]
    return tuple([((*images, *tail), kind) if outputs >> bit & 1 else None for bit, (tail, kind) in enumerate(kinds)])


RASTERIZE = Operation(
    "rasterize",
    _core.rasterize,
    _layouts,
    _core.rasterize_backward,
    kept_inputs=slice(2),
    kept_outputs=slice(1),
    differentiable_outputs=slice(1, None),
    host_input=2,
    float_options=1,
)


def height_and_width(resolution: Sequence[int] | Array) -> tuple[int, int]:
    try:
        height, width = resolution
        if isinstance(height, int) and isinstance(width, int):
            return height, width
        return operator.index(height), operator.index(width)
    except (TypeError, ValueError):
        raise _core.ArgumentError(f"rasterize: resolution must be two integers (H, W), not {resolution!r}") from None


def rasterize(
    pos: Array,
    tri: Array,
    resolution: Sequence[int],
    *,
    ranges: Array = None,
    behind: Array = None,
    cull: bool = False,
    barycentrics: bool = True,
    depth: bool = True,
    derivatives: bool = False,
    backend: str | None = None,
) -> Fragments:
    """Finds the nearest triangle at each pixel's centre.

    Args:
        pos: [V, 4] or [N, V, 4], in OpenGL's clip space.
        tri: [T, 3] vertex indices.
        resolution: (H, W).
        ranges: [N, 2] on the host: each image's first triangle and count.
        behind: a depth image. Only what lies strictly deeper is drawn, so a layer's `depth` gives the next layer.
        cull: leaves out triangles that run clockwise in the picture.
        barycentrics, depth, derivatives: which images to make besides `triangle`.
        backend: "auto", "cpu", "cuda", "hip" or "opencl".
    """
    outputs = (
        TRIANGLE + (BARYCENTRICS if barycentrics else 0) + (DEPTH if depth else 0) + (DERIVATIVES if derivatives else 0)
    )
    if has_tensor([behind]):
        behind = behind.detach()
    options = (*height_and_width(resolution), outputs, 1 if cull else 0, 1, 0.0)
    return Fragments(*run(RASTERIZE, backend, (pos, tri, ranges, behind), *options)[:4])


def rasterize_backward(
    pos: Array,
    tri: Array,
    fragments: Fragments,
    *,
    barycentrics: Array = None,
    depth: Array = None,
    derivatives: Array = None,
    backend: str | None = None,
) -> Array:
    """For NumPy: the gradient of `pos`, given the gradients of any of the images of `fragments`."""
    gradients = (barycentrics, depth, derivatives, None)
    return _core.rasterize_backward(
        numpy_route(backend), pos, tri, fragments.triangle, *gradients, 0, 0, 0, 0, 1, 0.0, 1
    )[0]


def validate(tri: Array, vertex_count: int) -> None:
    """Raises ArgumentError if `tri` names a vertex that does not exist. For a tensor on a GPU, this waits."""
    _core.validate(numpy_route(), tri.cpu() if has_tensor([tri]) else tri, vertex_count)
