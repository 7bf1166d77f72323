"""A glTF file's materials."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from anyrast.mesh import descriptions
from anyrast.mesh.assets import Assets
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.descriptions import BASE, MAP_SLOTS, METAL, PBR, STRENGTH, Slot, discard, member_at, transform_of
from anyrast.mesh.gltf.document import DAMAGE, Document, Json, embedded, extension
from anyrast.mesh.gltf.glossiness import GLOSSY, as_metallic_roughness
from anyrast.mesh.material import EncodedTexture, Map, Material, with_base_map
from anyrast.mesh.model import Mesh

_OPAQUE = Material(alpha_cutoff=0.0)
_DIFFUSE, _SPECULAR = (("extensions", GLOSSY, name) for name in ("diffuseTexture", "specularGlossinessTexture"))


def _is_glossy(material: Json) -> bool:
    return GLOSSY in material.get("extensions", ())


def _drawn_slots(material: Json) -> list[Slot]:
    """The base colour's comes first."""
    others = [slot for slot in MAP_SLOTS.values() if slot != METAL]
    return [*((_DIFFUSE, _SPECULAR) if _is_glossy(material) else (BASE, METAL)), *others, descriptions.SHEEN_ROUGHNESS]


def _uv_set(reference: Json) -> int:
    return (reference | transform_of(reference)).get("texCoord", 0)


def _all_references(value: Json) -> Iterator[Json]:
    for name, member in value.items():
        if isinstance(member, dict) and name != "extras":
            yield from [member] if name.endswith("Texture") else _all_references(member)


def _image_of(texture: Json) -> int | None:
    return (extension(texture, "EXT_texture_webp") or texture).get("source")


