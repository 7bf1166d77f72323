"""Deform a sphere into a six-pointed star from silhouettes alone. Saves the start, the result and the target."""

import argparse
from collections.abc import Callable

import torch
from common import parse_options, random_cameras

import anyrast
from anyrast import camera, files, mesh

VIEWS_PER_STEP = 8


class Shape(torch.nn.Module):
    """A sphere whose vertices move smoothly: each parameter pulls a whole neighbourhood along."""

    faces: torch.Tensor
    start: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        sphere = mesh.icosphere(3)
        self.steps = mesh.LargeSteps(sphere.vertices, sphere.faces, stiffness=10)
        self.register_buffer("faces", torch.tensor(sphere.faces))
        self.register_buffer("start", 0.6 * torch.tensor(sphere.vertices))
        self.pull = torch.nn.Parameter(torch.zeros_like(self.start))

    def forward(self) -> torch.Tensor:
        return self.start + self.steps(self.pull)


def star() -> mesh.Mesh:
    ball = mesh.icosphere(4)
    reach = 0.4 + 0.6 * (ball.vertices**12).sum(1, keepdims=True)
    return mesh.Mesh(ball.vertices * reach, ball.faces)


def silhouettes(vertices: torch.Tensor, faces: torch.Tensor, cameras: torch.Tensor, size: int) -> torch.Tensor:
    pos = camera.project(vertices, cameras)
    fragments = anyrast.rasterize(pos, faces, (size, size))
    # The masks stay as they are, but now their edges pass gradients to the vertices.
    return anyrast.edge_gradients(fragments.mask[..., None].float(), fragments, pos, faces)


def target_silhouettes(options: argparse.Namespace) -> Callable[[torch.Tensor], torch.Tensor]:
    target = star()
    vertices, faces = (torch.tensor(array, device=options.device) for array in (target.vertices, target.faces))
    return lambda cameras: silhouettes(vertices, faces, cameras, options.size)


def train(model: torch.nn.Module, faces: torch.Tensor, options: argparse.Namespace, views: int, seed: int) -> None:
    """Fit the vertices that `model()` returns, on `views` new random cameras at each step."""
    target = target_silhouettes(options)
    generator = torch.Generator().manual_seed(seed)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.08)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for _ in range(options.steps):
        cameras = random_cameras(views, generator, options.device)
        optimizer.zero_grad()
        (silhouettes(model(), faces, cameras, options.size) - target(cameras)).square().mean().backward()
        optimizer.step()
        schedule.step()


@torch.no_grad()
def report(shape: Shape, options: argparse.Namespace) -> None:
    unseen_cameras = random_cameras(16, torch.Generator().manual_seed(1000), options.device)
    target = target_silhouettes(options)(unseen_cameras)
    meshes = []
    for name, vertices in ("before", shape.start), ("after", shape()):
        found = silhouettes(vertices, shape.faces, unseen_cameras, options.size)
        print(f"Overlap {name}: {(found * target).sum() / torch.maximum(found, target).sum():.3f}")
        meshes.append(mesh.Mesh(vertices, shape.faces))
    view, projection, size = camera.orbit(30, 20, 3.2), camera.perspective(40), (2 * options.size, 2 * options.size)
    files.write_grid(
        options.output, [anyrast.render(model, view, projection, size) for model in (*meshes, star())], columns=3
    )
    print(f"Wrote {options.output}")


def main() -> None:
    options = parse_options(__doc__, steps=600, size=192, output="shape.png")
    shape = Shape().to(options.device)
    train(shape, shape.faces, options, VIEWS_PER_STEP, seed=0)
    report(shape, options)


if __name__ == "__main__":
    main()
