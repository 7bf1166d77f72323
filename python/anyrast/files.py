"""Reading pictures as people save them, and writing files so that none is ever left half written."""

import contextlib
import io
import os
import secrets
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps, PngImagePlugin

StrPath = str | os.PathLike[str]

# A 12,000 x 12,000 picture, or a 108-megapixel photograph, fits.
MAX_IMAGE_PIXELS = 150_000_000

_FORMATS_WITHOUT_ALPHA = {"JPEG", "PPM", "BMP"}


@contextlib.contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block ends without an error. Missing folders are made."""
    target = Path(os.path.realpath(path))  # Write through a symbolic link, as `open` would.
    temporary = target.with_name(f".anyrast-{secrets.token_hex(8)}.tmp")
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or /dev/null must not be replaced.
            with Path(path).open("wb") as file:
                yield file
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(temporary)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_bytes(path: StrPath, data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with atomic_write(path) as file:
        file.write(data)


def image_format(path: StrPath) -> str:
    """Pillow's name for the format that the extension of `path` asks for. Call it before long work, to fail early."""
    name = Image.registered_extensions().get(Path(path).suffix.lower())
    if name is None or name not in Image.SAVE:
        raise ValueError(f"{path}: the name must end in a picture format, such as .png, .jpg or .webp")
    return name


def to_uint8(image: ArrayLike) -> NDArray[np.uint8]:
    """Floats in [0, 1], or booleans, rounded to bytes. Bytes stay as they are."""
    pixels = np.asarray(image)
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "fb":
        raise ValueError(f"image must hold floats in [0, 1], booleans or uint8, not {pixels.dtype}")
    scaled = pixels.astype(np.float32)
    np.fmax(scaled, 0, out=scaled)  # Unlike clip, this turns NaN into 0.
    np.fmin(scaled, 1, out=scaled)
    scaled *= 255
    return np.rint(scaled, out=scaled).astype(np.uint8)


def encode_image(image: Any, format: str = "PNG", *, notes: Mapping[str, str] | None = None) -> bytes:
    """The file contents for an [H, W] or [H, W, 1 to 4] array or tensor of floats in [0, 1], booleans or uint8.

    An [H, W] uint16 array keeps its 16 bits. In a format without alpha the picture is laid over white.
    A PNG also stores `notes`.
    """
    pixels = np.asarray(image.detach().cpu() if hasattr(image, "detach") else image)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.size == 0 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ValueError(f"image must have shape [H, W] or [H, W, 1 to 4], not {list(pixels.shape)}")
    picture = Image.fromarray(pixels if pixels.dtype == np.uint16 and pixels.ndim == 2 else to_uint8(pixels))
    if format in _FORMATS_WITHOUT_ALPHA and "A" in picture.getbands():
        picture = _over(picture.convert("RGBA"), "white")
    encoded = io.BytesIO()
    text = PngImagePlugin.PngInfo()
    for key, value in (notes or {}).items():
        text.add_text(key, value)
    picture.save(encoded, format, pnginfo=text, **({"quality": 95} if format in ("JPEG", "WEBP") else {}))
    return encoded.getvalue()


def write_image(path: StrPath, image: Any, *, notes: Mapping[str, str] | None = None) -> None:
    """Write a picture (see `encode_image`) atomically, in the format that the extension names. Row 0 is the top."""
    write_bytes(path, encode_image(image, image_format(path), notes=notes))


def read_notes(path: StrPath) -> dict[str, str]:
    """The notes of a PNG file; none if it is missing or damaged."""
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            picture.verify()
            return {
                key: value for key, value in picture.info.items() if isinstance(key, str) and isinstance(value, str)
            }
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return {}


def read_image(
    source: StrPath | bytes,
    *,
    background: str | None = None,
    upright: bool = True,
    max_pixels: int = MAX_IMAGE_PIXELS,
    name: str = "image",
) -> NDArray[np.uint8]:
    """A picture file, or its contents, as uint8 RGBA [H, W, 4] with row 0 at the top.

    With a `background` colour such as "white", it is laid over that and the result is RGB [H, W, 3].
    `upright` applies a camera's EXIF rotation. Errors call contents `name`.
    """
    label = name if isinstance(source, bytes) else os.fspath(source)
    with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # max_pixels is the limit.
                picture = Image.open(file)
            if picture.width * picture.height > max_pixels:
                raise ValueError(f"{picture.width}x{picture.height} is more than the limit of {max_pixels:,} pixels")
            if upright:
                ImageOps.exif_transpose(picture, in_place=True)
            rgba = to_rgba(picture)
        except Image.UnidentifiedImageError:
            raise ValueError(f"{label}: not a picture in a known format, such as PNG, JPEG or WebP") from None
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise ValueError(f"{label}: cannot read the picture: {error}") from error
    return np.array(rgba if background is None else _over(rgba, background))


def to_rgba(picture: Image.Image) -> Image.Image:
    """A Pillow image of any mode as 8-bit RGBA."""
    # Pillow's own conversion would clip deep grey to 255 rather than scale it.
    if picture.mode.startswith("I") or picture.mode == "F":
        values = np.asarray(picture)
        grey = to_uint8(values / np.float32(1 if picture.mode == "F" else 65535))
        opaque = values != picture.info.get("transparency", np.nan)
        picture = Image.fromarray(np.dstack([grey, to_uint8(opaque)]))
    return picture.convert("RGBA")


def _over(rgba: Image.Image, background: str) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", rgba.size, background), rgba).convert("RGB")
