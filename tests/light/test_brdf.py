"""Spheres under lights, against glTF's BRDF in float64."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch

import anyrast
from anyrast import camera, light, mesh
from anyrast.light import STUDIO, Directional, Environment
from anyrast.light.studio import studio_picture
from support import lighting, spheres
from support.lighting import cube_directions, pixel_directions, psnr, unit

VIEW = camera.orbit(35, 20, 3)
WHITE = (1, 1, 1, 1)
LAMPS = [Directional((1, 2, 3), (1, 0.5, 0.2)), Directional((-2, 0.3, -1), 2)]
needs_compile = pytest.mark.skipif(not hasattr(torch.library, "custom_op"), reason="needs PyTorch 2.4")


def sunny_day():
    """A blue sky over green ground, with two thirds of the light from a sun of one pixel."""
    height = pixel_directions(128, 256)[..., 1:2]
    picture = np.where(height > 0, [0.2, 0.3, 0.5] * (1.3 - height), [0.1, 0.14, 0.05])
    picture[38, 215] = [7000, 6500, 5500]
    return np.float32(picture)


def waves(directions):
    return np.float32(1 + 0.8 * np.sin(3 * directions + 2 * directions[..., ::-1]))


@pytest.mark.parametrize("name", ["studio", "sun"])
def test_spheres_are_within_30_decibels_of_the_integral(name):
    picture = studio_picture() if name == "studio" else sunny_day()
    environment = STUDIO if name == "studio" else Environment(picture, side=128)
    found, expected = spheres.compare(environment, picture, VIEW, [0.15, 0.35, 0.55, 0.8, 1], [0, 0.5, 1])
    assert min(psnr(found[each], expected[each]) for each in np.ndindex(found.shape[:3])) > 30
    assert psnr(found, expected) > 35


@pytest.mark.parametrize("metallic", [0, 0.4, 1])
@pytest.mark.parametrize("roughness", [0, 0.3, 0.7, 1])
def test_a_white_furnace_stays_white(backend, metallic, roughness):
    furnace = Environment(np.ones((1, 1, 3), np.float32))
    for sheen in ((0, 0, 0), (1, 1, 1)):
        material = {"metallic": metallic, "roughness": roughness, "sheen": sheen, "sheen_roughness": 0.5}
        np.testing.assert_allclose(spheres.draw(furnace, VIEW, color=WHITE, **material)[0], 1, atol=1e-5)


@pytest.mark.parametrize("conserves", [False, True])
@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.6), (0.3, 0.2), (1, 0.9)])
def test_lamps_follow_the_brdf(backend, conserves, metallic, roughness):
    found, normals, to_eyes = spheres.draw(
        LAMPS, VIEW, conserve_energy=conserves, metallic=metallic, roughness=roughness
    )
    white = lighting.integrate(np.ones((1, 1, 3)), normals, to_eyes, roughness, 1024)[1] if conserves else None
    terms = [lighting.lobes(normals, to_eyes, unit(np.array(lamp.direction)), roughness) for lamp in LAMPS]
    each = [lighting.reflected(lobes, spheres.LINEAR_COPPER, metallic, white) for lobes in terms]
    expected = sum(np.pi * np.array(lamp.color) * value for lamp, value in zip(LAMPS, each, strict=True))
    # With energy conserved, the tolerance is the noise of the reference's albedo.
    np.testing.assert_allclose(found, expected, rtol=0.02 if conserves else 1e-3, atol=1e-5)


def test_lights_add_up_and_occlusion_dims_only_the_environment():
    sky = Environment(waves(pixel_directions(16, 32)))
    half = {"occlusion_map": np.full((1, 1, 3), 0.5, np.float32)}
    model = replace(mesh.sphere(16, 8), materials=(mesh.Material(**half),))

    def color(model, lights):
        return anyrast.render(model, VIEW, spheres.PROJECTION, (12, 12), light=lights, linear=True).color[..., :3]

    plain = replace(model, materials=(mesh.Material(),))
    np.testing.assert_allclose(color(model, [sky, *LAMPS]), color(plain, sky) / 2 + color(plain, LAMPS), atol=1e-5)


@pytest.mark.parametrize("rotation", [0, 70])
@pytest.mark.parametrize("layout", [pixel_directions(128, 256), unit(cube_directions(48))], ids=["lat-long", "cube"])
def test_a_mirror_shows_the_picture(layout, rotation):
    sky = Environment(waves(layout), rotation=rotation)
    found, normals, to_eyes = spheres.draw(sky, VIEW, 40, color=WHITE, metallic=1, roughness=0)
    turn = np.float64(camera.from_axis_angle([0, np.radians(rotation), 0]))[:3, :3]
    mirrored = 2 * lighting.dot(normals, to_eyes) * normals - to_eyes
    np.testing.assert_allclose(found, waves(mirrored @ turn), atol=0.02)


@pytest.mark.parametrize("side", [16, 32, 128])
def test_no_roughness_jumps_or_leaves_its_level(side):
    """Each level of each size of table is reached, and a wrong start would show another face."""
    sky = Environment(waves(pixel_directions(32, 64)), side=side)
    ramp = np.ones((1, 256, 3), np.float32)
    ramp[..., 1] = np.linspace(0, 1, 256)
    corners = np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    material = mesh.Material(metallic=1, roughness=1, metallic_roughness_map=mesh.Map(ramp, ("clamp", "clamp")))
    model = mesh.Mesh(corners, np.int32([[0, 1, 2], [0, 2, 3]]), uv=corners[:, :2] / 2 + 0.5, materials=(material,))
    model = replace(model, normals=np.float32([[0.3, 0.2, 1]] * 4))
    row = anyrast.render(model, camera.orbit(0, 0, 3), spheres.PROJECTION, (1, 2048), light=sky, samples=1, linear=True)
    assert abs(np.diff(row.color[0, 0], axis=0)).max() < 0.003 < np.ptp(row.color[0, 0], axis=0).max() / 30


def test_the_studio_follows_the_camera_and_keeps_white_unclipped():
    views = (VIEW, camera.orbit(200, -40, 3))
    first, second = (spheres.draw(STUDIO, view, 32, color=WHITE)[0] for view in views)
    assert 0.93 < first.max() < 1 and first.min() < 0.35
    assert first.mean() == pytest.approx(second.mean(), rel=0.02)
    assert (first[:, 0] == first[:, 2]).all()


def test_sheen_brightens_the_rim():
    black = {"color": (0, 0, 0, 1), "roughness": 1}
    plain, normals, to_eyes = spheres.draw(STUDIO, VIEW, **black)
    gain = spheres.draw(STUDIO, VIEW, sheen=(1, 0, 0), sheen_roughness=0.4, **black)[0] - plain
    facing = lighting.dot(normals, to_eyes)[:, 0]
    assert gain[facing < 0.4, 0].mean() > 5 * gain[facing > 0.9, 0].mean() > 0
    assert gain[:, 1:].max() <= 0


VALUES = {
    "normals": np.float32(spheres.SPHERE.normals),
    "color": np.float32([0.9, 0.7, 0.5, 0.8]),
    "metallic": np.float32(0.6),
    "roughness": np.float32(0.47),
    "transmission": np.float32(0.3),
    "sheen": np.float32([0.2, 0.5, 0.3]),
    "sheen_roughness": np.float32(0.6),
    "picture": waves(unit(cube_directions(16))),
    "direction": np.float32([1, 2, 2]),
    "strength": np.float32([1, 0.8, 0.6]),
}


def lit(given, conserve_energy=True):
    names = ("metallic", "roughness", "transmission", "sheen", "sheen_roughness")
    material = mesh.Material(
        given["color"], alpha_cutoff=0, double_sided=False, **{name: given[name] for name in names}
    )
    model = replace(spheres.SPHERE, normals=given["normals"], materials=(material,))
    lights = [Environment(given["picture"]), LAMPS[1], Directional(given["direction"], given["strength"])]
    options = {"light": lights, "samples": 1, "linear": True, "conserve_energy": conserve_energy}
    return anyrast.render(model, VIEW, spheres.PROJECTION, (24, 24), **options).color


@pytest.mark.parametrize("conserves", [False, True])
def test_gradients_agree_with_finite_differences(device, conserves):
    random = torch.Generator().manual_seed(0)
    given = {name: torch.tensor(value, device=device, requires_grad=True) for name, value in VALUES.items()}
    weights = torch.rand(24, 24, 4, generator=random).to(device).double() - 0.3

    def loss(values):
        return (lit(values, conserves) * weights).sum()

    for (name, value), gradient in zip(given.items(), torch.autograd.grad(loss(given), [*given.values()]), strict=True):
        step = 1e-3 * (gradient / gradient.abs().max() + 0.5 * torch.rand(value.shape, generator=random).to(device))
        with torch.no_grad():
            ends = [loss(given | {name: value + sign * step}).item() for sign in (1, -1)]
        assert (gradient * step).sum().item() == pytest.approx((ends[0] - ends[1]) / 2, rel=0.01), name


def test_an_environment_is_learned_from_a_picture(device):
    truth, cube = Environment(waves(pixel_directions(16, 32))), torch.ones(6, 16, 16, 3, device=device)
    model = replace(spheres.SPHERE, materials=(mesh.Material(metallic=1, roughness=0.4),))
    draw = functools.partial(anyrast.render, model, torch.tensor(VIEW, device=device), spheres.PROJECTION, (32, 32))
    target, sky = draw(light=truth, samples=1).color, Environment(cube.requires_grad_())
    optimizer, losses = torch.optim.Adam([cube], 0.08, betas=(0.5, 0.99)), []
    for _ in range(20):
        losses.append((draw(light=sky, samples=1).color - target).square().mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 30


@needs_compile
@pytest.mark.parametrize("is_whole", [True, False])
def test_lights_compile(device, is_whole):
    def tables(cube, direction, kept, lamp):
        learned = light.arguments([Environment(cube), Directional(direction, 0.5), lamp], cube)
        constant = light.arguments([kept, Directional((0, 1, 1), follows_camera=kept.follows_camera)], cube)
        if not is_whole:
            torch._dynamo.graph_break()
        return [2 * each[name] for each in (learned, constant) for name in ("environment", "lamps", "brdf_table")]

    torch.compiler.reset()
    compiled = torch.compile(tables, fullgraph=is_whole, backend="aot_eager")
    cube, direction = (
        torch.tensor(VALUES[name], device=device, requires_grad=True) for name in ("picture", "direction")
    )
    for kept, lamp in zip((Environment(sunny_day(), side=16), STUDIO), LAMPS, strict=True):
        found, expected = (function(cube, direction, kept, lamp) for function in (compiled, tables))
        torch.testing.assert_close(found, expected)
        gradients = [
            torch.autograd.grad(each[0].sum() + each[1].sum(), (cube, direction)) for each in (found, expected)
        ]
        torch.testing.assert_close(*gradients)
