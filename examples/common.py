"""What the fitting examples share: their options, random cameras and a way to save pictures side by side."""

import argparse
from pathlib import Path

import torch

from anyrast import camera, files


def parse_options(description: str | None, *, steps: int, size: int, output: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--steps", type=int, default=steps, help="optimizer steps")
    parser.add_argument("--size", type=int, default=size, help="side of the rendered images")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="PyTorch device")
    parser.add_argument("--output", type=Path, default=Path("out", output), help="picture to write")
    return parser.parse_args()


def random_views(count: int, generator: torch.Generator) -> torch.Tensor:
    """View matrices [count, 4, 4] from evenly random directions."""
    turn, height = torch.rand(2, count, generator=generator)
    return camera.orbit(360 * turn, torch.asin(2 * height - 1).rad2deg(), 3.2)


def random_cameras(count: int, generator: torch.Generator, device: torch.device | str) -> torch.Tensor:
    """The same from world to clip space. Each shows the whole unit sphere."""
    return (camera.perspective(40) @ random_views(count, generator)).to(device)


def save_row(path: Path, images: list[torch.Tensor]) -> None:
    files.write_image(path, torch.cat(images, dim=1))
    print(f"Wrote {path}")
