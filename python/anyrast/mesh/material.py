"""What a surface is made of, in glTF's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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

Factor = float | Array
Color = tuple[float, ...] | Array


@dataclass(frozen=True, eq=False)
class EncodedTexture:
    """A material's picture as the mesh file has it, for writing it into another."""

    source: Path | bytes | None  # None if it is missing
    name: str
    sampler: dict[str, Any]  # as in glTF
    uv_set: int = 0  # 0 for `Mesh.uv`, 1 for `Mesh.uv2`, and 2 for a set that the mesh has not kept
    pixels: NDArray[np.uint8] | None = None  # If given, these count rather than `source`.

    def read(self) -> bytes | None:
        """The picture file's contents; None if it is missing."""
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source


@dataclass(frozen=True, eq=False)
class Map:
    """A material's picture, and how it is looked up.

    `texture` is an array or a tensor [h, w, channels], of uint8 or of floats in [0, 1]. `boundary` says what lies
    beyond its edges along u and along v: "wrap", "clamp" or "mirror". One name stands for both. The picture is read
    at `uv_transform @ (u, v, 1)`, where the UVs are `Mesh.uv`, or `Mesh.uv2` if `uv_set` is 1. If it is `pixelated`,
    enlarged texels show as squares.
    """

    texture: Array
    boundary: tuple[str, str] = ("wrap", "wrap")
    uv_transform: NDArray[np.float32] | None = None  # [2, 3]
    pixelated: bool = False
    uv_set: int = 0

    def __post_init__(self) -> None:
        given: Any = self.boundary
        both = (given, given) if isinstance(given, str) else tuple(given)
        if len(both) != 2 or not all(name in BOUNDARIES for name in both):
            raise ValueError(f"Map: boundary is {given!r}, but must be one or two of {', '.join(BOUNDARIES)}")
        if self.uv_set not in (0, 1):
            raise ValueError(f"Map: uv_set is {self.uv_set!r}, but must be 0 or 1")
        object.__setattr__(self, "boundary", both)


@dataclass(frozen=True, eq=False)
class Material:
    """A surface as glTF's metallic-roughness model describes it. Any factor or texture may be a tensor.

    The base colour is `color` times `texture` times the mesh's vertex colours, all sRGB with straight alpha. Each
    other property is its factor times its map, which is a `Map`, or a picture alone. The maps have glTF's channels:
    roughness in green and metallic in blue, occlusion and transmission in red. Those of emission and sheen are sRGB,
    while their factors are linear, and sheen's alpha scales its roughness. A normal map's green points up its picture.
    """

    color: Color = (1.0, 1.0, 1.0, 1.0)
    texture: Array | None = None  # [h, w, 4] uint8 when loaded; it may also be RGB, or of floats in [0, 1]
    alpha_cutoff: float | None = None  # If set, alpha becomes 1 from this value up and 0 below; 0 means opaque.
    boundary: str | tuple[str, str] = "wrap"  # or "clamp", or one along u and one along v
    uv_transform: NDArray[np.float32] | None = None  # [2, 3]: the texture is read at uv_transform @ (u, v, 1)
    file: Path | None = None  # where the texture came from, unless it was embedded
    mirrored: tuple[bool, bool] = (False, False)  # whether every other repeat is mirrored, along u and along v
    pixelated: bool = False  # whether enlarged texels show as squares
    # What the file said, as a glTF material whose texture references have an `EncodedTexture` as "index". It is not
    # drawn. Saving takes from it only what no other field says, such as a name or a clear coat.
    gltf: dict[str, Any] | None = None
    metallic: Factor = 0.0
    roughness: Factor = 0.6
    metallic_roughness_map: Map | Array | None = None
    normal_map: Map | Array | None = None
    normal_scale: Factor = 1.0
    occlusion_map: Map | Array | None = None
    occlusion_strength: Factor = 1.0
    emission: Color = (0.0, 0.0, 0.0)  # linear, and may be above 1
    emission_map: Map | Array | None = None
    transmission: Factor = 0.0  # the share of the diffuse light that passes through instead, as in glass
    transmission_map: Map | Array | None = None
    sheen: Color = (0.0, 0.0, 0.0)  # linear
    sheen_roughness: Factor = 0.0
    sheen_map: Map | Array | None = None
    double_sided: bool = True  # If not, a face is hidden from behind.
    unlit: bool = False  # If so, the base colour shows as it is.

    def maps(self) -> tuple[Map | None, ...]:
        """The maps of base colour, metallic-roughness, normals, occlusion, emission, transmission and sheen."""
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
