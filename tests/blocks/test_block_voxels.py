import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from anyrast import blocks, mesh
from anyrast.blocks.matching import oklab
from anyrast.mesh import Material, Mesh
from support.blocks import CORNERS, PALETTE, SLOTS, exposed_faces, scenes

PAINTS = {"Air": (0, 0, 0), "Red": (1, 0, 0), "Blue": (0, 0, 1), "Purple": (0.5, 0, 0.5), "White": (1, 1, 1)}
RED, BLUE, PURPLE, WHITE = 1, 2, 3, 4
RED_THEN_BLUE = np.uint8([[[255, 0, 0, 255], [0, 0, 255, 255]]])


def soup(triangles, **attributes):
    vertices = np.float32(triangles).reshape(-1, 3)
    return Mesh(vertices, np.arange(len(vertices), dtype=np.int32).reshape(-1, 3), **attributes)


def mesh_of_blocks(grid):
    cells, sides = exposed_faces(grid > 0)
    colors = PALETTE[grid[tuple(cells.T)], np.take(SLOTS, sides)].repeat(6, 0)
    return soup((cells[:, None] + CORNERS[sides])[:, blocks.FACE_INDICES], colors=np.float32(colors))


def wall(*materials, **attributes):
    """In the plane z = 0, twice as wide as high, with u along x."""
    uv = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
    vertices = np.float32([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]])
    return Mesh(vertices, np.int32([[0, 1, 2], [0, 2, 3]]), **{"uv": uv, **attributes}, materials=materials)


def lowest_row(model, size=4):
    return blocks.voxelize(model, size, materials=PAINTS).to_grid()[:, 0, 0].tolist()


def overlapped(triangles, size, half):
    """By separating axes, for boxes of this half width about the cells' centres."""
    centres, found = np.indices(size).reshape(3, -1).T + 0.5, np.zeros(np.prod(size), bool)
    for triangle in triangles:
        edges = triangle - np.roll(triangle, 1, 0)
        axes = np.array([*np.eye(3), np.cross(*edges[:2]), *np.cross(edges[:, None], np.eye(3)).reshape(9, 3)])
        along, reach = (triangle - centres[:, None]) @ axes.T, half * np.abs(axes).sum(1)
        found |= ((along.min(1) <= reach) & (along.max(1) >= -reach)).all(1)
    return found.reshape(size)


@pytest.mark.parametrize("seed", range(4))
def test_blocks_are_the_cells_that_triangles_pass_through(seed):
    rng = np.random.default_rng(seed)
    reaches = np.geomspace(0.01, 12, 20)[:, None, None]
    triangles = (rng.uniform(0, 12, (20, 1, 3)) + reaches * rng.uniform(-1, 1, (20, 3, 3))).clip(0.1, 11.9)
    triangles[0] = [[0, 0, 0], [12, 11.3, 3.3], [5.1, 12, 12]]
    found = blocks.voxelize(soup(triangles), 12, solid=False).to_grid() > 0
    assert (overlapped(triangles, found.shape, 0.498) <= found).all()
    assert (found <= overlapped(triangles, found.shape, 0.502)).all()


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.1, -0.7), (1e-25, 0), (1e25, 0), (0.01, 5_400_000)])
def test_a_mesh_of_blocks_gives_those_blocks(scale, offset):
    grid = scenes.scattered((7, 5, 6), 60)
    model = mesh_of_blocks(grid)
    model = replace(model, vertices=model.vertices.astype(np.float64) * scale + offset)
    np.testing.assert_array_equal(blocks.voxelize(model, 7, solid=False).to_grid(), grid)


def test_z_up_turns_the_mesh_without_mirroring_it():
    grid = scenes.scattered((7, 5, 6), 60)
    model = mesh_of_blocks(grid)
    x, y, z = model.vertices.T
    lying = replace(model, vertices=np.stack([x, -z, y], 1))
    np.testing.assert_array_equal(blocks.voxelize(lying, 7, up="z", solid=False).to_grid(), grid)


