from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from anyrast import blocks
from support.blocks import CORNERS, GAINS, NORMALS, PALETTE, SKY, SLOTS, UVS, exposed_faces, to_world


def test_tables_are_the_editors():
    assert blocks.MATERIALS == ["Air", "Grass", "Dirt", "Stone", "Plank", "Snow", "Sand", "Water"]
    np.testing.assert_allclose(blocks.get_material_palette(), PALETTE, atol=1e-7)
    assert blocks.get_material_densities().tolist() == [0, 20, 22, 30, 15, 10, 18, 2]
    assert blocks.FACE_INDICES == [0, 1, 2, 0, 2, 3]
    assert [face.name for face in blocks.FaceIndex] == ["PX", "NX", "PY", "NY", "PZ", "NZ"]
    tables = {"normal": NORMALS, "offset": NORMALS, "corners": CORNERS, "uvs": UVS, "palette_slot": SLOTS}
    for key, expected in tables.items():
        np.testing.assert_array_equal([face[key] for face in blocks.FACE_DEFS], expected)
    np.testing.assert_allclose(blocks.Lighting().gain(NORMALS), GAINS, atol=1e-5)


def test_material_names():
    assert blocks.material_name_to_index("Plank") == blocks.material_name_to_index("plank") == 4
    assert blocks.material_index_to_name(7) == "Water"
    for call, value in (blocks.material_name_to_index, "Lava"), *((blocks.material_index_to_name, i) for i in (8, -1)):
        with pytest.raises(ValueError, match="unknown material"):
            call(value)


def test_space():
    assert blocks.block_to_world(32, 5, 32, (64, 48, 64)) == (0, 10, 0)
    assert blocks.block_to_world(0, 0, 1, (5, 3, 7), 0.5) == (-1.25, 0, -1.25)
    assert blocks.get_face_vertex_world(32, 5, 32, blocks.FaceIndex.PX, 2, (64, 48, 64)) == (2, 12, 2)
    assert [blocks.is_in_bounds(x, 0, 0, (2, 1, 1)) for x in (-1, 0, 1, 2)] == [False, True, True, False]


def test_a_point_lands_where_the_editor_puts_it():
    view = blocks.create_look_at_matrix(torch.tensor([0.0, 20, 30]), torch.tensor([0.0, 5, 0]), (0, 1, 0))
    projection = blocks.create_perspective_matrix(1.047, 1, 0.1, 500)
    clip = blocks.world_to_clip(torch.tensor([[1.0, 11, 1], [0, 5, 0]]), view, projection)
    screen = blocks.ndc_to_screen(blocks.clip_to_ndc(clip), 512, 512)
    np.testing.assert_allclose(screen, [[270.80, 183.19], [256, 256]], atol=0.01)
    assert blocks.clip_to_ndc(torch.tensor([[1.0, 0, 0, -3]]))[0, 0] == pytest.approx(1e6)


def test_fractional_alpha_is_applied_once():
    shader, alpha = blocks.TerrainShader(), torch.tensor([[[0.25], [0.0]]])
    lit = shader.shade(torch.tensor([[[0.0, 2, 0]] * 2]), torch.full((1, 2, 3), 0.5), alpha)
    assert lit[0, 1].tolist() == [0, 0, 0]
    np.testing.assert_allclose(shader.composite_over_sky(lit, alpha)[0], [GAINS[2] / 8 + SKY * 0.75, SKY], atol=1e-5)


@given(st.integers(0, 1000), st.floats(0, 1))
def test_meshes_hold_the_exposed_faces_in_order(seed, fill):
    rng = np.random.default_rng(seed)
    solid = rng.random(rng.integers(1, 6, 3)) < fill
    logits = torch.tensor(rng.normal(size=(*solid.shape, 8)), dtype=torch.float32)
    logits[..., 0] = -3
    vertices, faces, attributes = blocks.build_mesh_from_grid(torch.tensor(solid), logits, 0.5, temperature=2)
    cells, sides = exposed_faces(solid)
    order, weights = [0, 1, 2, 0, 2, 3], (logits / 2).softmax(-1).numpy()[tuple(cells.T)]
    corners = to_world(cells[:, None] + CORNERS[sides][:, order], solid.shape, 0.5)
    np.testing.assert_array_equal(vertices, corners.reshape(-1, 3))
    assert faces.dtype == torch.int32
    np.testing.assert_array_equal(faces, np.arange(len(vertices)).reshape(-1, 3))
    np.testing.assert_array_equal(attributes["uvs"], UVS[sides][:, order].reshape(-1, 2))
    np.testing.assert_array_equal(attributes["normals"], NORMALS[sides].repeat(6, 0))
    np.testing.assert_allclose(attributes["material_weights"], weights.repeat(6, 0), atol=1e-6)
    colors = np.einsum("fm,mfc->fc", weights, PALETTE[:, np.take(SLOTS, sides)])
    np.testing.assert_allclose(attributes["colors"], colors.repeat(6, 0), atol=1e-6)

    shared, shared_faces, _ = blocks.build_mesh_from_grid(solid, logits, 0.5, 2, shared_vertices=True)
    assert len(shared) == 4 * len(sides)
    assert torch.equal(shared[shared_faces.long()], vertices[faces.long()])


