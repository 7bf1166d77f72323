"""The rasterizer classes that patched copies of Hunyuan3D import."""

from numbers import Integral
from typing import Any

import torch

from anyrast.compat._custom_ops import interpolate, rasterize, rasterize_image

__all__ = ["PyTorchRasterizer", "UniversalRasterizer"]


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _rasterize_by_sides(vertices: torch.Tensor, faces: torch.Tensor, width: int, height: int) -> Any:
    return rasterize(vertices, faces, (height, width))


class PyTorchRasterizer:
    """Offers `custom_rasterizer` as an object. Each call runs where its tensors are, whatever `device` says."""

    rasterize_image = staticmethod(rasterize_image)
    """The same function as `custom_rasterizer.rasterize_image`."""
    interpolate = staticmethod(interpolate)
    """The same function as `custom_rasterizer.interpolate`."""

    def __init__(self, device: torch.device | str | None = None) -> None:
        self.device = torch.device(_best_device() if device is None else device)

    def rasterize(self, *args: Any, **kwargs: Any) -> Any:
        """Returns `(findices, barycentric)` for `(pos, tri, (height, width))` or `(vertices, faces, width, height)`."""
        if "width" in kwargs or (len(args) > 2 and isinstance(args[2], Integral)):
            return _rasterize_by_sides(*args, **kwargs)
        return rasterize(*args, **kwargs)


class UniversalRasterizer(PyTorchRasterizer):
    """A rasterizer for the best device at hand. It is also `anyrast.compat.UniversalRasterizer`."""

    @property
    def backend(self) -> str:
        """The kind of device, which is "pytorch_cpu" for the CPU and "pytorch" for any other."""
        return "pytorch_cpu" if self.device.type == "cpu" else "pytorch"
