"""What a material library says beside the base colour, in glTF's terms."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh import descriptions
from anyrast.mesh.assets import Assets
from anyrast.mesh.colors import linear_from_srgb
from anyrast.mesh.descriptions import PBR, Json
from anyrast.mesh.material import EncodedTexture, Map, Material
from anyrast.mesh.mtl_maps import MapStatement, find_map
from anyrast.mesh.textures import Pixels, channel, largest_size

_SAMPLES_A_SIDE = 64
_BLENDER_METALS = (3, 6)  # With these values of illum, Blender's Ka is its metallic.


@dataclass
class Definition:
    """What follows one newmtl."""

    library: Path
    assets: Assets
    is_from_blender: bool
    is_from_anyrast: bool
    fields: dict[str, str] = field(default_factory=dict)

    def map(self, *keywords: str) -> MapStatement | None:
        """That of the first keyword that is there."""
        statement = next(filter(None, map(self.fields.get, keywords)), None)
        return None if statement is None else find_map(statement, self.library, self.assets)

    def pixels(self, found: MapStatement | None) -> Pixels | None:
        if found and found.file is None:
            self.assets.warn(f"going on without {self.assets.why_missing(found.name)}")
        return self.assets.picture(found.file if found else None)

    def numbers(self, keyword: str, *default: float) -> NDArray[np.float64]:
        """As many numbers as `default` has; a single one stands for all."""
        text = self.fields.get(keyword, "")
        try:
            given = [float(word) for word in text.partition("#")[0].split()[: len(default)]]
        except ValueError:
            self.assets.warn(f"ignoring {text!r} in a material: not numbers")
            given = []
        return np.nan_to_num(np.resize(np.array(given or default, float), len(default)))

    def shading_maps(self) -> dict[str, MapStatement | None]:
        return {
            # Unless it is asked for the newer keywords, Blender puts these two under old ones.
            "roughness": self.map("map_pr", *["map_ns"] * self.is_from_blender),
            "metallic": self.map("map_pm", *["map_refl"] * self.is_from_blender),
            "normal": self.map("norm", "map_bump", "bump"),
            "emission": self.map("map_ke"),
            # Others repeat the colour's picture there.
            "occlusion": self.map(*["map_ka"] * self.is_from_anyrast),
        }


def _is_normal_map(pixels: Pixels) -> bool:
    """Exporters also write height maps, and the colour's own picture, as `bump`. Only normals have unit length."""
    steps = [side // _SAMPLES_A_SIDE + 1 for side in pixels.shape[:2]]
    levels = pixels[:: steps[0], :: steps[1], :3].reshape(-1, 3)
    vectors = levels[levels.any(1)] / 127.5 - 1  # Black lies around the charts.
    is_unit = (abs(np.linalg.norm(vectors, axis=1) - 1) < 0.25) & (vectors[:, 2] > 0)
    is_grey = np.ptp(vectors, axis=1) < 0.125
    return len(vectors) > 0 and bool((is_unit & ~is_grey).mean() > 0.75 and abs(vectors[:, :2].mean(0)).max() < 0.75)


def _metallic_roughness(roughness: Pixels | None, metallic: Pixels | None) -> Pixels:
    size = largest_size(roughness, metallic)
    return np.dstack([channel(pixels, 0, size) for pixels in (None, roughness, metallic, None)])


def phong_exponent(roughness: float) -> float:
    """The inverse of what `_roughness` does for others than Blender, within the format's range."""
    return min(2 / max(roughness, 0.1) ** 4 - 2, 1000)


def _roughness(definition: Definition) -> float:
    fields = definition.fields
    if "pr" in fields:
        return definition.numbers("pr", 1)[0]
    if not definition.numbers("ks", 1, 1, 1).any() or definition.numbers("illum", 2)[0] < 2:
        return 1.0  # It has no highlights.
    if "ns" not in fields:
        return Material().roughness
    exponent = max(definition.numbers("ns", 0)[0], 0)
    # Walter et al. 2007, section 5.2: a Phong exponent of 2 / alpha^2 - 2. glTF's roughness is the root of alpha.
    return 1 - (exponent / 1000) ** 0.5 if definition.is_from_blender else (2 / (exponent + 2)) ** 0.25


def _metallic(definition: Definition) -> float:
    is_in_ka = definition.is_from_blender and definition.numbers("illum", 2)[0] in _BLENDER_METALS
    return definition.numbers("ka" if is_in_ka and "pm" not in definition.fields else "pm", 0)[0]


def _emission(definition: Definition, has_map: bool) -> list[float]:
    given = definition.numbers("ke", 0, 0, 0).clip(0, 1e6)
    if has_map and (definition.is_from_blender or not given.any()):
        return [1.0] * 3
    return (given if definition.is_from_blender else linear_from_srgb(given)).tolist()


def _reference(found: MapStatement, pixels: Pixels | None) -> Json:
    lookup = Map(pixels, "clamp" if found.is_clamped() else "wrap", found.uv_transform())  # type: ignore[arg-type]
    return descriptions.reference_to(lookup, found.name, {"index": EncodedTexture(found.file, found.name, {})})


def shaded(material: Material, definition: Definition) -> Material:
    """`material`, which has its base colour, with the rest."""
    found, derive = definition.shading_maps(), definition.assets.derived
    pixels = {name: definition.pixels(statement) for name, statement in found.items()}
    rough, metal, bumps = pixels["roughness"], pixels["metallic"], pixels["normal"]
    pbr: Json = {
        "metallicFactor": float(_metallic(definition)) if metal is None else 1.0,
        "roughnessFactor": float(_roughness(definition)) if rough is None else 1.0,
    }
    if (rough is not None or metal is not None) and (either := found["metallic" if rough is None else "roughness"]):
        pbr[descriptions.METAL[-1]] = _reference(either._replace(file=None), derive(_metallic_roughness, rough, metal))
    description: Json = {
        PBR: pbr,
        "doubleSided": True,
        "emissiveFactor": _emission(definition, bool(found["emission"])),
    }
    if bumps is not None and found["normal"] and ("norm" in definition.fields or derive(_is_normal_map, bumps)):
        scale = float(found["normal"].options.get("bm", 1))
        description["normalTexture"] = _reference(found["normal"], bumps) | {"scale": scale}
    for name, key in ("emission", "emissiveTexture"), ("occlusion", "occlusionTexture"):
        if statement := found[name]:
            description[key] = _reference(statement, pixels[name])
    if specular := definition.map("map_ks"):
        description["extensions"] = {"KHR_materials_specular": {"specularColorTexture": _reference(specular, None)}}
    return descriptions.with_description(material, description)
