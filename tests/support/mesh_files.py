"""Small mesh files, written here byte by byte so that no reader is tested against its own writer."""

import json
import struct

import numpy as np

from anyrast import files

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
SQUARE_FACES = np.array([[0, 1, 2], [0, 2, 3]], np.uint16)
SQUARE_UV = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32)
# Red and green above blue and white.
QUARTERS = np.array([[[255, 0, 0, 255], [0, 255, 0, 255]], [[0, 0, 255, 255], [255] * 4]], np.uint8)


def corners(model, attribute="vertices"):
    return getattr(model, attribute)[model.faces]


def write_obj(path, model):
    """The mesh with its first texture, if it has one."""
    lines = [f"v {x} {y} {z}" for x, y, z in model.vertices.tolist()]
    corner = "{0}"
    if model.materials:
        files.write_image(path.with_suffix(".png"), model.materials[0].texture)
        path.with_suffix(".mtl").write_text(f"newmtl skin\nmap_Kd {path.stem}.png\n")
        lines += [f"mtllib {path.stem}.mtl", "usemtl skin", *(f"vt {u} {1 - v}" for u, v in model.uv.tolist())]
        corner = "{0}/{0}"
    lines += ["f " + " ".join(map(corner.format, face)) for face in model.faces + 1]
    files.write_bytes(path, "\n".join(lines).encode())
    return path


class Gltf:
    """A glTF document under construction."""

    def __init__(self):
        self.binary = b""
        self.json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "meshes": []}

    def view(self, data):
        self.json["bufferViews"].append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)})
        self.binary += data + b"\0" * (-len(data) % 4)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, array, normalized=False):
        accessor = {
            "bufferView": self.view(array.tobytes()),
            "componentType": {"int8": 5120, "uint8": 5121, "uint16": 5123, "float32": 5126}[array.dtype.name],
            "count": len(array),
            "type": "SCALAR" if array.ndim == 1 else "MAT4" if array.ndim == 3 else f"VEC{array.shape[1]}",
            "normalized": normalized,
        }
        self.json["accessors"].append(accessor)
        return len(self.json["accessors"]) - 1

    def square(self, material=None, shift=0, **attributes):
        """A primitive."""
        accessors = {
            name: self.accessor(array, array.dtype.kind != "f" and "JOINTS" not in name)
            for name, array in attributes.items()
        }
        primitive = {"attributes": {"POSITION": self.accessor(SQUARE + shift), **accessors}}
        primitive["indices"] = self.accessor(SQUARE_FACES.ravel())
        return primitive if material is None else primitive | {"material": material}

    def finish(self, primitives, **members):
        self.json["meshes"] = [{"primitives": primitives}]
        self.json |= {"nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}], "buffers": [{"byteLength": len(self.binary)}]}
        self.json |= members
        return self

    def glb(self):
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def plain_glb(**members):
    gltf = Gltf()
    return gltf.finish([gltf.square()], **members).glb()
