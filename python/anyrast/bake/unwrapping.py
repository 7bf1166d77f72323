"""New UVs for a mesh, from xatlas."""

from dataclasses import replace

import numpy as np

from anyrast.mesh.model import Mesh, at_vertices

# xatlas drops faces below a fixed area, so it gets every mesh at this size.
_EXTENT = 1000


def unwrap(mesh: Mesh, size: int = 2048) -> Mesh:
    """The same faces, in the same order, with new UVs whose charts are spaced for a texture of `size` a side."""
    try:
        import xatlas
    except ImportError as error:
        raise ImportError("the mesh needs UVs, and unwrapping it needs xatlas: pip install xatlas") from error
    if not np.isfinite(mesh.vertices).all() or not mesh.face_normals().any():
        raise ValueError("unwrap: the mesh must have finite coordinates and a face with an area")

    used, faces = np.unique(mesh.welded_faces(), return_inverse=True)
    points = mesh.vertices[used].astype(np.float64)
    points = (points - points.min(0)) * (_EXTENT / np.ptp(points, axis=0).max())
    packing = xatlas.PackOptions()
    packing.resolution = size
    packing.padding = max(2, size // 512)
    atlas = xatlas.Atlas()
    atlas.add_mesh(points.astype(np.float32), faces.reshape(-1, 3).astype(np.uint32))
    atlas.generate(pack_options=packing)
    _, uv_faces, uv = atlas[0]
    # xatlas leaves no gap at the border, across which a repeating texture's charts would mix.
    uv = (uv * size + packing.padding) / (size + 2 * packing.padding)

    # Vertices stay apart wherever they were apart before, so that creases keep their normals.
    pairs, new_faces = np.unique(mesh.faces.astype(np.int64) * len(uv) + uv_faces, return_inverse=True)
    old, mapped = np.divmod(pairs, len(uv))
    return replace(at_vertices(mesh, old), faces=new_faces.reshape(-1, 3).astype(np.int32), uv=uv[mapped])
