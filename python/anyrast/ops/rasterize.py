"""From triangles to pixels."""

from collections.abc import Sequence
from typing import Any, Generic

from typing_extensions import NamedTuple

from anyrast import _core
from anyrast._arrays import Array, Kind, has_tensor
from anyrast._operations import RASTERIZE, VALIDATE
from anyrast._options import INT32_MAX, integer, refuse
from anyrast._routes import numpy_route
from anyrast._schema import OWN


# `| Any` lets an image be None without making every use of it test for that.
class Fragments(NamedTuple, Generic[Kind]):
    """What each pixel sees, as `rasterize` returns it.

    Its images are [H, W] or [N, H, W], with row 0 at the top. Those that were not asked for are None.
    """

    triangle: Kind
    """The int32 index of the triangle at each pixel, or -1 where the pixel is empty."""
    barycentrics: Kind | Any = None
    """The perspective-correct weights [..., 3] of the triangle's corners, or zeros where the pixel is empty."""
    depth: Kind | Any = None
    """The depth z/w, from -1 to 1. It is 1 where the pixel is empty."""
    derivatives: Kind | Any = None
    """The first weight's change per column and per row, and then the second's, as [..., 4]."""

    @property
    def mask(self) -> Kind:
        """A boolean image that is true where a triangle covers the pixel."""
        ids: Array = self.triangle
        return ids >= 0


def height_and_width(resolution: Sequence[int] | Array, operation: str = "rasterize") -> tuple[int, int]:
    try:
        height, width = resolution
        # Plain ints skip two calls, which would also make constants of sizes that `torch.compile` keeps symbolic.
        if isinstance(height, int) and isinstance(width, int) and 0 < height < INT32_MAX and 0 < width < INT32_MAX:
            return height, width
        return integer(height, "height"), integer(width, "width")
    except (TypeError, ValueError):
        refuse(f"{operation}: resolution", f"two integers (H, W) from 1 to {_core.MAX_IMAGE_SIDE}", resolution)


def check_fragments(operation: str, fragments: Fragments[Any], images: tuple[str, ...] = ()) -> None:
    if not isinstance(fragments, Fragments):
        raise _core.ArgumentError(
            f"{operation}: fragments must be the result of rasterize, not {type(fragments).__name__}"
        )
    for image in images:
        if getattr(fragments, image) is None:
            raise _core.ArgumentError(f"{operation}: fragments has no {image}; call rasterize with {image}=True")


def rasterize(
    pos: Kind | Sequence[Any],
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
) -> Fragments[Kind]:
    """Finds the nearest triangle at each pixel's centre.

    Args:
        pos: The vertices [V, 4] in OpenGL's clip space, or [N, V, 4] for a batch of views.
        tri: The vertex indices [T, 3] of the triangles.
        resolution: The height and width of the images.
        ranges: Each image's first triangle and number of triangles, as [N, 2] on the host.
        behind: A depth image. Only what lies strictly deeper is drawn, so a layer's `depth` gives the next layer.
        cull: Whether to leave out triangles that run clockwise in the picture.
        barycentrics: Whether to make the image of barycentric coordinates, which `interpolate` needs.
        depth: Whether to make the image of depths.
        derivatives: Whether to make the barycentrics' derivatives, which mip-mapping needs.
        backend: "auto", "cpu", "cuda", "hip" or "opencl". By default, `ANYRAST_BACKEND` decides.
    """
    height, width = height_and_width(resolution)
    out = RASTERIZE.run(
        backend,
        pos=pos,
        tri=tri,
        ranges=ranges,
        behind=behind,
        height=height,
        width=width,
        cull=cull,
        with_barycentrics=barycentrics,
        with_depth=depth,
        with_derivatives=derivatives,
    )
    return Fragments(out.triangle, out.barycentrics, out.depth, out.derivatives)


def rasterize_backward(
    pos: Array,
    tri: Array,
    fragments: Fragments[Any],
    *,
    barycentrics: Array = None,
    depth: Array = None,
    derivatives: Array = None,
    backend: str | None = None,
) -> Array:
    """Returns the gradient of `pos`, given the gradients of any of the images of `fragments`.

    This is the backward pass of `rasterize` for NumPy arrays. Tensors get their gradients from autograd.
    """
    check_fragments("rasterize", fragments)
    gradients = {"grad_barycentrics": barycentrics, "grad_depth": depth, "grad_derivatives": derivatives}
    return RASTERIZE.backward(backend, pos=pos, tri=tri, triangle=fragments.triangle, **gradients)["pos"]


def validate(tri: Array, vertex_count: int) -> None:
    """Raises `ArgumentError` if `tri` names a vertex that does not exist. For a tensor on a GPU, this waits."""
    route = numpy_route("cpu")
    if has_tensor([tri]):
        from anyrast._torch.routes import tensor_route

        route = tensor_route(OWN, "cpu", None)
    # Not by `run`: a compiler would drop a call that has no outputs.
    VALIDATE.schema.engine.forward(route, {"tri": tri, "vertex_count": integer(vertex_count, "validate: vertex_count")})
