"""Baking: from a mesh and pictures of it to a textured mesh."""

from anyrast.bake.baking import Baked, bake_texture, fill_vertex_colors
from anyrast.bake.loading import load_pictures
from anyrast.bake.pictures import Picture, hunyuan_pictures
from anyrast.bake.saving import save
from anyrast.bake.unwrapping import unwrap

__all__ = [
    "Baked",
    "Picture",
    "bake_texture",
    "fill_vertex_colors",
    "hunyuan_pictures",
    "load_pictures",
    "save",
    "unwrap",
]
