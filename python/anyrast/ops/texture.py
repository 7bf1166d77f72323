"""Sampling textures and cube maps."""

import math
from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, has_tensor
from anyrast._operation import EVERY_GRADIENT, Layout, Operation
from anyrast._options import real, refuse
from anyrast._routes import as_numpy, is_large, numpy_route, rehearse, run

FILTERS = {"nearest": 0, "linear": 1, "linear-mipmap-nearest": 2, "linear-mipmap-linear": 3}
BOUNDARIES = {"wrap": 0, "clamp": 1, "zero": 2, "cube": 3}
ALL_LEVELS = 32


class Mips(NamedTuple):
    """A snapshot of a texture's coarser levels. Their gradients go to the texture that they are sampled with."""

    texels: Array
    """Every level, flattened and laid end to end."""
    shape: tuple[int, ...]
    """The texture's."""
    max_level: int

    @property
    def levels(self) -> list[Array]:
        """Levels 1 and up, as views."""
        views, start = [], 0
        for shape in level_shapes(self.shape, self.max_level):
            views.append(self.texels[start : start + math.prod(shape)].reshape(shape))
            start += math.prod(shape)
        return views


class TextureGradients(NamedTuple):
    tex: Array
    uv: Array
    derivatives: Array
    bias: Array
    mips: list[Array] | None


