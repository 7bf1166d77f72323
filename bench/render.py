#!/usr/bin/env python3
"""Time one training step through `anyrast.render`, against its peers and against anyrast's separate operations.

A step draws a mesh unlit with a 1024x1024 texture, and takes the gradients of the vertices and the texture for a loss
on the covered pixels. `render` also projects the vertices, which the others are spared. The contenders take turns, so
each ratio comes from one run. A peer that is not installed is left out. Run `anyrast unlink` first.
"""

import argparse
import ctypes
import importlib.util
import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import scenes
import torch
from bench import SCENES, Job, drtk_train, median_ms, step

import anyrast
from anyrast import mesh

Scene = tuple[torch.Tensor, torch.Tensor, torch.Tensor, int, int]


def load(name: str, device: str) -> Scene:
    make, views, size = SCENES[name]
    vertices, faces, uv = (torch.tensor(array, device=device) for array in make())
    return vertices, faces, uv, views, size


def clip_positions(vertices: torch.Tensor, views: int) -> torch.Tensor:
    return torch.tensor(scenes.project(vertices.cpu().numpy(), views), device=vertices.device)


def fused(scene: Scene, mips: bool) -> Job:
    vertices, faces, uv, views, size = scene
    view, projection = (vertices.new_tensor(matrix) for matrix in scenes.cameras(views))
    vertices = vertices.detach().requires_grad_()
    texture = torch.rand(1024, 1024, 3, device=vertices.device, requires_grad=True)
    model = mesh.Mesh(vertices, faces, uv, materials=(mesh.Material(texture=texture),))

    def draw() -> torch.Tensor:
        return anyrast.render(model, view, projection, (size, size), light=None, samples=1, mips=mips).color

    upstream = draw().detach()
    upstream[..., :3].normal_().mul_(upstream[..., 3:])
    upstream[..., 3] = 0
    return lambda: torch.autograd.grad(draw(), (vertices, texture), upstream)


def separate(scene: Scene) -> Job:
    """With mips."""
    vertices, faces, uv, views, size = scene
    pos = clip_positions(vertices, views).requires_grad_()
    texture = torch.rand(1024, 1024, 3, device=pos.device, requires_grad=True)
    covered = anyrast.rasterize(pos, faces, (size, size), barycentrics=False, depth=False).mask[..., None]
    upstream = torch.randn(views, size, size, 3, device=pos.device).mul_(covered)

    def job() -> object:
        fragments = anyrast.rasterize(pos, faces, (size, size), depth=False, derivatives=True)
        image = anyrast.texture(texture, *anyrast.interpolate(uv, fragments, faces, derivatives=True))
        image = anyrast.edge_gradients(image * fragments.mask[..., None], fragments, pos, faces)
        return torch.autograd.grad(image, (pos, texture), upstream)

    return job


def projected(job: Callable[..., Job], scene: Scene) -> Job:
    vertices, faces, uv, views, size = scene
    return job(clip_positions(vertices, views), faces, uv, size)


CONTENDERS: dict[str, Callable[[Scene], Job]] = {
    "drtk": partial(projected, drtk_train),
    "nvdiffrast": partial(projected, step),
    "render": lambda scene: fused(scene, mips=False),
    "separate, mips": separate,
    "render, mips": lambda scene: fused(scene, mips=True),
}
OPPONENTS = {"render": ["drtk"], "render, mips": ["separate, mips", "nvdiffrast"]}


def can_run(contender: str, scene: str, device: str) -> bool:
    if contender == "drtk":  # It cannot clip.
        return scene != "room" and importlib.util.find_spec(contender) is not None
    return contender != "nvdiffrast" or (device != "cpu" and importlib.util.find_spec(contender) is not None)


def milliseconds(contender: str, scene: str, device: str) -> float:
    return median_ms(CONTENDERS[contender](load(scene, device)), device)


def _peak_of_a_step(contender: str, scene: str, device: str) -> float:
    job = CONTENDERS[contender](load(scene, device))
    job()
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        job()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    anyrast.release_cached_memory()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from what is in use.
    before = _peak_kilobytes()
    job()
    return (_peak_kilobytes() - before) * 1024 / 1e6


def _peak_kilobytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def megabytes(contender: str, scene: str, device: str) -> float:
    """What a step adds to its inputs, its results included, in a process of its own. On a CPU this needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_peak_of_a_step, contender, scene, device).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--memory", action="store_true", help="measure peak memory instead of time")
    args = parser.parse_args()
    measure, unit = (megabytes, "MB") if args.memory else (milliseconds, "ms")
    ratios: dict[tuple[str, str], list[float]] = {}
    for scene in args.scenes:
        for ours, others in OPPONENTS.items():
            own = measure(ours, scene, args.device)
            line = f"{scene:11}{ours:14}{own:9.1f} {unit}"
            for other in filter(partial(can_run, scene=scene, device=args.device), others):
                theirs = measure(other, scene, args.device)
                ratios.setdefault((other, ours), []).append(theirs / own)
                line += f"   {other:16}{theirs:9.1f} {unit}{theirs / own:8.2f}x"
            print(line, flush=True)
    for (other, ours), found in ratios.items():
        print(
            f"{ours} against {other}: geometric mean {statistics.geometric_mean(found):.2f}x, worst {min(found):.2f}x"
        )


if __name__ == "__main__":
    main()
