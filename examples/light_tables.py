"""Makes python/anyrast/light/brdf_table.npy, the integrals of glTF's BRDF that shading looks up.

    python examples/light_tables.py python/anyrast/light/brdf_table.npy

Rows are roughness and columns the root of n.v, both from 0 to 1. The view is in the xz plane and the normal is z.
"""

import sys

import numpy as np

SIDE = 32
LEAST_FACING = 1e-4
# A mirror's lobe is a point, so the first row is fitted to a lobe that is merely sharp.
LEAST_ALPHA = 1e-3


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


def round_lobe(cosine: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The lobe of an environment's levels, not normalized."""
    cosine = cosine.clip(0)
    return cosine / (((2 - alpha) * cosine + alpha) * (alpha**2 + (1 - alpha**2) * (1 - cosine) / 2) ** 2)


def round_lobe_integral(alpha: np.ndarray) -> np.ndarray:
    share = lattice(64)[0]
    cosine = 1 - 2 * alpha**2 * share / (1 + alpha**2 - share * (1 - alpha**2))
    lobe = cosine / ((2 - alpha) * cosine + alpha)
    return lobe.mean(-1, keepdims=True) * 4 * np.pi / (alpha**2 * (1 + alpha**2))


def fit_round_lobe(facing: np.ndarray, alpha: float) -> np.ndarray:
    """The tilt and the width [views, 2] with the largest overlap with the true lobe, by Bhattacharyya's measure."""
    light, weight, density, _ = specular_lobe(facing, alpha, 1024)
    share = np.sqrt(weight / density)

    def overlap(guess: np.ndarray) -> np.ndarray:
        tilt, width = guess[:, :1] * alpha, np.minimum(alpha * np.exp(guess[:, 1:]), 1)
        x, z = -(1 - tilt) * np.sqrt(1 - facing**2), (1 - tilt) * facing + tilt
        lobe = round_lobe((x * light[0] + z * light[2]) / np.hypot(x, z), width) / round_lobe_integral(width)
        return (share * np.sqrt(lobe)).mean(-1)

    # Near the normal every tilt is alike, so the search starts from Lagarde's ("Moving Frostbite to PBR", 2014).
    best = np.tile([(1 - (1 - alpha) * (np.sqrt(1 - alpha) + alpha)) / alpha, -0.01], (len(facing), 1))
    score = overlap(best)
    for step in 0.5 * 0.75 ** np.arange(20):
        for move in step * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
            trial = overlap(best + move)
            best[trial > score + 1e-7] += move
            score = np.where(trial > score + 1e-7, trial, score)
    best[-1, 0] = best[-2, 0]
    return np.stack([(best[:, 0] * alpha).clip(0, 1), np.exp(best[:, 1]).clip(0, 1 / alpha)], -1)


def specular_row(facing: np.ndarray, roughness: float) -> np.ndarray:
    """The lobe's parts that f0 tints and does not tint, and the round lobe's tilt and width."""
    alpha = max(roughness**2, LEAST_ALPHA)
    _, weight, _, eye_half = specular_lobe(facing, alpha if roughness > 0 else 1e-7, 8192)
    schlick = (1 - eye_half) ** 5
    return np.column_stack(
        [(weight * (1 - schlick)).mean(-1), (weight * schlick).mean(-1), fit_round_lobe(facing, alpha)]
    )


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
    return np.float32([[row(facing, roughness) for roughness in steps] for row in (specular_row, diffuse_row)])


if __name__ == "__main__":
    np.save(sys.argv[1], brdf_table())
