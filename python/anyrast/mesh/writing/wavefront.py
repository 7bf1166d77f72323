"""Writing a mesh as OBJ, with a material library and PNG maps beside it."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast.mesh import descriptions
from anyrast.mesh.colors import srgb_from_linear
from anyrast.mesh.descriptions import BASE, EMISSIVE, METAL, NORMAL, OCCLUSION, Slot
from anyrast.mesh.frames import with_normals
from anyrast.mesh.material import MAP_FIELDS, EncodedTexture, Map, Material, with_base_map
from anyrast.mesh.model import Mesh, flip_v
from anyrast.mesh.mtl_shading import phong_exponent
from anyrast.mesh.textures import Pixels, has_holes, pixels_of
from anyrast.mesh.writing import parts
from anyrast.mesh.writing.parts import LEVELS, Companions, Encoded, Pictures

_SPECULAR: Slot = "extensions", "KHR_materials_specular", "specularColorTexture"
# For each keyword: the end of its file's name, where the map comes from, and its channel there.
MAPS: dict[str, tuple[str, Slot, int | None]] = {
    "map_Kd": ("", BASE, None),
    "map_d": ("_alpha", BASE, 3),
    "map_Bump": ("_normal", NORMAL, None),
    "map_Pr": ("_roughness", METAL, 1),
    "map_Pm": ("_metallic", METAL, 2),
    "map_Ke": ("_emissive", EMISSIVE, None),
    "map_Ks": ("_specular", _SPECULAR, None),
    "map_Ka": ("_occlusion", OCCLUSION, 0),
}
_ROWS_AT_ONCE = 1 << 16
_FAINTEST = 1e-6  # Readers take d 0 for opaque.


def _rows(template: str, values: NDArray[np.number]) -> Iterator[str]:
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = values[start : start + _ROWS_AT_ONCE]
        yield (template + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _material_name(beside: Companions, number: int) -> str:
    return beside.stem + (f"_{number + 1}" if number else "")


def _geometry(mesh: Mesh, beside: Companions) -> bytes:
    mesh = with_normals(mesh)
    assert mesh.normals is not None
    place = "v" + (" %r" if mesh.vertices.dtype == np.float64 else " %.9g") * 3
    lines = [f"mtllib {beside.library.name}\n"]
    if mesh.colors is None:
        lines += _rows(place, mesh.vertices)
    else:
        lines += _rows(place + " %.6g" * 3, np.hstack([mesh.vertices, mesh.colors[:, :3].clip(0, 1)]))
    lines += _rows("vn" + " %.8g" * 3, mesh.normals)
    lines += [] if mesh.uv is None else _rows("vt %.9g %.9g", flip_v(mesh.uv))
    corner = " %d//%d" if mesh.uv is None else " %d/%d/%d"
    for number, faces in parts.material_runs(mesh):
        lines.append(f"usemtl {_material_name(beside, number)}\n")
        lines += _rows("f" + corner * 3, np.repeat(faces + 1, corner.count("%"), 1))
    return "".join(lines).encode()


def _is_turned(map: Map) -> bool:
    return map.uv_transform is not None and bool(map.uv_transform[0][1] or map.uv_transform[1][0])


def _unturned(material: Material) -> tuple[Material, ArrayLike | None]:
    """The format cannot turn a map. But if all are turned alike, this matrix does that to the UVs instead."""
    maps = list(filter(None, material.maps()))
    if not maps or not all(_is_turned(it) and np.array_equal(it.uv_transform, maps[0].uv_transform) for it in maps):  # type: ignore[arg-type]
        return material, None
    base, *others = (it and replace(it, uv_transform=None) for it in material.maps())
    material = replace(material, **dict(zip(MAP_FIELDS, others, strict=True)))  # type: ignore[arg-type]
    return with_base_map(material, base) if base else material, maps[0].uv_transform


def _options(map: Map) -> str:
    clamped = "-clamp on " * (map.boundary == ("clamp", "clamp"))
    if map.uv_transform is None:
        return clamped
    (scale_u, _, u), (_, scale_v, v) = map.uv_transform
    return f"-s {scale_u:g} {scale_v:g} 1 -o {u:g} {1 - scale_v - v:g} 0 {clamped}"


def _statements(
    material: Material, has_uv: bool, pictures: Pictures, decode: Callable[[EncodedTexture], Pixels | None]
) -> Iterator[str]:
    description = descriptions.describe(material)
    if reference := descriptions.base_reference(material):
        descriptions.holder(description, BASE)[BASE[-1]] = reference
    maps, slots = {}, {slot for _, slot, _ in MAPS.values()}
    for slot, reference in descriptions.references(description):
        pixels = decode(reference["index"]) if slot in slots and has_uv and not reference["index"].uv_set else None
        if pixels is None:
            descriptions.lose_map(description, slot)
        else:
            maps[slot] = descriptions.map_of(reference, pixels)
    pbr, glow = description[descriptions.PBR], np.array(description.get("emissiveFactor", [0, 0, 0]))
    metallic, roughness = pbr.get("metallicFactor", 1), pbr.get("roughnessFactor", 1)
    alpha, cutoff, peak = np.clip(material.color[3], 0, 1), material.alpha_cutoff, max(*glow, 1)
    has_alpha_map = cutoff != 0 and BASE in maps and has_holes(maps[BASE].texture)
    values = {
        "Ka": [0, 0, 0],
        "Kd": [1, 1, 1] if BASE in maps else np.clip(material.color[:3], 0, 1),
        "Ks": [0, 0, 0],
        "Ns": [phong_exponent(roughness)],
        "d": [1 if has_alpha_map else max(alpha if cutoff is None else float(alpha >= cutoff), _FAINTEST)],
        "Ke": srgb_from_linear(np.full(3, peak) if EMISSIVE in maps else glow),
        "Pm": [1 if METAL in maps else metallic],
        "Pr": [1 if METAL in maps else roughness],
    }
    levels = {
        "map_Kd": parts.tinted_levels(material.color),
        "map_d": LEVELS * alpha if cutoff is None else LEVELS * alpha >= cutoff,
        "map_Pr": LEVELS * roughness,
        "map_Pm": LEVELS * metallic,
        "map_Ke": parts.tinted(LEVELS[:, None], glow / peak),
        "map_Ka": 1 + (LEVELS - 1) * material.occlusion_strength,
    }
    yield from (" ".join([keyword, *(f"{it:.6g}" for it in numbers)]) for keyword, numbers in values.items())
    for keyword, (ending, slot, channel) in MAPS.items():
        if slot in maps and (keyword != "map_d" or has_alpha_map):
            scale = f"-bm {material.normal_scale:g} " * (slot == NORMAL and material.normal_scale != 1)
            name = pictures.name(ending, maps[slot].texture, channel, levels.get(keyword, LEVELS))
            yield f"{keyword} {scale}{_options(maps[slot])}{name}"


def _left_out(mesh: Mesh) -> list[str]:
    maps = [map for material in mesh.materials for map in material.maps() if map]
    counts_alpha = any(material.alpha_cutoff != 0 for material in mesh.materials)
    lost = parts.beyond_plain_formats(mesh) | {
        "maps that are turned against each other": any(map(_is_turned, maps)),
        "maps that are mirrored, or clamped along one axis": any(
            set(map.boundary) not in ({"wrap"}, {"clamp"}) for map in maps
        ),
        "the vertices' alpha": counts_alpha and mesh.colors is not None and bool(mesh.colors[:, 3].min() < 1),
    }
    return [name for name in lost if lost[name]]


def encode_obj(mesh: Mesh, beside: Companions) -> Encoded:
    materials, matrices = zip(*map(_unturned, mesh.materials or (Material(),)), strict=True)
    mesh = parts.with_moved_uv(replace(mesh, materials=materials), matrices)
    left_out, pictures, decode, lines = _left_out(mesh), Pictures(beside), functools.cache(pixels_of), []
    if mesh.colors is not None:  # Readers let them replace Kd.
        mesh = parts.with_tinted_vertices(mesh, [(*it.color[:3], 1) for it in materials])
    for number, material in enumerate(materials):
        lines.append(f"newmtl {_material_name(beside, number)}")
        lines += _statements(material, mesh.uv is not None, pictures, decode)
    library = {beside.library: "\n".join([*lines, ""]).encode()}
    return Encoded(_geometry(mesh, beside), pictures.encoded() | library, left_out)
