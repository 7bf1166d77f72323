"""Recover a sphere's texture from pictures taken all around it. Saves the result and the true texture."""

from dataclasses import replace

import torch
from common import parse_options, random_views, save_row

import anyrast
from anyrast import camera, mesh

VIEWS_PER_STEP = 4


def true_texture(height: int, device: str) -> torch.Tensor:
    """Dots on a rainbow, [height, 2 * height, 3]."""
    v, u = torch.meshgrid(*(torch.arange(side, device=device) / side for side in (height, 2 * height)), indexing="ij")
    rainbow = 0.55 + 0.4 * torch.cos(2 * torch.pi * (u[..., None] + torch.arange(3, device=device) / 3))
    dots = torch.hypot(12 * u % 1 - 0.5, 6 * v % 1 - 0.5) < 0.3
    return torch.where(dots[..., None], v[..., None], rainbow)


def main() -> None:
    options = parse_options(__doc__, steps=500, size=256, output="texture.png")
    sphere = mesh.sphere()
    truth = true_texture(options.size // 2, options.device)
    texture = torch.full_like(truth, 0.5, requires_grad=True)
    models = [anyrast.prepare(replace(sphere, materials=(mesh.Material(texture=each),))) for each in (texture, truth)]
    projection, size = camera.perspective(40), (options.size, options.size)

    generator = torch.Generator().manual_seed(0)
    optimizer = torch.optim.Adam([texture], lr=0.06)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for _ in range(options.steps):
        views = random_views(VIEWS_PER_STEP, generator)
        # Through the mip levels, a pixel's gradient reaches every texel that it covers.
        image, target = (anyrast.render(model, views, projection, size, light=None, samples=1) for model in models)
        optimizer.zero_grad()
        (image.color - target.color).square().sum().backward()
        optimizer.step()
        schedule.step()

    # Rows near the poles cover little of the sphere, and count for as little.
    area = torch.sin((torch.arange(len(truth), device=options.device) + 0.5) / len(truth) * torch.pi)
    error = ((texture.detach() - truth).square().mean((1, 2)) * area).sum() / area.sum()
    print(f"PSNR over the surface: {-10 * error.log10():.1f} dB")
    save_row(options.output, [texture, truth])


if __name__ == "__main__":
    main()
