"""Worlds of blocks, drawn as their WebGPU editor draws them, with gradients.

Maps, datasets, metrics, `voxelize`, `capture` and `fit` need only NumPy. The names that need PyTorch import it when
they are first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from anyrast.blocks.atlas import load_atlas, procedural_atlas
from anyrast.blocks.capturing import capture
from anyrast.blocks.datasets import Dataset, load_dataset, save_dataset
from anyrast.blocks.fitting import FitProgress, fit
from anyrast.blocks.lighting import Lighting
from anyrast.blocks.map_files import load_map, save_map
from anyrast.blocks.maps import BlockDetails, BlockMap
from anyrast.blocks.materials import MATERIALS, Palette, material_index_to_name, material_name_to_index
from anyrast.blocks.meshing import BlockMesh, Poses, mesh_blocks
from anyrast.blocks.metrics import Comparison, compare_images, difference_image
from anyrast.blocks.space import (
    FACE_DEFS,
    FACE_INDICES,
    SHAPES,
    FaceIndex,
    block_to_world,
    get_face_vertex_world,
    is_in_bounds,
)
from anyrast.blocks.voxelizing import voxelize

if TYPE_CHECKING:
    from anyrast.blocks.functions import (
        TerrainShader,
        build_block_mesh,
        build_mesh_from_grid,
        clip_to_ndc,
        create_look_at_matrix,
        create_perspective_matrix,
        get_material_densities,
        get_material_palette,
        load_camera_matrices_from_metadata,
        ndc_to_screen,
        world_to_clip,
    )
    from anyrast.blocks.grid import DifferentiableBlockGrid
    from anyrast.blocks.renderer import DifferentiableBlockRenderer
    from anyrast.blocks.world import DifferentiableBlockWorld

_NEEDING_TORCH = {
    "DifferentiableBlockGrid": "grid",
    "DifferentiableBlockRenderer": "renderer",
    "DifferentiableBlockWorld": "world",
    "TerrainShader": "functions",
    "build_block_mesh": "functions",
    "build_mesh_from_grid": "functions",
    "clip_to_ndc": "functions",
    "create_look_at_matrix": "functions",
    "create_perspective_matrix": "functions",
    "get_material_densities": "functions",
    "get_material_palette": "functions",
    "load_camera_matrices_from_metadata": "functions",
    "ndc_to_screen": "functions",
    "world_to_clip": "functions",
}

__all__ = [
    "FACE_DEFS",
    "FACE_INDICES",
    "MATERIALS",
    "SHAPES",
    "BlockDetails",
    "BlockMap",
    "BlockMesh",
    "Comparison",
    "Dataset",
    "DifferentiableBlockGrid",
    "DifferentiableBlockRenderer",
    "DifferentiableBlockWorld",
    "FaceIndex",
    "FitProgress",
    "Lighting",
    "Palette",
    "Poses",
    "TerrainShader",
    "block_to_world",
    "build_block_mesh",
    "build_mesh_from_grid",
    "capture",
    "clip_to_ndc",
    "compare_images",
    "create_look_at_matrix",
    "create_perspective_matrix",
    "difference_image",
    "fit",
    "get_face_vertex_world",
    "get_material_densities",
    "get_material_palette",
    "is_in_bounds",
    "load_atlas",
    "load_camera_matrices_from_metadata",
    "load_dataset",
    "load_map",
    "material_index_to_name",
    "material_name_to_index",
    "mesh_blocks",
    "ndc_to_screen",
    "procedural_atlas",
    "save_dataset",
    "save_map",
    "voxelize",
    "world_to_clip",
]


def __getattr__(name: str) -> Any:
    if name in _NEEDING_TORCH:
        return getattr(importlib.import_module(f"{__name__}.{_NEEDING_TORCH[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
