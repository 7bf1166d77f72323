"""Writing a mesh as binary glTF."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from anyrast.bake.descriptions import GLOSSY, PBR, Json, base_reference, describe, holder, is_see_through, references
from anyrast.mesh import EncodedTexture, Material, Mesh
from anyrast.mesh.colors import linear_from_srgb
from anyrast.mesh.frames import with_normals, with_tangents
from anyrast.mesh.gltf.requirements import extensions_in

_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963
# Faces keep their order unless their materials change so often that it would take more draw calls than this.
_MOST_PRIMITIVES = 256
_MOST_BYTES = (1 << 32) - 1


def linear_colors(srgb: NDArray[np.floating]) -> NDArray[np.float64]:
    """Rows of RGBA."""
    colors = np.clip(srgb, 0, 1, dtype=np.float64)
    colors[:, :3] = linear_from_srgb(colors[:, :3])
    return colors.clip(0, 1)


def whole_description(material: Material, mesh: Mesh) -> Json:
    """With the base colour and alpha, and without the maps that the mesh has no UVs for."""
    description = describe(material)
    owners = {"baseColor": description[PBR], "diffuse": description.get("extensions", {}).get(GLOSSY, {})}
    reference = base_reference(material)
    for name, owner in owners.items():
        owner[f"{name}Factor"] = linear_colors(np.array([material.color]))[0].tolist()
        if reference is not None:
            owner[f"{name}Texture"] = dict(reference)
    fades = material.alpha_cutoff != 0 and mesh.colors is not None and mesh.colors[:, 3].min() < 1
    if fades or is_see_through(material):
        cutoff = material.alpha_cutoff
        description |= {"alphaMode": "BLEND"} if cutoff is None else {"alphaMode": "MASK", "alphaCutoff": cutoff}
    for slot, _ in references(description) if mesh.uv is None else ():
        del holder(description, slot)[slot[-1]]
    return description


def material_runs(mesh: Mesh) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Each material's number, with faces that take it."""
    faces = mesh.faces
    numbers = np.zeros(len(faces), int) if mesh.face_materials is None else mesh.face_materials
    if np.count_nonzero(np.diff(numbers)) >= _MOST_PRIMITIVES:
        order = np.argsort(numbers, kind="stable")
        faces, numbers = faces[order], numbers[order]
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    return zip(numbers[starts].tolist(), np.split(faces, starts[1:]), strict=True)


class _Document:
    def __init__(self) -> None:
        self.json: Json = {"asset": {"version": "2.0", "generator": "anyrast"}, "scene": 0}
        self._chunks: list[bytes] = []
        self._length = 0

    def add(self, kind: str, entry: Json) -> int:
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def _view(self, data: bytes, **more: int) -> int:
        entry = {"buffer": 0, "byteOffset": self._length, "byteLength": len(data), **more}
        self._chunks += data, bytes(-len(data) % 4)
        self._length += len(data) + -len(data) % 4
        return self.add("bufferViews", entry)

    def attribute(self, values: NDArray[np.floating], *, with_bounds: bool = False) -> int:
        rows = np.nan_to_num(values.astype("<f4"), posinf=0, neginf=0)
        view = self._view(rows.tobytes(), target=_VERTEX_BUFFER)
        entry = {"bufferView": view, "componentType": _FLOAT, "count": len(rows), "type": f"VEC{rows.shape[1]}"}
        bounds = {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if with_bounds else {}
        return self.add("accessors", entry | bounds)

    def indices(self, faces: NDArray[np.int32]) -> int:
        view = self._view(faces.astype("<u4").tobytes(), target=_INDEX_BUFFER)
        return self.add(
            "accessors", {"bufferView": view, "componentType": _UNSIGNED_INT, "count": faces.size, "type": "SCALAR"}
        )

    def texture(self, contents: bytes, sampler: Json) -> int:
        kind = "image/png" if contents.startswith(b"\x89PNG") else "image/jpeg"
        image = self.add("images", {"bufferView": self._view(contents), "mimeType": kind})
        return self.add("textures", {"source": image} | ({"sampler": self.add("samplers", sampler)} if sampler else {}))

    def encoded(self) -> bytes:
        text = json.dumps(self.json | {"buffers": [{"byteLength": self._length}]}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        if (total := 28 + len(text) + self._length) > _MOST_BYTES:
            raise ValueError("the mesh and its textures are over the 4 GiB that a GLB file can hold")
        header = struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON")
        return b"".join([header, text, struct.pack("<I4s", self._length, b"BIN\0"), *self._chunks])


def encode_glb(mesh: Mesh, materials: Sequence[Json], contents: Mapping[EncodedTexture, bytes]) -> bytes:
    """`materials` are whole descriptions, whose textures all have `contents`. This changes them."""
    document, tangents = _Document(), None
    if any(slot[-1].lower().endswith("normaltexture") for material in materials for slot, _ in references(material)):
        mesh, tangents = with_tangents(mesh)
    else:
        mesh = with_normals(mesh)
    local, origin = mesh.centered()
    colors = None if mesh.colors is None else linear_colors(mesh.colors)
    optional = {"NORMAL": mesh.normals, "TANGENT": tangents, "TEXCOORD_0": mesh.uv, "COLOR_0": colors}
    attributes = {"POSITION": document.attribute(local.vertices, with_bounds=True)}
    attributes |= {name: document.attribute(values) for name, values in optional.items() if values is not None}
    primitives = [
        {"attributes": attributes, "indices": document.indices(faces), "material": number}
        for number, faces in material_runs(mesh)
    ]
    textures = {texture: document.texture(data, texture.sampler) for texture, data in contents.items()}
    for material in materials:
        for _, reference in references(material):
            reference["index"] = textures[reference["index"]]
        document.add("materials", material)
    if extensions := sorted({name for material in materials for name in extensions_in(material)}):
        document.json["extensionsUsed"] = extensions
    node: Json = {"mesh": document.add("meshes", {"primitives": primitives})}
    document.add(
        "scenes", {"nodes": [document.add("nodes", node | ({"translation": origin.tolist()} if origin.any() else {}))]}
    )
    return document.encoded()
