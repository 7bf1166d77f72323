import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anyrast import mesh
from anyrast.bake import fill_vertex_colors
from support.baking import waves


def harmonic(shape, colors, seen):
    """The exact solution: each unseen vertex is the mean of its neighbours, weighted by one over their distance."""
    welded = shape.welded_faces()
    start, end = welded.ravel(), np.roll(welded, 1, 1).ravel()
    weights = np.zeros((len(colors), len(colors)))
    np.add.at(weights, (start, end), 1 / np.linalg.norm(shape.vertices[start] - shape.vertices[end], axis=1))
    weights += weights.T
    free = ~seen & weights.any(1)
    solution = colors.copy()
    laplacian = np.diag(weights.sum(1)) - weights
    solution[free] = np.linalg.solve(laplacian[free][:, free], weights[free][:, ~free] @ colors[~free])
    solution[shape.faces] = solution[welded]
    return solution


@pytest.mark.parametrize("shape", [mesh.sphere(48, 24), mesh.torus(64, 16)], ids=["sphere", "torus"])
def test_is_close_to_harmonic_interpolation_across_seams(shape):
    colors, seen = waves(shape.vertices), shape.vertices @ [-1, 0, 1] > 0.2
    filled = fill_vertex_colors(shape, np.where(seen[:, None], colors, np.nan), seen)
    np.testing.assert_array_equal(filled[seen], colors[seen].astype(np.float32))
    assert np.abs(filled - harmonic(shape, colors, seen))[shape.faces].max() < 0.03


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(0, 60))
def test_any_soup_gets_colours_within_the_range_of_the_seen_ones(seed, vertex_count, face_count):
    rng = np.random.default_rng(seed)
    vertices = rng.integers(0, 4, (vertex_count, 3)).astype(np.float32)
    soup = mesh.Mesh(vertices, rng.integers(0, vertex_count, (face_count, 3), np.int32))
    colors, seen = rng.uniform(0.4, 0.6, (vertex_count, 3)), rng.random(vertex_count) < 0.2
    seen[0] = True
    filled = fill_vertex_colors(soup, colors, seen)
    assert (filled >= colors[seen].min(0) - 1e-5).all()
    assert (filled <= colors[seen].max(0) + 1e-5).all()


def test_errors_name_their_cause():
    cube = mesh.cube()
    with pytest.raises(ValueError, match="no vertex is seen"):
        fill_vertex_colors(cube, cube.vertices, np.zeros(24, bool))
    with pytest.raises(ValueError, match=r"colors must have shape \[24, 3\]"):
        fill_vertex_colors(cube, cube.uv, np.ones(24, bool))