@given(st.integers(0, 1000), st.sampled_from([(3, 3, 3), (65536, 65536, 65536)]))
def test_any_shapes_make_a_closed_surface_with_shared_vertices(seed, grid_size):
    rng = np.random.default_rng(seed)
    cells = np.argwhere(rng.random((3, 3, 3)) < 0.7)
    shapes = rng.choice([0, *blocks.SHAPES.values(), *rng.integers(1, 255, 3)], len(cells))
    mesh = blocks.mesh_blocks(cells + np.array(grid_size) - 3, grid_size, shapes)
    assert len(np.unique(mesh.vertices, axis=0)) == len(mesh.vertices)
    edges = Counter((a, b) for x, y, z in mesh.triangles.tolist() for a, b in ((x, y), (y, z), (z, x)))
    assert all(edges[a, b] == edges[b, a] for a, b in list(edges))

    octants = np.zeros((6, 6, 6), bool)
    for cell, bits in zip(cells, shapes, strict=True):
        for bit in range(8):
            octants[tuple(2 * cell + [bit & 1, bit >> 1 & 1, bit >> 2])] = bits >> bit & 1
    points = (mesh.vertices.astype(np.float64) - grid_size)[mesh.triangles]
    assert np.linalg.det(points).sum() / 6 == pytest.approx(octants.sum() / 8)
    assert len(mesh.face_sides) == len(exposed_faces(octants)[1])


def test_a_slab_shows_the_lower_half_of_its_tile():
    mesh = blocks.mesh_blocks([(0, 0, 0)], (1, 1, 1), [blocks.SHAPES["slab"]])
    sides = mesh.face_slots == 2
    np.testing.assert_array_equal(mesh.uvs[sides][..., 1], 1 - mesh.vertices[mesh.corners[sides]][..., 1])


@pytest.mark.parametrize("name", ["px", "nx", "pz", "nz"])
def test_stairs_rise_towards_their_side(name):
    vertices = blocks.mesh_blocks([(0, 0, 0)], (1, 1, 1), [blocks.SHAPES[f"stairs_{name}"]]).vertices
    towards = (vertices[vertices[:, 1] == 1] - 0.5) @ NORMALS[blocks.FaceIndex[name.upper()]]
    assert (towards.min(), towards.max()) == (0, 0.5)


def test_a_neighbor_check_decides_which_faces_exist():
    positions, logits = [(0, 0, 0), (1, 0, 0)], torch.eye(8)[[1, 2]] * 10

    def faces(check, logits=logits):
        return len(blocks.build_block_mesh(positions, logits, (3, 2, 1), neighbor_check=check)[0]) // 6

    assert faces(None) == faces(set(positions).__contains__) == 10
    assert faces(lambda cell: False) == 12
    assert faces(lambda cell: True) == 7  # Those that look off the grid.
    assert faces(set(positions).__contains__, torch.eye(8)[[1, 0]] * 10) == 6


def test_a_movable_block_hides_nothing():
    mesh = blocks.mesh_blocks([(0, 0, 0), (1, 0, 0), (2, 0, 0)], (3, 1, 1), movable=[False, False, True])
    assert np.bincount(mesh.face_blocks).tolist() == [5, 5, 6]
    assert Counter(mesh.vertex_blocks.tolist()) == {-1: 12, 2: 8}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 0, 0), (2, 0, 0)], (2, 2, 2)), r"positions\[1\] is \(2, 0, 0\), outside the grid"),
        (([(0, -1, 0)], (2, 2, 2)), "outside the grid"),
        (([(2**32, 0, 0)], (2, 2, 2)), "outside the grid"),
        (([(1, 0, 0), (1, 0, 0)], (2, 2, 2)), r"positions\[0\] and positions\[1\] are both"),
        (([(0.5, 0, 0)], (2, 2, 2)), "triples of integers"),
        (([(0, 0, 0)], (2, 0, 2)), "each side of the grid"),
        (([(0, 0, 0)], (2, 2**40, 2)), "each side of the grid"),
        (([(0, 0, 0)], (2, 2, 2), [256]), r"shapes\[0\]"),
        (([(0, 0, 0)], (2, 2, 2), [1, 1]), "shapes must have shape"),
    ],
)
def test_bad_blocks_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        blocks.mesh_blocks(*arguments)
