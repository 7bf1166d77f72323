"""A small training step through every operation, in anyrast's own API and in nvdiffrast's."""

import torch

import anyrast
from anyrast.compat.nvdiffrast import torch as dr
from support.geometry import ball, perspective


def scene(device, views=2, rings=8):
    """pos, uv, tex (all wanting gradients) and tri."""
    points, tri = ball(rings)
    pos = torch.stack([torch.tensor(perspective(points + 0.1 * view)) for view in range(views)])
    tex = torch.rand(1, 32, 32, 3, generator=torch.Generator().manual_seed(0))
    leaves = [x.to(device).requires_grad_() for x in (pos, torch.tensor(points[:, :2]).float(), tex)]
    return *leaves, torch.tensor(tri, device=device)


def own(pos, uv, tex, tri, side=40):
    fragments = anyrast.rasterize(pos, tri, (side, side), derivatives=True)
    color = anyrast.texture(tex, *anyrast.interpolate(uv, fragments, tri, derivatives=True))
    color = anyrast.antialias(color * fragments.depth[..., None], fragments, pos, tri)
    return anyrast.edge_gradients(color, fragments, pos, tri)


CONTEXT = dr.RasterizeCudaContext()


def drop_in(pos, uv, tex, tri, side=40):
    rast, rast_db = dr.rasterize(CONTEXT, pos, tri, (side, side))
    return dr.antialias(dr.texture(tex, *dr.interpolate(uv, rast, tri, rast_db, "all")), rast, pos, tri)


def step(render, *inputs, **options):
    """The picture and the three gradients."""
    image = render(*inputs, **options)
    return image.detach(), *torch.autograd.grad(image.square().sum(), inputs[:3])
