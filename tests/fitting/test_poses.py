"""Poses, and cameras made of numbers, arrays and tensors together."""

import copy
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from anyrast import camera


def exponential(rotation):
    return torch.linalg.matrix_exp(torch.linalg.cross(torch.eye(3).to(rotation), rotation.expand(3, 3)))


@pytest.mark.parametrize("angle", [0, 1e-20, 1e-10, 1e-6, 1e-3, 0.1, 2, np.pi, 2 * np.pi, 9])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-6), (torch.float64, 1e-10)])
def test_an_axis_and_angle_give_the_exponential_and_its_gradient(angle, dtype, tolerance):
    rotation = angle * torch.tensor([2, -3, 6], dtype=dtype) / 7
    assert_allclose(camera.from_axis_angle(rotation)[:3, :3], exponential(rotation.double()), atol=tolerance)
    slopes = torch.autograd.functional.jacobian(camera.from_axis_angle, rotation)[:3, :3]
    assert_allclose(slopes, torch.autograd.functional.jacobian(exponential, rotation.double()), atol=tolerance)


def test_a_pose_turns_and_then_moves():
    expected = [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]]
    assert_allclose(camera.from_axis_angle((0, 0, np.pi / 2), (1, 2, 3)), expected, atol=1e-7)
    assert_allclose(camera.from_quaternion((0, 0, 5, 5), (1, 2, 3)), expected, atol=1e-7)
    assert_allclose(camera.from_quaternion((5, 0, 0, 5), (1, 2, 3), scalar_first=True), expected, atol=1e-7)
    assert camera.from_axis_angle(np.zeros((5, 1, 3)), np.zeros((2, 3))).shape == (5, 2, 4, 4)
    assert camera.from_axis_angle((0, 0, 0), (0, 5_400_000.25, 0))[1, 3] == 5_400_000.25
    inputs = [torch.linspace(-1, 2, 2 * size, dtype=torch.float64).view(2, size).requires_grad_() for size in (4, 3)]
    assert torch.autograd.gradcheck(camera.from_quaternion, inputs)
    with pytest.raises(ValueError, match="must not be zero"):
        camera.from_quaternion((0, 0, 0, 0))
    with pytest.raises(ValueError, match=r"rotation must have shape \[..., 3\]"):
        camera.from_axis_angle((0, 0, 0, 1))


PROJECTION = camera.perspective(40)


def mixtures(t):
    return (
        camera.perspective(40) @ camera.orbit(t, 20, 4),
        camera.perspective(20 * t) @ camera.orbit(30, 20, 4),
        PROJECTION @ camera.look_at((t, 1, t)),
        np.eye(4) @ PROJECTION @ camera.from_axis_angle([0, t, 0.5], (t, 0, 0)) @ camera.look_at((0, 0, 4)),
        PROJECTION @ camera.orbit(30, 20, 4, target=[t, 0, 0])[None][0],
        camera.from_intrinsics([[t, 0, 2], [0, t, 3], [0, 0, 1]], (4, 6)),
    )


@pytest.mark.parametrize("values", [2.0, [1.0, 2.0, 3.0]])
def test_arrays_numbers_and_tensors_mix_with_gradients(values):
    t = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(mixtures, t)
    singles = zip(*map(mixtures, np.ravel(values).tolist()), strict=True)
    for found, from_array, expected in zip(mixtures(t), mixtures(np.array(values)), singles, strict=True):
        assert_allclose(found.detach().reshape(-1, 4, 4), expected, atol=1e-5)
        assert_allclose(found.detach(), from_array, atol=1e-5)
    assert {matrix.dtype for matrix in mixtures(t.float())} == {torch.float32}


def test_a_list_of_points_is_a_batch():
    eyes = torch.tensor([[1.0, 2, 3], [4, 5, 6], [7, 8, 10]])
    assert torch.equal(camera.look_at(list(eyes)), camera.look_at(eyes))


def test_cameras_stay_on_their_device_and_read_nothing():
    assert {matrix.device.type for matrix in mixtures(torch.empty(3, device="meta"))} == {"meta"}


def test_matrices_serve_as_plain_arrays():
    plain = np.array(PROJECTION)
    assert torch.equal(torch.from_numpy(PROJECTION) @ torch.eye(4), PROJECTION @ torch.eye(4))
    for matrix in (
        PROJECTION,
        copy.deepcopy(PROJECTION),
        np.linalg.inv(PROJECTION),
        np.stack([PROJECTION]),
    ):
        assert (matrix @ torch.eye(4, requires_grad=True)).requires_grad
    assert type(PROJECTION.sum()) is np.float32
    assert type(PROJECTION @ np.ones(4)) is type(camera.project([[0, 0, 0]], PROJECTION)) is np.ndarray
    assert (repr(PROJECTION), pickle.dumps(PROJECTION)) == (repr(plain), pickle.dumps(plain))
    assert type(camera.orbit(torch.tensor(10.0), 20, 4)) is torch.Tensor
    doubled = same = PROJECTION.copy()
    doubled *= 2
    assert (same == 2 * plain).all()


def test_cameras_from_a_file_multiply_with_tensors(tmp_path):
    camera.write_views(tmp_path / "cameras.json", [camera.View("a.png", (4, 4), camera.orbit(0, 0, 4), PROJECTION)])
    (view,) = camera.read_views(tmp_path / "cameras.json")
    assert (view.matrix @ torch.eye(4, requires_grad=True)).requires_grad


@pytest.mark.skipif(torch.__version__ < (2, 4), reason="programs are traced from PyTorch 2.4")
def test_cameras_compile_into_one_graph():
    def loss(t, given):
        matrix = camera.perspective(40) @ camera.from_axis_angle((0, t, 0)) @ given @ camera.look_at((t, 1, t))
        return camera.project(matrix[:, :3] @ torch.from_numpy(given)[:3, :3], PROJECTION).sin().sum()

    t = torch.tensor(2.0, requires_grad=True)
    compiled = torch.compile(loss, backend="eager", fullgraph=True)
    for given in camera.orbit([10, 70], 20, 4):
        losses = [function(t, given) for function in (compiled, loss)]
        assert_allclose(*(value.detach() for value in losses), rtol=1e-5)
        assert_allclose(*(torch.autograd.grad(value, t)[0] for value in losses), rtol=1e-4)
