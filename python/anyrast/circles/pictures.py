"""Pictures as this package keeps them: straight-alpha RGBA bytes, [H, W, 4]."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from anyrast import _core, files

Picture = NDArray[np.uint8]
Color = tuple[int, int, int, int]

MAX_SIDE: int = _core.CIRCLES_MAX_SIDE
WHITE: Color = (255, 255, 255, 255)
TRANSPARENT: Color = (0, 0, 0, 0)


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or max(width, height) > MAX_SIDE:
        raise ValueError(
            f"circles: a picture of {width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side"
        )


def as_picture(image: Any) -> Picture:
    """From a path, a file's contents, a Pillow image, or an array of bytes or of floats in [0, 1]."""
    if isinstance(image, (str, bytes, os.PathLike)):
        pixels = files.read_image(image)
    else:
        pixels = files.to_uint8(np.asarray(files.to_rgba(image)) if isinstance(image, Image.Image) else image)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim != 2 and not (pixels.ndim == 3 and 2 <= pixels.shape[2] <= 4):
        raise ValueError(f"circles: a picture must have shape [H, W] or [H, W, 1 to 4], not {list(pixels.shape)}")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.shape[2:] == (4,):
        return np.ascontiguousarray(pixels)
    return np.array(Image.fromarray(pixels).convert("RGBA"))


def parse_color(text: str) -> Color:
    """A CSS colour, such as "navy", "#fa0", "#ffaa0080" or "transparent"."""
    if text.strip().lower() == "transparent":
        return TRANSPARENT
    try:
        red, green, blue, alpha = ImageColor.getcolor(text.strip(), "RGBA")  # type: ignore[misc]
    except ValueError:
        raise ValueError(f"circles: {text!r} is not a colour such as white, #ffaa00 or transparent") from None
    return min(red, 255), min(green, 255), min(blue, 255), min(alpha, 255)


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
