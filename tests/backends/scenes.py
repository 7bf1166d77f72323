"""Small jobs whose results any back end must share with the CPU."""

from dataclasses import replace

import numpy as np
import pytest

import anyrast
import anyrast.circles
from anyrast._operations import (
    COUNT_EVIDENCE,
    DECODE_COLORS,
    LAPLACIAN_LOSS,
    MARCH,
    NORMAL_CONSISTENCY_LOSS,
    PAINT,
    PREFILTER,
    PROJECT_MESH,
    RENDER,
    SAMPLE_MAP,
    VERTEX_NORMALS,
    VERTEX_TANGENTS,
)
from anyrast.mesh.material import Map
from anyrast.ops.maps import pack_maps
from backends.toolchains import in_forked_child

POS = np.float32(
    [[-0.9, -0.8, 0.1, 1], [1.6, -1.2, 0.4, 2], [0.1, 0.9, 0.3, 1], [-0.7, 0.6, -0.5, 1], [0.8, 0.5, 0.9, 1.2]]
)
TRI = np.int32([[0, 1, 2], [0, 4, 3]])
SIZE = (20, 28)


def draw(backend=None, size=SIZE):
    return anyrast.rasterize(POS, TRI, size, backend=backend).triangle


def assert_draws(backend=None, size=SIZE):
    expected = draw("cpu", size)
    assert set(np.unique(expected)) == {-1, 0, 1}
    np.testing.assert_array_equal(np.asarray(draw(backend, size)), expected)


def circle_renderer(backend):
    return anyrast.circles.Renderer(np.zeros((*SIZE, 3), np.uint8), 1, backend=backend)


def assert_draws_a_circle(renderer):
    circle = np.array([9.0, 8, 5, 0.2, 0.4, 0.6, 0.5])
    expected = circle_renderer("cpu").render(circle)
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(renderer.render(circle), expected)


def assert_forked_child_is_refused(backend):
    """Also through an object that the parent made, which the child then frees."""
    renderers = [circle_renderer(backend)]
    assert_draws_a_circle(renderers[0])

    def child():
        for use in (lambda: draw(backend), lambda: assert_draws_a_circle(renderers.pop())):
            with pytest.raises(anyrast.BackendError, match=r'forked.*"spawn"'):
                use()
        assert_draws("cpu")

    in_forked_child(child)
    assert_draws(backend)


def every_operation(backend):
    """The results of each operation and of its backward pass."""
    random = np.random.default_rng(0)
    on = {"backend": backend}

    def noise(*shape):
        return random.random(shape, np.float32)

    fragments = anyrast.rasterize(POS, TRI, SIZE, derivatives=True, **on)
    yield from fragments
    yield anyrast.rasterize_backward(POS, TRI, fragments, barycentrics=noise(*SIZE, 3), **on)
    attr, color, weights = noise(len(POS), 3), noise(*SIZE, 3), noise(*SIZE, 3)
    yield anyrast.interpolate(attr, fragments, TRI, **on)
    yield anyrast.interpolate_backward(attr, fragments, TRI, value=weights, **on).attr
    yield anyrast.antialias(color, fragments, POS, TRI, **on)
    yield from anyrast.antialias_backward(color, fragments, POS, TRI, value=weights, **on)
    few_pixels = anyrast.rasterize(POS, TRI, (2, 2), **on)
    yield anyrast.antialias(color[:2, :2], few_pixels, POS, TRI, **on)
    yield anyrast.antialias(color[:1, :1], anyrast.rasterize(POS, TRI, (1, 1), **on), POS, TRI, **on)
    yield anyrast.edge_gradients(color, fragments, POS, TRI, **on)
    yield anyrast.edge_gradients_backward(color, fragments, POS, TRI, value=weights, **on)
    yield anyrast.edge_gradients_backward(color, fragments, POS, TRI, value=weights, smooth=True, **on)
    for tex, axes, boundary in [
        (noise(16, 16, 3), 2, "wrap"),
        (noise(18, 14, 3), 2, "clamp"),
        (noise(6, 8, 8, 3), 3, "cube"),
    ]:
        lookups = (tex, noise(*SIZE, axes) - 0.5, noise(*SIZE, 2 * axes) / 4)
        yield anyrast.texture(*lookups, boundary=boundary, **on)
        yield anyrast.texture_backward(*lookups, value=weights, boundary=boundary, **on)[0]
    lookups = noise(16, 16, 3), noise(*SIZE, 2), noise(*SIZE, 4) / 4
    yield anyrast.texture(*lookups, anisotropy=3, **on)
    yield anyrast.texture_backward(*lookups, value=weights, anisotropy=3, **on)[0]
    maps = pack_maps([(Map(lookups[0]), True), (Map((255 * noise(5, 6, 3)).astype(np.uint8)), True)], backend=backend)
    maps.update(uv=lookups[1], derivatives=lookups[2])
    yield SAMPLE_MAP.run(backend, **maps, map=1).value
    yield SAMPLE_MAP.backward(backend, **maps, grad_value=noise(*SIZE, 4))["map_texels"]


