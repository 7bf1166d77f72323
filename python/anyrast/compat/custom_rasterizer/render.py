"""Drop-in for Hunyuan3D's `custom_rasterizer.render`."""

from anyrast.compat._custom_ops import interpolate, rasterize

__all__ = ["interpolate", "rasterize"]
