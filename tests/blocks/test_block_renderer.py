import numpy as np
import pytest
import torch

from anyrast import blocks, camera, files
from anyrast.blocks import renderer as renderer_module
from support.blocks import GAINS, PALETTE, SKY, reference_render, scenes, share_alike

PROJECTION = scenes.editor_projection(1.25)
RESOLUTION = (44, 55)
OUTSIDE = camera.look_at((9.1, 12.3, 10.7), (0.2, 3, 0.1))
INSIDE = camera.look_at((0.3, 3.4, 0.6), (4.1, 2.2, -3.3))


def random_grid(seed=0, size=(5, 4, 6), device="cpu"):
    rng = np.random.default_rng(seed)
    solid, logits = rng.random(size) < 0.35, 2 * rng.normal(size=(*size, 8))
    logits[..., 0] = logits[..., 1:].max(-1) - 1
    return solid, torch.tensor(logits, dtype=torch.float32, device=device)


def one_block(material="Stone", device="cpu", resolution=(64, 64), view=None, **options):
    logits = 30 * torch.eye(8, device=device)[[blocks.material_name_to_index(material)]]
    renderer = blocks.DifferentiableBlockRenderer((1, 1, 1), device=device)
    view = camera.orbit(33, 27, 6, (0, 1, 0)) if view is None else view
    return renderer.render([(0, 0, 0)], logits, view, scenes.editor_projection(), *resolution, **options)


@pytest.mark.parametrize("view", [OUTSIDE, INSIDE], ids=["outside", "inside a block"])
@pytest.mark.parametrize("hard", [False, True])
def test_images_match_a_ray_caster(device, view, hard):
    solid, logits = random_grid(device=device)
    solid[2:4, 1, 3] = True
    renderer = blocks.DifferentiableBlockRenderer(device=device)  # The grid's own size counts.
    options = {"temperature": 0.7, "hard_materials": hard, "return_depth": True, "return_normals": True}
    images = renderer.render_from_grid(torch.tensor(solid), logits, view, PROJECTION, *RESOLUTION, **options)
    weights = np.eye(8)[logits.argmax(-1).cpu()] if hard else (logits.double() / 0.7).softmax(-1).cpu().numpy()
    for image, expected in zip(images, reference_render(solid, weights, view, PROJECTION, RESOLUTION), strict=True):
        assert image.shape == (1, *expected.shape)
        assert image.is_contiguous()
        assert image.device == logits.device
        assert share_alike(image[0], expected) > 0.997


@pytest.mark.parametrize("hard", [False, True])
def test_material_gradients_match_differences_of_the_reference(device, hard):
    solid, logits = random_grid(1, device=device)
    logits.requires_grad_()

    def reference(logits):
        return reference_render(solid, logits.softmax(-1).numpy(), OUTSIDE, PROJECTION, RESOLUTION)[0]

    renderer, start = blocks.DifferentiableBlockRenderer(device=device), logits.detach().cpu().double()
    soft = renderer.render_from_grid(solid, logits, OUTSIDE, PROJECTION, *RESOLUTION)[0].detach().cpu().numpy()
    rng = np.random.default_rng(0)
    emphasis = rng.random((4, *RESOLUTION)) * (np.abs(soft - reference(start)) < 1e-4).all(0)
    image = renderer.render_from_grid(solid, logits, OUTSIDE, PROJECTION, *RESOLUTION, hard_materials=hard)
    (image[0] * torch.tensor(emphasis, dtype=torch.float32, device=device)).sum().backward()
    for direction in torch.tensor(rng.normal(size=(2, *logits.shape))):
        change = ((reference(start + 1e-5 * direction) - reference(start - 1e-5 * direction)) * emphasis).sum() / 2e-5
        assert (logits.grad.cpu() * direction).sum().item() == pytest.approx(change, rel=1e-3)