def prefiltering(backend):
    cube = np.random.default_rng(0).random((6, 4, 4, 3), np.float32)
    filtered, sums = PREFILTER.run(backend, picture=cube)
    yield filtered
    yield PREFILTER.backward(backend, picture=cube, weights=sums, grad_filtered=cube)["picture"]


def every_row_size(backend):
    """Rows of each size and alignment for which a GPU has a vector load, store or atomic."""
    random = np.random.default_rng(0)
    fragments = anyrast.rasterize(POS, TRI, SIZE, backend=backend)
    for channels in range(1, 9):
        attr, weights = random.random((len(POS), channels), np.float32), random.random((*SIZE, channels), np.float32)
        yield anyrast.interpolate(attr, fragments, TRI, backend=backend)
        yield anyrast.interpolate_backward(attr, fragments, TRI, value=weights, backend=backend).attr


def crowded_bins(backend):
    """More triangles than a cell holds, and more clipped pieces than there is room for. Then ranges and peeling."""
    random, count, size = np.random.default_rng(0), 900, (32, 224)
    pos = np.float32(random.uniform([-1, -1, -1.3, 1], [-0.75, 1, 1.3, 1.01], (3 * count, 4)))
    tri = np.arange(3 * count, dtype=np.int32).reshape(count, 3)
    yield anyrast.rasterize(pos, tri, size, backend=backend).triangle
    ranges = [[5 * image, 10] for image in range(13)]
    first = anyrast.rasterize(pos, tri, (4, 32), ranges=ranges, backend=backend)
    yield first.triangle
    yield anyrast.rasterize(pos, tri, (4, 32), ranges=ranges, behind=first.depth, backend=backend).triangle


def dense_sheet(backend):
    """So many triangles that only the edges which may be silhouettes are matched."""
    side, random = 34, np.random.default_rng(0)
    x, y = np.mgrid[-0.7 : 0.8 : side * 1j, -0.8 : 0.6 : side * 1j].reshape(2, -1)
    pos = np.float32([x + y / 7, y - x / 5, x * y, np.ones_like(x)]).T
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    tri = np.int32(np.add(corners, [0, 1, side, 1, side + 1, side])).reshape(-1, 3)
    fragments = anyrast.rasterize(pos, tri, SIZE, backend="cpu")
    yield anyrast.antialias(random.random((*SIZE, 3), np.float32), fragments, pos, tri, backend=backend)


def every_block_kernel(backend):
    """Parallel rays through a grid of 3 x 3 x 3 cells."""
    random = np.random.default_rng(0)
    values, cells, beliefs, colors, gradient = (
        random.random(shape, np.float32) for shape in [(3, 4), (3, 3, 3, 6, 4), (3, 3, 3, 4), (6, 4, 3), (1, 4, *SIZE)]
    )
    ids = random.integers(-1, 4, (1, *SIZE), np.int32)
    rays = np.float32([[[0.13, 0.17, -1, 1], [0.13, 0.17, 4, 1], [0.1, 0, 0, 0], [0, 0.1, 0, 0]]])
    grid = {"cells": cells, "rays": rays, "height": SIZE[0], "width": SIZE[1]}
    seen = {"rays": rays, "pixels": ids + 1, "starts": np.zeros(ids.shape), "colors": colors}
    yield PAINT.run(backend, values=values, triangle=ids).image
    yield PAINT.backward(backend, values=values, triangle=ids, grad_image=gradient)["values"]
    yield MARCH.run(backend, **grid).image
    yield MARCH.backward(backend, **grid, grad_image=gradient)["cells"]
    yield COUNT_EVIDENCE.run(backend, beliefs=beliefs / 4, **seen, tolerance=10.0).counts


def every_geometry_kernel(backend):
    random = np.random.default_rng(0)
    cube = anyrast.mesh.cube()
    mesh = {"vertices": cube.vertices + cube.vertices[:, ::-1] ** 2 / 3 * [1, 2, 3], "faces": cube.faces}
    welded = anyrast.mesh.weld(mesh["vertices"], backend=backend)
    yield welded
    for operation, others in [
        (VERTEX_NORMALS, {"welded": welded}),
        (VERTEX_TANGENTS, {"uv": random.random(cube.uv.shape), "normals": cube.normals}),
        (LAPLACIAN_LOSS, {}),
        (NORMAL_CONSISTENCY_LOSS, {"topology": np.asarray(anyrast.topology(cube.welded_faces(), backend=backend))}),
    ]:
        outputs = operation.run(backend, **mesh, **others)._asdict()
        result = outputs.pop("result")
        outputs.pop("hinges", None)
        yield result
        yield operation.backward(backend, **mesh, **others, **outputs, grad_result=random.random(result.shape))[
            "vertices"
        ]
    yield anyrast.mesh.LargeSteps(**mesh, stiffness=1)(cube.uv, backend=backend)


