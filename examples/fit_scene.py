"""Recover shape, PBR textures, light and cameras from pictures. Saves a GLB, and the start, result and truth."""

import torch
from common import parse_options
from known_scene import PROJECTION, KnownScene

import anyrast
from anyrast import camera, files, light, mesh

options = parse_options(__doc__, steps=1000, size=128, output="scene.png")
known, size = KnownScene(48, options.size, options.device), options.size

with torch.device(options.device):
    ball = mesh.sphere()
    start, faces, uv = 0.8 * torch.tensor(ball.vertices), torch.tensor(ball.faces), torch.tensor(ball.uv)
    pull, poses, log_sky = torch.zeros_like(start), torch.zeros(len(known.photos), 6), torch.zeros(16, 32, 3)
    color, finish = torch.full((size, 2 * size, 3), 0.5), torch.full((size // 2, size, 3), 0.5)
# As in glTF, `finish` has roughness in green and metallic in blue.
material = mesh.Material(texture=color, metallic_roughness_map=finish)
smooth = mesh.LargeSteps(start, faces)
rates = {pull: 0.02, poses: 0.004, log_sky: 0.1, color: 0.04, finish: 0.04}
groups = [{"params": tensor.requires_grad_(), "lr": rate} for tensor, rate in rates.items()]
optimizer = torch.optim.Adam(groups, betas=(0.9, 0.95))
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)


def scene() -> tuple[mesh.Mesh, torch.Tensor, torch.Tensor]:
    model = mesh.Mesh(start + smooth(pull), faces, uv, materials=(material,))
    return model, known.guessed_views @ camera.from_axis_angle(poses[:, :3], poses[:, 3:]), log_sky.exp()


before = known.report("before", *scene())
torch.manual_seed(0)
for _ in range(options.steps):
    (model, views, sky), batch = scene(), torch.randperm(len(poses), device=options.device)[:6]
    drawn = anyrast.render(model, views[batch], PROJECTION, (size, size), light=light.Environment(sky))
    optimizer.zero_grad()
    (drawn.color - known.photos[batch]).abs().mean().backward()
    optimizer.step()
    schedule.step()
    for picture in color, finish:
        picture.data.clamp_(0, 1)

after = known.report("after", *scene())
mesh.save(options.output.with_suffix(".glb"), scene()[0])
rows = [result.color[:6] for result in (before, after, known.truth)]
files.write_grid(options.output, rows, columns=6, background="white")
