"""Between a `Material` and its description: glTF's JSON, with an `EncodedTexture` as each reference's "index".

A description's `emissiveFactor` includes the strength, and so may be above 1.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.material import EncodedTexture, Map, Material
from anyrast.mesh.textures import Pixels, has_holes, with_alpha

Json = dict[str, Any]
Slot = tuple[str, ...]  # the keys that lead to a member

PBR = "pbrMetallicRoughness"
TRANSFORM, UNLIT, STRENGTH = "KHR_texture_transform", "KHR_materials_unlit", "KHR_materials_emissive_strength"
_GLASS, _CLOTH = ("extensions", "KHR_materials_transmission"), ("extensions", "KHR_materials_sheen")
BASE, METAL = (PBR, "baseColorTexture"), (PBR, "metallicRoughnessTexture")
NORMAL, OCCLUSION, EMISSIVE = ("normalTexture",), ("occlusionTexture",), ("emissiveTexture",)
TRANSMISSION = (*_GLASS, "transmissionTexture")
SHEEN, SHEEN_ROUGHNESS = (*_CLOTH, "sheenColorTexture"), (*_CLOTH, "sheenRoughnessTexture")
MAP_SLOTS: dict[str, Slot] = {
    "metallic_roughness_map": METAL,
    "normal_map": NORMAL,
    "occlusion_map": OCCLUSION,
    "emission_map": EMISSIVE,
    "transmission_map": TRANSMISSION,
    "sheen_map": SHEEN,
}
NEAREST = 9728
WRAPS = {"wrap": 10497, "clamp": 33071, "mirror": 33648}


class _Factor(NamedTuple):
    slot: Slot
    default: float | list[float]  # glTF's
    range: tuple[float, float] = (0, 1)


_LARGEST = float(np.finfo(np.float32).max)
_FACTORS = {
    "metallic": _Factor((PBR, "metallicFactor"), 1),
    "roughness": _Factor((PBR, "roughnessFactor"), 1),
    "normal_scale": _Factor((*NORMAL, "scale"), 1, (-_LARGEST, _LARGEST)),
    "occlusion_strength": _Factor((*OCCLUSION, "strength"), 1),
    "emission": _Factor(("emissiveFactor",), [0, 0, 0], (0, _LARGEST)),
    "transmission": _Factor((*_GLASS, "transmissionFactor"), 0),
    "sheen": _Factor((*_CLOTH, "sheenColorFactor"), [0, 0, 0]),
    "sheen_roughness": _Factor((*_CLOTH, "sheenRoughnessFactor"), 0),
}
# These maps say where there is any, and their factors would cover the whole surface without them.
_MASKS: dict[Slot, str] = {METAL: "metallic", EMISSIVE: "emission", TRANSMISSION: "transmission", SHEEN: "sheen"}


def copied(value: Any) -> Any:
    """All but the textures."""
    return {key: copied(member) for key, member in value.items()} if isinstance(value, dict) else value


def references(description: Json, above: Slot = ()) -> Iterator[tuple[Slot, Json]]:
    for key, member in list(description.items()):
        if isinstance(member, dict) and isinstance(member.get("index"), EncodedTexture):
            yield (*above, key), member
        elif isinstance(member, dict):
            yield from references(member, (*above, key))


def holder(description: Json, slot: Slot) -> Json:
    """The object that has the slot's last key. It is made if it is not there."""
    for key in slot[:-1]:
        description = description.setdefault(key, {})
    return description


def member_at(description: Any, slot: Slot) -> Any:
    """None if it is not there."""
    for key in slot:
        description = description.get(key) if isinstance(description, dict) else None
    return description


def discard(description: Json, slot: Slot) -> None:
    (member_at(description, slot[:-1]) or {}).pop(slot[-1], None)


def lose_map(description: Json, slot: Slot) -> None:
    """Go on without a map, and without the metal, glow, glass or sheen whose places it showed."""
    discard(description, slot)
    if slot in _MASKS:
        factor = _FACTORS[_MASKS[slot]]
        holder(description, factor.slot)[factor.slot[-1]] = np.zeros_like(factor.default).tolist()


def transform_of(reference: Json) -> Json:
    return reference.get("extensions", {}).get(TRANSFORM, {})


def uv_matrix(transform: Json) -> NDArray[np.float32]:
    (scale_u, scale_v), (offset_u, offset_v) = transform.get("scale", (1, 1)), transform.get("offset", (0, 0))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    rows = [[cos * scale_u, sin * scale_v, offset_u], [-sin * scale_u, cos * scale_v, offset_v]]
    return np.nan_to_num(np.array(rows, np.float32))


def transform_for(matrix: NDArray[np.floating]) -> Json:
    """The inverse of `uv_matrix`, if the matrix has no shear."""
    (a, b, u), (c, d, v) = np.asarray(matrix, float).tolist()
    turn = math.atan2(-c, a) if b or c else 0.0
    cos, sin = math.cos(turn), math.sin(turn)
    return {"offset": [u, v], "rotation": turn, "scale": [cos * a - sin * c, sin * b + cos * d]}


def map_of(reference: Json, pixels: Pixels) -> Map:
    texture, transform = reference["index"], transform_of(reference)
    names = {code: name for name, code in WRAPS.items()}
    along_u, along_v = (names.get(texture.sampler.get(key), "wrap") for key in ("wrapS", "wrapT"))
    is_pixelated = texture.sampler.get("magFilter") == NEAREST
    matrix = uv_matrix(transform) if transform else None
    return Map(
        pixels if pixels.ndim == 3 else pixels[..., None], (along_u, along_v), matrix, is_pixelated, texture.uv_set
    )


