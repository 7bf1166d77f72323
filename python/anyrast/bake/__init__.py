"""Baking: from a mesh and pictures of it, or a finer mesh, to a textured mesh."""

from anyrast.bake.baking import Baked, bake_texture, fill_vertex_colors
from anyrast.bake.decimation import decimate
from anyrast.bake.loading import load_pictures
from anyrast.bake.matching import check_pictures, match_pictures
from anyrast.bake.pictures import Picture, hunyuan_pictures
from anyrast.bake.saving import save
from anyrast.bake.unwrapping import Atlas, unwrap, uv_atlas
from anyrast.mesh.frames import with_normals, with_tangents

__all__ = [
    "Atlas",
    "Baked",
    "Picture",
    "bake_texture",
    "check_pictures",
    "decimate",
    "fill_vertex_colors",
    "hunyuan_pictures",
    "load_pictures",
    "match_pictures",
    "save",
    "unwrap",
    "uv_atlas",
    "with_normals",
    "with_tangents",
]
