"""The images of `render`, and their gradients within triangles, against float64."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import anyrast
from anyrast import camera, mesh
from anyrast.light import Directional
from support import reference, shading
from support.gradients import check_against_reference

SIZE = (44, 52)
FACES = np.int32([[0, 1, 2], [0, 2, 3], [1, 4, 2], [5, 7, 6]])  # The last is seen from behind.
VERTICES = np.float32(
    [
        *([-1, -0.9, 0], [0.3, -1, 0.3], [0.2, 0.7, 0.1], [-1.1, 0.8, -0.4], [1.3, -0.2, -0.5]),
        *([0.1, 0.3, -1], [1.9, 0.1, -1.2], [1.2, 1.6, -0.9]),
    ]
)
VIEW, PROJECTION = camera.orbit(12, 8, 3.6), camera.perspective(42, SIZE[1] / SIZE[0])


def noise(seed, *shape, low=0.1, high=0.9):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


INPUTS = {
    "vertices": VERTICES,
    "view": VIEW,
    "projection": PROJECTION,
    "uv": noise(0, 8, 2, low=-0.5, high=1.5),
    "uv2": noise(1, 8, 2),
    "normals": noise(2, 8, 3, low=-0.3, high=0.3) + np.float32([[0, 0, 1]] * 5 + [[0, 0, -1]] * 3),
    "tangents": noise(3, 8, 4, low=-0.2, high=0.2) + np.float32([1, 0, 0, -1]),
    "colors": noise(4, 8, 4, low=0.5),
    "texture": noise(5, 32, 16, 3),
    "other_texture": noise(6, 4, 8, 4),
    "metal_map": noise(7, 8, 8, 3, low=0.5),
    "normal_map": noise(8, 4, 4, 3, low=-0.1, high=0.1) + np.float32([0.5, 0.5, 0.9]),
    "color": np.float32([0.9, 0.7, 0.8, 0.6]),
    "factors": np.float32([0.6, 0.8, 0.7]),
    "emission": np.float32([0.1, 0.2, 0.05]),
    "direction": np.float32([0.3, 0.5, 1]),
    "strength": np.float32([1, 0.8, 0.6]),
}


def rich_mesh(given):
    metallic, roughness, normal_scale = given["factors"]
    first = mesh.Material(
        given["color"],
        given["texture"],
        alpha_cutoff=0,
        metallic=metallic,
        roughness=roughness,
        metallic_roughness_map=mesh.Map(given["metal_map"], uv_set=1),
        normal_map=given["normal_map"],
        normal_scale=normal_scale,
        emission=given["emission"],
        emission_map=given["other_texture"],
    )
    second = mesh.Material(texture=given["other_texture"], alpha_cutoff=0, roughness=0.5)
    third = mesh.Material(given["color"], alpha_cutoff=0, unlit=True)
    arrays = {name: given[name] for name in ("uv", "uv2", "normals", "tangents", "colors")}
    return mesh.Mesh(
        given["vertices"], FACES, materials=(first, second, third), face_materials=np.int32([0, 1, 2, 0]), **arrays
    )


def without_second_uv(given):
    model = rich_mesh(given)
    return replace(
        model, uv2=None, materials=(replace(model.materials[0], metallic_roughness_map=None), *model.materials[1:])
    )


def only_a_texture(given):
    material = mesh.Material(texture=given["texture"])
    return mesh.Mesh(given["vertices"], FACES, given["uv"], INPUTS["normals"], materials=(material,))


def visible(view=VIEW, projection=PROJECTION, layer=0):
    pos = shading.clip_positions(mesh.Mesh(VERTICES, FACES), view, projection)
    return reference.visible(pos.numpy(), FACES, SIZE, layer)[0]


def check(device, make, name, *, follows_camera=None, mips=True, inputs=INPUTS):
    triangle = visible(inputs["view"], inputs["projection"])
    inside = shading.inside_triangles(triangle)
    assert len(np.unique(triangle[inside])) == len(FACES)

    def scene(values):
        given = dict(zip(inputs, values, strict=True))
        lamp = Directional(given["direction"], given["strength"], follows_camera=bool(follows_camera))
        return make(given), given["view"], given["projection"], None if follows_camera is None else lamp

    def ours(*values):
        *drawn, lamp = scene(values)
        options = {"light": lamp, "samples": 1, "outputs": name, "mips": mips, "conserve_energy": False}
        return (getattr(anyrast.render(*drawn, SIZE, **options), name)[0][inside.to(device)],)

    def exact(*values):
        *drawn, lamp = scene(values)
        return (shading.images(*drawn, triangle, lamp, mips)[name][inside],)

    check_against_reference(ours, exact, list(inputs.values()), device, tolerance=4e-4, directions=1)


@pytest.mark.parametrize("mips", [False, True])
@pytest.mark.parametrize("make", [only_a_texture, without_second_uv])
def test_unlit(device, make, mips):
    check(device, make, "color", mips=mips)


@pytest.mark.parametrize("follows_camera", [False, True])
def test_lit(device, follows_camera):
    check(device, rich_mesh, "color", follows_camera=follows_camera)


def test_lit_through_a_mirrored_orthographic_camera(device):
    projection = np.diag(np.float32([1, -1, 1, 1])) @ camera.orthographic(3, SIZE[1] / SIZE[0])
    check(device, rich_mesh, "color", follows_camera=False, inputs=INPUTS | {"projection": projection})


@pytest.mark.parametrize("name", ["base_color", "metallic_roughness", "normal", "position", "depth"])
def test_other_images(device, name):
    check(device, rich_mesh, name)


def test_camera_normals_under_a_view_that_stretches_and_mirrors(device):
    view = VIEW @ np.diag(np.float32([-1.1, 0.9, 1.5, 1]))
    check(device, rich_mesh, "camera_normal", inputs=INPUTS | {"view": view})


@pytest.mark.parametrize("shape", [(8, 1), (8, 7), (1, 8, 4)])
def test_attributes(device, shape):
    triangle = visible()
    inside = shading.inside_triangles(triangle)

    def ours(vertices, values):
        result = anyrast.render(
            mesh.Mesh(vertices, FACES), VIEW, PROJECTION, SIZE, samples=1, outputs=(), attributes=values
        )
        return (result.attributes[0][inside.to(device)],)

    def exact(vertices, values):
        pos = shading.clip_positions(mesh.Mesh(vertices, FACES), VIEW, PROJECTION)
        weights, _, slopes = reference.fragments(pos, FACES, triangle)
        return (reference.interpolate(values.reshape(8, -1), FACES, triangle, weights, slopes)[0][inside],)

    check_against_reference(ours, exact, [VERTICES, noise(9, *shape)], device)


@pytest.mark.parametrize("linear", [False, True])
def test_see_through_layers_are_blended_in_depth_order(device, linear):
    """Two of glass, of which the nearer is listed last, before a wall that leaves some of the background."""
    sheet = np.float32([[-1.6, -1.3, 0], [1.6, -1.2, 0], [0, 1.5, 0]])
    vertices = np.concatenate([sheet + np.float32(shift) for shift in ([0.3, 0, 0], [-0.5, 0, -0.5], [0, 0.2, 0.4])])
    faces = np.arange(9, dtype=np.int32).reshape(3, 3)
    pos = shading.clip_positions(mesh.Mesh(vertices, faces), VIEW, PROJECTION).numpy()
    layers = [reference.visible(pos, faces, SIZE, layer)[0] for layer in range(3)]
    inside = shading.inside_triangles(layers[0] + 4 * (layers[1] + 1) + 16 * (layers[2] + 1))

    def model(vertices, texture, color, transmission):
        materials = (
            mesh.Material(color, transmission=transmission),
            mesh.Material((0.2, 0.9, 0.4, 1.0)),
            mesh.Material(texture=texture),
        )
        uv, normals = noise(0, 9, 2), np.ones((9, 3), np.float32)
        return mesh.Mesh(vertices, faces, uv, normals, materials=materials, face_materials=np.int32([0, 1, 2]))

    def ours(*given):
        result = anyrast.render(model(*given), VIEW, PROJECTION, SIZE, light=None, samples=1, linear=linear)
        return (result.color[0][inside.to(device)],)

    def exact(*given):
        gathered, through = 0, torch.ones(*SIZE, 3, dtype=torch.float64)
        for triangle in layers:
            rgb, alpha = shading.images(model(*given), VIEW, PROJECTION, triangle)["linear"].split(3, -1)
            clear = torch.as_tensor(triangle == 0)[..., None] * given[3]
            gathered = gathered + through * alpha * rgb * (1 - clear)
            through = through * (1 - alpha + alpha * rgb * clear)
        least = through.amin(-1, keepdim=True)[inside]
        rgb, alpha = (gathered + through)[inside] - least, 1 - least
        return (torch.cat([rgb if linear else alpha * shading.encoded(rgb / alpha), alpha], -1),)

    inputs = [vertices, INPUTS["other_texture"], INPUTS["color"], np.float32(0.7)]
    check_against_reference(ours, exact, inputs, device, tolerance=1e-3)


@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_an_alpha_at_either_end_has_its_gradient(device, alpha):
    opacity = torch.tensor(alpha, device=device, requires_grad=True)
    wall = replace(mesh.cube(), materials=(mesh.Material((0.0, 0.0, 1.0, 1.0)),))
    veil = mesh.Mesh(
        np.float32([[-9, -9, 2], [9, -9, 2], [0, 9, 2]]),
        FACES[:1],
        materials=(mesh.Material((1.0, 0.0, 0.0, opacity)),),
    )
    result = anyrast.render(mesh.join([wall, veil]), camera.orbit(0, 0, 5), PROJECTION, (9, 9), light=None, linear=True)
    red, _, blue, _ = result.color[0, 4, 4]
    assert (red.item(), blue.item()) == (alpha, 1 - alpha)
    assert torch.autograd.grad(red + 3 * blue, opacity)[0].item() == pytest.approx(-2, abs=0.01)
