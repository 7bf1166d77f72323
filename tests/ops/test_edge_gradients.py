import functools

import numpy as np
import pytest
import torch

import anyrast
from support import reference
from support.geometry import QUAD, QUAD_FACES, perspective
from support.gradients import relative_error

# A triangle in front of, and another through, a large one.
POINTS = np.array(
    [
        [[-2.6, -2.2, 3.4], [2.7, -1.9, 3.0], [0.2, 2.6, 3.2]],
        [[-1.6, -1.1, 2.0], [-0.3, -0.8, 2.2], [-1.0, 0.9, 1.9]],
        [[0.1, -1.1, 2.2], [1.9, -0.2, 2.6], [0.3, 1.3, 4.3]],
    ]
).reshape(-1, 3)
TRI = np.arange(9).reshape(3, 3)
COLORS = np.array([[1.0, 0.2], [0.1, 0.9], [-0.6, 0.4], [0, 0]])


def flat_picture(pos, side):
    fragments = anyrast.rasterize(pos, TRI, (side, side), barycentrics=False, depth=False)
    return anyrast.edge_gradients(torch.tensor(COLORS).to(pos)[fragments.triangle.long()], fragments, pos, TRI)


def smooth_weight(x, y):
    return torch.stack([torch.cos(2 * x + y), 1 + x * y], -1)


def exact_loss(pos, rows=3000):
    """The mean of weight * colour over the screen, integrated exactly along each of many rows."""
    planes = torch.linalg.inv(pos[torch.tensor(TRI)][..., [0, 1, 3]].mT)
    depths = torch.einsum("tk,tkd->td", pos[:, 2].reshape(3, 3), planes)
    lines = torch.cat([planes.reshape(-1, 3), depths - depths.roll(1, 0)])
    y = (2 * torch.arange(rows, dtype=torch.float64)[:, None] + 1) / rows - 1
    borders = (-(lines[:, 1] * y + lines[:, 2]) / lines[:, 0]).clamp(-1, 1)
    x = torch.cat([borders, torch.tensor([-1.0, 1.0]).expand(rows, 2)], 1).sort().values
    middle = (x[:, 1:] + x[:, :-1]) / 2
    rays = torch.stack(torch.broadcast_tensors(middle, y, y**0), -1)
    hit = (torch.einsum("tkd,rsd->rstk", planes, rays) >= 0).all(-1)
    nearest = torch.where(hit.any(-1), torch.where(hit, rays @ depths.T, 9).argmin(-1), -1)
    integral = torch.stack([torch.sin(2 * x + y) / 2, x + x * x * y / 2], -1).diff(dim=1)
    return (integral * reference.double(COLORS)[nearest]).sum() / rows / 2


def test_gradients_match_finite_differences_of_the_exact_picture(device):
    start = reference.double(perspective(POINTS))
    steps = 2e-3 * torch.eye(36, dtype=torch.float64).reshape(36, 9, 4)
    expected = torch.stack([exact_loss(start + step) - exact_loss(start - step) for step in steps]).reshape(9, 4) / 4e-3
    pos = start.float().to(device).requires_grad_()
    rays = reference.pixel_rays(1200, 1200)
    (flat_picture(pos, 1200) * smooth_weight(rays[..., 0], rays[..., 1]).to(pos)).sum().div(1200**2).backward()
    assert expected[:, 2].abs().max() > 0.05
    assert relative_error(pos.grad, expected) < 0.01 and relative_error(pos.grad[:, 2], expected[:, 2]) < 0.01


def test_the_picture_and_its_own_gradient_pass_through(device):
    pos = torch.tensor(perspective(POINTS), device=device, requires_grad=True)
    color = torch.rand(20, 20, 5, device=device, requires_grad=True)
    out = anyrast.edge_gradients(color, anyrast.rasterize(pos, TRI, (20, 20)), pos, TRI)
    assert torch.equal(out, color)
    assert torch.equal(torch.autograd.grad(out, color, color.detach())[0], color)


def test_descent_recovers_the_depth_of_a_piercing_triangle(device):
    truth = torch.tensor(perspective(POINTS), device=device)
    target = flat_picture(truth, 96)
    # Moving z alone leaves every outline in place: only the line of intersection tells.
    along_z = torch.zeros_like(truth)
    along_z[6:, 2] = truth[6:, 3]
    shift = torch.tensor(-0.04, device=device, requires_grad=True)
    optimizer = torch.optim.Adam([shift], 2e-3)
    for _ in range(80):
        optimizer.zero_grad()
        (flat_picture(truth + shift * along_z, 96) - target).square().sum().backward()
        optimizer.step()
    assert abs(shift.item()) < 1e-3


def test_a_triangle_smaller_than_a_pixel_is_pulled_along(device):
    pos = torch.tensor([[0.1, 0.1, 0, 1], [0.17, 0.1, 0, 1], [0.1, 0.17, 0, 1]], device=device, requires_grad=True)
    fragments = anyrast.rasterize(pos, [[0, 1, 2]], (8, 8))
    image = anyrast.edge_gradients(fragments.mask[..., None].float(), fragments, pos, [[0, 1, 2]])
    (image[..., 0] * torch.arange(8, device=device)).sum().backward()
    assert fragments.mask.sum() == 1 and pos.grad[:, :2].sum(0).tolist() == pytest.approx([4, 0], abs=1e-4)


def test_a_smooth_colour_gets_nothing_at_the_edges_inside_its_surface(device):
    pos = torch.tensor(QUAD * np.float32([1.3, 1.7, 1, 1]), device=device, requires_grad=True)
    fragments = anyrast.rasterize(pos, QUAD_FACES, (16, 16))
    color = anyrast.interpolate(pos.new_tensor([[0.1], [0.9], [0.3], [0.6]]), fragments, QUAD_FACES).detach()
    anyrast.edge_gradients(color, fragments, pos, QUAD_FACES).sum().backward()
    assert not pos.grad.any()


@pytest.mark.parametrize("flat", [False, True])
def test_a_crease_between_flat_faces_moves_with_their_edge(device, flat):
    pos = torch.tensor(QUAD * np.float32([0.6, 0.8, 1, 1]), device=device, requires_grad=True)
    fragments = anyrast.rasterize(pos, QUAD_FACES, (200, 200))
    anyrast.edge_gradients(
        (fragments.triangle == 0)[..., None].float(), fragments, pos, QUAD_FACES, flat=flat
    ).mean().backward()
    exact = pos.detach().cpu().double().requires_grad_()
    corners = exact[:3, :2] / exact[:3, 3:]
    (torch.linalg.det(corners[1:] - corners[0]) / 8).backward()
    assert relative_error(pos.grad, exact.grad) < 0.03


def test_smooth_colours_have_a_crease_only_where_the_vertices_are_split(backend):
    pos = QUAD * np.float32([1.3, 1.7, 1, 1])
    fragments = anyrast.rasterize(pos, QUAD_FACES, (40, 40))
    color, split = (fragments.triangle == 0)[..., None] * 1.0, (pos[QUAD_FACES].reshape(6, 4), TRI[:2])
    gradient = functools.partial(anyrast.edge_gradients_backward, color, fragments, value=np.ones_like(color))
    assert gradient(pos, QUAD_FACES).any() and not gradient(pos, QUAD_FACES, smooth=True).any()
    assert gradient(*split).any() and relative_error(gradient(*split, smooth=True), gradient(*split)) < 1e-6
    with pytest.raises(ValueError, match="both flat and smooth"):
        gradient(pos, QUAD_FACES, flat=True, smooth=True)
