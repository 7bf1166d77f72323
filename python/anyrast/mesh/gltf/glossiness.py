"""KHR_materials_pbrSpecularGlossiness, which older Sketchfab files use, in terms of metallic and roughness."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from anyrast import _core
from anyrast.mesh.colors import linear_from_srgb, srgb_from_linear
from anyrast.mesh.material import Map, Material, with_base_map
from anyrast.mesh.textures import Pixels, channel, largest_size

GLOSSY = "KHR_materials_pbrSpecularGlossiness"
_DIELECTRIC = 0.04  # what glTF's non-metals reflect head-on


@functools.cache
def _tables() -> tuple[Any, Any]:
    """From sRGB levels to linear light, and back in steps of less than a quarter of the darkest level."""
    levels = np.rint(255 * srgb_from_linear(np.linspace(0, 1, 1 << 14)))
    return linear_from_srgb(np.linspace(0, 1, 256)).astype(np.float32), levels.astype(np.uint8)


def _converted(diffuse: Pixels | None, specular: Pixels | None, factors: tuple[float, ...]) -> tuple[Pixels, Pixels]:
    """The maps of base colour and of metallic-roughness. `factors` are diffuse RGB, specular RGB and glossiness."""
    size = largest_size(diffuse, specular)
    first, second = (
        it.copy() if it is not None and it.shape[:2] == size else np.dstack([channel(it, n, size) for n in range(4)])
        for it in (diffuse, specular)
    )
    _core.metal_from_glossiness(first, second, np.array(factors, np.float32), *_tables())
    return first, second


def _mean(pixels: Pixels) -> Pixels:
    return pixels.mean((0, 1), keepdims=True).round().astype(np.uint8)


def _lie_alike(one: Map, other: Map) -> bool:
    first, second = (np.eye(2, 3) if it.uv_transform is None else it.uv_transform for it in (one, other))
    return one.uv_set == other.uv_set and np.array_equal(first, second)


def as_metallic_roughness(
    material: Material, glossy: dict[str, Any], specular: Map | None, derive: Callable[..., Any]
) -> Material:
    """`material` has the diffuse colour as its base colour. `specular` is the extension's other map."""
    numbers = [*glossy.get("diffuseFactor", [1] * 3)[:3], *glossy.get("specularFactor", [1] * 3)]
    factors = np.nan_to_num(np.array([*numbers, glossy.get("glossinessFactor", 1)], float)).clip(0, 1).reshape(7)
    base, shine = material.maps()[0], factors[3:6]
    material = replace(material, metallic=0.0, roughness=float(1 - factors[6]))
    if specular is None and (shine.max() <= _DIELECTRIC or "specularGlossinessTexture" in glossy):
        return material
    if specular is None and shine.min() == 1 and (base or ("specularFactor" not in glossy and factors[:3].any())):
        # White is the default, and leaves nothing of a diffuse colour that its author surely meant to show.
        return replace(material, metallic=1.0)

    diffuse, given, key = base and base.texture, specular and specular.texture, tuple(factors.tolist())
    if specular is not None and (specular.uv_set if base is None else not _lie_alike(base, specular)):
        # They have no texels in common, so each is converted with the other's mean.
        color = derive(_converted, diffuse, derive(_mean, given), key)[0]
        metal = derive(_converted, base and derive(_mean, diffuse), given, key)[1]
    else:
        color, metal = derive(_converted, diffuse, given, key)
    lookup, alpha = specular or base, material.color[3]
    if lookup is None:
        return replace(material, color=(*(color[0, 0, :3] / 255).tolist(), alpha), metallic=float(metal[0, 0, 2] / 255))
    material = material if base else with_base_map(material, lookup)
    maps: dict[str, Any] = {"texture": color, "metallic_roughness_map": replace(lookup, texture=metal)}
    return replace(material, color=(1.0, 1.0, 1.0, alpha), metallic=1.0, roughness=1.0, **maps)
