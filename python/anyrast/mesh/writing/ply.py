"""Writing a mesh as binary PLY, with its colour textures beside it as MeshLab reads them."""

import numpy as np
from numpy.typing import NDArray

from anyrast import files
from anyrast.mesh.descriptions import is_see_through
from anyrast.mesh.material import Material
from anyrast.mesh.model import Mesh, flip_v
from anyrast.mesh.writing import parts
from anyrast.mesh.writing.parts import Companions, Encoded, Pictures

_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "i4": "int"}
_WHITE = np.full((1, 1, 3), 255, np.uint8)


def _left_out(mesh: Mesh) -> list[str]:
    materials, bases = mesh.materials, list(filter(None, (material.maps()[0] for material in mesh.materials)))
    lost = parts.beyond_plain_formats(mesh) | {
        "maps beside the base colour": any(any(material.maps()[1:]) for material in materials),
        "metallic": any(material.metallic for material in materials),
        "roughness": any(material.roughness not in (Material().roughness, 1) for material in materials),
        "emission": any(any(material.emission) for material in materials),
        "see-through materials": any(map(is_see_through, materials)),
        "clamped or mirrored maps": any(base.boundary != ("wrap", "wrap") for base in bases),
    }
    return [name for name in lost if lost[name]]


def _records(columns: list[NDArray[np.number]]) -> bytes:
    return np.hstack([np.ascontiguousarray(it, it.dtype.newbyteorder("<")).view(np.uint8) for it in columns]).tobytes()


def _vertex_element(mesh: Mesh) -> tuple[list[str], bytes]:
    columns = {"x y z": mesh.moved(np.zeros(3)).vertices}
    if mesh.normals is not None:
        columns["nx ny nz"] = mesh.normals.astype(np.float32)
    if mesh.uv is not None:
        columns["s t"] = flip_v(mesh.uv)
    if mesh.colors is not None:
        columns["red green blue alpha"] = files.to_uint8(mesh.colors)
    lines = [
        f"property {_TYPES[rows.dtype.str[1:]]} {name}" for names, rows in columns.items() for name in names.split()
    ]
    return [f"element vertex {len(mesh.vertices)}", *lines], _records(list(columns.values()))


def _face_element(mesh: Mesh, texture_numbers: list[int]) -> tuple[list[str], bytes]:
    count = len(mesh.faces)
    lines = [f"element face {count}", "property list uchar int vertex_indices"]
    columns = [np.full((count, 1), 3, np.uint8), mesh.faces]
    if mesh.uv is not None and any(texture_numbers):  # MeshLab takes several textures only with UVs for each corner.
        lines += ["property list uchar float texcoord", "property int texnumber"]
        numbers = np.array(texture_numbers, np.int32)[parts.material_numbers(mesh), None]
        columns += [np.full((count, 1), 6, np.uint8), flip_v(mesh.uv)[mesh.faces].reshape(-1, 6), numbers]
    return lines, _records(columns)


def encode_ply(mesh: Mesh, beside: Companions) -> Encoded:
    """A plain material's colour goes to its vertices or, beside textured ones, into a picture of one pixel."""
    pictures, left_out, names = Pictures(beside), _left_out(mesh), []
    bases = [None if mesh.uv is None else material.maps()[0] for material in mesh.materials]
    if any(bases):
        mesh = parts.with_moved_uv(mesh, [base.uv_transform if base else None for base in bases])
        for material, base in zip(mesh.materials, bases, strict=True):
            names.append(pictures.name("", base.texture if base else _WHITE, None, parts.tinted_levels(material.color)))
    else:
        mesh = parts.with_tinted_vertices(mesh, [(*material.color[:3], 1) for material in mesh.materials])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    vertex_lines, vertices = _vertex_element(mesh)
    face_lines, faces = _face_element(mesh, [numbers[name] for name in names])
    comments = [f"comment TextureFile {name}" for name in numbers]
    header = ["ply", "format binary_little_endian 1.0", *comments, *vertex_lines, *face_lines, "end_header", ""]
    return Encoded(b"".join(["\n".join(header).encode(), vertices, faces]), pictures.encoded(), left_out)
