"""Sampling textures and cube maps."""

import math
from collections.abc import Sequence, Sized
from typing import Any, Generic

import numpy as np
from typing_extensions import NamedTuple

from anyrast import _core
from anyrast._arrays import Array, Kind, has_tensor
from anyrast._operations import BUILD_MIPS, TEXTURE
from anyrast._options import integer, real, refuse
from anyrast._routes import as_numpy, is_large
from anyrast._schema import OWN, Arguments
from anyrast.ops.interpolate import Interpolated

MIPMAP_FILTERS = ("linear-mipmap-nearest", "linear-mipmap-linear")
ALL_LEVELS = 32


class Mips(NamedTuple, Generic[Kind]):
    """A snapshot of a texture's coarser levels. Their gradients go to the texture that they are sampled with."""

    texels: Kind
    """The texels of every level, flattened and laid end to end."""
    shape: tuple[int, ...]
    """The shape of the texture that the levels were built from."""
    max_level: int
    """The limit on the levels that they were built with."""

    @property
    def levels(self) -> list[Kind]:
        """Levels 1 and up, as views of `texels`."""
        texels: Array = self.texels
        views, start = [], 0
        for shape in level_shapes(self.shape, self.max_level):
            views.append(texels[start : start + math.prod(shape)].reshape(shape))
            start += math.prod(shape)
        return views


class TextureGradients(NamedTuple):
    """The gradients of the arguments of `texture`. None stands for zero."""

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


def _given_levels(arguments: Arguments, mips: Mips[Any] | Sequence[Array]) -> Arguments:
    shape = _shape(arguments["tex"])
    if isinstance(mips, Mips):
        if mips.shape != shape:
            raise _core.ArgumentError(
                f"texture: mips were built for shape {list(mips.shape)}, but tex is {list(shape)}"
            )
        return {"mips": mips.texels, "max_level": mips.max_level}
    if not isinstance(mips, Sized) or hasattr(mips, "shape"):
        refuse("texture: mips", "built from tex, or a list of levels", mips)
    found = [_shape(level, "a level of mips") for level in mips]
    expected = level_shapes(shape, len(mips)) if len(shape) >= 3 else []
    if found != expected:
        raise _core.ArgumentError(f"texture: mips of tex {list(shape)} must have shapes {expected}, not {found}")
    if not found:
        return {}
    if is_large(arguments["tex"]):
        TEXTURE.check(**arguments)
    return {"mips": _end_to_end(mips), "max_level": len(found), "fold_mips": False}


def build_mips(
    tex: Kind | Sequence[Any], *, max_level: int | None = None, cube: bool = False, backend: str | None = None
) -> Mips[Kind]:
    """Builds the levels below `tex`, of any size, to pass to `texture` while `tex` stays the same."""
    limit = level_limit(max_level)
    return Mips(BUILD_MIPS.run(backend, tex=tex, max_level=limit, cube=cube).mips, _shape(tex), limit)


def _boundaries(boundary: Sequence[str]) -> Arguments:
    if not isinstance(boundary, tuple | list) or len(boundary) != 2:
        refuse(
            "texture: boundary",
            "one of 'wrap', 'clamp', 'mirror', 'zero' and 'cube', or a pair of them for u and v",
            boundary,
        )
    return {"boundary": boundary[0], "boundary_v": boundary[1]}


def texture_arguments(
    tex: Array,
    uv: Array,
    derivatives: Array,
    bias: Array,
    mips: Mips[Any] | Sequence[Array] | None,
    filter: str,
    boundary: str | tuple[str, str],
    max_level: int | None,
    anisotropy: int = 1,
) -> Arguments:
    """Those of `TEXTURE`, which builds the mip levels unless they are given."""
    if isinstance(uv, Interpolated) or isinstance(derivatives, Interpolated):
        raise _core.ArgumentError(
            "texture: it was given the whole result of interpolate(..., derivatives=True). "
            "Pass its parts: texture(tex, uv.value, uv.derivatives)"
        )
    has_level = derivatives is not None or bias is not None
    if filter == "auto":
        filter = "linear-mipmap-linear" if has_level else "linear"
    arguments = {"tex": tex, "uv": uv, "filter": filter, "boundary": boundary}
    if not isinstance(boundary, str):
        arguments.update(_boundaries(boundary))
    if anisotropy != 1:
        arguments["anisotropy"] = integer(anisotropy, "texture: anisotropy")
    if filter not in MIPMAP_FILTERS:
        return arguments
    if not has_level:
        raise _core.ArgumentError(f"texture: filter {filter!r} needs derivatives or bias")
    if mips is not None and max_level is not None:
        raise _core.ArgumentError("texture: give mips or max_level, not both")
    levels = {"max_level": level_limit(max_level)} if mips is None else _given_levels(arguments, mips)
    if max_level == 0 and anisotropy == 1:
        return arguments
    return {**arguments, "derivatives": derivatives, "bias": bias, **levels}


def texture(
    tex: Array,
    uv: Array,
    derivatives: Array = None,
    *,
    bias: Array = None,
    mips: Mips[Any] | Sequence[Array] | None = None,
    filter: str = "auto",
    boundary: str | tuple[str, str] = "wrap",
    anisotropy: int = 1,
    max_level: int | None = None,
    backend: str | None = None,
) -> Array:
    """Samples a texture at each pixel, giving [..., C]. A lookup that is not finite gives zeros.

    Args:
        tex: The texture [h, w, C] or [N, h, w, C], with row 0 at v = 0. A cube map has an axis of six faces before h.
        uv: The coordinates [H, W, 2] or [N, H, W, 2]. For a cube map, they are directions [..., 3].
        derivatives: The derivatives of `uv` from `interpolate`, which choose the mip level.
        bias: An image that is added to the mip level.
        mips: The result of `build_mips`, or your own levels 1 and up, each of which gets its own gradient.
        filter: "nearest", "linear", "linear-mipmap-nearest" or "linear-mipmap-linear". "auto" is the last if there
            are derivatives or a bias, and otherwise "linear".
        boundary: "wrap", "clamp", "mirror" or "zero"; a pair of these, for u and for v; or "cube".
        anisotropy: The most samples, up to 64, along a pixel's footprint. More than one keeps a slanting surface sharp.
            It needs `derivatives`, and is not for cube maps.
        max_level: The last mip level to build.
    """
    arguments = texture_arguments(tex, uv, derivatives, bias, mips, filter, boundary, max_level, anisotropy)
    return TEXTURE.apply(backend, OWN, arguments).value


def texture_backward(
    tex: Array,
    uv: Array,
    derivatives: Array = None,
    *,
    value: Array,
    bias: Array = None,
    mips: Mips[Any] | Sequence[Array] | None = None,
    filter: str = "auto",
    boundary: str | tuple[str, str] = "wrap",
    anisotropy: int = 1,
    max_level: int | None = None,
    backend: str | None = None,
) -> TextureGradients:
    """Returns the gradients of the NumPy arrays of `texture`, given that of its `value`. None stands for zero."""
    arguments = texture_arguments(tex, uv, derivatives, bias, mips, filter, boundary, max_level, anisotropy)
    gradients = TEXTURE.backward(backend, **arguments, grad_value=value)
    if gradients["mips"] is not None:
        gradients["mips"] = Mips(gradients["mips"], gradients["tex"].shape, arguments["max_level"]).levels
    return TextureGradients(**gradients)
