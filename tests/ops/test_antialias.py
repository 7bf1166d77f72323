import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import anyrast
from support import reference
from support.geometry import QUAD, QUAD_FACES, ball, perspective, soup
from support.gradients import check_against_reference

SCENES = {"soup": soup(0, 12), "ball": (perspective(ball(6)[0]), ball(6)[1])}


def check(scene, channels, device):
    pos, tri = SCENES[scene]
    fragments = anyrast.rasterize(pos, tri, (18, 23))
    color = np.random.default_rng(0).random((18, 23, channels))
    check_against_reference(
        lambda color, pos: (anyrast.antialias(color, fragments, pos, tri) - color,),
        lambda color, pos: (reference.antialias(color, pos, tri, fragments.triangle, fragments.depth) - color,),
        [color, pos],
        device,
        directions=1,
    )


@pytest.mark.parametrize(("scene", "channels"), [("soup", 3), ("ball", 6)])
def test_values_and_gradients_match_the_reference(device, scene, channels):
    check(scene, channels, device)


def test_narrower_instruction_sets_match_the_reference(narrower_cpu):
    check("ball", 3, "cpu")


@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 8, 40, 2**31 - 1]), st.sampled_from([1, 30, 700]))
def test_topology_matches_the_reference_on_any_indices(backend, seed, vertices, triangles):
    tri = np.random.default_rng(seed).integers(-1, vertices, (triangles, 3))
    np.testing.assert_array_equal(anyrast.topology(tri), reference.facing_vertices(tri))


def test_topology_of_fans_books_and_repeats(backend):
    page = np.arange(2, 20_002)
    fan, book = np.stack([0 * page, page, page + 1], 1), np.stack([0 * page, 0 * page + 1, page], 1)
    # Every spine of this strip lands on the same first guess in the table.
    strip = np.stack([3 * page, 10**6 - page, 3 * page + 1], 1)
    for tri in (fan, book, strip, np.tile(QUAD_FACES, (10_000, 1))):
        np.testing.assert_array_equal(anyrast.topology(tri), reference.facing_vertices(tri))


def test_a_mesh_with_more_triangles_than_pixels_needs_no_whole_topology(backend):
    points, tri = ball(40)
    tri = tri[np.arange(len(tri)) % 7 > 0]
    pos = np.stack([perspective(points * [1, 1 + view, 1]) for view in range(2)])
    fragments = anyrast.rasterize(pos, tri, (48, 48))
    color = np.random.default_rng(0).random((2, 48, 48, 1), np.float32)
    whole = anyrast.antialias(color, fragments, pos, tri, topology=anyrast.topology(tri))
    np.testing.assert_array_equal(anyrast.antialias(color, fragments, pos, tri), whole)
    assert (whole != color).sum() > 100


@given(st.integers(0, 2**32 - 1), st.sampled_from([12, 60, 400]))
def test_hidden_neighbours_count_however_many_share_an_edge(backend, seed, vertices):
    rng = np.random.default_rng(seed)
    pos = np.float32(rng.uniform([-1, -1, -0.9, 1], [1, 1, 0.9, 1], (vertices, 4)))
    tri = (rng.integers(0, vertices, (300, 1)) + rng.integers(0, 6, (300, 3))) % vertices
    fragments, color = anyrast.rasterize(pos, tri, (20, 20)), rng.random((20, 20, 1), np.float32)
    whole = anyrast.antialias(color, fragments, pos, tri, topology=anyrast.topology(tri))
    np.testing.assert_array_equal(anyrast.antialias(color, fragments, pos, tri), whole)
    assert (whole != color).any()


def test_a_given_topology_changes_nothing_and_none_is_remembered(backend):
    pos, tri = SCENES["ball"]
    fragments = anyrast.rasterize(pos, tri, (30, 30))
    color = np.random.default_rng(0).random((30, 30, 1))
    built = anyrast.antialias(color, fragments, pos, tri)
    np.testing.assert_array_equal(anyrast.antialias(color, fragments, pos, tri, topology=anyrast.topology(tri)), built)
    edited = tri.copy()
    anyrast.antialias(color, fragments, pos, edited)
    edited[np.setdiff1d(np.arange(len(tri)), fragments.triangle[:, :15])] = 0
    after = anyrast.antialias(color, fragments, pos, edited)
    fresh = anyrast.antialias(color, fragments, pos, edited, topology=anyrast.topology(edited))
    np.testing.assert_array_equal(after, fresh)
    assert (after != built).any()


def test_outlines_are_the_same_by_way_of_pixels_or_of_triangles(backend):
    pos, tri = SCENES["ball"]
    fragments, color = anyrast.rasterize(pos, tri, (30, 30)), np.random.default_rng(0).random((30, 30, 1), np.float32)
    padded = np.concatenate([tri, np.zeros((30 * 30, 3), tri.dtype)])
    expected = anyrast.antialias(color, fragments, pos, tri)
    np.testing.assert_array_equal(anyrast.antialias(color, fragments, pos, padded), expected)
    assert len(tri) < 30 * 30 and (expected != color).any()


@pytest.mark.parametrize("right", [0.1, 0.25, 0.4])
def test_a_straight_edge_gives_its_exact_area_and_gradient(device, right):
    pos = torch.tensor(QUAD * np.float32([2, 2, 1, 1]), device=device)
    pos[1:3, 0] = right
    fragments = anyrast.rasterize(pos.requires_grad_(), QUAD_FACES, (8, 8))
    area = anyrast.antialias(fragments.mask[..., None].float(), fragments, pos, QUAD_FACES).mean()
    assert area.item() == pytest.approx((1 + right) / 2)
    assert torch.autograd.grad(area, pos)[0][:, 0].tolist() == pytest.approx([0, 0.25, 0.25, 0])


def test_an_edge_that_ends_behind_the_camera_is_smoothed_where_it_is(backend):
    def smooth(points):
        pos = perspective(points)
        fragments = anyrast.rasterize(pos, [[0, 1, 2]], (32, 32))
        return anyrast.antialias(fragments.mask[..., None] * 1.0, fragments, pos, [[0, 1, 2]])

    apex, ends = np.array([0.1, -0.6, 4]), np.array([[-0.7, -0.9, 0.6], [0.5, -0.9, 0.6]])
    in_front, behind = (smooth([apex, *(apex + (ends - apex) * reach)]) for reach in (1, 3))
    assert ((in_front > 0) & (in_front < 1)).sum() > 20
    np.testing.assert_allclose(behind, in_front, atol=1e-4)
