"""Pictures of meshes whose true colours are known, and what a baked texture shows of them."""

import numpy as np

import anyrast
from anyrast import camera
from anyrast.bake import Picture

SIDES = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
BACKGROUND = (1.0, 0.0, 1.0)


def waves(points, _faces=None):
    """A smooth colour for each point in space."""
    return 0.5 + 0.4 * np.sin(points @ [[5, 1, -2], [2, -4, 1], [-1, 3, 4]] + [0, 1, 2])


def cameras(angles=SIDES, projection=None, distance=4):
    projection = camera.orthographic(2.6) if projection is None else projection
    return [projection @ camera.orbit(azimuth, elevation, distance) for azimuth, elevation in angles]


def photograph(mesh, matrix, paint=waves, resolution=(256, 256), samples=1, background=BACKGROUND):
    """`paint(points, faces)` gives the colours. With several `samples` a side, outlines are antialiased."""
    height, width = resolution
    clip = camera.project(mesh.vertices, matrix)
    fragments = anyrast.rasterize(clip, mesh.faces, (height * samples, width * samples), backend="cpu")
    points = anyrast.interpolate(mesh.vertices, fragments, mesh.faces, backend="cpu")
    image = np.where(fragments.mask[..., None], paint(points, fragments.triangle), background)
    return Picture(image.reshape(height, samples, width, samples, 3).mean((1, 3)), matrix)


def look_up(texture, uv):
    """Bilinear filtering of a texture that repeats."""
    size = len(texture)
    place = uv.astype(float) * size - 0.5
    (x, y), (fx, fy) = np.floor(place).astype(int).T, (place % 1).T[..., None]
    rows = [(1 - fx) * texture[row % size, x % size] + fx * texture[row % size, (x + 1) % size] for row in (y, y + 1)]
    return (1 - fy) * rows[0] + fy * rows[1]


class Probes:
    """Points spread evenly over a baked mesh, with the colours that it has there."""

    def __init__(self, baked, count=20_000):
        mesh, rng = baked.mesh, np.random.default_rng(0)
        a, b, c = mesh.vertices[mesh.faces.T].astype(float)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1)
        self.faces = rng.choice(len(areas), count, p=areas / areas.sum())
        weights = rng.dirichlet(np.ones(3), count)[..., None]
        self.points, uv = ((values[mesh.faces[self.faces]] * weights).sum(1) for values in (mesh.vertices, mesh.uv))
        self.colors = look_up(baked.texture / 255, uv)
        self.seen = look_up(baked.seen[..., None], uv)[:, 0] > 0.999

    def errors(self, paint=waves):
        return np.abs(self.colors - paint(self.points, self.faces)).max(1)

    def psnr(self, paint=waves):
        return -10 * np.log10(np.square(self.colors - paint(self.points, self.faces)).mean())
