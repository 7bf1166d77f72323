"""Generate a textured knot and render it. Needs neither PyTorch nor a mesh file."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast import backends, files, mesh
from anyrast.rendering import Renderer, frame

PALETTE = np.array([[0.05, 0.62, 0.68], [0.22, 0.36, 0.86], [0.9, 0.24, 0.45], [1.0, 0.66, 0.16]])
CREAM = np.array([1.0, 0.97, 0.9])


def ribbons(height: int = 256, width: int = 4096) -> NDArray[np.uint8]:
    """Colours that change along the tube, wound with a wide and a narrow cream ribbon."""
    v, u = np.meshgrid((np.arange(height) + 0.5) / height, (np.arange(width) + 0.5) / width, indexing="ij")
    stops = np.arange(len(PALETTE)) / len(PALETTE)
    base = np.stack([np.interp(u, stops, channel, period=1) for channel in PALETTE.T], -1)
    phase = (30 * u + 2 * v) % 1
    inside = np.maximum(0.08 - np.abs(phase - 0.4), 0.02 - np.abs(phase - 0.58))
    ribbon = np.clip(0.5 + inside / 0.012, 0, 1)[..., None]  # Soft over about a texel.
    return files.to_uint8(np.dstack([base + ribbon * (CREAM - base), np.ones_like(u)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--size", type=int, default=1024, help="side of the picture")
    parser.add_argument("--output", type=Path, default=Path("out/demo.png"), help="picture to write")
    options = parser.parse_args()

    knot = replace(mesh.knot(512, 64, thickness=0.18), materials=(mesh.Material(texture=ribbons()),))
    (view,) = frame(knot, (options.size, options.size), [(12, 10)])
    files.write_image(options.output, Renderer(knot).color(view))
    print(f"Wrote {options.output}: {len(knot.faces):,} triangles on {backends.describe(None)}")


if __name__ == "__main__":
    main()
