"""How many threads the CPU back end uses."""

import functools
import sys

from anyrast import _core


@functools.cache
def _use_one_thread_from_now_on() -> None:
    _core.set_threads(1)


def follow_data_loader() -> bool:
    """Whether this is a DataLoader's worker, which starts on one thread as PyTorch's own operations do.

    PyTorch tells nobody when a process becomes one, so each call asks.
    """
    in_worker = getattr(sys.modules.get("torch.utils.data._utils.worker"), "_worker_info", None) is not None
    if in_worker:
        _use_one_thread_from_now_on()
    return in_worker


def threads() -> int:
    """Returns the number of threads that the CPU back end uses."""
    follow_data_loader()
    return _core.threads()


def set_threads(count: int) -> None:
    """Changes the number of threads for this process. Zero restores the default."""
    _core.set_threads(1 if follow_data_loader() and count == 0 else count)
