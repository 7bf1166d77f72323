"""The scene that fit_scene.py recovers, and how far a result is from it."""

import torch
from common import random_views
from torch import Tensor

import anyrast
from anyrast import camera, light, mesh

PROJECTION = camera.perspective(36)


def radius(directions: Tensor) -> Tensor:
    x, y, z = directions.unbind(-1)
    return (0.62 + 0.3 * (x**6 + y**6 + z**6) + 0.5 * x * y * z)[..., None]


def lat_long(height: int) -> tuple[Tensor, Tensor]:
    """The angles from the pole and around it, at the centres of the pixels [height, 2 * height, 1]."""
    angles = (torch.arange(2 * height) + 0.5) * torch.pi / height
    polar, around = torch.meshgrid(angles[:height], angles, indexing="ij")
    return polar[..., None], around[..., None]


def sky(height: int) -> Tensor:
    """Blue above and brown below, with a warm lamp and a cool one."""
    polar, around = lat_long(height)
    picture = torch.lerp(torch.tensor([0.25, 0.2, 0.15]), torch.tensor([0.5, 0.6, 0.8]), (1 + polar.cos()) / 2)
    for down, along, color in (0.9, 2.0, (9, 8, 6)), (1.9, 5.0, (3, 4, 5)):
        cosine = (
            polar.cos() * torch.tensor(down).cos() + polar.sin() * torch.tensor(down).sin() * (around - along).cos()
        )
        picture = picture + torch.tensor(color) * (14 * (cosine - 1)).exp()
    return picture


class KnownScene:
    """A painted ball with six horns and bands of gold. `photos` show it from cameras that `guessed_views` are near."""

    def __init__(self, count: int, size: int, device: str) -> None:
        polar, around = lat_long(128)
        paint = 0.55 + 0.3 * torch.cos(around + 2 * polar + torch.tensor([0, 2.1, 4.2]))
        paint = torch.where((6 * around).sin() * (8 * polar).sin() > 0.6, 0.35 * paint, paint)
        gold = (5 * polar + around.sin()).sin() < -0.5
        finish = torch.where(gold, torch.tensor([0, 0.3, 1]), torch.tensor([0, 0.7, 0]))
        maps = [picture.to(device) for picture in (torch.where(gold, torch.tensor([1, 0.85, 0.5]), paint), finish)]
        material = mesh.Material(texture=maps[0], metallic_roughness_map=maps[1])
        ball = mesh.sphere(128, 64)
        directions = torch.tensor(ball.vertices, device=device)
        self.model = mesh.Mesh(directions * radius(directions), ball.faces, ball.uv, materials=(material,))

        generator = torch.Generator().manual_seed(0)
        self.views, self.sky = random_views(count, generator).to(device), sky(16).to(device)
        turns, moves = 0.04 * torch.randn(2, count, 3, generator=generator).to(device)
        self.guessed_views = self.views @ camera.from_axis_angle(turns, moves)
        self.truth = self.draw(self.model, self.views, self.sky, size)
        self.photos = self.truth.color

    @staticmethod
    def draw(model: mesh.Mesh, views: Tensor, sky: Tensor, size: int) -> anyrast.Rendered:
        outputs = "color", "base_color", "metallic_roughness"
        return anyrast.render(model, views, PROJECTION, (size, size), light=light.Environment(sky), outputs=outputs)

    @torch.no_grad()
    def report(self, when: str, model: mesh.Mesh, views: Tensor, sky: Tensor) -> anyrast.Rendered:
        """Pictures fix a scene only up to a turn, a move and a scale, so these are first matched by the cameras."""
        left, _, right = torch.linalg.svd((self.views[:, :3, :3].mT @ views[:, :3, :3]).sum(0))
        turn = left @ right
        eyes, true_eyes = views.inverse()[:, :3, 3] @ turn.T, self.views.inverse()[:, :3, 3]
        scale = (true_eyes.var(0).sum() / eyes.var(0).sum()).sqrt()
        shift = (true_eyes - scale * eyes).mean(0)
        points = scale * torch.as_tensor(model.vertices) @ turn.T + shift
        distances = points.norm(dim=1, keepdim=True)
        # Two rotation matrices an angle apart differ by sqrt(8) * sin(angle / 2).
        chords = (views[:, :3, :3] @ turn.T - self.views[:, :3, :3]).norm(dim=(1, 2))

        found = self.draw(model, views, sky, self.photos.shape[1])
        inside = (found.color[..., 3] == 1) & (self.photos[..., 3] == 1)
        finish = (found.metallic_roughness - self.truth.metallic_roughness)[inside].abs().mean(0)
        area = lat_long(len(sky))[0].sin().to(sky)
        errors = {
            "Picture": (found.color - self.photos).square().mean().sqrt(),
            "Shape": (distances - radius(points / distances)).abs().mean(),
            "Base colour": (found.base_color - self.truth.base_color)[inside].abs().mean(),
            "Metallic": finish[0],
            "Roughness": finish[1],
            "Light": (area * (sky - self.sky).abs()).sum() / (area * self.sky).sum(),
            "Camera angle": (2 * (chords / 8**0.5).asin()).rad2deg().mean(),
            "Camera position": (scale * eyes + shift - true_eyes).norm(dim=1).mean(),
        }
        for name, error in errors.items():
            print(f"{name} error {when}: {error:.4f}")
        return found
