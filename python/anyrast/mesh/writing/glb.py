"""Writing a mesh as binary glTF."""

import functools
import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh import descriptions
from anyrast.mesh.colors import linear_from_srgb
from anyrast.mesh.descriptions import BASE, PBR, STRENGTH, Json, references
from anyrast.mesh.frames import with_normals, with_tangents
from anyrast.mesh.gltf.requirements import extensions_in
from anyrast.mesh.material import EncodedTexture, Material
from anyrast.mesh.model import Mesh
from anyrast.mesh.parallel import in_parallel
from anyrast.mesh.textures import contents_of
from anyrast.mesh.writing.parts import Companions, Encoded, material_runs

_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963
_MOST_BYTES = (1 << 32) - 1


def _linear_colors(srgb: NDArray[np.floating]) -> NDArray[np.float64]:
    """Rows of RGBA."""
    colors = np.clip(srgb, 0, 1, dtype=np.float64)
    colors[:, :3] = linear_from_srgb(colors[:, :3])
    return colors.clip(0, 1)


def _whole_description(material: Material, mesh: Mesh, has_fading_vertices: bool) -> Json:
    """With the base colour and alpha, and without the maps that the mesh has no UVs for."""
    description, cutoff = descriptions.describe(material), material.alpha_cutoff
    description[PBR]["baseColorFactor"] = _linear_colors(np.array([material.color]))[0].tolist()
    if reference := descriptions.base_reference(material):
        description[PBR][BASE[-1]] = reference
    if (has_fading_vertices and cutoff != 0) or descriptions.is_see_through(material):
        description |= {"alphaMode": "BLEND"} if cutoff is None else {"alphaMode": "MASK", "alphaCutoff": float(cutoff)}
    for slot, reference in references(description):
        if mesh.uv is None or reference["index"].uv_set > 1:
            descriptions.lose_map(description, slot)
        elif reference["index"].uv_set and mesh.uv2 is not None:
            reference["texCoord"] = 1
    if (strength := max(description.get("emissiveFactor", [0]))) > 1:
        description["emissiveFactor"] = [value / strength for value in description["emissiveFactor"]]
        description.setdefault("extensions", {})[STRENGTH] = {"emissiveStrength": strength}
    return description


def _left_out(mesh: Mesh) -> list[str]:
    maps = [map for material in mesh.materials for map in material.maps() if map]
    matrices = [map.uv_transform for map in maps if map.uv_transform is not None]
    said = [reference["index"] for material in mesh.materials for _, reference in references(material.gltf or {})]
    lost = {
        "the shear of a uv_transform": not all(
            np.allclose(descriptions.uv_matrix(descriptions.transform_for(it)), it, atol=1e-4) for it in matrices
        ),
        "maps without UVs": mesh.uv is None and bool(maps),
        "maps on a third set of UVs": any(texture.uv_set > 1 for texture in said),
    }
    return [name for name in lost if lost[name]]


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

    def add_materials(self, described: list[Json]) -> None:
        """Those that share a picture still do. This changes the descriptions."""

        def picture(texture: EncodedTexture) -> int | bytes | Path | None:
            return texture.source if texture.pixels is None else id(texture.pixels)

        textures = [reference["index"] for description in described for _, reference in references(description)]
        chosen = {picture(texture): texture for texture in sorted(textures, key=lambda it: it.source is not None)}
        contents = in_parallel(contents_of, chosen.values())
        image = functools.cache(self._image)
        texture = functools.cache(self._texture)
        for description in described:
            for slot, reference in references(description):
                if (data := contents[chosen[picture(reference["index"])]]) is None:
                    descriptions.lose_map(description, slot)
                else:
                    reference["index"] = texture(image(data), tuple(sorted(reference["index"].sampler.items())))
            self.add("materials", description)
        if extensions := sorted({name for description in described for name in extensions_in(description)}):
            self.json["extensionsUsed"] = extensions

    def _image(self, contents: bytes) -> int:
        kind = "image/png" if contents.startswith(b"\x89PNG") else "image/jpeg"
        return self.add("images", {"bufferView": self._view(contents), "mimeType": kind})

    def _texture(self, image: int, sampler: tuple[tuple[str, int], ...]) -> int:
        return self.add(
            "textures", {"source": image} | ({"sampler": self.add("samplers", dict(sampler))} if sampler else {})
        )

    def encoded(self) -> bytes:
        text = json.dumps(self.json | {"buffers": [{"byteLength": self._length}]}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        if (total := 28 + len(text) + self._length) > _MOST_BYTES:
            raise ValueError("the mesh and its textures are over the 4 GiB that a GLB file can hold")
        header = struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON")
        return b"".join([header, text, struct.pack("<I4s", self._length, b"BIN\0"), *self._chunks])


def encode_glb(mesh: Mesh, beside: Companions) -> Encoded:
    document, fades = _Document(), mesh.colors is not None and bool(mesh.colors[:, 3].min() < 1)
    materials = [_whole_description(material, mesh, fades) for material in mesh.materials or (Material(),)]
    if any(slot[-1].lower().endswith("normaltexture") for material in materials for slot, _ in references(material)):
        mesh, tangents = with_tangents(mesh)
    else:
        mesh, tangents = with_normals(mesh), None
    local, origin = mesh.centered()
    colors = None if mesh.colors is None else _linear_colors(np.nan_to_num(mesh.colors))
    optional = {"NORMAL": mesh.normals, "TANGENT": tangents, "TEXCOORD_0": mesh.uv, "COLOR_0": colors}
    optional["TEXCOORD_1"] = None if mesh.uv is None else mesh.uv2
    attributes = {"POSITION": document.attribute(local.vertices, with_bounds=True)}
    attributes |= {name: document.attribute(values) for name, values in optional.items() if values is not None}
    primitives = [
        {"attributes": attributes, "indices": document.indices(faces), "material": number}
        for number, faces in material_runs(mesh)
    ]
    document.add_materials(materials)
    node: Json = {"mesh": document.add("meshes", {"primitives": primitives})}
    document.add(
        "scenes", {"nodes": [document.add("nodes", node | ({"translation": origin.tolist()} if origin.any() else {}))]}
    )
    return Encoded(document.encoded(), {}, _left_out(mesh))
