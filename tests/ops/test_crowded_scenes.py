"""Scenes that strain the bins, and the skipping of what is hidden."""

import numpy as np
import pytest

import anyrast
from support.geometry import ball, perspective, sheet

SIZE = (100, 200)


def unconnected(xy, z):
    pos = np.ones((len(xy), 3, 4), np.float32)
    pos[..., :2], pos[..., 2] = xy, z
    return pos.reshape(-1, 4), np.arange(3 * len(xy), dtype=np.int32).reshape(-1, 3)


def scattered(rng, count, size, reach=1.0, depths=(-0.9, 0.9)):
    xy = rng.uniform(-reach, reach, (count, 1, 2)) + rng.uniform(-1, 1, (count, 3, 2)) * np.reshape(size, (-1, 1, 1))
    return unconnected(xy, rng.uniform(*depths, (count, 3)))


def small_on_screen(rng):
    points, tri = ball(rings=17, radius=0.4)
    return perspective(points), tri


def huge_among_tiny(rng):
    return scattered(rng, 1500, np.where(np.arange(1500) % 200 == 7, 4, 0.03))


def slivers(rng):
    ends = rng.uniform(-1.2, 1.2, (600, 2, 2))
    return unconnected(ends[:, [0, 1, 1]] + rng.normal(0, 0.005, (600, 3, 2)), rng.uniform(-0.9, 0.9, (600, 3)))


def one_tile(rng):
    return scattered(rng, 1200, 0.06, reach=0.05)


def all_clipped(rng):
    return scattered(rng, 900, 0.2, depths=(-2.5, 2.5))


def layers(order):
    def scene(rng):
        xy = np.float32([[-1, -1], [3, -1], [-1, 3]]) * rng.uniform(0.8, 2, (600, 1, 1))
        return unconnected(xy, np.linspace(-0.8, 0.8, 600)[order(rng), None] + rng.uniform(-0.02, 0.02, (600, 3)))

    return scene


def layers_of_patches(rng):
    pos, tri = sheet(np.linspace(-1, 1, 7), np.linspace(-1, 1, 5))
    xy = np.concatenate([pos[tri][..., :2] + rng.uniform(-0.05, 0.05, 2) for _ in range(16)])
    return unconnected(xy, np.repeat(rng.integers(0, 6, 16) / 8, len(tri))[:, None])


SCENES = {scene.__name__: scene for scene in (small_on_screen, huge_among_tiny, slivers, one_tile, all_clipped)} | {
    "front to back": layers(lambda rng: slice(None)),
    "back to front": layers(lambda rng: slice(None, None, -1)),
    "shuffled layers": layers(lambda rng: rng.permutation(600)),
    "layers of patches": layers_of_patches,
}


def nearest_of_those_drawn_alone(pos, tri, behind):
    triangle, depth = np.full(SIZE, -1), np.full(SIZE, np.inf, np.float32)
    for index in range(len(tri)):
        alone = anyrast.rasterize(pos, tri[index : index + 1], SIZE, barycentrics=False, backend="cpu")
        nearer = alone.mask & (alone.depth < depth) & (alone.depth > behind)
        triangle[nearer], depth[nearer] = index, alone.depth[nearer]
    return triangle, np.minimum(depth, 1)


@pytest.mark.parametrize("scene", SCENES)
def test_each_pixel_shows_the_nearest_of_the_triangles_drawn_alone(backend, scene):
    pos, tri = SCENES[scene](np.random.default_rng(0))
    behind = None
    for _ in range(2):
        found = anyrast.rasterize(pos, tri, SIZE, behind=behind, barycentrics=False)
        triangle, depth = nearest_of_those_drawn_alone(pos, tri, -np.inf if behind is None else behind)
        assert len(np.unique(triangle)) > 1
        np.testing.assert_array_equal(found.triangle, triangle)
        np.testing.assert_array_equal(found.depth.view(np.int32), depth.view(np.int32))
        behind = found.depth


def assert_same_bits_as_the_cpu(*arguments, **options):
    found, expected = (anyrast.rasterize(*arguments, backend=backend, **options) for backend in (None, "cpu"))
    assert expected.mask.any()
    np.testing.assert_array_equal(found.triangle, expected.triangle)
    np.testing.assert_array_equal(found.depth.view(np.int32), expected.depth.view(np.int32))


