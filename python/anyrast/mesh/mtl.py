"""The material libraries of OBJ files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyrast.mesh.assets import Assets, read_limited
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.model import Material
from anyrast.mesh.text import decode_text

# What may stand between map_Kd and the file's name, as in `-s 2 2 1 -clamp on`.
_OPTION = re.compile(r"-(\w+)((?:\s+(?:on|off|[-+]?[\d.]+(?:e[-+]?\d+)?|[rgbmlz])(?=\s))+)\s+")


@dataclass
class _Definition:
    """What follows one newmtl."""

    library: Path
    is_linear: bool  # The format names no colour space. Blender writes linear values, and the others sRGB.
    fields: dict[str, str] = field(default_factory=dict)


def read_materials(libraries: Sequence[str], names: Sequence[str], assets: Assets) -> tuple[Material, ...]:
    """The material for each of `names`, a plain one where it is not defined; none at all if none is."""
    if not assets.wants_materials:
        return ()
    definitions: dict[str, _Definition] = {}
    for statement in dict.fromkeys(libraries):
        # A statement lists several files, or one with spaces in its name.
        for name in [statement] if assets.find(statement) else re.split(r"(?i)(?<=\.mtl)\s+", statement):
            if path := assets.find_or_warn(name):
                definitions |= _parse(path)
    if len(definitions) == 1:  # Some scanners leave out usemtl.
        definitions.setdefault("", *definitions.values())
    if not any(name in definitions for name in names):
        return ()
    return tuple(_material(definitions[name], assets) if name in definitions else Material() for name in names)


def _parse(library: Path) -> dict[str, _Definition]:
    text = decode_text(read_limited(library))
    definitions: dict[str, _Definition] = {}
    fields: dict[str, str] = {}
    for line in text.splitlines():
        keyword, rest, *_ = [*line.strip().split(None, 1), "", ""]
        if keyword.lower() == "newmtl":
            definitions[rest] = _Definition(library, is_linear=text.startswith("# Blender"))
            fields = definitions[rest].fields
        elif rest:
            fields[keyword.lower()] = rest
    return definitions


def _numbers(text: str, default: tuple[float, ...], assets: Assets) -> NDArray[np.float64]:
    """As many numbers as `default` has; a single one stands for all."""
    try:
        given = [float(word) for word in text.partition("#")[0].split()[: len(default)]]
    except ValueError:
        assets.warn(f"ignoring {text!r} in a material: not numbers")
        given = []
    return np.nan_to_num(np.resize(given or default, len(default)))


def _map(statement: str, library: Path, assets: Assets) -> tuple[Path | None, dict[str, str]]:
    """The file and the options of a map_ statement."""
    options = {}
    while match := _OPTION.match(statement):
        options[match[1]] = match[2].strip()
        statement = statement[match.end() :]
    return assets.find_or_warn(statement, library) if statement else None, options


def _with_opacity(texture: NDArray[np.uint8], opacity: NDArray[np.uint8]) -> NDArray[np.uint8]:
    channel = opacity[..., 3] if (opacity[..., 3] < 255).any() or opacity is texture else opacity[..., 0]
    return np.dstack([texture[..., :3], np.asarray(Image.fromarray(channel).resize(texture.shape[1::-1]))])


def _uv_transform(options: dict[str, str], assets: Assets) -> NDArray[np.float32] | None:
    if not options.keys() & {"s", "o"}:
        return None
    scale_u, scale_v = _numbers(options.get("s", "") + " 1", (1, 1), assets)
    offset_u, offset_v = _numbers(options.get("o", "") + " 0", (0, 0), assets)
    # OBJ's v runs upwards.
    return np.array([[scale_u, 0, offset_u], [0, scale_v, 1 - scale_v - offset_v]], np.float32)


def _material(definition: _Definition, assets: Assets) -> Material:
    library, fields = definition.library, definition.fields
    file, options = _map(fields.get("map_kd", ""), library, assets)
    texture = assets.picture(file)
    rgb = _numbers(fields.get("kd", ""), (1, 1, 1), assets).clip(0, 1)
    if definition.is_linear:
        rgb = srgb_colors(rgb[None])[0, :3].astype(np.float64)
    # A texture replaces Kd, as in Blender. Maya writes Kd 0 0 0 beside one, which is no use if it is missing.
    if texture is not None or ("map_kd" in fields and not rgb.any()):
        rgb = np.ones(3)
    # Exporters disagree on whether Tr 1 or d 0 is opaque, and nobody means an invisible surface.
    alpha = float(_numbers(fields.get("d", ""), (1,), assets).clip(0, 1)[0]) or 1.0
    opacity = assets.picture(_map(fields.get("map_d", ""), library, assets)[0])
    if opacity is not None:
        texture = _with_opacity(np.full_like(opacity, 255) if texture is None else texture, opacity)
    elif texture is not None and alpha < 1:
        texture = _with_opacity(texture, np.full((1, 1, 4), 255, np.uint8))
    red, green, blue = rgb.tolist()
    return Material(
        (red, green, blue, alpha),
        texture,
        alpha_cutoff=0.0 if opacity is None and alpha == 1 else None,
        boundary="clamp" if options.get("clamp") == "on" else "wrap",
        uv_transform=_uv_transform(options, assets),
        file=file,
    )
