"""The factory that patched copies of Hunyuan3D import."""

import torch

from anyrast.compat.pytorch_rasterizer import PyTorchRasterizer

__all__ = ["create_optimized_rasterizer"]


def create_optimized_rasterizer(
    device: torch.device | str | None = None, mode: str = "tiled", tile_size: int = 32
) -> PyTorchRasterizer:
    """Returns a `PyTorchRasterizer`. `mode` and `tile_size` have no effect, as the engine plans its own work."""
    return PyTorchRasterizer(device)
