"""What a surface is made of, in glTF's terms."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyrast._arrays import Array, has_tensor

BOUNDARIES = ("wrap", "clamp", "mirror")
# The fields of the maps that follow the base colour's in `Material.maps`.
MAP_FIELDS = ("metallic_roughness_map", "normal_map", "occlusion_map", "emission_map", "transmission_map", "sheen_map")
FACTOR_SIZES = {"color": 4, "emission": 3, "sheen": 3} | dict.fromkeys(
    ("metallic", "roughness", "normal_scale", "occlusion_strength", "transmission", "sheen_roughness"), 1
)
# For a material without a map of them.
_USUAL = {"metallic": 0.0, "roughness": 0.6}

Factor = float | Array
Color = tuple[float, ...] | Array


def _brief(value: Any) -> str:
    is_picture = getattr(value, "ndim", 0) >= 2 and tuple(value.shape) != (2, 3)
    return f"<{value.dtype} {list(value.shape)}>" if is_picture else " ".join(repr(value).split())


def _brief_repr(instance: Any) -> str:
    """Only what is not the default, and pictures by their shape."""
    given = [(it, getattr(instance, it.name)) for it in fields(instance) if it.repr]
    shown = [
        f"{it.name}={_brief(value)}" for it, value in given if _brief(value) != _brief(_USUAL.get(it.name, it.default))
    ]
    return f"{type(instance).__name__}({', '.join(shown)})"


@dataclass(frozen=True, eq=False, repr=False)
class EncodedTexture:
    """A picture in `Material.gltf`, as the mesh file has it, for writing it into another.

    Attributes:
        source: The picture's file or its contents, or None if it is missing.
        name: What messages call the picture.
        sampler: The glTF sampler that goes with it.
        uv_set: The UVs that it takes: 0 for `Mesh.uv`, 1 for `Mesh.uv2`, and 2 for a set that the mesh has not kept.
        pixels: Decoded pixels which, if they are given, count rather than `source`.
    """

    source: Path | bytes | None = field(repr=False)
    name: str
    sampler: dict[str, Any]
    uv_set: int = 0
    pixels: NDArray[np.uint8] | None = None

    __repr__ = _brief_repr

    def read(self) -> bytes | None:
        """Returns the picture file's contents, or None if it is missing."""
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source


@dataclass(frozen=True, eq=False, repr=False)
class Map:
    """A material's picture, and how it is looked up.

    Attributes:
        texture: The picture, as an array or a tensor [h, w, channels] of uint8 or of floats in [0, 1].
        boundary: What lies beyond the edges along u and along v: "wrap", "clamp" or "mirror". One name stands for both.
        uv_transform: A matrix [2, 3]. The picture is read at `uv_transform @ (u, v, 1)`.
        pixelated: Whether enlarged texels show as squares.
        uv_set: The UVs that the map takes: 0 for `Mesh.uv`, or 1 for `Mesh.uv2`.
    """

    texture: Array
    boundary: tuple[str, str] = ("wrap", "wrap")
    uv_transform: NDArray[np.float32] | None = None
    pixelated: bool = False
    uv_set: int = 0

    __repr__ = _brief_repr

    def __post_init__(self) -> None:
        given: Any = self.boundary
        both = (given, given) if isinstance(given, str) else tuple(given)
        if len(both) != 2 or not all(name in BOUNDARIES for name in both):
            raise ValueError(f"Map: boundary is {given!r}, but must be one or two of {', '.join(BOUNDARIES)}")
        if self.uv_set not in (0, 1):
            raise ValueError(f"Map: uv_set is {self.uv_set!r}, but must be 0 or 1")
        object.__setattr__(self, "boundary", both)


