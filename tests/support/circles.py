"""A plain float64 circle renderer, and pictures to fit."""

import numpy as np


def random_circles(rng, count, width, height, radii=(1, 30)):
    low = [-width / 4, -height / 4, radii[0], 0, 0, 0, 1 / 255]
    high = [1.25 * width, 1.25 * height, radii[1], 1, 1, 1, 1]
    return rng.uniform(low, high, (count, 7))


def hard_coverage(x, y, radius, width, height):
    x, y, radius = (int(value * 65536 + np.copysign(0.5, value)) for value in (x, y, radius))
    rows, columns = np.ogrid[:height, :width]
    return (columns * 65536 - x) ** 2 + (rows * 65536 - y) ** 2 <= radius**2


def area_coverage(x, y, radius, width, height, samples=16):
    rows, columns = np.ogrid[: height * samples, : width * samples]
    inside = ((columns + 0.5) / samples - 0.5 - x) ** 2 + ((rows + 0.5) / samples - 0.5 - y) ** 2 <= radius**2
    return inside.reshape(height, samples, width, samples).mean((1, 3))


def reference_render(circles, canvas, coverage=hard_coverage):
    """Porter-Duff "over", rounded to bytes after each circle."""
    picture = canvas.astype(np.float64)
    height, width = canvas.shape[:2]
    for x, y, radius, *color, opacity in np.reshape(circles, (-1, 7)):
        alpha = opacity * coverage(x, y, radius, width, height)[..., None]
        kept = picture[..., 3:] / 255 * (1 - alpha)
        mixed = (255 * np.array(color) * alpha + picture[..., :3] * kept) / np.maximum(alpha + kept, 1e-300)
        picture = np.where(alpha > 0, np.floor(np.dstack([mixed, 255 * (alpha + kept)]) + 0.5), picture)
    return picture.astype(np.uint8)


def plain(width, height, color=(255, 255, 255, 255)):
    return np.full((height, width, 4), color, np.uint8)


def gap(first, second):
    return np.abs(first.astype(int) - second.astype(int))


def cost(first, second):
    return np.mean(gap(first[..., :3], second[..., :3]) ** 2)


def psnr(first, second):
    return 10 * np.log10(255**2 / cost(first, second))


def scenery(width=48, height=40):
    """Gradients, a straight edge and a bright spot, with no symmetry. RGB bytes."""
    v, u = np.meshgrid((np.arange(height) + 0.5) / height, (np.arange(width) + 0.5) / width, indexing="ij")
    sky = np.dstack([0.2 + 0.5 * v, 0.4 + 0.3 * u, 0.9 - 0.3 * v])
    ground = np.dstack([0.1 + 0.4 * u, 0.35 + 0.2 * np.sin(14 * u), 0.1 * v])
    picture = np.where((v > 0.75 - 0.3 * u)[..., None], ground, sky)
    picture[(abs(u - 0.25) < 0.1) & (abs(v - 0.25) < 0.12)] = 1, 0.9, 0.2
    return (picture * 255 + 0.5).astype(np.uint8)
