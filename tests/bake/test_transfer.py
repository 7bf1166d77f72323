"""Relief, maps and colours that one mesh takes from another."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from anyrast import files, mesh
from anyrast.bake import bake_texture, save, unwrap, with_tangents
from support.baking import Glb, Probes, cameras, photograph, unit, waves

WAVES = 14 * np.array([[1, 0.3, 0], [-0.2, 1, 0.4], [0.3, -0.4, 1]])
DEPTH = 0.012


def relief_normals(points):
    """Of the surface whose radius is 1 + DEPTH * sum(sin(WAVES @ direction))."""
    out = unit(points)
    slope = DEPTH * np.cos(out @ WAVES.T) @ WAVES
    radius = 1 + DEPTH * np.sin(out @ WAVES.T).sum(1, keepdims=True)
    return unit(out - (slope - out * (slope * out).sum(1, keepdims=True)) / radius)


@pytest.fixture(scope="module")
def bumpy():
    ball = mesh.icosphere(5)
    vertices = ball.vertices * (1 + DEPTH * np.sin(ball.vertices @ WAVES.T).sum(1, keepdims=True))
    return mesh.Mesh(vertices.astype(np.float32), ball.faces)


@pytest.fixture
def written(tmp_path):
    def write(baked):
        save(tmp_path / "out.glb", baked)
        return Glb(tmp_path / "out.glb")

    return write


def degrees_off(glb, normals):
    cosines = (unit(normals) * relief_normals(glb.at_probes("POSITION"))).sum(1)
    return np.degrees(np.arccos(cosines.clip(-1, 1))).mean()


def assert_shows_relief(glb):
    assert degrees_off(glb, glb.shading_normals()) < min(2.5, degrees_off(glb, glb.at_probes("NORMAL")) / 3)


def test_decimating_keeps_the_relief_in_a_normal_map(bumpy, written):
    glb = written(bake_texture(bumpy, faces=600, size=256))
    assert len(glb.faces) == 600
    assert_shows_relief(glb)


def test_flipped_faces_of_the_source_do_not_dent_the_normal_map(bumpy, written):
    faces = bumpy.faces.copy()
    faces[::50] = faces[::50, ::-1]
    assert_shows_relief(written(bake_texture(mesh.icosphere(3), source=replace(bumpy, faces=faces), size=256)))


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_mesh_takes_a_sources_relief_in_its_own_uvs(bumpy, written, mirror):
    low = unwrap(mesh.icosphere(3), 256)
    low = replace(low, uv=low.uv * np.float32([mirror, 1]))
    glb = written(bake_texture(low, source=bumpy, size=256))
    np.testing.assert_array_equal(glb.attributes["TEXCOORD_0"][glb.faces], low.uv[low.faces])
    assert_shows_relief(glb)


def test_a_level_of_detail_carries_the_normal_map_on(bumpy, written, tmp_path):
    written(bake_texture(mesh.icosphere(3), source=bumpy, size=512))
    assert_shows_relief(written(bake_texture(mesh.load(tmp_path / "out.glb"), faces=400, size=256)))


@pytest.mark.parametrize("mirror", [1, -1])
def test_tangents_point_along_u_and_bitangents_up_the_picture(mirror):
    ring = mesh.torus(48, 24)
    ring, tangents = with_tangents(replace(ring, uv=ring.uv * np.float32([mirror, 1])))
    edges, steps = (it[ring.faces[:, 1:]] - it[ring.faces[:, :1]] for it in (ring.vertices, ring.uv))
    along_u, along_v = unit(np.linalg.solve(steps, edges)).swapaxes(0, 1)
    tangent, normal = tangents[ring.faces[:, 0]], ring.normals[ring.faces[:, 0]]
    np.testing.assert_allclose((tangent[:, :3] * normal).sum(1), 0, atol=1e-5)
    assert (tangent[:, :3] * along_u).sum(1).min() > 0.98
    assert (np.cross(normal, tangent[:, :3]) * tangent[:, 3:] * along_v).sum(1).max() < -0.98


def test_faces_that_meet_only_at_a_vertex_keep_their_own_tangents():
    vertices = np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
    uv = np.float32([[0, 0], [1, 0], [0, -1], [0, 1], [1, 0]])
    bow, tangents = with_tangents(mesh.Mesh(vertices, np.int32([[0, 1, 2], [0, 3, 4]]), uv))
    np.testing.assert_allclose(tangents[bow.faces][..., :3], [[[1, 0, 0]] * 3, [[0, -1, 0]] * 3], atol=1e-6)


def test_vertex_colours_become_a_texture(bumpy):
    colors = np.column_stack([waves(bumpy.vertices), np.ones(len(bumpy.vertices))]).astype(np.float32)
    baked = bake_texture(replace(bumpy, colors=colors), faces=2000, size=256)
    assert baked.mesh.colors is None
    assert Probes(baked).psnr() > 36


def test_each_side_of_a_thin_sheet_takes_its_own_colour():
    sheet = mesh.cube().transformed(np.diag([1, 1, 0.001, 1]))
    colors = np.where(sheet.vertices[:, 2:] > 0, [1, 0, 0, 1], [0, 0, 1, 1]).astype(np.float32)
    probes = Probes(bake_texture(unwrap(sheet.moved((0, 0, 0.003)), 64), source=replace(sheet, colors=colors), size=64))
    facing = sheet.face_normals()[probes.faces, 2]
    assert probes.colors[facing > 0.5, 0].mean() > 0.95
    assert probes.colors[facing < -0.5, 2].mean() > 0.95


def encoded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=98, subsampling=0)
    return {"index": mesh.EncodedTexture(file.getvalue(), "map", {})}


def reversed_waves(points, _=None):
    return waves(-points)


@pytest.fixture(scope="module")
def dressed():
    """`waves` as its colour, and `reversed_waves` in three other maps."""
    ball = mesh.sphere(48, 24)
    color, other = (
        bake_texture(ball, [photograph(ball, it, paint) for it in cameras()], size=256)
        for paint in (waves, reversed_waves)
    )
    reference = encoded(other.texture)
    pixels = files.read_image(reference["index"].source)
    said = {
        "pbrMetallicRoughness": {"metallicFactor": 0.1},
        "emissiveTexture": dict(reference),
        "extensions": {"KHR_materials_clearcoat": {"clearcoatFactor": 0.7, "clearcoatTexture": dict(reference)}},
    }
    fields = {"metallic": 0.5, "metallic_roughness_map": pixels, "emission": (1, 0.5, 0), "emission_map": pixels}
    return replace(ball, materials=(replace(color.mesh.materials[0], gltf=said, **fields),))


def assert_is_dressed(glb, paint=waves):
    material, points = glb.material, unit(glb.at_probes("POSITION"))
    pbr, coat = material["pbrMetallicRoughness"], material["extensions"]["KHR_materials_clearcoat"]
    assert np.abs(glb.map_at_probes(pbr["baseColorTexture"]) - paint(points)).mean() < 0.015
    for reference in pbr["metallicRoughnessTexture"], material["emissiveTexture"], coat["clearcoatTexture"]:
        assert np.abs(glb.map_at_probes(reference) - reversed_waves(points)).mean() < 0.015
    assert (pbr["metallicFactor"], material["emissiveFactor"], coat["clearcoatFactor"]) == (0.5, [1, 0.5, 0], 0.7)
    assert material["doubleSided"]
    assert glb.json["extensionsUsed"] == ["KHR_materials_clearcoat"]


def test_a_source_gives_every_map(dressed, written):
    assert_is_dressed(written(bake_texture(mesh.icosphere(3), source=dressed, size=256)))


@pytest.mark.parametrize("options", [{}, {"unwrap": True}, {"faces": 1000}], ids=["same UVs", "new UVs", "decimated"])
def test_views_replace_the_colour_and_keep_the_other_maps(dressed, written, options):
    def paint(points, _=None):
        return 1 - waves(points)

    glb = written(bake_texture(dressed, [photograph(dressed, it, paint) for it in cameras()], size=256, **options))
    assert_is_dressed(glb, paint)
    original = dressed.materials[0].gltf["emissiveTexture"]["index"].source
    assert (glb.contents(glb.material["emissiveTexture"]) == original) == (not options)


def test_a_source_that_lies_elsewhere_is_refused(bumpy):
    with pytest.raises(ValueError, match="far from the one to bake from"):
        bake_texture(mesh.icosphere(2), source=bumpy.moved((1, 0, 0)), size=32)


def test_too_few_faces_are_named_as_the_cause():
    with pytest.raises(ValueError, match=r"^bake: faces is 1, which is too few"):
        bake_texture(mesh.sphere(), faces=1, size=32)


@pytest.mark.filterwarnings("error")
def test_fields_of_floats_come_back_as_fields():
    glow, flat = np.full((2, 2, 3), 0.6), np.full((2, 2, 3), (0.5, 0.5, 1))
    materials = mesh.Material(emission=(4, 2, 0), emission_map=glow, normal_map=flat), mesh.Material(metallic=1)
    ball = mesh.sphere(16, 8)
    numbers = (ball.vertices[ball.faces, 1].mean(1) < 0).astype(np.int32)
    ball = with_tangents(replace(ball, materials=materials, face_materials=numbers))[0]
    baked = bake_texture(ball, unwrap=True, size=64).mesh
    upper, lower = baked.materials
    assert (upper.emission, lower.metallic, baked.tangents) == ((4, 2, 0), 1, None)
    column, row = (64 * baked.uv[baked.faces[numbers == 0]].mean(1)).astype(int).T
    assert (upper.emission_map.texture[row, column, :3] == 153).all()


def test_occlusion_is_the_share_of_the_sky_that_a_point_sees(written):
    """A ball of radius r whose centre is at height h and distance d hides h r^2 / d^3 of a floor's light."""
    corners = np.float32([[-3, -1.5, -3], [-3, -1.5, 3], [3, -1.5, 3], [3, -1.5, -3]])
    floor = mesh.Mesh(corners, np.int32([[0, 1, 2], [0, 2, 3]]))
    baked = bake_texture(mesh.join([floor, mesh.icosphere(3)]), occlusion=True, size=128)
    probes = Probes(replace(baked, texture=baked.maps["occlusion"][..., None]))
    on_floor = probes.faces < 2
    expected = 1 - 1.5 / np.linalg.norm(probes.points[on_floor], axis=1) ** 3
    assert np.abs(probes.colors[on_floor, 0] - expected).mean() < 0.02
    assert "occlusionTexture" in written(baked).material