def decoded_map(reference: Json) -> Map | None:
    """None if its texture has no pixels."""
    return None if reference["index"].pixels is None else map_of(reference, reference["index"].pixels)


def reference_to(picture: Map | Pixels, name: str, said: Json | None = None) -> Json:
    """`said` is the file's reference, whose contents will be written again if they still give these pixels."""
    map = picture if isinstance(picture, Map) else Map(picture)
    old = said["index"] if said else EncodedTexture(None, name, {})
    sampler = {key: WRAPS[it] for key, it in zip(("wrapS", "wrapT"), map.boundary, strict=True) if it != "wrap"}
    sampler |= {"magFilter": NEAREST} if map.pixelated else {}
    sampler |= {"minFilter": old.sampler["minFilter"]} if "minFilter" in old.sampler else {}
    reference: Json = {"index": EncodedTexture(old.source, old.name, sampler, map.uv_set, map.texture)}
    if map.uv_transform is not None:
        reference["extensions"] = {TRANSFORM: transform_for(map.uv_transform)}
    return reference


def base_reference(material: Material) -> Json | None:
    """The base colour's texture, as the other maps are described."""
    map, said = material.maps()[0], dict(references(material.gltf or {})).get(BASE)
    said = said or {"index": EncodedTexture(material.file, "base colour", {})}
    return None if map is None else reference_to(map, "base colour", said)


def _value(given: Any, factor: _Factor) -> Any:
    numbers = np.nan_to_num(np.asarray(given, float).squeeze()).clip(*factor.range)
    return np.broadcast_to(numbers, np.shape(factor.default)).tolist()


def describe(material: Material) -> Json:
    """All of a material but its base colour and alpha. `gltf` adds only what no field says."""
    description: Json = copied(material.gltf) if material.gltf is not None else {PBR: {"metallicFactor": 0.0}}
    said = dict(references(description))
    slot: Slot
    for slot in (BASE, (PBR, "baseColorFactor"), ("alphaMode",), ("alphaCutoff",), ("doubleSided",)):
        discard(description, slot)
    for slot in (*MAP_SLOTS.values(), _GLASS, _CLOTH, ("extensions", UNLIT), ("extensions", STRENGTH)):
        discard(description, slot)
    description.setdefault(PBR, {})
    for (name, slot), map in zip(MAP_SLOTS.items(), material.maps()[1:], strict=True):
        if map is not None:
            for each in [slot, SHEEN_ROUGHNESS] if slot == SHEEN and has_holes(map.texture) else [slot]:
                holder(description, each)[each[-1]] = reference_to(map, name, said.get(each))
    for name, factor in _FACTORS.items():
        value, owner = _value(getattr(material, name), factor), factor.slot[:-1]
        has_place = owner not in (NORMAL, OCCLUSION) or owner[0] in description
        if has_place and (value != factor.default or member_at(description, factor.slot) is not None):
            holder(description, factor.slot)[factor.slot[-1]] = value
    if material.double_sided:
        description["doubleSided"] = True
    if material.unlit:
        description.setdefault("extensions", {})[UNLIT] = {}
    return {key: member for key, member in description.items() if key != "extensions" or member}


def _sheen_map(color: Map | None, roughness: Map | None, derive: Callable[..., Pixels]) -> Map | None:
    """glTF's two as one, with roughness in its alpha. Both are read as the colour is."""
    if color is None:
        return roughness and replace(roughness, texture=derive(with_alpha, None, roughness.texture))
    if color.texture is (roughness and roughness.texture) or (roughness is None and not has_holes(color.texture)):
        return color
    return replace(color, texture=derive(with_alpha, color.texture, roughness and roughness.texture))


def with_description(
    material: Material,
    description: Json,
    read: Callable[[Json], Map | None] = decoded_map,
    derive: Callable[..., Pixels] = lambda make, *pictures: make(*pictures),
) -> Material:
    """The material with all but its base colour and alpha from `description`.

    `read` gives a reference's map, or None if it is lost. `derive(make, *pictures)` may remember what it made.
    """
    description = copied(description)
    given = dict(references(description))
    maps = {slot: read(given[slot]) for slot in (*MAP_SLOTS.values(), SHEEN_ROUGHNESS) if slot in given}
    for slot in (slot for slot, map in maps.items() if map is None):
        lose_map(description, slot)
    maps[SHEEN] = _sheen_map(maps.get(SHEEN), maps.get(SHEEN_ROUGHNESS), derive)
    fields: Json = {name: maps.get(slot) for name, slot in MAP_SLOTS.items()}
    for name, factor in _FACTORS.items():
        said = member_at(description, factor.slot)
        value = _value(factor.default if said is None else said, factor)
        fields[name] = tuple(value) if isinstance(value, list) else value
    return replace(
        material,
        **fields,
        double_sided=bool(description.get("doubleSided")),
        unlit=UNLIT in description.get("extensions", ()),
        gltf=description,
    )


def is_see_through(material: Material) -> bool:
    base = material.maps()[0]
    return material.alpha_cutoff != 0 and bool(material.color[3] < 1 or (base and has_holes(base.texture)))
