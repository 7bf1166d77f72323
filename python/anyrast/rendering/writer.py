"""Encoding and writing pictures on other threads, while the next is drawn."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import anyrast

# Four threads keep up with the drawing. What waits for them may hold this much, so the largest pictures go one by one.
_MOST_THREADS = 4
_WAITING_BYTES = 1 << 27


class Writer(ThreadPoolExecutor):
    """Runs tasks in the order in which they come, and holds the caller up rather than let pictures pile up."""

    def __init__(self) -> None:
        self._threads_used = min(anyrast.threads(), _MOST_THREADS)
        super().__init__(self._threads_used)
        self._unfinished: deque[tuple[Future[None], int]] = deque()

    def start(self, task: Callable[[], None], held_bytes: int = 0) -> Future[None]:
        """The future of `task`, which keeps `held_bytes` in use until it ends."""
        future = self.submit(task)
        unfinished = self._unfinished
        unfinished.append((future, held_bytes))
        while len(unfinished) > 2 * self._threads_used or sum(size for _, size in unfinished) > _WAITING_BYTES:
            wait([unfinished.popleft()[0]])
        return future
