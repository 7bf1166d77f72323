"""How closely lit spheres follow a float64 Monte Carlo integral of glTF's BRDF, and what prefiltering costs.

python bench/light.py [ENVIRONMENT.hdr ...]    the studio, and each file at a mean radiance of 0.5
python bench/light.py --speed                  in CPU time
"""

import argparse
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from anyrast import camera, light
from anyrast._operations import PREFILTER
from anyrast.light.studio import studio_picture

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import lighting, spheres

ROUGHNESSES, METALLICS = [0, 0.2, 0.4, 0.6, 0.8, 1], [0, 0.5, 1]


def accuracy(name: str, environment: light.Environment, picture: np.ndarray) -> None:
    found, expected = spheres.compare(environment, picture, camera.orbit(0, 0, 3), ROUGHNESSES, METALLICS, 32, 512)
    for label, drawn, integral in ("default", 1, 1), ("Appendix B", 0, 0), ("default against Appendix B", 1, 0):
        pairs = np.stack([found[drawn], expected[integral]], 2)
        each = np.array([[lighting.psnr(*pair) for pair in row] for row in pairs])
        overall = lighting.psnr(found[drawn], expected[integral])
        print(f"{name}, {label}: {overall:.1f} dB; worst mirror {each[0].min():.1f}, worst other {each[1:].min():.1f}")


def speed() -> None:
    for shape in (6, 16, 16, 3), (6, 32, 32, 3), (6, 64, 64, 3), (1024, 2048, 3):
        picture = np.ones(shape, np.float32)
        forward = partial(PREFILTER.run, picture=picture, lobe="all", side=light.Environment(picture).side)
        table, weights = forward()
        backward = partial(PREFILTER.backward, **forward.keywords, weights=weights, grad_filtered=table)
        times = [
            1e3 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3)) for call in (forward, backward)
        ]
        print(f"{list(shape)}: {times[0]:.1f} ms, backward {times[1]:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        return speed()
    accuracy("studio", light.STUDIO, studio_picture())
    for file in options.files:
        picture = light.read_hdr(file)
        areas = np.sin(np.pi * (np.arange(len(picture)) + 0.5) / len(picture))
        picture *= 0.5 / np.average(picture.mean((1, 2)), weights=areas)
        accuracy(file.stem, light.Environment(picture), picture)


if __name__ == "__main__":
    main()
