"""The calls into the C++ baker."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core, files
from anyrast._arrays import on_host
from anyrast._routes import numpy_route
from anyrast.bake.pictures import Picture
from anyrast.bake.unwrapping import unwrap
from anyrast.mesh import Material, Mesh

# Shares of the surface that may get the mean of several faces' colours: without a warning, and at all.
_QUIET_CONFLICT = 0.001
_MOST_CONFLICT = 0.1


@dataclass(frozen=True, eq=False)
class Baked:
    """What `bake_texture` returns."""

    mesh: Mesh  # the same faces in the same order, with UVs and with the texture as its one material
    texture: NDArray[np.uint8]  # [size, size, 3]; v = 0 is row 0
    seen: NDArray[np.bool_]  # [size, size]: where the colour comes from the pictures, not from the fill
    seen_share: float  # of the surface's area


def _view(index: int, picture: Picture) -> tuple[NDArray[np.uint8], list[float], float]:
    matrix = on_host(picture.matrix).astype(np.float64)
    if matrix.shape != (4, 4):
        raise ValueError(f"bake: pictures[{index}].matrix must have shape [4, 4], but has {list(matrix.shape)}")
    return files.to_uint8(picture.image), matrix.ravel().tolist(), float(picture.weight)


def _report_conflict(share: float) -> None:
    problem = f"bake: the UVs overlap, so {share:.1%} of the surface shares its texels with faces of another colour"
    if share > _MOST_CONFLICT:
        raise ValueError(f"{problem}; unwrap the mesh anew (--unwrap)")
    if share > _QUIET_CONFLICT:
        warnings.warn(f"{problem} and got their mean; unwrapping the mesh anew (--unwrap) avoids that", stacklevel=3)


def bake_texture(
    mesh: Mesh,
    pictures: Sequence[Picture],
    *,
    size: int = 2048,
    margin: float | None = None,
    backend: str | None = None,
    progress: Callable[[str, int, int | None], object] | None = None,
) -> Baked:
    """Texture `mesh` from `pictures`, filling in what none of them shows. A mesh without UVs is unwrapped first.

    Pixels within `margin` of an outline are not used. By default, each picture's own blur decides.
    `progress(step, done, total)` is called before each step; `total` is None while it is not known.
    """
    if not 1 <= size <= _core.max_bake_size:
        raise ValueError(f"bake: size is {size}, but must be from 1 to {_core.max_bake_size}")
    route = numpy_route(backend)
    views = [_view(index, picture) for index, picture in enumerate(pictures)]
    if mesh.uv is None:
        if progress:
            progress("unwrapping", 0, None)
        mesh = unwrap(mesh, size)
    texture, seen, seen_share, conflict_share = _core.bake(
        route, mesh.vertices, mesh.uv, mesh.faces, views, size, margin, progress
    )
    _report_conflict(conflict_share)
    material = Material(texture=np.dstack([texture, np.full_like(seen, 255)]))
    textured = replace(mesh, colors=None, materials=(material,), face_materials=None)
    return Baked(textured, texture, seen.view(np.bool_), seen_share)


def fill_vertex_colors(mesh: Mesh, colors: ArrayLike, seen: ArrayLike) -> NDArray[np.float32]:
    """`colors` [V, 3] where `seen` [V] is true, and elsewhere those colours spread smoothly along the surface."""
    flags = np.ascontiguousarray(seen, np.bool_).view(np.uint8)
    return _core.fill_vertex_colors(numpy_route(), mesh.vertices, mesh.faces, colors, flags)
