"""Drawing blocks with gradients."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from anyrast._arrays import Array, floats_like, on_host, take
from anyrast.blocks._checks import require_shape, shaped
from anyrast.blocks.cameras import Cameras
from anyrast.blocks.drawing import Look, Painter
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.materials import MATERIALS, Materials, Palette
from anyrast.blocks.meshing import RESTING_POSE, BlockMesh, Poses, checked_sides, drawn_shapes, mesh_blocks
from anyrast.blocks.occupancy import draw_cells
from anyrast.blocks.space import DEFAULT_GRID_SIZE, DEFAULT_WORLD_SCALE, Cell, Space, as_positions
from anyrast.blocks.weights import material_weights, with_gumbel_noise

Device = torch.device | str
Images = Tensor | tuple[Tensor, ...]

_LEAST_LOGIT = -1e30
_PER_BLOCK_OPTIONS = ("shapes", "offsets", "rotations", "scales", "movable")


def filled_cells(block_grid: Array) -> tuple[Cell, np.ndarray, np.ndarray]:
    """A grid's size, and the flat indices and the positions of its blocks."""
    filled = on_host(block_grid)
    if filled.ndim != 3:
        raise ValueError(f"blocks: block_grid must have shape [X, Y, Z], not {list(filled.shape)}")
    cells = np.flatnonzero(filled)
    return filled.shape, cells, np.stack(np.unravel_index(cells, filled.shape), 1, dtype=np.int32)


def at_cells(name: str, values: Array, size: Cell, cells: np.ndarray) -> Array:
    """The entries of `values` [X, Y, Z, ...] for the blocks of `filled_cells`."""
    values = values if isinstance(values, Tensor) else np.asarray(values)
    require_shape(name, values, (*size, *values.shape[3:]))
    rows = torch.from_numpy(cells).to(values.device) if isinstance(values, Tensor) else cells
    return take(values.reshape(-1, *values.shape[3:]), rows)


def mesh_on(device: torch.device, mesh: BlockMesh) -> BlockMesh:
    return BlockMesh._make(torch.from_numpy(array).to(device) for array in mesh)


