"""Makes python/anyrast/light/brdf_table.npy, the integrals of glTF's BRDF that shading looks up.

    python examples/light_tables.py python/anyrast/light/brdf_table.npy

src/kernels/light/params.h lists its planes. Rows are roughness and columns the root of n.v, both from 0 to 1.
The view is in the xz plane and the normal is z.
"""

import sys

import numpy as np
import torch
from torch import Tensor

SIDE = 32
LEAST_FACING = 1e-4
DEGREE = 5
# Below this roughness, or root of n.v, lobes keep their shape.
LEAST_FITTED = 0.1
# How much the first lobe's fit counts by itself, beside that of all three.
DIELECTRIC_WEIGHT = 0.2
# The squared error counts this times alpha^2. The overlap sees tails, but would put a false glint in a rough highlight.
SQUARES_WEIGHT = 1.5


def lattice(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spread points of the unit square."""
    index = np.arange(count) + 0.5
    return index / count, index * (np.sqrt(5) - 1) / 2 % 1


def specular_lobe(facing: np.ndarray, alpha: float, count: int) -> tuple[np.ndarray, ...]:
    """Directions of light [3, views, count] by visible normals, with their weights, densities and v.h.

    Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps", 2023.
    """
    height, turn = lattice(count)
    eye = np.stack([np.sqrt(1 - facing**2), 0 * facing, facing])
    stretch = np.array([alpha, alpha, 1])[:, None, None]
    eye_root = np.linalg.norm(eye * stretch, axis=0)
    z = (1 - height) * (1 + facing / eye_root) - facing / eye_root
    ring = np.sqrt(1 - z**2)
    half = np.stack([ring * np.cos(2 * np.pi * turn), ring * np.sin(2 * np.pi * turn), z]) + eye * stretch / eye_root
    half = half * stretch / np.linalg.norm(half * stretch, axis=0)
    eye_half = (eye * half).sum(0)
    light = 2 * eye_half * half - eye
    cosine = light[2].clip(0)
    weight = (
        cosine * (facing + eye_root) / (cosine * eye_root + facing * np.sqrt(alpha**2 + (1 - alpha**2) * cosine**2))
    )
    ggx = alpha**2 / (np.pi * (alpha**2 + (1 - alpha**2) * (1 - half[2] ** 2)) ** 2)
    return light, weight, ggx / (2 * (facing + eye_root)), eye_half


def level_integrals(levels: int) -> Tensor:
    """Of `level_lobe` over the sphere, by sampling GGX's factor exactly."""
    alpha, share = 0.5 ** np.arange(levels)[:, None], lattice(1024)[0]
    cosine = 1 - 2 * alpha**2 * share / (1 + alpha**2 - share * (1 - alpha**2))
    lobe = cosine / ((2 - alpha) * cosine + alpha) * 4 * np.pi / (alpha**2 * (1 + alpha**2))
    return torch.tensor(lobe.mean(-1)).float()


LEVEL_INTEGRALS = level_integrals(16)


def level_lobe(cosine: Tensor, level: Tensor) -> Tensor:
    """What an environment's level is filtered with."""
    alpha = 0.5**level
    ggx = (alpha**2 + (1 - alpha**2) * (1 - cosine) / 2) ** -2
    return ggx * cosine / ((2 - alpha) * cosine + alpha) / LEVEL_INTEGRALS[level.long()]


def round_lobe(light: Tensor, facing: Tensor, tilt: Tensor, alpha: Tensor) -> Tensor:
    """As `lobe_radiance` in src/kernels/light/environment.h blends it from two levels."""
    x, z = (tilt - 1) * (1 - facing**2).sqrt(), (1 - tilt) * facing + tilt
    cosine = ((x * light[0] + z * light[2]) / torch.hypot(x, z)).clamp(0, 1)
    level = (-alpha.log2()).floor().detach()
    return torch.lerp(level_lobe(cosine, level), level_lobe(cosine, level + 1), 0.5**level / alpha - 1)


def fitted_lobes(coefficients: Tensor, steps: np.ndarray, roughness: np.ndarray) -> list[Tensor]:
    """Tilt and width, metal's two shares, and the second tilt and width, each [roughness, steps, 1].

    They follow polynomials, so that they are smooth. The constants are only where the search starts.
    """
    rows, columns = (
        torch.tensor(np.polynomial.chebyshev.chebvander(2 * x - 1, DEGREE)).float()
        for x in (roughness.clip(LEAST_FITTED), steps)
    )
    tilt, sharpness, second, diffuse, second_tilt, second_sharpness = (rows @ coefficients @ columns.T)[..., None]
    alpha = torch.tensor(roughness**2).float()[:, None, None]

    def width(exponent: Tensor) -> Tensor:
        return 1 / (alpha + (1 - 0.99 * alpha) * exponent.exp())

    diffuse = torch.sigmoid(2 * diffuse - 1) * 4 * alpha / (1 + 3 * alpha)
    second = torch.sigmoid(second - 0.7) * (1 - diffuse)
    first_lobe = [(tilt + 1) * alpha, width(sharpness)]
    return [*first_lobe, second, diffuse, (second_tilt - 0.3) * alpha, width(second_sharpness + 1)]


def fit() -> Tensor:
    """The coefficients whose lobes overlap the true ones most, by Bhattacharyya's measure."""
    nodes = (1 - np.cos(np.pi * (np.arange(14) + 0.5) / 14)) / 2
    steps = roughness = LEAST_FITTED + (1 - LEAST_FITTED) * nodes
    samples = [specular_lobe(steps[:, None] ** 2, each**2, 512)[:3] for each in roughness]
    light, weight, density = (torch.tensor(np.stack(part, -3)).float() for part in zip(*samples, strict=True))
    truth = weight * density / weight.mean(-1, keepdim=True)
    share = truth.sqrt() / density
    facing, alpha = torch.tensor(steps**2).float()[:, None], torch.tensor(roughness**2).float()[:, None, None]
    coefficients = torch.zeros(6, DEGREE + 1, DEGREE + 1, requires_grad=True)
    optimizer = torch.optim.Adam([coefficients], 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 400)
    for _ in range(schedule.T_max):
        tilt, width, second, diffuse, second_tilt, second_width = fitted_lobes(coefficients, steps, roughness)
        first = round_lobe(light, facing, tilt, alpha * width)
        metal = (1 - second - diffuse) * first + second * round_lobe(light, facing, second_tilt, alpha * second_width)
        metal = metal + diffuse * light[2].clamp(0) / np.pi
        overlap = share * ((metal + 1e-9).sqrt() + DIELECTRIC_WEIGHT * (first + 1e-9).sqrt())
        error = (metal - truth) ** 2 / density / (truth**2 / density).mean(-1, keepdim=True)
        optimizer.zero_grad()
        (SQUARES_WEIGHT * alpha**2 * error - overlap).mean().backward()
        optimizer.step()
        schedule.step()
    return coefficients.detach()


def albedo_row(facing: np.ndarray, roughness: float) -> np.ndarray:
    """The parts of the specular lobe's albedo that f0 tints and does not tint."""
    _, weight, _, eye_half = specular_lobe(facing, max(roughness**2, 1e-7), 8192)
    schlick = (1 - eye_half) ** 5
    return np.column_stack([(weight * (1 - schlick)).mean(-1), (weight * schlick).mean(-1)])


def diffuse_row(facing: np.ndarray, roughness: float) -> np.ndarray:
    """The albedo of a white sheen, and the mean of 1 - (1 - v.h)^5 over the diffuse lobe.

    The sheen is that of KHR_materials_sheen with Ashikhmin's visibility, which needs a roughness of 0.07 or more.
    """
    cosine, turn = lattice(8192)
    eye_half = np.sqrt(
        (1 + facing * cosine + np.sqrt((1 - facing**2) * (1 - cosine**2)) * np.cos(2 * np.pi * turn)) / 2
    )
    sine2 = (1 - ((facing + cosine) / (2 * eye_half)) ** 2).clip(0)
    power = 1 / max(roughness, 0.07) ** 2
    sheen = (2 + power) * sine2 ** (power / 2) * cosine / (4 * (cosine + facing - cosine * facing))
    diffuse = (2 * cosine * (1 - (1 - eye_half) ** 5)).mean(-1)
    return np.column_stack([sheen.mean(-1).clip(0, 1), diffuse, 0 * diffuse, 0 * diffuse])


def brdf_table() -> np.ndarray:
    steps = np.linspace(0, 1, SIDE)
    facing = np.maximum(steps**2, LEAST_FACING)[:, None]
    albedo, diffuse = ([row(facing, roughness) for roughness in steps] for row in (albedo_row, diffuse_row))
    lobes = torch.cat(fitted_lobes(fit(), steps.clip(LEAST_FITTED), steps), -1).numpy()
    return np.array([np.dstack([albedo, lobes[..., :2]]), lobes[..., 2:], diffuse], np.float32)


if __name__ == "__main__":
    np.save(sys.argv[1], brdf_table())
