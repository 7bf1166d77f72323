"""Making a map from a mesh."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anyrast import _core, files
from anyrast._arrays import Array
from anyrast._options import integer, refuse
from anyrast._pixels import as_pixels
from anyrast._routes import numpy_route
from anyrast.bake._native import CLAMP, MIRROR, REPEAT, Lookup, Pixels
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.map_files import MAX_LOGITS
from anyrast.blocks.maps import BlockMap
from anyrast.blocks.matching import nearest_materials
from anyrast.blocks.materials import MATERIALS, Materials, Palette
from anyrast.blocks.space import DEFAULT_WORLD_SCALE, Space
from anyrast.mesh import Material, Mesh

DEFAULT_SIZE = 32

_STONE_GREY = Material((0.57, 0.58, 0.62, 1.0))
_WRAPS = {"wrap": REPEAT, "clamp": CLAMP, "mirror": MIRROR}


class _SurfaceMaterial(NamedTuple):
    """See include/anyrast/voxels.h."""

    color: Lookup
    alpha: Lookup
    alpha_cutoff: float | None
    uses_uv2: bool


def _color_and_alpha(texture: Array) -> tuple[Pixels, Pixels | None]:
    pixels = np.atleast_3d(files.to_uint8(as_pixels(texture, "voxelize: a texture")))
    has_alpha = pixels.shape[2] in (2, 4) and pixels[..., -1].min(initial=255) < 255
    color = pixels[..., :1] if pixels.shape[2] == 2 else pixels
    return np.ascontiguousarray(color), np.ascontiguousarray(pixels[..., -1:]) if has_alpha else None


def _surface_materials(mesh: Mesh) -> list[_SurfaceMaterial]:
    found, pictures = [], {}
    for material in mesh.materials or (_STONE_GREY if mesh.colors is None else Material(),):
        red, green, blue, opacity, *_ = (*map(float, material.color), 1.0)
        color, alpha = Lookup(factor=(red, green, blue)), Lookup(factor=(opacity,) * 3)
        base = material.maps()[0]
        uses_uv2 = base is not None and base.uv_set == 1 and mesh.uv2 is not None
        if base is not None and (uses_uv2 or mesh.uv is not None):
            if id(base.texture) not in pictures:
                pictures[id(base.texture)] = _color_and_alpha(base.texture)
            color_picture, alpha_picture = pictures[id(base.texture)]
            transform = color.uv_transform if base.uv_transform is None else np.ravel(base.uv_transform).tolist()
            sampling = transform, [_WRAPS[name] for name in base.boundary], bool(base.pixelated)
            color, alpha = (
                Lookup(color_picture, color.factor, *sampling),
                Lookup(alpha_picture, alpha.factor, *sampling),
            )
        found.append(_SurfaceMaterial(color, alpha, material.alpha_cutoff, uses_uv2))
    return found


def _with_alpha(colors: NDArray[np.floating] | None) -> NDArray[np.floating] | None:
    if colors is None or colors.shape[1:] != (3,):
        return colors
    return np.pad(colors, ((0, 0), (0, 1)), constant_values=1)


def voxelize(
    mesh: Mesh,
    size: int = DEFAULT_SIZE,
    *,
    up: str = "y",
    solid: bool = True,
    materials: Materials = MATERIALS,
    world_scale: float = DEFAULT_WORLD_SCALE,
    lighting: Lighting = EDITOR_LIGHTING,
    progress: Callable[[str, int, int | None], object] | None = None,
) -> BlockMap:
    """Builds a mesh out of blocks, on a grid that just holds it.

    Every cell that the surface passes through gets a block, so open meshes and thin parts are kept. Its material is
    the one nearest in Oklab to the mean base colour there. A mesh without any colour is taken to be stone grey.

    Args:
        mesh: Its position and units do not matter. Faces that are not finite or have no area are passed over, and
            so is surface that is cut out or less than a tenth opaque.
        size: The number of blocks along the mesh's longest side.
        up: The mesh's up axis, "y" or "z".
        solid: Whether to fill the cells that the surface's blocks enclose. They take the nearest surface's colour.
        materials: What to choose from. Air is never chosen.
        world_scale: The length of a block's edge in the map.
        lighting: The map's light, which plays no part in choosing materials.
        progress: Is called with a step's name, how much of it is done, and its total.
    """
    palette, scale = Palette.of(materials), Space.of((1, 1, 1), world_scale).scale
    if not palette.solids:
        raise ValueError("voxelize: there must be a material besides Air")
    if up not in ("y", "z"):
        refuse("voxelize: up", "'y' or 'z'", up)
    mesh, _ = mesh.numpy().centered()
    vertices = mesh.vertices if up == "y" else mesh.vertices[:, [0, 2, 1]] * np.array([1, 1, -1], np.float32)
    face_materials = mesh.face_materials if mesh.materials else None
    arrays = vertices, mesh.faces, mesh.uv, mesh.uv2, _with_alpha(mesh.colors), face_materials
    grid_size, positions, colors, open_sides = _core.blocks.voxelize(
        numpy_route(), *arrays, _surface_materials(mesh), integer(size, "voxelize: size"), bool(solid), progress
    )
    if len(positions) * len(palette) > MAX_LOGITS:
        raise ValueError(
            f"voxelize: {len(positions):,} blocks times {len(palette):,} materials is over the limit of "
            f"{MAX_LOGITS:,}: choose a smaller size"
        )
    logits = palette.logits(nearest_materials(colors, open_sides, palette))
    return BlockMap(positions, logits, tuple(grid_size), scale, palette, lighting)
