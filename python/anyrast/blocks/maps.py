"""A world as plain arrays."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import camera, files
from anyrast._arrays import Array, on_host
from anyrast.blocks._checks import shaped
from anyrast.blocks.cameras import Cameras
from anyrast.blocks.drawing import Look, Painter
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.materials import EDITOR_PALETTE, MATERIALS, Materials, Palette
from anyrast.blocks.meshing import RESTING_POSE, BlockMesh, Poses, drawn_shapes, mesh_blocks, posed_vertices
from anyrast.blocks.space import CUBE, DEFAULT_GRID_SIZE, DEFAULT_WORLD_SCALE, Cell, Space, as_positions

_FRAMING_FOV = 40.0


class BlockDetails(NamedTuple):
    """What sets a block apart from a trainable cube at rest."""

    shape: int = CUBE
    """The octants that the block fills, such as a value of `SHAPES`."""
    pose: NDArray[np.float32] | None = None
    """The offset, rotation and scale [3, 3] of a block that is free to move."""
    train_material: bool = True
    """Whether the block's logits get gradients in a `DifferentiableBlockWorld`."""
    train_pose: bool = True
    """Whether the block's pose gets gradients there."""

    @property
    def is_plain(self) -> bool:
        """Whether the block is a trainable cube at rest, which needs no details."""
        return self.shape == CUBE and self.pose is None and self.train_material


