"""The maps of materials, looked up one at a time by the code that `render` shades with."""

import itertools

import numpy as np
import pytest
import torch

import anyrast
from anyrast._operations import PACK_PICTURE, SAMPLE_MAP
from anyrast.mesh.material import Map
from anyrast.ops.maps import ByteMaps, pack_maps
from support import reference
from support.gradients import check_against_reference, relative_error

TRANSFORM = np.float32([[1.3, 0.4, 0.21], [-0.2, 0.8, -0.37]])


def to_linear(encoded):
    return torch.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)


def to_srgb(light):
    return torch.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, light * 12.92)


def codes(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)


def lookups(shape=(7, 19)):
    rng = np.random.default_rng(1)
    return rng.uniform(-0.7, 1.7, (*shape, 2)), rng.normal(size=(*shape, 4)) * 10 ** rng.uniform(-2, 0, (*shape, 1))


def as_rgba(picture):
    channels = picture.shape[-1]
    color = picture[..., :3] if channels > 2 else picture[..., [0, 0, 0]]
    return torch.cat([color, picture[..., -1:] if channels % 2 == 0 else torch.ones_like(picture[..., :1])], -1)


def decoded(texels, is_color):
    values = reference.double(texels) / 255
    return torch.cat([to_linear(values[..., :3]), values[..., 3:]], -1) if is_color else values


def byte_levels(picture, is_color):
    words = PACK_PICTURE.run(picture=picture, is_color=is_color, max_level=99).levels
    sides = [level.shape[:2] for level in reference.pyramid(torch.zeros(picture.shape, dtype=torch.float64))]
    parts = np.split(words, np.cumsum([np.prod(side) for side in sides])[:-1])
    return [part.view(np.uint8).reshape(*side, 4) for part, side in zip(parts, sides, strict=True)]


def look_up(maps, index, uv, derivatives=None, **options):
    packed = pack_maps(maps, derivatives is not None, like=uv)
    return SAMPLE_MAP.run(uv=uv, derivatives=derivatives, map=index, **packed, **options)


def expected_lookup(levels, found, uv, derivatives, most=1):
    if found.uv_transform is not None:
        matrix = reference.double(found.uv_transform)
        uv = uv @ matrix[:, :2].T + matrix[:, 2]
        derivatives = (matrix[:, :2] @ derivatives.unflatten(-1, (2, 2))).flatten(-2)
    return reference.anisotropic_texture(levels, uv, derivatives, None, "linear-mipmap-linear", found.boundary, most)


@pytest.mark.parametrize("is_color", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 1), (37, 1, 2), (23, 50, 3), (64, 96, 4)])
def test_each_8_bit_level_is_the_rounded_mean_of_the_one_before_in_linear_light(backend, shape, is_color):
    picture = codes(*shape)
    levels = byte_levels(picture, is_color)
    np.testing.assert_array_equal(levels[0], (as_rgba(reference.double(picture) / 255) * 255).round())
    for fine, coarse in itertools.pairwise(levels):
        mean = reference.pyramid(decoded(fine, is_color))[1]
        if is_color:
            mean[..., :3] = to_srgb(mean[..., :3])
        assert np.abs(coarse - 255 * mean.numpy()).max() < 0.51
    on_the_cpu = PACK_PICTURE.run("cpu", picture=picture, is_color=is_color, max_level=99).levels
    assert on_the_cpu.tobytes() == b"".join(level.tobytes() for level in levels)


def test_every_code_is_decoded_and_survives_averaging_with_itself(backend):
    picture = np.arange(256, dtype=np.uint8).repeat(2)[None, :, None].repeat(2, 0)
    np.testing.assert_array_equal(byte_levels(picture, True)[1][0, :, 0], np.arange(256))
    uv = np.stack([(np.arange(256) + 0.5) / 256, np.zeros(256)], -1)[None]
    light = look_up([(Map(picture), True)], 0, uv).value[0]
    assert np.abs(255 * to_srgb(reference.double(light[:, 0])).numpy() - np.arange(256)).max() < 0.005
    assert light[0].tolist() == [0, 0, 0, 1] and light[-1].tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("channels", "options", "most"),
    [
        (3, {}, 1),
        (3, {"boundary": ("mirror", "clamp"), "uv_transform": TRANSFORM}, 1),
        (3, {"boundary": "mirror"}, 4),
        (1, {"boundary": ("clamp", "wrap")}, 1),
        (2, {}, 1),
        (4, {"uv_transform": TRANSFORM}, 3),
    ],
)
def test_maps_of_floats_match_the_reference(device, channels, options, most):
    def ours(picture, other, uv, derivatives):
        maps = [
            (Map(codes(3, 3, 4)), True),
            (Map(other), False),
            (Map(picture), True),
            (Map(picture, **options), False),
        ]
        return tuple(look_up(maps, index, uv, derivatives, anisotropy=most).value for index in (1, 3))

    def exact(picture, other, uv, derivatives):
        return tuple(
            expected_lookup(reference.pyramid(as_rgba(found.texture)), found, uv, derivatives, most)
            for found in (Map(other), Map(picture, **options))
        )

    rng = np.random.default_rng(0)
    inputs = [rng.random((14, 9, channels)), rng.random((3, 3, 1)), *lookups()]
    check_against_reference(ours, exact, inputs, device, directions=1)


