"""What the drop-ins add to anyrast's own operations: other conventions, and their originals' habits."""

import logging
from typing import Union

import numpy as np
import pytest
import torch

import anyrast
from anyrast import backends
from anyrast._torch import routes
from anyrast.compat import custom_rasterizer, custom_rasterizer_kernel
from anyrast.compat.nvdiffrast import torch as dr
from support import reference
from support.geometry import QUAD, QUAD_FACES, sheet, soup
from support.gradients import check_against_reference, relative_error
from support.pipeline import CONTEXT, drop_in, scene, step

POS, TRI, RAST = torch.tensor(QUAD[None]), torch.tensor(QUAD_FACES), torch.zeros(1, 4, 4, 4)


def tensors(device, *arrays):
    return [torch.tensor(array, device=device) for array in arrays]


def test_rast_is_the_own_result_upside_down_and_packed(device):
    pos, tri = tensors(device, *soup(0))
    rast, rast_db = dr.rasterize(CONTEXT, pos[None], tri, np.array([30, 50]))
    own = anyrast.rasterize(pos * torch.tensor([1, -1, 1, 1], device=device), tri, (30, 50), derivatives=True)
    packed = [*own.barycentrics[..., :2].unbind(-1), own.depth * own.mask, own.triangle + 1]
    torch.testing.assert_close(rast[0], torch.stack(packed, -1))
    torch.testing.assert_close(rast_db[0], own.derivatives)


def test_ties_go_to_the_later_triangle_in_nvdiffrast_and_the_earlier_in_custom(device):
    pos, tri = tensors(device, QUAD[None], QUAD_FACES[[0, 0]])
    assert dr.rasterize(CONTEXT, pos, tri, [8, 8])[0][..., 3].unique().tolist() == [0, 2]
    assert custom_rasterizer.rasterize(pos, tri, [8, 8])[0].unique().tolist() == [0, 1]


def test_nvdiffrast_damps_the_gradient_of_small_triangles(device):
    size = 1e-3
    pos, tri = tensors(device, np.float32([[[0, 0, 0, 1], [size, 0, 0, 1], [0, size, 0, 1]]]), [[0, 1, 2]])
    rast, _ = dr.rasterize(CONTEXT, pos.requires_grad_(), tri, (33, 33))
    rast[..., 1].sum().backward()
    assert rast[..., 3].sum() == 1 and pos.grad[0, 0, 0].item() == pytest.approx(-size / (size**2 + 1e-6), rel=1e-4)


def test_grad_db_false_drops_only_the_gradient_of_the_derivatives(device):
    pos, _, _, tri = scene(device)
    with_db, without = (dr.rasterize(CONTEXT, pos, tri, (20, 20), grad_db=flag) for flag in (True, False))
    assert torch.equal(with_db[1], without[1])
    found = torch.autograd.grad(without[0].sum() + without[1].sum(), pos)[0]
    assert relative_error(found, torch.autograd.grad(with_db[0].sum(), pos)[0]) < 1e-5


def test_nvdiffrast_skips_triangles_with_bad_indices_in_every_operation(device):
    pos, uv, tex, tri = scene(device)
    bad = torch.tensor([[0, 1, len(uv)], [-1, 0, 1], [2**31 - 1, 3, 4]], dtype=torch.int32, device=device)
    image = drop_in(pos, uv, tex, torch.cat([tri, bad]))
    rast, _ = dr.rasterize(CONTEXT, pos, torch.cat([tri, bad]), (40, 40))
    assert rast[..., 3].max() <= len(tri) and image.isfinite().all()
    assert not dr.interpolate(uv, rast, tri + 10**6)[0].any()
    assert torch.equal(dr.antialias(image, rast, pos, tri + 10**6), image)


def test_rast_may_be_edited_in_place(device):
    pos, uv, _, tri = scene(device)
    keep = torch.arange(20, device=device)[:, None] < 9
    gradients = []
    for edit in (True, False):
        rast, _ = dr.rasterize(CONTEXT, pos, tri, (20, 20))
        if edit:
            rast[:, :, 9:] = 0
        out = dr.interpolate(uv, rast, tri)[0]
        assert not (edit and out[:, :, 9:].any())
        gradients.append(torch.autograd.grad((out if edit else out * keep).sum(), pos)[0])
    assert relative_error(*gradients) < 1e-5


def test_diff_attrs_picks_repeats_and_ignores_channels(device):
    pos, _, _, tri = scene(device)
    rast, rast_db = dr.rasterize(CONTEXT, pos, tri, (12, 12))
    every = dr.interpolate(pos, rast, tri, rast_db, "all")[1].unflatten(-1, (4, 2))
    some = dr.interpolate(pos, rast, tri, rast_db, [2, -1, 2, 9])[1].unflatten(-1, (4, 2))
    assert torch.equal(some[..., :3, :], every[..., [2, 3, 2], :]) and not some[..., 3, :].any()
    assert dr.interpolate(pos, rast, tri, rast_db, [])[1].shape == (2, 12, 12, 0)