def every_render_kernel(backend):
    """Through the operations under `render`, which take arrays wherever they lie."""
    random, cube = np.random.default_rng(0), anyrast.mesh.cube()
    placed = {"vertices": cube.vertices, "view": anyrast.camera.orbit(25, 20, 5)}
    placed["projection"] = anyrast.camera.perspective(40)
    pos, cameras = PROJECT_MESH.run(backend, **placed)
    yield from PROJECT_MESH.backward(backend, **placed, cameras=cameras, grad_pos=random.random(pos.shape)).values()
    colors = random.random((len(cube.vertices), 4))
    yield DECODE_COLORS.run(backend, colors=colors).linear
    yield DECODE_COLORS.backward(backend, colors=colors, grad_linear=colors)["colors"]
    mesh = {"pos": pos, "cameras": cameras, "faces": cube.faces, "colors": colors, "factors": random.random((1, 28))}
    mesh |= {"height": 10, "width": 14, "side": 2, "shades_once": True, "layers": 2}
    one_sided, cutout, blended = 1, 2, 4 | 8
    for flags, options in [
        (one_sided, {}),
        (cutout, {"shows": "attributes", "attributes": colors}),
        (blended, {}),
        (0, {"antialias": True}),
    ]:
        call = {**mesh, **options, "materials": np.int32([[-1] * 7 + [flags, 0]]), "used_flags": flags}
        drawn = RENDER.run(backend, **call)._asdict()
        yield drawn["image"]
        if "antialias" not in options:
            yield RENDER.backward(backend, **call, **drawn, grad_image=random.random(drawn["image"].shape))["pos"]


def _rendered(backend, materials, **options):
    """The images of a knot through a cube, and their gradients. `materials` takes a maker of random pictures."""
    import torch  # Here, as most processes that import this module would only wait for it.

    random, leaves = np.random.default_rng(0), []

    def leaf(array):
        leaves.append(torch.tensor(array, dtype=torch.float32, requires_grad=True))
        return leaves[-1]

    cube, knot = anyrast.mesh.cube(), anyrast.mesh.knot(12, 4).moved((0.3, 0.2, 0.6))
    first, second = materials(lambda *shape: leaf(random.uniform(0.3, 0.9, shape)))
    model = anyrast.mesh.join([replace(cube, materials=(first,)), replace(knot, materials=(second,))])
    model = replace(model, vertices=leaf(model.vertices), colors=leaf(random.uniform(0.6, 1, (len(model.vertices), 4))))
    cameras = leaf(anyrast.camera.orbit(25, 20, 5)), anyrast.camera.perspective(40)
    drawn = anyrast.render(model, *cameras, (10, 14), backend=backend, **options)
    images = [image for image in (drawn.color, drawn.depth) if image is not None]
    weights = [torch.tensor(random.random(image.shape, np.float32)) for image in images]
    gradients = torch.autograd.grad(images, leaves, weights, allow_unused=True)
    return [result.detach().numpy() for result in (*images, *gradients) if result is not None]


def unlit_render(backend):
    """With a cutout, and then with a material that is seen through."""
    material = anyrast.mesh.Material
    for cutoff in (0.5, None):
        yield from _rendered(
            backend,
            lambda noise, cutoff=cutoff: (
                material(texture=noise(8, 8, 3)),
                material(texture=noise(6, 5, 4), alpha_cutoff=cutoff),
            ),
            light=None,
            outputs=("color", "depth"),
            layers=2,
        )


def lit_render(backend):
    def materials(noise):
        maps = {"texture": noise(8, 8, 3), "normal_map": noise(4, 4, 3), "emission_map": np.uint8([[[9, 90, 200]]])}
        return (
            anyrast.mesh.Material(**maps, emission=noise(3), metallic=noise()),
            anyrast.mesh.Material(roughness=noise(), sheen=noise(3), sheen_roughness=0.5),
        )

    sky = anyrast.light.Environment(np.random.default_rng(0).random((6, 4, 4, 3), np.float32))
    yield from _rendered(backend, materials, light=[sky, anyrast.light.Directional((1, 2, 3))], samples=1)


def antialiased_render(backend):
    cameras = anyrast.camera.orbit(25, 20, 3), anyrast.camera.perspective(40)
    yield anyrast.render(anyrast.mesh.knot(12, 4), *cameras, SIZE, samples=1, antialias=True, backend=backend).color


SEPARATE_OPERATIONS = (
    every_operation,
    every_row_size,
    crowded_bins,
    dense_sheet,
    every_block_kernel,
    every_geometry_kernel,
)


def assert_all_match_the_cpu(backend, scenes=(*SEPARATE_OPERATIONS, prefiltering, every_render_kernel)):
    for scene in scenes:
        for found, expected in zip(scene(backend), scene("cpu"), strict=True):
            tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(np.asarray(found), expected, rtol=0, atol=tolerance, err_msg=scene.__name__)
