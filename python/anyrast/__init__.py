"""A differentiable rasterizer for NumPy arrays and PyTorch tensors, on NVIDIA, AMD, OpenCL or the CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from anyrast import backends
from anyrast._core import ArgumentError, BackendError, release_cached_memory
from anyrast._threads import set_threads, threads
from anyrast.ops.antialias import antialias, antialias_backward, topology
from anyrast.ops.edge_gradients import edge_gradients, edge_gradients_backward
from anyrast.ops.interpolate import Interpolated, interpolate, interpolate_backward
from anyrast.ops.rasterize import Fragments, rasterize, rasterize_backward, validate
from anyrast.ops.texture import Mips, build_mips, texture, texture_backward

if TYPE_CHECKING:
    from anyrast._render import Rendered, prepare, render

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "BackendError",
    "Fragments",
    "Interpolated",
    "Mips",
    "Rendered",
    "antialias",
    "antialias_backward",
    "backends",
    "build_mips",
    "edge_gradients",
    "edge_gradients_backward",
    "interpolate",
    "interpolate_backward",
    "prepare",
    "rasterize",
    "rasterize_backward",
    "release_cached_memory",
    "render",
    "set_threads",
    "texture",
    "texture_backward",
    "threads",
    "topology",
    "validate",
]

_LOADED_ON_USE = {"bake", "blocks", "camera", "circles", "compat", "files", "light", "mesh", "rendering"}


def __getattr__(name: str) -> Any:
    if name in ("Rendered", "prepare", "render"):  # They bring in meshes and lights, which the drop-ins do without.
        globals()[name] = getattr(importlib.import_module("anyrast._render"), name)
        return globals()[name]
    if name in _LOADED_ON_USE:
        return importlib.import_module(f"anyrast.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
