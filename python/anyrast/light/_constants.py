"""Tables that are made once and then stay on each device, as a captured graph can upload nothing."""

import functools
import uuid
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from anyrast._arrays import Array, has_tensor

_CONSTANTS: "weakref.WeakValueDictionary[str, Constant]" = weakref.WeakValueDictionary()


class Constant:
    def __init__(self, make: Callable[[], np.ndarray]) -> None:
        self.make, self.key = make, uuid.uuid4().hex
        self.copies: dict[Any, Array] = {}
        _CONSTANTS[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.make,)

    @functools.cached_property
    def array(self) -> np.ndarray:
        return self.make()

    def like(self, reference: Array) -> Array:
        return _copy_on(self.key, reference.device) if has_tensor([reference]) else self.array


def numbers_like(reference: Array, numbers: tuple[Any, ...]) -> Array:
    """Nested tuples as float32."""
    return _numbers_on(numbers, reference.device) if has_tensor([reference]) else np.array(numbers, np.float32)


def _constant_when_compiled(function: Callable[..., Array]) -> Callable[..., Array]:
    """`torch.compiler.assume_constant_result`, which would import PyTorch. It takes only plain values."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@_constant_when_compiled
def _copy_on(key: str, device: Any) -> Array:
    return _kept_copy(_CONSTANTS[key], device)


@_constant_when_compiled
def _numbers_on(numbers: tuple[Any, ...], device: Any) -> Array:
    return _kept_copy(_constant_of(numbers), device)


@functools.lru_cache(maxsize=4096)
def _constant_of(numbers: tuple[Any, ...]) -> Constant:
    return Constant(functools.partial(np.array, numbers, np.float32))


def _kept_copy(constant: Constant, device: Any) -> Array:
    if device in constant.copies:
        return constant.copies[device]
    import torch

    from anyrast._torch.tracing import is_traced

    # One that was made in inference mode could not be saved for a later backward pass.
    with torch.inference_mode(False):
        copy = torch.from_numpy(constant.array).to(device)
    return copy if is_traced() else constant.copies.setdefault(device, copy)
