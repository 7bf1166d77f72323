"""Packing the pictures of a mesh's materials for the operations that shade it.

Each map gets a record (src/kernels/texture/params.h) that says where its picture lies and how it is looked up. 8-bit
pictures and their mips lie in one pool, which can be kept. Pictures of floats lie in another, which is put together
at each call so that gradients reach them.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, floats_like, has_tensor, module_of, on_host
from anyrast._operations import PACK_PICTURE
from anyrast._schema import Arguments
from anyrast.ops.texture import ALL_LEVELS, level_shapes

BOUNDARIES = {"wrap": 0, "clamp": 1, "mirror": 2}
IS_COLOR, PIXELATED, SECOND_UV, TRANSFORMED = 1, 2, 4, 8
TRANSFORM_WORDS = 6
LONGEST_SIDE = 2**20
LARGEST_POOL = 2**31 - 1


class MapLike(Protocol):
    """The fields of `anyrast.mesh.Map`."""

    @property
    def texture(self) -> Array: ...
    @property
    def boundary(self) -> tuple[str, str]: ...
    @property
    def uv_transform(self) -> Array: ...
    @property
    def pixelated(self) -> bool: ...
    @property
    def uv_set(self) -> int: ...


Maps = Sequence[tuple[MapLike, bool]]
"""Each map, and whether its picture holds sRGB colours."""


class Placement(NamedTuple):
    """The first words of a record."""

    width: int
    height: int
    channels: int
    last_level: int
    start: int
    mips_start: int


def is_8_bit(picture: Array) -> bool:
    if isinstance(picture, np.ndarray):
        return bool(picture.dtype == np.uint8)
    return has_tensor([picture]) and picture.dtype == module_of(picture).uint8


def _sides(picture: Array) -> tuple[int, int, int]:
    """Height, width and channels."""
    shape = tuple(getattr(picture, "shape", ()))
    if len(shape) not in (2, 3) or min(shape) < 1 or (len(shape) == 3 and shape[2] > 4):
        found = list(shape) if hasattr(picture, "shape") else type(picture).__name__
        raise _core.ArgumentError(f"a material's picture must be an array [h, w] or [h, w, 1 to 4], not {found}")
    if max(shape) > LONGEST_SIDE:
        raise _core.ArgumentError(f"a material's picture has a side of {max(shape)}, over the limit of {LONGEST_SIDE}")
    return int(shape[0]), int(shape[1]), int(shape[2]) if len(shape) == 3 else 1


def _mips_of(height: int, width: int, mips: bool) -> tuple[int, int]:
    """The number of levels below a picture, and of their texels."""
    shapes = level_shapes((height, width, 1), ALL_LEVELS if mips else 0)
    return len(shapes), sum([shape[0] * shape[1] for shape in shapes])


def _check_pool(size: int, what: str) -> None:
    if size > LARGEST_POOL:
        raise _core.ArgumentError(f"the materials' pictures have {size} {what}, over the limit of {LARGEST_POOL}")


class ByteMaps:
    """The 8-bit pictures among some maps, packed with their mips. A picture that maps share is packed once.

    It is a snapshot: later changes to the pictures do not show.
    """

    def __init__(self, maps: Maps, mips: bool = True, backend: str | None = None) -> None:
        self.mips = mips
        self.placements: list[Placement | None] = []
        distinct: dict[tuple[int, bool], tuple[Array, Placement]] = {}
        size = 0
        for found, is_color in maps:
            if not is_8_bit(found.texture):
                self.placements.append(None)
                continue
            # The mips of colours differ from those of data.
            key = id(found.texture), bool(is_color and mips)
            if key not in distinct:
                height, width, _ = _sides(found.texture)
                levels, texels = _mips_of(height, width, mips)
                distinct[key] = found.texture, Placement(width, height, 0, levels, size, size + height * width)
                size += height * width + texels
            self.placements.append(distinct[key][1])
        _check_pool(size, "8-bit texels with their mips")
        self._pool: Array = None
        self._on_devices: dict[Any, Array] = {}
        for (_, is_color), (picture, at) in distinct.items():
            levels = PACK_PICTURE.run(
                backend, picture=picture.reshape(_sides(picture)), is_color=is_color, max_level=at.last_level
            ).levels
            if len(distinct) == 1:
                self._pool = levels
                continue
            if self._pool is None:
                self._pool = levels.new_empty(size) if has_tensor([levels]) else np.empty(size, np.int32)
            self._pool[at.start : at.start + len(levels)] = _placed_like(self._pool, levels)

    def pool(self, like: Array) -> Array:
        """All their texels, of the kind and on the device of `like`, or None."""
        if self._pool is None:
            return None
        if not has_tensor([like]) or is_recorded():
            return _placed_like(like, self._pool)
        if like.device not in self._on_devices:
            with module_of(like).inference_mode(False):
                pool = _placed_like(like, self._pool)
                self._on_devices[like.device] = pool.clone() if pool.is_inference() else pool
        return self._on_devices[like.device]


def _placed_like(like: Array, array: Array) -> Array:
    if not has_tensor([like]):
        return on_host(array)
    return module_of(like).as_tensor(array, device=like.device)


def is_recorded() -> bool:
    from anyrast._torch.tracing import is_compiling, is_traced

    return is_compiling() or is_traced()


@functools.lru_cache(maxsize=256)
def _table_on(device: Any, content: bytes, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Array:
    import torch

    with torch.inference_mode(False):
        return torch.tensor(np.frombuffer(content, dtype).reshape(shape), device=device)


# A CUDA graph keeps the addresses of the tables that it was captured with.
_captured_tables: dict[int, Array] = {}


def small_table(table: np.ndarray, like: Array) -> Array:
    """`table`, of the kind and on the device of `like`. A GPU gets each content only once, as a CUDA graph needs."""
    if not has_tensor([like]):
        return table
    if like.device.type == "cpu" or is_recorded():
        return _placed_like(like, table)
    placed = _table_on(like.device, table.tobytes(), table.dtype, table.shape)
    if like.device.type == "cuda" and module_of(like).cuda.is_current_stream_capturing():
        _captured_tables[id(placed)] = placed
    return placed


def _as_floats(picture: Array, like: Array) -> Array:
    """With 1, 3 or 4 channels."""
    if not _holds_floats(picture):
        raise _core.ArgumentError(
            f"a material's picture must hold uint8 or floating-point numbers, not {picture.dtype}"
        )
    if not has_tensor([picture]) or not has_tensor([like]) or picture.device != like.device:
        picture = floats_like(like, picture)
    if _sides(picture)[2] != 2:
        return picture
    grey = picture[..., :1]
    return module_of(picture).concatenate([grey, grey, picture], -1)


def _holds_floats(picture: Array) -> bool:
    if has_tensor([picture]):
        return bool(picture.is_floating_point())
    return picture.dtype in (np.float32, np.float64, np.float16)


def _pack_floats(pictures: Sequence[Array], mips: bool, like: Array) -> tuple[list[Placement], Array, int]:
    """Each picture's place, their pool, and the size of their mips."""
    sides = [_sides(picture) for picture in pictures]
    # Those with alpha go first, so that each starts on 16 bytes.
    order = [index for alpha in (0, 1) for index, (_, _, channels) in enumerate(sides) if channels % 2 == alpha]
    placements, size, mips_size = {}, 0, 0
    for index in order:
        height, width, given = sides[index]
        channels = 4 if given == 2 else given
        levels, texels = _mips_of(height, width, mips)
        placements[index] = Placement(width, height, channels, levels, size, mips_size)
        size, mips_size = size + height * width * channels, mips_size + texels * channels
    _check_pool(max(size, mips_size), "floats")
    floats = [_as_floats(pictures[index], like) for index in order]
    pool = floats[0] if len(floats) == 1 else module_of(like).concatenate([each.reshape(-1) for each in floats])
    return [placements[index] for index in range(len(pictures))], pool, mips_size


