"""A material's pictures as 8-bit pixels, and as the files that hold them."""

import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyrast import files
from anyrast.mesh.material import EncodedTexture

Pixels = NDArray[np.uint8]

# Three times as fast as the default, for a fifth more bytes.
_PNG_LEVEL = 2


def decode(source: Path | bytes, name: str = "embedded picture") -> Pixels:
    # glTF and Blender both ignore a texture's EXIF rotation and its colour profile.
    return files.read_image(source, upright=False, to_srgb=False, name=name)


def has_holes(pixels: Pixels) -> bool:
    return pixels.ndim == 3 and bool(pixels[..., 3:].min(initial=255) < 255)


def rgb_of(pixels: Pixels) -> Pixels:
    return np.broadcast_to(np.atleast_3d(pixels)[..., :3], (*pixels.shape[:2], 3))


def largest_size(*pictures: Pixels | None) -> tuple[int, int]:
    """The greatest height and the greatest width, unless those together are past the limit."""
    sizes = [(pixels.shape[0], pixels.shape[1]) for pixels in pictures if pixels is not None] or [(1, 1)]
    height, width = map(max, zip(*sizes, strict=True))
    return (height, width) if height * width <= files.MAX_IMAGE_PIXELS else max(sizes, key=lambda it: it[0] * it[1])


def channel(pixels: Pixels | None, index: int, size: tuple[int, int]) -> Pixels:
    """One of RGBA [h, w], scaled to `size`. It is white if there is no picture, or no alpha."""
    if pixels is None or (index == 3 and np.atleast_3d(pixels).shape[2] < 4):
        return np.full(size, 255, np.uint8)
    values = pixels[..., 3] if index == 3 else rgb_of(pixels)[..., index]
    return values if values.shape == size else np.asarray(Image.fromarray(values).resize(size[::-1]))


def with_alpha(color: Pixels | None, alpha: Pixels | None) -> Pixels:
    """One picture's colour with another's alpha."""
    size = largest_size(color, alpha)
    return np.dstack([*(channel(color, index, size) for index in range(3)), channel(alpha, 3, size)])


def encode_png(pixels: Pixels) -> bytes:
    picture, encoded = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels), io.BytesIO()
    is_opaque = picture.mode == "RGBA" and not has_holes(pixels)
    (picture.convert("RGB") if is_opaque else picture).save(encoded, "PNG", compress_level=_PNG_LEVEL)
    return encoded.getvalue()


def _plain_file(texture: EncodedTexture) -> bytes | None:
    """The texture's own file, if glTF allows its kind and it still gives the texture's pixels."""
    try:
        data = texture.read()
        if data is None or not data.startswith((b"\x89PNG", b"\xff\xd8\xff")):
            return None
        return data if texture.pixels is None or np.array_equal(decode(data), texture.pixels) else None
    except (OSError, ValueError):
        return None


def pixels_of(texture: EncodedTexture) -> Pixels | None:
    """None after a warning."""
    try:
        if texture.pixels is None and texture.source is None:
            raise ValueError("it is missing")
        return decode(texture.source or b"", texture.name) if texture.pixels is None else texture.pixels
    except (OSError, ValueError) as error:
        warnings.warn(f"going on without the map {texture.name}: {error}", stacklevel=2)
        return None


def contents_of(texture: EncodedTexture) -> bytes | None:
    """A PNG or JPEG file, or None after a warning."""
    if data := _plain_file(texture):
        return data
    pixels = pixels_of(texture)
    return None if pixels is None else encode_png(pixels)
