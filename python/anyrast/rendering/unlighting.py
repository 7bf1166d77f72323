"""Getting the unlit picture back from one that `anyrast render` lit, as its light must not be baked into a texture.

Light cannot be divided out of metal, glass or a highlight that is clipped, and a baker may not know the materials. So
a lit picture that comes with cameras carries its unlit twin, in a chunk of its PNG file.
"""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyrast import camera, files
from anyrast.mesh import Mesh
from anyrast.rendering.first_light import FirstLight

# A PNG's note of the light that it was drawn with. A picture that another program made in its place has none.
LIGHT_NOTE, PHYSICAL_LIGHT, FIRST_LIGHT, NO_LIGHT = "anyrast-light", "physical", "studio", "none"

# Its letter case says: ancillary, private, and to be dropped by a program that changes the pixels.
_CHUNK = b"unLT"
# The chunk's version, and the CRC-32 of the lit RGBA pixels. The twin follows as a PNG.
_HEADER, _VERSION = struct.Struct(">BI"), 1
_END_CHUNK_BYTES = 12


def _header(lit: NDArray[np.uint8]) -> bytes:
    return _HEADER.pack(_VERSION, zlib.crc32(np.ascontiguousarray(lit).data))


def with_unlit_twin(png: bytes, lit: NDArray[np.uint8], unlit: NDArray[np.uint8]) -> bytes:
    """`png`, the file of the RGBA pixels `lit`, with `unlit` inside."""
    chunk = _CHUNK + _header(lit) + files.encode_image(unlit, fast=True)
    framed = struct.pack(">I", len(chunk) - len(_CHUNK)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:-_END_CHUNK_BYTES] + framed + png[-_END_CHUNK_BYTES:]


def _unlit_twin(path: Path, lit: NDArray[np.uint8]) -> NDArray[np.uint8]:
    with Image.open(io.BytesIO(path.read_bytes()), formats=["PNG"]) as picture:
        picture.load()
        chunks = [data for kind, data, *_ in getattr(picture, "private_chunks", ()) if kind == _CHUNK]
    if not chunks or not chunks[0].startswith(_header(lit)):
        raise ValueError(
            f"{path}: `anyrast render` lit this picture, and it was changed since or written without cameras, "
            "so its light cannot be taken out: render the views again with --unlit"
        )
    return files.read_image(chunks[0][_HEADER.size :], name=f"{path}: its unlit picture")


class Unlighter:
    """Takes the light out of the pictures of one mesh."""

    def __init__(self, mesh: Mesh, backend: str | None) -> None:
        self._first_light = FirstLight(mesh, backend)

    def unlit(self, path: Path, image: NDArray[np.uint8], view: camera.View) -> NDArray[np.uint8]:
        """`image`, the RGBA pixels of the file at `path`, in the surface's own colours."""
        light = files.read_notes(path).get(LIGHT_NOTE, NO_LIGHT)
        if light == NO_LIGHT:
            return image
        if light == FIRST_LIGHT:
            return self._first_light.removed(image, view)
        return _unlit_twin(path, image)
