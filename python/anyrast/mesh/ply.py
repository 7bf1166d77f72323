"""Stanford PLY."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.arrays import dense, unit_vectors
from anyrast.mesh.assets import Assets
from anyrast.mesh.colors import stored_colors, with_one_color_each
from anyrast.mesh.model import Material, Mesh, at_vertices, checked_indices, flip_v, join
from anyrast.mesh.ply_header import Element, read_header
from anyrast.mesh.ply_tables import Lists, Table, read_tables
from anyrast.mesh.polygons import split_vertices, strip_triangles, triangulate
from anyrast.mesh.precision import fitted_positions
from anyrast.mesh.text import as_utf8
from anyrast.mesh.twins import with_one_sided_twins

_UV_NAMES = ("s", "t"), ("u", "v"), ("texture_u", "texture_v")
_COLOR_NAMES = ("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b")
_NO_TABLE = Table(Element("", 0))


def _colors(table: Table) -> NDArray[np.float32] | None:
    # Not alpha: scanners and exporters leave it at 0 or keep other data there.
    for names in _COLOR_NAMES:
        if (rgb := table.columns(names)) is not None:
            return stored_colors(rgb, are_levels=table.has_integers(names[0]))
    return None


def _corner_lists(table: Table) -> Lists | None:
    return table.lists.get("vertex_index") or table.lists.get("vertex_indices")


def _polygons(tables: dict[str, Table], vertex_count: int) -> tuple[Lists, Table]:
    """The faces and then the triangles of strips, and the table that says more about each."""
    face = tables.get("face", _NO_TABLE)
    if face.element.count and not _corner_lists(face):
        raise ValueError("the header gives the faces no list named vertex_indices")
    sizes, corners = _corner_lists(face) or (np.zeros(0, np.int32),) * 2
    corners = checked_indices(corners, vertex_count)
    if not (strips := _corner_lists(tables.get("tristrips", _NO_TABLE))):
        return Lists(sizes, corners), face
    is_break = strips.values == -1
    strip = np.full(len(is_break), -1, np.int32)
    strip[~is_break] = checked_indices(strips.values[~is_break], vertex_count)
    triangles = strip_triangles(np.insert(strip, np.cumsum(strips.sizes), -1))
    triangles = triangles[(triangles != np.roll(triangles, 1, 1)).all(1)]  # The others only join strips.
    return Lists(np.pad(sizes, (0, len(triangles)), constant_values=3), np.append(corners, triangles)), _NO_TABLE


def _corner_uv(texcoord: Lists, sizes: NDArray[np.int32]) -> NDArray[np.float32]:
    mapped = texcoord.sizes == 2 * sizes
    if mapped.all():
        return flip_v(texcoord.values.reshape(-1, 2))
    uv = np.zeros((sizes.sum(), 2), np.float32)
    uv[mapped.repeat(sizes)] = texcoord.values[mapped.repeat(texcoord.sizes)].reshape(-1, 2)
    return flip_v(uv)


def _points(vertex: Table, positions: NDArray[Any], corners: NDArray[np.int32]) -> Mesh:
    """The vertices, without faces."""
    uv, normals = vertex.columns(*_UV_NAMES), vertex.columns(("nx", "ny", "nz"))
    return Mesh(
        fitted_positions(positions, corners),
        np.zeros((0, 3), np.int32),
        None if uv is None else flip_v(uv),
        None if normals is None else unit_vectors(dense(normals, np.float32)),
        _colors(vertex),
    )


def find_ply_files(file: BinaryIO, assets: Assets) -> None:
    for name in read_header(as_utf8(file)).textures:
        assets.find(name)


def read_ply(file: BinaryIO, assets: Assets) -> Mesh:
    file = as_utf8(file)
    header = read_header(file)
    if not any(element.count for element in header.elements if element.name in ("face", "tristrips")):
        return join([])  # A cloud of points can be very large.
    tables = read_tables(header, file, assets.warn)
    vertex = tables.get("vertex", _NO_TABLE)
    positions = vertex.columns(("x", "y", "z"))
    if positions is None:
        raise ValueError("the header lists no vertices with x, y and z")
    (sizes, corners), face = _polygons(tables, len(positions))
    if not len(corners):
        return join([])
    mesh = _points(vertex, positions, corners)

    # MeshLab keeps UVs per corner and may keep colours per face; then vertices must be split.
    per_corner: dict[str, Any] = {"uv": _corner_uv(face.lists["texcoord"], sizes)} if "texcoord" in face.lists else {}
    if mesh.colors is None and (face_colors := _colors(face)) is not None:
        per_corner["colors"] = face_colors.repeat(sizes, 0)
    if per_corner:
        keys = [column.view(np.int32) for rows in per_corner.values() for column in rows.T[:3]]
        first, split_corners = split_vertices(len(positions), corners, keys)
        mesh = replace(at_vertices(mesh, corners[first]), **{key: rows[first] for key, rows in per_corner.items()})
        corners = split_corners
    faces, face_counts = triangulate(mesh.vertices, corners, sizes)

    textures = header.textures if assets.wants_materials and mesh.uv is not None else []
    files = list(map(assets.find_or_warn, textures))
    assets.decode_ahead(files)
    materials = tuple(Material(texture=assets.picture(file), alpha_cutoff=0.0, file=file) for file in files)
    numbers = face.columns(("texnumber",)) if len(materials) > 1 else None
    face_materials = (
        None if numbers is None else dense(numbers, np.int32).repeat(face_counts).clip(0, len(materials) - 1)
    )
    mesh = with_one_color_each(replace(mesh, faces=faces, materials=materials, face_materials=face_materials))
    return with_one_sided_twins(mesh, (corners, sizes, face_counts))
