"""Grows a build from an empty grid by descent on an image loss, and saves it as a map for the editor.

    python examples/blocks_train.py [--steps 200] [--output tower]

The loss here compares with pictures of a tower. In blocks_from_prompt.py a diffusion model takes its place.
"""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from anyrast import blocks, camera, files

SIZE, RESOLUTION, BATCH = (12, 14, 12), (64, 64), 4
PROJECTION = camera.perspective(60, 1, 0.1, 2000)

ImageLoss = Callable[[Tensor, np.ndarray], Tensor]
"""Of RGB images [B, 3, H, W] and the view matrices that they were drawn with."""


def pictures_of(world: blocks.BlockMap) -> ImageLoss:
    draw = world.drawer()

    def loss(images: Tensor, views: np.ndarray) -> Tensor:
        targets = torch.from_numpy(draw(views, PROJECTION, RESOLUTION)).to(images.device).permute(0, 3, 1, 2) / 255
        return (images - targets).abs().mean()

    return loss


def train(
    image_loss: ImageLoss,
    steps: int,
    device: str,
    size: tuple[int, int, int] = SIZE,
    resolution: tuple[int, int] = RESOLUTION,
    batch: int = BATCH,
    rate: float = 0.3,
) -> blocks.BlockMap:
    grid = blocks.DifferentiableBlockGrid(size, device=device)
    # Decay keeps a material that was chosen while its block was still faint from being final.
    optimizer = torch.optim.AdamW([grid.material_logits], lr=rate, betas=(0.9, 0.95), eps=1e-12, weight_decay=0.2)
    optimizer.add_param_group({"params": [grid.occupancy_logits], "weight_decay": 0})
    rng = np.random.default_rng(0)
    for step in range(1, steps + 1):
        views = camera.orbit(rng.uniform(0, 360, batch), rng.uniform(-20, 70, batch), 3 * max(size), (0, size[1], 0))
        loss = image_loss(grid.render(views, PROJECTION, *resolution)[:, :3], views)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.4f}, {len(grid.to_map())} blocks")
    return grid.to_map()


def tower() -> blocks.BlockMap:
    grass, stone, plank, snow = map(blocks.material_name_to_index, ("Grass", "Stone", "Plank", "Snow"))
    cells = np.zeros(SIZE, int)
    cells[:, 0] = grass
    cells[4:8, 1:9, 4:8] = stone
    cells[2:10, 9:11, 2:10] = plank
    cells[2:10:7, 11:13, 2:10:7] = snow
    return blocks.BlockMap.from_grid(cells)


def save(world: blocks.BlockMap, name: str) -> None:
    blocks.save_map(f"{name}.json", world)
    files.write_image(f"{name}.png", world.render(*world.framing((512, 512)), (512, 512), samples=4)[0])
    print(f"Wrote {name}.json and {name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--output", default="tower", help="the name of the .json and .png files to write")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    save(train(pictures_of(tower()), arguments.steps, arguments.device), arguments.output)


if __name__ == "__main__":
    main()
