"""The normals and tangents that a mesh is shaded with."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast._routes import numpy_route
from anyrast.mesh.arrays import unit_vectors
from anyrast.mesh.material import Map
from anyrast.mesh.model import Mesh, at_vertices

Floats = NDArray[np.float32]


class Frames(NamedTuple):
    """What `corner_frames` returns: a row for each vertex, or if `per_corner`, three for each face.

    A normal map's texel (x, y, z) in [-1, 1] stands for `x * T + y * w * cross(N, T) + z * N`, where N is the normal
    and (T, w) the tangent. So x is along growing u, and y points up the picture, along falling v.
    """

    normals: Floats  # [N, 3]; zero where no face gives a direction
    tangents: Floats | None  # [N, 4]
    per_corner: bool


class _Shape(NamedTuple):
    """As src/python/bake.cpp reads it."""

    vertices: Floats
    faces: NDArray[np.int32]
    uv: Floats
    normals: Floats


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.float32(0))


def _turns_tangents(map: Map | None) -> bool:
    if map is None or map.uv_transform is None:
        return map is not None and map.uv_set == 1
    (a, b), (c, d) = np.asarray(map.uv_transform)[:, :2]
    return bool(map.uv_set == 1 or b or c or a < 0 or d < 0)


def _normal_map_uv(model: Mesh) -> Floats | None:
    """Where each corner reads its normal map, if for some that runs in other directions than `uv`."""
    maps = [material.maps()[2] for material in model.materials]
    if model.uv is None or not any(map(_turns_tangents, maps)):
        return None
    corners = model.faces.ravel()
    numbers = np.zeros(len(corners), int) if model.face_materials is None else model.face_materials.repeat(3)
    second = np.array([it is not None and it.uv_set == 1 for it in maps]).take(numbers, mode="clip")
    uv = model.uv[corners] if model.uv2 is None else np.where(second[:, None], model.uv2[corners], model.uv[corners])
    linear = [np.eye(2) if it is None or it.uv_transform is None else np.asarray(it.uv_transform)[:, :2] for it in maps]
    return np.einsum("nij,nj->ni", np.array(linear, np.float32).take(numbers, 0, mode="clip"), uv)


def _mikktspace(model: Mesh, normals: Floats, per_corner: bool) -> Floats:
    """[3F, 4]."""
    vertices, faces, uv, own_uv = model.vertices, model.faces, model.uv, _normal_map_uv(model)
    uv = np.zeros((len(vertices), 2), np.float32) if uv is None else uv
    if per_corner or own_uv is not None:
        corners, faces = faces.ravel(), np.arange(faces.size, dtype=np.int32).reshape(-1, 3)
        vertices, uv = vertices.take(corners, 0), uv.take(corners, 0) if own_uv is None else own_uv
        normals = normals if per_corner else normals.take(corners, 0)
    return _core.corner_tangents(numpy_route(), _Shape(_finite(vertices), faces, _finite(uv), normals)).reshape(-1, 4)


def _own_tangents(model: Mesh, normals: Floats, per_corner: bool) -> Floats:
    """The file's, in the rows of `normals`; zero where it has none, or no normal to go with it."""
    if model.tangents is None or model.normals is None:
        return np.zeros((len(normals), 4), np.float32)
    given, theirs = (it.take(model.faces.ravel(), 0) if per_corner else it for it in (model.tangents, model.normals))
    directions = unit_vectors(given[:, :3])
    # Where the normal was turned to the face's front, the bitangent stays as it was.
    signs = _finite(np.sign(given[:, 3] * np.einsum("ni,ni->n", normals, theirs))) * directions.any(1)
    return np.column_stack([directions, signs]).astype(np.float32)


def corner_frames(model: Mesh, tangents: bool = False) -> Frames:
    """The unit normals that `model` is shaded with, and if asked, its tangents. No gradient flows through them.

    The mesh's own normals are turned to each face's front. Where it has none they are smooth across seams, and sharp
    where faces meet at more than 40 degrees. Where it has no tangents they are MikkTSpace's, for the normal map's UVs.
    """
    model = model.numpy()
    model = replace(model, faces=np.ascontiguousarray(model.faces, np.int32))
    if model.vertices.dtype != np.float32 and model.faces.size and model.faces.max() < len(model.vertices):
        model = model.centered()[0]
    given = np.zeros(0) if model.normals is None else model.normals
    vertices, given = (np.ascontiguousarray(values, np.float32) for values in (model.vertices, given))
    normals, per_corner = _core.shading_normals(vertices, model.faces, given)
    if not tangents:
        return Frames(normals, None, per_corner)
    own, corners = _own_tangents(model, normals, per_corner), model.faces.ravel()
    if (own[:, 3] if per_corner else own[:, 3].take(corners)).all():
        return Frames(normals, own, per_corner)
    made = _mikktspace(model, normals, per_corner)
    if own[:, 3].any():
        own = own if per_corner else own.take(corners, 0)
        made = np.where(own[:, 3:] != 0, own, made)
    return Frames(normals if per_corner else normals.take(corners, 0), made, True)


def split_by(model: Mesh, of_corners: Floats) -> tuple[Mesh, Floats]:
    """The mesh with a copy of each vertex whose corners differ in values [3F, C], and the vertices' values."""
    count, corners = len(model.vertices), np.ascontiguousarray(model.faces, np.int32).ravel()
    keys = np.ascontiguousarray(of_corners.T + np.float32(0), np.float32).view(np.int32)  # -0 becomes 0.
    first, numbers = _core.split_vertices(count, corners, list(keys))
    old = corners[first]
    is_copy = np.diff(old, prepend=-1) == 0
    new = np.where(is_copy, count + np.cumsum(is_copy) - 1, old).astype(np.int32)
    values = np.zeros((count + is_copy.sum(), of_corners.shape[1]), np.float32)
    values[new] = of_corners[first]
    split = at_vertices(model, np.concatenate([np.arange(count), old[is_copy]]))
    return replace(split, faces=new[numbers].reshape(-1, 3)), values


def with_unit_normals(model: Mesh, normals: Floats) -> Mesh:
    """Files must have one even where no face gives a direction."""
    unit = unit_vectors(normals)
    unit[~unit.any(1), 2] = 1
    return replace(model, normals=unit)


def with_normals(mesh: Mesh) -> Mesh:
    """Returns the mesh with its own normals, and where it has none, those that `anyrast.render` shades it with."""
    if mesh.normals is not None and np.take(unit_vectors(mesh.normals).any(1), mesh.faces).all():
        return with_unit_normals(mesh, mesh.normals)
    normals, _, per_corner = corner_frames(mesh)
    return with_unit_normals(*(split_by(mesh, normals) if per_corner else (mesh, normals)))


def with_tangents(mesh: Mesh) -> tuple[Mesh, Floats]:
    """Returns the mesh with normals and tangents, split where these differ, and the tangents [V, 4] as in glTF.

    They are its own, or else MikkTSpace's.
    """
    mesh = with_normals(mesh if mesh.normals is not None else replace(mesh, tangents=None))
    assert mesh.normals is not None
    tangents = _own_tangents(mesh, mesh.normals, per_corner=False)
    if not tangents[:, 3].take(mesh.faces).all():
        own, made = tangents.take(mesh.faces.ravel(), 0), _mikktspace(mesh.centered()[0], mesh.normals, False)
        mesh, tangents = split_by(mesh, np.where(own[:, 3:] != 0, own, made))
    tangents[(tangents[:, 3] == 0) | ~tangents[:, :3].any(1)] = 1, 0, 0, 1
    return replace(mesh, tangents=tangents), tangents
