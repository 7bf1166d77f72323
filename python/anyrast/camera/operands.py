"""Numbers, lists, NumPy arrays and tensors, brought together as one kind of array."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from anyrast._arrays import Array, has_tensor

_LONGEST_ROW = 4


def is_compiling() -> bool:
    if "torch" not in sys.modules or sys.modules["torch"] is None:
        return False
    from anyrast._torch import tracing

    return tracing.is_compiling()


def _leaves(values: Iterable[Array]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _leaves(value)
        else:
            yield value


def _joined(xp: Any, entries: Sequence[Array]) -> Array:
    """Entries with more axes than the others are batches, as the first and last are in `(x, 1, z)`."""
    if any(entry.shape != entries[0].shape for entry in entries):
        shape = xp.broadcast_shapes(*[entry.shape for entry in entries])
        axis = -1 - min(entry.ndim for entry in entries)
        return xp.stack([xp.broadcast_to(entry, shape) for entry in entries], axis)
    return xp.stack(entries)


def _as_array(value: Array) -> Array:
    if isinstance(value, (list, tuple)) and any(isinstance(leaf, np.ndarray) for leaf in _leaves(value)):
        return _joined(np, [_as_array(entry) for entry in value])
    return np.asarray(value, np.float64)


def _as_tensor(torch: Any, value: Array, dtype: Any, device: Any) -> Array:
    # Neither filling nor a copy that does not block makes the host wait for a GPU. A CUDA graph can hold the first.
    if isinstance(value, torch.Tensor):
        return torch.as_tensor(value, dtype=dtype, device=device)
    if isinstance(value, (int, float)):
        return torch.full((), value, dtype=dtype, device=device)
    if isinstance(value, (list, tuple)) and (0 < len(value) <= _LONGEST_ROW or has_tensor(_leaves(value))):
        return _joined(torch, [_as_tensor(torch, entry, dtype, device) for entry in value])
    return torch.from_numpy(_as_array(value).copy()).to(dtype).to(device, non_blocking=True)


def as_floats(*values: Array) -> tuple[Any, list[Array]]:
    """The module (numpy or torch) to compute with, and `values` as its floating-point arrays."""
    torch = sys.modules.get("torch")
    tensors = [leaf for leaf in _leaves(values) if isinstance(leaf, torch.Tensor)] if torch is not None else []
    if torch is None or not tensors:
        return np, [_as_array(value) for value in values]
    dtype = torch.float64 if any(tensor.dtype == torch.float64 for tensor in tensors) else torch.float32
    devices = [tensor.device for tensor in tensors if tensor.device.type != "cpu"]
    return torch, [_as_tensor(torch, value, dtype, devices[0] if devices else "cpu") for value in values]


class _ListedAsArray(type):
    """`torch.compile` finds how to trace a value in a dict of exact types, and breaks its graph at any other."""

    def __hash__(cls) -> int:
        return hash(np.ndarray)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is np.ndarray


class Matrix(np.ndarray, metaclass=_ListedAsArray):
    """A NumPy array that `@` also multiplies with a tensor, on that one's device and with its gradient."""

    __array_priority__ = 1.0  # So that a stack of them is one.

    def __matmul__(self, other: Array) -> Array:
        return _product(self, other) if has_tensor([other]) else super().__matmul__(other)

    def __rmatmul__(self, other: Array) -> Array:
        return _product(other, self) if has_tensor([other]) else super().__rmatmul__(other)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from one is a plain array or number, unless it is a 4x4 matrix again."""
        return array.view(Matrix) if array.shape[-2:] == (4, 4) else np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickled as a plain array, which needs no anyrast to load."""
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def as_matrix(values: Array) -> Array:
    """Compiled code mixes arrays and tensors by itself."""
    return values.view(Matrix) if not is_compiling() and isinstance(values, np.ndarray) else values


def _product(left: Array, right: Array) -> Array:
    _, (left, right) = as_floats(left, right)
    return left @ right
