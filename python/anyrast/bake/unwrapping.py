"""New UVs for a mesh."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast._routes import numpy_route
from anyrast.bake._native import Progress
from anyrast.bake.descriptions import without_texture
from anyrast.mesh.descriptions import describe, lose_map, references, with_description
from anyrast.mesh.model import Material, Mesh, at_vertices
from anyrast.mesh.stored import as_stored


@dataclass(frozen=True, eq=False)
class Atlas:
    """What `uv_atlas` returns. A vertex on a seam becomes one new vertex for each side."""

    uv: NDArray[np.float32]
    """The texture coordinates [N, 2] of the new vertices, in [0, 1]."""
    faces: NDArray[np.int32]
    """The same faces [F, 3] in the same order, as indices of the new vertices."""
    vertex_map: NDArray[np.int32]
    """The index [N] of the old vertex that each new one is a copy of."""
    charts: int
    """The number of pieces that the surface was cut into."""
    padding: float
    """The least distance between two charts, in texels."""


def uv_atlas(mesh: Mesh, size: int = 2048, *, progress: Progress | None = None) -> Atlas:
    """Returns UVs in which no two faces overlap, with the charts spaced for a texture of `size` texels a side."""
    if not 1 <= size <= _core.max_atlas_size:
        raise ValueError(f"unwrap: size is {size}, but must be from 1 to {_core.max_atlas_size}")
    atlas = Atlas(*_core.unwrap(numpy_route(), mesh.centered()[0].vertices, mesh.faces, size, progress))
    if atlas.padding < _core.least_chart_padding:
        warnings.warn(
            f"unwrap: {atlas.charts:,} charts lie only {atlas.padding:.1f} texels apart in a texture of {size}, "
            "so their colours will mix; use a larger size, or decimate the mesh",
            stacklevel=2,
        )
    return atlas


def _without_textures(material: Material) -> Material:
    description = describe(material)
    for slot, _ in references(description):
        lose_map(description, slot)
    return with_description(without_texture(material), description)


def unwrap(mesh: Mesh, size: int = 2048, *, progress: Progress | None = None) -> Mesh:
    """Returns the mesh with the UVs of `uv_atlas`, and with the same faces in the same order.

    Its materials have no textures, which were for the old UVs. `bake_texture(mesh, unwrap=True)` draws them again.
    """
    mesh = as_stored(mesh, "unwrap")
    atlas = uv_atlas(mesh, size, progress=progress)
    materials = tuple(map(_without_textures, mesh.materials))
    return replace(
        at_vertices(mesh, atlas.vertex_map), faces=atlas.faces, uv=atlas.uv, tangents=None, materials=materials
    )


def needs_redrawing(mesh: Mesh, *, decimated: bool) -> bool:
    """Whether `unwrap`, after `decimate` or alone, would lose something of how the mesh is coloured."""
    if decimated and (mesh.colors is not None or len(mesh.materials) > 1):
        return True
    return mesh.uv is not None and any(it.texture is not None or any(references(describe(it))) for it in mesh.materials)