@dataclass(frozen=True, eq=False, repr=False)
class Material:
    """A surface as glTF's metallic-roughness model describes it. Any factor or texture may be a tensor.

    The base colour is `color` times `texture` times the mesh's vertex colours, all sRGB with straight alpha. Each
    other property is its factor times its map, which is a `Map`, or a picture alone.

    Attributes:
        color: The base colour's factor, as sRGB and alpha.
        texture: The base colour's picture. A loaded one is uint8 [h, w, 4], but it may also be RGB or grey, and hold
            floats in [0, 1].
        alpha_cutoff: If this is set, alpha becomes 1 from this value up and 0 below. So 0 means opaque, and None
            blends.
        boundary: What lies beyond the edges of `texture`: "wrap" or "clamp", or one of these along u and one along v.
        uv_transform: A matrix [2, 3]. `texture` is read at `uv_transform @ (u, v, 1)`.
        file: The file that `texture` came from, unless it was embedded.
        mirrored: Whether every other repeat of `texture` is mirrored, along u and along v.
        pixelated: Whether the enlarged texels of `texture` show as squares.
        gltf: What the file said, as a glTF material with an `EncodedTexture` as each texture's "index". It is not
            drawn. Saving takes from it only what no other attribute says, such as a name or a clear coat.
        metallic: How metallic the surface is, from 0 to 1. The default is 0, or 1 if the material is made with a
            `metallic_roughness_map`.
        roughness: How rough the surface is, from 0 for a mirror to 1. The default is 0.6, or 1 with that map.
        metallic_roughness_map: A map with roughness in green, and metallic in blue.
        normal_map: A tangent-space normal map, whose red points along u and whose green points up its picture.
        normal_scale: A factor on the normal map's red and green.
        occlusion_map: A map whose red is the share of the surrounding light that arrives.
        occlusion_strength: How much the occlusion map counts, from 0 to 1.
        emission: The light that the surface gives off, as linear RGB, which may be above 1.
        emission_map: An sRGB map that multiplies `emission`.
        transmission: The share of the diffuse light that passes through instead, as in glass.
        transmission_map: A map whose red multiplies `transmission`.
        sheen: The linear RGB of the glow that cloth has at grazing angles.
        sheen_roughness: The roughness of that glow, from 0 to 1.
        sheen_map: A map whose sRGB multiplies `sheen`, and whose alpha multiplies `sheen_roughness`.
        double_sided: Whether a face shows from behind.
        unlit: Whether the base colour shows as it is, in any light.
    """

    color: Color = (1.0, 1.0, 1.0, 1.0)
    texture: Array | None = None
    alpha_cutoff: float | None = None
    boundary: str | tuple[str, str] = "wrap"
    uv_transform: NDArray[np.float32] | None = None
    file: Path | None = None
    mirrored: tuple[bool, bool] = (False, False)
    pixelated: bool = False
    gltf: dict[str, Any] | None = field(default=None, repr=False)
    metallic: Factor = None
    roughness: Factor = None
    metallic_roughness_map: Map | Array | None = None
    normal_map: Map | Array | None = None
    normal_scale: Factor = 1.0
    occlusion_map: Map | Array | None = None
    occlusion_strength: Factor = 1.0
    emission: Color = (0.0, 0.0, 0.0)
    emission_map: Map | Array | None = None
    transmission: Factor = 0.0
    transmission_map: Map | Array | None = None
    sheen: Color = (0.0, 0.0, 0.0)
    sheen_roughness: Factor = 0.0
    sheen_map: Map | Array | None = None
    double_sided: bool = True
    unlit: bool = False

    __repr__ = _brief_repr

    def __post_init__(self) -> None:
        for name, plain in _USUAL.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, plain if self.metallic_roughness_map is None else 1.0)

    def maps(self) -> tuple[Map | None, ...]:
        """Returns the maps of base colour, metallic-roughness, normals, occlusion, emission, transmission and sheen."""
        others = (getattr(self, name) for name in MAP_FIELDS)
        return self._base_map(), *(it if it is None or isinstance(it, Map) else Map(it) for it in others)

    def _base_map(self) -> Map | None:
        if self.texture is None or isinstance(self.texture, Map):
            return self.texture
        given = (self.boundary,) * 2 if isinstance(self.boundary, str) else self.boundary
        along_u, along_v = ("mirror" if mirrored else name for mirrored, name in zip(self.mirrored, given, strict=True))
        return Map(self.texture, (along_u, along_v), self.uv_transform, self.pixelated)


def with_base_map(material: Material, map: Map) -> Material:
    """The material with `map` as its `texture`, and the fields that say how that is looked up."""
    along_u, along_v = map.boundary
    plain = {along_u, along_v} - {"mirror"}
    return replace(
        material,
        texture=map.texture,
        boundary=map.boundary if len(plain) == 2 else next(iter(plain), "clamp"),
        mirrored=(along_u == "mirror", along_v == "mirror"),
        uv_transform=map.uv_transform,
        pixelated=map.pixelated,
    )


def converted(material: Material, convert: Callable[[Array], Array]) -> Material:
    """The material with `convert` applied to its pictures, and to the tensors among its factors."""

    def picture(value: Map | Array | None) -> Map | Array | None:
        if isinstance(value, Map):
            return replace(value, texture=convert(value.texture))
        return None if value is None else convert(value)

    def factor(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tuple(map(factor, value))
        return convert(value) if has_tensor([value]) else value

    changes: dict[str, Any] = {name: picture(getattr(material, name)) for name in ("texture", *MAP_FIELDS)}
    return replace(material, **changes, **{name: factor(getattr(material, name)) for name in FACTOR_SIZES})