class DifferentiableBlockRenderer(nn.Module):
    """Draws as the editor does. The mesh is kept until the blocks' positions or shapes change, or one turns to Air."""

    colors: Tensor
    """The palette [M, 3, 3], as a buffer. It gets gradients too, if it requires them."""

    def __init__(
        self,
        grid_size: Sequence[int] = DEFAULT_GRID_SIZE,
        world_scale: float = DEFAULT_WORLD_SCALE,
        device: Device = "cpu",
        *,
        materials: Materials = MATERIALS,
        lighting: Lighting = EDITOR_LIGHTING,
    ) -> None:
        super().__init__()
        space = Space.of(grid_size, world_scale)
        self.grid_size, self.world_scale, self.lighting = space.size, space.scale, lighting
        self._palette = Palette.of(materials)
        self.register_buffer("colors", torch.tensor(self._palette.colors, device=device), persistent=False)
        self._kept: tuple[list[Any], BlockMesh] | None = None

    @property
    def device(self) -> torch.device:
        """The device that the palette is on, and that pictures come out on."""
        return self.colors.device

    @property
    def palette(self) -> Palette:
        """A copy of the materials' names and present colours."""
        return Palette(self._palette.names, on_host(self.colors.float()).copy())

    def render(
        self,
        positions: Array,
        material_logits: Tensor,
        camera_view: Array,
        camera_proj: Array,
        img_h: int,
        img_w: int,
        neighbor_check: Callable[[Cell], bool] | None = None,
        temperature: float = 1.0,
        hard_materials: bool = False,
        return_depth: bool = False,
        return_normals: bool = False,
        *,
        samples: int = 1,
        gumbel: bool = False,
        generator: torch.Generator | None = None,
        atlas: Array = None,
        shapes: Array = None,
        offsets: Array = None,
        rotations: Array = None,
        scales: Array = None,
        movable: Array = None,
        clamp: bool = False,
        editor_clipping: bool = True,
        grid_size: Sequence[int] | None = None,
        backend: str | None = None,
    ) -> Images:
        """Draws blocks, and returns RGB over the sky, and alpha, as [B, 4, H, W].

        If depth [B, 1, H, W] or normals [B, 3, H, W] are asked for, the result is a tuple with those after the picture.

        Args:
            positions: The blocks' cells, as N integer triples.
            material_logits: The blocks' logits [N, M]. A block that is more than half Air is not drawn.
            camera_view: The view matrix [4, 4], or [B, 4, 4] for many views.
            camera_proj: The projection, in either of those shapes.
            img_h: The picture's height.
            img_w: The picture's width.
            neighbor_check: A function that says whether a cell is solid. By default, those in `positions` are.
            temperature: What the logits are divided by before their softmax.
            hard_materials: Whether to draw each block's likeliest material, with the gradient of the blend.
            return_depth: Whether to also return z/w at the pixels' centres, which is 0 on the sky.
            return_normals: Whether to also return the world normals there.
            samples: The number of samples in each pixel: 1, 2, 4, 8 or 16.
            gumbel: Whether to add Gumbel noise to the logits, so that hard materials are samples.
            generator: The source of that noise. By default it is PyTorch's own.
            atlas: Textures [M, 3, h, w, 3] to draw in place of the palette's colours.
            shapes: Each block's name in `SHAPES`, or its set of octants.
            offsets: The blocks' movements [N, 3], as in `Poses`.
            rotations: The blocks' rotations [N, 3], as in `Poses`.
            scales: The blocks' scales [N, 3] or [N], as in `Poses`.
            movable: Booleans [N] that pick the blocks to which those three apply. By default they apply to all.
            clamp: Whether to limit colours to [0, 1] before samples are averaged, as the editor's 8 bits do.
            editor_clipping: Whether to cut at about twice the near distance, as the editor does.
            grid_size: A grid size to use in place of the renderer's own.
            backend: The back end that draws.
        """
        space = Space.of(self.grid_size if grid_size is None else grid_size, self.world_scale)
        positions = as_positions(positions)
        logits = self._logits(material_logits, (len(positions),), gumbel, generator)
        weights = material_weights(logits, temperature, hard_materials)
        poses, movable = self._poses(len(positions), offsets, rotations, scales, movable)
        solid_sides = None if neighbor_check is None else checked_sides(positions, space.size, neighbor_check)
        mesh = self._mesh(positions, space.size, drawn_shapes(shapes, weights, self._palette.air), movable, solid_sides)
        cameras = Cameras(weights, space, camera_view, camera_proj, (img_h, img_w), samples, editor_clipping)
        look = Look.checked(self.colors.float(), self.lighting, atlas, clamp)
        frame = Painter(mesh, weights, look, poses, backend).draw(cameras, return_depth, return_normals)
        return tuple(image for image in frame if image is not None) if return_depth or return_normals else frame.image

    forward = render
    """Calling the module is the same as calling `render`."""

    def render_from_grid(
        self,
        block_grid: Array,
        material_logits: Tensor,
        camera_view: Array,
        camera_proj: Array,
        img_h: int,
        img_w: int,
        **kwargs: Any,
    ) -> Images:
        """Draws a boolean grid [X, Y, Z] of any size as `render` does. All values per block are grids too."""
        size, cells, positions = filled_cells(block_grid)
        for name in _PER_BLOCK_OPTIONS:
            if kwargs.get(name) is not None:
                kwargs[name] = at_cells(name, kwargs[name], size, cells)
        logits = at_cells("material_logits", material_logits, size, cells)
        return self.render(positions, logits, camera_view, camera_proj, img_h, img_w, grid_size=size, **kwargs)

    def render_occupancy(
        self,
        occupancy: Array,
        material_logits: Tensor,
        camera_view: Array,
        camera_proj: Array,
        img_h: int,
        img_w: int,
        temperature: float = 1.0,
        hard_materials: bool = False,
        *,
        samples: int = 1,
        gumbel: bool = False,
        generator: torch.Generator | None = None,
        clamp: bool = False,
        editor_clipping: bool = True,
        backend: str | None = None,
    ) -> Tensor:
        """Returns the expected picture [B, 4, H, W] if each cell holds a cube with the probability in `occupancy`.

        `occupancy` is [X, Y, Z]. Every cell that a ray reaches has gradients, the empty ones too. Air's share of
        `material_logits` [X, Y, Z, M] makes a cell clearer. The other arguments are those of `render`.
        """
        opacity = floats_like(self.colors, occupancy).clamp(0, 1)
        if opacity.ndim != 3:
            raise ValueError(f"blocks: occupancy must have shape [X, Y, Z], not {list(opacity.shape)}")
        space = Space.of(opacity.shape, self.world_scale)
        space.require_dense()
        logits = self._logits(material_logits, space.size, gumbel, generator)
        air, solids = self._palette.air, self._palette.solids
        if air is not None:
            opacity = opacity * (1 - material_weights(logits, temperature, hard_materials)[..., air])
            # Where every other logit is -inf, the softmax of those alone would be NaN.
            logits = logits[..., solids].clamp(min=_LEAST_LOGIT)
        look = Look(self.colors[solids].float(), self.lighting, clamp=clamp)
        cameras = Cameras(opacity, space, camera_view, camera_proj, (img_h, img_w), samples, editor_clipping)
        return draw_cells(opacity, material_weights(logits, temperature, hard_materials), look, cameras, backend)

    def _logits(self, given: Array, shape: tuple[int, ...], gumbel: bool, generator: torch.Generator | None) -> Tensor:
        logits = shaped("material_logits", floats_like(self.colors, given), (*shape, len(self._palette)))
        return with_gumbel_noise(logits, generator) if gumbel else logits

    def _poses(
        self, count: int, offsets: Array, rotations: Array, scales: Array, movable: Array
    ) -> tuple[Poses | None, np.ndarray | None]:
        if offsets is None and rotations is None and scales is None:
            return None, None
        parts = []
        for name, given, resting in zip(Poses._fields, (offsets, rotations, scales), RESTING_POSE, strict=True):
            part = floats_like(self.colors, resting if given is None else given)
            if given is None:
                part = part.expand(count, 3)
            elif name == "scales" and tuple(part.shape) == (count,):
                part = part[:, None].expand(count, 3)
            require_shape(name, part, (count, 3))
            parts.append(part)
        return Poses(*parts), np.ones(count, bool) if movable is None else on_host(movable).astype(bool)

    def _mesh(self, *layout: Any) -> BlockMesh:
        # Tensors made in inference mode cannot be kept for a backward pass.
        key: list[Any] = [str(self.device), torch.is_inference_mode_enabled(), *layout]
        kept = self._kept
        if kept is None or not all(map(np.array_equal, key, kept[0])):
            mesh = mesh_on(self.device, mesh_blocks(*layout))
            kept = self._kept = [np.array(part) for part in key], mesh
        return kept[1]
