"""fit_shape.py on several processes, each with its own cameras: torchrun --nproc-per-node 2 fit_distributed.py"""

import os
import sys

import torch
import torch.distributed as distributed
from common import parse_options
from fit_shape import VIEWS_PER_STEP, Shape, report, train
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    options = parse_options(__doc__, steps=600, size=192, output="distributed.png")
    if "RANK" not in os.environ:
        sys.exit(f"Start this with torchrun: torchrun --nproc-per-node 2 {sys.argv[0]}")
    backend = "gloo"
    if options.device == "cuda":
        cards = torch.cuda.device_count()
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % cards)
        # NCCL refuses two ranks on one card.
        if distributed.is_nccl_available() and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= cards:
            backend = "nccl"
    distributed.init_process_group(backend)
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    shape = Shape().to(options.device)
    train(DistributedDataParallel(shape), shape.faces, options, max(1, VIEWS_PER_STEP // ranks), seed=rank)

    # The ranks saw different views but averaged their gradients, so they hold one shape.
    copies = [torch.empty_like(shape.start) for _ in range(ranks)]
    vertices = shape().detach()
    distributed.all_gather(copies, vertices)
    if rank == 0:
        print(f"Largest difference between {ranks} ranks: {(torch.stack(copies) - copies[0]).abs().max():g}")
        report(shape, options)
    # Gloo can deadlock if it is shut down while one of its threads is still freeing a tensor.
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
