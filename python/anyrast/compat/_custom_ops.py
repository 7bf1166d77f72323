"""Rasterizing and interpolating as Hunyuan3D's custom_rasterizer does, but with gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor

from anyrast._operation import Dialect
from anyrast._torch import run_tensors
from anyrast.ops.interpolate import INTERPOLATE
from anyrast.ops.rasterize import BARYCENTRICS, RASTERIZE, TRIANGLE, height_and_width

# The original works with DEPTH_SCALE * z/w + 0.5, which it cuts at zero and nowhere else.
DEPTH_SCALE = 0.49999
CUSTOM = Dialect(
    "custom_rasterizer",
    top_down=False,
    corners_on_centres=True,
    closed_edges=True,
    behind_includes_equal=True,
    first_id=1,
    near_limit=-0.5 / DEPTH_SCALE,
    far_limit=2.0**40,
)


def _first(batch: Tensor) -> Tensor:
    return batch[0] if batch.dim() == 3 else batch


def rasterize_image(
    V: Tensor, F: Tensor, D: Tensor | None, width: int, height: int, occlusion_truncation: float, use_depth_prior: int
) -> list[Tensor]:
    """[findices, barycentric]: each pixel's face plus one, or zero, and its corners' weights."""
    height, width = height_and_width((height, width))
    prior = D.detach().reshape(height, width) if use_depth_prior and D is not None else None
    options = (height, width, TRIANGLE + BARYCENTRICS, 0, 1, occlusion_truncation / DEPTH_SCALE)
    return list(run_tensors(RASTERIZE, CUSTOM, "auto", (_first(V), F, None, prior), options)[:2])


def rasterize(
    pos: Tensor, tri: Tensor, resolution: Sequence[int], clamp_depth: Tensor | None = None, use_depth_prior: int = 0
) -> tuple[Tensor, Tensor]:
    assert pos.device == tri.device, f"rasterize: pos is on {pos.device}, but tri is on {tri.device}"
    findices, barycentric = rasterize_image(pos, tri, clamp_depth, resolution[1], resolution[0], 1e-6, use_depth_prior)
    return findices, barycentric


def interpolate(col: Tensor, findices: Tensor, barycentric: Tensor, tri: Tensor) -> Tensor:
    """[1, H, W, C]. `findices` may be floats, as Hunyuan3D passes them."""
    if findices.is_floating_point():
        findices = findices.to(torch.int32)
    attr = col if col.dim() != 3 or len(col) == 1 else col[0]
    value = run_tensors(INTERPOLATE, CUSTOM, "auto", (attr, tri, findices, barycentric, None, None), ())[0]
    return value if value.dim() == 4 else value.unsqueeze(0)
