"""Drawing one mesh's colours and maps again in another's UVs."""

import functools
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from anyrast.bake import _native
from anyrast.bake._native import Lookup, Pixels, SourceMap
from anyrast.bake.descriptions import FACTORS, MATTE, without_texture
from anyrast.mesh import Material, Mesh, descriptions
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.descriptions import EMISSIVE, METAL, NORMAL, OCCLUSION, Json, Slot, holder, references, uv_matrix
from anyrast.mesh.frames import with_normals
from anyrast.mesh.textures import pixels_of

COLOR: Slot = ("color",)
_WRAPS = {descriptions.WRAPS["clamp"]: _native.CLAMP, descriptions.WRAPS["mirror"]: _native.MIRROR}


def is_colorful(mesh: Mesh) -> bool:
    """Whether it has more than one colour."""
    textured = mesh.uv is not None and any(material.texture is not None for material in mesh.materials)
    return textured or mesh.colors is not None or len({material.color for material in mesh.materials}) > 1


def _factors(description: Json, slot: Slot) -> Json:
    return {key: holder(description, slot).get(key, default) for key, default in FACTORS[slot].items()}


def _as_texel(slot: Slot, factors: Json) -> list[float]:
    if slot == METAL:
        return [1, factors["roughnessFactor"], factors["metallicFactor"]]
    return srgb_colors(np.array([factors["emissiveFactor"]], np.float32) / _strength(factors))[0, :3].tolist()


def _strength(factors: Json) -> float:
    """What of an emission does not fit in a picture."""
    return max(*factors["emissiveFactor"], 1)


def _alpha_of(lookup: Lookup, factor: float = 1) -> Lookup:
    has_alpha = lookup.texture is not None and lookup.texture.shape[2] == 4
    return lookup._replace(texture=lookup.texture[..., 3:] if has_alpha else None, factor=[factor] * 3)  # type: ignore[index]


