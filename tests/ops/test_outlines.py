"""Both operations find the outlines of any mesh: held to finite differences of a finely supersampled picture."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
import torch

import anyrast
from anyrast import camera, mesh
from support.geometry import QUAD, QUAD_FACES, grid_faces, sheet, soup
from support.gradients import relative_error

SIDE, FINER = 128, 8
VIEW = camera.orbit(20, 30, 3.3)
PERSPECTIVE, FLAT = camera.perspective(40) @ VIEW, np.diag([1, 1, 0.5, 1])
OPERATIONS = {
    "antialias": anyrast.antialias,
    "edge_gradients": anyrast.edge_gradients,
    "smooth": functools.partial(anyrast.edge_gradients, smooth=True),
}


class Scene(NamedTuple):
    points: np.ndarray
    faces: np.ndarray
    motion: np.ndarray
    colors: np.ndarray
    matrix: np.ndarray = PERSPECTIVE


def growing(points, faces, matrix=PERSPECTIVE):
    return Scene(points, faces, points, np.ones(len(points)), matrix)


def before_a_wall(scene, cells):
    """For scenes in FLAT. The wall is black and still."""
    corners, faces = sheet(*[np.linspace(-1.013, 1.017, cells + 1)] * 2)
    wall = Scene(corners[:, :3] + [0, 0, 1.8], faces + len(scene.points), 0 * corners[:, :3], 0 * corners[:, 0])
    return Scene(*map(np.concatenate, zip(scene[:4], wall[:4], strict=True)), FLAT)


def ball(level):
    sphere = mesh.icosphere(level)
    # An edge along a row of samples would make their count jump.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    return growing(0.6 * sphere.vertices @ turn, sphere.faces, FLAT)


def knot(segments, sides):
    """Brighter towards the camera, so that it has outlines against itself. It swells."""
    model = mesh.knot(segments, sides)
    return Scene(model.vertices, model.faces, model.normals, 1 + model.vertices @ VIEW[2, :3])


def rough_ball():
    """Noisy as a scan is, with every edge a seam."""
    sphere = mesh.icosphere(5)
    points = 0.8 * sphere.vertices * np.random.default_rng(0).normal(1, 0.01, (len(sphere.vertices), 1))
    return growing(points[sphere.faces].reshape(-1, 3), np.arange(sphere.faces.size).reshape(-1, 3))


def wavy_sheet():
    x, y = np.meshgrid(*[np.linspace(-0.7, 0.7, 151)] * 2)
    points = np.stack([x, y, 0.25 * np.sin(7 * x) * np.cos(2 * y)], -1).reshape(-1, 3)
    return Scene(
        points, grid_faces(150, 150), points, 1 + points[:, 0], camera.perspective(40) @ camera.orbit(55, 20, 3.3)
    )


def floor():
    """It ends behind the camera, and widens."""
    corners, faces = sheet(np.linspace(-0.5, 0.5, 8), np.linspace(-4, 1, 6))
    points = corners[:, [0, 2, 1]] - [0, 0.4, 0]
    return Scene(points, faces, points * [1, 0, 0], np.ones(len(points)), camera.perspective(70))


def rods():
    """One pixel wide, in every direction, one to a cell. They swell."""
    around, points, outwards = np.arange(9)[:, None] % 8 * np.pi / 4, [], []
    for index, angle in enumerate(np.arange(16) * np.pi / 16 + 0.07):
        along, across = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0]])
        outwards.append(np.broadcast_to(np.cos(around) * across + np.sin(around) * [0, 0, 1], (31, 9, 3)))
        centre = np.array([index % 4 - 1.5, index // 4 - 1.5, 0]) * 0.47
        points.append(centre + np.linspace(-0.2, 0.2, 31)[:, None, None] * along + outwards[-1] / SIDE)
    faces = np.concatenate([grid_faces(30, 8) + 31 * 9 * index for index in range(16)])
    return Scene(np.reshape(points, (-1, 3)), faces, np.reshape(outwards, (-1, 3)), np.ones(16 * 31 * 9), FLAT)


def cutting_balls():
    """A black one grows through a white one."""
    sphere = mesh.icosphere(5)
    unit, side = sphere.vertices, np.array([0.25, 0, 0])
    points, faces = np.r_[0.6 * unit - side, 0.55 * unit + side], np.r_[sphere.faces, sphere.faces + len(unit)]
    return Scene(points, faces, np.r_[0 * unit, unit], np.repeat([1, 0], len(unit)))


BALLS = {
    "ball of 80": lambda: ball(1),
    "ball of 81,920": lambda: ball(6),
    "ball before a wall": lambda: before_a_wall(ball(4), 256),
}
SHAPES = {
    "coarse knot": lambda: knot(64, 8),
    "fine knot": lambda: knot(512, 64),
    "rough ball": rough_ball,
    "wavy sheet": wavy_sheet,
    "floor": floor,
    "rods": rods,
    "rods before a wall": lambda: before_a_wall(rods(), 100),
}


@functools.cache
def scene_named(name):
    return {**BALLS, **SHAPES, "cutting balls": cutting_balls}[name]()


def draw(scene, time, side, device="cpu", backend=None):
    """The picture, and the other arguments of both operations."""
    points, motion, colors, matrix = (
        torch.tensor(array, dtype=torch.float32, device=device) for array in (scene.points, *scene[2:])
    )
    pos, faces = camera.project(points + time * motion, matrix), torch.tensor(scene.faces, device=device)
    fragments = anyrast.rasterize(pos, faces, (side, side), backend=backend)
    return anyrast.interpolate(colors[:, None], fragments, faces, backend=backend), fragments, pos, faces


def supersampled(scene, time=0.0):
    return draw(scene, time, SIDE * FINER, backend="cpu")[0].reshape(SIDE, FINER, SIDE, FINER, 1).mean((1, 3))


def loss(image):
    ramp = torch.linspace(-1, 1, SIDE, device=image.device)
    return (image[..., 0] * (1 + 0.5 * ramp + 0.3 * ramp[:, None])).double().sum()


@functools.cache
def true_rate(name):
    step = 0.25 / SIDE
    return float(loss(supersampled(scene_named(name), step)) - loss(supersampled(scene_named(name), -step))) / (
        2 * step
    )


def share_of_the_truth(operation, name, device):
    time = torch.zeros((), device=device, requires_grad=True)
    loss(OPERATIONS[operation](*draw(scene_named(name), time, SIDE, device))).backward()
    share = time.grad.item() / true_rate(name)
    print(f"{name}, {len(scene_named(name).faces)} faces, {operation}: {share:.1%} of the true gradient")
    return share


@pytest.mark.parametrize("name", [*BALLS, *SHAPES])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_gradients_match_finite_differences(device, operation, name):
    assert share_of_the_truth(operation, name, device) == pytest.approx(1, abs=0.05 if name in BALLS else 0.1)


@pytest.mark.parametrize("operation", ["edge_gradients", "smooth"])
def test_gradients_of_fine_surfaces_that_intersect_match_finite_differences(device, operation):
    assert share_of_the_truth(operation, "cutting balls", device) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", [*BALLS, "rods"])
def test_antialias_gives_the_coverage(device, name):
    coverage = supersampled(scene_named(name))
    error = (anyrast.antialias(*draw(scene_named(name), 0, SIDE, device)).cpu() - coverage).abs()
    assert error[(coverage > 1e-3) & (coverage < 1 - 1e-3)].mean() < 0.05


@pytest.mark.parametrize("seams", [False, True])
def test_a_smooth_surface_has_no_outline_inside(backend, seams):
    points, faces = scene_named("ball of 81,920")[:2]
    if seams:
        points, faces = points[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    pos = camera.project(points, PERSPECTIVE)
    fragments = anyrast.rasterize(pos, faces, (SIDE, SIDE))
    color = np.random.default_rng(0).random((SIDE, SIDE, 2), np.float32)
    inside = np.all([np.roll(fragments.mask, step, axis) for step in (-1, 1) for axis in (0, 1)], 0)
    changed = (anyrast.antialias(color, fragments, pos, faces) != color).any(-1)
    assert not changed[inside].any() and changed.sum() > 150
    shaded = anyrast.interpolate(points, fragments, faces)
    deep = np.all([np.roll(inside, step, axis) for step in (-1, 1) for axis in (0, 1)], 0)
    assert not anyrast.edge_gradients_backward(shaded, fragments, pos, faces, value=np.ones(3) * deep[..., None]).any()


def test_seams_change_nothing(backend):
    model = mesh.knot(128, 16)
    whole, torn = model.welded_faces(), np.arange(model.faces.size).reshape(-1, 3)
    pos = camera.project(model.vertices, PERSPECTIVE)
    fragments, color = anyrast.rasterize(pos, whole, (SIDE, SIDE)), np.random.default_rng(0).random((SIDE, SIDE, 1))
    expected = anyrast.antialias(color, fragments, pos, whole)
    np.testing.assert_allclose(anyrast.antialias(color, fragments, pos, model.faces), expected, atol=1e-4)
    np.testing.assert_allclose(
        anyrast.antialias(color, fragments, pos[whole].reshape(-1, 4), torn), expected, atol=1e-4
    )


def specks():
    rng = np.random.default_rng(0)
    corners = rng.uniform(-0.9, 0.9, (300, 1, 2)) + rng.normal(0, 0.04, (300, 3, 2))
    pos = np.c_[corners.reshape(-1, 2), rng.uniform(-0.5, 0.5, 900), np.ones(900)]
    return pos, np.arange(900).reshape(-1, 3), 64


@pytest.mark.parametrize(
    ("pos", "tri", "side"),
    [specks(), ([[-0.04, -0.032, 0, 1], [0.04, -0.032, 0, 1], [0, 0.06, 0, 1]], [[0, 1, 2]], 5)],
    ids=["specks", "one speck"],
)
def test_antialias_stays_within_the_colours_that_it_blends(backend, pos, tri, side):
    fragments = anyrast.rasterize(pos, tri, (side, side))
    smooth = anyrast.antialias(fragments.mask[..., None] * 1.0, fragments, pos, tri)
    assert smooth.min() >= 0 and smooth.max() <= 1 and (smooth % 1).any()


def both_gradients(pos, tri, backend):
    fragments = anyrast.rasterize(pos, tri, (48, 48), backend=backend)
    color, value = np.random.default_rng(0).random((2, 48, 48, 3), np.float32)
    return (
        anyrast.antialias_backward(color, fragments, pos, tri, value=value, backend=backend).pos,
        anyrast.edge_gradients_backward(color, fragments, pos, tri, value=value, backend=backend),
    )


@pytest.mark.parametrize("spread", [0, 1e-7, 1e-6, 1e-5, 1e-3])
def test_back_ends_agree_on_nearly_coplanar_triangles(backend, spread):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (2, 240))
    pos = np.stack([x, y, 0.3 * x - 0.2 * y + rng.normal(0, spread, 240), x**0], -1) * rng.uniform(1, 2, (240, 1))
    arguments = np.float32(pos), np.arange(240).reshape(-1, 3)
    for found, expected in zip(both_gradients(*arguments, backend), both_gradients(*arguments, "cpu"), strict=True):
        assert expected.any() and relative_error(found, expected) < 1e-4


@pytest.mark.parametrize("size", [(1, 9), (9, 1), (37, 33), (40, 1023), (40, 1100)])
@pytest.mark.parametrize("shading", [{}, {"flat": True}, {"smooth": True}], ids=str)
def test_a_transposed_picture_has_the_transposed_gradient(backend, size, shading):
    """Rows and columns go different ways through vectors, strips and chunks."""
    scene = scene_named("cutting balls")
    pos = np.float32([camera.project(scene.points * scale, PERSPECTIVE) for scale in (1.2, 1.9)])
    fragments = anyrast.rasterize(pos, scene.faces, size)
    color = anyrast.interpolate(np.c_[scene.colors, scene.points], fragments, scene.faces)
    value = np.random.default_rng(0).random(color.shape, np.float32)
    found = anyrast.edge_gradients_backward(color, fragments, pos, scene.faces, value=value, **shading)

    def across(points):
        """The first row is at the top, so that mirrors both axes."""
        return points[..., [1, 0, 2, 3]] * np.float32([-1, -1, 1, 1])

    turned = anyrast.Fragments(*(None if image is None else image.swapaxes(1, 2) for image in fragments))
    expected = anyrast.edge_gradients_backward(
        color.swapaxes(1, 2), turned, across(pos), scene.faces, value=value.swapaxes(1, 2), backend="cpu", **shading
    )
    assert expected.any() and relative_error(found, across(expected)) < 1e-3


@pytest.mark.parametrize("poses", [3, 8, 11])
def test_each_pose_of_a_batch_has_its_own_outlines(backend, poses):
    model = mesh.knot(128, 16)
    pos = camera.project(model.vertices, camera.perspective(40) @ camera.orbit(np.arange(poses) * 31, 30, 3.3))

    def smooth(pos):
        fragments = anyrast.rasterize(pos, model.faces, (40, 40))
        return anyrast.antialias(fragments.mask[..., None] * 1.0, fragments, pos, model.faces)

    np.testing.assert_allclose(smooth(pos), [smooth(each) for each in pos], atol=1e-5)


def test_the_numbering_of_vertices_changes_nothing(backend):
    points, faces = scene_named("ball of 81,920")[:2]
    pos, order = camera.project(points, PERSPECTIVE), np.random.default_rng(0).permutation(len(points))
    fragments = anyrast.rasterize(pos, faces, (SIDE, SIDE))
    mask = fragments.mask[..., None] * 1.0
    shuffled = anyrast.antialias(mask, fragments, pos[order], np.argsort(order)[faces])
    np.testing.assert_allclose(shuffled, anyrast.antialias(mask, fragments, pos, faces), atol=1e-3)


def test_hidden_triangles_of_a_soup_change_nothing(backend):
    pos, tri = soup(0, 40)
    behind = soup(1, 200, distances=(5.2, 5.4), size=0.2, stretch=12)[0]
    wall = QUAD * np.float32([2, 2, 1, 1]) + np.float32([0, 0, 0.94, 0])
    pos, tri = np.r_[pos, wall], np.r_[tri, QUAD_FACES + len(pos)]
    crowded = np.r_[pos, behind], np.r_[tri, len(pos) + np.arange(len(behind)).reshape(-1, 3)]
    for found, expected in zip(both_gradients(*crowded, backend), both_gradients(pos, tri, backend), strict=True):
        assert relative_error(found[: len(pos)], expected) < 1e-4 and not found[len(pos) :].any()


def test_books_repeats_and_degenerate_triangles_leave_the_outline_of_a_square(backend):
    square, pages = QUAD * np.float32([0.53, 0.53, 1, 1]), 3000
    inner = np.c_[np.random.default_rng(0).uniform(-0.4, 0.4, (pages, 3)), np.ones(pages)]
    book = np.c_[np.zeros(pages, int), np.full(pages, 2), 4 + np.arange(pages)]
    tri = np.r_[np.tile(QUAD_FACES, (pages, 1)), book, book[:, [0, 0, 2]], book[:, [2, 2, 2]]]

    def smooth(pos, tri):
        fragments = anyrast.rasterize(pos, tri, (24, 24))
        return anyrast.antialias(fragments.mask[..., None] * 1.0, fragments, pos, tri)

    np.testing.assert_allclose(smooth(np.r_[square, inner], tri), smooth(square, QUAD_FACES), atol=1e-6)


def test_each_range_has_the_outlines_of_its_own_mesh(backend):
    meshes = [ball(4), knot(256, 8)]
    pos = [camera.project(each.points, PERSPECTIVE) for each in meshes]
    tri, counts = np.r_[meshes[0].faces, meshes[1].faces + len(pos[0])], [len(each.faces) for each in meshes]
    both = anyrast.rasterize(np.concatenate(pos), tri, (64, 64), ranges=[[0, counts[0]], counts])
    found = anyrast.antialias(both.mask[..., None] * 1.0, both, np.concatenate(pos), tri)
    for image, own_pos, each in zip(found, pos, meshes, strict=True):
        alone = anyrast.rasterize(own_pos, each.faces, (64, 64))
        np.testing.assert_allclose(
            image, anyrast.antialias(alone.mask[..., None] * 1.0, alone, own_pos, each.faces), atol=1e-5
        )
