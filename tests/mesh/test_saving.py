"""`mesh.save`, read again by anyrast and by trimesh."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from anyrast import camera, files, mesh, render
from anyrast.mesh.colors import linear_from_srgb
from anyrast.mesh.material import FACTOR_SIZES
from support.mesh_files import SQUARE_UV, Gltf, corners

pytestmark = pytest.mark.filterwarnings("error")

FORMATS = ["a.glb", "a.obj", "a.ply"]
TURN = np.array([[0, 2, 0.5], [-3, 0, 0.25]], np.float32)
BUMPS = np.array([[[128, 128, 255], [218, 128, 218]]], np.uint8)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def picture(seed, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (4, 6, channels), np.uint8)


def ring(*materials, **more):
    shape = mesh.torus(8, 6)
    numbers = np.arange(len(shape.faces), dtype=np.int32) * len(materials) // len(shape.faces)
    return replace(shape, materials=materials, face_materials=numbers if len(materials) > 1 else None, **more)


def again(name, model):
    mesh.save(name, model)
    return mesh.load(name)


def linear(pixels):
    return linear_from_srgb(np.asarray(pixels)[..., :3] / 255)


def test_a_glb_holds_everything():
    material = mesh.Material(
        (1, 0.5, 0.25, 0.75),
        picture(0, 4),
        alpha_cutoff=0.25,
        boundary=("clamp", "wrap"),
        metallic=0.5,
        roughness=0.25,
        metallic_roughness_map=mesh.Map(picture(1), ("mirror", "clamp"), TURN, pixelated=True),
        normal_map=picture(2),
        normal_scale=-2,
        occlusion_map=mesh.Map(picture(3), uv_set=1),
        occlusion_strength=0.5,
        emission=(4, 2, 0),
        emission_map=picture(4),
        transmission=0.5,
        transmission_map=picture(5),
        sheen=(1, 0.5, 0),
        sheen_roughness=0.5,
        sheen_map=picture(6, 4),
        double_sided=False,
    )
    model = ring(material, mesh.Material(unlit=True, alpha_cutoff=0))
    model = replace(model, uv2=model.uv / 2, colors=np.c_[model.uv, model.uv])
    back = again("a.glb", model)
    for name in "vertices", "normals", "uv", "colors":
        np.testing.assert_allclose(corners(back, name), corners(model, name), atol=1e-6)
    first = back.face_materials == 0
    np.testing.assert_array_equal(corners(back, "uv2")[first], corners(model, "uv2")[first])
    for found, given in zip(back.materials, model.materials, strict=True):
        for name in *FACTOR_SIZES, "alpha_cutoff", "double_sided", "unlit":
            assert getattr(found, name) == pytest.approx(getattr(given, name), abs=1e-6), name
    for found, given in zip(back.materials[0].maps(), material.maps(), strict=True):
        np.testing.assert_array_equal(found.texture[..., : given.texture.shape[2]], given.texture)
        assert (found.boundary, found.pixelated, found.uv_set) == (given.boundary, given.pixelated, given.uv_set)
    np.testing.assert_allclose(back.materials[0].metallic_roughness_map.uv_transform, TURN, atol=1e-6)


def test_an_obj_has_its_factors_in_its_pictures():
    maps = {"metallic_roughness_map": picture(1), "emission_map": picture(2), "occlusion_map": picture(3)}
    factors = {"metallic": 0.5, "roughness": 0.25, "emission": (4, 2, 0), "normal_scale": 2}
    given = mesh.Material((1, 0.5, 0.25, 0.5), picture(0, 4), normal_map=BUMPS, **maps, **factors)
    found, plain = again("a.obj", ring(given, mesh.Material((0, 0.5, 1, 0.5), **factors))).materials
    np.testing.assert_allclose(linear(found.texture), linear(given.texture) * linear([255, 127.5, 63.75]), atol=0.005)
    np.testing.assert_allclose(found.texture[..., 3] * found.color[3], given.texture[..., 3] / 2, atol=0.51)
    np.testing.assert_allclose(found.maps()[1].texture[..., 1:3], picture(1)[..., 1:] * (0.25, 0.5), atol=0.51)
    np.testing.assert_allclose(
        linear(found.maps()[4].texture) * found.emission, linear(picture(2)) * (4, 2, 0), atol=0.02
    )
    np.testing.assert_array_equal(found.occlusion_map.texture[..., 0], picture(3)[..., 0])
    assert (found.metallic, found.roughness, found.normal_scale) == (1, 1, 2)
    assert (*plain.color, *plain.emission) == pytest.approx((0, 0.5, 1, 0.5, 4, 2, 0), abs=1e-4)
    assert (plain.metallic, plain.roughness) == (0.5, 0.25)


@pytest.mark.parametrize("name", FORMATS)
def test_many_materials_keep_their_faces_and_share_their_pictures(name):
    pictures = picture(0), picture(1)
    model = ring(*(mesh.Material(texture=pictures[number % 2], uv_transform=TURN) for number in range(48)))
    back = again(name, model)
    np.testing.assert_allclose(corners(back), corners(model), atol=1e-6)
    for face, (found, given) in enumerate(zip(back.face_materials, model.face_materials, strict=True)):
        material = back.materials[found]
        np.testing.assert_array_equal(material.texture[..., :3], pictures[given % 2])
        matrix = np.eye(2, 3) if material.uv_transform is None else material.uv_transform
        ours, theirs = (np.c_[corners(it, "uv")[face], np.ones(3)] for it in (model, back))
        np.testing.assert_allclose(theirs @ matrix.T, ours @ TURN.T, atol=1e-5)
    assert len({id(material.texture) for material in back.materials}) == 2


@pytest.mark.parametrize("name", FORMATS[1:])
def test_plain_colours_reach_the_vertices(name):
    model = ring(mesh.Material((1, 0, 0, 1)), mesh.Material((0, 0, 1)))
    back = again(name, replace(model, colors=np.full((len(model.vertices), 3), 0.6)))
    expected = np.where(model.face_materials[:, None, None], [0, 0, 0.6, 1], [0.6, 0, 0, 1]).repeat(3, 1)
    np.testing.assert_allclose(corners(back, "colors"), expected, atol=1e-3)


@pytest.mark.parametrize("name", FORMATS)
def test_trimesh_reads_what_tensors_held_far_from_the_origin(name):
    torch, trimesh = pytest.importorskip("torch"), pytest.importorskip("trimesh")
    texture = torch.tensor(picture(0) / 255, requires_grad=True)
    model = ring(mesh.Material(torch.ones(3, requires_grad=True), texture, roughness=torch.ones(1)), normals=None)
    far = model.moved((500_000, 5_400_000, 0))
    mesh.save(name, replace(far.to("cpu"), faces=torch.tensor(far.faces).long()))
    other = trimesh.load(name, force="mesh", process=False)
    np.testing.assert_allclose(other.triangles, corners(far), rtol=0, atol=1e-6)
    np.testing.assert_allclose(other.visual.uv[other.faces] * (1, -1) + (0, 1), corners(far, "uv"), atol=1e-6)
    image = other.visual.material.baseColorTexture if name == "a.glb" else other.visual.material.image
    np.testing.assert_array_equal(image, picture(0))


def test_edits_win_over_the_file_and_what_is_untouched_stays_as_it_was(load, tmp_path):
    gltf, jpeg = Gltf(), io.BytesIO()
    Image.fromarray(picture(0)).save(jpeg, "JPEG")
    coat = {"KHR_materials_clearcoat": {"clearcoatFactor": 1}}
    said = {
        "name": "lacquer",
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "roughnessFactor": 0.5},
        "normalTexture": {"index": 0},
        "extensions": coat | {"KHR_materials_transmission": {"transmissionFactor": 1}},
    }
    members = {"images": [{"bufferView": gltf.view(jpeg.getvalue())}], "textures": [{"source": 0}], "materials": [said]}
    model = load("in.glb", gltf.finish([gltf.square(0, TEXCOORD_0=SQUARE_UV)], **members).glb())
    edited = replace(model.materials[0], roughness=0.25, normal_map=None, transmission=0)
    (found,) = again("a.glb", replace(model, materials=(edited,))).materials
    assert (found.roughness, found.normal_map, found.transmission) == (0.25, None, 0)
    assert (found.gltf["name"], found.gltf["extensions"]) == ("lacquer", coat)
    assert jpeg.getvalue() in (tmp_path / "a.glb").read_bytes()
    edited.texture[0, 0] = 7, 8, 9, 255
    np.testing.assert_array_equal(again("a.glb", model).materials[0].texture, edited.texture)


@pytest.mark.parametrize(
    ("name", "material", "message"),
    [
        ("a.obj", mesh.Material(transmission=1, sheen=(1, 1, 1)), "no place for transmission, sheen$"),
        ("a.ply", mesh.Material(normal_map=BUMPS, metallic=1), "no place for maps beside the base colour, metallic$"),
        ("a.glb", mesh.Material(texture=BUMPS, uv_transform=np.ones((2, 3))), "no place for the shear"),
    ],
)
def test_what_a_format_cannot_hold_is_said(name, material, message):
    with pytest.warns(UserWarning, match=message):
        mesh.save(name, ring(material))


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("a.fbx", ring(), "must end in .glb, .obj or .ply"),
        ("a.glb", mesh.join([]), "must have faces"),
        ("a.glb", ring(uv=np.zeros((3, 2))), r"uv must have shape \[63, 2\], but has \[3, 2\]"),
        ("a.ply", ring(faces=np.array([[0, 1, 99]])), r"faces\[0\] names vertex 99, but there are 63"),
        ("a.glb", ring(mesh.Material(roughness=np.nan)), r"materials\[0\].roughness must be 1 finite number"),
        ("a.obj", ring(mesh.Material(texture=np.zeros((3, 8, 8)))), r"must have shape \[h, w, 1 to 4\]"),
        ("mine.obj", ring(mesh.Material(texture=BUMPS)), "mine_color.png was not made by"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, name, model, message):
    files.write_image("mine_color.png", BUMPS)
    with pytest.raises(ValueError, match=message):
        mesh.save(name, model)
    assert [path.name for path in tmp_path.iterdir()] == ["mine_color.png"]


def test_saving_again_replaces_its_own_files():
    for seed, name in enumerate(FORMATS * 2):
        mesh.save(name, ring(mesh.Material(texture=picture(seed))))
    for seed, name in enumerate(FORMATS, 3):
        np.testing.assert_array_equal(mesh.load(name).materials[0].texture[..., :3], picture(seed))


def test_a_fitted_mesh_looks_the_same_after_saving():
    torch = pytest.importorskip("torch")
    tilts = torch.tensor(np.dstack([picture(1, 2) / 2 + 64, np.full((4, 6), 240)]) / 255, dtype=torch.float32)
    material = mesh.Material(
        texture=torch.tensor(picture(0) / 255).float(), normal_map=tilts, metallic=torch.tensor(0.5)
    )
    model = ring(material, normals=None).to("cpu")
    cameras = camera.orbit(30, 40, 4), camera.perspective(40)
    before, after = (render(it, *cameras, (48, 48), outputs="normal").normal for it in (model, again("a.glb", model)))
    assert before.abs().mean() > 0.1
    np.testing.assert_allclose(after, before, atol=0.02)
