"""A glTF file's JSON, and the arrays that it describes."""

import base64
import io
import json
import struct
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.arrays import dense
from anyrast.mesh.assets import Assets, require_file_size
from anyrast.mesh.gltf.requirements import refuse_compressed, require_extensions, require_version
from anyrast.mesh.records import read_records
from anyrast.mesh.text import bytes_left

# Nodes can repeat a mesh, and an array of zeros takes no room, so a small file can ask for any number.
MAX_ELEMENTS = 200_000_000

_COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_GLB_HEADER = struct.Struct("<4xIII4x")  # version, the file's length, the JSON's length
_CHUNK_HEADER_BYTES = 8

Json = dict[str, Any]
# Nothing checks the JSON against the schema, so a wrong member is met only where it is used, as one of these.
DAMAGE = (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, ValueError)


def extension(holder: Json, name: str) -> Json:
    return holder.get("extensions", {}).get(name, {})


def _json_text(file: BinaryIO) -> tuple[bytes, int]:
    """The file's JSON, and the size of its binary chunk, at which it leaves the file."""
    size, start = bytes_left(file), file.read(_GLB_HEADER.size)
    if not start.startswith(b"glTF"):
        return start + file.read(), 0
    if len(start) < _GLB_HEADER.size:
        raise ValueError("the file is cut short")
    version, length, json_length = _GLB_HEADER.unpack(start)
    require_version(version)
    if length > size:
        raise ValueError(f"the file is cut short: it has {size:,} of {length:,} bytes")
    text = file.read(min(json_length, size))
    return text, max(length - file.seek(_CHUNK_HEADER_BYTES, io.SEEK_CUR), 0)


def _read_bytes(file: BinaryIO, count: int) -> memoryview:
    """Writable, so that a mesh can keep its arrays where they were read."""
    return read_records(file, np.dtype(np.uint8), count).data if count else memoryview(b"")


def _number(text: str) -> float:
    """glTF lets an index be written as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() else value


def named_files(file: BinaryIO) -> list[str]:
    """The names of the buffers and images that are files of their own. A GLB's binary chunk is not read."""
    root = json.loads(_json_text(file)[0])
    uris = (entry.get("uri") for kind in ("buffers", "images") for entry in root.get(kind, ()))
    return [unquote(uri) for uri in uris if isinstance(uri, str) and not uri.startswith("data:")]


def embedded(uri: str) -> bytes | None:
    """The contents of a data URI."""
    return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else None


class Document:
    def __init__(self, file: BinaryIO, assets: Assets) -> None:
        text, binary_size = _json_text(file)
        try:
            self.json: Json = json.loads(text, parse_float=_number)
        except ValueError as error:
            raise ValueError(f"neither GLB nor glTF's JSON ({error})") from error
        asset = self.json.get("asset", {})
        require_version(asset.get("version", 2), asset.get("minVersion", 2))
        require_extensions(self.json, assets.warn)
        self._binary, self._assets = _read_bytes(file, binary_size), assets
        self._buffers: dict[int, memoryview] = {}
        self._added: dict[int, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> list[Any]:
        """One of the file's lists. glTF leaves out the empty ones."""
        return self.json.get(name, [])

    def view(self, index: int) -> memoryview:
        view = self["bufferViews"][index]
        return self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]

    def buffer_bytes(self) -> int:
        """The size of the buffers that have been read."""
        return sum(map(len, self._buffers.values()))

    def add_accessor(self, rows: NDArray[Any], like: int | None = None) -> int:
        """A new accessor with these rows [n, k], which are normalized if those of `like` are."""
        accessors = self["accessors"]
        accessors.append({"count": len(rows), "normalized": like is not None and accessors[like].get("normalized")})
        self._added[len(accessors) - 1] = rows
        return len(accessors) - 1

    def count(self, index: int) -> int:
        """The rows of an accessor."""
        count = self["accessors"][index]["count"]
        if not 0 <= count <= MAX_ELEMENTS:
            raise ValueError(f"accessors[{index}] has {count:,} elements, but the limit is {MAX_ELEMENTS:,}")
        return count

    def stored(self, index: int) -> NDArray[Any]:
        """An accessor's rows, in the file's type."""
        if index in self._added:
            return self._added[index]
        accessor = self["accessors"][index]
        width = _WIDTHS[accessor["type"]]
        rows = self._rows(accessor, (self.count(index), width), accessor["componentType"])
        if sparse := accessor.get("sparse"):
            changed = self._rows(
                sparse["indices"], (min(sparse["count"], len(rows)), 1), sparse["indices"]["componentType"]
            )
            rows = rows.copy()
            rows[changed[:, 0]] = self._rows(sparse["values"], (len(changed), width), accessor["componentType"])
        return rows

    def floats(self, index: int) -> NDArray[np.float32]:
        return self.as_floats(index, self.stored(index))

    def as_floats(self, index: int, values: NDArray[Any], *, fractions: bool = False) -> NDArray[np.float32]:
        """`values` of an accessor. Integers are scaled to at most 1 if it says so, or if they are `fractions`."""
        if values.dtype.kind != "f" and (fractions or self["accessors"][index].get("normalized")):
            largest = np.iinfo(values.dtype).max
            values = dense(values, np.float32)
            return np.maximum(np.divide(values, largest, out=values), -1, out=values)
        return dense(values, np.float32)

    def _rows(self, place: Json, shape: tuple[int, int], component_type: int) -> NDArray[Any]:
        dtype = np.dtype(_COMPONENT_TYPES[component_type])
        if "bufferView" not in place:
            return np.zeros(shape, dtype)
        index, row_bytes = place["bufferView"], shape[1] * dtype.itemsize
        stride = max(self["bufferViews"][index].get("byteStride", 0), row_bytes)
        data = self.view(index)[place.get("byteOffset", 0) :]
        if (shape[0] - 1) * stride + row_bytes > len(data):
            raise ValueError(f"the data of bufferViews[{index}] is cut short")
        return np.ndarray(shape, dtype, data, strides=(stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            self._buffers[index] = self._read(self["buffers"][index])
        return self._buffers[index]

    def _read(self, buffer: Json) -> memoryview:
        if buffer.get("uri") is None:
            for name in buffer.get("extensions", ()):
                if name.endswith("_meshopt_compression") and extension(buffer, name).get("fallback"):
                    raise refuse_compressed(name)
            return self._binary
        if contents := embedded(buffer["uri"]):
            return memoryview(contents)
        name = unquote(buffer["uri"])
        path = self._assets.find(name)
        if path is None:
            raise ValueError(f"its geometry is in {self._assets.why_missing(name)}")
        require_file_size(path)
        with path.open("rb") as file:
            return _read_bytes(file, bytes_left(file))