def test_the_peeler_goes_by_its_own_depths(device):
    pos, tri = soup(5)
    with dr.DepthPeeler(CONTEXT, *tensors(device, pos[None], tri), (32, 32)) as peeler:
        for layer in range(3):
            rast, _ = peeler.rasterize_next_layer()
            expected, stable = reference.visible(pos, tri, (32, 32), layer)
            assert (rast[0, :, :, 3].flip(0).cpu().numpy() == expected + 1)[stable].all()
            rast.zero_()


def test_misusing_the_peeler_raises():
    arguments = (CONTEXT, POS, TRI, (4, 4))
    peeler = dr.DepthPeeler(*arguments)
    with pytest.raises(AssertionError):
        peeler.rasterize_next_layer()
    with peeler:
        for other in (peeler, dr.DepthPeeler(*arguments)):
            with pytest.raises(RuntimeError, match="already peeling"):
                other.__enter__()
    with pytest.raises(RuntimeError, match="entered again"):
        peeler.__enter__()


def test_contexts_are_real_classes_that_need_no_gpu():
    with pytest.warns(DeprecationWarning):
        context = dr.RasterizeGLContext(output_db=False, mode="manual", device="cuda:3")
    context.set_context()
    context.release_context()
    assert isinstance(context, Union[dr.RasterizeCudaContext, dr.RasterizeGLContext])  # noqa: UP007
    assert dr.rasterize(context, POS, TRI, (2, 2))[0][..., 3].all()
    dr.set_log_level(2)
    assert dr.ops._get_plugin(gl=False).get_log_level() == 2
    dr.set_log_level(1)


def test_refusals_have_nvdiffrasts_types():
    pos, tri, tex, uv = POS, TRI, torch.ones(1, 4, 4, 1), torch.ones(1, 2, 2, 2)
    for error, call in [
        (RuntimeError, lambda: dr.rasterize(CONTEXT, pos[0], tri, (4, 4))),
        (RuntimeError, lambda: dr.rasterize(CONTEXT, pos, tri, (0, 4))),
        (RuntimeError, lambda: dr.texture(tex, uv, mip_level_bias=uv[..., 0], mip=[tex])),
        (AssertionError, lambda: dr.rasterize(None, pos, tri, (4, 4))),
        (AssertionError, lambda: dr.rasterize(CONTEXT, pos, tri, (4, 4), grad_db=1)),
        (AssertionError, lambda: dr.interpolate(pos, tex, tri, diff_attrs="all")),
        (AssertionError, lambda: dr.texture(tex, uv, filter_mode="linear-mipmap-linear")),
        (AssertionError, lambda: dr.texture(tex, uv, max_mip_level=-1)),
        (KeyError, lambda: dr.texture(tex, uv, boundary_mode="mirror")),
    ]:
        with pytest.raises(error):
            call()


