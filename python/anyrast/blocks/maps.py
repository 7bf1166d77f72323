"""A world as plain arrays, and the editor's `map.json`."""

import dataclasses
import json
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import camera, files
from anyrast._operation import Array
from anyrast.blocks._fields import Field, as_json, is_whole
from anyrast.blocks.cameras import Cameras
from anyrast.blocks.drawing import Look, Painter
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.materials import EDITOR_PALETTE, MATERIALS, Materials, Palette
from anyrast.blocks.meshing import RESTING_POSE, BlockMesh, Poses, drawn_shapes, mesh_blocks, posed_vertices
from anyrast.blocks.space import (
    CUBE,
    DEFAULT_GRID_SIZE,
    DEFAULT_WORLD_SCALE,
    MAX_BLOCKS,
    MAX_GRID_SIDE,
    SHAPES,
    Cell,
    Space,
    shape_bits,
)

MAX_MATERIALS = 4096
MAX_LOGITS = 1 << 28  # Blocks times materials.

_OWN_KEY = "anyrast"  # What the editor has no place for goes under this key, in the map and in each block.
_VERSION = 1
_FRAMING_FOV = 40.0
_SHAPE_NAMES = {bits: name for name, bits in SHAPES.items()}


class BlockDetails(NamedTuple):
    """What sets a block apart from a trainable cube at rest."""

    shape: int = CUBE
    pose: NDArray[np.float32] | None = None
    """[3, 3]: offset, rotation and scale."""
    train_material: bool = True
    train_pose: bool = True

    @property
    def is_plain(self) -> bool:
        return self.shape == CUBE and self.pose is None and self.train_material


