"""The prefilters of cube maps, against a float64 sum over all texels."""

import numpy as np
import pytest
import torch

import anyrast
from anyrast import light
from support.gradients import relative_error
from support.lighting import cube_directions, dot, ggx, unit


def exact(cube, roughness, texels):
    points = cube_directions(cube.shape[1]).reshape(-1, 3)
    cosine = (unit(points[texels]) @ unit(points).T).clip(0)
    weight = ggx(np.sqrt((1 + cosine) / 2), roughness**2) * cosine * dot(points, points).T ** -1.5
    return weight @ cube.reshape(-1, 3) / weight.sum(1, keepdims=True)


def filtered(cube, roughness):
    return light.prefilter_diffuse(cube) if roughness == 1 else light.prefilter_ggx(cube, roughness)


@pytest.mark.parametrize(("side", "roughness"), [(1, 1), (5, 0.6), (16, 1), (40, 1), (32, 0.8), (33, 0.5), (48, 0.25)])
def test_patches_of_light_match_the_sum_over_all_texels(backend, side, roughness):
    directions = unit(cube_directions(side))
    cube = np.float32(0.1 + (np.sin(4 * directions + 3 * directions[..., ::-1]) > 0.3))
    texels = np.random.default_rng(0).integers(6 * side * side, size=150)
    found = filtered(cube, roughness)
    assert found.shape == cube.shape
    np.testing.assert_allclose(found.reshape(-1, 3)[texels], exact(cube, roughness, texels), atol=0.02)


@pytest.mark.parametrize("roughness", [0.2, 0.35, 0.5, 0.7])
@pytest.mark.parametrize("texel", [(4, 16, 17), (2, 0, 1)], ids=["centre", "corner"])
def test_a_point_of_light_keeps_its_peak_its_tail_and_its_energy(roughness, texel):
    points = cube_directions(32)
    cube, areas = np.zeros(points.shape, np.float32), dot(points, points) ** -1.5
    cube[texel] = 1e5
    nearest = np.argsort(-(unit(points) @ points[texel]).ravel())[np.geomspace(1, 2000, 100).astype(int) - 1]
    blurred = light.prefilter_ggx(cube, roughness)
    found, expected = blurred.reshape(-1, 3)[nearest], exact(cube, roughness, nearest)
    np.testing.assert_allclose(found, expected, rtol=0.25)
    np.testing.assert_allclose(found, expected, atol=0.1 * expected.max())
    assert (blurred * areas).sum() == pytest.approx((cube * areas).sum(), rel=0.03)
    assert blurred.min() >= 0


@pytest.mark.parametrize("roughness", [0, 0.004, 0.1, 0.5, 1])
def test_a_constant_stays(backend, roughness):
    np.testing.assert_allclose(filtered(np.full((6, 19, 19, 3), 7, np.float32), roughness), 7, rtol=1e-5)


def test_a_mirror_changes_nothing(backend):
    cube = np.random.default_rng(0).random((6, 7, 7, 3), np.float32)
    np.testing.assert_allclose(light.prefilter_ggx(cube, 0), cube, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "function"),
    [
        ((6, 33, 33, 3), light.prefilter_diffuse),
        ((6, 33, 33, 3), lambda cube: light.prefilter_ggx(cube, 0.3)),
        ((6, 5, 5, 3), lambda cube: light.Environment(cube).table()),
        ((9, 20, 3), lambda picture: light.Environment(picture, side=32, rotation=25).table()),
    ],
)
def test_gradients_are_the_transpose(device, shape, function):
    """The filters are linear, so a difference of any size is exact."""
    random = torch.Generator().manual_seed(0)
    picture = torch.rand(shape, generator=random).to(device).requires_grad_()
    result = function(picture)
    weights = torch.randn(result.shape, generator=random).to(device)
    (gradient,) = torch.autograd.grad(result, picture, weights)
    steps = [torch.randn(shape, generator=random).to(device) for _ in range(2)]
    found = [(gradient.double() * step).sum().item() for step in steps]
    assert relative_error(found, [(function(step).double() * weights).sum().item() for step in steps]) < 1e-4


@pytest.mark.parametrize("shape", [(8, 8, 3), (6, 8, 4, 3), (6, 8, 8, 4), (5, 8, 8, 3), (6, 0, 0, 3), ()])
def test_other_shapes_are_refused(shape):
    with pytest.raises(anyrast.ArgumentError, match=r"must be a cube map \[6, n, n, 3\], not"):
        light.prefilter_diffuse(np.ones(shape, np.float32))


@pytest.mark.parametrize("roughness", [-0.1, 1.5, float("nan"), "rough"])
def test_other_roughnesses_are_refused(roughness):
    with pytest.raises(anyrast.ArgumentError, match="roughness must be"):
        light.prefilter_ggx(np.ones((6, 2, 2, 3), np.float32), roughness)
