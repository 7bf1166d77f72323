"""Reading the arguments that are not arrays. A `label` names the operation and the argument."""

import operator
import reprlib
from typing import Any, NoReturn

from anyrast import _core

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def refuse(label: str, wanted: str, value: object) -> NoReturn:
    raise _core.ArgumentError(f"{label} must be {wanted}, not {reprlib.repr(value)}") from None


def integer(value: Any, label: str) -> int:
    """An int that the engine can take. Its range is the engine's to check."""
    try:
        number = operator.index(value)
    except TypeError:
        refuse(label, "an integer", value)
    if not INT32_MIN <= number <= INT32_MAX:
        refuse(label, "a 32-bit integer", value)
    return number


def real(value: Any, label: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        refuse(label, "a number", value)


def backend_name(backend: str | None) -> str:
    if backend is None:
        return "auto"
    if not isinstance(backend, str):
        refuse("backend", 'a name such as "cpu"', backend)
    return backend or "auto"