class Redrawing:
    """The layers to bake from `source`, and the materials that use them afterwards."""

    def __init__(self, source: Mesh) -> None:
        self._source = source
        self.face_materials = source.face_materials
        self._materials = source.materials or (MATTE,)
        self._descriptions = [descriptions.describe(material) for material in self._materials]
        self._pixels_of = functools.cache(pixels_of)
        self._layers: dict[tuple[Slot, str], SourceMap] = {}

    def _lookup(self, reference: Json | None, factor: Sequence[float] = (1, 1, 1)) -> Lookup:
        if reference is None or self._source.uv is None:
            return Lookup(factor=factor)
        if reference["index"].uv_set:
            warnings.warn(
                f"going on without the map {reference['index'].name}: it takes a second set of UVs", stacklevel=2
            )
            return Lookup(factor=factor)
        sampler = reference["index"].sampler
        return Lookup(
            self._pixels_of(reference["index"]),
            factor,
            uv_matrix(descriptions.transform_of(reference)).ravel().tolist(),
            [_WRAPS.get(sampler.get(key), _native.REPEAT) for key in ("wrapS", "wrapT")],
            sampler.get("magFilter") == descriptions.NEAREST,
        )

    def _base_lookup(self, material: Material) -> Lookup:
        return self._lookup(descriptions.base_reference(material), material.color[:3])

    def add_color(self) -> None:
        colors = self._source.colors
        lookups = [self._base_lookup(material) for material in self._materials]
        self._layers[COLOR, "rgb"] = SourceMap(lookups, None if colors is None else colors[:, :3])

    def add_alpha(self, *, of_vertices: bool) -> None:
        """If there is any."""
        colors = self._source.colors
        alphas = colors[:, [3, 3, 3]] if of_vertices and colors is not None and colors[:, 3].min() < 1 else None
        fading = [
            descriptions.is_see_through(it) or (alphas is not None and it.alpha_cutoff != 0) for it in self._materials
        ]
        if any(fading):
            lookups = [_alpha_of(self._base_lookup(material), material.color[3]) for material in self._materials]
            self._layers[COLOR, "alpha"] = SourceMap(lookups, alphas)

    def add_maps(self, *, new_faces: bool, without: Sequence[Slot]) -> None:
        """All beside the base colour. For new faces, also a normal map, and factors in which the materials differ."""
        slots = {slot: None for description in self._descriptions for slot, _ in references(description)}
        uneven = [slot for slot in FACTORS if len({repr(_factors(it, slot)) for it in self._descriptions}) > 1]
        for slot in slots | dict.fromkeys([NORMAL, *uneven] if new_faces else []):
            if slot not in without:
                self._add_map(slot, with_factors=new_faces and slot in uneven, always=new_faces and slot == NORMAL)

    def _add_map(self, slot: Slot, *, with_factors: bool, always: bool) -> None:
        is_normal_map = slot[-1].lower().endswith("normaltexture")
        lookups = []
        for description in self._descriptions:
            reference = dict(references(description)).get(slot)
            if reference is not None and self._lookup(reference).texture is None:
                descriptions.lose_map(description, slot)
                reference = None
            factor = _as_texel(slot, _factors(description, slot)) if with_factors else [1.0] * 3
            if is_normal_map and reference is not None:
                factor[:2] = [reference.pop("scale", 1)] * 2
            if with_factors:
                glow = {"emissiveFactor": [_strength(_factors(description, EMISSIVE))] * 3}
                holder(description, slot).update(glow if slot == EMISSIVE else FACTORS[slot])
            lookups.append(self._lookup(reference, factor))
        textures = [lookup.texture for lookup in lookups if lookup.texture is not None]
        if textures or with_factors or always:
            self._layers[slot, "rgb"] = SourceMap(lookups, is_normal_map=is_normal_map)
        if slot[0] == "extensions" and any(texture[..., 3:].min(initial=255) < 255 for texture in textures):
            self._layers[slot, "alpha"] = SourceMap([_alpha_of(lookup) for lookup in lookups])

    def __bool__(self) -> bool:
        return bool(self._layers)

    def native(self, frame: _native.Frame, *, occlusion: bool, same_faces: bool) -> _native.Source:
        maps, source = list(self._layers.values()), self._source
        textured = [layer for layer in maps if any(lookup.texture is not None for lookup in layer.materials)]
        if any(layer.is_normal_map for layer in textured) and source.normals is None:
            # Its normal maps are for the normals that viewers give it, which may need more vertices.
            source = with_normals(source)
            rows = np.zeros(len(source.vertices), np.intp)
            rows[source.faces] = self._source.faces
            maps = [
                it if it.vertex_factors is None else it._replace(vertex_factors=np.asarray(it.vertex_factors)[rows])
                for it in maps
            ]
        shape = frame.shape(source, uv=bool(textured), normals=True)
        return _native.Source(shape, source.face_materials, maps, occlusion, same_faces)

    def textures(self, baked: Sequence[Pixels]) -> tuple[dict[Slot, Pixels], NDArray[np.uint8] | None]:
        """The baked layers as each slot's texture, and the base colour's alpha."""
        layers = dict(zip(self._layers, baked, strict=True))
        textures = {slot: pixels for (slot, part), pixels in layers.items() if part == "rgb"}
        alphas = {slot: pixels[..., 0] for (slot, part), pixels in layers.items() if part == "alpha"}
        alpha = alphas.pop(COLOR, None)
        return textures | {slot: np.dstack([textures[slot], values]) for slot, values in alphas.items()}, alpha

    def redrawn_materials(self, baked: dict[Slot, Json]) -> list[Material]:
        """The source's materials, with the `baked` references as their only maps, and without a colour texture."""
        materials = []
        for material, description in zip(self._materials, map(descriptions.copied, self._descriptions), strict=True):
            own = dict(references(description))
            for slot in own:
                del holder(description, slot)[slot[-1]]
            for slot, reference in baked.items():
                # Where a material had none of the usual maps, the baked one is neutral. So materials can become one.
                if slot in own or slot in (NORMAL, OCCLUSION, *FACTORS):
                    kept = {key: value for key, value in own.get(slot, {}).items() if key == "strength"}
                    holder(description, slot)[slot[-1]] = reference | kept
            materials.append(descriptions.with_description(without_texture(material), description))
        return materials
