#!/usr/bin/env python3
"""The time and peak memory of `rasterize` on a very large mesh."""

import argparse
import resource
import time

import numpy as np

import anyrast


def sheet(side: int) -> tuple[np.ndarray, np.ndarray]:
    """2 * side^2 triangles that fill the screen, built with no temporary of their size."""
    steps = np.linspace(-1, 1, side + 1, dtype=np.float32)
    pos, tri = np.ones((side + 1, side + 1, 4), np.float32), np.empty((side, side, 6), np.int32)
    pos[..., 0], pos[..., 1], pos[..., 2] = steps, steps[:, None], 0
    first_row = np.arange(side)[:, None] + [0, 1, side + 2, 0, side + 2, side + 1]
    for row in range(side):
        tri[row] = first_row + row * (side + 1)
    return pos.reshape(-1, 4), tri.reshape(-1, 3)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, default=100_000_000)
    parser.add_argument("--size", type=int, default=4096)
    args = parser.parse_args()
    pos, tri = sheet(int(np.ceil((args.triangles / 2) ** 0.5)))
    before, start = peak_megabytes(), time.perf_counter()
    fragments = anyrast.rasterize(pos, tri, (args.size, args.size), derivatives=True)
    seconds, added = time.perf_counter() - start, peak_megabytes() - before
    results = sum(image.nbytes for image in fragments) / 1e6
    print(
        f"{len(tri):,} triangles on {anyrast.backends.describe()}: {seconds:.2f} s, {fragments.mask.mean():.0%} covered"
    )
    print(f"mesh {(pos.nbytes + tri.nbytes) / 1e6:.0f} MB, results {results:.0f} MB, scratch {added - results:.0f} MB")


if __name__ == "__main__":
    main()
