"""glTF 2 and GLB. trimesh decodes the geometry and the nodes; it would drop much of what a material says."""

import base64
import io
import json
import math
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.assets import Assets, read_limited
from anyrast.mesh.model import Material, Mesh, join, require_indices, unit_vectors

# Nodes can repeat a mesh, so a small file can ask for any number.
MAX_ELEMENTS = 200_000_000

_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
_CLAMP_TO_EDGE = 33071

Json = dict[str, Any]


def read_gltf(data: bytes, assets: Assets) -> Mesh:
    try:
        return _Document(data, assets).mesh()
    except (ValueError, OSError, MemoryError, ImportError, Warning):
        raise
    except Exception as error:  # Nothing checks the JSON against the schema, so a wrong member can raise anything.
        raise ValueError(f"damaged glTF ({type(error).__name__}: {error})") from error


def _unpack(data: bytes) -> tuple[Json, bytes]:
    """The JSON, and the binary chunk if this is a GLB."""
    if not data.startswith(b"glTF"):
        try:
            return json.loads(data), b""
        except ValueError as error:
            raise ValueError(f"neither GLB nor glTF's JSON ({error})") from error
    version, length, json_length = struct.unpack_from("<3I", data, 4)
    if version != 2:
        raise ValueError(f"this is glTF {version}; anyrast reads glTF 2")
    if length > len(data):
        raise ValueError(f"the file is cut short: it has {len(data):,} of {length:,} bytes")
    return json.loads(data[20 : 20 + json_length]), data[28 + json_length : length]


def _base_color(material: Json) -> tuple[list[float], Json]:
    """The factor and the texture reference. Older Sketchfab files keep them in an extension."""
    if glossy := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        return glossy.get("diffuseFactor", [1, 1, 1, 1]), glossy.get("diffuseTexture", {})
    metallic = material.get("pbrMetallicRoughness", {})
    return metallic.get("baseColorFactor", [1, 1, 1, 1]), metallic.get("baseColorTexture", {})


def _texture_transform(reference: Json) -> Json:
    return reference.get("extensions", {}).get("KHR_texture_transform", {})


def _uv_matrix(transform: Json) -> NDArray[np.float32]:
    (scale_u, scale_v), (offset_u, offset_v) = transform.get("scale", (1, 1)), transform.get("offset", (0, 0))
    cos, sin = math.cos(transform.get("rotation", 0)), math.sin(transform.get("rotation", 0))
    return np.array([[cos * scale_u, sin * scale_v, offset_u], [-sin * scale_u, cos * scale_v, offset_v]], np.float32)