@dataclasses.dataclass(eq=False)
class BlockMap:
    """All that a world holds, without PyTorch."""

    positions: NDArray[np.integer]
    """[N, 3]"""
    logits: NDArray[np.float32]
    """[N, M]"""
    grid_size: Cell = DEFAULT_GRID_SIZE
    world_scale: float = DEFAULT_WORLD_SCALE
    palette: Palette = EDITOR_PALETTE
    lighting: Lighting = EDITOR_LIGHTING
    details: dict[int, BlockDetails] = dataclasses.field(default_factory=dict)
    """By the block's index."""
    extra: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The file's other keys, such as the editor's seed and custom blocks, to be written back."""

    @classmethod
    def empty(cls) -> "BlockMap":
        return cls(np.zeros((0, 3), np.int32), np.zeros((0, len(EDITOR_PALETTE)), np.float32))

    @classmethod
    def from_grid(
        cls,
        grid: ArrayLike,
        world_scale: float = DEFAULT_WORLD_SCALE,
        materials: Materials = MATERIALS,
        lighting: Lighting = EDITOR_LIGHTING,
    ) -> "BlockMap":
        """From [X, Y, Z] indices of materials. Air and negative numbers leave a cell empty."""
        cells, palette = np.asarray(grid), Palette.of(materials)
        if cells.ndim != 3 or cells.dtype.kind not in "iu" or cells.max(initial=0) >= len(palette):
            raise ValueError(f"from_grid: the grid must be [X, Y, Z] integers below {len(palette)}")
        space = Space.of(cells.shape, world_scale)
        filled = np.isin(cells, palette.solids)
        return cls(np.argwhere(filled), palette.logits(cells[filled]), space.size, space.scale, palette, lighting)

    def to_grid(self) -> NDArray[np.int32]:
        """[X, Y, Z]: the likeliest material of each cell. An empty one is Air, or -1 if the palette has none."""
        self.space.require_dense()
        grid = np.full(self.grid_size, -1 if self.palette.air is None else self.palette.air, np.int32)
        grid[tuple(self.positions.T)] = self.materials
        return grid

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def space(self) -> Space:
        return Space.of(self.grid_size, self.world_scale)

    @property
    def materials(self) -> NDArray[np.intp]:
        return self.logits.argmax(1)

    def geometry(self) -> tuple[BlockMesh, Poses | None]:
        """What `render` draws."""
        shapes, movable = np.full(len(self), CUBE, np.int32), np.zeros(len(self), bool)
        poses = np.tile(RESTING_POSE[:, None], (1, len(self), 1))
        for index, details in self.details.items():
            shapes[index] = details.shape
            if details.pose is not None:
                movable[index], poses[:, index] = True, details.pose
        drawn = drawn_shapes(shapes, self._weights(), self.palette.air)
        return mesh_blocks(self.positions, self.grid_size, drawn, movable), Poses(*poses) if movable.any() else None

    def _weights(self) -> NDArray[np.float32]:
        return self.palette.logits(self.materials, 1)

    def framing(
        self, resolution: tuple[int, int], azimuth: float = 35.0, elevation: float = 30.0
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """A view and a projection with which the blocks fill a picture of `resolution` (H, W)."""
        from anyrast.mesh import Mesh
        from anyrast.rendering.framing import frame

        mesh, poses = self.geometry()
        if len(mesh.triangles) == 0:
            mesh, poses = mesh_blocks([(0, 0, 0)], self.grid_size), None
        points = self.space.to_world(posed_vertices(mesh, poses))
        (shot,) = frame(Mesh(points, mesh.triangles), resolution, [(azimuth, elevation)], fov=_FRAMING_FOV)
        near, far = shot.depth_range
        # The editor's clipping cuts at up to twice the near distance.
        return shot.view, camera.perspective(_FRAMING_FOV, resolution[1] / resolution[0], near / 2, far)

    def drawer(
        self, *, samples: int = 1, atlas: Array = None, editor_clipping: bool = True, backend: str | None = None
    ) -> Callable[[Array, Array, tuple[int, int]], NDArray[np.uint8]]:
        """`render` for the map as it is now, as a function of the view, the projection and the resolution."""
        weights, (mesh, poses), space = self._weights(), self.geometry(), self.space
        look = Look.checked(self.palette.colors, self.lighting, atlas, clamp=True)
        painter = Painter(mesh, weights, look, poses, backend)

        def draw(view: Array, projection: Array, resolution: tuple[int, int]) -> NDArray[np.uint8]:
            image = painter.draw(Cameras(weights, space, view, projection, resolution, samples, editor_clipping)).image
            return np.ascontiguousarray(np.moveaxis(files.to_uint8(image[:, :3]), 1, -1))

        return draw

    def render(self, view: Array, projection: Array, resolution: tuple[int, int], **options: Any) -> NDArray[np.uint8]:
        """RGB bytes [N, H, W, 3] of the likeliest materials; one camera gives N = 1. `drawer` lists the options."""
        return self.drawer(**options)(view, projection, resolution)


def load_map(path: files.StrPath) -> BlockMap:
    """Reads a `map.json`. Blocks of unknown materials are skipped with a warning; of two in a cell, the later stays."""
    root = Field.read(path)
    palette, lighting = _read_look(root[_OWN_KEY])
    space = _read_space(root)
    blocks: dict[Cell, tuple[int, Field]] = {}
    unknown: Counter[str] = Counter()
    for block in root["blocks"].entries(min(MAX_BLOCKS, MAX_LOGITS // len(palette))):
        position, name = _read_position(block["position"], space.size), block["blockType"].text()
        if (material := palette.find(name)) is None:
            unknown[name] += 1
        else:
            blocks[position] = material, block[_OWN_KEY]
    if unknown:
        names = ", ".join(repr(name[:40]) for name, _ in unknown.most_common(5))
        warnings.warn(f"{root.source}: skipped {unknown.total()} blocks of unknown types: {names}", stacklevel=2)

    logits, details = palette.logits([material for material, _ in blocks.values()]), {}
    for index, (material, own) in enumerate(blocks.values()):
        if not own.given:
            continue
        if own["logits"].given:
            stored = own["logits"].numbers(len(palette), finite=False)
            # A blockType that disagrees was edited since, by a program that knows nothing of logits.
            if stored.argmax() == material:
                logits[index] = stored
        if not (found := _read_details(own)).is_plain:
            details[index] = found
    extra = {key: value for key, value in root.value.items() if key not in ("worldScale", "blocks", _OWN_KEY)}
    positions = np.array(list(blocks), np.int32).reshape(-1, 3)
    return BlockMap(positions, logits, space.size, space.scale, palette, lighting, details, extra)


def _read_space(root: Field) -> Space:
    sides, scale = root["worldConfig"]["dimensions"], root["worldScale"]
    size = [sides[axis].integer(1, MAX_GRID_SIDE) for axis in "xyz"] if sides.given else DEFAULT_GRID_SIZE
    if scale.given and not scale.numbers() > 0:
        scale.refuse("positive")
    return Space.of(size, scale.value if scale.given else DEFAULT_WORLD_SCALE)


def _read_look(own: Field) -> tuple[Palette, Lighting]:
    palette, lighting = EDITOR_PALETTE, EDITOR_LIGHTING
    if own.given and own["version"].value != _VERSION:
        own["version"].refuse(f"{_VERSION}, the version that this anyrast reads")
    if own["materials"].given:
        entries = list(own["materials"].entries(MAX_MATERIALS))
        names = tuple(entry["name"].text() for entry in entries)
        colors = np.array([entry["colors"].numbers(3, 3) for entry in entries], np.float32)
        with own["materials"].blamed():
            palette = Palette(names, colors)
    if own["lighting"].given:
        values = {
            name: own["lighting"][name].numbers(*np.shape(default)).tolist()
            for name, default in dataclasses.asdict(lighting).items()
            if own["lighting"][name].given
        }
        with own["lighting"].blamed():
            lighting = Lighting(**values)
    return palette, lighting


def _read_position(field: Field, size: Cell) -> Cell:
    cell = field.value
    is_triple = isinstance(cell, list) and len(cell) == 3
    if not (is_triple and all(is_whole(value, 0, side - 1) for value, side in zip(cell, size, strict=True))):
        field.refuse(f"three whole numbers inside the grid of {size}")
    return int(cell[0]), int(cell[1]), int(cell[2])


def _read_details(own: Field) -> BlockDetails:
    shape, bits = own["shape"], CUBE
    if shape.given:
        named = shape.value if isinstance(shape.value, str) else shape.integer(1, CUBE)
        with shape.blamed():
            bits = shape_bits(named)
    pose = own["pose"].numbers(3, 3, finite=False).astype(np.float32) if own["pose"].given else None
    return BlockDetails(bits, pose, own["trainMaterial"].flag(True), own["trainPose"].flag(True))


def save_map(path: files.StrPath, block_map: BlockMap) -> None:
    """Writes a `map.json` atomically. The editor finds each block's likeliest material in it."""
    files.write_bytes(path, f"{json.dumps(_map_document(block_map))}\n".encode())


