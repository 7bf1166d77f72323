"""Textures for materials. An atlas is float32 [M, 3, h, w, 3]: material, slot, row, column, RGB."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast import files
from anyrast.blocks.materials import MATERIALS, SLOTS, Materials, Palette

MAX_TILE_SIDE = 1024


def procedural_atlas(
    materials: Materials = MATERIALS, size: int = 16, *, contrast: float = 0.12, seed: int = 0
) -> NDArray[np.float32]:
    """Makes an atlas [M, 3, size, size, 3] of speckled tiles whose means are the palette's colours."""
    if not 1 <= size <= MAX_TILE_SIDE:
        raise ValueError(f"procedural_atlas: size must be from 1 to {MAX_TILE_SIDE}, not {size}")
    colors = Palette.of(materials).colors
    noise = np.random.default_rng(seed).uniform(-1, 1, (len(colors), 3, size, size, 1))
    return (colors[:, :, None, None] * (1 + contrast * (noise - noise.mean((2, 3), keepdims=True)))).astype(np.float32)


def tile_files(folder: files.StrPath, palette: Palette) -> dict[tuple[int, int], Path]:
    """The file of each (material, slot) that has one."""
    paths = {path.name.casefold(): path for path in sorted(Path(folder).iterdir())}
    return {
        (index, slot): path
        for index, name in enumerate(palette.names)
        for slot, suffix in enumerate(SLOTS)
        if (path := paths.get(f"{name}_{suffix}.png".casefold()) or paths.get(f"{name}.png".casefold()))
    }


def load_atlas(folder: files.StrPath, materials: Materials = MATERIALS) -> NDArray[np.float32]:
    """Reads an atlas [M, 3, h, w, 3] from a folder of tiles.

    A material takes NAME_top.png, NAME_bottom.png and NAME_side.png, or else NAME.png, in any letter case. The
    palette's colour shows where there is no file and through transparency. Small tiles are enlarged.
    """
    palette = Palette.of(materials)
    tiles = {}
    for place, path in tile_files(folder, palette).items():
        tile = tiles[place] = files.read_image(path, max_pixels=MAX_TILE_SIDE**2)
        if tile.shape[0] != tile.shape[1]:
            raise ValueError(f"{path}: a tile must be square, not {tile.shape[1]}x{tile.shape[0]}")
    if not tiles:
        raise ValueError(f"{folder}: has no picture named for a material, such as {palette.names[-1]}.png")
    size = max(map(len, tiles.values()))
    atlas = np.tile(palette.colors[:, :, None, None], (1, 1, size, size, 1))
    for place, tile in tiles.items():
        nearest = (2 * np.arange(size) + 1) * len(tile) // (2 * size)
        rgba = tile[nearest][:, nearest] / np.float32(255)
        atlas[place] = rgba[..., :3] * rgba[..., 3:] + atlas[place] * (1 - rgba[..., 3:])
    return atlas
