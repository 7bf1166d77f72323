"""Decoding and encoding several pictures side by side. Pillow gives up the GIL while it works."""

import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8


def in_parallel(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> dict[_Item, _Result]:
    """On threads that Ctrl-C does not wait for, as it would for an executor's."""
    futures: dict[_Item, Future[_Result]] = {item: Future() for item in items}
    waiting: queue.SimpleQueue[_Item] = queue.SimpleQueue()
    for item in futures:
        waiting.put(item)

    def run() -> None:
        while True:
            try:
                item = waiting.get_nowait()
            except queue.Empty:
                return
            try:
                futures[item].set_result(work(item))
            except BaseException as error:
                futures[item].set_exception(error)

    if len(futures) == 1:
        return {item: work(item) for item in futures}
    for _ in range(min(len(futures), _MOST_THREADS)):
        threading.Thread(target=run, daemon=True).start()
    return {item: future.result() for item, future in futures.items()}
