import math

import numpy as np
import pytest

from anyrast import mesh
from anyrast.compat.mesh_processor import meshVerticeColor, meshVerticeInpaint


def smooth(colors, sources, work, edges):
    budget, previous = 2, 0
    while budget:
        misses = 0
        for vertex in work:
            known = [(target, weight) for target, weight in edges[vertex] if sources[target]]
            if known:
                colors[vertex] = sum(weight * colors[target] for target, weight in known) / sum(w for _, w in known)
                sources[vertex] = 2
            else:
                misses += 1
        budget += -1 if misses == previous else 1
        previous = misses


def forward(colors, sources, _, edges):
    wave = list(np.flatnonzero(sources))
    while wave:
        offers = {}
        for vertex in wave:
            for target, weight in edges[vertex]:
                if not sources[target]:
                    offers.setdefault(target, []).append((vertex, weight))
        for target, known in offers.items():
            colors[target] = sum(weight * colors[vertex] for vertex, weight in known) / sum(w for _, w in known)
            sources[target] = 2
        wave = list(offers)


def reference(texture, mask, positions, uv, faces, uv_faces, spread):
    height, width, channels = texture.shape
    texels = [
        (math.floor((1 - v) * (height - 1) + 0.5), math.floor(u * (width - 1) + 0.5)) for u, v in uv[uv_faces.ravel()]
    ]
    corners = list(zip(faces.ravel(), np.roll(faces, -1, 1).ravel(), texels, strict=True))
    colors, sources = np.zeros((len(positions), channels)), np.zeros(len(positions), np.uint8)
    work, edges = [], [[] for _ in positions]
    for vertex, following, texel in corners:
        if mask[texel]:
            colors[vertex], sources[vertex] = texture[texel], 1
        else:
            work.append(vertex)
        edges[vertex].append((following, max(math.dist(positions[vertex], positions[following]), 1e-4) ** -2))
    spread(colors, sources, work, edges)
    texture, mask = texture.copy(), mask.copy()
    for vertex, _, texel in corners:
        if sources[vertex]:
            texture[texel], mask[texel] = colors[vertex], 255
    return (texture, mask), (colors, sources)


def scene(seed, channels=3):
    """A torus with seams and deep holes, a face with a repeated vertex, and a part that nothing reaches."""
    rng = np.random.default_rng(seed)
    torus = mesh.torus(16, 9)
    order = rng.permutation(len(torus.faces)) if seed % 2 else slice(None)
    count = len(torus.vertices)
    positions = np.vstack([torus.vertices, rng.random((3, 3))]).astype(np.float32)
    uv = np.vstack([torus.uv * 0.97 + 0.011, [[0.5, 0.5]]]).astype(np.float32)
    faces = np.vstack([torus.welded_faces()[order], [[20, 20, 21], [count, count + 1, count + 2]]]).astype(np.int32)
    uv_faces = np.vstack([torus.faces[order], [[20, 20, 21], [count] * 3]]).astype(np.int32)
    mask = (rng.random((37, 50)) < 0.6) * rng.integers(1, 256, (37, 50))
    mask[5:, 8:42] = 0
    return [rng.random((37, 50, channels), np.float32), mask.astype(np.uint8), positions, uv, faces, uv_faces]


def assert_agrees(result, expected):
    assert [array.dtype for array in result] == [np.float32, np.uint8]
    np.testing.assert_allclose(result[0], expected[0], atol=2e-5)
    np.testing.assert_array_equal(result[1], expected[1])


@pytest.mark.parametrize(("seed", "channels"), [(0, 3), (1, 3), (2, 1), (3, 4)])
def test_agrees_with_the_reference(seed, channels):
    arrays = scene(seed, channels)
    before = [array.copy() for array in arrays]
    image, vertices = reference(*arrays, smooth)
    assert set(vertices[1]) == {0, 1, 2}
    assert_agrees(meshVerticeInpaint(*arrays), image)
    assert_agrees(meshVerticeColor(*arrays), vertices)
    assert_agrees(meshVerticeInpaint(*arrays, method="forward"), reference(*arrays, forward)[0])
    assert all(np.array_equal(array, copy) for array, copy in zip(arrays, before, strict=True))


def test_converts_other_types_and_strides():
    texture, mask, positions, uv, faces, uv_faces = arrays = scene(0)
    result = meshVerticeInpaint(
        np.asfortranarray(texture, float), mask.astype(int), positions.tolist(), uv, faces.astype(np.int64), uv_faces
    )
    assert_agrees(result, meshVerticeInpaint(*arrays))


def test_halves_round_up_and_uvs_out_of_range_are_clamped():
    texture = np.arange(6, dtype=np.float32).reshape(1, 6, 1)
    uv = [[0.5, 0], [-3, 9], [1e30, -1]]
    colors, _ = meshVerticeColor(texture, np.ones((1, 6)), np.eye(3), uv, [[0, 1, 2]], [[0, 1, 2]])
    assert colors.ravel().tolist() == [3, 0, 5]


def test_an_empty_mask_changes_nothing():
    texture, mask, *rest = scene(0)
    assert_agrees(meshVerticeInpaint(texture, 0 * mask, *rest), (texture, 0 * mask))


@pytest.mark.parametrize(
    ("index", "damage", "message"),
    [
        (0, lambda texture: texture[:0], "texture is empty"),
        (1, lambda mask: mask.T, r"mask must have shape \[37, 50\]"),
        (2, lambda positions: positions[:5], r"pos_idx\[\d+\] names vertex \d+, but vtx_pos has 5"),
        (3, lambda uv: uv * np.nan, r"vtx_uv\[0\] is not finite"),
        (5, lambda uv_faces: uv_faces - 1, r"uv_idx\[0\] names vertex -1"),
        (5, lambda uv_faces: uv_faces[1:], "uv_idx must have shape"),
    ],
)
def test_errors_name_their_cause(index, damage, message):
    arrays = scene(0)
    arrays[index] = damage(arrays[index])
    with pytest.raises(ValueError, match=message):
        meshVerticeInpaint(*arrays)


@pytest.mark.parametrize(("function", "method"), [(meshVerticeInpaint, "fast"), (meshVerticeColor, "forward")])
def test_an_unknown_method_is_refused(function, method):
    with pytest.raises(ValueError, match=method):
        function(*scene(0), method=method)


@pytest.mark.slow
def test_a_hole_too_deep_to_smooth_is_still_filled():
    """A strip whose only colour is at its far end gains one vertex a sweep, which would take many minutes."""
    count = 400_000
    faces = np.arange(count - 2)[:, None] + [0, 1, 2]
    uv_faces = (faces == count - 1).astype(int)
    positions = np.arange(count)[:, None] * [1.0, 0, 0]
    colors, sources = meshVerticeColor(np.full((1, 2, 3), 0.25), [[0, 1]], positions, [[0, 0], [1, 0]], faces, uv_faces)
    assert (sources[:-1] == 2).all()
    np.testing.assert_allclose(colors, 0.25, atol=1e-4)