REFUSALS = {
    "resolution must be two integers": lambda: dr.rasterize(CONTEXT, POS, TRI, (4, 2**70)),
    "diff_attrs must be 'all' or a list of channels, not 2": lambda: dr.interpolate(POS, RAST, TRI, RAST, 2),
    "mips must be built from tex": lambda: dr.texture(RAST, RAST[..., :2], RAST, mip=RAST),
    "pos_gradient_boost must be a number": lambda: dr.antialias(RAST, RAST, POS, TRI, pos_gradient_boost=None),
    "pos must be a tensor": lambda: custom_rasterizer.rasterize(QUAD, TRI, (4, 4)),
    "from 1 to 32768, not 512": lambda: custom_rasterizer.rasterize(POS, TRI, 512),
    r"prior must be of shape \[4, 5\], not \[0\]": lambda: custom_rasterizer.rasterize(
        POS, TRI, (4, 5), torch.zeros(0), 1
    ),
    "occlusion_truncation must be a number": lambda: custom_rasterizer.rasterize_image(POS, TRI, None, 4, 4, None, 0),
    "findices must be a tensor": lambda: custom_rasterizer.interpolate(POS, None, RAST, TRI),
    "positions must be a list of dense tensors": lambda: custom_rasterizer_kernel.build_hierarchy([QUAD], [], 1, 8),
    "num_level must be an integer": lambda: custom_rasterizer_kernel.build_hierarchy([RAST] * 3, [], 1.5, 8),
    "resolution must be a 32-bit": lambda: custom_rasterizer_kernel.build_hierarchy([RAST] * 3, [RAST] * 3, 1, 2**70),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_argument(message):
    with pytest.raises(RuntimeError, match=message):
        REFUSALS[message]()


def test_the_topology_hash_of_a_whole_mesh_changes_nothing_for_a_part_of_it(device):
    pos, _, _, tri = scene(device)
    part, whole = tri[::3], dr.antialias_construct_topology_hash(tri)
    rast, _ = dr.rasterize(CONTEXT, pos, part, (40, 40))
    expected = dr.antialias(rast, rast, pos, part)
    assert torch.equal(dr.antialias(rast, rast, pos, part, whole), expected) and not torch.equal(expected, rast)


def test_a_drop_in_says_once_where_it_runs(backend, device, caplog):
    routes.device_route.cache_clear()
    with caplog.at_level(logging.INFO, "anyrast"):
        drop_in(*scene(device))
    (message,) = caplog.messages
    assert "nvdiffrast" in message and f"tensors on {device} run on {backend}" in message


@pytest.mark.parametrize("form", [tuple, np.array, torch.tensor])
def test_custom_takes_the_whole_shape_of_an_image_as_its_resolution(form):
    assert custom_rasterizer.rasterize(POS, TRI, form([4, 6, 3]))[0].shape == (4, 6)


def test_custom_puts_the_corners_on_pixel_centres_and_has_gradients(device):
    pos, tri = soup(0)
    ids = custom_rasterizer.rasterize(*tensors(device, pos, tri), (20, 30))[0].cpu()
    as_own = torch.tensor([29 / 30, -19 / 20, 1, 1], dtype=torch.float64)
    expected, stable = reference.visible(pos * as_own.numpy(), tri, (20, 30))
    assert (ids.numpy() == expected + 1)[stable].all()
    keep, faces = torch.tensor(stable)[..., None], torch.tensor(tri, device=device)

    def ours(pos, col):
        ids, weights = custom_rasterizer.rasterize(pos[None], faces, (20, 30))
        return (custom_rasterizer.interpolate(col[None], ids.float(), weights, faces)[0] * keep.to(device),)

    def exact(pos, col):
        weights, _, slopes = reference.fragments(pos * as_own, tri, ids - 1)
        return (reference.interpolate(col, tri, ids - 1, weights, slopes)[0] * keep,)

    check_against_reference(ours, exact, [pos, pos[:, :3] ** 2], device)


def test_a_depth_prior_made_from_one_layer_hides_exactly_that_layer(device):
    pos, tri = sheet(np.linspace(-1.1, 1.2, 9), np.linspace(-1.2, 1.1, 7))
    pos[:, 2] = 0.3 * pos[:, 0] + 0.2 * np.sin(3 * pos[:, 1])
    pos, tri = tensors(device, pos, tri)
    depth = custom_rasterizer.interpolate(pos[None, :, 2:3], *custom_rasterizer.rasterize(pos, tri, (64, 64)), tri)
    # Pixels that snapping gave to a neighbouring triangle have clamped weights, and so another depth.
    assert (custom_rasterizer.rasterize(pos, tri, (64, 64), depth[0, ..., 0], 1)[0] > 0).float().mean() < 0.005
    flat = torch.tensor(QUAD, device=device), torch.tensor(QUAD_FACES, device=device), torch.zeros(3, 5, device=device)
    assert custom_rasterizer_kernel.rasterize_image(*flat, 5, 3, 0.0, 1)[0].all()


@pytest.mark.parametrize(
    ("name", "hip", "kind"),
    [
        ("cuda", None, "cuda"),
        ("cuda", "6.3", "hip"),
        ("mps", None, None),
        ("privateuseone", None, None),
        ("xpu", None, None),
    ],
)
def test_which_memory_a_device_has(name, hip, kind, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", hip)
    assert routes.memory_kind(torch.device(name, 0)) == kind


class Elsewhere(torch.Tensor):
    """A tensor on a device whose memory cannot be reached, as under MPS, DirectML or ZLUDA."""

    @staticmethod
    def __new__(cls, hidden):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, hidden.shape, hidden.stride(), dtype=hidden.dtype, device="meta"
        )
        tensor.hidden = hidden
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        leaves = kwargs.pop("device", None) == torch.device("cpu")
        result = function(*[arg.hidden if isinstance(arg, cls) else arg for arg in args], **kwargs)
        return result if leaves else cls(result)


@pytest.mark.parametrize("kind", [None, "cuda"])
def test_tensors_that_no_back_end_can_drive_go_through_the_host_and_come_back(kind, monkeypatch, request):
    if not Elsewhere(torch.ones(1)).is_meta:
        pytest.skip("PyTorch 2.1 puts the pretend tensors on the CPU")
    expected = step(drop_in, *scene("cpu"))
    move = torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "to", lambda x, to: Elsewhere(x) if to == torch.device("meta") else move(x, to))
    monkeypatch.setattr(routes, "memory_kind", lambda device: kind if device.type == "meta" else None)
    monkeypatch.setattr(backends, "drives", lambda *card: False)
    routes.device_route.cache_clear()
    request.addfinalizer(routes.device_route.cache_clear)
    found = step(drop_in, *[Elsewhere(x.detach()).requires_grad_(x.requires_grad) for x in scene("cpu")])
    for value, truth in zip(found, expected, strict=True):
        assert isinstance(value, Elsewhere) and torch.equal(value.hidden, truth)
