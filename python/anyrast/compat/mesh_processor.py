"""Drop-in for Hunyuan3D's vertex inpainting: `mesh_processor` in 2.0, `mesh_inpaint_processor` in 2.1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core
from anyrast._routes import numpy_route

__all__ = ["meshVerticeColor", "meshVerticeInpaint"]

_DTYPES = (np.float32, np.uint8, np.float32, np.float32, np.int32, np.int32)


def _converted(*arrays: ArrayLike) -> tuple[Any, Any, Any, Any, Any, Any]:
    converted: Any = [np.ascontiguousarray(array, dtype) for array, dtype in zip(arrays, _DTYPES, strict=True)]
    return converted


def meshVerticeInpaint(
    texture: ArrayLike,
    mask: ArrayLike,
    vtx_pos: ArrayLike,
    vtx_uv: ArrayLike,
    pos_idx: ArrayLike,
    uv_idx: ArrayLike,
    method: str = "smooth",
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Spreads colours along edges, and returns a new `(texture, mask)` that has each vertex that they reach."""
    if method not in ("smooth", "forward"):
        raise ValueError(f"meshVerticeInpaint: method must be 'smooth' or 'forward', not {method!r}")
    return _core.inpaint_vertices(
        numpy_route(), *_converted(texture, mask, vtx_pos, vtx_uv, pos_idx, uv_idx), method == "forward"
    )


def meshVerticeColor(
    texture: ArrayLike,
    mask: ArrayLike,
    vtx_pos: ArrayLike,
    vtx_uv: ArrayLike,
    pos_idx: ArrayLike,
    uv_idx: ArrayLike,
    method: str = "smooth",
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Returns each vertex's colour, and where it came from: 0 for nowhere, 1 for the texture, 2 for its neighbours."""
    if method != "smooth":
        raise ValueError(f"meshVerticeColor: method must be 'smooth', not {method!r}")
    return _core.color_vertices(numpy_route(), *_converted(texture, mask, vtx_pos, vtx_uv, pos_idx, uv_idx), False)