def test_an_empty_scene_is_sky_with_every_image_asked_for(device):
    renderer, logits = blocks.DifferentiableBlockRenderer(device=device), torch.zeros(2, 2, 2, 8, requires_grad=True)
    options = {"return_depth": True, "return_normals": True}
    image, depth, normals = renderer.render_from_grid(np.zeros((2, 2, 2)), logits, OUTSIDE, PROJECTION, 3, 5, **options)
    assert share_alike(image, np.r_[SKY, 0][:, None, None]) == 1
    assert (depth.shape, normals.shape, depth.any(), normals.any()) == ((1, 1, 3, 5), (1, 3, 3, 5), False, False)
    image.sum().backward()
    assert not logits.grad.any()
    _, only_normals = renderer.render([], torch.empty(0), OUTSIDE, PROJECTION, 3, 5, return_normals=True)
    assert only_normals.shape == (1, 3, 3, 5)
    moving = {"offsets": torch.zeros(0, 3, requires_grad=True), "atlas": blocks.procedural_atlas()}
    assert torch.equal(renderer.render([], torch.empty(0), OUTSIDE, PROJECTION, 3, 5, **moving), image)
    assert blocks.BlockMap.empty().render(OUTSIDE, PROJECTION, (1, 1)).tolist() == [[[[135, 207, 235]]]]


@pytest.mark.parametrize("hard", [False, True])
def test_air_is_not_drawn_and_hides_nothing(hard):
    solid, logits = random_grid()
    logits[torch.as_tensor(~solid)] = 30 * torch.eye(8)[0]
    renderer = blocks.DifferentiableBlockRenderer()
    with_air, without = (
        renderer.render_from_grid(grid, logits, OUTSIDE, PROJECTION, *RESOLUTION, hard_materials=hard)
        for grid in (np.ones_like(solid), solid)
    )
    assert torch.allclose(with_air, without, atol=1e-6)


def test_many_views_equal_single_ones(device):
    solid, logits = random_grid(device=device)
    renderer, views = blocks.DifferentiableBlockRenderer(device=device), [torch.tensor(OUTSIDE), torch.tensor(INSIDE)]
    singles = [renderer.render_from_grid(solid, logits, view, PROJECTION, *RESOLUTION) for view in views]
    assert torch.equal(renderer.render_from_grid(solid, logits, views, PROJECTION, *RESOLUTION), torch.cat(singles))


def test_meshing_is_redone_only_when_the_world_changes(monkeypatch):
    calls = []
    monkeypatch.setattr(renderer_module, "mesh_blocks", lambda *a: calls.append(1) or blocks.mesh_blocks(*a))
    renderer = blocks.DifferentiableBlockRenderer((3, 3, 3))
    positions, logits = np.array([[0, 0, 0], [1, 1, 1]]), torch.zeros(2, 8)

    def meshings(view=OUTSIDE):
        renderer.render(positions, logits, view, PROJECTION, 4, 4)
        return len(calls)

    assert meshings() == 1
    logits[0, 3] = 5
    assert meshings(INSIDE) == 1
    positions[1, 0] = 2
    assert meshings() == 2
    logits[1, 0] = 5
    assert meshings() == meshings() == 3


def test_training_can_follow_inference_mode():
    world = blocks.DifferentiableBlockWorld((1, 1, 1))
    parameter = world.place_block((0, 0, 0))
    with torch.inference_mode():
        world.render(OUTSIDE, PROJECTION, 16, 16)
    world.render(OUTSIDE, PROJECTION, 16, 16).sum().backward()
    assert parameter.grad.any()


def test_gumbel_noise_samples_the_softmax_and_follows_its_generator():
    renderer = blocks.DifferentiableBlockRenderer(materials={"Black": (0, 0, 0), "White": (0.5, 0.5, 0.5)})
    logits, above = torch.tensor([0.25, 0.75]).log().expand(40, 1, 40, 2), camera.orbit(0, 90, 100)

    def white(seed, gumbel=True):
        options = {"hard_materials": True, "gumbel": gumbel, "generator": torch.Generator().manual_seed(seed)}
        projection = camera.orthographic(80, 1, -200, 200)
        return renderer.render_from_grid(np.ones((40, 1, 40)), logits, above, projection, 40, 40, **options)[0, 0] > 0

    assert white(0, gumbel=False).all()
    assert white(0).float().mean() == pytest.approx(0.75, abs=0.04)
    assert torch.equal(white(0), white(0))
    assert not torch.equal(white(0), white(1))


def test_samples_approach_a_larger_picture(device):
    fine = torch.nn.functional.avg_pool2d(one_block(device=device, resolution=(384, 384)), 16)
    errors = [
        (one_block(device=device, resolution=(24, 24), samples=count) - fine).abs().mean().item()
        for count in (1, 2, 4, 8, 16)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0] / 6


