import numpy as np
import pytest
import torch

from anyrast import _core, blocks, camera
from support.blocks import GAINS, PALETTE, SKY, SLOTS, crossings, scenes, share_alike

SIZE, RESOLUTION = (4, 3, 5), (21, 35)
PROJECTION = scenes.editor_projection(35 / 21)
VIEWS = np.stack([camera.look_at((7.1, 9.3, 8.7), (0.2, 3, 0.1)), camera.look_at((0.3, 3.4, 0.6), (-4.1, 2.2, -3.3))])


def reference(occupancy, logits, view):
    """Sorts every cell along every ray."""
    distance, side, _ = crossings(SIZE, view, PROJECTION, RESOLUTION)
    order = distance.argsort(1)
    met, side = (torch.tensor(np.take_along_axis(a, order, 1)) for a in (np.isfinite(distance), side))
    order, weights = torch.tensor(order), logits.reshape(-1, 8).softmax(-1)
    opacity = (occupancy.reshape(-1) * (1 - weights[:, 0]))[order] * met
    lit = torch.tensor(PALETTE[1:, SLOTS] * GAINS)
    colors = torch.einsum("nm,msc->nsc", logits.reshape(-1, 8)[:, 1:].softmax(-1), lit)[order, side]
    clear = torch.cat([torch.ones(len(order), 1), 1 - opacity], 1).cumprod(1)
    color = ((clear[:, :-1] * opacity)[..., None] * colors).sum(1) + clear[:, -1:] * torch.tensor(SKY)
    return torch.cat([color, 1 - clear[:, -1:]], 1).T.reshape(4, *RESOLUTION)


@pytest.mark.parametrize("kind", ["soft", "hard", "nearly opaque"])
def test_pictures_and_gradients_match_a_reference(device, kind):
    rng = np.random.default_rng(0)
    occupancy, logits = rng.random(SIZE), rng.normal(size=(*SIZE, 8))
    if kind != "soft":
        occupancy, logits[..., 0] = (occupancy < 0.4) * (1 if kind == "hard" else 1 - 2**-14), -40
    occupancy[2, 1, 2] = 0.25  # The second camera is in it.
    exact = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in (occupancy, logits)]
    ours = [array.detach().float().to(device).requires_grad_() for array in exact]
    image = blocks.DifferentiableBlockRenderer(device=device).render_occupancy(*ours, VIEWS, PROJECTION, *RESOLUTION)
    expected = torch.stack([reference(*exact, view) for view in VIEWS])
    assert share_alike(image, expected) == 1

    emphasis = torch.tensor(rng.normal(size=expected.shape))
    (expected * emphasis).sum().backward()
    (image * emphasis.float().to(device)).sum().backward()
    for found, wanted in zip(ours, exact, strict=True):
        np.testing.assert_allclose(found.grad.cpu(), wanted.grad, atol=1e-3, rtol=1e-3)


CAMERAS = {
    "outside": (scenes.sphere_views((16, 16, 16), 3), scenes.editor_projection()),
    "in the air": (scenes.walking_views(scenes.caves(), 3), scenes.editor_projection()),
    "in the ground": (scenes.walking_views(3 - scenes.caves(), 3), scenes.editor_projection()),
    "along the axes": (camera.orbit([0, 90, 0], [0, 0, 90], 40, (0, 16, 0)), camera.orthographic(40, 1, -90, 90)),
    "cut by both planes": (scenes.sphere_views((16, 16, 16), 3), camera.perspective(40, 1, 40, 60)),
    "without a far plane": (scenes.ring_views((16, 16, 16), 3), camera.perspective(40, 1, 0.1, np.inf)),
}


@pytest.mark.parametrize("name", CAMERAS)
def test_hard_occupancy_gives_the_picture_of_the_mesh(device, name):
    solid = scenes.caves() > 0
    logits = torch.randn(*solid.shape, 8, generator=torch.Generator().manual_seed(0)).to(device)
    renderer, arguments = blocks.DifferentiableBlockRenderer(device=device), (solid, logits, *CAMERAS[name], 60, 60)
    meshed = renderer.render_from_grid(*arguments, hard_materials=True)
    assert meshed[:, 3].mean() > 0.05
    assert share_alike(renderer.render_occupancy(*arguments, hard_materials=True), meshed, 1e-6) > 0.997


def test_samples_are_those_of_the_mesh():
    grid, cameras = scenes.house(), (scenes.ring_views((16, 16, 16), 1), scenes.editor_projection(), 48, 48)
    learnable = blocks.DifferentiableBlockGrid.from_map(blocks.BlockMap.from_grid(grid))
    meshed = blocks.DifferentiableBlockWorld.from_grid(grid).render(*cameras, hard_materials=True, samples=4)
    assert share_alike(learnable.render(*cameras, hard=True, samples=4), meshed) > 0.99
    np.testing.assert_array_equal(learnable.to_map().to_grid(), grid)


def test_descent_removes_a_wall_and_builds_what_it_hid(device):
    wanted, start = np.zeros((2, 3, 3, 4), int)
    wanted[1, 1, 0], start[:, :, 3] = scenes.SAND, scenes.STONE
    cameras = camera.orbit([-12, 12, 0, 0], [0, 0, -12, 12], 14, (0, 3, 0)), camera.perspective(30), 24, 24
    target = blocks.DifferentiableBlockWorld.from_grid(wanted, device=device).render(*cameras, 1, True).detach()
    grid = blocks.DifferentiableBlockGrid.from_map(blocks.BlockMap.from_grid(start), device, certainty=3)
    (grid.render(*cameras) - target).abs().sum().backward()
    assert grid.occupancy_logits.grad[1, 1, 0] < 0
    optimizer = torch.optim.Adam(grid.parameters(), 0.3, betas=(0.8, 0.9))
    for _ in range(80):
        optimizer.zero_grad()
        (grid.render(*cameras) - target).abs().sum().backward()
        optimizer.step()
    np.testing.assert_array_equal(grid.to_map().to_grid(), wanted)


def test_cameras_that_are_not_finite_show_sky(device):
    grid = blocks.DifferentiableBlockGrid(SIZE, device=device, occupancy=0.4)
    for value in np.nan, 1e30:
        view = VIEWS[0].copy()
        view[0, 3] = value
        image = grid.render(view, PROJECTION, 4, 4)
        image.sum().backward()
        assert not image[0, 3].any()
    with pytest.raises(ValueError, match="not invertible"):
        grid.render(np.zeros((4, 4)), PROJECTION, 4, 4)


def test_a_grid_over_the_limit_is_refused():
    with pytest.raises(ValueError, match="a dense grid may have"):
        blocks.DifferentiableBlockGrid((4096, 4096, 4096))


def picture_and_gradient():
    torch.manual_seed(0)
    grid = blocks.DifferentiableBlockGrid(SIZE, occupancy=0.3)
    world = blocks.DifferentiableBlockWorld.from_grid(scenes.scattered(SIZE, 20) > 0)
    images = torch.cat([model.render(VIEWS, PROJECTION, *RESOLUTION) for model in (grid, world)])
    images.square().sum().backward()
    return images, grid.occupancy_logits.grad, torch.stack([parameter.grad for parameter in world.parameters()])


def test_every_instruction_set_agrees():
    results = []
    for name in _core.instruction_sets():  # The last is the default.
        _core.use_instruction_set(name)
        results.append(picture_and_gradient())
    for result in results[:-1]:
        torch.testing.assert_close(result, results[-1], atol=1e-4, rtol=1e-4)
