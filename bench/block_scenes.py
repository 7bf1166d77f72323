"""Block worlds and camera layouts for the benchmark and the tests. A world is [X, Y, Z] indices of materials."""

import numpy as np
from numpy.typing import NDArray

import anyrast
from anyrast import blocks, camera
from anyrast.blocks.cameras import Cameras

Grid = NDArray[np.int64]
Matrices = NDArray[np.float32]

AIR, GRASS, DIRT, STONE, PLANK, SNOW, SAND, WATER = range(8)
SCALE = 2.0


def editor_projection(aspect: float = 1.0) -> Matrices:
    return camera.perspective(60, aspect, 0.1, 500)


def terrain(size: tuple[int, int, int] = (16, 16, 16), seed: int = 0) -> Grid:
    """Hills in layers, with snow on top and water between them."""
    rng = np.random.default_rng(seed)
    x, y, z = np.indices(size)
    waves = sum(np.sin(a * x + b * z + c) for a, b, c in rng.uniform((-0.5, -0.5, 0), (0.5, 0.5, 6), (5, 3)))
    ground = np.round(size[1] * (0.4 + 0.09 * waves)).clip(1)
    shore, peaks = 0.3 * size[1], 0.6 * size[1]
    surface = np.select([ground > peaks, ground <= shore + 1], [SNOW, SAND], GRASS)
    return np.select([y < ground - 3, y < ground - 1, y < ground, y < shore], [STONE, DIRT, surface, WATER], AIR)


def scattered(size: tuple[int, int, int] = (16, 16, 16), count: int = 400, seed: int = 0) -> Grid:
    rng = np.random.default_rng(seed)
    grid = np.zeros(size, np.int64)
    grid.flat[rng.choice(grid.size, count, replace=False)] = rng.integers(1, 8, count)
    return grid


def house() -> Grid:
    """16 cells a side: a hollow house with a door, windows and eaves, a tree and a pond."""
    grid = np.zeros((16, 16, 16), np.int64)
    grid[:, 0], grid[:, 1] = DIRT, GRASS
    grid[12:15, 1, 9:14] = WATER
    grid[2:10, 2:8, 3:12] = PLANK
    grid[3:9, 2:8, 4:11] = AIR
    grid[2:10, 1, 3:12] = STONE
    grid[5:7, 2:5, 11] = grid[2, 4:6, 5:9] = grid[9, 4:6, 6:9] = grid[4:8, 4:6, 3] = AIR
    for level in range(5):
        grid[1 + level : 11 - level, 8 + level, 2:13] = SAND if level < 4 else SNOW
    grid[3, 8:15, 5] = STONE
    grid[11:16, 7:9, 1:6] = grid[12:15, 9:11, 2:5] = GRASS
    grid[13, 2:8, 3] = DIRT
    return grid


def caves(seed: int = 0) -> Grid:
    """16 cells a side, all stone: a block that is half eaten away, so that colour tells nothing but direction."""
    rng = np.random.default_rng(seed)
    points = np.moveaxis(np.indices((16, 16, 16)), 0, -1)
    waves = np.sin(points @ rng.normal(0, 0.45, (3, 8)) + rng.uniform(0, 6, 8)).sum(-1)
    return np.where(waves > 0, STONE, AIR)


def _around(size: tuple[int, ...], elevations: NDArray[np.float64]) -> Matrices:
    azimuths = 10 + 137.5 * np.arange(len(elevations))
    return camera.orbit(azimuths, elevations, 1.8 * SCALE * max(size), (0, SCALE * size[1] / 2, 0))


def sphere_views(size: tuple[int, ...], count: int = 24) -> Matrices:
    """From all sides, below included."""
    return _around(size, np.degrees(np.arcsin(np.linspace(-0.9, 0.9, count))))


def ring_views(size: tuple[int, ...], count: int = 24) -> Matrices:
    """From one height."""
    return _around(size, np.full(count, 25.0))


def walking_views(grid: Grid, count: int = 24, seed: int = 0) -> Matrices:
    """From empty cells inside the grid, each looking at some block."""
    rng = np.random.default_rng(seed)
    eyes, targets = (
        rng.choice(np.argwhere(cells), count) + rng.uniform(0.3, 0.7, (count, 3))
        for cells in (grid == AIR, grid != AIR)
    )
    space = blocks.BlockMap.from_grid(grid, SCALE).space
    return camera.look_at(space.to_world(eyes), space.to_world(targets))


def visible_cells(grid: Grid, views: Matrices, projection: Matrices, resolution: tuple[int, int]) -> NDArray[np.bool_]:
    """The blocks that show in at least one pixel."""
    world = blocks.BlockMap.from_grid(grid, SCALE)
    mesh, _ = world.geometry()
    pos = camera.project(mesh.vertices, Cameras(views, world.space, views, projection, resolution).matrices)
    shown = anyrast.rasterize(pos, mesh.triangles, resolution, cull=True, barycentrics=False, depth=False).triangle
    visible = np.zeros(grid.shape, bool)
    visible[tuple(world.positions[mesh.face_blocks[np.unique(shown[shown >= 0]) // 2]].T)] = True
    return visible
