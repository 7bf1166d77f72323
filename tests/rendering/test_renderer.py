from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from anyrast import camera, light, mesh
from anyrast.mesh import Material, Mesh
from anyrast.rendering import Renderer, around, frame, renderer
from support.mesh_files import QUARTERS, SQUARE, SQUARE_FACES, SQUARE_UV

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def square(material=None, size=1.0, z=0.0, **attributes):
    """It fills the picture of `front_view` at size 1."""
    vertices = ((2 * SQUARE - 1) * (size, size, 0) + (0, 0, z)).astype(np.float32)
    materials = (material,) if material else ()
    return Mesh(vertices, SQUARE_FACES.astype(np.int32), SQUARE_UV, materials=materials, **attributes)


def srgb(linear):
    return 1.055 * linear ** (1 / 2.4) - 0.055


def front_view(side=16):
    return camera.View("", (side, side), camera.look_at((0, 0, 3)), camera.orthographic(2, 1, 1, 5))


def unlit(model, backend, side=16):
    return Renderer(model, backend=backend).color(front_view(side), lit=False)


def test_a_texture_shows_the_right_way_up(backend):
    picture = unlit(square(Material(texture=QUARTERS, boundary="clamp")), backend)
    assert_allclose(picture[::15, ::15] * 255, QUARTERS, atol=0.01)


def test_a_texture_transform_moves_the_lookup_and_its_mip_level(backend):
    texture = np.random.default_rng(0).integers(0, 256, (32, 32, 4), np.uint8)
    transform = np.array([[1, 3, 0.25], [-0.5, 0.2, 0]], np.float32)
    moved = replace(
        square(Material(texture=texture, alpha_cutoff=0)), uv=SQUARE_UV @ transform[:, :2].T + transform[:, 2]
    )
    material = Material(texture=texture, alpha_cutoff=0, uv_transform=transform)
    assert_allclose(unlit(square(material), backend), unlit(moved, backend), atol=1e-3)


def test_a_pixelated_texture_shows_squares(backend):
    picture = unlit(square(Material(texture=QUARTERS, pixelated=True)), backend)
    assert_allclose(picture * 255, QUARTERS.repeat(8, 0).repeat(8, 1), atol=0.01)


def test_a_mirrored_texture_turns_back_at_its_border(backend):
    material = Material(texture=QUARTERS, boundary="clamp", mirrored=(True, False))
    picture = unlit(replace(square(material), uv=SQUARE_UV * np.float32([2, 1])), backend)
    assert_allclose(picture[::15, :8:7] * 255, QUARTERS, atol=0.01)
    assert_allclose(picture[:, ::-1], picture, atol=1e-4)


@pytest.mark.parametrize("pixelated", [False, True])
def test_a_fine_texture_fades_to_its_mean_instead_of_aliasing(backend, pixelated):
    stripes = np.full((300, 300, 4), 255, np.uint8)
    stripes[:, ::2, :3] = 0
    picture = unlit(square(Material(texture=stripes, pixelated=pixelated)), backend, side=11)
    assert_allclose(picture[..., :3], srgb(0.5), atol=0.02)


def test_edges_have_partial_alpha_and_the_full_colour(backend):
    picture = unlit(square(Material((1, 0.5, 0.25, 1)), size=0.5 + 0.3 / 8), backend)
    assert_allclose(picture[8, :, 3], [0, 0, 0, 0.3, *[1] * 8, 0.3, 0, 0, 0], atol=0.01)
    assert_allclose(picture[picture[..., 3] > 0.01][:, :3] - (1, 0.5, 0.25), 0, atol=1e-4)


def test_materials_and_vertex_colours_multiply(backend):
    tinted = square(Material((1, 1, 0.5, 1)), colors=np.full((4, 4), (0.2, 1, 1, 1), np.float32))
    textured = square(Material((0.5, 1, 1, 1), QUARTERS[:1, :1]), size=0.5, z=1)
    picture = unlit(mesh.join([textured, tinted]), backend)
    assert_allclose([picture[1, 1], picture[8, 8]], [(0.2, 1, 0.5, 1), (0.5, 0, 0, 1)], atol=1e-5)


