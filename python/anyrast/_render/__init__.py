"""`anyrast.render`: a mesh, its materials and its light in one differentiable call."""

from anyrast._render.prepared import prepare
from anyrast._render.rendered import Rendered
from anyrast._render.rendering import render

__all__ = ["Rendered", "prepare", "render"]
