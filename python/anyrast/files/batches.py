"""Many pictures in one file: side by side, or one after another."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from anyrast._arrays import on_host
from anyrast._pixels import as_pixels, to_uint8
from anyrast.files.pictures import write_image
from anyrast.files.writing import StrPath, atomic_write

# A GIF counts hundredths of a second in 16 bits, and browsers slow down any that asks for fewer than two.
_FRAME_RATES = 0.01, 50


def _pictures(images: Any, background: str | None, straight_alpha: bool) -> list[NDArray[np.uint8]]:
    """Each as straight RGBA, which is opaque if there is a `background`."""
    is_list, pictures = isinstance(images, list | tuple), []
    for part in images if is_list else [images]:
        is_result = hasattr(part, "pictures")
        array = part.pictures() if is_result else on_host(part)
        is_batch = array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4)
        if not is_batch and not is_list:
            hint = ", which looks like one picture" if array.ndim in (2, 3) else ""
            raise ValueError(f"images must have shape [N, H, W] or [N, H, W, 1 to 4], not {list(array.shape)}{hint}")
        for picture in array if is_batch else [array]:
            pictures.append(_rgba(as_pixels(picture, "each image"), background, straight_alpha or is_result))
    if not pictures or pictures[0].size == 0:
        raise ValueError("images must hold a picture with pixels")
    if len(sizes := {picture.shape[:2] for picture in pictures}) > 1:
        raise ValueError(f"images must have one size, not {sorted(sizes)}")
    return pictures


def _rgba(pixels: np.ndarray, background: str | None, straight_alpha: bool) -> NDArray[np.uint8]:
    is_premultiplied = pixels.dtype.kind == "f" and not straight_alpha
    values = np.atleast_3d(pixels if pixels.dtype.kind == "f" else to_uint8(pixels) / np.float32(255))
    color, alpha = values, np.ones_like(values[..., :1])
    if values.shape[2] in (2, 4):
        color, alpha = values[..., :-1], values[..., -1:].clip(0, 1)
    if background is not None:
        behind = np.array(ImageColor.getrgb(background)[:3], np.float32) / 255
        color, alpha = (color if is_premultiplied else color * alpha) + behind * (1 - alpha), np.ones_like(alpha)
    elif is_premultiplied:
        color = np.divide(color, alpha, out=np.zeros_like(color), where=alpha > 0)
    return to_uint8(np.dstack([np.broadcast_to(color, (*color.shape[:2], 3)), alpha]))


def grid_of(
    images: Any, columns: int | None = None, background: str | None = None, straight_alpha: bool = False
) -> NDArray[np.uint8]:
    """The picture that `write_grid` writes."""
    pictures = _pictures(images, background, straight_alpha)
    columns = math.ceil(math.sqrt(len(pictures))) if columns is None else columns
    if columns < 1:
        raise ValueError(f"columns must be at least 1, not {columns}")
    blank = _rgba(np.zeros_like(pictures[0]), background, True)
    cells = np.stack(pictures + [blank] * (-len(pictures) % columns))
    height, width = blank.shape[:2]
    grid = cells.reshape(-1, columns, height, width, 4).swapaxes(1, 2).reshape(-1, columns * width, 4)
    return grid if background is None else grid[..., :3]


def write_grid(
    path: StrPath,
    images: Any,
    *,
    columns: int | None = None,
    background: str | None = None,
    straight_alpha: bool = False,
) -> None:
    """Writes a batch of pictures side by side, row by row, as `write_image` writes one.

    Args:
        path: The file to write. Its extension names the format.
        images: A result of `anyrast.render`; an array or tensor [N, H, W] or [N, H, W, 1 to 4] of floats in [0, 1],
            booleans or uint8; or a list of such batches and of single pictures, all of one size.
        columns: The number of pictures in a row. By default the grid is nearly square.
        background: A colour such as "white" to lay the pictures over. Without one, their alpha is kept.
        straight_alpha: Whether floats have straight alpha, as bytes always do. A result of `render` knows its own.
    """
    write_image(path, grid_of(images, columns, background, straight_alpha))


def write_gif(
    path: StrPath, images: Any, *, fps: float = 20, background: str = "white", straight_alpha: bool = False
) -> None:
    """Writes a batch of pictures atomically as a GIF that loops, at `fps` frames a second or the nearest it can.

    `images` and `straight_alpha` are as for `write_grid`. A GIF has no partial alpha, so they lie over `background`.
    """
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"{path}: the name must end in .gif")
    if not _FRAME_RATES[0] <= fps <= _FRAME_RATES[1]:
        raise ValueError(f"fps must be from {_FRAME_RATES[0]} to {_FRAME_RATES[1]}, not {fps}")
    first, *others = (Image.fromarray(picture[..., :3]) for picture in _pictures(images, background, straight_alpha))
    with atomic_write(path) as file:
        first.save(file, "GIF", save_all=True, append_images=others, duration=10 * round(100 / fps), loop=0)
