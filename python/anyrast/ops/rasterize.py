"""From triangles to pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from anyrast import _core
from anyrast._arrays import Array, has_tensor
from anyrast._operation import EVERY_GRADIENT, OWN, Layout, Operation
from anyrast._options import INT32_MAX, integer, refuse
from anyrast._routes import numpy_route, run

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
        # Plain ints skip two calls, which would also make constants of sizes that `torch.compile` keeps symbolic.
        if isinstance(height, int) and isinstance(width, int) and 0 < height < INT32_MAX and 0 < width < INT32_MAX:
            return height, width
        return integer(height, "height"), integer(width, "width")
    except (TypeError, ValueError):
        refuse("rasterize: resolution", f"two integers (H, W) from 1 to {_core.MAX_IMAGE_SIDE}", resolution)


def raster_options(
    resolution: Sequence[int], outputs: int, cull: bool = False, slopes_have_gradient: bool = True, margin: float = 0.0
) -> tuple[float, ...]:
    """The options of `RASTERIZE`. `margin` is added to `behind`."""
    height, width = height_and_width(resolution)
    return height, width, outputs, 1 if cull else 0, 1 if slopes_have_gradient else 0, margin


def check_fragments(operation: str, fragments: Fragments, *images: str) -> None:
    if not isinstance(fragments, Fragments):
        raise _core.ArgumentError(
            f"{operation}: fragments must be the result of rasterize, not {type(fragments).__name__}"
        )
    for image in images:
        if getattr(fragments, image) is None:
            raise _core.ArgumentError(f"{operation}: fragments has no {image}; call rasterize with {image}=True")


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
    options = raster_options(resolution, outputs, cull)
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
    check_fragments("rasterize", fragments)
    arrays = (pos, tri, fragments.triangle, barycentrics, depth, derivatives, None)
    options = raster_options((0, 0), 0)  # The backward pass goes by the shapes of its arrays.
    return _core.rasterize_backward(numpy_route(backend), *arrays, *options, EVERY_GRADIENT)[0]


def validate(tri: Array, vertex_count: int) -> None:
    """Raises ArgumentError if `tri` names a vertex that does not exist. For a tensor on a GPU, this waits."""
    route = numpy_route("cpu")
    if has_tensor([tri]):
        from anyrast._torch.routes import tensor_route

        route = tensor_route(OWN, "cpu", None)
    _core.validate(route, tri, integer(vertex_count, "validate: vertex_count"))