def test_see_through_layers_blend_in_depth_order(backend):
    glass = [square(Material((1, 0, 0, 0.5)), z=1), square(Material((0, 0, 1, 0.5)), z=-1)]
    for layers in glass, glass[::-1]:
        assert_allclose(unlit(mesh.join(layers), backend)[5, 5], (srgb(2 / 3), 0, srgb(1 / 3), 0.75), atol=1e-5)


def test_holes_in_a_texture_show_what_is_behind_in_every_image(backend):
    holed = np.array([[[255, 0, 0, 0], [255, 0, 0, 255]]], np.uint8)
    front = square(Material(texture=holed, alpha_cutoff=0.5, boundary="clamp"), z=1)
    model = mesh.join([front, square(Material((0, 1, 0, 1)), size=0.5)])
    assert_allclose(unlit(model, backend)[8, [1, 6, 9]], [(0, 0, 0, 0), (0, 1, 0, 1), (1, 0, 0, 1)], atol=1e-5)
    assert_allclose(Renderer(model, backend=backend).geometry(front_view()).depth[8, [1, 6, 9]], (0, 3, 2), atol=1e-5)


def test_depth_and_normals_match_a_ray_traced_sphere(backend):
    view = camera.View("", (48, 64), camera.orbit(50, 30, 3), camera.perspective(50, 4 / 3, 1, 5))
    mask, depth, normal = Renderer(mesh.icosphere(5), backend=backend).geometry(view)
    x, y = np.meshgrid(np.arange(64) - 31.5, 23.5 - np.arange(48))
    rays = np.stack([x, y, 0 * x], -1) * np.tan(np.radians(25)) / 24 - (0, 0, 1)
    squared = (rays**2).sum(-1)
    discriminant = 9 - 8 * squared
    inside = discriminant > 0.05
    expected = (3 - np.sqrt(discriminant[inside])) / squared[inside]
    assert mask[inside].all() and not mask[discriminant < 0].any() and not depth[~mask].any()
    assert_allclose(depth[inside], expected, atol=2e-3)
    assert_allclose(normal[inside], rays[inside] * expected[:, None] + (0, 0, 3), atol=2e-3)


def test_without_normals_a_cube_stays_sharp_and_a_sphere_smooth(backend):
    for model in mesh.cube(), mesh.icosphere(2):
        (view,) = frame(model, (32, 32))
        soup = Mesh(model.vertices[model.faces.ravel()], np.arange(model.faces.size, dtype=np.int32).reshape(-1, 3))
        found, expected = (Renderer(m, backend=backend).geometry(view).normal for m in (soup, model))
        assert_allclose(found, expected, atol=0.03)


def test_back_faces_are_lit_like_front_faces(backend):
    model = mesh.torus(24, 12)
    (view,) = frame(model, (32, 32))
    inside_out = replace(model, faces=model.faces[:, ::-1].copy())
    picture = Renderer(model, backend=backend).color(view)
    assert np.ptp(picture[picture[..., 3] == 1][:, 0]) > 0.3
    assert_allclose(Renderer(inside_out, backend=backend).color(view), picture, atol=0.01)


def test_a_one_sided_face_shows_from_behind_only_on_request(backend):
    away = square(Material(double_sided=False))
    away = replace(away, faces=away.faces[:, ::-1].copy())
    assert not Renderer(away).color(front_view()).any() and not Renderer(away).geometry(front_view()).mask.any()
    assert (Renderer(away, double_sided=True).color(front_view())[..., 3] == 1).all()