class Materials:
    """Reads each material and picture once."""

    def __init__(self, document: Document, assets: Assets) -> None:
        self._document, self._assets = document, assets
        self._sources: dict[int, tuple[Path | bytes | None, str]] = {}
        self._textures: dict[tuple[int, int], EncodedTexture] = {}
        self._why_lost: dict[str, str] = {}
        self._materials: dict[int, Material] = {}

    def uv_sets(self, index: int | None) -> list[int]:
        """Which of a primitive's UVs become `Mesh.uv`, and if a map takes others, `Mesh.uv2`."""
        material = {} if index is None else self._document["materials"][index]
        base, *others = (member_at(material, slot) or {} for slot in _drawn_slots(material))
        sets = [_uv_set(base)]
        for reference in filter(None, [*others, *_all_references(material)] if self._assets.wants_materials else ()):
            with contextlib.suppress(*DAMAGE):
                sets.append(int(_uv_set(reference)))
        return list(dict.fromkeys(sets))[:2]

    def read(self, indices: Iterable[int | None]) -> None:
        """Those that `of` will be asked for, together, so that their pictures are decoded side by side."""
        described = {
            index: self._standalone(self._document["materials"][index], self.uv_sets(index))
            for index in dict.fromkeys(indices)
            if index is not None
        }
        self._assets.decode_ahead(
            reference["index"].source
            for description in described.values()
            for slot, reference in descriptions.references(description)
            if slot in _drawn_slots(description)
        )
        self._materials = {index: self._material(description) for index, description in described.items()}

    def of(self, index: int | None, part: Mesh) -> tuple[Material, ...]:
        if index is None:  # Then the surface is opaque, whatever else the vertices keep in their alpha.
            return (_OPAQUE,) if part.colors is not None and (part.colors[:, 3] < 1).any() else ()
        return (self._materials[index],)

    def _material(self, description: Json) -> Material:
        slot, cutoffs = _drawn_slots(description)[0], {"BLEND": None, "MASK": description.get("alphaCutoff", 0.5)}
        factor = member_at(description, (*slot[:-1], slot[-1].replace("Texture", "Factor"))) or [1, 1, 1, 1]
        cutoff = cutoffs.get(description.get("alphaMode", "OPAQUE"), 0.0)
        color = tuple(srgb_colors(np.array([factor], np.float32))[0].tolist())
        material = Material(color, alpha_cutoff=None if cutoff is None else float(cutoff))
        if (reference := member_at(description, slot)) and (base := self._map(reference)):
            source = reference["index"].source
            material = replace(with_base_map(material, base), file=source if isinstance(source, Path) else None)
        try:
            return self._shaded(material, description)
        except DAMAGE as error:
            self._assets.warn(f"going on with only the base colour of a damaged material ({error})")
            return material

    def _shaded(self, material: Material, description: Json) -> Material:
        if strength := extension(description, STRENGTH):
            emission = np.array(description.get("emissiveFactor", [0, 0, 0]), float)
            description["emissiveFactor"] = (emission * strength.get("emissiveStrength", 1)).tolist()
        glossy = description["extensions"].pop(GLOSSY) if _is_glossy(description) else None
        if glossy is not None:
            description[PBR] = {"metallicFactor": 0} | (
                {BASE[-1]: glossy[_DIFFUSE[-1]]} if _DIFFUSE[-1] in glossy else {}
            )
        discard(description, ("extensions", STRENGTH))
        material = descriptions.with_description(material, description, self._map, self._assets.derived)
        if glossy is None:
            return material
        specular = self._map(glossy[_SPECULAR[-1]]) if _SPECULAR[-1] in glossy else None
        return as_metallic_roughness(material, glossy, specular, self._assets.derived)

    def _map(self, reference: Json) -> Map | None:
        texture = reference["index"]
        if texture.uv_set > 1:
            self._assets.warn(f"going on without {texture.name}, which takes a third set of UVs")
            return None
        if why := self._why_lost.pop(texture.name, None):
            self._assets.warn(f"going on without {why}")
        pixels = self._assets.picture(texture.source)
        return None if pixels is None else descriptions.map_of(reference, pixels)

    def _standalone(self, value: Any, uv_sets: list[int], name: str = "") -> Any:
        """A material's member `name`, with each texture itself in place of its number and its set of UVs."""
        if not isinstance(value, dict) or name == "extras":
            return value
        members = {key: self._standalone(member, uv_sets, key) for key, member in value.items() if key != "texCoord"}
        if not name.endswith("Texture"):
            return members
        try:
            descriptions.uv_matrix(transform_of(value))
            uv_set = uv_sets.index(_uv_set(value)) if _uv_set(value) in uv_sets else 2
            return members | {"index": self._texture(value["index"], uv_set)}
        except DAMAGE as error:
            self._why_lost[name] = f"a damaged {name} ({type(error).__name__}: {error})"
            return {"index": EncodedTexture(None, name, {})}

    def _texture(self, index: int, uv_set: int) -> EncodedTexture:
        if (index, uv_set) not in self._textures:
            texture, source, name = self._document["textures"][index], None, f"textures[{index}]"
            sampler = self._document["samplers"][texture["sampler"]] if "sampler" in texture else {}
            if (image := _image_of(texture)) is None:
                self._why_lost[name] = "a texture that is neither PNG, JPEG nor WebP"
            else:
                source, name = self._source(image)
            numbers = {key: value for key, value in sampler.items() if isinstance(value, int)}
            self._textures[index, uv_set] = EncodedTexture(source, name, numbers, uv_set)
        return self._textures[index, uv_set]

    def _source(self, index: int) -> tuple[Path | bytes | None, str]:
        """An image's file or contents, and its name."""
        if index not in self._sources:
            image, label = self._document["images"][index], f"images[{index}]"
            if "bufferView" in image:
                self._sources[index] = bytes(self._document.view(image["bufferView"])), label
            elif contents := embedded(image["uri"]):
                self._sources[index] = contents, label
            else:
                name = unquote(image["uri"])
                self._sources[index] = (file := self._assets.find(name)), name
                if file is None:
                    self._why_lost[name] = self._assets.why_missing(name)
        return self._sources[index]
