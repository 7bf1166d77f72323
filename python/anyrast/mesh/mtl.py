"""The material libraries of OBJ files."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from anyrast.mesh.assets import Assets, read_limited
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.model import Material
from anyrast.mesh.mtl_maps import MapStatement, find_map, names_a_picture
from anyrast.mesh.mtl_shading import Definition, shaded
from anyrast.mesh.text import decode_text
from anyrast.mesh.textures import Pixels, channel, has_holes, largest_size


def _libraries(statements: Sequence[str], assets: Assets) -> Iterator[tuple[str, Path | None]]:
    """The name and the file of each library. A statement lists several, or one with spaces in its name."""
    for statement in dict.fromkeys(statements):
        names = re.split(r"(?i)(?<=\.mtl)\s+", re.sub(r"(?i)(?<=\.mtl)\s+#.*", "", statement))
        for name in [statement] if names != [statement] and assets.find(statement) else names:
            yield name, assets.find(name)


def find_material_files(libraries: Sequence[str], assets: Assets) -> None:
    for library in dict.fromkeys(file for _, file in _libraries(libraries, assets) if file):
        with contextlib.suppress(OSError, ValueError):
            for keyword, rest in dict.fromkeys(_statements(decode_text(read_limited(library)))):
                if rest and names_a_picture(keyword):
                    find_map(rest, library, assets)


def read_materials(libraries: Sequence[str], names: Sequence[str], assets: Assets) -> tuple[Material, ...]:
    """The material for each of `names`, a plain one where it is not defined; none at all if none is."""
    if not assets.wants_materials:
        return ()
    definitions: dict[str, Definition] = {}
    for name, library in _libraries(libraries, assets):
        if library:
            definitions |= _parse(library, assets)
        else:
            assets.warn(f"going on without {assets.why_missing(name)}")
    if len(definitions) == 1:  # Some scanners leave out usemtl.
        definitions.setdefault("", *definitions.values())
    if not any(name in definitions for name in names):
        return ()
    used = [definitions[name] for name in names if name in definitions]
    maps = (found for it in used for found in (it.map("map_kd"), it.map("map_d"), *it.shading_maps().values()))
    assets.decode_ahead(found.file for found in maps if found)
    return tuple(_material(definitions[name]) if name in definitions else Material() for name in names)


def _statements(text: str) -> Iterator[tuple[str, str]]:
    for line in text.splitlines():
        keyword, rest, *_ = [*line.strip().split(None, 1), "", ""]
        yield keyword.lower(), rest


def _parse(library: Path, assets: Assets) -> dict[str, Definition]:
    text = decode_text(read_limited(library))
    definitions: dict[str, Definition] = {}
    fields: dict[str, str] = {}
    for keyword, rest in _statements(text):
        if keyword == "newmtl":
            definitions[rest] = Definition(
                library, assets, text.startswith("# Blender"), text.startswith("# made-by anyrast")
            )
            fields = definitions[rest].fields
        elif rest:
            fields[keyword] = rest
    return definitions


def _with_opacity(texture: Pixels | None, opacity: Pixels | None) -> Pixels:
    """`opacity` is in its picture's alpha, or else is grey. A missing one of the two is white."""
    if texture is not None and (opacity is texture or (opacity is None and not has_holes(texture))):
        return texture
    size, index = largest_size(texture, opacity), 3 if opacity is None or has_holes(opacity) else 0
    return np.dstack([*(channel(texture, rgb, size) for rgb in range(3)), channel(opacity, index, size)])


def _material(definition: Definition) -> Material:
    fields, diffuse = definition.fields, definition.map("map_kd") or MapStatement("", {})
    texture = definition.pixels(diffuse) if "map_kd" in fields else None
    rgb = definition.numbers("kd", 1, 1, 1).clip(0, 1)
    if definition.is_from_blender:  # The format names no colour space. Blender's is linear, and the others' sRGB.
        rgb = srgb_colors(rgb[None])[0, :3].astype(np.float64)
    # A texture replaces Kd, as in Blender. Maya writes Kd 0 0 0 beside one, which is no use if it is missing.
    if texture is not None or ("map_kd" in fields and not rgb.any()):
        rgb = np.ones(3)
    # Exporters disagree on whether Tr 1 or d 0 is opaque, and nobody means an invisible surface.
    dissolve = definition.numbers("d", 1) if "d" in fields else 1 - definition.numbers("tr", 0)
    alpha = float(dissolve.clip(0, 1)[0]) or 1.0
    opacity = definition.pixels(definition.map("map_d"))
    if opacity is not None or (texture is not None and alpha < 1):
        texture = definition.assets.derived(_with_opacity, texture, opacity)
    material = Material(
        (*rgb.tolist(), alpha),
        texture,
        alpha_cutoff=0.0 if opacity is None and alpha == 1 else None,
        boundary="clamp" if diffuse.is_clamped() else "wrap",
        uv_transform=diffuse.uv_transform(),
        file=diffuse.file,
    )
    return shaded(material, definition)
