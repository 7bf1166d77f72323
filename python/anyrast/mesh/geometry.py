"""Normals, tangents and edges of meshes that change at each step, as arrays or as tensors on their own device."""

from typing import Any

import numpy as np

from anyrast._arrays import Array, has_tensor, module_of
from anyrast._operations import UNIQUE_EDGES, VERTEX_NORMALS, VERTEX_TANGENTS, WELD
from anyrast._routes import check_kind


def near_origin(vertices: Array) -> Array:
    """Survey coordinates, which come as NumPy's float64, moved to where the engine's float32 keeps their detail."""
    if not isinstance(vertices, np.ndarray) or vertices.dtype != np.float64 or vertices.ndim < 2 or vertices.size == 0:
        return vertices
    return vertices - np.median(np.where(np.isfinite(vertices), vertices, 0), axis=-2, keepdims=True)


def weld(vertices: Array, *, backend: str | None = None) -> Array:
    """Returns, as int32 [V], the index of the first of `vertices` [V, 3] that is at the same position as each.

    `weld(vertices)[faces]` is connected across UV seams and between the separate triangles of an STL file.
    """
    return WELD.run(backend, vertices=near_origin(vertices)).welded


def vertex_normals(vertices: Array, faces: Array, welded: Array = None, *, backend: str | None = None) -> Array:
    """Returns smooth unit normals in the shape of `vertices`: the area-weighted mean of the faces at each vertex.

    A vertex without a face that has area gets zero. A face with a corner that is not finite is left out.

    Args:
        vertices: The positions [V, 3], or [N, V, 3] for several poses.
        faces: The triangles [F, 3], counter-clockwise when seen from outside.
        welded: The result [V] of `weld`. Vertices with the same number share a normal, which makes it smooth across
            seams.
    """
    return VERTEX_NORMALS.run(backend, vertices=near_origin(vertices), faces=faces, welded=welded).result


def vertex_tangents(vertices: Array, faces: Array, uv: Array, normals: Array, *, backend: str | None = None) -> Array:
    """Returns the tangents [V, 4] or [N, V, 4] that normal maps need, as in glTF.

    The first three values are a unit vector at right angles to the normal, along which u grows. The fourth is 1, or -1
    where the texture is mirrored, so that `w * cross(normal, tangent)` points up the picture. Faces count by their
    area in the texture. Where the UVs give no direction, one is chosen.

    Args:
        vertices: The positions [V, 3], or [N, V, 3] for several poses.
        faces: The triangles [F, 3].
        uv: The texture coordinates [V, 2].
        normals: The vertices' normals, in the shape of `vertices`.
    """
    return VERTEX_TANGENTS.run(backend, vertices=near_origin(vertices), faces=faces, uv=uv, normals=normals).result


def unique_edges(faces: Array, *, return_inverse: bool = False) -> Any:
    """Returns each edge [E, 2] once, with its lower end first and in sorted order, as `torch.unique(dim=0)` would.

    Their number depends on the data, so this waits for a GPU. Results are int64 for an int64 tensor, and else int32.

    Args:
        faces: Triangles [F, 3], or pairs of indices [F, 2]. A face that repeats a vertex has an edge from it to itself.
        return_inverse: Whether to also return each side's row in the edges. That is [F, 3] for triangles, where side k
            leaves corner k, and [F] for pairs.
    """
    if has_tensor([faces]) and not _is_eager_on_host(faces):
        edges, inverse = _edges_by_pytorch(faces)
    else:
        out = UNIQUE_EDGES.run("cpu", faces=faces)
        edges, inverse = out.edges[: int(out.count[0])], out.inverse
    if np.shape(faces)[1] == 3:
        inverse = inverse.reshape(-1, 3)
    if has_tensor([faces]):
        torch = module_of(faces)
        dtype = torch.int64 if faces.dtype == torch.int64 else torch.int32
        return (edges.to(dtype), inverse.to(dtype)) if return_inverse else edges.to(dtype)
    return (edges, inverse) if return_inverse else edges


def _is_eager_on_host(faces: Array) -> bool:
    from anyrast._torch.tracing import is_compiling

    return faces.device.type == "cpu" and not is_compiling()


def _edges_by_pytorch(faces: Array) -> tuple[Array, Array]:
    """With both ends in one number, `unique` is a plain sort on the device."""
    torch = module_of(faces)
    UNIQUE_EDGES.check(faces=faces)
    is_float = faces.is_floating_point()
    check_kind("unique_edges: faces", "int32", faces.dtype, is_float, not is_float)
    ends = faces.long()
    first, second = (ends, ends.roll(-1, 1)) if faces.shape[1] == 3 else ends.unbind(1)
    keys = torch.minimum(first, second) * 2**32 + torch.maximum(first, second)
    keys, inverse = torch.unique(keys.flatten(), return_inverse=True)
    return torch.stack([keys >> 32, keys & (2**32 - 1)], 1), inverse
