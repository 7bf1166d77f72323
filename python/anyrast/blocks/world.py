"""A world whose blocks are parameters."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from anyrast import files
from anyrast._arrays import Array, floats_like, on_host
from anyrast.blocks._checks import require_shape
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.map_files import load_map, save_map
from anyrast.blocks.maps import BlockDetails, BlockMap
from anyrast.blocks.materials import DEFAULT_BIAS, MATERIALS, Materials, Palette
from anyrast.blocks.meshing import RESTING_POSE
from anyrast.blocks.renderer import Device, DifferentiableBlockRenderer, Images, at_cells, filled_cells
from anyrast.blocks.space import (
    CUBE,
    DEFAULT_GRID_SIZE,
    DEFAULT_WORLD_SCALE,
    Cell,
    as_cell,
    as_positions,
    is_in_bounds,
    shape_bits,
)

_INITIAL_NOISE = 0.1
_STATE_VERSION = 1


@dataclasses.dataclass
class _Block:
    # Parameters are looked up by name, since some of PyTorch's conversions and loaders replace them.
    number: int
    shape: int = CUBE
    movable: bool = False

    def __post_init__(self) -> None:
        self.logits_name, self.pose_name = f"block_{self.number}", f"pose_{self.number}"


class DifferentiableBlockWorld(nn.Module):
    """A world that is edited block by block, and in which each block's logits are a parameter.

    The parameters are named `block_<i>`, where i counts the blocks placed since the last `clear`.
    """

    _parameters: dict[str, nn.Parameter]  # type: ignore[assignment]

    def __init__(
        self,
        grid_size: Sequence[int] = DEFAULT_GRID_SIZE,
        world_scale: float = DEFAULT_WORLD_SCALE,
        materials: Materials = MATERIALS,
        device: Device = "cpu",
        *,
        lighting: Lighting = EDITOR_LIGHTING,
    ) -> None:
        super().__init__()
        self.renderer = DifferentiableBlockRenderer(
            grid_size, world_scale, device, materials=materials, lighting=lighting
        )
        self.materials = list(self.renderer.palette.names)
        self._palette = self.renderer.palette
        self._blocks: dict[Cell, _Block] = {}
        self._placed = 0
        self._kept_layout: tuple[np.ndarray, ...] | None = None
        self._extra: dict[str, Any] = {}

    @property
    def grid_size(self) -> Cell:
        """The number of cells along x, y and z."""
        return self.renderer.grid_size

    @property
    def world_scale(self) -> float:
        """The length of a block's edge."""
        return self.renderer.world_scale

    @property
    def device(self) -> torch.device:
        """The device that the parameters are on."""
        return self.renderer.device

    @property
    def blocks(self) -> list[tuple[Cell, nn.Parameter]]:
        """Each block's position and logits, in the order in which they were placed."""
        return [(position, self._parameters[block.logits_name]) for position, block in self._blocks.items()]

    def __len__(self) -> int:
        return len(self._blocks)

    def place_block(
        self,
        position: Sequence[int],
        material: str | int | None = None,
        logits: Array = None,
        bias_strength: float = DEFAULT_BIAS,
        *,
        shape: str | int | None = None,
    ) -> nn.Parameter:
        """Adds a block, or changes what is given of the one that is there, and returns its logits.

        `material` sets that material's logit to `bias_strength` and the others to zero. A new block with neither a
        material nor `logits` starts from small random ones.
        """
        cell = as_cell("position", position)
        if not is_in_bounds(*cell, self.grid_size):
            raise ValueError(f"position {cell} is outside the grid of {self.grid_size}")
        bits = None if shape is None else shape_bits(shape)
        if logits is None and material is not None:
            logits = self._palette.logits(self._palette.index(material), bias_strength)
        if logits is not None:
            logits = floats_like(self.renderer.colors, logits).detach()
            require_shape("logits", logits, (len(self.materials),))

        block = self._blocks.get(cell)
        if block is None:
            start = _INITIAL_NOISE * torch.randn(len(self.materials), device=self.device) if logits is None else logits
            block = self._blocks[cell] = _Block(self._placed)
            self._parameters[block.logits_name] = nn.Parameter(start.clone())
            self._placed += 1
        elif logits is not None:
            with torch.no_grad():
                self._parameters[block.logits_name].copy_(logits)
        block.shape = block.shape if bits is None else bits
        self._kept_layout = None
        return self._parameters[block.logits_name]

    def remove_block(self, position: Sequence[int]) -> bool:
        """Removes the block at `position`, and says whether there was one."""
        block = self._blocks.pop(as_cell("position", position), None)
        if block is not None:
            del self._parameters[block.logits_name]
            self._parameters.pop(block.pose_name, None)
            self._kept_layout = None
        return block is not None

    def clear(self) -> None:
        """Removes every block."""
        for position in self.get_positions():
            self.remove_block(position)
        self._placed = 0
        self._extra.pop("blocks", None)

    def get_block(self, position: Sequence[int]) -> nn.Parameter | None:
        """Returns the logits of the block at `position`, or None if there is none."""
        block = self._blocks.get(as_cell("position", position))
        return None if block is None else self._parameters[block.logits_name]

    def get_positions(self) -> list[Cell]:
        """Returns the blocks' cells, in the order in which they were placed."""
        return list(self._blocks)

    def get_material_logits(self) -> Tensor:
        """Returns all blocks' logits [N, M], with gradients."""
        if not self._blocks:
            return torch.zeros(0, len(self.materials), device=self.device)
        # Faster than `stack`, backward too.
        return torch.cat([self._parameters[block.logits_name] for block in self._blocks.values()]).view(len(self), -1)

    def pose_block(
        self, position: Sequence[int], offset: Array = None, rotation: Array = None, scale: Array = None
    ) -> nn.Parameter:
        """Frees a block to move, and returns its pose [3, 3]: offset, rotation and scale, as in `Poses`."""
        block = self._existing(position)
        pose = self._parameters.get(block.pose_name)
        values = floats_like(self.renderer.colors, RESTING_POSE if pose is None else pose).detach().clone()
        for row, (name, given) in enumerate({"offset": offset, "rotation": rotation, "scale": scale}.items()):
            if given is not None:
                part = floats_like(values, given).detach()
                require_shape(name, part, () if name == "scale" and part.ndim == 0 else (3,))
                values[row] = part
        if pose is None:
            pose = self._parameters[block.pose_name] = nn.Parameter(values)
            block.movable, self._kept_layout = True, None
        with torch.no_grad():
            return pose.copy_(values)  # type: ignore[return-value]

    def train_only(self, positions: Iterable[Sequence[int]]) -> list[nn.Parameter]:
        """Freezes all other blocks, and returns the parameters of these for an optimiser."""
        chosen = {self._existing(position).number for position in positions}
        for block in self._blocks.values():
            for name in (block.logits_name, block.pose_name)[: 1 + block.movable]:
                self._parameters[name].requires_grad_(block.number in chosen)
                if block.number not in chosen:
                    self._parameters[name].grad = None  # Or else an optimiser would go on applying the last one.
        return [parameter for parameter in self._parameters.values() if parameter.requires_grad]

    def _existing(self, position: Sequence[int]) -> _Block:
        cell = as_cell("position", position)
        if cell not in self._blocks:
            raise ValueError(f"there is no block at {cell}")
        return self._blocks[cell]

    def render(
        self,
        camera_view: Array,
        camera_proj: Array,
        img_h: int,
        img_w: int,
        temperature: float = 1.0,
        hard_materials: bool = False,
        **kwargs: Any,
    ) -> Images:
        """Draws the world. `DifferentiableBlockRenderer.render` describes the options and the result."""
        blocks = self._blocks.values()
        if self._kept_layout is None:
            shapes = np.array([block.shape for block in blocks], np.int32)
            movable = np.array([block.movable for block in blocks], bool)
            self._kept_layout = as_positions(self.get_positions()), shapes, movable
        positions, shapes, movable = self._kept_layout
        options: dict[str, Any] = {"temperature": temperature, "hard_materials": hard_materials, "shapes": shapes}
        if movable.any():
            resting = floats_like(self.renderer.colors, RESTING_POSE)
            rows = [self._parameters[block.pose_name] if block.movable else resting for block in blocks]
            poses = torch.stack(rows, 1)
            options |= {"offsets": poses[0], "rotations": poses[1], "scales": poses[2], "movable": movable}
        logits = self.get_material_logits()
        return self.renderer.render(positions, logits, camera_view, camera_proj, img_h, img_w, **options | kwargs)

    forward = render
    """Calling the module is the same as calling `render`."""

    @classmethod
    def from_grid(
        cls,
        block_grid: Array,
        material_logits: Array = None,
        world_scale: float = DEFAULT_WORLD_SCALE,
        materials: Materials = MATERIALS,
        device: Device = "cpu",
        *,
        lighting: Lighting = EDITOR_LIGHTING,
    ) -> "DifferentiableBlockWorld":
        """Makes a world from indices of materials [X, Y, Z], or from booleans and `material_logits` [X, Y, Z, M].

        With booleans alone, the logits are random.
        """
        grid = on_host(block_grid)
        if grid.dtype != bool and material_logits is None:
            return cls.from_map(BlockMap.from_grid(grid, world_scale, materials, lighting), device)
        size, cells, positions = filled_cells(grid)
        world = cls(size, world_scale, materials, device, lighting=lighting)
        rows = None if material_logits is None else at_cells("material_logits", material_logits, size, cells)
        for index, position in enumerate(positions.tolist()):
            world.place_block(position, logits=None if rows is None else rows[index])
        return world

    @classmethod
    def from_map(cls, block_map: BlockMap, device: Device = "cpu") -> "DifferentiableBlockWorld":
        """Makes a world with a map's blocks, shapes, poses, palette and light."""
        world = cls(block_map.grid_size, block_map.world_scale, block_map.palette, device, lighting=block_map.lighting)
        world._extra = copy.deepcopy(block_map.extra)
        logits = floats_like(world.renderer.colors, block_map.logits)
        for index, (position, row) in enumerate(zip(block_map.positions.tolist(), logits, strict=True)):
            details = block_map.details.get(index, BlockDetails())
            world.place_block(position, logits=row, shape=details.shape).requires_grad_(details.train_material)
            if details.pose is not None:
                world.pose_block(position, *details.pose).requires_grad_(details.train_pose)
        return world

    def to_map(self) -> BlockMap:
        """Returns a copy of everything, as NumPy arrays."""
        details = {}
        for index, block in enumerate(self._blocks.values()):
            found = BlockDetails(block.shape, None, self._parameters[block.logits_name].requires_grad)
            if (pose := self._parameters.get(block.pose_name)) is not None:
                found = found._replace(pose=on_host(pose.float()).copy(), train_pose=pose.requires_grad)
            if not found.is_plain:
                details[index] = found
        positions, logits = as_positions(self.get_positions()), on_host(self.get_material_logits().float())
        look = self.renderer.palette, self.renderer.lighting
        return BlockMap(positions, logits, self.grid_size, self.world_scale, *look, details, copy.deepcopy(self._extra))

    @classmethod
    def load(cls, path: files.StrPath, device: Device = "cpu") -> "DifferentiableBlockWorld":
        """Reads a world from a `map.json`."""
        return cls.from_map(load_map(path), device)

    def save(self, path: files.StrPath) -> None:
        """Writes a `map.json` that holds everything, and that the editor opens."""
        save_map(path, self.to_map())

    def state_dict_blocks(self) -> dict[str, Any]:
        """Returns the world as plain values and tensors, which `torch.load(..., weights_only=True)` reads back."""
        own = self.to_map()
        return {
            "version": _STATE_VERSION,
            "positions": self.get_positions(),
            "logits": self.get_material_logits().detach(),
            "grid_size": own.grid_size,
            "world_scale": own.world_scale,
            "materials": dict(zip(own.palette.names, own.palette.colors.tolist(), strict=True)),
            "lighting": dataclasses.asdict(own.lighting),
            "details": {
                index: (shape, None if pose is None else torch.from_numpy(pose), *flags)
                for index, (shape, pose, *flags) in own.details.items()
            },
            "extra": own.extra,
        }

    def load_state_dict_blocks(self, state: Mapping[str, Any]) -> None:
        """Replaces all blocks, and takes the state's grid, scale and look. A bad state changes nothing."""
        if state.get("version", _STATE_VERSION) != _STATE_VERSION:
            raise ValueError(f"the state has version {state['version']!r}, but this anyrast reads {_STATE_VERSION}")
        if "positions" not in state or "logits" not in state:
            raise ValueError("the state must have positions and logits")
        block_map = BlockMap(
            state["positions"],
            floats_like(self.renderer.colors, state["logits"]),
            state.get("grid_size", self.grid_size),
            state.get("world_scale", self.world_scale),
            Palette.of(state.get("materials", self.renderer.palette)),
            Lighting(**state["lighting"]) if "lighting" in state else self.renderer.lighting,
            {index: BlockDetails(*entry) for index, entry in state.get("details", {}).items()},
            state.get("extra", {}),
        )
        loaded = DifferentiableBlockWorld.from_map(block_map, self.device)
        self.clear()
        self._parameters.update(loaded._parameters)
        for name in ("renderer", "materials", "_palette", "_blocks", "_placed", "_kept_layout", "_extra"):
            setattr(self, name, getattr(loaded, name))
