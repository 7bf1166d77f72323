"""How closely two pictures of a world agree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import files
from anyrast._pixels import psnr
from anyrast.blocks.lighting import EDITOR_LIGHTING, Triple

_SKY_TOLERANCE = 1  # Graphics cards may round the same colour to either neighbouring byte.


class Comparison(NamedTuple):
    """How closely two pictures agree. Errors are those of 8-bit RGB, divided by 255."""

    mse: float
    """The mean squared error."""
    psnr: float
    """The peak signal-to-noise ratio in decibels."""
    max_error: float
    """The largest error in any channel of any pixel."""
    geometry_match: float
    """The share of pixels that are sky in both pictures or in neither."""

    @classmethod
    def over(cls, parts: Sequence["Comparison"]) -> "Comparison":
        """Combines the comparisons of several pairs of pictures of one size."""
        mse, _, largest, match = np.transpose(parts)
        return cls(float(mse.mean()), psnr(mse.mean()), float(largest.max()), float(match.mean()))


def _rgb_bytes(image: ArrayLike) -> NDArray[np.int32]:
    pixels = files.to_uint8(image)
    if pixels.ndim < 3 or pixels.shape[-1] not in (3, 4) or pixels.size == 0:
        raise ValueError(f"compare: a picture must have shape [H, W, 3 or 4], not {list(pixels.shape)}")
    return pixels[..., :3].astype(np.int32)


def difference_image(image: ArrayLike, reference: ArrayLike) -> NDArray[np.uint8]:
    """Returns the absolute difference of two pictures, as RGB bytes. `compare_images` says what they may be."""
    first, second = _rgb_bytes(image), _rgb_bytes(reference)
    if first.shape != second.shape:
        raise ValueError(f"compare: the pictures have shapes {list(first.shape)} and {list(second.shape)}")
    return np.abs(first - second).astype(np.uint8)


def compare_images(image: ArrayLike, reference: ArrayLike, sky_color: Triple = EDITOR_LIGHTING.sky_color) -> Comparison:
    """Compares two pictures [H, W, 3 or 4], which hold bytes or floats in [0, 1]. Alpha is ignored."""
    errors = difference_image(image, reference) / 255
    mse = float((errors**2).mean())
    sky = files.to_uint8(np.array(sky_color))
    first, second = ((np.abs(_rgb_bytes(picture) - sky) > _SKY_TOLERANCE).any(-1) for picture in (image, reference))
    return Comparison(mse, psnr(mse), float(errors.max()), float((first == second).mean()))