def test_the_other_images_show_the_nearest_surface_that_is_half_opaque(backend):
    veil, glass = (
        square(Material((1, 0, 0, 0.4)), z=1),
        square(Material((0, 0.5, 1, 0.6), metallic=0.25, roughness=0.75)),
    )
    names = "depth", "base_color", "metallic_roughness"
    images = Renderer(mesh.join([veil, glass, square(z=-1)])).images(front_view(), names)
    assert_allclose(np.hstack([images[name][5, 5] for name in names]), (3, 0, 0.5, 1, 0.25, 0.75), atol=1e-5)


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (3, 1), (0.01, 5e6)])
def test_positions_and_depths_are_in_the_meshs_own_space(backend, scale, offset, up):
    cube = mesh.cube()
    model = replace(cube, vertices=cube.vertices.astype(np.float64) * scale + offset)
    (view,) = frame(model, (16, 16), up=up)
    mask, depth, position = Renderer(model, up=up).images(view, ["mask", "depth", "position"]).values()
    assert mask.sum() > 80 and not position[~mask].any()
    assert_allclose(abs(position[mask] - offset).max(1), scale, rtol=1e-3)
    assert_allclose(-(position[mask] @ view.view[2, :3] + view.view[2, 3]), depth[mask], rtol=1e-4)


def test_the_sky_is_above_the_up_axis(backend):
    sky = np.zeros((8, 16, 3), np.float32)
    sky[:4] = 1
    ball = mesh.icosphere(3)
    for up in "yz":
        picture = Renderer(ball, light=light.Environment(sky), up=up).color(*frame(ball, (16, 16), [(0, 0)], up=up))
        assert picture[3, 8, 0] > picture[12, 8, 0] + 0.3
        assert_allclose(picture[8, 3], picture[8, 12], atol=0.02)


@pytest.mark.parametrize("segments", [(48, 8), (256, 24)], ids=["fewer faces than pixels", "more"])
def test_bands_leave_no_trace(backend, monkeypatch, segments):
    model = replace(mesh.knot(*segments), materials=(Material(texture=QUARTERS),))
    (view,) = frame(model, (81, 100))
    drawer = Renderer(model, backend=backend)
    whole, geometry = drawer.color(view), drawer.geometry(view)
    monkeypatch.setattr(renderer, "_BAND_SAMPLES", 5600)
    banded = drawer.color(view)
    # Vertices snap to the same grid but for rounding, which can move a rare sample across an edge.
    assert (abs(banded * banded[..., 3:] - whole * whole[..., 3:]) > 0.01).mean() < 0.002
    assert (abs(drawer.geometry(view).depth - geometry.depth) > 0.01).mean() < 0.002


@pytest.mark.parametrize(("scale", "offset"), [(1e-15, 0), (1e15, 0), (100, 1e5)])
def test_units_and_position_do_not_change_the_picture(backend, scale, offset):
    cube = mesh.cube()
    moved = replace(cube, vertices=cube.vertices * np.float32(scale) + np.float32(offset))
    found, expected = (Renderer(m, backend=backend).color(*frame(m, (24, 24))) for m in (moved, cube))
    assert_allclose(found, expected, atol=0.01)


def test_stray_and_broken_vertices_do_not_change_the_picture(backend):
    cube = mesh.cube()
    broken = Mesh(np.array([[np.nan, 0, 0], [np.inf, 0, 0], [9, 9, 9], [50, 0, 0]], np.float32), cube.faces[:1] % 3)
    found, expected = (
        Renderer(m, backend=backend).color(*frame(m, (24, 24))) for m in (mesh.join([cube, broken]), cube)
    )
    assert_array_equal(found, expected)


@pytest.mark.parametrize("fov", [30, 100, None])
@pytest.mark.parametrize("resolution", [(30, 90), (90, 30)])
def test_framing_shows_the_whole_mesh_and_fills_the_picture(fov, resolution):
    model = mesh.knot(32, 4).transformed([[3, 0, 0, 7], [0, 1, 0, -2], [0, 0, 1, 0], [0, 0, 0, 1]])
    clip = camera.project(model.vertices, [view.matrix for view in frame(model, resolution, around(5), fov=fov)])
    ndc = abs(clip[..., :3] / clip[..., 3:])
    assert 0.8 < ndc[..., :2].max() < 0.901
    assert ndc[..., 2].max() < 1


def test_z_can_be_up():
    (view,) = frame(mesh.cube(), (8, 8), [(0, 0)], up="z")
    assert_allclose(view.view[:3, :3] @ (0, 0, 1), (0, 1, 0), atol=1e-6)
