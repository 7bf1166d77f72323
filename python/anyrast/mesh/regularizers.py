"""What keeps a surface smooth while it is fitted: two losses, and a preconditioner."""

import math
from typing import Any

import numpy as np

from anyrast._arrays import Array, has_tensor, module_of, on_host
from anyrast._core import ArgumentError
from anyrast._operations import LAPLACIAN_LOSS, LARGE_STEPS, NORMAL_CONSISTENCY_LOSS, TOPOLOGY
from anyrast.mesh.arrays import places_in_runs
from anyrast.mesh.geometry import near_origin, unique_edges, weld
from anyrast.ops.rasterize import validate

# Here float32's rounding already leaves twice the default tolerance.
_MOST_STIFFNESS = 10_000


def laplacian_loss(vertices: Array, faces: Array, *, backend: str | None = None) -> Array:
    """Returns the mean squared distance of a vertex from the mean of its neighbours, as one number.

    A neighbour counts once for each face that joins them. Unused vertices, and faces that repeat one, do not count.

    Args:
        vertices: The positions [V, 3], or [N, V, 3] for the mean over several poses.
        faces: The triangles [F, 3]. To reach across seams, pass `weld(vertices)[faces]`.
    """
    out = LAPLACIAN_LOSS.run(backend, vertices=near_origin(vertices), faces=faces)
    return out.result.sum() / (out.totals[..., 3] > 0).sum().clip(1)


def normal_consistency_loss(
    vertices: Array, faces: Array, *, topology: Array = None, backend: str | None = None
) -> Array:
    """Returns the mean of 1 - cos between the normals of faces that share an edge, as one number.

    A face that is wound the wrong way is no fold. One without area counts as flat. Of three or more faces on an edge,
    the two that `anyrast.topology` pairs are compared.

    Args:
        vertices: The positions [V, 3], or [N, V, 3] for the mean over several poses.
        faces: The triangles [F, 3]. To reach across seams, pass `weld(vertices)[faces]`.
        topology: The result of `anyrast.topology(faces)`, which a program with fixed faces can keep to save finding it
            again.
    """
    if topology is None:
        NORMAL_CONSISTENCY_LOSS.check(vertices=vertices, faces=faces, topology=faces)
        topology = TOPOLOGY.run(backend, tri=faces).topology
    out = NORMAL_CONSISTENCY_LOSS.run(backend, vertices=near_origin(vertices), faces=faces, topology=topology)
    return out.result.sum() / out.hinges.sum().clip(1)


class LargeSteps:
    """Spreads each vertex's step over its neighbourhood, so that a mesh moves far without crumpling.

    `steps(values)` is `(I + stiffness * L)^-1 @ values`, where L is the Laplacian of the mesh's edges (Nicolet et al.,
    "Large Steps in Inverse Rendering of Geometry", 2021). Optimize `pull`, which starts at zero, in
    `vertices + steps(pull)`. Vertices at one position count as one, so seams stay closed.

    Args:
        vertices: The positions [V, 3]. Only which of them coincide matters.
        faces: The triangles [F, 3].
        stiffness: A step reaches about the square root of this many edges, and a call's time grows likewise.
        tolerance: The error that a call may leave, as a share of its result.
    """

    def __init__(self, vertices: Array, faces: Array, stiffness: float = 20.0, *, tolerance: float = 1e-3) -> None:
        if not 0 <= stiffness <= _MOST_STIFFNESS:
            raise ArgumentError(f"LargeSteps: stiffness must be from 0 to {_MOST_STIFFNESS}, not {stiffness}")
        if not 0 < tolerance < 1:
            raise ArgumentError(f"LargeSteps: tolerance must be between 0 and 1, not {tolerance}")
        graph = _graph(on_host(vertices), on_host(faces))
        self._graphs: dict[Any, dict[str, Array]] = {None: graph}
        self._graph_for(vertices)

        # The slowest mode is nearly constant, and so sees the mean degree, which is 6 at most in any part of a surface
        # without handles. One more allows for its gathering around vertices of high degree.
        degrees = graph["spans"][:, 2]
        degree = max(6, degrees.sum() / max(np.count_nonzero(degrees), 1)) + 1
        radius = float(stiffness * degree / (1 + stiffness * degree))
        # After k sweeps the error is one over Chebyshev's polynomial T_k(1 / radius).
        sweeps = math.ceil(math.acosh(1 / tolerance) / math.acosh(1 / radius)) if radius > 1e-9 else 1
        self._options: dict[str, Any] = {"stiffness": float(stiffness), "spectral_radius": radius, "sweeps": sweeps}

    def __call__(self, values: Array, *, backend: str | None = None) -> Array:
        """Smooths `values`, [V, 1 to 4]. The matrix is symmetric, so for NumPy this is its own backward pass."""
        return LARGE_STEPS.run(backend, values=values, **self._graph_for(values), **self._options).result

    def _graph_for(self, array: Array) -> dict[str, Array]:
        device = array.device if has_tensor([array]) else None
        if device not in self._graphs:
            torch = module_of(array)
            self._graphs[device] = {name: torch.from_numpy(t).to(device) for name, t in self._graphs[None].items()}
        return self._graphs[device]


def _graph(vertices: np.ndarray, faces: np.ndarray) -> dict[str, np.ndarray]:
    """The tables of src/kernels/geometry/params.h."""
    welded = weld(vertices, backend="cpu")
    validate(faces, len(welded))
    firsts = np.flatnonzero(welded == np.arange(len(welded)))
    # Numbered along a slanting line, a node's neighbours are in the cache whatever the order of the vertices.
    with np.errstate(all="ignore"):
        order = np.argsort(vertices[firsts] @ np.array([0.8, 0.53, 0.27]), kind="stable")
    numbers = np.empty_like(welded)
    numbers[firsts[order]] = np.arange(len(firsts))
    nodes = numbers[welded]
    edges = unique_edges(nodes[faces.astype(np.int32, copy=False)])
    edges = edges[edges[:, 0] != edges[:, 1]]
    degrees = np.bincount(edges.ravel(), minlength=len(firsts))
    rows = (degrees + 2) // 3
    starts = np.cumsum(rows) - rows
    neighbours = np.full(3 * rows.sum(), -1, np.int32)
    by_node = np.argsort(edges.ravel(), kind="stable")
    neighbours[np.repeat(3 * starts, degrees) + places_in_runs(degrees)] = edges.ravel()[by_node ^ 1]
    spans = np.stack([starts, starts + rows, degrees], 1).astype(np.int32)
    return {"nodes": nodes, "spans": spans, "neighbours": neighbours.reshape(-1, 3)}
