"""Wavefront OBJ."""

import re
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast.mesh.arrays import unit_vectors, used_rows
from anyrast.mesh.assets import Assets
from anyrast.mesh.colors import stored_colors, with_one_color_each
from anyrast.mesh.model import Material, Mesh, flip_v
from anyrast.mesh.mtl import find_material_files, read_materials
from anyrast.mesh.polygons import Indices, split_vertices, triangulate
from anyrast.mesh.precision import fitted_positions
from anyrast.mesh.text import as_utf8, decode_name, text_blocks
from anyrast.mesh.twins import with_one_sided_twins

_LINE_END = rb"(?:\r\n?|\n)"
_LIBRARY = re.compile(rb"mtllib[ \t]((?:\\[ \t]*%b|[^\r\n])*)" % _LINE_END)
_LONGEST_INDENT = 256


class _Tables(NamedTuple):
    """`Obj` of src/tools/mesh_files/obj.h."""

    positions: NDArray[np.float64]
    uv: NDArray[np.float32]
    normals: NDArray[np.float32]
    colors: NDArray[np.float32]
    corners: Indices
    sizes: Indices
    uv_rows: Indices | None
    normal_rows: Indices | None
    material_names: list[bytes]
    material_starts: NDArray[np.int64]


def _libraries(block: bytes) -> list[str]:
    """What follows each mtllib."""
    return [
        decode_name(re.sub(rb"\\[ \t]*" + _LINE_END, b" ", match[1]))
        for match in (_LIBRARY.finditer(block) if b"m" in block else ())
        if block[max(match.start() - _LONGEST_INDENT, 0) : match.start()].rstrip(b" \t")[-1:] in (b"", b"\r", b"\n")
    ]


def _vertex_colors(rgb: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """A vertex without a colour gets white."""
    colored = ~np.isnan(rgb).any(1)
    if not colored.any():
        return None
    colors = np.ones((len(rgb), 4), np.float32)
    colors[colored] = stored_colors(rgb[colored])
    return colors


def _vertex_rows(tables: _Tables) -> tuple[Indices, Indices, Indices | None, Indices | None]:
    """Each corner's vertex, and each vertex's row among the positions, the UVs and the normals."""
    count, given = len(tables.positions), (tables.uv_rows, tables.normal_rows)
    keys = [rows for rows in given if rows is not None and rows is not tables.corners]
    if not keys and used_rows(tables.corners, count).all():
        own = np.arange(count, dtype=np.int32)
        uv_rows, normal_rows = (None if rows is None else own for rows in given)
        return tables.corners, own, uv_rows, normal_rows
    first, corners = split_vertices(count, tables.corners, keys)
    uv_rows, normal_rows = (None if rows is None else rows[first] for rows in given)
    return corners, tables.corners[first], uv_rows, normal_rows


def _gather(table: NDArray[np.float32], rows: Indices) -> NDArray[np.float32]:
    """Rows of `table`, and zeros for row -1."""
    values = table.take(rows, 0)
    values[rows < 0] = 0
    return values


def _materials(
    tables: _Tables, libraries: Sequence[str], face_counts: Indices, assets: Assets
) -> tuple[tuple[Material, ...], NDArray[np.int32] | None]:
    """The materials in use and, if there are several, the one of each face."""
    faces_before = np.concatenate([[0], np.cumsum(face_counts, dtype=np.int32)], dtype=np.int32)
    run_lengths = np.diff(faces_before[tables.material_starts], prepend=0, append=faces_before[-1])
    # The faces before any usemtl have the material without a name.
    runs = [
        decode_name(name) for name, length in zip([b"", *tables.material_names], run_lengths, strict=True) if length
    ]
    numbers = {name: number for number, name in enumerate(sorted(set(runs)))}
    materials = read_materials(libraries, list(numbers), assets)
    if len(materials) < 2:
        return materials, None
    return materials, np.array([numbers[name] for name in runs], np.int32).repeat(run_lengths[run_lengths > 0])


def find_obj_files(file: BinaryIO, assets: Assets) -> None:
    find_material_files([library for block in text_blocks(as_utf8(file)) for library in _libraries(block)], assets)


def read_obj(file: BinaryIO, assets: Assets) -> Mesh:
    reader, libraries = _core.ObjReader(), []
    for block in text_blocks(as_utf8(file)):
        reader.read(block)
        libraries += _libraries(block)
    tables = _Tables(**reader.finish())

    corners, position_rows, uv_rows, normal_rows = _vertex_rows(tables)
    vertices = fitted_positions(tables.positions, tables.corners).take(position_rows, 0)
    faces, face_counts = triangulate(vertices, corners, tables.sizes)
    colors = _vertex_colors(tables.colors)
    mesh = Mesh(
        vertices,
        faces,
        None if uv_rows is None else flip_v(_gather(tables.uv, uv_rows)),
        None if normal_rows is None else unit_vectors(_gather(tables.normals, normal_rows)),
        None if colors is None else colors.take(position_rows, 0),
        *_materials(tables, libraries, face_counts, assets),
    )
    return with_one_sided_twins(with_one_color_each(mesh), (corners, tables.sizes, face_counts))
