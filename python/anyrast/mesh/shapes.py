"""Generated meshes: closed, with outward faces and normals. Their UVs fill the unit square without overlap."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast.mesh.arrays import distinct_rows, unit_vectors
from anyrast.mesh.model import Mesh, join


def _sheet(points: NDArray[np.floating], normals: NDArray[np.floating]) -> Mesh:
    """A grid of points [rows, columns, 3] that, seen from outside, runs down and to the right."""
    rows, columns = points.shape[:2]
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    uv = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1)
    return Mesh(
        points.reshape(-1, 3).astype(np.float32),
        np.stack([a, b, c, a, c, d], -1).reshape(-1, 3),
        uv.reshape(-1, 2).astype(np.float32),
        unit_vectors(np.broadcast_to(normals, points.shape)).reshape(-1, 3),
    )


def _turn(steps: int) -> NDArray[np.floating]:
    """Angles around a circle. The last repeats the first, so that both sides of the seam get the same bits."""
    if steps < 3:
        raise ValueError(f"a closed shape needs at least 3 steps around, not {steps}")
    return np.arange(steps + 1) % steps * (2 * np.pi / steps)


def _tube(centres: NDArray[np.floating], radius: float, sides: int) -> Mesh:
    """A tube around a closed curve [n + 1, 3] that is nowhere parallel to z."""
    loop = centres[:-1]
    tangent = unit_vectors(np.roll(loop, -1, 0) - np.roll(loop, 1, 0))[np.arange(len(centres)) % len(loop)]
    sideways = unit_vectors(np.cross(tangent, (0, 0, 1)))
    angle = _turn(sides)[:, None, None]
    normals = np.cos(angle) * sideways + np.sin(angle) * np.cross(tangent, sideways)
    return _sheet(centres + radius * normals, normals)


def sphere(segments: int = 64, rings: int = 32) -> Mesh:
    """Makes the unit sphere, with its poles on y and an equirectangular map."""
    if rings < 2:
        raise ValueError(f"a sphere needs at least 2 rings, not {rings}")
    polar, around = np.linspace(0, np.pi, rings + 1)[:, None], _turn(segments)
    radius = np.sin(polar)
    radius[-1] = 0
    points = np.stack(np.broadcast_arrays(-radius * np.sin(around), np.cos(polar), -radius * np.cos(around)), -1)
    sheet = _sheet(points, points)
    return replace(sheet, faces=sheet.faces[sheet.face_normals().any(1)])  # Half the faces at a pole have no area.


def icosphere(subdivisions: int = 3) -> Mesh:
    """Makes the unit sphere from `20 * 4 ** subdivisions` even triangles. It has no UVs, and so no seam."""
    golden = (1 + 5**0.5) / 2
    points = np.array([np.roll((0, a, b * golden), turn) for a in (-1, 1) for b in (-1, 1) for turn in range(3)])
    neighbours = np.isclose(points @ points.T, golden)
    faces = np.array([f for f in itertools.combinations(range(12), 3) if neighbours[f, np.roll(f, 1)].all()])
    faces = np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])
    vertices = unit_vectors(points)
    for _ in range(subdivisions):
        edges = np.sort(np.stack([faces, np.roll(faces, -1, 1)], -1).reshape(-1, 2), 1)
        first, edge_numbers = distinct_rows(edges)
        (a, b, c), (ab, bc, ca) = faces.T, len(vertices) + edge_numbers.reshape(-1, 3).T
        faces = np.stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca], 1).reshape(-1, 3)
        vertices = np.concatenate([vertices, unit_vectors(vertices[edges[first]].sum(1))])
    return Mesh(vertices, faces.astype(np.int32), normals=vertices.copy())


def torus(segments: int = 64, sides: int = 32, thickness: float = 0.3) -> Mesh:
    """Makes a ring of outer radius 1 around z, whose tube has the radius `thickness`."""
    angle = _turn(segments)
    return _tube((1 - thickness) * np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1), thickness, sides)


def knot(segments: int = 256, sides: int = 32, thickness: float = 0.17) -> Mesh:
    """Makes a trefoil knot inside the unit sphere, facing z. u runs along the tube and v around it."""
    angle = _turn(segments)
    reach = 2 + np.cos(3 * angle)
    centres = np.stack([-reach * np.sin(2 * angle), reach * np.cos(2 * angle), 1.2 * np.sin(3 * angle)], -1)
    return _tube(centres * (1 - thickness) / 3, thickness, sides)


def cube() -> Mesh:
    """Makes the cube from -1 to 1. Its sides +x, +y, +z, -x, -y and -z fill a map of 3 by 2 cells in reading order."""
    sides = []
    for row, sign in enumerate((1, -1)):
        for column in range(3):
            normal, right, up = np.roll(np.eye(3), -column, 0) * [[sign], [sign], [1]]
            side = _sheet(np.array([[normal + x * right + y * up for x in (-1, 1)] for y in (1, -1)]), normal)
            sides.append(
                replace(side, uv=((np.asarray(side.uv) + np.array([column, row])) / (3, 2)).astype(np.float32))
            )
    return join(sides)
