"""Pictures as this package keeps them: straight-alpha RGBA bytes, [H, W, 4]."""

import base64
import operator
import os
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from anyrast import _core, files
from anyrast._pixels import as_pixels

Picture = NDArray[np.uint8]
Color = tuple[int, int, int, int]

MAX_SIDE: int = _core.CIRCLES_MAX_SIDE
"""The longest side, in pixels, of a picture that is read or written."""
WHITE: Color = (255, 255, 255, 255)
TRANSPARENT: Color = (0, 0, 0, 0)

_PNG_URL = "data:image/png;base64,"
# Pillow knows neither spaces between the parts nor CSS's alpha, which runs to 1 or 100%. It would read 1 as 1/255.
_CSS_FUNCTION = re.compile(
    r"(rgb|hsl)a?\(\s*([\d.%]+)[\s,]+([\d.%]+)[\s,]+([\d.%]+)(?:\s*[,/]\s*(\d*\.?\d+)(%?))?\s*\)"
)


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"circles: a picture of {width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side"
        )


def size_at(width: int, height: int, new_width: int | None) -> tuple[int, int]:
    """The width and height of a picture that is scaled to `new_width`."""
    new_width = width if new_width is None else operator.index(new_width)
    new_height = max(1, (2 * height * new_width + width) // (2 * width))
    check_size(new_width, new_height)
    return new_width, new_height


def as_picture(image: Any) -> Picture:
    """From a path, a file's contents, a Pillow image, or an array of bytes or of floats in [0, 1]."""
    if isinstance(image, (str, bytes, os.PathLike)):
        image = files.read_image(image)
    elif isinstance(image, Image.Image):
        image = files.to_rgba(image)
    pixels = as_pixels(image, "circles: a picture")
    check_size(pixels.shape[1], pixels.shape[0])
    pixels = files.to_uint8(pixels)
    if pixels.shape[2:] == (4,):
        return np.ascontiguousarray(pixels)
    return np.array(Image.fromarray(pixels).convert("RGBA"))


def parse_color(text: str) -> Color:
    """A CSS colour, such as "navy", "#fa0", "#ffaa0080", "rgba(255, 170, 0, 0.5)" or "transparent"."""
    name = text.strip().lower()
    if name == "transparent":
        return TRANSPARENT
    opacity = 1.0
    if function := _CSS_FUNCTION.fullmatch(name):
        space, *parts, number, percent = function.groups()
        if (share := float(number or 1) / (100 if percent else 1)) <= 1:
            name, opacity = f"{space}({','.join(parts)})", share
    try:
        red, green, blue, alpha = ImageColor.getcolor(name, "RGBA")  # type: ignore[misc]
    except ValueError:
        raise ValueError(f"circles: {text!r} is not a colour such as white, #ffaa00 or transparent") from None
    return min(red, 255), min(green, 255), min(blue, 255), min(round(alpha * opacity), 255)


def backdrop_text(backdrop: Color | Picture) -> str:
    """A colour as #rrggbbaa, or a picture as a data URL."""
    if isinstance(backdrop, tuple):
        return f"#{bytes(backdrop).hex()}"
    return _PNG_URL + base64.b64encode(files.encode_image(backdrop)).decode()


def parse_backdrop(text: str) -> Color | Picture:
    if text.startswith(_PNG_URL):
        return files.read_image(base64.b64decode(text.removeprefix(_PNG_URL)), name="its contents")
    return parse_color(text)


def filled(width: int, height: int, color: Color) -> Picture:
    return np.array(Image.new("RGBA", (width, height), color))


def is_opaque(picture: Picture) -> bool:
    return bool(picture[..., 3].min() == 255)


def laid_over(picture: Picture, under: Picture | Color) -> Picture:
    if is_opaque(picture):
        return picture
    if isinstance(under, tuple):
        under = filled(picture.shape[1], picture.shape[0], under)
    return np.array(Image.alpha_composite(Image.fromarray(under), Image.fromarray(picture)))


def resized(picture: Picture, width: int, height: int) -> Picture:
    return np.array(Image.fromarray(picture).resize((width, height), Image.Resampling.LANCZOS))
