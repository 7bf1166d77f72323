"""glTF's BRDF (Appendix B of its specification) in float64, and its integral over a lat-long picture by Monte Carlo.

Nothing here uses anyrast. Vectors have their three components last.
"""

from typing import NamedTuple

import numpy as np

DIELECTRIC_F0 = 0.04


def dot(a, b):
    return np.einsum("...i,...i->...", a, b)[..., None]


def unit(vectors):
    return vectors / np.sqrt(dot(vectors, vectors))


def ggx(normal_half, alpha):
    return alpha**2 / (np.pi * (normal_half**2 * (alpha**2 - 1) + 1) ** 2)


class Lobes(NamedTuple):
    """The terms of the BRDF times the cosine, or their integrals, split by Schlick's weight s = (1 - v.h)^5."""

    specular: np.ndarray
    specular_schlick: np.ndarray
    diffuse: np.ndarray
    diffuse_schlick: np.ndarray


def lobes(normal, to_eye, to_light, roughness):
    alpha, half = roughness**2, unit(to_eye + to_light)
    eye, light = dot(normal, to_eye), dot(normal, to_light).clip(0)
    roots = [np.sqrt(alpha**2 + (1 - alpha**2) * cosine**2) for cosine in (eye, light)]
    specular = ggx(dot(normal, half), alpha) * light / (2 * (light * roots[0] + eye * roots[1]))
    schlick = (1 - abs(dot(to_eye, half))) ** 5
    return Lobes(specular, specular * schlick, light / np.pi, light / np.pi * schlick)


def reflected(light, base, metallic, furnace=None):
    """Appendix B. With `furnace`, the `Lobes` under white light, energy is conserved as in Khronos's viewer."""

    def specular(of, f0):
        once = f0 * of.specular + (1 - f0) * of.specular_schlick
        if furnace is None:
            return once
        lost, mean_fresnel = 1 - furnace.specular, f0 + (1 - f0) / 21
        return once + once * lost * mean_fresnel / (1 - lost * mean_fresnel)

    if furnace is None:
        diffuse = (1 - DIELECTRIC_F0) * (light.diffuse - light.diffuse_schlick)
    else:
        diffuse = (1 - specular(furnace, DIELECTRIC_F0)) * light.diffuse
    return (1 - metallic) * (base * diffuse + specular(light, DIELECTRIC_F0)) + metallic * specular(light, base)


def lat_long_directions(u, v):
    polar, turn = np.pi * v, 2 * np.pi * (u - 0.5)
    return np.stack(np.broadcast_arrays(np.sin(polar) * np.cos(turn), np.cos(polar), np.sin(polar) * np.sin(turn)), -1)


def pixel_directions(height, width):
    return lat_long_directions((np.arange(width) + 0.5) / width, (np.arange(height)[:, None] + 0.5) / height)


def pixel_of(directions, height, width):
    x, y, z = np.moveaxis(directions, -1, 0)
    row = np.minimum((np.arccos(y.clip(-1, 1)) / np.pi * height).astype(int), height - 1)
    return row * width + ((np.arctan2(z, x) / (2 * np.pi) + 0.5) * width).astype(int) % width


def cube_directions(side):
    """Of each texel's centre, in OpenGL's layout, and not of unit length."""
    v, u = np.meshgrid(*[(np.arange(side) + 0.5) * 2 / side - 1] * 2, indexing="ij")
    one = np.ones_like(u)
    faces = [(one, -v, -u), (-one, -v, u), (u, one, v), (u, -one, -v), (u, -v, one), (-u, -v, -one)]
    return np.moveaxis(np.array(faces), 1, -1)


def _stratified(random, count):
    index = np.arange(count)
    return (index + random.random()) / count, (index * (np.sqrt(5) - 1) / 2 + random.random()) % 1


def _around(normal, cosine, turn):
    first = unit(np.cross(normal, [0.0, 1, 0] if abs(normal[1]) < 0.9 else [1.0, 0, 0]))
    across = np.cos(2 * np.pi * turn)[:, None] * first + np.sin(2 * np.pi * turn)[:, None] * np.cross(normal, first)
    return cosine[:, None] * normal + np.sqrt(1 - cosine**2)[:, None] * across


def integrate(picture, normals, to_eyes, roughness, samples=1024, seed=0):
    """The `Lobes` [points, 3] under a picture of flat pixels, and [points, 1] under white light.

    GGX, the cosine and the picture's brightness each give `samples` directions, under Veach's balance heuristic.
    """
    random, alpha = np.random.default_rng(seed), max(roughness, 0.01) ** 2
    height, width, _ = picture.shape
    radiance, edges = np.float64(picture).reshape(-1, 3), np.cos(np.linspace(0, np.pi, height + 1))
    areas = np.repeat(-np.diff(edges) * 2 * np.pi / width, width)
    brightness = radiance.sum(-1) / (radiance.sum(-1) @ areas)
    cumulative = np.cumsum(brightness * areas)
    lit, white = [], []
    for normal, to_eye in zip(normals, to_eyes, strict=True):
        share, turn = _stratified(random, samples)
        half = _around(normal, np.sqrt((1 - share) / (1 + (alpha**2 - 1) * share)), turn)
        row, column = np.divmod(np.searchsorted(cumulative, share * cumulative[-1]), width)
        heights = edges[row] + (edges[row + 1] - edges[row]) * random.random(samples)
        by_brightness = lat_long_directions((column + turn) / width, np.arccos(heights) / np.pi)
        by_ggx, by_cosine = 2 * dot(half, to_eye) * half - to_eye, _around(normal, np.sqrt(share), turn)
        to_light = np.concatenate([by_ggx, by_cosine, by_brightness])
        pixel, half = pixel_of(to_light, height, width), unit(to_light + to_eye)
        density = ggx(dot(half, normal), alpha) * abs(dot(half, normal)) / (4 * dot(half, to_eye))
        density = samples * (density + dot(to_light, normal).clip(0) / np.pi)
        terms = np.concatenate(lobes(normal, to_eye, to_light, np.sqrt(alpha)), -1)
        lit.append((terms / (density + samples * brightness[pixel, None])).T @ radiance[pixel])
        white.append((terms / density)[: 2 * samples].sum(0)[:, None])
    return Lobes(*np.swapaxes(lit, 0, 1)), Lobes(*np.swapaxes(white, 0, 1))


def displayed(linear):
    """Clipped and encoded as sRGB."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def psnr(found, expected):
    """Of linear colours, as they are displayed."""
    return -10 * np.log10(np.mean((displayed(found) - displayed(expected)) ** 2))
