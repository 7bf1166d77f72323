"""Drop-ins for nvdiffrast and for Hunyuan3D's rasterizer. Nothing takes over their names until `install` is called."""

import importlib
from typing import Any

from anyrast.compat.finder import install

__all__ = ["install"]


def __getattr__(name: str) -> Any:
    # Lazy, as it needs PyTorch and `install` does not.
    if name == "UniversalRasterizer":
        return importlib.import_module("anyrast.compat.pytorch_rasterizer").UniversalRasterizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