def test_the_editor_cuts_at_twice_the_near_distance():
    view = camera.look_at((0, 1, 1.15), (0, 1, 0))
    assert not one_block(view=view)[0, 3].any()
    image, depth = one_block(view=view, editor_clipping=False, return_depth=True)
    assert image[0, 3].all()
    assert depth.mean().item() == pytest.approx(500.1 / 499.9 - 100 / 499.9 / 0.15, abs=1e-4)


def test_snow_exceeds_one_unless_clamped():
    assert one_block("Snow").max().item() == pytest.approx(1.176, abs=1e-3)
    assert one_block("Snow", clamp=True).max() == 1


def test_own_palette_lighting_and_scale():
    lighting = blocks.Lighting((0, 5, 0), (0.5, 0.5, 0), sky_color=(0, 0, 1), ambient=0.25)
    renderer = blocks.DifferentiableBlockRenderer((1, 1, 1), 0.01, materials={"Gold": (1, 0.8, 0.2)}, lighting=lighting)
    renderer.colors.requires_grad_()
    view, projection = camera.orbit(0, 90, 0.04), camera.perspective(60, 1, 0.001, 1)
    image = renderer([(0, 0, 0)], torch.zeros(1, 1), view, projection, 9, 9)[0]
    assert image[:, 4, 4].tolist() == pytest.approx([0.5, 0.4, 0.05, 1])
    assert image[:, 0, 0].tolist() == [0, 0, 1, 0]
    image[:3, 4, 4].sum().backward()
    np.testing.assert_allclose(renderer.colors.grad[0], [[0.5, 0.5, 0.25], [0, 0, 0], [0, 0, 0]])


