"""Times drawing block worlds, and scores `fit`.

python bench/blocks.py [draw | fit] [--device cuda] [--cpu-time]
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import block_scenes as scenes
import numpy as np
import torch

import anyrast
from anyrast import blocks, camera

RESOLUTION = (512, 512)
FULL_GRID = (64, 48, 64)

Clock = Callable[[], float]


def milliseconds(job: Callable[[], object], device: str, clock: Clock, repeats: int = 30) -> float:
    times = []
    for _ in range(repeats + 1):
        start = clock()
        job()
        if device != "cpu":
            torch.cuda.synchronize()
        times.append(clock() - start)
    return 1e3 * statistics.median(times[1:])


def resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def added_megabytes(job: Callable[[], object]) -> float:
    """How far the process's peak memory rises, on Linux."""
    anyrast.release_cached_memory()
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_megabytes("VmRSS")
    for _ in range(10):
        job()
    return resident_megabytes("VmHWM") - before


def time_drawing(device: str, clock: Clock) -> None:
    projection = torch.from_numpy(scenes.editor_projection()).to(device)
    cells = scenes.scattered((20, 20, 20), 1000)
    world = blocks.DifferentiableBlockWorld.from_grid(cells, device=device)
    view = torch.from_numpy(camera.orbit(35, 30, 60, (0, 20, 0))).to(device)
    positions, logits = np.array(world.get_positions()), world.get_material_logits().detach().requires_grad_()
    gradient = torch.rand(1, 4, *RESOLUTION, device=device)

    def report(name: str, draw: Callable[[], Any]) -> None:
        both = milliseconds(lambda: draw().backward(gradient), device, clock)
        print(f"{name:<52} {milliseconds(draw, device, clock):>8.2f} {both:>14.2f}")

    def draw_world(resolution: tuple[int, int] = RESOLUTION) -> Any:
        return world.render(view, projection, *resolution)

    if device == "cpu" and Path("/proc/self/clear_refs").exists():
        draw_world((8, 8)).sum().backward()  # PyTorch's code is paged in at first use.
        megabytes = added_megabytes(lambda: draw_world().backward(gradient))
        print(f"1,000 blocks, forward and backward, add {megabytes:.0f} MB to the peak memory")
    print(f"{'512x512, median milliseconds':<52} {'forward':>8} {'with backward':>14}")
    report("1,000 blocks, a parameter each", draw_world)
    report("1,000 blocks, one tensor", lambda: world.renderer.render(positions, logits, view, projection, *RESOLUTION))
    report("1,000 blocks, 4 samples", lambda: world.render(view, projection, *RESOLUTION, samples=4))
    soft = blocks.DifferentiableBlockGrid.from_map(world.to_map(), device)
    report("20x20x20 learnable occupancy", lambda: soft.render(view, projection, *RESOLUTION))

    far_view = torch.from_numpy(camera.orbit(35, 30, 200, (0, 48, 0))).to(device)
    grid_logits = torch.randn(*FULL_GRID, 8, generator=torch.Generator().manual_seed(0)).to(device)
    grid_logits[..., 0] = -10
    grid_logits.requires_grad_()
    grids = {"full": np.ones(FULL_GRID, bool), "terrain": scenes.terrain(FULL_GRID) > 0}
    for name, grid in grids.items():

        def build_and_draw(grid: np.ndarray = grid) -> Any:
            renderer = blocks.DifferentiableBlockRenderer(device=device)
            return renderer.render_from_grid(grid, grid_logits, far_view, projection, *RESOLUTION)

        report(f"64x48x64 {name} grid, meshed anew each time", build_and_draw)


def score_fits() -> None:
    projection = scenes.editor_projection()
    builds = {
        "house": scenes.house(),
        "terrain": scenes.terrain(),
        "scattered": scenes.scattered(),
        "caves": scenes.caves(),
    }
    print("24 views of 512x512, 16x16x16 cells")
    print(f"{'build':<10} {'cameras':<8} {'visible':>8} {'right':>8} {'extra':>6} {'pixels equal':>13} {'seconds':>8}")
    layouts = dict.fromkeys(builds, ("sphere", "ring")) | {"house": ("sphere", "ring", "inside")}
    for name, grid in builds.items():
        cameras = {
            "sphere": scenes.sphere_views(grid.shape),
            "ring": scenes.ring_views(grid.shape),
            "inside": scenes.walking_views(grid),
        }
        for layout in layouts[name]:
            views = cameras[layout]
            images = blocks.BlockMap.from_grid(grid).render(views, projection, RESOLUTION)
            start = time.perf_counter()
            fitted = blocks.fit(images, views, projection, grid.shape)
            seconds = time.perf_counter() - start
            visible, found = scenes.visible_cells(grid, views, projection, RESOLUTION), fitted.to_grid()
            right, extra = (found == grid)[visible].mean(), np.count_nonzero(found[grid == scenes.AIR])
            equal = (fitted.render(views, projection, RESOLUTION) == images).all(-1).mean()
            print(f"{name:<10} {layout:<8} {visible.sum():>8} {right:>8.1%} {extra:>6} {equal:>13.4%} {seconds:>8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", nargs="?", choices=["draw", "fit"], default="draw")
    parser.add_argument("--device", default="cpu", help="where the tensors of draw live")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    arguments = parser.parse_args()
    if arguments.job == "draw":
        time_drawing(arguments.device, time.process_time if arguments.cpu_time else time.perf_counter)
    else:
        score_fits()


if __name__ == "__main__":
    main()
