"""How NumPy arrays, and whatever NumPy can read, reach the engine."""

import functools
import math

import numpy as np

from anyrast import _core
from anyrast._arrays import Array
from anyrast._options import INT32_MAX, INT32_MIN, backend_name
from anyrast._schema import OWN, Arguments, Schema
from anyrast._threads import follow_data_loader


def check_kind(label: str, wanted: str, found: object, is_float: bool, is_integer: bool) -> None:
    if not (is_float if wanted == "float32" else is_integer):
        kind = "floating-point numbers" if wanted == "float32" else "integers"
        advice = ": divide an 8-bit picture by 255" if str(found).endswith("uint8") and wanted == "float32" else ""
        raise _core.ArgumentError(f"{label} must hold {kind}, not {found}{advice}")


def as_numpy(value: Array, label: str) -> np.ndarray:
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _core.ArgumentError(f"{label} is not an array that NumPy can read: {error}") from error


def adopt_numpy(value: Array, wanted: str, label: str, on_host: bool = True) -> np.ndarray:
    array = as_numpy(value, label)
    if array.dtype == wanted:
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()
    if array.size == 0:
        return np.empty(array.shape, wanted)
    # Lists such as [[0, 0, 0, 1]] are floats to their writer; an array of integers is probably a mix-up.
    is_integer = array.dtype.kind in "iu"
    is_float = array.dtype.kind == "f" or (is_integer and not isinstance(value, np.ndarray))
    check_kind(label, wanted, array.dtype, is_float, is_integer)
    if wanted == "int32" and not np.can_cast(array.dtype, wanted):
        # An index too large for int32 must not wrap round to a valid one.
        lowest = 0 if array.dtype.kind == "u" else INT32_MIN
        return array.clip(lowest, INT32_MAX, out=np.empty(array.shape, wanted), casting="unsafe")
    return array.astype(wanted, order="C")


def narrowed_copy(value: Array, label: str) -> np.ndarray:
    """For a tensor: narrowed on the host, as MPS has no float64, and copied, so that later edits miss the gradient."""
    values = as_numpy(value, label)
    narrow = adopt_numpy(values, "int32" if values.dtype.kind in "iu" else "float32", label)
    return narrow.copy() if narrow is values else narrow


@functools.cache
def _numpy_route(backend: str) -> _core.Route:
    return _core.Route(backend, OWN.convention, adopt_numpy)


def numpy_route(backend: str | None = None) -> _core.Route:
    """The first argument of an engine function that is given NumPy arrays."""
    follow_data_loader()
    return _numpy_route(backend_name(backend))


def is_large(array: Array) -> bool:
    """Whether a check of the call takes no time beside a copy of this array."""
    return math.prod(getattr(array, "shape", ())) >= 2**22


def check_shapes(schema: Schema, arguments: Arguments) -> None:
    """Raises what a call would for its shapes and limits. The engine does so itself before its own copies."""
    lists = [
        name for name in schema.inputs if arguments.get(name) is not None and not hasattr(arguments[name], "shape")
    ]
    schema.engine.plan(arguments | {name: as_numpy(arguments[name], f"{schema.name}: {name}") for name in lists})