def test_tiles_stand_upright_and_have_gradients(device):
    atlas = torch.rand(8, 3, 2, 2, 3, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    image = one_block(device=device, view=camera.look_at((0, 1, 4), (0, 1, 0)), atlas=atlas)[0, :3]
    quarters = image[:, 24:41:16, 24:41:16].permute(1, 2, 0)
    np.testing.assert_allclose(quarters.detach().cpu(), atlas[3, 2].detach().cpu().numpy() * GAINS[4], atol=1e-4)
    quarters.sum().backward()
    np.testing.assert_allclose(atlas.grad[3, 2].cpu(), np.broadcast_to(GAINS[4], (2, 2, 3)), atol=1e-4)


def test_a_plain_atlas_equals_the_palette(device):
    solid, logits = random_grid(device=device)
    renderer = blocks.DifferentiableBlockRenderer(device=device)
    plain, textured = (
        renderer.render_from_grid(solid, logits, OUTSIDE, PROJECTION, *RESOLUTION, atlas=atlas)
        for atlas in (None, blocks.procedural_atlas(contrast=0))
    )
    assert torch.allclose(plain, textured, atol=1e-5)
    speckled = blocks.procedural_atlas(size=8)
    np.testing.assert_allclose(speckled.mean((2, 3)), PALETTE, atol=1e-5)
    assert speckled[1:].std((2, 3)).min() > 0.005


def test_an_atlas_from_a_folder(tmp_path):
    with pytest.raises(ValueError, match="no picture named for a material"):
        blocks.load_atlas(tmp_path)
    files.write_image(tmp_path / "GRASS.PNG", np.full((4, 4, 3), 51, np.uint8))
    files.write_image(tmp_path / "grass_top.png", np.uint8([[[255] * 4, [0] * 4]] * 2))
    atlas = blocks.load_atlas(tmp_path)
    np.testing.assert_allclose(atlas[1, 1:], 0.2, atol=1e-6)
    np.testing.assert_allclose(atlas[1, 0, 3], [[1, 1, 1]] * 2 + [PALETTE[1, 0]] * 2, atol=1e-6)
    np.testing.assert_allclose(atlas[3, :, 0, 0], PALETTE[3], atol=1e-6)
    files.write_image(tmp_path / "sand.png", np.zeros((4, 2, 3)))
    with pytest.raises(ValueError, match=r"sand\.png: a tile must be square"):
        blocks.load_atlas(tmp_path)


def test_poses_agree_with_other_ways_to_the_same_picture(device):
    renderer, logits = blocks.DifferentiableBlockRenderer((3, 2, 3), device=device), torch.eye(8)[[4]] * 10

    def draw(cell, **options):
        return renderer.render([cell], logits, OUTSIDE, PROJECTION, *RESOLUTION, return_normals=True, **options)

    pairs = [
        (draw((0, 0, 0), offsets=[(2, 1, 1)], scales=[1]), draw((2, 1, 1))),
        (draw((1, 1, 1), offsets=[(0, -0.25, 0)], scales=[(1, 0.5, 1)]), draw((1, 1, 1), shapes=["slab"])),
        (draw((1, 1, 1), rotations=[(0, np.pi / 2, 0)], shapes=["stairs_pz"]), draw((1, 1, 1), shapes=["stairs_px"])),
        (draw((1, 1, 1), rotations=[(1, 2, 3)], movable=[False]), draw((1, 1, 1))),
    ]
    for posed, plain in pairs:
        assert plain[0][0, 3].sum() > 20
        assert share_alike(torch.cat(posed, 1), torch.cat(plain, 1)) > 0.999


@pytest.mark.parametrize("part", ["offsets", "rotations", "scales"])
def test_pose_gradients_match_differences_of_smooth_pictures(device, part):
    pose = {"offsets": [0.05, -0.1, 0.02], "rotations": [0.2, 0.3, -0.1], "scales": [1.1, 0.9, 1.0]}
    pose = {name: torch.tensor([values], device=device) for name, values in pose.items()}
    y, x = torch.meshgrid(*[torch.linspace(-1, 1, 480, device=device)] * 2, indexing="ij")
    emphasis = torch.stack([1 + x, x * y + y, torch.cos(3 * x - y)])
    view = camera.orbit(62, 35, 6, (0, 1, 0))  # No face is edge-on, where the picture has no derivative.

    def loss(value, samples):
        image = one_block("Sand", device, (480, 480), view, samples=samples, **pose | {part: value})
        return (image[0, :3] * emphasis).sum()

    value = pose[part].clone().requires_grad_()
    loss(value, 1).backward()
    steps = 0.03 * torch.eye(3, device=device)
    expected = torch.stack([(loss(pose[part] + step, 4) - loss(pose[part] - step, 4)) / 0.06 for step in steps])
    assert (value.grad[0] - expected).norm() < 0.05 * expected.norm()


def test_descent_recovers_a_pose_from_rest():
    world = blocks.DifferentiableBlockWorld.from_grid(np.array([[[1, 1, 1], [0, 0, 0]]] * 3))
    world.place_block((1, 1, 1), "Plank")
    wanted = world.pose_block((1, 1, 1), (0.3, -0.2, 0.1), (0, 0.4, 0.1), (1.2, 1, 0.8)).detach().clone()
    cameras = camera.orbit([10, 130, 250], 30, 8, (0, 2, 0)), scenes.editor_projection(), 56, 56
    target = world.render(*cameras).detach()
    pose = world.pose_block((1, 1, 1), (0, 0, 0), (0, 0, 0), 1)
    optimizer = torch.optim.Adam([pose], 0.03, betas=(0.7, 0.99))
    for step in range(60):
        optimizer.param_groups[0]["lr"] = 0.04 * (1 - step / 60)
        optimizer.zero_grad()
        (world.render(*cameras) - target).square().sum().backward()
        optimizer.step()
    # The bottom is in the ground, so of the height only the top can be seen.
    error = pose.detach() - wanted
    error[0, 1], error[2, 1] = error[0, 1] + error[2, 1] / 2, 0
    assert error.abs().max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samples": 3}, "samples must be one of"),
        ({"temperature": 0}, "temperature must be positive"),
        ({"resolution": (0, 4)}, "must be positive"),
        ({"view": np.eye(3)}, "the view must have shape"),
        ({"offsets": torch.zeros(2, 3)}, r"offsets must have shape \[1, 3\]"),
        ({"shapes": ["sphere"]}, "unknown shape 'sphere'"),
        ({"atlas": np.zeros((8, 3, 0, 0, 3))}, "atlas must have shape"),
        ({"atlas": np.zeros((7, 3, 2, 2, 3))}, "atlas must have shape"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        one_block(**options)
