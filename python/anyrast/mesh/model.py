"""What a mesh is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import anyrast
from anyrast._arrays import Array, cross, floats_like, has_tensor, module_of, on_host, product
from anyrast.mesh.arrays import distinct_rows, unit_vectors
from anyrast.mesh.material import EncodedTexture, Material, converted
from anyrast.mesh.precision import far_origin, fitted_positions

__all__ = ["EncodedTexture", "Material", "Mesh", "at_vertices", "checked_indices", "flip_v", "join"]

# The optional arrays with a row for each vertex, and the row of a vertex that has none.
_ATTRIBUTES = {"uv": (0, 0), "normals": (0, 0, 0), "colors": (1, 1, 1, 1), "uv2": (0, 0), "tangents": (0, 0, 0, 0)}
_ARRAYS = ("vertices", "faces", "face_materials", *_ATTRIBUTES)
_PREVIEW = 288, 384


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Triangles whose corners share one index for all attributes, so a vertex on a seam appears once per side.

    Any of its arrays may be a tensor. Methods then give tensors, through which gradients flow. In a notebook, a mesh
    shows a picture of itself.

    Attributes:
        vertices: The positions [V, 3] as float32, or as float64 if the mesh lies far from the origin.
        faces: The triangles' vertices [F, 3] as int32, counter-clockwise when seen from outside.
        uv: The texture coordinates [V, 2], where v = 0 is the top row of the picture.
        normals: The shading normals [V, 3]. A vertex that has none gets zeros.
        colors: The vertex colours [V, 4], as sRGB and alpha in [0, 1].
        materials: The materials. Without any, the mesh is drawn with `Material()`.
        face_materials: Each face's index [F] into `materials`, as int32. None means the first material for all.
        uv2: A second set of texture coordinates [V, 2], for the maps whose `uv_set` is 1.
        tangents: The tangents [V, 4] as in glTF: a normal map's red is along xyz, and its green along `w *
            cross(normal, xyz)`. A vertex that has none gets zeros.
    """

    vertices: Array
    faces: Array
    uv: Array | None = None
    normals: Array | None = None
    colors: Array | None = None
    materials: tuple[Material, ...] = ()
    face_materials: Array | None = None
    uv2: Array | None = None
    tangents: Array | None = None

    def __repr__(self) -> str:
        parts = [f"{len(self.vertices):,} vertices", f"{len(self.faces):,} faces"]
        parts += [name for name in _ATTRIBUTES if getattr(self, name) is not None]
        parts += [f"{len(self.materials):,} material{'s' * (len(self.materials) > 1)}"] if self.materials else []
        parts += [f"on {self.vertices.device}"] if has_tensor([self.vertices]) else []
        return f"<Mesh: {', '.join(parts)}>"

    def _repr_png_(self) -> bytes | None:
        """None, after which a notebook shows the text, if the mesh cannot be drawn."""
        try:
            # The package loads `rendering` on use. It is built on this module, which therefore cannot import it.
            mesh, rendering = self.numpy(), anyrast.rendering
            (view,) = rendering.frame(mesh, _PREVIEW)
            return anyrast.files.encode_image(rendering.Renderer(mesh, backend="cpu").color(view))
        except Exception:
            return None

    def to(self, device: Any) -> "Mesh":
        """Returns the mesh with its arrays and textures as PyTorch tensors on `device`, in the types that they have.

        NumPy arrays are copied, and materials that share a picture still do. Factors that are numbers stay numbers.
        """
        import torch

        def moved(array: Array) -> Array:
            return (array if has_tensor([array]) else torch.from_numpy(np.array(array, order="C"))).to(device)

        return self._converted(moved)

    def numpy(self) -> "Mesh":
        """Returns the mesh with NumPy arrays for all tensors, without gradients. On the CPU they share memory."""
        return self._converted(on_host)

    def _converted(self, convert: Callable[[Array], Array]) -> "Mesh":
        done: dict[int, Array] = {}

        def once(array: Array) -> Array:
            if id(array) not in done:
                done[id(array)] = convert(array)
            return done[id(array)]

        arrays = {name: once(array) for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return replace(self, **arrays, materials=tuple(converted(material, once) for material in self.materials))

    def welded_faces(self) -> Array:
        """Returns faces that are connected across seams, as they name only the first vertex at each position."""
        first, group = distinct_rows(on_host(self.vertices))
        return _indices_like(self.faces, first[group][on_host(self.faces)])

    def face_normals(self) -> Array:
        """Returns unit normals [F, 3]; zero for a face without area."""
        first, second, third = (_rows(self.vertices, corner) for corner in self.faces.T)
        if not has_tensor([first]):
            first, second, third = (corner.astype(np.float64) for corner in (first, second, third))
        with np.errstate(invalid="ignore"):
            return _unit(cross(second - first, third - first))

    def vertex_normals(self) -> Array:
        """Returns smooth unit normals [V, 3]: the mean over the faces at each position, whatever `normals` holds."""
        welded, flat = self.welded_faces().ravel(), self.face_normals()
        if has_tensor([flat]):
            welded = _indices_like(flat, welded)
            sums = flat.new_zeros(self.vertices.shape).index_add(0, welded, flat.repeat_interleave(3, 0))
        else:
            sums = np.stack([np.bincount(on_host(welded), axis.repeat(3), len(self.vertices)) for axis in flat.T], 1)
        stand_ins = np.arange(len(self.vertices))
        stand_ins[on_host(self.faces).ravel()] = on_host(welded)
        return _rows(_unit(sums), stand_ins)

    def transformed(self, matrix: ArrayLike) -> "Mesh":
        """Returns the mesh under an affine 4x4 matrix. A mirror also turns the faces, so outside stays outside."""
        affine: Array = matrix if has_tensor([matrix]) else np.asarray(matrix, np.float64)
        linear = affine[:3, :3]
        mirrors = np.linalg.det(on_host(linear)) < 0
        normals, tangents, sign = self.normals, self.tangents, -1 if mirrors else 1
        if normals is not None:
            # The inverse transpose up to scale, which exists for a flattening matrix too.
            normals = _unit(_mapped(normals, cross(linear[[1, 2, 0]], linear[[2, 0, 1]]) * sign))
        if tangents is not None:
            tangents = _concatenated([_unit(_mapped(tangents[:, :3], linear)), tangents[:, 3:] * sign], 1)
        faces = _concatenated([self.faces[:, 2:], self.faces[:, 1:2], self.faces[:, :1]], 1) if mirrors else self.faces
        vertices = _mapped(self.vertices, linear)
        return replace(self, vertices=vertices, faces=faces, normals=normals, tangents=tangents).moved(affine[:3, 3])

    def centered(self) -> tuple["Mesh", NDArray[np.float64]]:
        """Returns the mesh in float32 about a point near it, and that point: (0, 0, 0) unless it lies far away."""
        origin = far_origin(on_host(self.vertices), on_host(self.faces))
        if origin is None and self.vertices.dtype == module_of(self.vertices).float32:
            return self, np.zeros(3)
        origin = np.zeros(3) if origin is None else origin
        vertices, offset = _alike(self.vertices, origin)
        return replace(self, vertices=floats_like(vertices, vertices - offset)), origin

    def moved(self, offset: ArrayLike) -> "Mesh":
        """Returns the mesh with `offset` [3] added to its vertices, which undoes `centered`."""
        vertices, offset = _alike(self.vertices, offset if has_tensor([offset]) else np.asarray(offset, np.float64))
        return replace(self, vertices=_fitted(vertices + offset, self.faces))


def _alike(*arrays: Array) -> list[Array]:
    """If one is a tensor, all as tensors on its device. An array of floats takes that one's type of float."""
    like = next((array for array in arrays if has_tensor([array])), None)
    if like is None:
        return list(arrays)
    torch = module_of(like)
    tensors = (it if has_tensor([it]) else torch.from_numpy(np.array(it, order="C")) for it in arrays)
    return [tensor.to(like.device, like.dtype) for tensor in tensors]


def _indices_like(reference: Array, indices: Array) -> Array:
    if not has_tensor([reference]):
        return on_host(indices)
    return module_of(reference).as_tensor(indices, device=reference.device)


def _rows(table: Array, rows: Array) -> Array:
    return table[_indices_like(table, rows)]


def _concatenated(arrays: Sequence[Array], axis: int = 0) -> Array:
    arrays = _alike(*arrays)
    return module_of(arrays[0]).concatenate(arrays, axis)


def _unit(vectors: Array) -> Array:
    if has_tensor([vectors]):
        squared = (vectors * vectors).sum(-1, keepdim=True)
        return vectors * squared.where(squared > 0, 1).rsqrt()
    return unit_vectors(vectors)


def _mapped(vectors: Array, linear: Array) -> Array:
    vectors, linear = _alike(vectors, linear)
    return product(vectors, linear.T) if has_tensor([vectors]) else vectors @ linear.T


def _fitted(vertices: Array, faces: Array) -> Array:
    """A tensor keeps its type."""
    return vertices if has_tensor([vertices]) else fitted_positions(vertices, on_host(faces))


def at_vertices(mesh: Mesh, rows: Array) -> Mesh:
    """The mesh with these `rows` of all its vertex attributes. It still needs faces that index them."""
    given = {name: getattr(mesh, name) for name in ("vertices", *_ATTRIBUTES)}
    return replace(mesh, **{name: _rows(values, rows) for name, values in given.items() if values is not None})


def flip_v(uv: NDArray[np.floating]) -> NDArray[np.float32]:
    """Between our UVs and those of OBJ and PLY files, whose v = 0 is the bottom of the picture."""
    flipped = np.empty(uv.shape, np.float32)
    with np.errstate(over="ignore"):
        flipped[:, 0], flipped[:, 1] = uv[:, 0], 1 - uv[:, 1]
    return flipped


def checked_indices(indices: NDArray[np.number], vertex_count: int) -> NDArray[np.int32]:
    """A file's vertex indices as int32, in the same memory if they are that wide."""
    if indices.dtype in (np.int32, np.uint32) and indices.view(np.uint32).max(initial=0) < vertex_count:
        return np.require(indices.view(np.int32), requirements=("C", "A", "W"))
    bad = indices[~((indices >= 0) & (indices < vertex_count))]
    if bad.size:
        raise ValueError(f"a face names vertex {bad[0]}, but there are {vertex_count}")
    return indices.astype(np.int32)


def _joined_attribute(parts: Sequence[Mesh], name: str) -> Array | None:
    arrays, default = [getattr(part, name) for part in parts], np.array(_ATTRIBUTES[name], np.float32)
    if all(array is None for array in arrays):
        return None
    filled = []
    for part, array in zip(parts, arrays, strict=True):
        blank = np.broadcast_to(default, (len(part.vertices), len(default)))
        lacks_alpha = array is not None and array.shape[1] < len(default)
        filled.append(blank if array is None else _concatenated([array, blank[:, 3:]], 1) if lacks_alpha else array)
    return _concatenated(filled) if has_tensor(filled) else np.concatenate(filled, dtype=np.float32)


def join(parts: Sequence[Mesh]) -> Mesh:
    """Returns one mesh with the faces of all `parts`, in order. A material that parts share is listed once."""
    if not parts:
        return Mesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32))
    if len(parts) == 1:
        return parts[0]

    plain = Material()
    slots: dict[Material, int] = {}
    face_materials = []
    for part in parts:
        own = np.array([slots.setdefault(material, len(slots)) for material in part.materials or (plain,)], np.int32)
        face_materials.append(
            own[np.zeros(len(part.faces), int) if part.face_materials is None else on_host(part.face_materials)]
        )
    offsets = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = np.concatenate([on_host(part.faces) for part in parts], dtype=np.int32)
    for own, offset in zip(np.split(faces, np.cumsum([len(part.faces) for part in parts[:-1]])), offsets, strict=True):
        own += int(offset)
    like = next((part.faces for part in parts if has_tensor([part.faces])), faces)
    return Mesh(
        _fitted(_concatenated([part.vertices for part in parts]), faces),
        _indices_like(like, faces),
        materials=tuple(slots) if any(part.materials for part in parts) else (),
        face_materials=_indices_like(like, np.concatenate(face_materials)) if len(slots) > 1 else None,
        **{name: _joined_attribute(parts, name) for name in _ATTRIBUTES},
    )
