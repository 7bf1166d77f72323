import ctypes
import mmap

import numpy as np
import pytest
import torch

import anyrast
from support import reference
from support.gradients import check_against_reference, relative_error

FILTERS = ["nearest", "linear", "linear-mipmap-nearest", "linear-mipmap-linear"]
BOUNDARIES = ["wrap", "clamp", "zero", "mirror", "cube"]


def lookups(boundary, shape=(9, 21)):
    rng = np.random.default_rng(1)
    uv = rng.normal(size=(*shape, 3)) if boundary == "cube" else rng.uniform(-0.7, 1.7, (*shape, 2))
    derivatives = rng.normal(size=(*shape, 2 * uv.shape[-1])) * 10 ** rng.uniform(-2, 0, (*shape, 1))
    return uv, derivatives, rng.normal(size=shape)


def texels(boundary, height, width, channels):
    return np.random.default_rng(2).random(
        (6, width, width, channels) if boundary == "cube" else (height, width, channels)
    )


def surface(boundary):
    """Lookups as a picture has them: neighbours share texels, a background shares one spot, and levels drift."""
    rows, columns = np.mgrid[:12, :150]
    uv = np.stack([0.01303 + columns * 0.0007 * (1 + rows), 0.21 + 0.061 * rows + 0.0009 * columns], -1)
    uv[3:5, 20:] = 0.003, 0.998
    if boundary == "cube":
        uv = np.concatenate([2 * uv - 1, np.full((*rows.shape, 1), 0.9)], -1)
    derivatives = np.linspace(0.02, 0.05, 2 * uv.shape[-1]) * np.ones((*rows.shape, 1))
    return uv, derivatives, np.where((rows < 2) | (rows == 4), -9, 0.31 * rows - 1 + 0.011 * columns * (rows != 3))


def check(filter, boundary, size, device, lookups=lookups):
    def ours(tex, uv, derivatives, bias):
        return (anyrast.texture(tex, uv, derivatives, bias=bias, filter=filter, boundary=boundary),)

    def exact(tex, *rest):
        return (reference.texture(reference.pyramid(tex), *rest, filter, boundary),)

    check_against_reference(ours, exact, [texels(boundary, *size), *lookups(boundary)], device, directions=1)


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("size", [(16, 8, 3), (13, 7, 6)])
def test_values_and_gradients_match_the_reference(device, filter, boundary, size):
    check(filter, boundary, size, device)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_narrower_instruction_sets_match_the_reference(narrower_cpu, boundary):
    check("linear-mipmap-linear", boundary, (12, 10, 3), "cpu")


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("channels", range(1, 6))
def test_lookups_of_a_surface_match_the_reference(device, boundary, channels):
    check("linear-mipmap-linear", boundary, (32, 8 if boundary == "cube" else 64, channels), device, surface)


@pytest.mark.parametrize("channels", range(1, 6))
def test_narrower_instruction_sets_match_the_reference_on_a_surface(narrower_cpu, channels):
    check("linear-mipmap-linear", "wrap", (32, 64, channels), "cpu", surface)


def at_the_end_of_memory(array):
    """A copy that is followed by a page which cannot be read."""
    pages = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, pages + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory[pages:].ctypes.data), mmap.PAGESIZE, 0) == 0
    copy = memory[pages - array.nbytes : pages].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def check_the_last_texels(channels):
    tex = np.random.default_rng(0).random((4, 128, channels), np.float32)
    uv = np.float32([[[(112.25 + column) / 128, 0.8] for column in range(15)] + [[0.995, 0.8]]])
    for bias in (np.zeros((1, 16)), np.ones((1, 16))):
        found = anyrast.texture(at_the_end_of_memory(tex), at_the_end_of_memory(uv), bias=bias, backend="cpu")
        np.testing.assert_array_equal(found, anyrast.texture(tex, uv, bias=bias, backend="cpu"))


@pytest.mark.parametrize("channels", range(1, 6))
def test_nothing_is_read_past_a_texture(channels):
    check_the_last_texels(channels)


@pytest.mark.parametrize("channels", range(1, 6))
def test_narrower_instruction_sets_read_nothing_past_a_texture(narrower_cpu, channels):
    check_the_last_texels(channels)


