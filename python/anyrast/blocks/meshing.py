"""From blocks to the faces that can be seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast._arrays import Array, cross, module_of, on_host, take
from anyrast._routes import numpy_route
from anyrast.blocks._checks import require_shape
from anyrast.blocks.space import CUBE, SIDE_NORMALS, SIDE_SLOTS, Cell, as_grid_size, as_positions, shape_bits


class BlockMesh(NamedTuple):
    """The faces of blocks that can be seen. Lengths are in cells, and face f is triangles 2f and 2f + 1."""

    vertices: Array
    """The vertices [V, 3], each shared between all faces that meet there."""
    vertex_blocks: Array
    """The movable block [V] that owns each vertex, or -1."""
    triangles: Array
    """The triangles' vertices [2F, 3]."""
    face_blocks: Array
    """The block [F] of each face."""
    face_sides: Array
    """The `FaceIndex` [F] of each face."""
    uvs: Array
    """The corners' places [F, 4, 2] in their tile."""
    face_slots: Array
    """Which colour [F] each face takes: 0 for the top, 1 for the bottom and 2 for the side."""
    centres: Array
    """The centre [N, 3] of each block's cell, if any block is movable."""

    @property
    def corners(self) -> Array:
        """Each face's vertices [F, 4]."""
        return self.triangles.reshape(-1, 6)[:, [0, 1, 2, 5]]


class Poses(NamedTuple):
    """Where movable blocks are. Each is scaled along its own axes, turned about its cell's centre, and then moved."""

    offsets: Array
    """The movements [N, 3], in cells."""
    rotations: Array
    """The axes times the angles in radians [N, 3]."""
    scales: Array
    """The positive factors [N, 3] along x, y and z."""


RESTING_POSE = np.array([[0, 0, 0], [0, 0, 0], [1, 1, 1]], np.float32)
_LEAST_SQUARED_ANGLE = 1e-12


def mesh_blocks(
    positions: Array,
    grid_size: Sequence[int],
    shapes: Array = None,
    movable: Array = None,
    solid_sides: Array = None,
) -> BlockMesh:
    """Builds the visible faces of blocks at `positions` [N, 3], as NumPy arrays.

    `shapes`, `movable` and `solid_sides` are [N]. A block whose shape is 0 is left out. A movable one hides no face,
    and has vertices of its own. `solid_sides` has a bit for each side whose next cell is solid; by default those that
    hold blocks are.
    """
    positions = as_positions(positions)
    flags = None if movable is None else np.asarray(movable, np.int32)
    size = as_grid_size(grid_size)
    *arrays, face_sides, uvs = _core.blocks.build_mesh(numpy_route(), size, positions, shapes, flags, solid_sides)
    centres = (positions[:0] if movable is None else positions).astype(np.float32) + np.float32(0.5)
    return BlockMesh._make((*arrays, face_sides, uvs, SIDE_SLOTS[face_sides], centres))


def drawn_shapes(shapes: Array, weights: Array, air: int | None) -> NDArray[np.integer]:
    """Each block's octants, given the names or octants in `shapes`. A block that is mostly Air has none."""
    if shapes is None:
        bits = np.full(len(weights), CUBE, np.int32)
    elif isinstance(shapes, list | tuple) or on_host(shapes).dtype.kind in "UO":
        bits = np.array([shape_bits(shape) for shape in shapes], np.int32)
    else:
        bits = on_host(shapes)
    require_shape("shapes", bits, (len(weights),))
    return bits if air is None else bits * ~on_host(weights[:, air] > 0.5)


def checked_sides(positions: Array, grid_size: Cell, is_solid: Callable[[Cell], bool]) -> NDArray[np.integer]:
    """The `solid_sides` that a function gives, which is asked once about each neighbouring cell of the grid."""
    cells = positions[:, None].astype(np.int64) + SIDE_NORMALS
    inside = ((cells >= 0) & (cells < grid_size)).all(-1)
    distinct, order = np.unique(np.ravel_multi_index(tuple(cells[inside].T), grid_size), return_inverse=True)
    asked = zip(*(axis.tolist() for axis in np.unravel_index(distinct, grid_size)), strict=True)
    solid = np.zeros(inside.shape, np.int32)
    solid[inside] = np.array([bool(is_solid(cell)) for cell in asked], bool)[order]
    return (solid << np.arange(6)).sum(1)


def rotated(vectors: Array, rotations: Array) -> Array:
    """Rodrigues' formula, in a form that has a gradient at no rotation."""
    xp = module_of(vectors)
    half_turns = xp.sqrt((rotations * rotations).sum(-1)[..., None] + _LEAST_SQUARED_ANGLE) / np.pi
    across = cross(rotations, vectors)
    return vectors + xp.sinc(half_turns) * across + xp.sinc(half_turns / 2) ** 2 / 2 * cross(rotations, across)


def posed_vertices(mesh: BlockMesh, poses: Poses | None) -> Array:
    if poses is None:
        return mesh.vertices
    owners = mesh.vertex_blocks.clip(0, None)
    centres, offsets, rotations, scales = (take(values, owners) for values in (mesh.centres, *poses))
    moved = rotated((mesh.vertices - centres) * scales, rotations) + centres + offsets
    return module_of(moved).where(mesh.vertex_blocks[:, None] >= 0, moved, mesh.vertices)


def posed_normals(mesh: BlockMesh, normals: Array, poses: Poses) -> Array:
    """The faces' resting `normals`, turned with their blocks."""
    movable = take(mesh.vertex_blocks, mesh.triangles[::2, 0]) >= 0
    return rotated(normals, take(poses.rotations, mesh.face_blocks) * movable[:, None])
