"""What the baker does with materials as glTF describes them. See `anyrast.mesh.descriptions`."""

from dataclasses import replace

from anyrast.mesh import Material
from anyrast.mesh.descriptions import EMISSIVE, METAL, Json, Slot, copied, holder

# The factors that stand beside a map, and their defaults.
FACTORS: dict[Slot, Json] = {
    METAL: {"metallicFactor": 1, "roughnessFactor": 1},
    EMISSIVE: {"emissiveFactor": [0, 0, 0]},
}
# That of a mesh which has none. Pictures bring their own highlights.
MATTE = Material(roughness=1.0)


def adopt(description: Json, donor: Json, slot: Slot) -> None:
    """Give a description the donor's map, with the factors or the extension that it belongs to."""
    own, given = holder(description, slot), holder(donor, slot)
    factors = given if slot[0] == "extensions" else {k: given.get(k, v) for k, v in FACTORS.get(slot, {}).items()}
    own.update(copied({**factors, slot[-1]: given[slot[-1]]}))


def without_texture(material: Material) -> Material:
    """Without the base colour's, and how it was looked up."""
    lookup = "texture", "boundary", "uv_transform", "file", "mirrored", "pixelated"
    return replace(material, **{name: getattr(MATTE, name) for name in lookup})
