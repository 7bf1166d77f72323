"""Pictures as arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast._arrays import on_host


def as_pixels(image: ArrayLike, label: str) -> np.ndarray:
    """An array or tensor [H, W] or [H, W, 1 to 4] on the host, with a single channel as [H, W]."""
    pixels = on_host(image)
    if pixels.ndim != 2 and not (pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4):
        raise ValueError(f"{label} must have shape [H, W] or [H, W, 1 to 4], not {list(pixels.shape)}")
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def to_uint8(image: ArrayLike) -> NDArray[np.uint8]:
    """Rounds an array or a tensor of floats in [0, 1], or of booleans, to bytes. Bytes stay as they are."""
    pixels = on_host(image)
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "fb":
        raise ValueError(f"image must hold floats in [0, 1], booleans or uint8, not {pixels.dtype}")
    scaled = pixels.astype(np.float32)
    np.fmax(scaled, 0, out=scaled)  # Unlike clip, this turns NaN into 0.
    np.fmin(scaled, 1, out=scaled)
    scaled *= 255
    return np.rint(scaled, out=scaled).astype(np.uint8)


def psnr(mean_squared_error: float) -> float:
    """In decibels, for values from 0 to 1."""
    return 10 * math.log10(1 / mean_squared_error) if mean_squared_error > 0 else math.inf
