"""ComfyUI's IMAGE [B, H, W, C], which holds floats in [0, 1]."""

import numpy as np
import torch

from anyrast.mesh.textures import Pixels, channel, rgb_of


def as_image(pixels: Pixels) -> torch.Tensor:
    """A batch of one, in RGB, from grey, RGB or RGBA bytes."""
    return torch.from_numpy(np.divide(rgb_of(pixels), 255, dtype=np.float32, order="C"))[None]


def masked(pixels: Pixels, mask: Pixels) -> Pixels:
    """RGBA with `mask` as its alpha. The mask may have another size."""
    return np.dstack([rgb_of(pixels), channel(mask, 0, (pixels.shape[0], pixels.shape[1]))])
