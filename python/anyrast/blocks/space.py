"""The grid, a block's faces and its shapes."""

import enum
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast._arrays import Array, floats_like, on_host

Cell = tuple[int, int, int]

DEFAULT_GRID_SIZE = (64, 48, 64)
DEFAULT_WORLD_SCALE = 2.0
MAX_GRID_SIDE: int = _core.blocks.MAX_GRID_SIDE
MAX_BLOCKS: int = _core.blocks.MAX_BLOCKS
MAX_CELLS: int = _core.blocks.MAX_CELLS


class FaceIndex(enum.IntEnum):
    """A block's sides, named for their normals."""

    PX = 0
    """The side that faces +x."""
    NX = 1
    """The side that faces -x."""
    PY = 2
    """The top, which faces +y."""
    NY = 3
    """The bottom, which faces -y."""
    PZ = 4
    """The side that faces +z."""
    NZ = 5
    """The side that faces -z."""


FACE_INDICES: list[int] = _core.blocks.FACE_INDICES
"""The corners of a face's two triangles."""
FACE_DEFS: list[dict[str, Any]] = [
    {
        "normal": tuple(normal),
        "offset": tuple(normal),
        "corners": [tuple(corner) for corner in corners],
        "uvs": [tuple(uv) for uv in uvs],
        "palette_slot": {1: 0, -1: 1, 0: 2}[normal[1]],
    }
    for normal, corners, uvs in _core.blocks.SIDES
]
"""For each `FaceIndex`, its `normal`, the `offset` of the next cell, its `corners`, `uvs` and `palette_slot`."""
SIDE_NORMALS = np.array([face["normal"] for face in FACE_DEFS], np.int32)
SIDE_SLOTS = np.array([face["palette_slot"] for face in FACE_DEFS], np.int32)

CUBE: int = _core.blocks.CUBE
SHAPES = {
    "cube": CUBE,
    "slab": 0x33,
    "top_slab": 0xCC,
    "stairs_px": 0xBB,
    "stairs_nx": 0x77,
    "stairs_pz": 0xF3,
    "stairs_nz": 0x3F,
}
"""Named sets of a cell's octants, as bits x + 2y + 4z. Stairs rise towards the side that they are named for."""


def shape_bits(shape: str | int) -> int:
    """The octants of a shape that is given by name or as its octants."""
    bits = SHAPES.get(shape.lower(), 0) if isinstance(shape, str) else operator.index(shape)
    if not 0 < bits <= CUBE:
        raise ValueError(f"unknown shape {shape!r}: give one of {', '.join(SHAPES)}, or a number from 1 to {CUBE}")
    return bits


def as_cell(name: str, values: Sequence[int] | Array) -> Cell:
    try:
        x, y, z = values
        if (int(x), int(y), int(z)) == (x, y, z):
            return int(x), int(y), int(z)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be three integers, not {values!r}")


def as_grid_size(values: Sequence[int]) -> Cell:
    size = as_cell("grid_size", values)
    if min(size) < 1 or max(size) > MAX_GRID_SIDE:
        raise ValueError(f"each side of the grid must be from 1 to {MAX_GRID_SIDE}, not {size}")
    return size


def as_positions(positions: Array) -> NDArray[np.integer]:
    """N integer triples as an array."""
    array = on_host(positions)
    if array.size == 0:
        return np.zeros((0, 3), np.int32)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "iu":
        raise ValueError(f"blocks: positions must be N triples of integers, not {array.dtype} {list(array.shape)}")
    return array


@dataclass(frozen=True)
class Space:
    """Where a grid lies in the world: centred on the y axis, and standing on y = 0."""

    size: Cell = DEFAULT_GRID_SIZE
    scale: float = DEFAULT_WORLD_SCALE

    @classmethod
    def of(cls, grid_size: Sequence[int], world_scale: float) -> "Space":
        if not 0 < world_scale < math.inf:
            raise ValueError(f"world_scale must be positive and finite, not {world_scale}")
        return cls(as_grid_size(grid_size), float(world_scale))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """From cells to the world."""
        matrix = np.diag([self.scale, self.scale, self.scale, 1.0])
        matrix[[0, 2], 3] = -self.scale * self.size[0] / 2, -self.scale * self.size[2] / 2
        return matrix

    def to_world(self, points: Array) -> Array:
        return points * self.scale + floats_like(points, self.matrix[:3, 3])

    def require_dense(self) -> None:
        if math.prod(self.size) > MAX_CELLS:
            raise ValueError(f"a dense grid may have {MAX_CELLS:,} cells, and one of {self.size} has more")


def is_in_bounds(x: int, y: int, z: int, grid_size: Sequence[int]) -> bool:
    """Says whether the grid has this cell."""
    return bool(0 <= x < grid_size[0] and 0 <= y < grid_size[1] and 0 <= z < grid_size[2])


def block_to_world(
    x: float, y: float, z: float, grid_size: Sequence[int], world_scale: float = DEFAULT_WORLD_SCALE
) -> tuple[float, float, float]:
    """Returns the world position of a block's lowest corner."""
    return tuple((Space.of(grid_size, world_scale).matrix[:3] @ (x, y, z, 1)).tolist())


def get_face_vertex_world(
    block_x: int,
    block_y: int,
    block_z: int,
    face_index: int,
    corner_index: int,
    grid_size: Sequence[int],
    world_scale: float = DEFAULT_WORLD_SCALE,
) -> tuple[float, float, float]:
    """Returns the world position of one of the four corners of a block's face."""
    x, y, z = FACE_DEFS[face_index]["corners"][corner_index]
    return block_to_world(block_x + x, block_y + y, block_z + z, grid_size, world_scale)
