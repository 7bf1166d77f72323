"""The gradients of outlines, occlusions and intersections, against finite differences of a finely sampled picture."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import anyrast
from anyrast import camera, mesh

SIZE = (64, 64)
PROJECTION = camera.perspective(40)
RED, BLUE = mesh.Material((0.9, 0.2, 0.1, 1.0)), mesh.Material((0.1, 0.3, 0.8, 1.0))
BALL = mesh.icosphere(4)


def moved(fixed, moving, scale, materials=(RED, BLUE)):
    whole = mesh.join([replace(fixed, materials=materials[:1]), replace(moving, materials=materials[1:])])
    scales = torch.cat([scale.new_ones(len(fixed.vertices)), scale.expand(len(moving.vertices))])
    return replace(whole, vertices=torch.from_numpy(whole.vertices).to(scale.device) * scales[:, None])


def before_a_wall(step):
    return moved(mesh.cube().transformed(np.diag([3, 3, 0.1, 1])).moved((0, 0, -2)), BALL, 0.8 + step), camera.orbit(
        0, 0, 4
    )


def through_another(step):
    return moved(BALL.moved((0.5, 0, 0)), BALL, 0.8 + step), camera.orbit(20, 10, 5)


def behind_glass(step):
    pane = mesh.Mesh(np.float32([[-9, -9, 2], [9, -9, 2], [0, 9, 2]]), np.int32([[0, 1, 2]]))
    return moved(pane, BALL, 0.8 + step, (mesh.Material((0.9, 0.2, 0.1, 0.4)), BLUE)), camera.orbit(0, 0, 4)


def as_glass(step):
    glass = mesh.Material((0.1, 0.3, 0.8, 0.5), double_sided=False)
    return moved(BALL.moved((0, 0, -3)), BALL, 0.8 + step, (RED, glass)), camera.orbit(0, 0, 4)


def coarse_through_another(step):
    return moved(mesh.icosphere(2).moved((0.5, 0, 0)), mesh.icosphere(2), 0.8 + step), camera.orbit(20, 10, 5)


def approached(step):
    return replace(mesh.knot(), materials=(BLUE,)), camera.orbit(30, 20, 4 - 3 * step)


def turned_with_flat_faces(step):
    return mesh.cube(), camera.orbit(20 + 100 * step, 20, 5)


def share_of_the_true_gradient(device, scene, name="color", **options):
    rows, columns = torch.meshgrid(*[torch.linspace(0.5, 1.5, side, device=device) for side in SIZE], indexing="ij")
    weights = rows * columns

    def loss(step, **overrides):
        image = getattr(anyrast.render(*scene(step), PROJECTION, SIZE, outputs=name, **options | overrides), name)[0]
        image = image.reshape(*SIZE, -1)
        return (image * weights[..., None] * image.new_tensor([-1, 0.5, 2, 1][: image.shape[-1]])).sum()

    step = torch.zeros((), device=device, requires_grad=True)
    (found,) = torch.autograd.grad(loss(step), step)
    with torch.no_grad():
        ends = [loss(step + change, samples=36, supersample=True) for change in (0.02, -0.02)]
    return float(found / ((ends[0] - ends[1]) / 0.04))


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("scene", [before_a_wall, through_another, approached, behind_glass, as_glass])
def test_unlit(device, scene, samples):
    assert share_of_the_true_gradient(device, scene, light=None, samples=samples) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("scene", [through_another, coarse_through_another, approached, turned_with_flat_faces])
def test_lit(device, scene):
    assert share_of_the_true_gradient(device, scene) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["mask", "depth", "base_color"])
def test_other_images(device, name):
    assert share_of_the_true_gradient(device, approached, name) == pytest.approx(1, abs=0.1)