def _map_document(block_map: BlockMap) -> dict[str, Any]:
    palette, materials = block_map.palette, block_map.materials
    learned = (block_map.logits != palette.logits(materials)).any(1).tolist()
    blocks = []
    for index, (position, material) in enumerate(zip(block_map.positions.tolist(), materials.tolist(), strict=True)):
        own = _details_document(block_map.details[index]) if index in block_map.details else {}
        if learned[index]:
            own["logits"] = as_json(block_map.logits[index])
        blocks.append({"position": position, "blockType": palette.names[material], **({_OWN_KEY: own} if own else {})})
    config = {"seed": 0, **(block_map.extra.get("worldConfig") or {})}
    return {
        "sequence": 0,
        "customBlocks": [],
        **block_map.extra,
        "worldScale": block_map.world_scale,
        "worldConfig": config | {"dimensions": dict(zip("xyz", block_map.space.size, strict=True))},
        _OWN_KEY: {
            "version": _VERSION,
            "materials": [
                {"name": name, "colors": colors}
                for name, colors in zip(palette.names, palette.colors.tolist(), strict=True)
            ],
            "lighting": {
                name: np.asarray(value).tolist() for name, value in dataclasses.asdict(block_map.lighting).items()
            },
        },
        "blocks": blocks,
    }


def _details_document(details: BlockDetails) -> dict[str, Any]:
    own: dict[str, Any] = {}
    if details.shape != CUBE:
        own["shape"] = _SHAPE_NAMES.get(details.shape, details.shape)
    if details.pose is not None:
        own["pose"], own["trainPose"] = as_json(details.pose), details.train_pose
    if not details.train_material:
        own["trainMaterial"] = False
    return own
