"""Finished pictures of meshes, as `anyrast render` makes them. They are NumPy arrays, without gradients."""

from anyrast.rendering.framing import around, frame
from anyrast.rendering.renderer import Geometry, Renderer

__all__ = ["Geometry", "Renderer", "around", "frame"]
