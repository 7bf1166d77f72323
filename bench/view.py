#!/usr/bin/env python3
"""Time one lit view of a mesh at 1024x1024 with four samples a pixel. It also runs on release 0.1.0."""

import argparse
import statistics
import timeit
from pathlib import Path

import anyrast
from anyrast import mesh, rendering


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path)
    model = mesh.load(parser.parse_args().mesh)
    (view,) = rendering.frame(model, (1024, 1024))
    renderer = rendering.Renderer(model)
    jobs = {"Renderer.color": lambda: renderer.color(view)}
    if hasattr(anyrast, "render"):
        prepared = anyrast.prepare(model)
        jobs["render, prepared"] = lambda: anyrast.render(prepared, view.view, view.projection, view.resolution).color
        jobs["render"] = lambda: anyrast.render(model, view.view, view.projection, view.resolution).color
    for name, job in jobs.items():
        print(f"{name:18}{1e3 * statistics.median(timeit.repeat(job, number=1, repeat=21)):8.1f} ms")


if __name__ == "__main__":
    main()
