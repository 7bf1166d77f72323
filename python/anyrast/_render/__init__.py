"""`anyrast.render`: a mesh, its materials and its light in one differentiable call."""

from anyrast._render.drawing import render
from anyrast._render.prepared import prepare
from anyrast._render.rendered import Rendered

__all__ = ["Rendered", "prepare", "render"]
