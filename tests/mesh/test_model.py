"""Meshes and materials, of arrays and of tensors."""

from dataclasses import replace

import numpy as np
import pytest

from anyrast import files, mesh
from anyrast.mesh.model import at_vertices

ARRAYS = ("vertices", "faces", "uv", "normals", "colors", "uv2", "tangents", "face_materials")
MIRROR = np.array([[-2, 0.3, 0, 1], [0, 1, 0.2, 2], [0, 0, 3, 3], [0, 0, 0, 1]])


def full_mesh():
    ball, random = mesh.sphere(), np.random.default_rng(0)
    picture = random.integers(0, 256, (4, 4, 4), np.uint8)
    tangents = np.c_[np.cross([0.1, 1, 0.2], ball.normals), np.ones(len(ball.vertices))].astype(np.float32)
    materials = (mesh.Material(texture=picture), mesh.Material(normal_map=mesh.Map(picture, "clamp", uv_set=1)))
    numbers = np.arange(len(ball.faces), dtype=np.int32) % 2
    return replace(ball, uv2=ball.uv / 2, tangents=tangents, materials=materials, face_materials=numbers)


def test_maps_come_in_order_with_their_lookups():
    picture = np.zeros((2, 2, 4), np.uint8)
    material = mesh.Material(texture=picture, boundary="clamp", mirrored=(False, True), emission_map=picture)
    base, *others = material.maps()
    assert base.boundary == ("clamp", "mirror")
    assert [it is not None for it in others] == [False, False, False, True, False, False]
    assert others[3].texture is picture
    with pytest.raises(ValueError, match="boundary is 'repeat'"):
        mesh.Map(picture, "repeat")


def test_a_mirror_carries_tangents_and_bitangents_along():
    def bitangents(model):
        return model.tangents[:, 3:] * np.cross(model.normals, model.tangents[:, :3])

    before = mesh.join([full_mesh()]).transformed(np.eye(4))
    after = before.transformed(np.diag([-1, 1, 1, 1]))
    np.testing.assert_allclose(bitangents(after), bitangents(before) * [-1, 1, 1], atol=1e-6)


def test_a_notebook_gets_a_picture_or_else_short_text():
    red = replace(
        mesh.cube(), materials=(mesh.Material((1, 0, 0, 1), normal_map=np.ones((99, 99, 3)) * (0.5, 0.5, 1)),)
    )
    picture = files.read_image(red._repr_png_()).astype(int)
    centre = picture[len(picture) // 2, picture.shape[1] // 2]
    assert (picture[0, 0, 3], centre[3]) == (0, 255) and centre[0] > centre[1] + 60
    assert mesh.join([])._repr_png_() is replace(red, faces=red.faces + 99)._repr_png_() is None
    assert repr(red.materials[0]) == "Material(color=(1, 0, 0, 1), normal_map=<float64 [99, 99, 3]>)"


def test_tensors_keep_pictures_shared_and_come_back_the_same():
    torch = pytest.importorskip("torch")
    model = full_mesh()
    moved = model.to("cpu")
    assert moved.materials[0].texture is moved.materials[1].normal_map.texture
    assert moved.materials[0].texture.dtype == torch.uint8
    moved.vertices.requires_grad_()
    back = moved.numpy()
    assert all(np.array_equal(getattr(back, name), getattr(model, name)) for name in ARRAYS)
    assert not np.shares_memory(back.vertices, model.vertices)
    assert repr(moved).endswith("faces, uv, normals, uv2, tangents, 2 materials, on cpu>")


@pytest.mark.parametrize(
    "step",
    [
        lambda model: model.transformed(MIRROR),
        lambda model: model.moved([1, 2, 3]).centered()[0],
        lambda model: mesh.join([mesh.cube(), model]),
        lambda model: at_vertices(model, np.array([3, 1, 1])),
        lambda model: mesh.Mesh(model.vertex_normals(), model.welded_faces()),
        lambda model: mesh.Mesh(model.face_normals(), model.faces),
    ],
)
def test_tensors_give_what_arrays_give_with_gradients(step):
    pytest.importorskip("torch")
    model = full_mesh().to("cpu")
    model.vertices.requires_grad_()
    result, expected = step(model), step(full_mesh())
    for name in ARRAYS:
        if getattr(expected, name) is not None:
            np.testing.assert_allclose(getattr(result.numpy(), name), getattr(expected, name), atol=1e-5)
    result.vertices[:, :2].square().sum().backward()
    assert model.vertices.grad.isfinite().all() and model.vertices.grad.any()
