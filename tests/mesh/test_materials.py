"""What the loaders make of materials beside their base colour."""

import numpy as np
import pytest

from anyrast import files
from anyrast.mesh.colors import linear_from_srgb
from support.mesh_files import QUARTERS, SQUARE, SQUARE_UV, Gltf, plain_glb

pytestmark = pytest.mark.filterwarnings("error")

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
BUMPS = np.array([[[128, 128, 255], [218, 128, 218]]], np.uint8)
UP = np.tile(np.float32([0, 0, 1]), (4, 1))
GLOSSY = "KHR_materials_pbrSpecularGlossiness"


def glb(material, *pictures, attributes=(), **members):
    """Each picture is a texture, with a sampler if there is one for it."""
    gltf = Gltf()
    images = [{"bufferView": gltf.view(it if isinstance(it, bytes) else files.encode_image(it))} for it in pictures]
    samplers = len(members.get("samplers", ()))
    textures = [{"source": n} | ({"sampler": n} if n < samplers else {}) for n in range(len(images))]
    square = gltf.square(0, TEXCOORD_0=SQUARE_UV, **dict(attributes))
    return gltf.finish([square], materials=[material], images=images, textures=textures, **members).glb()


def test_gltf_maps_factors_and_lookups(load):
    moved = {"KHR_texture_transform": {"scale": [2, 3], "offset": [4, 5]}}
    material = {
        "pbrMetallicRoughness": {
            "baseColorTexture": {"index": 0},
            "metallicFactor": 0.25,
            "metallicRoughnessTexture": {"index": 2},
        },
        "normalTexture": {"index": 1, "scale": 2, "extensions": moved},
        "occlusionTexture": {"index": 2, "texCoord": 2, "strength": 0.5},
        "emissiveFactor": [1, 0.5, 0],
        "extensions": {
            "KHR_materials_emissive_strength": {"emissiveStrength": 4},
            "KHR_materials_transmission": {"transmissionFactor": 0.75},
            "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 1], "sheenRoughnessFactor": 0.5},
            "KHR_materials_unlit": {},
        },
    }
    samplers = [{"wrapS": 33071}, {"wrapT": 33648, "magFilter": 9728}]
    second = {"TEXCOORD_2": SQUARE_UV / 2}
    model = load("a.glb", glb(material, QUARTERS, BUMPS, QUARTERS, attributes=second, samplers=samplers))
    (found,) = model.materials
    base, metal, normal, occlusion, *others = found.maps()
    assert (found.metallic, found.roughness, found.normal_scale, found.occlusion_strength) == (0.25, 1, 2, 0.5)
    assert (found.emission, found.transmission, found.sheen, found.sheen_roughness) == ((4, 2, 0), 0.75, (1, 0, 1), 0.5)
    assert (found.unlit, found.double_sided, others) == (True, False, [None] * 3)
    assert (base.boundary, normal.boundary, normal.pixelated) == (("clamp", "wrap"), ("wrap", "mirror"), True)
    assert normal.uv_transform.tolist() == [[2, 0, 4], [0, 3, 5]]
    assert (metal.uv_set, occlusion.uv_set) == (0, 1)
    assert base.texture is metal.texture is occlusion.texture
    np.testing.assert_array_equal(model.uv2, SQUARE_UV / 2)


def test_sheen_takes_its_roughness_from_one_picture_and_its_colour_from_another(load):
    holes = np.full((1, 1, 4), 51, np.uint8)
    for more, alpha in ({"sheenRoughnessTexture": {"index": 1}}, 204), ({}, 255):
        material = {"extensions": {"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}} | more}}
        assert load("a.glb", glb(material, holes, 255 - holes)).materials[0].sheen_map.texture.tolist() == [
            [[51, 51, 51, alpha]]
        ]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"index": 0}, "not a picture"),
        ({"index": 7}, "damaged emissiveTexture"),
        ({"index": 1, "extensions": {"KHR_texture_transform": {"scale": 2}}}, "damaged emissiveTexture"),
    ],
)
def test_a_damaged_map_is_left_out_with_its_glow(load, reference, message):
    material = {"emissiveTexture": reference, "emissiveFactor": [1, 1, 1], "normalTexture": {"index": 1}}
    with pytest.warns(UserWarning, match=message):
        (found,) = load("a.glb", glb(material, b"junk", BUMPS)).materials
    assert (found.emission_map, found.emission, found.normal_map.texture.shape) == (None, (0, 0, 0), (1, 2, 4))


