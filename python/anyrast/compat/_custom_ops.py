"""Rasterizing and interpolating as Hunyuan3D's custom_rasterizer does, but with gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor

from anyrast._operations import INTERPOLATE, RASTERIZE
from anyrast._options import real, refuse
from anyrast._routes import is_large
from anyrast._schema import Dialect
from anyrast._torch import run_tensors
from anyrast.ops.rasterize import height_and_width

# The original works with DEPTH_SCALE * z/w + 0.5, which it cuts at zero and nowhere else.
DEPTH_SCALE = 0.49999
OCCLUSION_TRUNCATION = 1e-6
CUSTOM = Dialect(
    "custom_rasterizer",
    run_tensors,
    top_down=False,
    corners_on_centres=True,
    closed_edges=True,
    behind_includes_equal=True,
    first_id=1,
    near_limit=-0.5 / DEPTH_SCALE,
    far_limit=2.0**40,
)


def _tensor(value: object, label: str) -> Tensor:
    if not isinstance(value, Tensor):
        refuse(label, "a tensor", value)
    return value


def _first(batch: Tensor) -> Tensor:
    return batch[0] if batch.dim() == 3 and batch.shape[0] > 0 else batch


def _depth_prior(depth: Tensor, height: int, width: int) -> Tensor:
    if min(height, width) < 0 or depth.numel() != height * width:
        refuse("rasterize: the depth prior", f"of shape [{height}, {width}]", list(depth.shape))
    return depth.reshape(height, width)


def rasterize_image(
    V: Tensor, F: Tensor, D: Tensor | None, width: int, height: int, occlusion_truncation: float, use_depth_prior: int
) -> list[Tensor]:
    """Draws the vertices `V` and faces `F`, and returns the two images of `rasterize` as a list."""
    margin = real(occlusion_truncation, "rasterize: occlusion_truncation") / DEPTH_SCALE
    height, width = height_and_width((height, width))
    prior = None
    if use_depth_prior and D is not None:
        prior = _depth_prior(_tensor(D, "rasterize: the depth prior"), height, width)
    pos = _first(_tensor(V, "rasterize: pos"))
    out = RASTERIZE.run(
        None, CUSTOM, pos=pos, tri=F, behind=prior, height=height, width=width, margin=margin, with_barycentrics=True
    )
    return [out.triangle, out.barycentrics]


def rasterize(
    pos: Tensor, tri: Tensor, resolution: Sequence[int], clamp_depth: Tensor | None = None, use_depth_prior: int = 0
) -> tuple[Tensor, Tensor]:
    """Draws the first item of `pos` at `resolution` (H, W), and returns `(findices, barycentric)`.

    `findices` holds each pixel's face plus one, or zero where it is empty, and `barycentric` the corners' weights.
    """
    pos, tri = _tensor(pos, "rasterize: pos"), _tensor(tri, "rasterize: tri")
    assert pos.device == tri.device, f"rasterize: pos is on {pos.device}, but tri is on {tri.device}"
    # The original reads two entries, so an image's whole shape serves.
    has_entries = isinstance(resolution, (list, tuple)) or getattr(resolution, "ndim", 0) > 0
    height, width = height_and_width(resolution[:2] if has_entries else resolution)
    findices, barycentric = rasterize_image(pos, tri, clamp_depth, width, height, OCCLUSION_TRUNCATION, use_depth_prior)
    return findices, barycentric


def interpolate(col: Tensor, findices: Tensor, barycentric: Tensor, tri: Tensor) -> Tensor:
    """Blends the vertex values `col` into an image [1, H, W, C]. `findices` may be floats, as Hunyuan3D passes them."""
    col = _tensor(col, "interpolate: col")
    # The engine takes a batch of one as it is, which spares autograd a step.
    attr = col if col.shape[:1] == (1,) else _first(col)
    if _tensor(findices, "interpolate: findices").is_floating_point():
        if is_large(findices):
            INTERPOLATE.check(attr=attr, tri=tri, triangle=findices, barycentrics=barycentric)
        findices = findices.to(torch.int32)
    value = INTERPOLATE.run(None, CUSTOM, attr=attr, tri=tri, triangle=findices, barycentrics=barycentric).value
    return value if value.dim() == 4 else value.unsqueeze(0)
