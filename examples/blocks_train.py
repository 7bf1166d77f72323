"""Grows a build from an empty grid by descent on an image loss, and saves it as a map for the editor.

    python examples/blocks_train.py [--steps 200] [--output tower]

The loss here compares with pictures of a tower. `score_distillation` shows how a diffusion model takes its place.
"""

import argparse
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from anyrast import blocks, camera, files

SIZE, RESOLUTION, BATCH = (12, 14, 12), (64, 64), 4
PROJECTION = camera.perspective(60, 1, 0.1, 500)

ImageLoss = Callable[[Tensor, np.ndarray], Tensor]
"""Of RGB images [B, 3, H, W] and the view matrices that they were drawn with."""


def pictures_of(world: blocks.BlockMap) -> ImageLoss:
    draw = world.drawer()

    def loss(images: Tensor, views: np.ndarray) -> Tensor:
        targets = torch.from_numpy(draw(views, PROJECTION, RESOLUTION)).to(images.device).permute(0, 3, 1, 2) / 255
        return (images - targets).abs().mean()

    return loss


def score_distillation(predict_noise: Callable[[Tensor, Tensor], Tensor]) -> ImageLoss:
    """The loss of DreamFusion. `predict_noise(noisy, alpha_bar)` is a frozen diffusion model with its prompt.

    For a latent model, encode the images first, with gradients.
    """

    def loss(images: Tensor, views: np.ndarray) -> Tensor:
        clean = 2 * images - 1
        with torch.no_grad():
            noise, alpha_bar = torch.randn_like(clean), torch.empty_like(clean[:, :1, :1, :1]).uniform_(0.02, 0.98)
            noisy = alpha_bar.sqrt() * clean + (1 - alpha_bar).sqrt() * noise
            direction = (1 - alpha_bar) * (predict_noise(noisy, alpha_bar) - noise)
        return (direction * clean).mean()

    return loss


def train(image_loss: ImageLoss, steps: int, device: str) -> blocks.BlockMap:
    grid = blocks.DifferentiableBlockGrid(SIZE, device=device)
    # Decay keeps a material that was chosen while its block was still faint from being final.
    optimizer = torch.optim.AdamW([grid.material_logits], lr=0.3, betas=(0.9, 0.95), eps=1e-12, weight_decay=0.2)
    optimizer.add_param_group({"params": [grid.occupancy_logits], "weight_decay": 0})
    rng = np.random.default_rng(0)
    for step in range(1, steps + 1):
        views = camera.orbit(rng.uniform(0, 360, BATCH), rng.uniform(-20, 70, BATCH), 42, (0, SIZE[1], 0))
        loss = image_loss(grid.render(views, PROJECTION, *RESOLUTION)[:, :3], views)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--output", default="tower", help="the name of the .json and .png files to write")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()

    # To build from a prompt, pass score_distillation(your_model) here.
    world = train(pictures_of(tower()), arguments.steps, arguments.device)
    blocks.save_map(f"{arguments.output}.json", world)
    files.write_image(f"{arguments.output}.png", world.render(*world.framing((512, 512)), (512, 512), samples=4)[0])
    print(f"Wrote {arguments.output}.json and {arguments.output}.png")


if __name__ == "__main__":
    main()
