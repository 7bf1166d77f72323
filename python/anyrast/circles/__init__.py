"""Pictures made of translucent circles: a renderer for any optimiser, and a fitter."""

from anyrast.circles.drawing import FORMATS, Drawing
from anyrast.circles.fitting import fit
from anyrast.circles.pictures import MAX_SIDE
from anyrast.circles.renderer import BACKENDS, MAX_CIRCLES, Renderer, describe_backend
from anyrast.circles.settings import MODES, Settings

__all__ = [
    "BACKENDS",
    "FORMATS",
    "MAX_CIRCLES",
    "MAX_SIDE",
    "MODES",
    "Drawing",
    "Renderer",
    "Settings",
    "describe_backend",
    "fit",
]