def test_a_closed_mesh_is_filled_from_its_nearest_surface_and_an_open_one_is_not():
    grid = np.full((8, 8, 8), 3)
    grid[:, 4:] = 6
    box = mesh_of_blocks(grid)
    np.testing.assert_array_equal(blocks.voxelize(box, 8).to_grid(), grid)
    assert len(blocks.voxelize(box, 8, solid=False)) == 8**3 - 6**3
    lidless = replace(box, faces=box.faces[box.face_normals()[:, 1] < 1])
    assert len(blocks.voxelize(lidless, 8)) == 8**3 - 6 * 6 * 7


def test_a_torus_is_solid_and_keeps_its_hole():
    model = mesh.torus()
    solid, shell = (blocks.voxelize(model, 24, solid=it).to_grid() > 0 for it in (True, False))
    a, b, c = model.vertices[model.faces].astype(float).swapaxes(0, 1) * 24 / np.ptp(model.vertices, axis=0).max()
    assert (solid & ~shell).sum() < (np.cross(a, b) * c).sum() / 6 < solid.sum()
    assert not solid[tuple(side // 2 for side in solid.shape)]


def test_an_untidy_mesh_gives_what_the_tidy_one_does():
    model = mesh.sphere()
    rng = np.random.default_rng(0)
    triangles = model.vertices[model.faces]
    triangles += rng.normal(0, 1e-6, triangles.shape)  # Cracks.
    triangles[::3] = triangles[::3, ::-1]
    junk = [[[np.nan, 0, 0], [1, 1, 1], [0, 1, 0]], [[np.inf, 0, 0], [1, 1, 1], [0, 1, 0]], [[99, 99, 99]] * 3]
    untidy = soup(np.concatenate([triangles[1:], triangles[100:200], junk]))
    untidy = replace(untidy, vertices=np.concatenate([untidy.vertices, np.float32([[1e9, 0, 0]])]))
    np.testing.assert_array_equal(blocks.voxelize(untidy, 11).to_grid(), blocks.voxelize(model, 11).to_grid())


@pytest.mark.parametrize("axis", range(3))
def test_a_wire_far_thinner_than_a_block_is_kept(axis):
    wire = mesh.cube().transformed(np.diag([*np.roll([1, 1e-7, 1e-7], axis), 1]))
    world = blocks.voxelize(wire, 50)
    assert (len(world), world.grid_size) == (50, tuple(np.roll([50, 1, 1], axis)))


@pytest.mark.parametrize(
    ("material", "expected"),
    [
        (Material((0, 0, 1, 1)), [BLUE] * 4),
        (Material(texture=RED_THEN_BLUE, pixelated=True), [RED, RED, BLUE, BLUE]),
        (Material(texture=RED_THEN_BLUE[..., :3] / 255, pixelated=True), [RED, RED, BLUE, BLUE]),
        (Material(texture=np.tile(RED_THEN_BLUE, (1, 64, 1))), [PURPLE] * 4),
        (Material((1, 0, 0, 1), np.full((2, 2), 255, np.uint8)), [RED] * 4),
    ],
)
def test_colours_come_from_the_material(material, expected):
    assert lowest_row(wall(material)) == lowest_row(wall(material).to("cpu")) == expected


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        ({}, [RED, BLUE, RED, BLUE]),
        ({"boundary": "clamp"}, [RED, BLUE, BLUE, BLUE]),
        ({"mirrored": (True, False)}, [RED, BLUE, BLUE, RED]),
    ],
)
def test_textures_repeat_as_their_material_says(sampling, expected):
    twice = np.float32([[2, 0, 0], [0, 1, 0]])
    assert lowest_row(wall(Material(texture=RED_THEN_BLUE, pixelated=True, uv_transform=twice, **sampling))) == expected


def test_a_texture_may_use_the_second_uvs():
    model = wall(Material(texture=mesh.Map(RED_THEN_BLUE, pixelated=True, uv_set=1)))
    assert lowest_row(replace(model, uv2=1 - model.uv)) == [BLUE, BLUE, RED, RED]


