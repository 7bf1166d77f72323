"""Stanford PLY. Not left to trimesh, which refuses Blender's binary files with both triangles and quads."""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.assets import Assets, decode_text
from anyrast.mesh.model import Material, Mesh, distinct_rows, flip_v, require_indices, unit_vectors
from anyrast.mesh.polygons import places_in_runs, triangulate

# As codes that both NumPy and struct know.
_TYPES = {
    **dict(zip(("char", "uchar", "short", "ushort", "int", "uint", "float", "double"), "bBhHiIfd", strict=True)),
    **dict(zip(("int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"), "bBhHiIfd", strict=True)),
}
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = ("s", "t"), ("u", "v"), ("texture_u", "texture_v")
_COLOR_NAMES = ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")
_CUT_SHORT = "the file ends before all that its header lists"


@dataclass
class _Element:
    """A table of the file. The rows of a list property lie one after another in `values`, with their `sizes`."""

    count: int = 0
    types: dict[str, str] = field(default_factory=dict)
    size_types: dict[str, str] = field(default_factory=dict)
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    sizes: dict[str, NDArray[np.int64]] = field(default_factory=dict)

    def columns(self, *choices: tuple[str, ...]) -> NDArray[Any] | None:
        """The first of several sets of properties that the table has, side by side."""
        for names in choices:
            if all(name in self.values and name not in self.sizes for name in names):
                return np.stack([self.values[name] for name in names], 1)
        return None


def _parse_header(header: str) -> tuple[str, dict[str, _Element], list[str]]:
    """The format, the elements and the texture files."""
    format, elements, textures = "ascii", {}, []
    element = _Element()
    for line in header.splitlines():
        match line.split():
            case ["format", name, *_] if name in _BYTE_ORDERS:
                format = name
            case ["element", name, count] if count.isdecimal():
                element = elements[name] = _Element(int(count))
            case ["property", "list", size_type, type, name] if size_type in _TYPES and type in _TYPES:
                element.types[name], element.size_types[name] = _TYPES[type], _TYPES[size_type]
            case ["property", type, name] if type in _TYPES:
                element.types[name] = _TYPES[type]
            case ["comment", label, _, *_] if label.lower() == "texturefile":
                textures.append(line.split(None, 2)[2])
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"cannot read the header line {line[:80]!r}")
    return format, elements, textures


def _read_element(element: _Element, body: bytes, start: int, format: str) -> int:
    """Fill in the element's values from `body`, and return where they end."""

    def stored(code: str) -> struct.Struct:
        return struct.Struct(_BYTE_ORDERS[format] + ("d" if format == "ascii" else code))

    items = {name: stored(code) for name, code in element.types.items()}
    counters = {name: stored(code) for name, code in element.size_types.items()}
    shortest = {name: counters.get(name, item).size for name, item in items.items()}
    if not items:
        return start
    if start + element.count * sum(shortest.values()) > len(body):
        raise ValueError(_CUT_SHORT)
    if counters:
        element.sizes = _list_sizes(body, start, element.count, items, counters)
    widths = {name: shortest[name] + element.sizes.get(name, 0) * items[name].size for name in items}
    row_widths = np.broadcast_to(sum(widths.values()), element.count).astype(np.int64)
    end = start + int(row_widths.sum())
    if end > len(body):
        raise ValueError(_CUT_SHORT)
    offsets = start + np.cumsum(row_widths) - row_widths
    for name, item in items.items():
        places = offsets
        if name in counters:
            sizes = element.sizes[name]
            places = np.repeat(offsets + counters[name].size, sizes) + places_in_runs(sizes) * item.size
        at_any_byte = np.ndarray(max(len(body) - item.size + 1, 0), item.format, body, strides=(1,))
        with np.errstate(all="ignore"):
            element.values[name] = at_any_byte[places].astype(element.types[name])
        offsets = offsets + widths[name]
    return end


def _list_sizes(
    body: bytes, offset: int, rows: int, items: dict[str, struct.Struct], counters: dict[str, struct.Struct]
) -> dict[str, NDArray[np.int64]]:
    """Walk the rows, as each begins where the lists of the last one end."""
    steps = [(counters.get(name), item.size) for name, item in items.items()]
    sizes = []
    try:
        for _ in range(rows):
            for counter, width in steps:
                if counter is None:
                    offset += width
                    continue
                (size,) = counter.unpack_from(body, offset)
                if not 0 <= size <= len(body):
                    raise ValueError(f"a list has the length {size}")
                sizes.append(size)
                offset += counter.size + int(size) * width
    except struct.error:
        raise ValueError(_CUT_SHORT) from None
    return dict(zip(counters, np.array(sizes, np.int64).reshape(rows, len(counters)).T, strict=True))


