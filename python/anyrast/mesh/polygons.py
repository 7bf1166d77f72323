"""Cutting polygons into triangles, in order."""

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.arrays import places_in_runs

# Clipping ears takes quadratic time. Convex polygons have no limit.
MAX_CONCAVE_CORNERS = 20_000
_STRAIGHT = 1e-6  # A smaller turn, in an outline of unit size, is rounding.

Indices = NDArray[np.integer]


def triangulate(points: NDArray[np.floating], sizes: Indices) -> tuple[Indices, Indices]:
    """Cut polygons, given as their corners' `points` one after another and their `sizes`.

    Returns each triangle's three corners as indices into `points`, and its polygon. Points and lines give none.
    """
    counts = np.maximum(sizes - 2, 0)
    polygon = np.repeat(np.arange(len(sizes)), counts)
    starts, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    step = places_in_runs(counts)
    local = np.stack([0 * step, step + 1, step + 2], 1)
    for size in np.unique(sizes[sizes > 3]):
        chosen = np.flatnonzero(sizes == size)
        outlines = _flattened(points[starts[chosen, None] + np.arange(size)])
        reflex = _turn(np.roll(outlines, 1, 1), outlines, np.roll(outlines, -1, 1)) < -_STRAIGHT
        # A fan from the only reflex corner stays inside.
        rows = first_triangles[chosen, None] + np.arange(size - 2)
        local[rows] = (local[rows] + reflex.argmax(1)[:, None, None]) % size
        fans = outlines[np.arange(len(chosen))[:, None, None], local[rows]]
        folded = (_turn(*np.moveaxis(fans, 2, 0)) < -_STRAIGHT).any(1)
        for index in np.flatnonzero(folded & (size > 4)):  # A quad that still folds crosses itself.
            local[rows[index]] = _clip_ears(outlines[index])
    return local + starts[polygon, None], polygon


def _flattened(polygons: NDArray[np.floating]) -> NDArray[np.floating]:
    """Polygons [P, n, 3] as counter-clockwise outlines [P, n, 2] of about unit size."""
    with np.errstate(all="ignore"):
        local = polygons.astype(np.float64) - polygons[:, :1]
        local /= np.abs(local).max((1, 2), keepdims=True)
        normal = np.cross(local, np.roll(local, -1, 1)).sum(1)
    axis = np.abs(normal).argmax(1)[:, None]
    kept = (axis + np.where(np.take_along_axis(normal, axis, 1) < 0, (2, 1), (1, 2))) % 3
    return np.nan_to_num(np.take_along_axis(local, kept[:, None], 2))


def _turn(a: NDArray[np.floating], b: NDArray[np.floating], c: NDArray[np.floating]) -> NDArray[np.floating]:
    """Positive where the way from a over b to c bends left."""
    ab, ac = b - a, c - a
    return ab[..., 0] * ac[..., 1] - ab[..., 1] * ac[..., 0]


def _clip_ears(outline: NDArray[np.floating]) -> list[tuple[int, int, int]]:
    size = len(outline)
    if size > MAX_CONCAVE_CORNERS:
        raise ValueError(f"a concave face has {size:,} corners, more than the limit of {MAX_CONCAVE_CORNERS:,}")
    before, after = np.roll(np.arange(size), 1), np.roll(np.arange(size), -1)
    remaining = np.ones(size, bool)

    def is_ear(corner: int) -> bool:
        a, b, c = ear = outline[[before[corner], corner, after[corner]]]
        if _turn(a, b, c) < 0:
            return False
        inside = remaining & (_turn(a, b, outline) >= 0) & (_turn(b, c, outline) >= 0) & (_turn(c, a, outline) >= 0)
        # The cut that joins a hole to the outline passes its end points twice.
        return bool((outline[inside, None] == ear).all(2).any(1).all())

    ears = np.array([is_ear(corner) for corner in range(size)])
    triangles = []
    for _ in range(size - 2):
        corner = int(ears.argmax() if ears.any() else remaining.argmax())  # An outline that crosses itself has none.
        left, right = int(before[corner]), int(after[corner])
        triangles.append((left, corner, right))
        after[left], before[right] = right, left
        remaining[corner] = ears[corner] = False
        ears[left], ears[right] = is_ear(left), is_ear(right)
    return triangles
