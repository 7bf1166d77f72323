"""Times the circle renderer on each back end, and with --fit the fitter on a picture of yours."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import anyrast
from anyrast import circles

CIRCLES, POPULATION = 100, 64

Clock = Callable[[], float]


def median_microseconds(clock: Clock, call: Callable[[], object], seconds: float = 0.3) -> float:
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        began = clock()
        call()
        times.append(clock() - began)
    return 1e6 * statistics.median(times)


def time_renderer(backend: str, side: int, clock: Clock) -> str:
    """Circles have radius 4 to 64 at 256x256, and cover as much of a larger picture."""
    rng = np.random.default_rng(0)
    low, high = [0, 0, side / 64, 0, 0, 0, 1 / 255], [side, side, side / 4, 1, 1, 1, 1]
    population = rng.uniform(low, high, (POPULATION, CIRCLES, 7)).reshape(POPULATION, -1)
    renderer = circles.Renderer(rng.integers(0, 256, (side, side, 3), np.uint8), CIRCLES, backend=backend)
    frozen = renderer.frozen(population[0], 1)

    turns = itertools.count()

    # New circles for each call, as an optimiser gives: a processor would learn the branches of a single set.
    def member(count: int = CIRCLES) -> np.ndarray:
        return population[next(turns) % POPULATION, : 7 * count]

    times = [
        median_microseconds(clock, lambda: renderer.cost(member())),
        median_microseconds(clock, partial(renderer.cost, population)) / POPULATION,
        median_microseconds(clock, lambda: frozen.cost(member(1))),
        median_microseconds(clock, lambda: renderer.render(member())),
    ]
    return f"| {circles.describe_backend(backend)} | {side} | " + " | ".join(f"{us:.1f}" for us in times) + " |"


def compare_backends(names: list[str], clock: Clock) -> None:
    print(f"| back end | side | cost, µs | each of {POPULATION} | 1 over frozen | render |\n" + "|---" * 6 + "|")
    for backend in names:
        try:
            circles.describe_backend(backend)
        except anyrast.BackendError:
            print(f"| {backend} | unavailable | | | | |")
            continue
        for threads in (1, 0) if backend == "cpu" else (0,):
            anyrast.set_threads(threads)
            for side in (256, 512):
                print(time_renderer(backend, side, clock), flush=True)


def time_fits(path: str, counts: list[int], modes: list[str]) -> None:
    print("| circles | mode | PSNR, dB | CPU s | wall s |\n" + "|---" * 5 + "|")
    for count in counts:
        for mode in modes:
            cpu, wall = time.process_time(), time.perf_counter()
            psnr = circles.fit(path, count, mode=mode).psnr
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            print(f"| {count} | {mode} | {psnr:.2f} | {cpu:.1f} | {wall:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backends", nargs="+", default=circles.BACKENDS, choices=circles.BACKENDS)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; says nothing about a GPU")
    parser.add_argument("--fit", metavar="IMAGE")
    parser.add_argument("--counts", nargs="+", type=int, default=[100, 500])
    parser.add_argument("--modes", nargs="+", default=circles.MODES, choices=circles.MODES)
    arguments = parser.parse_args()
    if arguments.fit:
        time_fits(arguments.fit, arguments.counts, arguments.modes)
    else:
        compare_backends(arguments.backends, time.process_time if arguments.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
