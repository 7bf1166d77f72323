"""Reading and writing pictures and other files."""

from anyrast._pixels import to_uint8
from anyrast.files.batches import write_gif, write_grid
from anyrast.files.outputs import Outputs
from anyrast.files.pictures import (
    MAX_IMAGE_PIXELS,
    encode_image,
    image_format,
    read_depth,
    read_image,
    read_notes,
    read_uint16,
    to_rgba,
    write_image,
)
from anyrast.files.signatures import is_signed, signed
from anyrast.files.writing import StrPath, atomic_write, write_bytes

__all__ = [
    "MAX_IMAGE_PIXELS",
    "Outputs",
    "StrPath",
    "atomic_write",
    "encode_image",
    "image_format",
    "is_signed",
    "read_depth",
    "read_image",
    "read_notes",
    "read_uint16",
    "signed",
    "to_rgba",
    "to_uint8",
    "write_bytes",
    "write_gif",
    "write_grid",
    "write_image",
]
