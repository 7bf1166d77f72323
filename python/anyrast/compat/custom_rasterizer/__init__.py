"""Drop-in for Hunyuan3D's `custom_rasterizer`."""

from anyrast.compat._custom_ops import interpolate, rasterize, rasterize_image
from anyrast.compat.custom_rasterizer import render

__all__ = ["interpolate", "rasterize", "rasterize_image", "render"]