def _colors(element: _Element) -> NDArray[np.float32] | None:
    # Not alpha: scanners and exporters leave it at 0 or keep other data there.
    rgb = element.columns(*_COLOR_NAMES)
    if rgb is None:
        return None
    brightest = rgb.max(initial=0)
    scale = 1 if rgb.dtype.kind == "f" and brightest <= 2 else 65535 if brightest > 255 else 255
    return np.pad((rgb / scale).clip(0, 1), ((0, 0), (0, 1)), constant_values=1).astype(np.float32)


def _read_tables(data: bytes) -> tuple[dict[str, _Element], list[str]]:
    end = re.search(rb"end_header[ \t]*(\r\n|\r|\n|$)", data)
    header = decode_text(data[: end.start()]) if end else ""
    if not end or not header.lstrip().lower().startswith("ply"):
        raise ValueError("not a PLY file: it lacks a header from `ply` to `end_header`")
    format, elements, textures = _parse_header(header)
    # Where lines end in CR alone, an LF after the header is already data.
    body = data[end.end() - (end[1] == b"\r\n" and b"\n" not in data[: end.start()]) :]
    if format == "ascii":
        body = np.array(body.split(), np.float64).tobytes()
    offset = 0
    for element in elements.values():
        offset = _read_element(element, body, offset, format)
    return elements, textures


def read_ply(data: bytes, assets: Assets) -> Mesh:
    elements, textures = _read_tables(data)
    vertex, face = elements.get("vertex", _Element()), elements.get("face", _Element())
    vertices = vertex.columns(("x", "y", "z"))
    if vertices is None:
        raise ValueError("the header lists no vertices with x, y and z")
    name = "vertex_index" if "vertex_index" in face.sizes else "vertex_indices"
    if name not in face.sizes:
        return Mesh(vertices.astype(np.float32), np.zeros((0, 3), np.int32))
    corners, sizes = face.values[name].astype(np.int64), face.sizes[name]
    require_indices(corners, len(vertices))
    triangles, polygons = triangulate(vertices[corners], sizes)

    # MeshLab keeps UVs per corner and may keep colours per face; then vertices must be split.
    per_vertex = {"uv": vertex.columns(*_UV_NAMES), "normals": vertex.columns(("nx", "ny", "nz"))}
    per_vertex["colors"] = _colors(vertex)
    per_corner = {}
    if "texcoord" in face.sizes:
        mapped = face.sizes["texcoord"] == 2 * sizes
        per_corner["uv"] = np.zeros((len(corners), 2), np.float32)
        pairs = face.values["texcoord"][mapped.repeat(face.sizes["texcoord"])].reshape(-1, 2)
        per_corner["uv"][mapped.repeat(sizes)] = pairs
    if per_vertex["colors"] is None and (face_colors := _colors(face)) is not None:
        per_corner["colors"] = face_colors.repeat(sizes, 0)
    if per_corner:
        first, vertex_of_corner = distinct_rows(np.column_stack([corners, *per_corner.values()]))
        vertices = vertices[corners[first]]
        per_vertex = {key: None if rows is None else rows[corners[first]] for key, rows in per_vertex.items()}
        per_vertex |= {key: rows[first] for key, rows in per_corner.items()}
        corners = vertex_of_corner.astype(np.int64)

    uv, normals, colors = per_vertex.values()
    files = [assets.find_or_warn(name) for name in textures] if assets.wants_materials and uv is not None else []
    materials = tuple(Material(texture=assets.picture(file), alpha_cutoff=0.0, file=file) for file in files)
    numbers = face.columns(("texnumber",)) if len(materials) > 1 else None
    return Mesh(
        vertices.astype(np.float32),
        corners[triangles].astype(np.int32),
        None if uv is None else flip_v(uv),
        None if normals is None else unit_vectors(normals.astype(np.float32)),
        # Beside a texture, MeshLab writes a grey that it does not show.
        None if any(material.texture is not None for material in materials) else colors,
        materials,
        None if numbers is None else numbers[polygons, 0].astype(np.int32).clip(0, len(materials) - 1),
    )
