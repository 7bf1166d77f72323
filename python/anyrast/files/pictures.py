"""Picture files, as people save them."""

import contextlib
import io
import os
import warnings
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin

from anyrast._pixels import as_pixels, to_uint8
from anyrast.files.writing import StrPath, write_bytes

# A 12,000 x 12,000 picture, or a 108-megapixel photograph, fits.
MAX_IMAGE_PIXELS = 150_000_000
"""The most pixels that `read_image` accepts by default."""

_FORMATS_WITHOUT_ALPHA = {"JPEG", "PPM", "BMP"}
_LOSSY_OPTIONS = {"JPEG": {"quality": 95}, "WEBP": {"quality": 95}}


def image_format(path: StrPath) -> str:
    """Returns Pillow's name for the format that the extension of `path` asks for. Call it early, to fail early."""
    name = Image.registered_extensions().get(Path(path).suffix.lower())
    if name is None or name not in Image.SAVE:
        raise ValueError(f"{path}: the name must end in a picture format, such as .png, .jpg or .webp")
    return name


def encode_image(
    image: Any, format: str = "PNG", *, notes: Mapping[str, str] | None = None, fast: bool = False
) -> bytes:
    """Returns the file contents for an image [H, W] or [H, W, 1 to 4] of floats in [0, 1], booleans or uint8.

    An [H, W] uint16 array keeps its 16 bits. In a format without alpha the picture is laid over white.
    A PNG also stores `notes`. A `fast` one takes under half the time, and can be a fifth larger.
    """
    pixels = as_pixels(image, "image")
    if pixels.size == 0:
        raise ValueError(f"image must have pixels, but its shape is {list(pixels.shape)}")
    picture = Image.fromarray(pixels if pixels.dtype == np.uint16 and pixels.ndim == 2 else to_uint8(pixels))
    if format in _FORMATS_WITHOUT_ALPHA and "A" in picture.getbands():
        picture = _over(picture.convert("RGBA"), "white")
    encoded = io.BytesIO()
    text = PngImagePlugin.PngInfo()
    for key, value in (notes or {}).items():
        text.add_text(key, value)
    options = {"compress_type": zlib.Z_RLE} if fast and format == "PNG" else _LOSSY_OPTIONS.get(format, {})
    picture.save(encoded, format, pnginfo=text, **options)
    return encoded.getvalue()


def write_image(path: StrPath, image: Any, *, notes: Mapping[str, str] | None = None) -> None:
    """Writes an array or a tensor as a picture, atomically, in the format that the extension of `path` names.

    `encode_image` says what `image` may be. Row 0 is the top, and alpha is straight.
    """
    write_bytes(path, encode_image(image, image_format(path), notes=notes))


def read_notes(path: StrPath) -> dict[str, str]:
    """Returns the text notes of a PNG file by their keys. A missing or damaged file has none."""
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            picture.verify()
            return {
                key: value for key, value in picture.info.items() if isinstance(key, str) and isinstance(value, str)
            }
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return {}


@contextlib.contextmanager
def _opened(source: StrPath | bytes, max_pixels: int, name: str) -> Iterator[Image.Image]:
    """Pillow decodes only when asked for pixels, so errors in the body name the file too."""
    label = name if isinstance(source, bytes) else os.fspath(source)
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # max_pixels is the limit.
                picture = Image.open(file)
            if picture.format == "EPS":  # Whatever the file's name, Pillow would hand it to Ghostscript to run.
                raise ValueError("it is a PostScript program")
            if picture.width * picture.height > max_pixels:
                raise ValueError(f"{picture.width}x{picture.height} is more than the limit of {max_pixels:,} pixels")
            yield picture
        except Image.UnidentifiedImageError:
            raise ValueError(f"{label}: not a picture in a known format, such as PNG, JPEG or WebP") from None
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders and its EXIF parser agree on no type for a damaged file.
            raise ValueError(f"{label}: cannot read the picture: {error}") from error


def read_image(
    source: StrPath | bytes,
    *,
    background: str | None = None,
    upright: bool = True,
    to_srgb: bool = True,
    max_pixels: int = MAX_IMAGE_PIXELS,
    name: str = "image",
) -> NDArray[np.uint8]:
    """Reads a picture file, or its contents, as uint8 RGBA [H, W, 4] with row 0 at the top.

    With a `background` colour such as "white", it is laid over that and the result is RGB [H, W, 3].
    `upright` applies a camera's EXIF rotation, and `to_srgb` a colour profile. Errors call contents `name`.
    """
    with _opened(source, max_pixels, name) as picture:
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        rgba = to_rgba(_in_srgb(picture) if to_srgb else picture)
    return np.array(rgba if background is None else _over(rgba, background))


def read_uint16(source: StrPath | bytes) -> NDArray[np.uint16]:
    """Reads the values [H, W] of a 16-bit grey picture, as `write_image` took them."""
    with _opened(source, MAX_IMAGE_PIXELS, "image") as picture:
        values = np.asarray(picture)
        if not picture.mode.startswith("I") or (values != values.astype(np.uint16)).any():
            raise ValueError("it is not 16-bit grey")
    return values.astype(np.uint16)


def read_depth(source: StrPath | bytes, depth_range: tuple[float, float]) -> NDArray[np.float32]:
    """Reads the depths [H, W] from a depth picture of `anyrast render`, given its view's `depth_range`.

    The background is 0.
    """
    near, far = depth_range
    steps = read_uint16(source)
    return np.where(steps > 0, near + steps / np.iinfo(np.uint16).max * (far - near), 0).astype(np.float32)


def _in_srgb(picture: Image.Image) -> Image.Image:
    """Phones save Display P3, and print shops CMYK. As in browsers, a damaged or unfitting profile is ignored."""
    if not picture.info.get("icc_profile") or picture.mode not in ("RGB", "RGBA", "P", "CMYK"):
        return picture
    from PIL import ImageCms

    source, mode = (picture, "RGB") if picture.mode == "CMYK" else (picture.convert("RGBA"), "RGBA")
    with contextlib.suppress(OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(picture.info["icc_profile"]))
        # sRGB's many profiles differ by rounding, which should move no pixel.
        if not (profile.profile.profile_description or "").startswith("sRGB"):
            return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), source.mode, mode).apply(source)
    return source


def to_rgba(picture: Image.Image) -> Image.Image:
    """Converts a Pillow image of any mode to 8-bit RGBA."""
    # Pillow's own conversion would clip deep grey to 255 rather than scale it.
    if picture.mode.startswith("I") or picture.mode == "F":
        values = np.asarray(picture)
        grey = to_uint8(values / np.float32(1 if picture.mode == "F" else 65535))
        opaque = values != picture.info.get("transparency", np.nan)
        picture = Image.fromarray(np.dstack([grey, to_uint8(opaque)]))
    return picture.convert("RGBA")


def _over(rgba: Image.Image, background: str) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", rgba.size, background), rgba).convert("RGB")
