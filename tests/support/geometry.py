"""Small scenes in clip space."""

import numpy as np

QUAD = np.array([[-1, -1, 0, 1], [1, -1, 0, 1], [1, 1, 0, 1], [-1, 1, 0, 1]], np.float32)
QUAD_FACES = np.array([[0, 1, 2], [0, 2, 3]], np.int32)


def perspective(points, near=0.5, far=6.0):
    """Clip space for points (x, y, distance in front of the camera)."""
    x, y, w = np.asarray(points, np.float64).T
    return np.stack([x, y, (w * (far + near) - 2 * far * near) / (far - near), w], -1).astype(np.float32)


def soup(seed, count=24, size=1.5, distances=(1.5, 4.5), stretch=1.0):
    """Unconnected triangles that cut through each other."""
    rng = np.random.default_rng(seed)
    centres = np.concatenate([rng.uniform(-2, 2, (count, 1, 2)), rng.uniform(*distances, (count, 1, 1))], -1)
    points = centres + rng.uniform(-1, 1, (count, 3, 3)) * np.reshape(size, (-1, 1, 1)) * [stretch, stretch, 1]
    return perspective(points.reshape(-1, 3)), np.arange(3 * count, dtype=np.int32).reshape(-1, 3)


def grid_faces(rows, columns):
    """Counter-clockwise faces over vertices in reading order, with x growing along a row and y from row to row."""
    corner = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    return (corner + np.array([0, 1, columns + 2, 0, columns + 2, columns + 1])).reshape(-1, 3).astype(np.int32)


def sheet(xs, ys):
    """A flat grid with vertices at the given coordinates."""
    x, y = np.meshgrid(xs, ys)
    pos = np.stack([x, y, 0 * x, 0 * x + 1], -1).reshape(-1, 4).astype(np.float32)
    return pos, grid_faces(len(ys) - 1, len(xs) - 1)


def ball(rings=8, centre=(0.1, -0.2, 3.0), radius=1.6, seed=0):
    """A closed sphere with shared vertices, turned at random: points and faces."""
    around = 2 * rings
    polar, turn = np.meshgrid(
        np.arange(1, rings) * np.pi / rings, np.arange(around) * 2 * np.pi / around, indexing="ij"
    )
    belt = np.stack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)], -1).reshape(-1, 3)
    numbers = np.arange(len(belt)).reshape(rings - 1, around)
    numbers = np.concatenate([np.full((1, around), len(belt)), numbers, np.full((1, around), len(belt) + 1)])
    faces = np.concatenate([numbers, numbers[:, :1]], 1).ravel()[grid_faces(rings, around)]
    faces = faces[(faces != np.roll(faces, 1, 1)).all(1)]
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    return np.concatenate([belt, [[0, 0, 1], [0, 0, -1]]]) @ rotation * radius + centre, faces.astype(np.int32)