@pytest.mark.parametrize(
    "shape", [(1, 1, 2), (1, 37, 1), (64, 4, 4), (24, 40, 3), (3, 99, 50, 5), (2, 128, 128, 3), (512, 512, 3)]
)
def test_mips_of_any_size_average_by_area(device, shape):
    tex = np.random.default_rng(0).random(shape, np.float32)
    expected = reference.pyramid(reference.double(tex))[1:]
    for found, truth in zip(anyrast.build_mips(torch.tensor(tex, device=device)).levels, expected, strict=True):
        assert relative_error(found, truth) < 1e-6
    # The last level is the mean, so every texel gets the same share of its gradient.
    tensor = torch.tensor(tex, device=device, requires_grad=True)
    anyrast.texture(tensor, np.zeros((*shape[:-3], 1, 1, 2)), bias=np.full((*shape[:-3], 1, 1), 99.0)).sum().backward()
    np.testing.assert_allclose(tensor.grad.cpu(), 1 / (shape[-3] * shape[-2]), rtol=1e-5)


def test_own_levels_get_their_own_gradients(device):
    uv, _, bias = lookups("wrap")
    rng = np.random.default_rng(0)
    check_against_reference(
        lambda bias, tex, *mips: (anyrast.texture(tex, uv, bias=bias, mips=mips),),
        lambda bias, *levels: (reference.texture(levels, reference.double(uv), None, bias, FILTERS[3], "wrap"),),
        [bias + 1, rng.random((10, 7, 3)), rng.random((5, 3, 3)), rng.random((2, 1, 3))],
        device,
    )


def test_built_mips_pass_their_gradient_to_the_texture(device):
    tex = torch.rand(16, 16, 2, device=device, requires_grad=True)
    uv, derivatives, _ = lookups("wrap")
    ways = [{"max_level": 2}, {"mips": anyrast.build_mips(tex, max_level=2)}]
    values = [anyrast.texture(tex, uv, derivatives, **way) for way in ways]
    assert torch.equal(*values) and not torch.equal(values[0], anyrast.texture(tex, uv, derivatives))
    torch.testing.assert_close(*(torch.autograd.grad(value.square().sum(), tex) for value in values))


@pytest.mark.parametrize("boundary", ["clamp", "cube"])
def test_each_image_samples_its_own_texture(backend, boundary):
    tex = np.stack([texels(boundary, 4, 4, 3), 5 - texels(boundary, 4, 4, 3)])
    uv, derivatives, _ = lookups(boundary, (2, 30, 30))
    together = anyrast.texture(tex, uv, derivatives, boundary=boundary)
    for image in range(2):
        np.testing.assert_array_equal(
            together[image], anyrast.texture(tex[image], uv[image], derivatives[image], boundary=boundary)
        )


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_wild_coordinates_spoil_nothing(backend, filter, boundary):
    tex, (uv, derivatives, bias) = texels(boundary, 8, 8, 3), lookups(boundary, (40, 20))
    options = {"filter": filter, "boundary": boundary}
    calm = anyrast.texture(tex, uv, derivatives, bias=bias, **options)
    rng = np.random.default_rng(0)
    for array in (uv, derivatives, bias):
        wild = rng.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -1e10, 1e-44, 0], array[:, ::2].shape)
        array[:, ::2] = np.where(rng.random(wild.shape) < 0.4, wild, array[:, ::2])
    value = anyrast.texture(tex, uv, derivatives, bias=bias, **options)
    np.testing.assert_array_equal(value[:, 1::2], calm[:, 1::2])
    assert value.min() >= 0 and value.max() <= 1 and not value[~np.isfinite(uv).all(-1)].any()
    gradients = anyrast.texture_backward(tex, uv, derivatives, bias=bias, value=np.ones_like(value), **options)
    assert all(np.isfinite(gradient).all() for gradient in gradients[:4] if gradient is not None)


def test_five_million_lookups_in_one_column(backend):
    u = np.linspace(0, 1, 5_000_000, dtype=np.float32)
    value = anyrast.texture(np.float32([[[0], [1]]]), np.stack([u, u], -1)[:, None], boundary="clamp")
    np.testing.assert_allclose(value[:, 0, 0], np.clip(2 * u - 0.5, 0, 1), atol=1e-6)


