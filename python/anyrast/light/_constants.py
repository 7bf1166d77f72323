"""Tables that are made once and then stay on each device, as a captured graph can upload nothing."""

import functools
import uuid
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from anyrast._arrays import Array, has_tensor, module_of
from anyrast.ops.maps import small_table

_CONSTANTS: "weakref.WeakValueDictionary[str, Constant]" = weakref.WeakValueDictionary()


class Constant:
    """Each device's copy is an attribute, which `torch.compile` takes as an input of its graph."""

    def __init__(self, make: Callable[[], np.ndarray]) -> None:
        self.make, self.key = make, uuid.uuid4().hex
        _CONSTANTS[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.make,)

    @functools.cached_property
    def array(self) -> np.ndarray:
        return self.make()

    def like(self, reference: Array) -> Array:
        if not has_tensor([reference]):
            return self.array
        device = reference.device
        name = f"on_{device.type}_{device.index}"
        return getattr(self, name) if _keep_copy(self.key, name, device) else self.copy_on(device)

    def copy_on(self, device: Any) -> Array:
        import torch

        # One that was made in inference mode could not be saved for a later backward pass.
        with torch.inference_mode(False):
            return torch.from_numpy(self.array).to(device)


def _keep_copy(key: str, name: str, device: Any) -> bool:
    """False under a tracer whose tensors must not outlive it."""
    from anyrast._torch.tracing import is_traced

    if is_traced():
        return False
    constant = _CONSTANTS[key]
    if not hasattr(constant, name):
        setattr(constant, name, constant.copy_on(device))
    return True


# As `torch.compiler.assume_constant_result` does, without importing PyTorch: it runs while a program is compiled.
_keep_copy._dynamo_marked_constant = True  # type: ignore[attr-defined]


def numbers_like(reference: Array, numbers: tuple[Any, ...]) -> Array:
    """Nested tuples as float32."""
    if has_tensor([reference]):
        from anyrast._torch.tracing import is_compiling

        if is_compiling():
            torch = module_of(reference)
            return torch.tensor(numbers, dtype=torch.float32, device=reference.device)
    return small_table(np.array(numbers, np.float32), reference)
