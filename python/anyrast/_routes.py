"""Sending a call to the engine by way of NumPy or of PyTorch, whichever its arrays belong to."""

import functools
import sys
from collections.abc import Sequence

import numpy as np

from anyrast import _core
from anyrast._operation import OWN, Array, Operation

INT32_RANGE = (-(2**31), 2**31 - 1)


def check_kind(label: str, wanted: str, found: object, is_float: bool, is_integer: bool) -> None:
    if not (is_float if wanted == "float32" else is_integer):
        kind = "floating-point numbers" if wanted == "float32" else "integers"
        raise _core.ArgumentError(f"{label} must hold {kind}, not {found}")


def as_numpy(value: Array, label: str) -> np.ndarray:
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _core.ArgumentError(f"{label} is not an array that NumPy can read: {error}") from error


def adopt_numpy(value: Array, wanted: str, label: str, on_host: bool = True) -> np.ndarray:
    array = as_numpy(value, label)
    if array.dtype != wanted and array.size > 0:
        # Lists such as [[0, 0, 0, 1]] are floats to their writer; an array of integers is probably a mix-up.
        is_integer = array.dtype.kind in "iu"
        is_float = array.dtype.kind == "f" or (is_integer and not isinstance(value, np.ndarray))
        check_kind(label, wanted, array.dtype, is_float, is_integer)
        if wanted == "int32" and array.itemsize >= 4:
            # An index too large for int32 must not wrap round to a valid one.
            array = array.clip(max(INT32_RANGE[0], np.iinfo(array.dtype).min), INT32_RANGE[1])
    return np.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


@functools.cache
def _numpy_route(backend: str) -> _core.Route:
    return _core.Route(backend, OWN.convention, adopt_numpy)


def numpy_route(backend: str | None = None) -> _core.Route:
    """The first argument of an engine function that is given NumPy arrays."""
    return _numpy_route(backend or "auto")


def has_tensor(arrays: Sequence[Array]) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and any(isinstance(array, torch.Tensor) for array in arrays)


def run(operation: Operation, backend: str | None, arrays: tuple[Array, ...], *options: float) -> tuple[Array, ...]:
    """The operation's outputs: tensors, with gradients, if any array is one."""
    if has_tensor(arrays):
        from anyrast._torch import run_tensors

        return run_tensors(operation, OWN, backend or "auto", arrays, options)
    return operation.forward(numpy_route(backend), *arrays, *options)
