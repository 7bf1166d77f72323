"""Steps on rows of numbers that NumPy has no call for."""

import numpy as np
from numpy.typing import NDArray


def distinct_rows(rows: NDArray[np.number]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first row of each group of equal rows, in sorted order, and each row's group. Far faster than np.unique."""
    order = np.lexsort(rows.T[::-1]).astype(np.int32)
    ordered = rows[order]
    starts = np.ones(len(order), bool)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(1)
    group = np.empty(len(order), np.int32)
    group[order] = np.cumsum(starts) - 1
    return order[starts], group


def places_in_runs(lengths: NDArray[np.integer]) -> NDArray[np.integer]:
    """0, 1, ... counted afresh in each run: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def unit_vectors(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Vectors scaled to length 1 along the last axis; zero where they have no direction."""
    length = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.divide(vectors, length, out=np.zeros(vectors.shape, np.float32), where=(length > 0) & (length < np.inf))