def _srgb_colors(linear: NDArray[np.floating]) -> NDArray[np.float32]:
    """glTF's linear RGB or RGBA rows as sRGB and alpha."""
    colors = np.ones((len(linear), 4), np.float32)
    colors[:, : linear.shape[1]] = linear.clip(0, 1)
    rgb = colors[:, :3].astype(np.float64)
    colors[:, :3] = np.where(rgb <= 0.0031308, 12.92 * rgb, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return colors


class _Document:
    def __init__(self, data: bytes, assets: Assets) -> None:
        self._json, binary = _unpack(data)
        self._assets = assets
        if compressions := _COMPRESSIONS.intersection(self._json.get("extensionsRequired", ())):
            raise ValueError(f"compressed with {min(compressions)}: export it again without compression")
        if any(accessor["count"] > MAX_ELEMENTS for accessor in self._json.get("accessors", ())):
            raise ValueError(f"an array has more than the limit of {MAX_ELEMENTS:,} elements")
        self._buffers = [self._buffer(b["uri"]) if "uri" in b else binary for b in self._json.get("buffers", ())]
        self._pictures: dict[int, tuple[NDArray[np.uint8] | None, Path | None]] = {}
        self._materials: dict[int, Material] = {}

    def mesh(self) -> Mesh:
        primitives = [primitive for mesh in self._json.get("meshes", ()) for primitive in mesh["primitives"]]
        scene = self._decode_geometry(primitives)
        matrices: dict[str, list[NDArray[np.floating]]] = {}
        for node in scene.graph.nodes_geometry:
            matrix, name = scene.graph[node]
            matrices.setdefault(name, []).append(matrix)
        shown = {name: part for name, part in scene.geometry.items() if name in matrices and hasattr(part, "faces")}
        if sum(max(len(p.faces), len(p.vertices)) * len(matrices[name]) for name, p in shown.items()) > MAX_ELEMENTS:
            raise ValueError(f"the scene has more than the limit of {MAX_ELEMENTS:,} triangles or vertices")
        parts: list[Mesh] = []
        for name, geometry in shown.items():
            part = self._part(geometry, primitives[int(geometry.visual.material.name)])
            parts += map(part.transformed, matrices[name])
        return join(parts)

    def _decode_geometry(self, primitives: list[Json]) -> Any:
        """trimesh's scene, with each primitive's number as its material's name.

        Attributes go under names that begin with an underscore, which trimesh hands over as they are stored.
        """
        import trimesh

        for number, primitive in enumerate(primitives):
            given = primitive["attributes"]
            material = self._json["materials"][primitive["material"]] if "material" in primitive else {}
            _, reference = _base_color(material)
            uv_set = _texture_transform(reference).get("texCoord", reference.get("texCoord", 0))
            names = {"POSITION": "POSITION", "_P": "POSITION", "_N": "NORMAL", "_C": "COLOR_0"}
            names["_UV"] = f"TEXCOORD_{uv_set}"
            primitive["attributes"] = {new: given[old] for new, old in names.items() if old in given}
            primitive["own_material"], primitive["material"] = primitive.get("material"), number
            primitive.pop("extensions", None)
        geometry: Json = {
            key: self._json[key]
            for key in ("asset", "accessors", "bufferViews", "meshes", "scene")
            if key in self._json
        }
        geometry["materials"] = [{"name": str(number)} for number in range(len(primitives))]
        geometry["buffers"] = [{"uri": str(number)} for number in range(len(self._buffers))]
        # trimesh confuses nodes of the same name, and skips one that has a camera.
        placing = ("children", "mesh", "matrix", "translation", "rotation", "scale")
        geometry["nodes"] = [{key: node[key] for key in placing if key in node} for node in self._json.get("nodes", ())]
        geometry["scenes"] = self._json.get("scenes", [{}])
        buffers: Any = {str(number): buffer for number, buffer in enumerate(self._buffers)}
        text = io.BytesIO(json.dumps(geometry).encode())
        return trimesh.load(text, "gltf", resolver=buffers, force="scene", process=False)

    def _part(self, geometry: Any, primitive: Json) -> Mesh:
        def attribute(name: str) -> NDArray[np.float32] | None:
            if name not in primitive["attributes"]:
                return None
            values = geometry.vertex_attributes[name]
            if len(values) != len(geometry.vertices):
                raise ValueError(f"a primitive has {len(geometry.vertices)} vertices but an attribute of {len(values)}")
            normalized = self._json["accessors"][primitive["attributes"][name]].get("normalized") or name == "_C"
            scale = np.iinfo(values.dtype).max if normalized and values.dtype.kind in "iu" else 1
            return (values / scale).astype(np.float32)

        vertices, uv, normals, colors = map(attribute, ("_P", "_UV", "_N", "_C"))
        assert vertices is not None
        require_indices(geometry.faces, len(vertices))
        part = Mesh(
            vertices.reshape(len(vertices), 3),
            np.array(geometry.faces, np.int32).reshape(-1, 3),
            None if uv is None else uv.reshape(len(vertices), 2),
            None if normals is None else unit_vectors(normals.reshape(len(vertices), 3)),
            None if colors is None else _srgb_colors(colors),
        )
        index = primitive["own_material"]
        if index is None or not self._assets.wants_materials:
            return part
        if index not in self._materials:
            self._materials[index] = self._material(self._json["materials"][index])
        return replace(part, materials=(self._materials[index],))

    def _material(self, material: Json) -> Material:
        factor, reference = _base_color(material)
        texture = self._json["textures"][reference["index"]] if reference else {}
        source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        if reference and source is None:
            self._assets.warn("going on without a texture that is neither PNG, JPEG nor WebP")
        pixels, file = (None, None) if source is None else self._picture(source)
        sampler = self._json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        transform = _texture_transform(reference)
        cutoffs = {"BLEND": None, "MASK": float(material.get("alphaCutoff", 0.5))}
        return Material(
            tuple(_srgb_colors(np.array([factor], np.float32))[0].tolist()),
            pixels,
            alpha_cutoff=cutoffs.get(material.get("alphaMode", "OPAQUE"), 0.0),
            boundary="clamp" if sampler.get("wrapS") == sampler.get("wrapT") == _CLAMP_TO_EDGE else "wrap",
            uv_transform=_uv_matrix(transform) if transform else None,
            file=file,
        )

    def _picture(self, index: int) -> tuple[NDArray[np.uint8] | None, Path | None]:
        if index not in self._pictures:
            image = self._json["images"][index]
            source: Path | bytes | None
            if "bufferView" in image:
                view = self._json["bufferViews"][image["bufferView"]]
                start = view.get("byteOffset", 0)
                source = self._buffers[view["buffer"]][start : start + view["byteLength"]]
            elif image["uri"].startswith("data:"):
                source = self._buffer(image["uri"])
            else:
                source = self._assets.find_or_warn(unquote(image["uri"]))
            self._pictures[index] = self._assets.picture(source), source if isinstance(source, Path) else None
        return self._pictures[index]

    def _buffer(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        file = self._assets.find(unquote(uri))
        if file is None:
            raise ValueError(f"its geometry is in {unquote(uri)}, which is not in the same folder")
        return read_limited(file)
