"""The normals and tangents that meshes are shaded with."""

from dataclasses import replace

import numpy as np
import pytest

from anyrast import mesh
from anyrast.mesh.frames import corner_frames, with_tangents
from anyrast.mesh.model import at_vertices

SQUARE = mesh.Mesh(
    np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], np.float32),
    np.array([[0, 1, 2], [0, 2, 3]], np.int32),
    np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32),
)


def at_corners(model, tangents=False):
    frames = corner_frames(model, tangents)
    return [rows if rows is None or frames.per_corner else rows[model.faces.ravel()] for rows in frames[:2]]


def loose(model):
    """As in an STL file."""
    return mesh.Mesh(model.vertices[model.faces.ravel()], np.arange(model.faces.size, dtype=np.int32).reshape(-1, 3))


def axes(model):
    normals, tangents = at_corners(model, True)
    return np.unique(np.c_[tangents[:, :3], tangents[:, 3:] * np.cross(normals, tangents[:, :3])].round(4), axis=0)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_a_ball_is_smooth_across_its_seam_and_a_cube_is_sharp(scale):
    ball, cube = (loose(it.transformed(np.diag([scale] * 3 + [1]))) for it in (mesh.sphere(), mesh.cube()))
    np.testing.assert_allclose(at_corners(ball)[0], ball.vertices / scale, atol=0.04)
    np.testing.assert_allclose(at_corners(cube)[0], cube.face_normals().repeat(3, 0), atol=1e-6)
    assert not corner_frames(replace(mesh.icosphere(), normals=None)).per_corner


@pytest.mark.parametrize("depth", [0.03, 0.015])
def test_a_countersunk_hole_does_not_dent_the_plate(depth):
    turn, one = np.arange(16) * np.pi / 8, np.arange(16)
    ring, other = np.c_[np.cos(turn), np.sin(turn), np.zeros(16)], np.roll(one, -1)
    vertices = np.concatenate([ring, ring * 0.06, ring * 0.03 - [0, 0, depth]])
    band = np.concatenate([np.c_[one, other, other + 16], np.c_[one, other + 16, one + 16]])
    normals, _ = at_corners(loose(mesh.Mesh(vertices.astype(np.float32), np.concatenate([band, band + 16]))))
    assert np.abs(normals[: band.size, :2]).max() < 1e-3


def test_each_side_of_a_doubled_sheet_is_smooth():
    ball = loose(mesh.sphere())
    normals, _ = at_corners(replace(ball, faces=np.concatenate([ball.faces, ball.faces[:, ::-1]])))
    inner = ball.vertices[ball.faces[:, ::-1].ravel()]
    np.testing.assert_allclose(normals, np.concatenate([ball.vertices, -inner]), atol=0.04)


def test_given_normals_are_kept_on_the_front_and_missing_ones_are_made():
    given = np.array([[0, 0.6, -0.8], [0, 0, -2], [0, 0, 0], [np.nan, 0, 0]], np.float32)
    frames = corner_frames(replace(SQUARE, normals=given))
    np.testing.assert_allclose(frames.normals, [[0, -0.6, 0.8], [0, 0, 1], [0, 0, 1], [0, 0, 1]], atol=1e-6)


def test_red_runs_along_u_and_green_up_the_picture():
    flat = np.zeros((1, 1, 3), np.uint8)
    turned = mesh.Map(flat, uv_transform=np.array([[0, -1, 0], [1, 0, 0]], np.float32))
    assert axes(SQUARE).tolist() == [[1, 0, 0, 0, 1, 0]]
    assert axes(replace(SQUARE, uv=SQUARE.uv * [1, -1])).tolist() == [[1, 0, 0, 0, -1, 0]]
    assert axes(replace(SQUARE, materials=(mesh.Material(normal_map=turned),))).tolist() == [[0, 1, 0, -1, 0, 0]]
    second = replace(SQUARE, uv2=-SQUARE.uv, materials=(mesh.Material(normal_map=mesh.Map(flat, uv_set=1)),))
    assert axes(second).tolist() == [[-1, 0, 0, 0, -1, 0]]


def test_own_tangents_count_where_there_are_any():
    for side in (1, -1):
        own = replace(SQUARE, normals=np.tile([0.0, 0, side], (4, 1)), tangents=np.tile([0.0, 2, 0, side], (4, 1)))
        assert axes(own).tolist() == [[0, 1, 0, -1, 0, 0]]
    both = mesh.join([own, SQUARE.moved([5, 0, 0])])
    assert axes(both).tolist() == [[0, 1, 0, -1, 0, 0], [1, 0, 0, 0, 1, 0]]
    assert with_tangents(own)[1].tolist() == [[0, 1, 0, -1]] * 4


def test_damaged_meshes_give_finite_frames_or_an_error():
    model = at_vertices(SQUARE, np.array([0, 1, 2, 3, 3]))
    model.vertices[4] = model.uv[4] = np.nan
    model = replace(model, faces=np.array([[0, 1, 2], [0, 0, 1], [0, 2, 4]], np.int32))
    normals, tangents = at_corners(model, True)
    assert normals[:3].tolist() == [[0, 0, 1]] * 3 and np.isfinite(normals).all() and np.isfinite(tangents).all()
    assert corner_frames(mesh.join([]), True).tangents.shape == (0, 4)
    with pytest.raises(ValueError, match=r"faces\[0\] names vertex 5, but there are 5"):
        corner_frames(replace(model, faces=model.faces + 3))
