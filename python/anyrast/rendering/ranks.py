"""Sharing a list of jobs among the processes that torchrun, or any launcher that sets RANK and WORLD_SIZE, starts."""

import contextlib
import datetime
import os
from collections.abc import Iterator


def rank_and_count() -> tuple[int, int]:
    rank, count = os.environ.get("RANK"), os.environ.get("WORLD_SIZE")
    if rank is None or count is None:
        return 0, 1
    if not (rank.isdecimal() and count.isdecimal() and int(rank) < int(count)):
        raise ValueError(f"RANK={rank} and WORLD_SIZE={count} must be whole numbers, with RANK the smaller")
    return int(rank), int(count)


@contextlib.contextmanager
def finishing_together() -> Iterator[None]:
    """Wait at the end for all ranks, as torchrun kills the others when one exits to report a bad mesh."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or rank_and_count()[1] == 1:
        yield
        return
    import torch.distributed

    torch.distributed.init_process_group("gloo", timeout=datetime.timedelta(days=20))
    yield
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