@pytest.mark.parametrize(("is_color", "most"), [(True, 1), (False, 4)])
def test_8_bit_maps_are_decoded_before_they_are_filtered(device, is_color, most):
    found = Map(codes(12, 17, 4), ("wrap", "mirror"), TRANSFORM)
    levels = [decoded(level, is_color) for level in byte_levels(found.texture, is_color)]
    maps = [(Map(codes(5, 3, 3)), True), (found, is_color)]
    check_against_reference(
        lambda *at: (look_up(maps, 1, *at, anisotropy=most).value,),
        lambda *at: (expected_lookup(levels, found, *at, most),),
        lookups(),
        device,
        directions=1,
    )


def test_a_pixelated_map_shows_squares_only_where_it_is_enlarged(backend):
    picture, (uv, derivatives) = np.random.default_rng(0).random((8, 8, 3)), lookups()
    enlarged = np.linalg.norm(8 * derivatives.reshape(7, 19, 2, 2), 2, (-2, -1))[..., None] <= 1
    nearest, maps = anyrast.texture(picture, uv, filter="nearest"), [(Map(picture, pixelated=True), False)]
    expected = np.where(enlarged, nearest, anyrast.texture(picture, uv, derivatives))
    assert 0.2 < enlarged.mean() < 0.8
    assert relative_error(look_up(maps, 0, uv, derivatives).value[..., :3], expected) < 1e-6
    assert relative_error(look_up(maps, 0, uv).value[..., :3], nearest) < 1e-6


@pytest.mark.parametrize("pixelated", [False, True])
@pytest.mark.parametrize("picture", [codes(9, 6, 4), codes(9, 6, 3), codes(9, 6, 4) / 255, codes(9, 6, 3) / 255])
def test_the_alpha_of_cutouts_is_that_of_level_0_with_the_cpus_bits(backend, picture, pixelated):
    maps, uv = [(Map(picture, ("mirror", "wrap"), TRANSFORM, pixelated), True)], lookups()[0]
    found = look_up(maps, 0, uv, with_alpha=True)
    np.testing.assert_allclose(found.alpha, found.value[..., 3], atol=1e-6)
    assert picture.shape[-1] == 4 or (found.alpha == 1).all()
    on_the_cpu = SAMPLE_MAP.run("cpu", uv=uv, with_alpha=True, **pack_maps(maps, False))
    np.testing.assert_array_equal(found.alpha, on_the_cpu.alpha)


def test_shared_pictures_are_packed_once_and_one_picture_of_floats_is_not_copied():
    picture, floats = codes(16, 16, 4), torch.rand(8, 8, 3)
    maps = [(Map(picture), True), (Map(floats), True), (Map(picture, "clamp"), True), (Map(floats, "clamp"), False)]
    kept = ByteMaps(maps)
    packed = pack_maps(maps, kept=kept)
    assert len(packed["map_bytes"]) == 256 + 64 + 16 + 4 + 1 and packed["map_texels"] is floats
    assert pack_maps(maps, kept=kept)["map_bytes"] is packed["map_bytes"]


def test_bad_pictures_and_records_are_refused():
    huge = np.broadcast_to(np.uint8(0), (40000, 50000, 4))
    for picture, cause in [
        (huge, "8-bit texels with their mips, over the limit"),
        (np.broadcast_to(np.float32(0), huge.shape), "floats, over the limit"),
        (np.zeros((4, 4, 5)), r"must be an array \[h, w\] or \[h, w, 1 to 4\], not \[4, 4, 5\]"),
        (np.zeros((0, 4, 3), np.uint8), "must be an array"),
        (np.zeros((4, 4, 3), np.uint16), "uint8 or floating-point numbers, not uint16"),
    ]:
        with pytest.raises(anyrast.ArgumentError, match=cause):
            pack_maps([(Map(picture), True)])
    packed = pack_maps([(Map(codes(4, 4, 4)), True)])
    with pytest.raises(anyrast.ArgumentError, match="the record of map 0 is not valid"):
        SAMPLE_MAP.run(uv=np.zeros((1, 1, 2)), **{**packed, "map_bytes": packed["map_bytes"][:-1]})


