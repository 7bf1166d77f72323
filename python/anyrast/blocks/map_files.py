"""The editor's `map.json`."""

import dataclasses
import json
import reprlib
import warnings
from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from anyrast import files
from anyrast._documents import (
    Element,
    Finite,
    at_most,
    blamed,
    checked,
    numbers,
    read_json,
    refuse,
    require_member,
    whole,
)
from anyrast.blocks.lighting import EDITOR_LIGHTING, Lighting
from anyrast.blocks.maps import BlockDetails, BlockMap
from anyrast.blocks.materials import EDITOR_PALETTE, Palette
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
_NAMES_IN_WARNING = 5
_SHAPE_NAMES = {bits: name for name, bits in SHAPES.items()}

# JSON has no numbers for these, and logits may hold them.
_AnyNumber = Element | Literal["inf", "-inf", "nan"]
_AnyTriple = tuple[_AnyNumber, _AnyNumber, _AnyNumber]
_Triple = tuple[Element, Element, Element]
_Vector = Annotated[list[Element], numbers(3)]
_Coordinate = Annotated[float, Meta(ge=0, le=MAX_GRID_SIDE, multiple_of=1)]
_Side = Annotated[float, whole(1, MAX_GRID_SIDE)]
_THREE_BY_THREE = Meta(description="3 lists of 3 numbers")


class _OwnOfBlock(Struct, rename="camel"):
    logits: Annotated[list[_AnyNumber], Meta(description="a list of numbers")] | None = None
    shape: Annotated[float, whole(1, CUBE)] | str = CUBE
    pose: Annotated[tuple[_AnyTriple, _AnyTriple, _AnyTriple], _THREE_BY_THREE] | None = None
    train_material: bool = True
    train_pose: bool = True


class _Block(Struct, rename={"block_type": "blockType", "own": _OWN_KEY}):
    position: Annotated[tuple[_Coordinate, _Coordinate, _Coordinate], Meta(description="three whole numbers from 0 up")]
    block_type: str
    own: _OwnOfBlock | None = None


class _Material(Struct):
    name: str
    colors: Annotated[tuple[_Triple, _Triple, _Triple], _THREE_BY_THREE]


class _Look(Struct):
    materials: Annotated[list[_Material], at_most(MAX_MATERIALS)] | None = None
    lighting: Annotated[dict[str, Any], Meta(description="an object")] | None = None


class _Dimensions(Struct):
    x: _Side
    y: _Side
    z: _Side


class _WorldConfig(Struct):
    dimensions: _Dimensions | None = None


class _Map(Struct, rename="camel"):
    blocks: Annotated[list[_Block], at_most(MAX_BLOCKS)]
    world_scale: Finite | None = None
    world_config: _WorldConfig | None = None


def load_map(path: files.StrPath) -> BlockMap:
    """Reads a `map.json`. Of two blocks in a cell, the later stays.

    Blocks of unknown materials are not drawn, with a warning. They are kept in `extra`, to be written back.
    """
    return read_map(read_json(path), path)


def read_map(document: Any, path: object) -> BlockMap:
    """From parsed JSON. Errors name `path`."""
    is_object = isinstance(document, dict)
    palette, lighting = _read_look(document.get(_OWN_KEY) if is_object else None, path)
    stored = checked(document, _Map, path)
    space = _read_space(stored, path)
    known, foreign = _sort_blocks(stored.blocks, palette, space.size, path)
    logits, details = palette.logits([material for material, _ in known.values()]), {}
    for index, (material, listed) in enumerate(known.values()):
        if (own := stored.blocks[listed].own) is None:
            continue
        field = f"blocks[{listed}].{_OWN_KEY}"
        if own.logits is not None:
            if len(own.logits) != len(palette):
                refuse(path, f"{field}.logits", f"{len(palette)} numbers", own.logits)
            learned = _from_json(own.logits)
            # A blockType that disagrees was edited since, by a program that knows nothing of logits.
            if learned.argmax() == material:
                logits[index] = learned
        with blamed(path, f"{field}.shape"):
            shape = shape_bits(own.shape if isinstance(own.shape, str) else int(own.shape))
        pose = None if own.pose is None else _from_json(own.pose).astype(np.float32)
        if not (found := BlockDetails(shape, pose, own.train_material, own.train_pose)).is_plain:
            details[index] = found
    extra = {key: value for key, value in document.items() if key not in ("worldScale", "blocks", _OWN_KEY)}
    if foreign:
        extra["blocks"] = [document["blocks"][listed] for listed in foreign]
    positions = np.array(list(known), np.int32).reshape(-1, 3)
    return BlockMap(positions, logits, space.size, space.scale, palette, lighting, details, extra)


