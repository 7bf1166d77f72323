"""Views that condition a diffusion model, in the colours that Hunyuan3D's models were trained on."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

import anyrast
from anyrast.bake.pictures import HUNYUAN_MESH_SIZE, hunyuan_camera, hunyuan_placement
from anyrast.light import STUDIO
from anyrast.mesh import Mesh

from .cameras import Cameras

# Hunyuan3D shows a vector (x, y, z) as (x, -z, y): its own axes, which are a mirror image, negated.
_HUNYUAN_AXES = torch.tensor([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
# The wrapper's normals in camera space have red to the left.
_CAMERA_AXES = torch.diag(torch.tensor([-1.0, 1, 1]))
_WHITE, _FACING = torch.ones(3), torch.tensor([128 / 255, 128 / 255, 1])


class Views(NamedTuple):
    """Images [N, side, side, 3], and masks [N, side, side] that are 1 on the mesh."""

    normal: Tensor
    position: Tensor
    depth: Tensor
    mask: Tensor
    color: Tensor


def _as_colors(vectors: Tensor, axes: Tensor, mask: Tensor, background: Tensor, out: Tensor) -> None:
    """Grey stands for zero, which is also what `vectors` are outside the mask."""
    torch.matmul(vectors, axes, out=out).add_(0.5).addcmul_(1 - mask[..., None], background - 0.5).clamp_(0, 1)


def _nearness(depth: Tensor, covered: Tensor) -> Tensor:
    """From 0 at the view's farthest point to 1 at its nearest."""
    if not covered.any():
        return torch.zeros_like(depth)
    near, far = torch.aminmax(depth[covered])
    return torch.where(covered, (far - depth) / (far - near) if far > near else 1.0, 0)


def _as_hunyuan_sees(mesh: Mesh) -> Mesh:
    """Fitted into its ball, smooth unless it has normals of its own, and with both sides of every face."""
    placed = mesh.transformed(hunyuan_placement(mesh))
    normals = placed.vertex_normals() if placed.normals is None else placed.normals
    return replace(placed, normals=normals, materials=tuple(replace(it, double_sided=True) for it in mesh.materials))


def render_views(
    mesh: Mesh, cameras: Cameras, side: int, *, camera_space: bool, lit: bool, progress: Callable[[str, int, int], None]
) -> Views:
    """One view at a time, which bounds the memory beside the results."""
    model, light = anyrast.prepare(_as_hunyuan_sees(mesh)), STUDIO if lit else None
    count = len(cameras.azimuths)
    axes, background = (_CAMERA_AXES, _FACING) if camera_space else (_HUNYUAN_AXES, _WHITE)
    names = "camera_normal" if camera_space else "normal", "position", "depth", "mask", "color"
    views = Views(*(torch.empty(count, side, side, *([] if name == "mask" else [3])) for name in Views._fields))
    for index, angles in enumerate(zip(cameras.azimuths, cameras.elevations, strict=True)):
        progress("rendering", index, count)
        view, projection = hunyuan_camera(*angles, cameras.scale, side)
        result = anyrast.render(model, view, projection, (side, side), light=light, samples=1, outputs=names)
        normal, position, depth, mask, color = (torch.from_numpy(getattr(result, name)[0]) for name in names)
        _as_colors(normal, axes / 2, mask, background, out=views.normal[index])
        _as_colors(position, _HUNYUAN_AXES / HUNYUAN_MESH_SIZE, mask, _WHITE, out=views.position[index])
        views.depth[index] = _nearness(depth, mask > 0)[..., None]
        views.mask[index] = mask
        torch.add(color[..., :3], 1 - color[..., 3:], out=views.color[index]).clamp_(0, 1)
    progress("rendering", count, count)
    return views