def test_many_views_with_more_clipped_pieces_than_there_is_room_for(backend):
    views = [scattered(np.random.default_rng(seed), 500, 0.9, depths=(-2.5, 2.5)) for seed in range(70)]
    assert_same_bits_as_the_cpu(np.stack([pos for pos, _ in views]), views[0][1], (40, 33), cull=True)


def small_triangles(rng, count):
    """Up to nine pixels wide. Half have corners on half pixels, so that edges are level or pass through centres."""
    pixels = rng.uniform(-5, 205, (count, 1, 2)) + rng.uniform(-1, 1, (count, 3, 2)) * rng.uniform(
        0, 4.5, (count, 1, 1)
    )
    pixels[::2] = np.rint(2 * pixels[::2]) / 2
    return unconnected(2 * pixels / SIZE[::-1] - 1, rng.integers(-3, 4, (count, 3)) / 4)


@pytest.mark.parametrize("cull", [False, True])
def test_small_triangles_show_the_same_among_many_as_among_few(cpu_settings, cull):
    """Among many they skip the CPU's bins."""
    pos, tri = small_triangles(np.random.default_rng(0), 24_000)
    options = {"barycentrics": False, "cull": cull, "backend": "cpu"}
    behind = np.random.default_rng(1).uniform(-2, 0.5, SIZE).astype(np.float32)
    for floor in None, behind:
        triangle, depth = np.full(SIZE, -1), np.ones(SIZE, np.float32)
        for first in range(0, len(tri), 400):
            few = anyrast.rasterize(pos, tri[first : first + 400], SIZE, behind=floor, **options)
            nearer = few.depth < depth
            triangle[nearer], depth[nearer] = few.triangle[nearer] + first, few.depth[nearer]
        assert 0.1 < (triangle >= 0).mean() < 0.9
        for _ in cpu_settings(threads=(1, 5)):
            many = anyrast.rasterize(pos, tri, SIZE, behind=floor, **options)
            np.testing.assert_array_equal(many.triangle, triangle)
            np.testing.assert_array_equal(many.depth.view(np.int32), depth.view(np.int32))


def test_many_small_clipped_triangles(backend):
    assert_same_bits_as_the_cpu(*scattered(np.random.default_rng(0), 4000, 0.05, depths=(-2.5, 2.5)), SIZE)


@pytest.mark.parametrize("count", [127, 128, 129, 256, 257, 513])
def test_a_bin_that_is_just_full(backend, count):
    rng = np.random.default_rng(count)
    pos, tri = unconnected(rng.uniform(-1, -0.76, (count, 1, 2)) + np.array([[0, 0], [0.04, 0], [0, 0.04]]), 0.5)
    assert_same_bits_as_the_cpu(pos, tri, (224, 224))


@pytest.mark.parametrize("resolution", [(2, 20000), (9000, 3)])
def test_triangles_of_every_length_in_a_very_long_image(backend, resolution):
    rng = np.random.default_rng(0)
    size = np.where(np.array(resolution[::-1]) > 3, 10 ** rng.uniform(-4, 0, (300, 1, 1)), 2)
    pos, tri = unconnected(
        rng.uniform(-1, 1, (300, 1, 2)) + rng.uniform(-1, 1, (300, 3, 2)) * size, rng.random((300, 3))
    )
    assert_same_bits_as_the_cpu(pos, tri, resolution)


@pytest.mark.parametrize("resolution", [(70, 2200), (1030, 1091)])
def test_empty_tiles_are_cleared_in_every_output(backend, resolution):
    """The first call leaves no zero in the memory that the second one gets."""
    anyrast.rasterize(*unconnected(np.float32([[[-2, -2], [9, -2], [-2, 9]]]), 0.5), resolution, derivatives=True)
    found = anyrast.rasterize(*scattered(np.random.default_rng(1), 6, 0.1), resolution, derivatives=True)
    empty = found.triangle == -1
    assert 0.9 < empty.mean() < 1
    assert (found.depth[empty] == 1).all() and not found.barycentrics[empty].any()
    assert not found.derivatives[empty].any()