@pytest.mark.skipif(not hasattr(torch.library, "custom_op"), reason="needs PyTorch 2.4")
def test_packing_is_traced_whole():
    floats, other = torch.rand(8, 8, 3, requires_grad=True), torch.rand(4, 6, 4)
    maps = [(Map(codes(4, 4, 4)), True), (Map(other), False), (Map(floats, uv_transform=TRANSFORM), True)]
    kept, (uv, derivatives) = ByteMaps(maps), (torch.tensor(array).float() for array in lookups())

    def loss(uv):
        packed = pack_maps(maps, like=uv, kept=kept)
        return sum(SAMPLE_MAP.run(uv=uv, derivatives=derivatives, map=i, **packed).value.square().sum() for i in (0, 2))

    results = [function(uv) for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager"))]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(result, floats) for result in results))


def slanting_surface(scale):
    """Neighbours share texels, some rows have one flat colour, and the others run over the picture's edges."""
    rows, columns = np.mgrid[:12, :150]
    uv = np.stack([-0.11303 + columns * 0.0009 * (1 + rows), -0.10713 + 0.101 * rows + 0.0009 * columns], -1)
    uv[3], uv[4] = (0.003, 0.998), (0.4, 0.6)
    return uv, scale * np.float32([0.3, 0.1, -0.2, 1]) * (1.5**rows * (1 + columns * (rows != 4) / 99))[..., None]


def check_a_surface(device, shape, boundary, scale):
    def ours(picture, *at):
        return (look_up([(Map(np.zeros((3, 5, 3))), False), (Map(picture, boundary), True)], 1, *at).value,)

    def exact(picture, *at):
        return (expected_lookup(reference.pyramid(as_rgba(picture)), Map(picture, boundary), *at),)

    inputs = [np.random.default_rng(0).random((*shape, 3)), *slanting_surface(scale)]
    check_against_reference(ours, exact, inputs, device, directions=1)


@pytest.mark.parametrize("scale", [1e-5, 0.013])
@pytest.mark.parametrize(("shape", "boundary"), [((32, 64), "wrap"), ((24, 20), ("clamp", "mirror")), ((1, 1), "wrap")])
def test_rgb_maps_on_a_surface_match_the_reference(device, shape, boundary, scale):
    check_a_surface(device, shape, boundary, scale)


def test_narrower_instruction_sets_match_the_reference_on_a_surface(narrower_cpu):
    check_a_surface("cpu", (24, 20), ("wrap", "mirror"), 0.013)


def test_the_gradient_of_an_rgb_map_has_the_same_bits_on_any_number_of_threads(cpu_settings):
    rng = np.random.default_rng(0)
    uv, derivatives = lookups((90, 512))
    arguments = {"uv": uv, "derivatives": derivatives / 20, "grad_value": rng.normal(size=(90, 512, 4))}
    arguments |= pack_maps([(Map(rng.random((50, 70, 3))), True)])
    arguments["map_mips"] = anyrast.build_mips(arguments["map_texels"]).texels
    first = {}
    for name in cpu_settings():
        found = SAMPLE_MAP.backward("cpu", **arguments)["map_texels"]
        np.testing.assert_array_equal(found, first.setdefault(name, found))


@pytest.mark.parametrize("side", [1, 64])
def test_the_gradient_of_a_flat_colour_is_summed_precisely(side):
    uv, grad = np.full((1024, 1024, 2), 0.3, np.float32), np.full((1024, 1024, 4), 0.1, np.float32)
    maps = pack_maps([(Map(np.zeros((side, side, 3))), True)], False)
    found = SAMPLE_MAP.backward("cpu", uv=uv, grad_value=grad, **maps)["map_texels"]
    np.testing.assert_allclose(found.sum((0, 1), np.float64), 0.1 * 1024**2, rtol=1e-4)


@pytest.mark.parametrize("pixelated", [False, True])
@pytest.mark.parametrize("picture", [codes(5, 7, 4), codes(5, 7, 3) / np.float32(255)])
def test_a_map_at_the_end_of_the_largest_pool_is_found(picture, pixelated):
    packed, uv = pack_maps([(Map(picture, pixelated=pixelated), True)], False), lookups()[0]
    expected = SAMPLE_MAP.run("cpu", uv=uv, with_alpha=True, **packed)
    name = "map_bytes" if picture.dtype == np.uint8 else "map_texels"
    own = packed[name].ravel()
    packed[name] = np.zeros(2**31 - 1, own.dtype)  # Pages that are never written take no memory.
    packed[name][-len(own) :] = own
    packed["map_records"][0, 4:6] = 2**31 - 1 - len(own)
    packed["map_records"][0, 5] *= name == "map_bytes"
    np.testing.assert_equal(tuple(SAMPLE_MAP.run("cpu", uv=uv, with_alpha=True, **packed)), tuple(expected))
