"""Recover the rotation and position of a cube from one picture. Saves the start, the result and the target."""

import math

import torch
from common import parse_options, save_row

import anyrast
from anyrast import camera, mesh


def main() -> None:
    options = parse_options(__doc__, steps=400, size=256, output="pose.png")
    cube = mesh.cube()
    vertices = torch.tensor(cube.vertices, device=options.device)
    faces = torch.tensor(cube.faces, device=options.device)
    colors = vertices * 0.5 + 0.5
    matrix = camera.perspective(40) @ camera.look_at((0, 0, 7))

    def render(pose: torch.Tensor) -> torch.Tensor:
        pos = camera.project(vertices, matrix @ camera.from_axis_angle(pose[:3], pose[3:]))
        fragments = anyrast.rasterize(pos, faces, (options.size, options.size))
        # On black the outline would outweigh the colours, and a cube's outline fits several wrong poses.
        image = torch.where(fragments.mask[..., None], anyrast.interpolate(colors, fragments, faces), 0.5)
        # Without this, nothing would tell the outline where to move.
        return anyrast.antialias(image, fragments, pos, faces)

    true_pose = torch.tensor([0.6, -0.8, 0.3, 0.3, -0.2, 0.4], device=options.device)
    pose = torch.tensor([0.0, 0.1, -0.3, -0.4, 0.3, -0.5], device=options.device, requires_grad=True)
    target, start = render(true_pose), render(pose.detach())

    optimizer = torch.optim.Adam([pose], lr=0.08, betas=(0.8, 0.9))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for _ in range(options.steps):
        optimizer.zero_grad()
        (render(pose) - target).square().mean().backward()
        optimizer.step()
        schedule.step()

    found = pose.detach()
    # Two rotation matrices an angle apart differ by sqrt(8) * sin(angle / 2).
    chord = (camera.from_axis_angle(found[:3]) - camera.from_axis_angle(true_pose[:3])).norm().item()
    print(f"Rotation error: {math.degrees(2 * math.asin(chord / 8**0.5)):.3f} degrees")
    print(f"Position error: {(found[3:] - true_pose[3:]).norm():.4f}")
    save_row(options.output, [start, render(found), target])


if __name__ == "__main__":
    main()
