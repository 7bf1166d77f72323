"""Light from all around."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, has_tensor, module_of
from anyrast._operations import PREFILTER
from anyrast._options import integer, real
from anyrast._routes import adopt_numpy
from anyrast.light._constants import Constant
from anyrast.light.pictures import read_hdr
from anyrast.light.studio import STUDIO_SIDE, studio_picture

_LEAST_SIDE, _MOST_SIDE_BY_DEFAULT = 16, 256


class Environment:
    """Light from all around, prefiltered for diffuse and glossy surfaces. It casts no shadows.

    Args:
        picture: Linear RGB, as a lat-long picture [height, width, 3] or a cube map [6, n, n, 3], or the path of an HDR
            or EXR file. A lat-long picture has +y at its top and +x at its centre. An array is copied, and filtered
            once. A tensor is filtered again whenever it needs a gradient or has changed, so it can be learned.
        side: The side of the cube that a mirror shows, a power of two from 16 to 1024. By default it keeps the
            picture's detail, up to 256.
        rotation: The degrees by which the light is turned about y, counter-clockwise as seen from above.
        follows_camera: Whether the picture is in the camera's frame, so that every view is lit alike.
    """

    def __init__(
        self, picture: Array, *, side: int | None = None, rotation: float = 0.0, follows_camera: bool = False
    ) -> None:
        if isinstance(picture, str | os.PathLike):
            picture = _lat_long_in(picture)
        elif not has_tensor([picture]):
            picture = adopt_numpy(picture, "float32", "Environment: picture").copy()
            if not np.isfinite(picture).all():
                raise _core.ArgumentError("Environment: picture holds infinities or NaN")
        options: dict[str, Any] = {
            "lobe": "all",
            "side": _side_for(picture.shape) if side is None else integer(side, "Environment: side"),
            "rotation": real(rotation, "Environment: rotation"),
        }
        PREFILTER.check(picture=picture, **options)
        self._options, self.follows_camera = options, follows_camera
        self.tensor: Array = picture if has_tensor([picture]) else None
        """The picture, if it is a tensor."""
        self._constant = None if has_tensor([picture]) else Constant(functools.partial(_filtered, picture, options))
        self._kept: tuple[Any, Array] = (None, None)

    @property
    def side(self) -> int:
        """The side of the cube that a mirror shows."""
        return self._options["side"]

    def table(self, like: Array = None, backend: str | None = None) -> Array:
        """Returns the prefiltered cubes as shading reads them, on the device of `like` if that is a tensor."""
        if self._constant is not None:
            return self._constant.like(like)
        device = like.device if has_tensor([like]) else self.tensor.device
        state = _state_of(self.tensor, device)
        if state is None:
            return _filtered(self.tensor.to(device), self._options, backend)
        if state != self._kept[0]:
            with module_of(self.tensor).inference_mode(False):
                self._kept = state, _filtered(self.tensor.to(device), self._options, backend)
        return self._kept[1]


class _Generated(Environment):
    """An environment whose picture is made at first use."""

    def __init__(self, make: Callable[[], np.ndarray], side: int) -> None:
        self._options, self.follows_camera, self.tensor = {"lobe": "all", "side": side}, True, None
        self._constant = Constant(functools.partial(_made_and_filtered, make, self._options))


def _lat_long_in(path: str | os.PathLike[str]) -> np.ndarray:
    """Files also hold cubes in strips or crosses, and mirror balls, which would light a scene wrongly."""
    picture = read_hdr(path)
    height, width, _ = picture.shape
    if abs(width - 2 * height) > max(0.1 * height, 1):
        raise ValueError(f"{path}: a lat-long picture is twice as wide as it is high, but this is {width}x{height}")
    return picture


def _side_for(shape: tuple[int, ...]) -> int:
    detail = shape[1] if len(shape) == 4 else shape[1] // 4 if len(shape) == 3 else 0
    side = _LEAST_SIDE
    while side < min(detail, _MOST_SIDE_BY_DEFAULT):
        side *= 2
    return side


def _filtered(picture: Array, options: dict[str, Any], backend: str | None = "cpu") -> Array:
    """Once, the CPU is done before a GPU has compiled its kernels."""
    return PREFILTER.run(backend, picture=picture, **options).filtered


def _made_and_filtered(make: Callable[[], np.ndarray], options: dict[str, Any]) -> np.ndarray:
    return _filtered(make(), options)


def _state_of(tensor: Array, device: Any) -> Any:
    """What tells whether a kept table is current, or None if none may be kept."""
    from anyrast._torch.tracing import is_compiling, is_traced

    if tensor.requires_grad or is_compiling() or is_traced() or tensor.is_inference():
        return None
    if device.type == "cuda" and module_of(tensor).cuda.is_current_stream_capturing():
        return None
    return tensor._version, tensor.data_ptr(), device


STUDIO: Environment = _Generated(studio_picture, STUDIO_SIDE)
"""The default light: a neutral photo studio that follows the camera, in which white stays just under 1."""
