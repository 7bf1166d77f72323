import numpy as np
import pytest
import torch

import anyrast
from support import reference
from support.geometry import QUAD, QUAD_FACES, ball, perspective, sheet, soup
from support.gradients import check_against_reference, relative_error

SCENES = {
    "in front": soup(0),
    "across the near plane": soup(1, distances=(0.0, 2.0)),
    "across the far plane": soup(2, size=3, distances=(5.0, 7.0)),
    "huge": soup(3, count=30, stretch=3000),
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("resolution", [(37, 101), (130, 70)])
def test_finds_the_nearest_triangle(backend, scene, resolution):
    pos, tri = SCENES[scene]
    expected, stable = reference.visible(pos, tri, resolution)
    assert stable.mean() > 0.95 and (expected >= 0).any()
    assert (anyrast.rasterize(pos, tri, resolution).triangle == expected)[stable].all()


def check_values_and_gradients(pos, tri, device):
    triangle = anyrast.rasterize(pos, tri, (40, 50)).triangle
    expected, stable = reference.visible(pos, tri, (40, 50))
    keep = torch.tensor(stable & (triangle == expected))

    def masked(barycentrics, depth, derivatives):
        weight = keep.to(depth)
        return barycentrics * weight[..., None], depth * weight, derivatives * weight[..., None]

    for output in range(3):
        check_against_reference(
            lambda pos, k=output: masked(*anyrast.rasterize(pos, tri, (40, 50), derivatives=True)[1:])[k : k + 1],
            lambda pos, k=output: masked(*reference.fragments(pos, tri, triangle))[k : k + 1],
            [pos],
            device,
        )


@pytest.mark.parametrize("scene", ["in front", "across the near plane"])
def test_values_and_gradients_match_the_reference(device, scene):
    check_values_and_gradients(*SCENES[scene], device)


def test_narrower_instruction_sets_match_the_reference(narrower_cpu):
    check_values_and_gradients(*SCENES["in front"], "cpu")


def test_row_zero_is_the_top_and_empty_pixels_are_marked(backend):
    fragments = anyrast.rasterize(
        [[-1, 0, 0.5, 1], [3, 0, 0.5, 1], [-1, 3, 0.5, 1]], [[0, 1, 2]], (2, 2), derivatives=True
    )
    assert fragments.triangle.tolist() == [[0, 0], [-1, -1]]
    assert fragments.mask.tolist() == [[True, True], [False, False]]
    assert fragments.depth.tolist() == [[0.5, 0.5], [1, 1]]
    assert not fragments.barycentrics[1].any() and not fragments.derivatives[1].any()


def test_a_centre_on_an_edge_goes_to_the_triangle_right_of_it_or_below(backend):
    pos, tri = sheet([-0.75, 0.25], [-0.25, 0.75])
    assert anyrast.rasterize(pos, tri, (4, 4)).triangle.tolist() == [[1, 1, -1, -1], [1, 0, -1, -1], [-1] * 4, [-1] * 4]


def test_outputs_that_are_not_asked_for_are_absent(backend):
    fragments = anyrast.rasterize(QUAD, QUAD_FACES, (3, 5), barycentrics=False, depth=False)
    assert fragments.triangle.dtype == np.int32 and fragments[1:] == (None, None, None)


def test_a_batch_equals_its_images_one_by_one(backend):
    views = np.stack([soup(seed)[0] for seed in range(11)])
    tri = soup(0)[1]
    together = anyrast.rasterize(views, tri, (33, 70), derivatives=True)
    for index, pos in enumerate(views):
        for image, alone in zip(together, anyrast.rasterize(pos, tri, (33, 70), derivatives=True), strict=True):
            np.testing.assert_array_equal(image[index], alone)


def test_ranges_pick_each_images_triangles(backend):
    pos, tri = soup(4, count=40)
    ranges = [[first, 9] for first in range(-3, 45, 1)] + [[5, 0], [5, -2], [2**31 - 1, 2**31 - 1], [0, 2**31 - 1]]
    found = anyrast.rasterize(pos, tri, (20, 20), ranges=ranges).triangle
    for image, (first, count) in zip(found, ranges, strict=True):
        start = max(first, 0)
        alone = anyrast.rasterize(pos, tri[start : max(first + count, start)], (20, 20)).triangle
        np.testing.assert_array_equal(image, np.where(alone >= 0, alone + start, -1))


@pytest.mark.parametrize("count", [24, 300])
def test_peeling_gives_each_layer_in_turn(backend, count):
    pos, tri = soup(5, count, size=1.5 if count == 24 else 0.4)
    behind = None
    for layer in range(3):
        fragments = anyrast.rasterize(pos, tri, (48, 48), behind=behind)
        expected, stable = reference.visible(pos, tri, (48, 48), layer)
        assert (fragments.triangle == expected)[stable].all() and fragments.mask.any()
        behind = fragments.depth


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0], [2, 1, 0], [0, 2, 1]])
def test_a_repeated_face_loses_the_tie_and_is_peeled_with_the_first(backend, order):
    pos, tri = soup(6, count=1, size=2, distances=(3, 3))
    doubled = np.concatenate([tri, tri[:, order]])
    first = anyrast.rasterize(pos, doubled, (64, 64))
    assert first.triangle.max() == 0
    assert not anyrast.rasterize(pos, doubled, (64, 64), behind=first.depth).mask.any()


