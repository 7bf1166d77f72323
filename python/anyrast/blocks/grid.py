"""A dense grid in which descent can add and remove blocks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from anyrast._arrays import Array, on_host
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.maps import BlockMap
from anyrast.blocks.materials import MATERIALS, Materials, Palette
from anyrast.blocks.renderer import Device, DifferentiableBlockRenderer
from anyrast.blocks.space import DEFAULT_GRID_SIZE, DEFAULT_WORLD_SCALE, Space
from anyrast.blocks.weights import straight_through


class DifferentiableBlockGrid(nn.Module):
    """A dense grid in which descent can add and remove blocks.

    Its parameters are `occupancy_logits` [X, Y, Z], and `material_logits` [X, Y, Z, M] over all materials but Air.
    Every cell starts out solid with the probability `occupancy`.
    """

    def __init__(
        self,
        grid_size: Sequence[int] = DEFAULT_GRID_SIZE,
        world_scale: float = DEFAULT_WORLD_SCALE,
        materials: Materials = MATERIALS,
        device: Device = "cpu",
        *,
        lighting: Lighting = EDITOR_LIGHTING,
        occupancy: float = 0.02,
    ) -> None:
        super().__init__()
        space, self._palette = Space.of(grid_size, world_scale), Palette.of(materials)
        space.require_dense()
        if not 0 < occupancy < 1:
            raise ValueError(f"occupancy must be between 0 and 1, not {occupancy}")
        self.materials = [self._palette.names[index] for index in self._palette.solids]
        solids = Palette(tuple(self.materials), self._palette.colors[self._palette.solids])
        self.renderer = DifferentiableBlockRenderer(
            space.size, space.scale, device, materials=solids, lighting=lighting
        )
        logit = math.log(occupancy / (1 - occupancy))
        self.occupancy_logits = nn.Parameter(torch.full(space.size, logit, device=device))
        self.material_logits = nn.Parameter(torch.zeros(*space.size, len(solids), device=device))

    @property
    def occupancy(self) -> Tensor:
        """The probability [X, Y, Z] that each cell holds a block."""
        return self.occupancy_logits.sigmoid()

    def render(
        self, camera_view: Array, camera_proj: Array, img_h: int, img_w: int, *, hard: bool = False, **kwargs: Any
    ) -> Tensor:
        """Draws the grid as `DifferentiableBlockRenderer.render_occupancy` does.

        With `hard`, the picture is that of `to_map()`, and the gradients are the soft ones.
        """
        occupancy = straight_through((self.occupancy_logits > 0).float(), self.occupancy) if hard else self.occupancy
        options: dict[str, Any] = {"hard_materials": hard} | kwargs
        return self.renderer.render_occupancy(
            occupancy, self.material_logits, camera_view, camera_proj, img_h, img_w, **options
        )

    forward = render
    """Calling the module is the same as calling `render`."""

    @classmethod
    def from_map(
        cls, block_map: BlockMap, device: Device = "cpu", *, certainty: float = 4.0
    ) -> "DifferentiableBlockGrid":
        """Starts from a map's blocks, as cubes at rest. `certainty` is the size of the logits."""
        palette = block_map.palette
        grid = cls(block_map.grid_size, block_map.world_scale, palette, device, lighting=block_map.lighting)
        chosen = torch.from_numpy(block_map.to_grid()[..., None] == palette.solids)
        with torch.no_grad():
            grid.occupancy_logits.copy_(torch.where(chosen.any(-1), certainty, -certainty))
            grid.material_logits.copy_(certainty * chosen)
        return grid

    def to_map(self) -> BlockMap:
        """Returns the cells that are more likely solid than not, each with its likeliest material."""
        chosen = np.array(self._palette.solids)[on_host(self.material_logits.argmax(-1))]
        cells = np.where(on_host(self.occupancy_logits > 0), chosen, -1)
        colors = self._palette.colors.copy()
        colors[self._palette.solids] = self.renderer.palette.colors
        palette = Palette(self._palette.names, colors)
        return BlockMap.from_grid(cells, self.renderer.world_scale, palette, self.renderer.lighting)