@pytest.mark.parametrize("shape", [(32768, 32768, 3), (65536, 32768, 1)])
def test_textures_of_two_billion_elements(backend, device, shape):
    if backend == "opencl":
        pytest.skip("copying it would touch 8 GB or more")
    # On the host, pages that are never written take no memory.
    tex = torch.zeros(shape, device=device) if device.type == "cuda" else torch.from_numpy(np.zeros(shape, np.float32))
    tex[-1, -1], tex[-1, -2] = 7, 3
    uv = torch.tensor([[[1 - 1 / shape[1], 1], [0.5, 0.5]]], device=device)
    assert anyrast.texture(tex, uv, boundary="clamp").tolist() == [[[5] * shape[2], [0] * shape[2]]]


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("boundary", BOUNDARIES[:4])
def test_empty_pixels_sample_their_own_textures_corner(device, filter, boundary):
    uv, derivatives, bias = (np.stack([array, array]) for array in surface(boundary))
    for array in (uv, derivatives, bias):
        array[:, 2:7, 11:140] = array[:, 9, ::3] = 0
    bias[:, 6] = 1.5
    tex = np.stack([texels(boundary, 8, 16, 5), 3 - texels(boundary, 8, 16, 5)])
    found = anyrast.texture(
        torch.tensor(tex, device=device), uv, derivatives, bias=bias, filter=filter, boundary=boundary
    )
    for image in range(2):
        levels, *rest = (reference.double(array[image]) for array in (tex, uv, derivatives, bias))
        assert (
            relative_error(found[image], reference.texture(reference.pyramid(levels), *rest, filter, boundary)) < 1e-5
        )


@pytest.mark.parametrize("boundary", ["wrap", "cube"])
@pytest.mark.parametrize("channels", [3, 6])
def test_a_masked_loss_has_the_references_gradients(device, boundary, channels):
    weights = np.random.default_rng(3).normal(size=(12, 150, channels))
    weights[:, 40:120] = weights[::2, ::3] = weights[5:, :, :4] = 0

    def ours(tex, uv, derivatives, bias):
        return (anyrast.texture(tex, uv, derivatives, bias=bias, boundary=boundary) * uv.new_tensor(weights),)

    def exact(tex, uv, *rest):
        return (reference.texture(reference.pyramid(tex), uv, *rest, FILTERS[3], boundary) * uv.new_tensor(weights),)

    check_against_reference(ours, exact, [texels(boundary, 32, 8, channels), *surface(boundary)], device, directions=1)


@pytest.mark.parametrize("shape", [(96, 160, 3), (2, 64, 48, 5), (128, 32, 1)])
def test_every_level_passes_its_gradient_back(device, shape):
    rng = np.random.default_rng(0)
    uv, bias = rng.random((*shape[:-3], 9, 40, 2)), rng.uniform(0, 7, (*shape[:-3], 9, 40))

    def exact(tex):
        images = zip(tex.reshape(-1, *shape[-3:]), uv.reshape(-1, 9, 40, 2), bias.reshape(-1, 9, 40), strict=True)
        values = [
            reference.texture(
                reference.pyramid(one), reference.double(at), None, reference.double(level), FILTERS[3], "wrap"
            )
            for one, at, level in images
        ]
        return (torch.stack(values).reshape(*bias.shape, -1),)

    check_against_reference(lambda tex: (anyrast.texture(tex, uv, bias=bias),), exact, [rng.random(shape)], device)


@pytest.mark.parametrize("filter", ["nearest", "linear-mipmap-linear"])
@pytest.mark.parametrize("boundary", [("wrap", "clamp"), ("zero", "mirror"), ("mirror", "wrap"), ("clamp", "zero")])
def test_each_axis_has_its_own_boundary(device, filter, boundary):
    check(filter, boundary, (13, 8, 3), device)


def check_anisotropy(most, filter, boundary, size, device, lookups=lookups, max_level=None):
    def ours(tex, uv, derivatives, bias):
        options = {"filter": filter, "boundary": boundary, "anisotropy": most, "max_level": max_level}
        return (anyrast.texture(tex, uv, derivatives, bias=bias, **options),)

    def exact(tex, *rest):
        levels = reference.pyramid(tex)[: None if max_level is None else max_level + 1]
        return (reference.anisotropic_texture(levels, *rest, filter, boundary, most),)

    check_against_reference(ours, exact, [texels(boundary, *size), *lookups(boundary)], device, directions=1)


@pytest.mark.parametrize(
    ("most", "filter", "boundary", "size", "max_level"),
    [
        (2, FILTERS[3], "wrap", (16, 8, 3), None),
        (5, FILTERS[3], ("mirror", "zero"), (13, 22, 6), None),
        (8, FILTERS[2], "clamp", (16, 16, 1), None),
        (4, FILTERS[3], "mirror", (9, 16, 4), 0),
    ],
)
def test_anisotropic_filtering_matches_the_reference(device, most, filter, boundary, size, max_level):
    check_anisotropy(most, filter, boundary, size, device, max_level=max_level)


def test_narrower_instruction_sets_match_the_anisotropic_reference(narrower_cpu):
    check_anisotropy(3, FILTERS[3], "wrap", (12, 10, 3), "cpu")