def test_culling_keeps_the_counter_clockwise_faces(backend):
    assert anyrast.rasterize(QUAD, QUAD_FACES, (8, 8), cull=True).mask.all()
    assert not anyrast.rasterize(QUAD, QUAD_FACES[:, ::-1], (8, 8), cull=True).mask.any()
    pos, tri = SCENES["across the near plane"]
    front = np.linalg.det(pos[tri][..., [0, 1, 3]].astype(float)) > 0
    culled, chosen = (anyrast.rasterize(pos, faces, (50, 50), cull=faces is tri).depth for faces in (tri, tri[front]))
    np.testing.assert_array_equal(culled, chosen)


@pytest.mark.parametrize("depth", [-1, 1])
def test_the_near_and_far_planes_themselves_are_drawn(backend, depth):
    pos = (QUAD + np.float32([0, 0, depth, 0])) * np.float32([[3], [0.7], [41], [1.1]])
    assert anyrast.rasterize(pos, QUAD_FACES, (9, 9)).mask.all()


@pytest.mark.parametrize(("vertices", "triangles"), [(0, 0), (4, 0)])
def test_an_empty_mesh_gives_an_empty_image(device, vertices, triangles):
    pos = torch.zeros(vertices, 4, device=device, requires_grad=True)
    tri = torch.zeros(triangles, 3, dtype=torch.int32, device=device)
    fragments = anyrast.rasterize(pos, tri, (5, 6))
    image = anyrast.antialias(anyrast.interpolate(pos, fragments, tri), fragments, pos, tri)
    anyrast.edge_gradients(image, fragments, pos, tri).sum().backward()
    assert not fragments.mask.any() and image.shape == (5, 6, 4) and not image.any() and not pos.grad.any()


def test_an_empty_batch_gives_no_images(backend):
    assert anyrast.rasterize(np.zeros((0, 4, 4), np.float32), QUAD_FACES, (5, 6)).barycentrics.shape == (0, 5, 6, 3)


def test_broken_triangles_draw_nothing_and_harm_nothing(device):
    pos, _ = soup(7)
    good = QUAD[:3] * np.float32([1, 1, 0, 1]) - np.float32([0, 0, 0.99, 0])
    broken = [good[[0, 0, 1]], good * np.float32([1, 0, 1, 1]), good * np.float32([[0], [1], [1]])]
    for value in (np.nan, np.inf, -np.inf):
        for axis in range(4):
            broken.append(good.copy())
            broken[-1][1, axis] = value
    everything = np.concatenate([pos, *broken])
    results = []
    for points in (pos, everything):
        tensor = torch.tensor(points, device=device, requires_grad=True)
        faces = np.arange(len(points)).reshape(-1, 3)
        fragments = anyrast.rasterize(tensor, faces, (40, 40), derivatives=True)
        image = anyrast.antialias(anyrast.interpolate(tensor, fragments, faces), fragments, tensor, faces)
        (anyrast.edge_gradients(image, fragments, tensor, faces).square().sum() + fragments.depth.sum()).backward()
        results.append((fragments.triangle, image, tensor.grad))
    assert torch.equal(results[0][0], results[1][0]) and torch.equal(results[0][1], results[1][1])
    assert relative_error(results[1][2][: len(pos)], results[0][2]) < 1e-5 and not results[1][2][len(pos) :].any()


