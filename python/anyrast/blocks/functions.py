"""The renderer's steps one at a time, on tensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from anyrast import camera
from anyrast._arrays import Array, floats_like, product, take
from anyrast.blocks._checks import shaped
from anyrast.blocks.datasets import view_matrices
from anyrast.blocks.drawing import face_colors
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.materials import DENSITIES, EDITOR_PALETTE, MATERIALS, Materials, Palette
from anyrast.blocks.meshing import checked_sides, drawn_shapes, mesh_blocks
from anyrast.blocks.renderer import Device, at_cells, filled_cells, mesh_on
from anyrast.blocks.space import DEFAULT_WORLD_SCALE, FACE_INDICES, SIDE_NORMALS, Cell, Space, as_positions
from anyrast.blocks.weights import material_weights

MeshTensors = tuple[Tensor, Tensor, dict[str, Tensor]]

_LEAST_W = 1e-6


def get_material_palette() -> Tensor:
    """Returns the editor's colours [8, 3, 3]: each material's RGB on the top, bottom and side."""
    return torch.tensor(EDITOR_PALETTE.colors)


def get_material_densities() -> Tensor:
    """Returns the editor's density [8] of each material, which plays no part in drawing."""
    return torch.tensor(DENSITIES)


def create_perspective_matrix(fov_y_rad: Array, aspect: Array, near: Array, far: Array) -> Tensor:
    """Returns an OpenGL projection [4, 4] whose vertical field of view is given in radians."""
    return torch.as_tensor(camera.perspective(fov_y_rad * (180 / math.pi), aspect, near, far))


def create_look_at_matrix(eye: Array, center: Array, up: Array) -> Tensor:
    """Returns the view matrix [4, 4] of a camera at `eye` that looks at `center`."""
    return torch.as_tensor(camera.look_at(eye, center, up))


def load_camera_matrices_from_metadata(metadata: Mapping[str, Any], view_index: int = 0) -> tuple[Tensor, Tensor]:
    """Returns one view's view matrix and projection, from a parsed `metadata.json`."""
    view, projection = view_matrices(metadata, view_index)
    return torch.tensor(view).contiguous(), torch.tensor(projection).contiguous()


def world_to_clip(positions: Array, view_matrix: Array, proj_matrix: Array) -> Tensor:
    """Returns the clip positions [..., V, 4] of world positions [..., V, 3]."""
    points = torch.as_tensor(positions)
    return camera.project(points, product(floats_like(points, proj_matrix), floats_like(points, view_matrix)))


def clip_to_ndc(clip_pos: Tensor) -> Tensor:
    """Divides clip positions [..., 4] by w, which is taken to be at least 1e-6, and returns [..., 3]."""
    return clip_pos[..., :3] / clip_pos[..., 3:].clamp(min=_LEAST_W)


def ndc_to_screen(ndc: Tensor, img_h: int, img_w: int) -> Tensor:
    """Returns x and y in pixels, from the top left corner of the picture."""
    return torch.stack([(ndc[..., 0] + 1) * (img_w / 2), (1 - ndc[..., 1]) * (img_h / 2)], -1)


def build_block_mesh(
    positions: Array,
    material_logits: Tensor,
    grid_size: Sequence[int],
    world_scale: float = DEFAULT_WORLD_SCALE,
    neighbor_check: Callable[[Cell], bool] | None = None,
    temperature: float = 1.0,
    hard_assignment: bool = False,
    *,
    materials: Materials = MATERIALS,
    shapes: Array = None,
    shared_vertices: bool = False,
) -> MeshTensors:
    """Returns the blocks' world vertices [V, 3], their int32 triangles, and a dict of the vertices' attributes.

    The attributes are `normals`, `colors`, `uvs` and `material_weights`. A face has six vertices, or four with
    `shared_vertices`. `mesh_blocks` shares them between faces too.
    """
    space, palette, positions = Space.of(grid_size, world_scale), Palette.of(materials), as_positions(positions)
    logits = shaped("material_logits", torch.as_tensor(material_logits).float(), (len(positions), len(palette)))
    weights = material_weights(logits, temperature, hard_assignment)
    solid_sides = None if neighbor_check is None else checked_sides(positions, space.size, neighbor_check)
    arrays = mesh_blocks(positions, space.size, drawn_shapes(shapes, weights, palette.air), None, solid_sides)
    mesh = mesh_on(logits.device, arrays)

    order = [0, 1, 2, 3] if shared_vertices else FACE_INDICES
    vertices = space.to_world(take(mesh.vertices, mesh.corners[:, order].reshape(-1)))
    numbers = torch.arange(len(vertices), dtype=torch.int32, device=logits.device)
    faces = (numbers.reshape(-1, 4)[:, FACE_INDICES] if shared_vertices else numbers).reshape(-1, 3)
    per_face = {
        "normals": take(floats_like(logits, SIDE_NORMALS), mesh.face_sides),
        "colors": face_colors(mesh, weights, floats_like(logits, palette.colors)),
        "material_weights": take(weights, mesh.face_blocks),
    }
    attributes = {name: values.repeat_interleave(len(order), 0) for name, values in per_face.items()}
    return vertices, faces, attributes | {"uvs": mesh.uvs[:, order].reshape(-1, 2)}


def build_mesh_from_grid(
    block_grid: Array,
    material_logits: Tensor,
    world_scale: float = DEFAULT_WORLD_SCALE,
    temperature: float = 1.0,
    hard_assignment: bool = False,
    *,
    materials: Materials = MATERIALS,
    shared_vertices: bool = False,
) -> MeshTensors:
    """Does what `build_block_mesh` does, for booleans [X, Y, Z] and logits [X, Y, Z, M]."""
    size, cells, positions = filled_cells(block_grid)
    logits = at_cells("material_logits", material_logits, size, cells)
    options = None, temperature, hard_assignment
    return build_block_mesh(
        positions, logits, size, world_scale, *options, materials=materials, shared_vertices=shared_vertices
    )


class TerrainShader:
    """Lights images [H, W, 3] of normals and colours, on whichever device they are on."""

    def __init__(self, device: Device = "cpu", *, lighting: Lighting = EDITOR_LIGHTING) -> None:
        self.device, self.lighting = torch.device(device), lighting

    def shade(self, normals: Tensor, colors: Tensor, mask: Tensor | None = None) -> Tensor:
        """Returns the lit colours, and black where `mask` [H, W, 1] is zero.

        A fraction in the mask is left for `composite_over_sky` to apply.
        """
        lit = colors * self.lighting.gain(torch.nn.functional.normalize(normals, dim=-1))
        return lit if mask is None else lit * (mask > 0)

    def composite_over_sky(self, rgb: Tensor, alpha: Tensor, sky_color: Array = None) -> Tensor:
        """Blends `rgb` [H, W, 3] over the sky by `alpha` [H, W, 1]."""
        sky, share = floats_like(rgb, self.lighting.sky_color if sky_color is None else sky_color), alpha.to(rgb.dtype)
        return rgb * share + sky * (1 - share)
