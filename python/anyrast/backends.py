"""Which back ends and devices there are, and which one a call would use."""

import warnings
from pathlib import Path
from typing import NamedTuple

from anyrast import _core
from anyrast._options import backend_name

__all__ = ["NAMES", "Device", "cache_folder", "describe", "devices", "drives"]

NAMES: tuple[str, ...] = tuple(_core.backend_names())
"""The names of the back ends: "cpu", "cuda", "hip" and "opencl"."""


class Device(NamedTuple):
    """One device of one back end. A back end that did not start is one entry with no index and no name."""

    backend: str
    """The name of the back end."""
    index: int | None  # type: ignore[assignment]  # Hides tuple.index.
    """The device's number, as `ANYRAST_DEVICE` takes it."""
    name: str
    """The device's name."""
    problem: str | None
    """Why the device is unusable and what to install, or None if it works."""

    @property
    def usable(self) -> bool:
        """Whether anyrast can run on this device."""
        return self.problem is None


def devices(backend: str | None = None) -> list[Device]:
    """Lists the devices of `backend`, or of all back ends. This starts the drivers and checks every card."""
    return [
        Device(name, index if index >= 0 else None, title, problem or None)
        for name, index, title, problem in _core.list_devices(backend_name(backend))
    ]


def describe(backend: str | None = None) -> str:
    """Names the back end and device that host arrays would use, such as "cpu (avx512, 2 threads)".

    It raises `BackendError` if that back end is unusable.
    """
    return _core.describe_backend(backend_name(backend), "cpu", 0)


def drives(requested: str, place: str, index: int) -> bool:
    """Says whether the kernels can work in place on card `index` of `place`, which is "cuda" or "hip".

    If they cannot, that card's tensors go through the host. If the `requested` back end is "auto", an unusable card
    gives a warning. A back end that is requested by name and is unusable raises `BackendError`.
    """
    backend = _core.backend_name(requested)
    if backend not in ("auto", place):
        describe(backend)
        return False
    try:
        _core.describe_backend(backend, place, index)
    except _core.BackendError as error:
        if backend != "auto":
            raise
        warnings.warn(f"anyrast works on the CPU instead, because {error}", RuntimeWarning, stacklevel=2)
        return False
    return True


def cache_folder() -> Path | None:
    """Returns the folder in which compiled kernels are kept. It is safe to delete."""
    return _core.kernel_cache_folder()