def test_anisotropy_comes_closer_to_the_mean_over_a_slanting_footprint(backend):
    rng = np.random.default_rng(0)
    tex, uv = rng.random((16, 16, 1)).repeat(4, 0).repeat(4, 1), rng.random((20, 20, 2))
    angle = rng.uniform(0, np.pi, (20, 20, 1))
    along, across = (
        np.concatenate([np.cos(angle), np.sin(angle)], -1),
        np.concatenate([-np.sin(angle), np.cos(angle)], -1),
    )
    slopes = np.stack([across * 2 / 64, along * 16 / 64], -1)
    inside = [(x, y) for x in (-0.375, -0.125, 0.125, 0.375) for y in (np.arange(32) + 0.5) / 32 - 0.5]
    truth = np.mean([anyrast.texture(tex, uv + slopes @ point) for point in inside], 0)
    errors = [
        np.std(anyrast.texture(tex, uv, slopes.reshape(20, 20, 4), anisotropy=most) - truth) for most in (1, 4, 8)
    ]
    assert errors[2] < errors[1] / 2 and errors[2] < errors[0] / 6


def test_anisotropy_changes_nothing_for_round_or_small_footprints(backend):
    tex, (uv, derivatives, _) = texels("wrap", 16, 16, 3), lookups("wrap")
    turned = derivatives[..., [0, 1, 1, 0]] * [1, 1, -1, 1]
    for slopes in (turned, derivatives / 500, 0 * derivatives):
        np.testing.assert_allclose(
            anyrast.texture(tex, uv, slopes, anisotropy=8), anyrast.texture(tex, uv, slopes), atol=1e-5
        )
        found = anyrast.texture_backward(tex, uv, slopes, value=np.ones((9, 21, 3)), anisotropy=8)
        assert np.abs(found.derivatives).max() < 1e3


def test_wild_footprints_spoil_nothing_with_anisotropy(backend):
    tex, (uv, derivatives, _) = texels("wrap", 8, 8, 3), lookups("wrap", (60, 20))
    calm = anyrast.texture(tex, uv, derivatives, anisotropy=16)
    rng = np.random.default_rng(0)
    for array in (uv, derivatives):
        wild = rng.choice([np.nan, np.inf, 3e38, -3e38, 1e18, -1e9, 1e-20, 1e-44, 0], array[:, ::2].shape)
        array[:, ::2] = np.where(rng.random(wild.shape) < 0.4, wild, array[:, ::2])
    value = anyrast.texture(tex, uv, derivatives, anisotropy=16)
    np.testing.assert_array_equal(value[:, 1::2], calm[:, 1::2])
    assert value.min() >= 0 and value.max() <= 1
    gradients = anyrast.texture_backward(tex, uv, derivatives, value=np.ones_like(value), anisotropy=16)
    assert all(np.isfinite(gradient).all() for gradient in gradients[:3])


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
def test_errors_name_their_cause(kind):
    flat, cube, uv, slopes = (kind(np.zeros(shape)) for shape in [(4, 4, 3), (6, 4, 4, 3), (2, 2, 2), (2, 2, 4)])
    directions = kind(np.ones((2, 2, 3)))
    for arrays, options, cause in [
        ((flat, anyrast.Interpolated(uv, slopes)), {}, r"texture\(tex, uv.value, uv.derivatives\)"),
        ((cube, directions), {}, "is a cube map, which needs the boundary 'cube'"),
        ((cube[None], directions[None]), {}, "is a cube map, which needs the boundary 'cube'"),
        ((kind(np.zeros((4, 4, 3), np.uint8)), uv), {}, "uint8: divide an 8-bit picture by 255"),
        ((flat, uv), {"anisotropy": 4}, "anisotropy needs derivatives"),
        ((flat, uv, slopes), {"anisotropy": 4, "filter": "linear"}, "anisotropy needs derivatives and a mipmap filter"),
        ((flat, uv, slopes), {"anisotropy": 0}, "from 1 to 64, not 0"),
        ((flat, uv, slopes), {"anisotropy": 2.5}, "anisotropy must be an integer"),
        ((cube, directions), {"anisotropy": 2, "boundary": "cube"}, "cube map cannot be filtered with anisotropy"),
        ((flat, uv), {"boundary": ("wrap", "cube")}, "cannot be paired"),
        ((flat, uv), {"boundary": ("wrap",)}, "a pair of them"),
    ]:
        with pytest.raises(anyrast.ArgumentError, match=cause):
            anyrast.texture(*arrays, **options)