def _sort_blocks(
    blocks: list[_Block], palette: Palette, size: Cell, source: object
) -> tuple[dict[tuple[float, ...], tuple[int, int]], list[int]]:
    """Each cell's material and place in the list; and the places of the blocks of unknown types."""
    if len(blocks) * len(palette) > MAX_LOGITS:
        refuse(source, "blocks", f"a list of at most {MAX_LOGITS // len(palette):,} entries", len(blocks))
    known: dict[tuple[float, ...], tuple[int, int]] = {}
    foreign = []
    for listed, block in enumerate(blocks):
        x, y, z = block.position
        if x >= size[0] or y >= size[1] or z >= size[2]:
            refuse(source, f"blocks[{listed}].position", f"inside the grid of {size}", [int(x), int(y), int(z)])
        if (material := palette.find(block.block_type)) is None:
            foreign.append(listed)
        else:
            known[block.position] = material, listed
    if unknown := Counter(blocks[listed].block_type for listed in foreign):
        names = ", ".join(reprlib.repr(name) for name, _ in unknown.most_common(_NAMES_IN_WARNING))
        warnings.warn(f"{source}: skipped {len(foreign)} blocks of unknown types: {names}", stacklevel=4)
    return known, foreign


def _read_space(stored: _Map, source: object) -> Space:
    sides, scale = stored.world_config and stored.world_config.dimensions, stored.world_scale
    if scale is not None and scale <= 0:
        refuse(source, "worldScale", "positive", scale)
    size = (int(sides.x), int(sides.y), int(sides.z)) if isinstance(sides, _Dimensions) else DEFAULT_GRID_SIZE
    return Space.of(size, DEFAULT_WORLD_SCALE if scale is None else scale)


def _read_look(own: Any, source: object) -> tuple[Palette, Lighting]:
    if own is None:
        return EDITOR_PALETTE, EDITOR_LIGHTING
    require_member(own, "version", _VERSION, source, _OWN_KEY)
    look, palette = checked(own, _Look, source, _OWN_KEY), EDITOR_PALETTE
    if look.materials is not None:
        colors = np.array([material.colors for material in look.materials], np.float32)
        with blamed(source, f"{_OWN_KEY}.materials"):
            palette = Palette(tuple(material.name for material in look.materials), colors)
    values: dict[str, Any] = {
        name: checked(value, _Vector if np.ndim(default) else Finite, source, f"{_OWN_KEY}.lighting.{name}")
        for name, default in dataclasses.asdict(EDITOR_LIGHTING).items()
        if (value := (look.lighting or {}).get(name)) is not None
    }
    with blamed(source, f"{_OWN_KEY}.lighting"):
        return palette, EDITOR_LIGHTING if look.lighting is None else Lighting(**values)


def _from_json(values: Any) -> NDArray[np.float64]:
    return np.array(values, object).astype(np.float64)


def _as_json(array: NDArray[np.floating]) -> Any:
    return np.where(np.isfinite(array), array.astype(object), array.astype(str).astype(object)).tolist()


def save_map(path: files.StrPath, block_map: BlockMap) -> None:
    """Writes a `map.json` atomically. The editor finds each block's likeliest material in it."""
    if len(block_map.palette) > MAX_MATERIALS or block_map.logits.size > MAX_LOGITS:
        raise ValueError(f"save_map: a map may have {MAX_MATERIALS:,} materials, and {MAX_LOGITS:,} logits in all")
    block_map.require_distinct_cells()
    files.write_bytes(path, f"{json.dumps(map_document(block_map))}\n".encode())


def map_document(block_map: BlockMap) -> dict[str, Any]:
    palette, materials = block_map.palette, block_map.materials
    learned = (block_map.logits != palette.logits(materials)).any(1).tolist()
    blocks = []
    for index, (position, material) in enumerate(zip(block_map.positions.tolist(), materials.tolist(), strict=True)):
        own = _details_document(block_map.details[index]) if index in block_map.details else {}
        if learned[index]:
            own["logits"] = _as_json(block_map.logits[index])
        blocks.append({"position": position, "blockType": palette.names[material], **({_OWN_KEY: own} if own else {})})
    taken = {tuple(block["position"]) for block in blocks}
    blocks += [block for block in block_map.extra.get("blocks", []) if tuple(block["position"]) not in taken]
    config = {"seed": 0, **(block_map.extra.get("worldConfig") or {})}
    return {
        "sequence": 0,
        "customBlocks": [],
        **block_map.extra,
        "worldScale": block_map.space.scale,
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
        bits = shape_bits(details.shape)
        own["shape"] = _SHAPE_NAMES.get(bits, bits)
    if details.pose is not None:
        own["pose"], own["trainPose"] = _as_json(details.pose), bool(details.train_pose)
    if not details.train_material:
        own["trainMaterial"] = False
    return own
