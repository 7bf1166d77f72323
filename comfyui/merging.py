"""A file's materials as the one plain material that MESH and TRIMESH can hold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from anyrast import bake, files
from anyrast.bake._native import Progress
from anyrast.mesh import Map, Material, Mesh
from anyrast.mesh.colors import linear_from_srgb, srgb_from_linear
from anyrast.mesh.descriptions import is_see_through
from anyrast.mesh.material import MAP_FIELDS, with_base_map
from anyrast.mesh.textures import channel

_USUAL_SIZE, _LARGEST_SIZE = 2048, 4096
_LEVELS = np.linspace(0, 1, 256)[:, None].repeat(4, 1)


def _with_transformed_uv(mesh: Mesh) -> Mesh:
    """If all maps have one transform, as quantized glTF files do, the UVs take it over."""
    maps = [it for material in mesh.materials for it in filter(None, material.maps())]
    transform: Any = maps[0].uv_transform if maps else None
    if mesh.uv is None or transform is None or not all(np.all(it.uv_transform == transform) for it in maps):
        return mesh

    def untransformed(material: Material) -> Material:
        plain: list[Any] = [it and replace(it, uv_transform=None) for it in material.maps()[1:]]
        return replace(material, uv_transform=None, **dict(zip(MAP_FIELDS, plain, strict=True)))

    uv = (mesh.uv @ transform[:, :2].T + transform[:, 2]).astype(np.float32)
    return replace(mesh, uv=uv, materials=tuple(map(untransformed, mesh.materials)))


def _is_plain(mesh: Mesh) -> bool:
    tiles = mesh.uv is not None and (mesh.uv.min() < 0 or mesh.uv.max() > 1)
    return len(mesh.materials) <= 1 and not any(
        it.uv_transform is not None or it.uv_set or (tiles and it.boundary != ("wrap", "wrap"))
        for material in mesh.materials
        for it in filter(None, material.maps())
    )


def _mapped(given: Map | None, change: Callable[[Any], Any]) -> Map:
    """With a function applied to each of its channels, as rows of RGBA in [0, 1]. No map counts as white."""
    given = given or Map(np.full((1, 1, 4), 255, np.uint8))
    tables, size = files.to_uint8(change(_LEVELS)).T, given.texture.shape[:2]
    planes = [table[channel(given.texture, index, size)] for index, table in enumerate(tables)]
    return replace(given, texture=np.dstack(planes))


def _alike(material: Material, everyone: tuple[Material, ...]) -> Material:
    """With factors that all of them can share. What differs goes into its maps."""
    base, metal, normal, occlusion, emission, *_ = material.maps()
    fading = [it for it in everyone if is_see_through(it)]
    shared = Material(
        color=(*material.color[:3], 1.0),
        alpha_cutoff=0.0 if not fading else None if any(it.alpha_cutoff is None for it in fading) else 0.5,
        metallic=1.0,
        roughness=1.0,
        metallic_roughness_map=_mapped(metal, lambda it: it * [1, material.roughness, material.metallic, 1]),
        normal_map=normal,
        normal_scale=material.normal_scale,
        occlusion_map=occlusion and _mapped(occlusion, lambda it: 1 + material.occlusion_strength * (it - 1)),
        double_sided=any(it.double_sided for it in everyone),
        unlit=all(it.unlit for it in everyone),
    )
    if brightest := max(max(it.emission) for it in everyone):
        share = [*(value / brightest for value in material.emission), 1]
        glow = _mapped(emission, lambda it: srgb_from_linear(linear_from_srgb(it) * share))
        shared = replace(shared, emission=(brightest,) * 3, emission_map=glow)

    def with_final_alpha(rows: Any) -> Any:
        alpha, cutoff = rows[:, 3] * material.color[3], material.alpha_cutoff
        return np.column_stack([rows[:, :3], alpha if cutoff is None else alpha >= cutoff])

    return with_base_map(shared, _mapped(base, with_final_alpha))


def with_one_material(mesh: Mesh, progress: Progress) -> Mesh:
    """Several materials, or maps that are moved or clamped, are drawn again on new UVs."""
    mesh = _with_transformed_uv(mesh)
    if _is_plain(mesh):
        return mesh
    sides = [max(it.texture.shape[:2]) for material in mesh.materials for it in filter(None, material.maps())]
    if len(mesh.materials) > 1:
        uv = np.zeros((len(mesh.vertices), 2), np.float32) if mesh.uv is None else mesh.uv
        mesh = replace(mesh, uv=uv, materials=tuple(_alike(it, mesh.materials) for it in mesh.materials))
    size = min(max([_USUAL_SIZE, *sides]), _LARGEST_SIZE)
    return bake.bake_texture(mesh, size=size, unwrap=True, progress=progress).mesh
