"""The triangles of one glTF primitive, in the pose that the file gives it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.arrays import unit_vectors
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.gltf.document import DAMAGE, Document, Json
from anyrast.mesh.model import Mesh, checked_indices
from anyrast.mesh.polygons import strip_triangles

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def has_faces(primitive: Json) -> bool:
    return primitive.get("mode", _TRIANGLES) in (_TRIANGLES, _STRIP, _FAN) and "POSITION" in primitive["attributes"]


def _triangles(corners: NDArray[np.int32], mode: int) -> NDArray[np.int32]:
    if mode == _TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    if mode == _STRIP:
        return strip_triangles(corners)
    return np.stack([corners[:1].repeat(len(corners[2:])), corners[1:-1], corners[2:]], 1)


def _tangents(directions: NDArray[np.floating], signs: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.column_stack([unit_vectors(directions), np.where(signs < 0, np.float32(-1), np.float32(1))])


class Primitive:
    """If it `shares_vertices` with others it keeps only those that it uses, so that each is not copied for all."""

    def __init__(self, document: Document, mesh: Json, primitive: Json, *, shares_vertices: bool) -> None:
        self.material: int | None = primitive.get("material")
        self._document, self._mesh, self._primitive = document, mesh, primitive
        self._attributes, self._mode = primitive["attributes"], primitive.get("mode", _TRIANGLES)
        self._vertex_count = document.count(self._attributes["POSITION"])
        self._shares_vertices = shares_vertices

    def size(self) -> int:
        """At most how many triangles or vertices it has, without reading them."""
        corners = self._document.count(self._primitive.get("indices", self._attributes["POSITION"]))
        vertices = min(self._vertex_count, corners) if self._shares_vertices else self._vertex_count
        return max(corners // 3 if self._mode == _TRIANGLES else corners, vertices, 1)

    def has_joints(self) -> bool:
        return "JOINTS_0" in self._attributes

    def at_rest(self, uv_sets: Sequence[int], warn: Callable[[str], None]) -> Mesh:
        given, (uv_name, *second_names) = self._attributes, (f"TEXCOORD_{number}" for number in uv_sets)

        def optional(name: str, width: int) -> NDArray[np.float32] | None:
            try:
                return self._read(given[name], width) if name in given else None
            except DAMAGE as error:
                warn(f"going on without a damaged {name} ({error})")
                return None

        uv = self._read(given[uv_name], 2) if uv_name in given else None
        uv2 = optional(second_names[0], 2) if second_names else None
        tangents = optional("TANGENT", 4) if "NORMAL" in given else None  # glTF ignores them without normals.
        return Mesh(
            self._read(given["POSITION"], 3),
            self._faces_and_rows[0],
            uv,
            unit_vectors(self._read(given["NORMAL"], 3)) if "NORMAL" in given else None,
            self._colors(given["COLOR_0"]) if "COLOR_0" in given else None,
            uv2=uv if uv2 is None and second_names else uv2,
            tangents=None if tangents is None else _tangents(tangents[:, :3], tangents[:, 3]),
        )

    def morphed(self, rest: Mesh, node: Json) -> Mesh:
        vertices, normals, tangents = rest.vertices, rest.normals, rest.tangents
        weights = node.get("weights") or self._mesh.get("weights", ())
        for weight, target in zip(weights, self._primitive.get("targets", ()), strict=False):
            if weight and "POSITION" in target:
                vertices = vertices + np.float32(weight) * self._read(target["POSITION"], 3)
            if weight and "NORMAL" in target and normals is not None:
                normals = normals + np.float32(weight) * self._read(target["NORMAL"], 3)
            if weight and "TANGENT" in target and tangents is not None:
                tangents = tangents.copy()
                tangents[:, :3] += np.float32(weight) * self._read(target["TANGENT"], 3)
        if normals is not None and normals is not rest.normals:
            normals = unit_vectors(normals)
        if tangents is not None and tangents is not rest.tangents:
            tangents = _tangents(tangents[:, :3], tangents[:, 3])
        return replace(rest, vertices=vertices, normals=normals, tangents=tangents)

    def skinned(self, part: Mesh, joint_matrices: NDArray[np.float64]) -> Mesh:
        """`part` in the scene's coordinates. Only the joints place a skinned mesh, not its own node."""
        blended = np.zeros((len(part.vertices), 4, 4))
        for name in (name for name in self._attributes if name.startswith("JOINTS_")):
            joints = self._read(self._attributes[name], 4).astype(int)
            weights = self._read(self._attributes[name.replace("JOINTS", "WEIGHTS")], 4, fractions=True)
            for joint, weight in zip(joints.T, weights.T, strict=True):
                blended += weight[:, None, None] * joint_matrices[np.where(weight > 0, joint, 0)]
        total = blended[:, 3:, 3:]  # Rounded weights do not add up to 1. With none, viewers follow the first joint.
        blended = np.where(total > 0, blended / total, joint_matrices[0])
        linear, offset = blended[:, :3, :3], blended[:, :3, 3]
        mirrors, tangents = np.linalg.det(linear) < 0, part.tangents
        if tangents is not None:
            tangents = _tangents(np.einsum("vij,vj->vi", linear, tangents[:, :3]), tangents[:, 3] * (1 - 2 * mirrors))
        return replace(
            part,
            faces=np.where(mirrors[part.faces].all(1, keepdims=True), part.faces[:, ::-1], part.faces),
            tangents=tangents,
            vertices=np.einsum("vij,vj->vi", linear, part.vertices) + offset,
            normals=None if part.normals is None else unit_vectors(np.einsum("vij,vj->vi", linear, part.normals)),
        )

    @functools.cached_property
    def _faces_and_rows(self) -> tuple[NDArray[np.int32], Any]:
        """The faces, and the rows of the attributes that they index."""
        if "indices" not in self._primitive:
            return _triangles(np.arange(self._vertex_count, dtype=np.int32), self._mode), slice(None)
        corners = checked_indices(self._document.stored(self._primitive["indices"]).ravel(), self._vertex_count)
        rows: Any = slice(None)
        if self._shares_vertices:
            rows, renumbered = np.unique(corners, return_inverse=True)
            corners = renumbered.astype(np.int32)
        return _triangles(corners, self._mode), rows

    def _colors(self, accessor: int) -> NDArray[np.float32]:
        stored = self._stored(accessor, 3, 4)
        are_levels = stored.dtype in (np.uint8, np.uint16)
        return srgb_colors(stored if are_levels else self._document.as_floats(accessor, stored, fractions=True))

    def _read(self, accessor: int, width: int, *, fractions: bool = False) -> NDArray[np.float32]:
        return self._document.as_floats(accessor, self._stored(accessor, width), fractions=fractions)

    def _stored(self, accessor: int, *widths: int) -> NDArray[Any]:
        """An attribute that has one of the `widths`, in the file's type."""
        count = self._document.count(accessor)
        if count != self._vertex_count:
            raise ValueError(f"a primitive has {self._vertex_count} vertices but an attribute of {count}")
        values = self._document.stored(accessor)[self._faces_and_rows[1]]
        if values.shape[1] not in widths:
            raise ValueError(f"accessors[{accessor}] has {values.shape[1]} numbers a vertex, not {widths[0]}")
        return values
