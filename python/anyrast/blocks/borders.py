"""Gradients that move the borders between flat faces, which is all that moving a block changes in a picture."""

import torch
from torch import Tensor

import anyrast
from anyrast.blocks.meshing import BlockMesh


def _on_one_surface(corners: Tensor, axis: int) -> Tensor:
    """Whether each pixel and the next show faces with an edge in common. Neither of those can hide the other."""
    first, second = (corners.narrow(axis, start, corners.shape[axis] - 1) for start in (0, 1))
    shared = sum(
        (first[..., corner, None] == second).any(-1).byte()  # Bytes, since booleans do not add.
        for corner in range(4)
    )
    return torch.as_tensor(shared >= 2)


def with_border_gradients(
    image: Tensor, fragments: anyrast.Fragments, pos: Tensor, mesh: BlockMesh, backend: str | None
) -> Tensor:
    """`image` [N, C, H, W] unchanged, with gradients for `pos`.

    `edge_gradients` covers outlines and intersections, and takes the colour to be continuous elsewhere. Here it jumps
    at creases and between texels, so along a surface the picture is also carried with the surface's motion.
    """
    if len(mesh.triangles) == 0:
        return image + pos.sum()
    color = image.movedim(1, -1)
    held = fragments._replace(barycentrics=fragments.barycentrics.detach())
    points = anyrast.interpolate(pos, held, mesh.triangles, backend=backend)
    ndc = points[..., :2] / torch.where(fragments.mask[..., None], points[..., 3:], 1)
    motion = ndc - ndc.detach()
    corners = torch.where(fragments.mask[..., None], mesh.corners[(fragments.triangle >> 1).clamp(min=0)], -1)

    result = anyrast.edge_gradients(color, fragments, pos, mesh.triangles, backend=backend)
    for axis, component, pixels_per_unit in (1, 1, -color.shape[1] / 2), (2, 0, color.shape[2] / 2):
        steps = color.detach().diff(dim=axis) * _on_one_surface(corners, axis)[..., None]
        rim = torch.zeros_like(color.narrow(axis, 0, 1))
        slopes = (torch.cat([rim, steps], axis) + torch.cat([steps, rim], axis)) * (pixels_per_unit / 2)
        result = result - slopes * motion[..., component, None]
    return result.movedim(-1, 1).contiguous()
