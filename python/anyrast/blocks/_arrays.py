"""The few steps in which NumPy and PyTorch differ, so that drawing is written once for both."""

import sys
from typing import Any

import numpy as np

from anyrast._operation import Array
from anyrast._routes import has_tensor


def module_of(array: Array) -> Any:
    return sys.modules["torch"] if has_tensor([array]) else np


def on_host(value: Array) -> np.ndarray:
    return value.detach().cpu().numpy() if has_tensor([value]) else np.asarray(value)


def floats_like(reference: Array, value: Array) -> Array:
    """`value` as float32, of the kind and on the device of `reference`."""
    if not has_tensor([reference]):
        return np.asarray(on_host(value), np.float32)
    torch = module_of(reference)
    if isinstance(value, list | tuple) and has_tensor(value):
        value = torch.stack([torch.as_tensor(entry) for entry in value])
    if not has_tensor([value]):
        value = torch.from_numpy(np.array(value, np.float32))
    return value.to(reference.device, torch.float32)


def take(table: Array, rows: Array) -> Array:
    """`table[rows]`. In PyTorch, this form has the faster gradient."""
    return table.index_select(0, rows) if has_tensor([table]) else table.take(rows, 0)


def cross(a: Array, b: Array) -> Array:
    return module_of(a).linalg.cross(a, b) if has_tensor([a]) else np.cross(a, b)


def product(a: Array, b: Array) -> Array:
    """`a @ b` for small matrices, which autocast and TF32 would round."""
    return (a[..., :, :, None] * b[..., None, :, :]).sum(-2)


def require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if tuple(array.shape) != shape:
        raise ValueError(f"blocks: {name} must have shape {list(shape)}, not {list(array.shape)}")
