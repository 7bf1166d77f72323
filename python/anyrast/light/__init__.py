"""Environments and directional lights for `anyrast.render`, and the prefilters of cube maps."""

from anyrast.light.environment import STUDIO, Environment
from anyrast.light.lights import Directional, Light, arguments
from anyrast.light.pictures import read_hdr
from anyrast.light.prefilters import prefilter_diffuse, prefilter_ggx

__all__ = [
    "STUDIO",
    "Directional",
    "Environment",
    "Light",
    "arguments",
    "prefilter_diffuse",
    "prefilter_ggx",
    "read_hdr",
]