def test_damaged_factors_and_tangents_cost_only_themselves(load):
    material = {"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1], "roughnessFactor": "very"}}
    with pytest.warns(UserWarning, match="damaged") as warned:
        model = load("a.glb", glb(material, attributes={"NORMAL": UP, "TANGENT": UP}))
    assert (len(warned), model.tangents) == (2, None)
    assert model.materials[0].color == pytest.approx((1, 0, 0, 1))


def test_a_mirrored_node_keeps_its_front_and_its_bitangents(load):
    attributes = {"NORMAL": UP, "TANGENT": np.tile(np.float32([1, 0, 0, 1]), (4, 1))}
    model = load("a.glb", glb({}, attributes=attributes, nodes=[{"mesh": 0, "scale": [-2, 1, 1]}]))
    assert model.face_normals().tolist() == [[0, 0, 1]] * 2
    assert model.tangents.tolist() == [[-1, 0, 0, -1]] * 4


def test_specular_glossiness_reflects_what_it_did(load):
    """From metallic-roughness by the extension's own definitions, and back by the loader."""
    random = np.random.default_rng(0)
    base, metallic = random.uniform(0.2, 0.9, (8, 8, 3)), random.choice([0, 0.5, 1], (8, 8, 1))
    specular = 0.04 * (1 - metallic) + base * metallic
    diffuse = base * 0.96 * (1 - metallic) / (1 - specular.max(2, keepdims=True))
    diffuse, specular = (1.055 * it ** (1 / 2.4) - 0.055 for it in (diffuse, specular))
    glossy = {"diffuseTexture": {"index": 0}, "specularGlossinessTexture": {"index": 1}, "glossinessFactor": 0.5}
    pictures = diffuse, np.dstack([specular, np.full((8, 8), 0.8)])
    (found,) = load("a.glb", glb({"extensions": {GLOSSY: glossy}}, *pictures)).materials
    metal = found.metallic_roughness_map.texture / 255 * (0, found.roughness, found.metallic, 0)
    np.testing.assert_allclose(linear_from_srgb(found.texture[..., :3] / 255), base, atol=0.02)
    np.testing.assert_allclose(metal[..., 2:3], metallic, atol=0.02)
    np.testing.assert_allclose(metal[..., 1], 0.6, atol=0.01)


@pytest.mark.parametrize(
    ("diffuse", "specular", "color", "metallic"),
    [([0, 0, 0, 1], [1, 0.77, 0.34], [1, 0.77, 0.34], 1), ([0.5, 0, 0, 1], [0, 0, 0], [0.5, 0, 0], 0)],
)
def test_specular_glossiness_factors(load, diffuse, specular, color, metallic):
    glossy = {"diffuseFactor": diffuse, "specularFactor": specular, "glossinessFactor": 0.75}
    (found,) = load("a.glb", glb({"extensions": {GLOSSY: glossy}})).materials
    np.testing.assert_allclose(linear_from_srgb(np.array(found.color[:3])), color, atol=0.01)
    assert (found.metallic, found.roughness, any(found.maps())) == (metallic, 0.25, False)


def test_the_centre_of_a_cesium_tile_is_added(load):
    rtc = {"extensions": {"CESIUM_RTC": {"center": [4e6, 3e5, 5e6]}}, "extensionsRequired": ["CESIUM_RTC"]}
    np.testing.assert_array_equal(load("a.glb", plain_glb(**rtc)).vertices, SQUARE + np.array([4e6, 5e6, -3e5]))


def test_obj_maps_and_factors(load, tmp_path):
    files.write_image(tmp_path / "normal.png", BUMPS)
    files.write_image(tmp_path / "rough.png", np.full((2, 2), 51, np.uint8))
    library = "newmtl m\nPm 0.5\nKe 1 0 0\nmap_Bump -bm 0.5 -s 2 3 normal.png\nmap_Pr rough.png\nmap_Ke rough.png"
    (tmp_path / "a.mtl").write_text(library)
    (found,) = load("a.obj", OBJ).materials
    assert (found.metallic, found.roughness, found.emission, found.normal_scale) == (0.5, 1, (1, 0, 0), 0.5)
    assert found.normal_map.uv_transform.tolist() == [[2, 0, 0], [0, 3, -2]]
    assert found.metallic_roughness_map.texture[0, 0].tolist() == [255, 51, 255, 255]
    assert found.emission_map.texture[0, 0, 0] == 51


@pytest.mark.parametrize(
    ("library", "metallic", "roughness"),
    [
        ("newmtl m", 0, 0.6),
        ("newmtl m\nNs 30", 0, 0.5),
        ("newmtl m\nNs 30\nKs 0 0 0", 0, 1),
        ("newmtl m\nNs 30\nPr 0.25", 0, 0.25),
        ("# Blender\nnewmtl m\nNs 250\nKa 1 1 1\nillum 2", 0, 0.5),
        ("# Blender\nnewmtl m\nNs 1000\nKa 0.75 0.75 0.75\nillum 3", 0.75, 0),
    ],
)
def test_obj_shininess(load, tmp_path, library, metallic, roughness):
    (tmp_path / "a.mtl").write_text(library)
    (found,) = load("a.obj", OBJ).materials
    assert (found.metallic, found.roughness) == pytest.approx((metallic, roughness))


@pytest.mark.parametrize("picture", [np.eye(2), np.full((2, 2), 0.79), QUARTERS, np.full((1, 1, 3), (0.6, 0.4, 0.2))])
def test_heights_and_colours_are_not_passed_off_as_normals(load, tmp_path, picture):
    files.write_image(tmp_path / "bump.png", picture)
    (tmp_path / "a.mtl").write_text("newmtl m\nbump bump.png")
    assert load("a.obj", OBJ).materials[0].normal_map is None


def test_obj_materials_share_what_is_made_of_their_pictures(load, tmp_path):
    files.write_image(tmp_path / "color.png", QUARTERS)
    files.write_image(tmp_path / "mask.png", np.eye(2))
    maps = "map_Kd color.png\nmap_d mask.png\nmap_Pr mask.png\n"
    (tmp_path / "a.mtl").write_text(f"newmtl a\n{maps}newmtl b\n{maps}")
    one, other = load("a.obj", OBJ.replace("f ", "usemtl a\nf ") + "usemtl b\nf 1/1 2/1 3/1\n").materials
    assert one.texture is other.texture and one.texture[..., 3].tolist() == [[255, 0], [0, 255]]
    assert one.metallic_roughness_map.texture is other.metallic_roughness_map.texture


@pytest.mark.parametrize(("front", "back"), [("f 1 2 3 4", "f 8 7 6 5"), ("f 1 2 3\nf 1 3 4", "f 7 6 5\nf 5 8 7")])
def test_a_face_with_another_on_its_back_is_one_sided(load, tmp_path, front, back):
    (tmp_path / "a.mtl").write_text("newmtl a\nKd 1 0 0\nnewmtl b\nKd 0 1 0")
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in [*SQUARE, *SQUARE, (0, 0, 1)])
    model = load("a.obj", f"mtllib a.mtl\n{vertices}usemtl a\n{front}\nf 1 2 9\nusemtl b\n{back}\n")
    shown = [(model.materials[it].color[0], model.materials[it].double_sided) for it in model.face_materials]
    assert shown == [(1, False), (1, False), (1, True), (0, False), (0, False)]
