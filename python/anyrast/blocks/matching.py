"""Finding the material that looks most like a colour."""

import numpy as np
from numpy.typing import NDArray

from anyrast.blocks.materials import Palette
from anyrast.blocks.space import SIDE_SLOTS
from anyrast.mesh.colors import linear_from_srgb

# Björn Ottosson's Oklab: linear sRGB to cone responses, and their cube roots to lightness and two opponent axes.
_TO_CONES = [
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
]
_TO_LAB = [
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
]
_DISTANCES_AT_ONCE = 1 << 20


def oklab(srgb: NDArray[np.floating]) -> NDArray[np.float64]:
    """Colours [..., 3] in a space whose distances follow perceived differences."""
    linear = linear_from_srgb(srgb.clip(0, 1).astype(np.float64))
    return np.cbrt(linear @ np.transpose(_TO_CONES)) @ np.transpose(_TO_LAB)


def nearest_materials(
    colors: NDArray[np.floating], open_sides: NDArray[np.uint8], palette: Palette
) -> NDArray[np.intp]:
    """For each block, the solid material with the least squared distance to its colour, over its open sides.

    `open_sides` has a bit for each side. All six count for a block that has none.
    """
    solids = np.array(palette.solids)
    sides = oklab(palette.colors[solids])[:, SIDE_SLOTS]
    is_open = np.arange(64)[:, None] >> np.arange(6) & 1
    is_open[0] = 1
    nearest = np.empty(len(colors), np.intp)
    step = max(1, _DISTANCES_AT_ONCE // (6 * len(solids)))
    for start in range(0, len(colors), step):
        part = slice(start, start + step)
        weights = is_open[open_sides[part]]
        weighted = (weights[..., None] * oklab(colors[part])[:, None]).reshape(-1, 18)
        # |side - colour|² without |colour|², which is the same for every material.
        nearest[part] = (weights @ (sides**2).sum(2).T - 2 * weighted @ sides.reshape(-1, 18).T).argmin(1)
    return solids[nearest]
