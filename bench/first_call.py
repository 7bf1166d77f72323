"""Times a process's first call on a GPU back end, with empty caches and then with full ones.

python bench/first_call.py cuda
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def first_call(backend: str, tensors: bool) -> None:
    import numpy as np

    import anyrast

    pos: Any = np.array([[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1, 0, 1]], np.float32)
    tri: Any = np.array([[0, 1, 2]], np.int32)
    if tensors:
        import torch

        pos, tri = torch.from_numpy(pos).cuda(), torch.from_numpy(tri).cuda()
    wall, processor = time.perf_counter(), time.process_time()
    covered = int(anyrast.rasterize(pos, tri, (64, 64), backend=backend).mask.sum())
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{wall:.2f} s ({processor:.2f} s of CPU), {covered} pixels on {anyrast.backends.describe(backend)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cuda", "hip", "opencl"])
    parser.add_argument("--tensors", action="store_true", help="use tensors that PyTorch has already put on the card")
    parser.add_argument("--once", action="store_true", help="time this process alone, with the caches as they are")
    arguments = parser.parse_args()
    if arguments.once:
        first_call(arguments.backend, arguments.tensors)
        return
    with tempfile.TemporaryDirectory() as folder:
        # The drivers' own caches too.
        caches = ["ANYRAST_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"]
        environment = os.environ | {name: str(Path(folder, name)) for name in caches}
        for label in ("cold", "warm"):
            print(label, end=": ", flush=True)
            subprocess.run([sys.executable, *sys.argv, "--once"], env=environment, check=True)


if __name__ == "__main__":
    main()
