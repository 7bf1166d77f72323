"""Which faces the rasterizer draws when it knows their materials."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import anyrast
from anyrast import camera, mesh
from anyrast.mesh import Map, Material, Mesh
from support.mesh_files import SQUARE, SQUARE_FACES, SQUARE_UV

SIZE = (70, 90)
VIEW, LENS = camera.look_at((0, 0, 2)), camera.perspective(60, 9 / 7, 0.8, 4)
MIRROR = np.diag([-1.0, 1, 1, 1])
HOLES = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
MATERIALS = (
    Material(alpha_cutoff=0),
    Material(alpha_cutoff=0, double_sided=False),
    Material((1, 1, 1, 0.9), HOLES, alpha_cutoff=0.35),
    Material(texture=Map(HOLES / np.float32(255), uv_set=1), alpha_cutoff=0.3, double_sided=False),
    Material(alpha_cutoff=0.7),
)
# How many faces, and how large. The first are so many that they skip the bins, and the last cross the near plane.
SOUPS = {"small": (700, 0.08), "middling": (120, 0.4), "large": (26, 1.5)}


def soup(count, size):
    rng = np.random.default_rng(count)
    corners = rng.uniform(-0.9, 0.9, (count, 1, 3)) + rng.uniform(-size, size, (count, 3, 3))
    uv, uv2 = rng.uniform(-1, 1, (2, 3 * count, 2)).astype(np.float32)
    return Mesh(
        corners.reshape(-1, 3).astype(np.float32),
        np.arange(3 * count, dtype=np.int32).reshape(-1, 3),
        uv,
        colors=rng.uniform(0.5, 1, (3 * count, 4)).astype(np.float32),
        materials=MATERIALS,
        face_materials=rng.integers(0, len(MATERIALS), count, np.int32),
        uv2=uv2,
    )


def shown_faces(model, view, backend=None):
    numbers = np.repeat(np.arange(1, len(model.faces) + 1, dtype=np.float32), 3)[:, None]
    drawn = anyrast.render(model, view, LENS, SIZE, samples=1, outputs=(), attributes=numbers, backend=backend)
    return np.rint(drawn.attributes[0, ..., 0]).astype(int) - 1


def wrapped_bilinear(table, uv):
    low, share = np.divmod(uv * table.shape[::-1] - 0.5, 1)
    return sum(
        table[(low[:, 1] + down).astype(int) % len(table), (low[:, 0] + right).astype(int) % table.shape[1]]
        * np.where([right, down], share, 1 - share).prod(1)
        for right, down in np.ndindex(2, 2)
    )


def nearest_faces_that_pass(model, view):
    """Each face is drawn alone, and tested in float64. Also returns where an alpha is too near its cutoff to tell."""
    pos, eye = camera.project(model.vertices, LENS @ view), np.linalg.inv(view)[:3, 3]
    looks_away = ((eye - model.vertices[::3]) * model.face_normals()).sum(1) < 0
    shown, depth, doubtful = np.full(SIZE, -1), np.full(SIZE, np.inf), np.zeros(SIZE, bool)
    for index, face in enumerate(model.faces):
        material = model.materials[model.face_materials[index]]
        if looks_away[index] and not material.double_sided:
            continue
        alone = anyrast.rasterize(pos, face[None], SIZE, backend="cpu")
        weights = alone.barycentrics[alone.mask].astype(np.float64)
        alpha = material.color[3] * (weights @ model.colors[face, 3])
        if (picture := material.maps()[0]) is not None:
            alpha *= wrapped_bilinear(HOLES[..., 3] / 255, weights @ (model.uv2 if picture.uv_set else model.uv)[face])
        wins = alone.mask & (alone.depth < depth)
        wins[alone.mask] &= alpha >= material.alpha_cutoff
        doubtful[alone.mask] |= abs(alpha - material.alpha_cutoff) < 1e-4
        shown[wins], depth[wins] = index, alone.depth[wins]
    return shown, doubtful


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("kind", SOUPS)
def test_each_pixel_shows_the_nearest_face_that_passes(backend, kind, mirrored):
    model, view = soup(*SOUPS[kind]), MIRROR @ VIEW if mirrored else VIEW
    expected, doubtful = nearest_faces_that_pass(model, view)
    assert doubtful.mean() < 0.01 and len(np.unique(model.face_materials[expected[expected >= 0]])) >= 4
    found = shown_faces(model, view)
    assert_array_equal(found[~doubtful], expected[~doubtful])
    assert_array_equal(found, shown_faces(model, view, "cpu"))


def test_one_sided_faces_need_no_cut_outs_beside_them(backend):
    for model in (soup(*sizes) for sizes in SOUPS.values()):
        plain = replace(model, face_materials=model.face_materials % 2, materials=MATERIALS[:2])
        assert_array_equal(shown_faces(plain, VIEW), nearest_faces_that_pass(plain, VIEW)[0])


def card(material, z):
    """It covers the whole image, so that it could hide whole tiles."""
    vertices = ((2 * SQUARE - 1) * (9, 9, 0) + (0, 0, z)).astype(np.float32)
    return Mesh(vertices, SQUARE_FACES.astype(np.int32), SQUARE_UV, materials=(material,))


@pytest.mark.parametrize("spacing", [0, 0.003], ids=["decals", "cards"])
def test_no_number_of_cut_outs_hides_a_wall(backend, spacing):
    hole = Material(texture=np.zeros((2, 2, 4), np.uint8), alpha_cutoff=0.5)
    model = mesh.join([*(card(hole, spacing * (1 + index)) for index in range(150)), card(Material((1, 0, 0, 1)), 0)])
    color = anyrast.render(model, VIEW, LENS, SIZE, light=None, samples=1).color
    assert_allclose(color - (1, 0, 0, 1), 0, atol=1e-6)


def test_full_alpha_meets_a_cutoff_of_one(backend):
    picture = np.full((9, 9, 4), 255, np.uint8)
    picture[0, 0, 3] = 0
    model = replace(card(Material(texture=picture, alpha_cutoff=1), 0), colors=np.ones((4, 4), np.float32))
    assert anyrast.render(model, VIEW, LENS, SIZE, samples=1, outputs="mask").mask.all()
