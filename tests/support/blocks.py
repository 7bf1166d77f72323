"""The editor's rules for block worlds, written out a second time, and a float64 renderer that follows them."""

import importlib.util
from pathlib import Path

import numpy as np

_spec = importlib.util.spec_from_file_location("block_scenes", Path(__file__).parents[2] / "bench" / "block_scenes.py")
scenes = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(scenes)

SKY = np.array([0.53, 0.81, 0.92])
PALETTE = (
    np.array(
        [
            [0, 0, 0, 0, 0, 0, 0, 0, 0],
            [34, 68, 36, 40, 30, 16, 45, 58, 30],
            [42, 32, 20, 38, 26, 16, 40, 30, 18],
            [58, 60, 64, 55, 57, 60, 56, 58, 62],
            [78, 68, 50, 72, 60, 42, 74, 63, 45],
            [92, 94, 96, 90, 92, 94, 88, 90, 93],
            [88, 82, 60, 86, 78, 56, 87, 80, 58],
            [22, 40, 66, 20, 34, 60, 20, 38, 64],
        ]
    ).reshape(8, 3, 3)
    / 100
)
NORMALS = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
SLOTS = [2, 2, 0, 1, 2, 2]
GAINS = np.array(
    [
        [0.57112, 0.63135, 0.62429],
        [0.19525, 0.26675, 0.286],
        [1.09023, 1.22027, 1.22486],
        [0.099, 0.088, 0.066],
        [0.66509, 0.72250, 0.70886],
        [0.19525, 0.26675, 0.286],
    ]
)


def _digits(rows):
    return np.array([[list(map(int, word)) for word in row.split()] for row in rows.split(",")])


CORNERS = _digits(
    "100 110 111 101, 000 001 011 010, 010 011 111 110, 000 100 101 001, 001 101 111 011, 000 010 110 100"
)
UVS = _digits("01 00 10 11, 11 01 00 10, 01 00 10 11, 00 10 11 01, 01 11 10 00, 11 10 00 01")


def exposed_faces(solid):
    """The cell and the side of each face whose next cell is empty or off the grid."""
    padded = np.pad(solid, 1)
    cells = np.argwhere(solid)
    block, side = np.nonzero(~padded[tuple(np.moveaxis(cells[:, None] + NORMALS + 1, -1, 0))])
    return cells[block], side


def to_world(points, size, scale=2.0):
    return scale * (points - np.array([size[0] / 2, 0, size[2] / 2]))


def crossings(size, view, projection, resolution, scale=2.0):
    """Where each pixel's ray enters every cell: the distance, or infinity, and the side. Both are [pixels, cells].

    A distance of 0 is at z/w = 0, where the editor cuts, and of 1 at the far plane. The ends come third.
    """
    height, width = resolution
    row, column = np.indices(resolution).reshape(2, -1) + 0.5
    inverse = np.linalg.inv(np.float64(projection) @ np.float64(view))
    ends = []
    for z in (0, 1):
        points = np.stack([2 * column / width - 1, 1 - 2 * row / height, 0 * row + z, 0 * row + 1], 1) @ inverse.T
        ends.append(points[:, :3] / points[:, 3:])
    origin, direction = ends[0][:, None], (ends[1] - ends[0])[:, None]
    low = to_world(np.indices(size).reshape(3, -1).T, size, scale)
    first, second = (low - origin) / direction, (low + scale - origin) / direction
    entries, leaving = np.minimum(first, second), np.maximum(first, second).min(2)
    entry, axis = entries.max(2), entries.argmax(2)
    side = 2 * axis + (np.take_along_axis(direction[:, 0], axis, 1) > 0)
    return np.where((entry < leaving) & (entry > 0) & (entry < 1), entry, np.inf), side, ends


def reference_render(solid, weights, view, projection, resolution, scale=2.0):
    """RGBA [4, H, W], depth [H, W] and normals [3, H, W] of a grid with material `weights` [X, Y, Z, 8]."""
    distance, side, (near, far) = crossings(solid.shape, view, projection, resolution, scale)
    exposed = np.zeros((*solid.shape, 6), bool)
    cells, sides = exposed_faces(solid)
    exposed[(*cells.T, sides)] = True
    distance = np.where(exposed.reshape(-1, 6)[np.arange(solid.size), side], distance, np.inf)
    pixels, cell = np.arange(len(distance)), distance.argmin(1)
    hit, side = np.isfinite(distance[pixels, cell])[:, None], side[pixels, cell]
    albedo = np.einsum("pm,mpc->pc", weights.reshape(-1, 8)[cell], PALETTE[:, np.take(SLOTS, side)])
    point = near + np.where(hit, distance[pixels, cell][:, None], 0) * (far - near)
    clip = np.c_[point, np.ones(len(point))] @ (np.float64(projection) @ np.float64(view)).T
    images = np.c_[np.where(hit, albedo * GAINS[side], SKY), hit], clip[:, 2:3] / clip[:, 3:] * hit, NORMALS[side] * hit
    return [image.T.reshape(-1, *resolution) for image in images]


def share_alike(image, reference, tolerance=1e-4):
    """Of the pixels of [..., C, H, W]. A centre within the rasterizer's 1/256 pixel of an edge may fall either way."""
    image, reference = (np.asarray(a.detach().cpu() if hasattr(a, "detach") else a) for a in (image, reference))
    return (np.abs(image - reference) <= tolerance).all(-3).mean()