def _index_of(picture: Array, pictures: list[Array]) -> int:
    """Appends it if it is new."""
    for index, known in enumerate(pictures):
        if known is picture:
            return index
    pictures.append(picture)
    return len(pictures) - 1


def _records(maps: Maps, placements: Sequence[Placement]) -> np.ndarray:
    rows = []
    for (found, is_color), placement in zip(maps, placements, strict=True):
        along_u, along_v = BOUNDARIES[found.boundary[0]], BOUNDARIES[found.boundary[1]]
        flags = (
            (IS_COLOR if is_color else 0)
            + (PIXELATED if found.pixelated else 0)
            + (SECOND_UV if found.uv_set else 0)
            + (0 if found.uv_transform is None else TRANSFORMED)
        )
        rows.append([*placement, along_u | (along_u ^ along_v) << 2, flags] + [0] * TRANSFORM_WORDS)
    records = np.array(rows, np.int32)
    for index, (found, _) in enumerate(maps):
        if found.uv_transform is not None:
            transform = np.array(on_host(found.uv_transform), np.float32)
            if transform.shape != (2, 3):
                raise _core.ArgumentError(f"uv_transform must have shape [2, 3], not {list(transform.shape)}")
            records[index, -TRANSFORM_WORDS:] = transform.reshape(-1).view(np.int32)
    return records


def pack_maps(
    maps: Maps, mips: bool = True, backend: str | None = None, *, like: Array = None, kept: ByteMaps | None = None
) -> Arguments:
    """The arguments that give an operation these maps, in this order, but for `anisotropy`.

    Args:
        maps: pairs of a map and whether it holds colours.
        mips: whether lookups use mip levels.
        backend: where 8-bit pictures are packed.
        like: an array or tensor of the call, whose kind and device the results take.
        kept: the 8-bit pictures of the same maps, packed earlier, with mips if those are wanted now.
    """
    if not maps:
        return {}
    if kept is None or (mips and not kept.mips):
        kept = ByteMaps(maps, mips, backend)
    pictures: list[Array] = []
    indices = [
        _index_of(found.texture, pictures) if placement is None else -1
        for (found, _), placement in zip(maps, kept.placements, strict=True)
    ]
    if not has_tensor([like]):
        like = next((picture for picture in pictures if has_tensor([picture])), None)
    floats, texels, mips_size = _pack_floats(pictures, mips, like) if pictures else ([], None, 0)
    records = _records(
        maps, [floats[index] if at is None else at for index, at in zip(indices, kept.placements, strict=True)]
    )
    placed = small_table(records, like)
    is_on_host = not has_tensor([like]) or like.device.type == "cpu"
    return {
        "map_records": placed,
        "host_map_records": placed if is_on_host else module_of(like).as_tensor(records, device="cpu"),
        "map_bytes": kept.pool(like),
        "map_texels": texels,
        "map_mips_size": mips_size,
        "mipmaps": mips,
    }
