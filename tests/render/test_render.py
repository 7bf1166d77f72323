"""What `render` takes and gives."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import anyrast
from anyrast import camera, files, mesh

SIZE = (24, 30)
VIEWS, PROJECTION = camera.orbit([20, 140], 25, 4), camera.perspective(40, 30 / 24)
ALL = ("color", "mask", "depth", "normal", "camera_normal", "position", "base_color", "metallic_roughness")
QUAD = mesh.Mesh(
    np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]),
    np.int32([[0, 1, 2], [0, 2, 3]]),
    np.float32([[0, 1], [1, 1], [1, 0], [0, 0]]),
)
FRONT = camera.orbit(0, 0, 4)


def picture(seed=0, channels=4):
    texels = np.random.default_rng(seed).integers(0, 256, (16, 16, channels), np.uint8)
    texels[..., 3:] = 255
    return texels


def knot(**material):
    return replace(mesh.knot(), materials=(mesh.Material(**{"texture": picture()} | material),))


def quad(z=0.0, **material):
    return replace(QUAD.moved((0, 0, z)), materials=(mesh.Material(**material),))


def centre(model, view=FRONT, name="color", **options):
    result = anyrast.render(model, view, camera.perspective(40), (9, 9), outputs=name, **{"light": None} | options)
    return getattr(result, name)[0, 4, 4]


def test_images_have_their_shapes_and_zero_for_a_background(backend):
    model = knot()
    result = anyrast.render(model, VIEWS, PROJECTION, SIZE, outputs=ALL, attributes=model.uv)
    channels = {name: getattr(result, name).shape[3:] for name in (*ALL, "attributes")}
    assert list(channels.values()) == [(4,), (), (), (3,), (3,), (3,), (3,), (2,), (2,)]
    empty = result.mask == 0
    assert empty.shape == (2, *SIZE) and 0.3 < empty.mean() < 0.9
    assert not any(getattr(result, name)[empty].any() for name in channels)
    np.testing.assert_array_equal(result.color[..., 3], result.mask)


@pytest.mark.parametrize("side", [2, 3])
@pytest.mark.parametrize("alpha", [1.0, 0.6])
def test_a_pixel_is_the_mean_of_its_samples(backend, side, alpha):
    model = knot(color=(1.0, 1.0, 1.0, alpha))
    found = anyrast.render(model, VIEWS, PROJECTION, SIZE, samples=side**2, supersample=True, outputs=ALL)
    large = anyrast.render(model, VIEWS, PROJECTION, (SIZE[0] * side, SIZE[1] * side), samples=1, outputs=ALL)
    for name in ALL:
        mean = getattr(large, name).reshape(2, SIZE[0], side, SIZE[1], side, -1).mean((2, 4))
        np.testing.assert_allclose(getattr(found, name).reshape(mean.shape), mean, atol=1e-5)


def smooth_ball():
    return replace(mesh.sphere(12, 8), materials=(mesh.Material(texture=picture()),))


def cube_with_creases():
    return mesh.Mesh(mesh.cube().vertices, mesh.cube().welded_faces())


def ball_of_two_materials():
    ball = mesh.icosphere(1)
    materials = mesh.Material((1.0, 0.0, 0.0, 1.0)), mesh.Material((0.0, 0.0, 1.0, 1.0))
    return replace(ball, materials=materials, face_materials=np.arange(len(ball.faces), dtype=np.int32) % 2)


@pytest.mark.parametrize("samples", [4, 9])
@pytest.mark.parametrize("make", [smooth_ball, cube_with_creases, ball_of_two_materials])
def test_a_pixel_is_shaded_once_only_where_it_shows_one_smooth_surface(backend, make, samples):
    def drawn(**options):
        return anyrast.render(make(), VIEWS, PROJECTION, (64, 80), outputs=("color", "depth"), **options)

    found, once, each = drawn(samples=samples), drawn(samples=1), drawn(samples=samples, supersample=True)
    np.testing.assert_array_equal(found.color[..., 3], each.color[..., 3])
    is_once, is_each = (np.abs(found.color - other.color).max(-1) < 1e-6 for other in (once, each))
    assert (is_once | is_each).all() and 0.5 < is_once[found.color[..., 3] > 0].mean() < 0.98
    np.testing.assert_allclose(found.depth[~is_once], each.depth[~is_once], atol=1e-5)
    if make is not smooth_ball:  # Its texture is filtered at another level.
        assert np.abs(found.color - each.color).max() < 0.03


def test_the_gradients_of_a_multisampled_picture_are_its_finite_differences(device):
    texture = torch.linspace(0.2, 0.9, 16 * 16 * 3, device=device).reshape(16, 16, 3).requires_grad_()
    random = torch.Generator().manual_seed(0)
    step, weights = (torch.rand(shape, generator=random).to(device) for shape in (texture.shape, (2, 64, 80, 4)))

    def loss(texture):
        model = replace(smooth_ball(), materials=(mesh.Material(texture=texture),))
        return (anyrast.render(model, VIEWS, PROJECTION, (64, 80)).color.double() * weights).sum()

    found = (torch.autograd.grad(loss(texture), texture)[0] * step).sum()
    expected = (loss(texture + 0.01 * step) - loss(texture - 0.01 * step)) / 0.02
    assert found.item() == pytest.approx(expected.item(), rel=1e-3)


@pytest.mark.parametrize(("side", "alpha"), [(1, 1.0), (2, 1.0), (3, 1.0), (2, 0.6)])
def test_antialiased_samples_are_those_of_the_separate_operation(backend, side, alpha):
    model = replace(mesh.knot(40, 8), materials=(mesh.Material((0.9, 0.5, 0.2, alpha)),))
    size = SIZE[0] * side, SIZE[1] * side
    pos = camera.project(model.vertices, PROJECTION @ VIEWS)
    plain = anyrast.render(model, VIEWS, PROJECTION, size, light=None, samples=1).color
    blended = anyrast.antialias(plain, anyrast.rasterize(pos, model.faces, size), pos, model.faces)
    found = anyrast.render(model, VIEWS, PROJECTION, SIZE, light=None, samples=side**2, antialias=True).color
    assert np.abs(blended - plain).max() > 0.2
    np.testing.assert_allclose(found, blended.reshape(2, SIZE[0], side, SIZE[1], side, 4).mean((2, 4)), atol=1e-3)


def test_an_antialiased_picture_says_that_it_has_no_gradient():
    result = anyrast.render(knot(), torch.tensor(VIEWS, requires_grad=True), PROJECTION, SIZE, antialias=True)
    with pytest.raises(anyrast.ArgumentError, match="antialias=True is for pictures"):
        result.color.sum().backward()


def test_straight_alpha_and_its_gradient_are_the_premultiplied_ones_divided(device):
    color = torch.tensor([0.8, 0.5, 0.3, 0.7], device=device, requires_grad=True)
    straight, plain = (
        anyrast.render(knot(color=color), VIEWS, PROJECTION, SIZE, straight_alpha=choice) for choice in (True, False)
    )
    divided = plain.color[..., :3] / plain.color[..., 3:].clamp(min=1e-6)
    torch.testing.assert_close(straight.color[..., :3], divided)
    np.testing.assert_allclose(plain.pictures(), straight.pictures(), atol=1e-6)
    gradients = [torch.autograd.grad(image.square().sum(), color)[0] for image in (straight.color[..., :3], divided)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


def test_each_camera_of_a_batch_draws_what_it_does_alone(backend):
    projections = camera.perspective([30, 50], 30 / 24)
    both = anyrast.render(knot(), VIEWS, projections, SIZE).color
    for index in range(2):
        np.testing.assert_array_equal(
            both[index], anyrast.render(knot(), VIEWS[index], projections[index], SIZE).color[0]
        )


def test_a_list_of_views_keeps_the_gradients_of_its_tensors():
    first = torch.tensor(VIEWS[0], requires_grad=True)
    color = anyrast.render(knot(), [first, VIEWS[1]], PROJECTION, SIZE).color
    np.testing.assert_array_equal(color.detach(), anyrast.render(knot(), VIEWS, PROJECTION, SIZE).color)
    assert torch.autograd.grad(color.sum(), first)[0].any()


def test_arrays_tensors_and_a_prepared_mesh_give_one_picture(device):
    model = knot(normal_map=picture(1, 3) // 4 + np.uint8([96, 96, 190]))
    model = mesh.frames.with_tangents(model)[0]
    expected = anyrast.render(model, VIEWS, PROJECTION, SIZE).color
    assert isinstance(expected, np.ndarray)
    prepared = anyrast.prepare(model)
    for drawn, views in [(model.to(device), VIEWS), *[(prepared, torch.tensor(VIEWS, device=device))] * 2]:
        np.testing.assert_allclose(anyrast.render(drawn, views, PROJECTION, SIZE).color.cpu(), expected, atol=1e-4)


def test_a_prepared_mesh_follows_what_is_replaced(backend):
    prepared = anyrast.prepare(knot())
    anyrast.render(prepared, VIEWS, PROJECTION, SIZE)
    clear = picture(2)
    clear[..., 3] = 100
    changes = {
        "vertices": prepared.vertices * [1, 0.5, 1],
        "normals": None,
        "materials": (mesh.Material(texture=clear),),
    }
    found, expected = (anyrast.render(replace(it, **changes), VIEWS, PROJECTION, SIZE) for it in (prepared, knot()))
    np.testing.assert_array_equal(found.color, expected.color)


def test_an_unlit_texture_is_that_of_the_separate_operations(device):
    model = knot().to(device)
    vertices, texture = model.vertices.requires_grad_(), torch.rand(16, 16, 3, device=device, requires_grad=True)
    model = replace(model, materials=(mesh.Material(texture=texture),))
    fused = anyrast.render(model, VIEWS, PROJECTION, SIZE, light=None, samples=1).color[..., :3]
    fragments = anyrast.rasterize(camera.project(vertices, PROJECTION @ VIEWS), model.faces, SIZE, derivatives=True)
    uv, slopes = anyrast.interpolate(model.uv, fragments, model.faces, derivatives=True)
    separate = anyrast.texture(texture, uv, slopes) * fragments.mask[..., None]
    torch.testing.assert_close(fused, separate, atol=2e-3, rtol=0)
    gradients = [torch.autograd.grad(image.square().sum(), texture)[0] for image in (fused, separate)]
    torch.testing.assert_close(*gradients, atol=5e-3, rtol=1e-3)


def test_8_bit_colours_come_back_and_are_mixed_in_linear_light(backend):
    plain = np.full((4, 4, 3), [200, 100, 7], np.uint8)
    np.testing.assert_allclose(centre(quad(texture=plain)) * 255, [200, 100, 7, 255], atol=0.1)
    checks = np.uint8(np.indices((256, 256)).sum(0) % 2 * 255)
    np.testing.assert_allclose(centre(quad(texture=checks))[:3] * 255, 188, atol=1)


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_one_sided_face_shows_only_its_front(backend, mirror):
    model, flip = quad(double_sided=False), np.diag([mirror, 1, 1, 1])
    assert centre(model, flip @ FRONT)[3] == 1
    assert centre(model, flip @ camera.orbit(180, 0, 4))[3] == 0


def test_no_number_of_layers_or_cutouts_hides_a_wall(backend):
    holes = np.zeros((2, 2, 4), np.uint8)
    cards = [quad(0.01 * index, texture=holes, alpha_cutoff=cutoff) for index in range(4) for cutoff in (0.5, None)]
    model = mesh.join([*cards, quad(color=(1.0, 0.0, 0.0, 1.0))])
    np.testing.assert_allclose(centre(model, layers=2), [1, 0, 0, 1], atol=1e-6)


@pytest.mark.parametrize(("alpha", "depth"), [(0.4, 4), (0.6, 3)])
def test_other_images_show_the_nearest_surface_that_is_half_opaque(backend, alpha, depth):
    assert centre(mesh.join([quad(), quad(1, color=(1.0, 1.0, 1.0, alpha))]), name="depth") == pytest.approx(depth)


@pytest.mark.parametrize("unit", [1e-15, 1e15])
@pytest.mark.parametrize("orthographic", [False, True])
def test_the_units_make_no_difference(backend, unit, orthographic):
    def drawn(unit):
        planes = {"near": unit, "far": 9 * unit}
        projection = camera.orthographic(3 * unit, **planes) if orthographic else camera.perspective(40, **planes)
        model = knot(double_sided=False).transformed(np.diag([unit] * 3 + [1]))
        return anyrast.render(model, camera.orbit(20, 25, 4 * unit), projection, SIZE).color

    assert np.abs(drawn(unit) - drawn(1)).mean() < 1e-3


def test_a_mesh_far_from_the_origin_is_drawn_as_near_it(backend):
    offset = np.array([500_000, 5_400_000, 300])
    far = anyrast.render(knot().moved(offset), camera.orbit(20, 25, 4, offset), PROJECTION, SIZE, outputs=ALL)
    near = anyrast.render(knot(), camera.orbit(20, 25, 4), PROJECTION, SIZE, outputs=ALL)
    assert np.abs(far.color - near.color).mean() < 1e-3 and np.abs(far.depth - near.depth).mean() < 1e-2


def test_nothing_to_draw_and_broken_vertices_give_finite_results(device):
    empty = anyrast.render(mesh.join([]), VIEWS, PROJECTION, SIZE, outputs=ALL)
    assert empty.color.shape == (2, *SIZE, 4) and not empty.color.any()
    assert anyrast.render(knot(), VIEWS[:0], PROJECTION, SIZE).color.shape == (0, *SIZE, 4)
    model = replace(knot(), normals=None).to(device)
    model.vertices[::97], model.vertices[5::89] = torch.nan, torch.inf
    inputs = model.vertices.requires_grad_(), torch.tensor(VIEWS, device=device, requires_grad=True)
    color = anyrast.render(model, inputs[1], PROJECTION, SIZE).color
    assert color.any() and all(each.isfinite().all() for each in (color, *torch.autograd.grad(color.sum(), inputs)))


def test_a_map_of_metallic_and_roughness_counts_without_factors(backend):
    found = centre(quad(metallic_roughness_map=np.float32([[[0, 0.3, 0.8]]])), name="metallic_roughness")
    np.testing.assert_allclose(found, [0.8, 0.3], atol=1e-6)


@pytest.mark.parametrize("name", ["color", "depth", "metallic_roughness"])
def test_a_notebook_shows_the_views_side_by_side(name):
    result = anyrast.render(knot(), torch.tensor(VIEWS, requires_grad=True), PROJECTION, SIZE, outputs=name)
    shown = files.read_image(result._repr_png_())
    assert shown.shape == (SIZE[0], 2 * SIZE[1], 4) and np.ptp(shown[..., :3]) > 150
    assert repr(result[1]).startswith(f"<Rendered: {name} [1, 24, 30") and result[:0]._repr_png_() is None


def training_step(device):
    model = knot().to(device)
    texture = torch.linspace(0, 1, 192, device=device).reshape(8, 8, 3)
    inputs = [model.vertices, texture, torch.tensor(0.4, device=device), torch.tensor(VIEWS, device=device)]
    projection = torch.tensor(PROJECTION, device=device)

    def loss(vertices, texture, roughness, views):
        material = mesh.Material(texture=texture, roughness=roughness)
        drawn = mesh.Mesh(vertices, model.faces, model.uv, materials=(material,))
        result = anyrast.render(drawn, views, projection, SIZE, outputs=("color", "depth"))
        return result.color.square().sum() + result.depth.sum()

    return loss, [each.requires_grad_() for each in inputs]


def test_gradients_repeat(device):
    loss, inputs = training_step(device)
    threads = anyrast.threads()
    torch.use_deterministic_algorithms(True)
    try:
        runs = []
        for count in (1, 3):
            anyrast.set_threads(count)
            runs.append(torch.autograd.grad(loss(*inputs), inputs))
    finally:
        torch.use_deterministic_algorithms(False)
        anyrast.set_threads(threads)
    assert all(first.any() and torch.equal(first, second) for first, second in zip(*runs, strict=True))


@pytest.mark.skipif(not hasattr(torch.library, "custom_op"), reason="needs PyTorch 2.4")
def test_a_step_compiles_to_one_graph():
    loss, inputs = training_step("cpu")
    found = torch.autograd.grad(torch.compile(loss, backend="aot_eager", fullgraph=True)(*inputs), inputs)
    torch.testing.assert_close(found, torch.autograd.grad(loss(*inputs), inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(not hasattr(torch.library, "custom_op"), reason="needs PyTorch 2.4")
def test_a_compiled_step_takes_a_mesh_of_arrays():
    model, views = knot(), torch.tensor(VIEWS, requires_grad=True)

    def loss(views):
        return anyrast.render(model, 1.0 * views, PROJECTION, SIZE).color.square().sum()

    found, expected = (torch.autograd.grad(it(views), views) for it in (torch.compile(loss, backend="aot_eager"), loss))
    torch.testing.assert_close(found, expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_step_is_captured_in_a_graph():
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        loss, inputs = training_step("cuda")
        torch.autograd.grad(loss(*inputs), inputs)
    with torch.cuda.graph(graph, stream=stream):
        found = torch.autograd.grad(loss(*inputs), inputs)
    with torch.no_grad():
        inputs[0].mul_(0.9)
    graph.replay()
    torch.testing.assert_close(found, torch.autograd.grad(loss(*inputs), inputs), rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "mesh.obj"}, r"model must be a mesh\.Mesh, not str"),
        ({"samples": 2}, "samples must be a square"),
        ({"samples": 4096**2}, "over the limit of 32768"),
        ({"resolution": 64}, "render: resolution must be two integers"),
        ({"outputs": ("colour",)}, "outputs names 'colour', but may name only color, "),
        ({"view": np.eye(3)}, r"render: view must have shape \[4, 4\] or \[N, 4, 4\]"),
        ({"projection": np.zeros((3, 4, 4))}, "view is a batch of 2, but projection is a batch of 3"),
        ({"attributes": np.zeros((3, 2))}, "attributes has 3 rows, but there are 4 vertices"),
        ({"layers": 0}, "layers must be positive"),
        ({"light": "sun"}, "light must be an Environment"),
        ({"model": replace(QUAD, faces=QUAD.faces + 1)}, "names vertex 4, but the mesh has 4"),
        ({"model": replace(QUAD, faces=QUAD.faces + 1), "light": None}, "names vertex 4, but the mesh has 4"),
        ({"model": replace(QUAD, uv=QUAD.uv[:3])}, r"uv must have shape \[4, 2\]"),
        ({"model": replace(QUAD, normals=QUAD.vertices[:3])}, "normals: there must be one for each vertex"),
        ({"model": replace(QUAD, colors=np.ones((3, 3)))}, "colors has 3 rows, but there are 4 vertices"),
        ({"model": replace(QUAD, face_materials=np.int32([0, 1]))}, r"face_materials\[1\] names material 1, but"),
        ({"model": quad(color=(1, 1))}, "color has 2 numbers, but must have 3 or 4"),
        ({"model": quad(texture=np.zeros((3, 8, 8)))}, r"picture must be an array \[h, w\] or \[h, w, 1 to 4\]"),
    ],
)
def test_errors_name_the_cause(changes, message):
    arguments = {"model": QUAD, "view": VIEWS, "projection": PROJECTION, "resolution": SIZE}
    with pytest.raises(anyrast.ArgumentError, match=message):
        anyrast.render(**arguments | changes)