def test_a_coordinate_just_below_zero_reads_the_last_square_texel():
    assert lowest_row(wall(Material(texture=RED_THEN_BLUE, pixelated=True), uv=np.full((4, 2), -1e-20))) == [BLUE] * 4


def test_colours_come_from_vertices_and_from_each_faces_material():
    colors = np.float32([[1, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1], [1, 0, 0, 1]])
    assert lowest_row(wall(colors=colors), 9)[::4] == [RED, PURPLE, BLUE]
    two = wall(Material((1, 0, 0, 1)), Material(), face_materials=np.int32([0, 1]))
    grid = blocks.voxelize(two, 4, materials=PAINTS).to_grid()
    assert (grid[3, 0, 0], grid[0, 1, 0]) == (RED, WHITE)
    assert lowest_row(wall(Material(texture=RED_THEN_BLUE), uv=None)) == [WHITE] * 4
    assert lowest_row(wall(Material(texture=RED_THEN_BLUE[:, :1]), uv=np.full((4, 2), np.nan))) == [RED] * 4
    assert set(blocks.voxelize(wall(), 4).materials) == {blocks.MATERIALS.index("Stone")}


@pytest.mark.parametrize(("alpha", "cutoff", "shown"), [(0, None, 0), (80, None, BLUE), (80, 0.5, 0), (0, 0, BLUE)])
def test_clear_surface_makes_no_blocks(alpha, cutoff, shown):
    texture = RED_THEN_BLUE.copy()
    texture[0, 1, 3] = alpha
    assert lowest_row(wall(Material(texture=texture, alpha_cutoff=cutoff, pixelated=True))) == [RED, RED, shown, shown]


def test_the_nearest_material_is_the_one_that_looks_nearest():
    np.testing.assert_allclose(
        oklab(np.array([[1.0, 1, 1], [1, 0, 0]])), [[1, 0, 0], [0.628, 0.2249, 0.1258]], atol=1e-4
    )
    # In RGB the second is nearer, but green changes lightness far more than blue does.
    paints = {"Bluer": (0.8, 0.8, 0.3), "Greener": (0.8, 1, 0)}
    assert set(blocks.voxelize(wall(Material((0.8, 0.8, 0, 1))), 2, materials=paints).materials) == {0}


def test_only_the_open_sides_of_a_block_count():
    paints = {"Roof": [(1, 0, 0), (0, 0, 1), (0, 0, 1)], "Wall": [(0, 0, 1), (1, 0, 0), (1, 0, 0)]}
    grid = blocks.voxelize(replace(mesh.cube(), materials=(Material((1, 0, 0, 1)),)), 3, materials=paints).to_grid()
    assert (grid[1, 2, 1], grid[1, 0, 1], grid[0, 1, 1]) == (0, 1, 1)


def test_progress_can_stop_it():
    steps = itertools.count()

    def stop(step, done, total):
        if next(steps) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        blocks.voxelize(mesh.sphere(), progress=stop)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (wall(), {"size": 0}, "size must be from 1"),
        (wall(), {"size": 2.5}, "size must be an integer"),
        (wall(), {"up": "x"}, "'y' or 'z'"),
        (wall(), {"materials": ["Air"]}, "besides Air"),
        (wall(), {"world_scale": 0}, "world_scale"),
        (mesh.cube(), {"size": 500}, "500x500x500 is over the limit"),
        (soup([[[0, 0, 0], [1, 0, 0], [0, 1, 0]]] * 1000), {"size": 1000}, "the faces cross about"),
        (soup(np.zeros((1, 3, 3))), {}, "no face that is finite and has area"),
        (wall(Material((1, 1, 1, 0))), {}, "transparent all over"),
        (wall(Material(), face_materials=np.int32([0, 1])), {}, "names material 1"),
        (wall(colors=torch.ones(3, 4)), {}, "colors must have shape"),
    ],
)
def test_mistakes_are_explained(model, options, message):
    with pytest.raises(ValueError, match=message):
        blocks.voxelize(model, **options)