def level_shapes(shape: Sequence[int], max_level: int) -> list[tuple[int, ...]]:
    *batch, height, width, channels = shape
    shapes: list[tuple[int, ...]] = []
    while len(shapes) < max_level and (height > 1 or width > 1):
        height, width = max(height // 2, 1), max(width // 2, 1)
        shapes.append((*batch, height, width, channels))
    return shapes


def _mip_layouts(tex: Array, max_level: int, cube: int) -> tuple[Layout, ...]:
    return (((sum([math.prod(shape) for shape in level_shapes(tex.shape, max_level)]),), "float32"),)


def _layouts(tex: Array, uv: Array, *rest: object) -> tuple[Layout, ...]:
    return (((*uv.shape[:-1], tex.shape[-1]), "float32"),)


BUILD_MIPS = Operation("build_mips", _core.build_mips, _mip_layouts)
TEXTURE = Operation("texture", _core.texture, _layouts, _core.texture_backward)


def level_limit(max_level: float | None, label: str = "texture: max_level") -> int:
    if max_level is None:
        return ALL_LEVELS
    level = max_level if isinstance(max_level, int) else real(max_level, label)
    if not level >= 0:
        refuse(label, "zero or more", max_level)
    return int(min(level, ALL_LEVELS))


def _shape(array: Array, name: str = "tex") -> tuple[int, ...]:
    return tuple(array.shape if hasattr(array, "shape") else as_numpy(array, f"texture: {name}").shape)


def _end_to_end(levels: Sequence[Array]) -> Array:
    if not has_tensor(levels):
        return np.concatenate([np.ravel(level) for level in levels])
    import torch

    device = next(level.device for level in levels if isinstance(level, torch.Tensor))
    return torch.cat(
        [
            (level if isinstance(level, torch.Tensor) else torch.tensor(level, device=device)).reshape(-1)
            for level in levels
        ]
    )


def check_before_mips(tex: Array, uv: Array, modes: tuple[int, int]) -> None:
    """Refuses a call that is past a limit before its levels take memory."""
    if is_large(tex) and is_large(uv):
        rehearse(TEXTURE, (tex, uv, None, None, None), *modes, 0, 0)


def given_levels(tex: Array, mips: Mips | Sequence[Array], cube: bool) -> tuple[Array, int, int]:
    """The levels laid end to end, their number, and whether their gradients go to `tex`."""
    shape = _shape(tex)
    if isinstance(mips, Mips):
        if mips.shape != shape:
            raise _core.ArgumentError(
                f"texture: mips were built for shape {list(mips.shape)}, but tex is {list(shape)}"
            )
        return mips.texels, mips.max_level, 1
    if not isinstance(mips, Sized) or hasattr(mips, "shape"):
        refuse("texture: mips", "built from tex, or a list of levels", mips)
    found = [_shape(level, "a level of mips") for level in mips]
    expected = level_shapes(shape, len(mips)) if len(shape) >= 3 else []
    if found != expected:
        raise _core.ArgumentError(f"texture: mips of tex {list(shape)} must have shapes {expected}, not {found}")
    if not found:
        return None, 0, 0
    if is_large(tex):
        rehearse(BUILD_MIPS, (tex,), 0, 1 if cube else 0)
    return _end_to_end(mips), len(found), 0


def build_mips(tex: Array, *, max_level: int | None = None, cube: bool = False, backend: str | None = None) -> Mips:
    """Builds the levels below `tex`, of any size, to pass to `texture` while `tex` stays the same."""
    limit = level_limit(max_level)
    return Mips(run(BUILD_MIPS, backend, (tex,), limit, 1 if cube else 0)[0], _shape(tex), limit)


def _choice(name: str, value: str, choices: dict[str, int]) -> int:
    if not isinstance(value, str) or value not in choices:
        refuse(f"texture: {name}", f"one of {', '.join(choices)}", value)
    return choices[value]


def _arguments(
    tex: Array,
    uv: Array,
    derivatives: Array,
    bias: Array,
    mips: Mips | Sequence[Array] | None,
    filter: str,
    boundary: str,
    max_level: int | None,
    backend: str | None,
) -> tuple[tuple[Array, ...], tuple[int, ...]]:
    has_level = derivatives is not None or bias is not None
    if filter == "auto":
        filter = "linear-mipmap-linear" if has_level else "linear"
    modes = _choice("filter", filter, FILTERS), _choice("boundary", boundary, BOUNDARIES)
    if "mipmap" not in filter:
        return (tex, uv, None, None, None), (*modes, 0, 0)
    if not has_level:
        raise _core.ArgumentError(f"texture: filter {filter!r} needs derivatives or bias")
    check_before_mips(tex, uv, modes)
    if mips is None:
        mips = build_mips(tex, max_level=max_level, cube=boundary == "cube", backend=backend)
    elif max_level is not None:
        raise _core.ArgumentError("texture: give mips or max_level, not both")
    texels, levels, through_mips = given_levels(tex, mips, boundary == "cube")
    return (tex, uv, derivatives, bias, texels), (*modes, levels, through_mips)


def texture(
    tex: Array,
    uv: Array,
    derivatives: Array = None,
    *,
    bias: Array = None,
    mips: Mips | Sequence[Array] | None = None,
    filter: str = "auto",
    boundary: str = "wrap",
    max_level: int | None = None,
    backend: str | None = None,
) -> Array:
    """Samples a texture at each pixel, giving [..., C]. A lookup that is not finite gives zeros.

    Args:
        tex: [h, w, C] or [N, h, w, C], with row 0 at v = 0. A cube map has an axis of six faces before h.
        uv: [H, W, 2] or [N, H, W, 2]; for a cube map, directions [..., 3].
        derivatives: those of `uv` from `interpolate`, which choose the mip level.
        bias: an image that is added to the level.
        mips: the result of `build_mips`, or your own levels 1 and up, each of which gets its own gradient.
        filter: "nearest", "linear", "linear-mipmap-nearest" or "linear-mipmap-linear". "auto" is the last if there
            are derivatives or a bias, and otherwise "linear".
        boundary: "wrap", "clamp", "zero" or "cube".
        max_level: the last level to build.
    """
    arrays, options = _arguments(tex, uv, derivatives, bias, mips, filter, boundary, max_level, backend)
    return run(TEXTURE, backend, arrays, *options)[0]


def texture_backward(
    tex: Array,
    uv: Array,
    derivatives: Array = None,
    *,
    value: Array,
    bias: Array = None,
    mips: Mips | Sequence[Array] | None = None,
    filter: str = "auto",
    boundary: str = "wrap",
    max_level: int | None = None,
    backend: str | None = None,
) -> TextureGradients:
    """For NumPy: the gradients of the arrays of `texture`, given that of its `value`. None stands for zero."""
    arrays, options = _arguments(tex, uv, derivatives, bias, mips, filter, boundary, max_level, backend)
    grad_tex, grad_uv, slopes, grad_bias, levels = _core.texture_backward(
        numpy_route(backend), *arrays, value, *options, EVERY_GRADIENT
    )
    own_levels = None if levels is None else Mips(levels, grad_tex.shape, options[2]).levels
    return TextureGradients(grad_tex, grad_uv, slopes, grad_bias, own_levels)