def test_barycentrics_stay_inside_tiny_triangles(backend):
    rng = np.random.default_rng(0)
    centres = (2 * rng.integers(0, 256, (20000, 1, 2)) + 1) / 256 - 1
    xy = (centres + rng.normal(size=(20000, 3, 2)) * 10 ** rng.uniform(-5, -2.5, (20000, 1, 1))).reshape(-1, 2)
    pos = np.concatenate([xy, np.zeros((60000, 1)), np.ones((60000, 1))], 1) * rng.uniform(0.5, 9, (60000, 1))
    fragments = anyrast.rasterize(pos, np.arange(60000).reshape(-1, 3), (256, 256), derivatives=True)
    weights = fragments.barycentrics[fragments.mask]
    assert len(weights) > 3000 and weights.min() >= 0 and (weights[:, 0] + weights[:, 1]).max() <= 1
    assert np.abs(weights.sum(1) - 1).max() < 1e-6 and np.isfinite(fragments.derivatives).all()


def test_a_uv_atlas_of_half_a_million_triangles(backend):
    pos, tri = sheet(np.linspace(-1, 1, 501), np.linspace(-1, 1, 501))
    fragments = anyrast.rasterize(pos, tri, (4096, 4096), depth=False)
    assert np.bincount(fragments.triangle.ravel()).astype(bool).sum() == 500_000
    x = anyrast.interpolate(pos[:, :1], fragments, tri)[..., 0]
    assert np.abs(x - (2 * np.arange(4096) + 1) / 4096 + 1).max() < 2e-6


def test_more_triangles_than_a_float_can_count(device):
    from anyrast.compat.nvdiffrast import torch as dr

    tri = torch.zeros(2**24 + 3, 3, dtype=torch.int32, device=device)
    tri[-2:] = torch.tensor(QUAD_FACES)
    pos = torch.tensor(QUAD, device=device)
    assert anyrast.rasterize(pos, tri, (4, 4)).triangle.unique().tolist() == [2**24 + 1, 2**24 + 2]
    rast, _ = dr.rasterize(dr.RasterizeCudaContext(), pos[None], tri, (4, 4))
    assert (rast[..., 3].contiguous().view(torch.int32).unique() - 0x4A800000).tolist() == [2**24 + 2, 2**24 + 3]
    assert torch.allclose(dr.interpolate(pos, rast, tri)[0][0, :, :, 0].cpu(), torch.tensor([-0.75, -0.25, 0.25, 0.75]))


def test_numpy_gradients_equal_pytorchs(backend):
    points, tri = ball()
    pos, rng = perspective(points), np.random.default_rng(0)
    tex, upstream = rng.random((8, 8, 3), np.float32), rng.random((24, 24, 3), np.float32)

    def forward(pos, attr, tex):
        fragments = anyrast.rasterize(pos, tri, (24, 24), derivatives=True)
        uv = anyrast.interpolate(attr, fragments, tri, derivatives=True)
        color = anyrast.texture(tex, *uv)
        smooth = anyrast.antialias(color, fragments, pos, tri)
        return fragments, uv, color, smooth, anyrast.edge_gradients(smooth, fragments, pos, tri)

    inputs = [pos, 2 * points[:, :2].astype(np.float32), tex]
    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    forward(*tensors)[-1].backward(torch.tensor(upstream))
    fragments, uv, color, smooth, image = forward(*inputs)
    np.testing.assert_array_equal(image, smooth)
    edges = anyrast.edge_gradients_backward(smooth, fragments, pos, tri, value=upstream)
    blend = anyrast.antialias_backward(color, fragments, pos, tri, value=upstream)
    lookup = anyrast.texture_backward(tex, *uv, value=blend.color)
    attr = anyrast.interpolate_backward(inputs[1], fragments, tri, value=lookup.uv, derivatives=lookup.derivatives)
    inner = anyrast.rasterize_backward(
        pos, tri, fragments, barycentrics=attr.barycentrics, derivatives=attr.derivatives
    )
    for found, tensor in zip([edges + blend.pos + inner, attr.attr, lookup.tex], tensors, strict=True):
        assert relative_error(found, tensor.grad) < 1e-5