@dataclasses.dataclass(eq=False)
class BlockMap:
    """A whole world as NumPy arrays. It is what `map.json` holds, and it needs no PyTorch."""

    positions: NDArray[np.integer]
    """Each block's cell [N, 3]."""
    logits: NDArray[np.float32]
    """Each block's logits [N, M] over the palette's materials."""
    grid_size: Cell = DEFAULT_GRID_SIZE
    """The number of cells along x, y and z."""
    world_scale: float = DEFAULT_WORLD_SCALE
    """The length of a block's edge."""
    palette: Palette = EDITOR_PALETTE
    """The materials' names and colours."""
    lighting: Lighting = EDITOR_LIGHTING
    """The light and the sky."""
    details: dict[int, BlockDetails] = dataclasses.field(default_factory=dict)
    """The shapes and poses of the blocks that have any, by the block's index."""
    extra: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The file's other keys, such as the editor's seed, and its `blocks` of unknown types, to be written back."""

    def __post_init__(self) -> None:
        self.positions = as_positions(self.positions)
        logits = np.asarray(on_host(self.logits), np.float32)
        self.logits = shaped("logits", logits, (len(self.positions), len(self.palette)))

    @classmethod
    def empty(cls) -> "BlockMap":
        """Makes a map without blocks, with the editor's grid, scale, palette and light."""
        return cls(np.zeros((0, 3), np.int32), np.zeros((0, len(EDITOR_PALETTE)), np.float32))

    @classmethod
    def from_grid(
        cls,
        grid: ArrayLike,
        world_scale: float = DEFAULT_WORLD_SCALE,
        materials: Materials = MATERIALS,
        lighting: Lighting = EDITOR_LIGHTING,
    ) -> "BlockMap":
        """Makes a map from indices of materials [X, Y, Z]. Air and negative numbers leave a cell empty."""
        cells, palette = np.asarray(grid), Palette.of(materials)
        if cells.ndim != 3 or cells.dtype.kind not in "iu" or cells.max(initial=0) >= len(palette):
            raise ValueError(f"from_grid: the grid must be [X, Y, Z] integers below {len(palette)}")
        space = Space.of(cells.shape, world_scale)
        filled = np.isin(cells, palette.solids)
        return cls(np.argwhere(filled), palette.logits(cells[filled]), space.size, space.scale, palette, lighting)

    def to_grid(self) -> NDArray[np.int32]:
        """Returns each cell's likeliest material [X, Y, Z]. An empty cell is Air, or -1 if the palette has none."""
        self.space.require_dense()
        self.require_distinct_cells()
        grid = np.full(self.grid_size, -1 if self.palette.air is None else self.palette.air, np.int32)
        grid[tuple(self.positions.T)] = self.materials
        return grid

    def require_distinct_cells(self) -> None:
        """Refuses a block outside the grid, or two in one cell."""
        mesh_blocks(self.positions, self.grid_size, shapes=np.zeros(len(self), np.int32))  # No faces: only its checks.

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def space(self) -> Space:
        """Where the grid lies in the world."""
        return Space.of(self.grid_size, self.world_scale)

    @property
    def materials(self) -> NDArray[np.intp]:
        """The index [N] of each block's likeliest material."""
        return self.logits.argmax(1)

    def geometry(self) -> tuple[BlockMesh, Poses | None]:
        """Returns the mesh that `render` draws, and the blocks' poses if any block is movable."""
        shapes, movable = np.full(len(self), CUBE, np.int32), np.zeros(len(self), bool)
        poses = np.tile(RESTING_POSE[:, None], (1, len(self), 1))
        for index, details in self.details.items():
            shapes[index] = details.shape
            if details.pose is not None:
                movable[index], poses[:, index] = True, details.pose
        drawn = drawn_shapes(shapes, self._weights(), self.palette.air)
        return mesh_blocks(self.positions, self.grid_size, drawn, movable), Poses(*poses) if movable.any() else None

    def _weights(self) -> NDArray[np.float32]:
        return self.palette.logits(self.materials, 1)

    def framing(
        self, resolution: tuple[int, int], azimuth: float = 35.0, elevation: float = 30.0
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """Returns a view and a projection with which the blocks fill a picture of `resolution` (H, W)."""
        views, projection = framed_cameras(self, resolution, [(azimuth, elevation)])
        return views[0], projection

    def drawer(
        self, *, samples: int = 1, atlas: Array = None, editor_clipping: bool = True, backend: str | None = None
    ) -> Callable[[Array, Array, tuple[int, int]], NDArray[np.uint8]]:
        """Meshes the map once, and returns a function that draws it from a view, a projection and a resolution.

        The options are those of `DifferentiableBlockRenderer.render`.
        """
        weights, (mesh, poses), space = self._weights(), self.geometry(), self.space
        look = Look.checked(self.palette.colors, self.lighting, atlas, clamp=True)
        painter = Painter(mesh, weights, look, poses, backend)

        def draw(view: Array, projection: Array, resolution: tuple[int, int]) -> NDArray[np.uint8]:
            image = painter.draw(Cameras(weights, space, view, projection, resolution, samples, editor_clipping)).image
            return np.ascontiguousarray(np.moveaxis(files.to_uint8(image[:, :3]), 1, -1))

        return draw

    def render(self, view: Array, projection: Array, resolution: tuple[int, int], **options: Any) -> NDArray[np.uint8]:
        """Draws the likeliest materials as RGB bytes [N, H, W, 3]. One camera gives N = 1. `drawer` has the options."""
        return self.drawer(**options)(view, projection, resolution)


def framed_cameras(
    block_map: BlockMap, resolution: tuple[int, int], directions: Sequence[tuple[float, float]]
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Views [N, 4, 4] from each (azimuth, elevation), and the projection with which they all show every block."""
    from anyrast.mesh import Mesh
    from anyrast.rendering.framing import frame

    mesh, poses = block_map.geometry()
    if len(mesh.triangles) == 0:
        mesh, poses = mesh_blocks([(0, 0, 0)], block_map.grid_size), None
    points = block_map.space.to_world(posed_vertices(mesh, poses))
    shots = frame(Mesh(points, mesh.triangles), resolution, directions, fov=_FRAMING_FOV)
    near, far = shots[0].depth_range
    # The editor's clipping cuts at up to twice the near distance.
    projection = camera.perspective(_FRAMING_FOV, resolution[1] / resolution[0], near / 2, far)
    return np.stack([shot.view for shot in shots]), projection
