"""What lights take, and the tables that they keep."""

import copy
import pickle

import numpy as np
import pytest
import torch

import anyrast
from anyrast import light
from anyrast.light import STUDIO, Directional, Environment

PICTURE = np.random.default_rng(0).random((4, 8, 3), np.float32)


@pytest.mark.parametrize(
    ("shape", "side"), [((1, 1, 3), 16), ((128, 256, 3), 64), ((1024, 2048, 3), 256), ((6, 20, 20, 3), 32)]
)
def test_the_side_follows_the_picture(shape, side):
    assert Environment(torch.empty(shape)).side == side


def test_an_array_is_copied_and_filtered_once():
    picture = PICTURE.copy()
    sky = Environment(picture)
    picture[:] = 0
    assert sky.table() is sky.table() and sky.table().max() > 0.5
    assert sky.table(torch.ones(1)) is sky.table(torch.ones(1))


def test_a_tensor_is_filtered_again_when_it_changes_or_needs_a_gradient():
    picture = torch.tensor(PICTURE)
    sky = Environment(picture)
    first = sky.table()
    assert sky.table() is first
    picture *= 2
    torch.testing.assert_close(sky.table(), 2 * first)
    picture.requires_grad_()
    assert sky.table().requires_grad


def test_tables_made_in_inference_mode_serve_a_later_backward_pass():
    for lights in ([Environment(PICTURE), Directional((3, 1, 4))], Environment(torch.tensor(PICTURE))):
        with torch.inference_mode():
            light.arguments(lights, torch.ones(1))
        tables = light.arguments(lights, torch.ones(1))
        assert not any(table.is_inference() for table in tables.values() if isinstance(table, torch.Tensor))


def test_a_direction_may_have_any_length():
    lamps = light.arguments(Directional(np.array([0, 3, 4]), 2), torch.ones(1))["lamps"]
    torch.testing.assert_close(lamps, torch.tensor([[[0, 0.6, 0.8], [2, 2, 2]]]))


def test_a_direction_may_mix_numbers_and_tensors():
    height = torch.tensor(3.0, requires_grad=True)
    lamp = Directional((0, height, 4), (height, 1, 1))
    with torch.no_grad():
        height *= 0
    lamps = light.arguments(lamp)["lamps"]
    assert lamps.tolist() == [[[0, 0, 1], [0, 1, 1]]]
    assert torch.autograd.grad(lamps.sum(), height)[0].item() == pytest.approx(1.25)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda sky: pickle.loads(pickle.dumps(sky))])
def test_environments_can_be_copied(duplicate):
    for sky in (STUDIO, Environment(PICTURE)):
        np.testing.assert_array_equal(duplicate(sky).table(torch.ones(1)), sky.table())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Environment(np.ones((4, 8), np.float32)), "lat-long picture"),
        (lambda: Environment(torch.ones(3, 4, 8)), "lat-long picture"),
        (lambda: Environment(np.ones((4, 8, 3), np.uint8)), "floating-point"),
        (lambda: Environment(PICTURE * np.inf), "infinities or NaN"),
        (lambda: Environment(PICTURE, side=48), "power of two from 16 to 1024"),
        (lambda: Environment(PICTURE, side=0), "power of two from 16 to 1024"),
        (lambda: Environment(PICTURE, rotation=np.nan), "rotation must be finite"),
        (lambda: Directional((0, 0, 0)), "a vector with a length"),
        (lambda: Directional((0, 1)), "direction must be"),
        (lambda: Directional(torch.ones(2, 3)), "direction must be"),
        (lambda: Directional((0, 1, np.nan)), "direction must be"),
        (lambda: Directional((0, 1, 0), "red"), "color must be"),
        (lambda: light.arguments("studio"), "an Environment, a Directional"),
        (lambda: light.arguments([STUDIO, STUDIO]), "only one Environment"),
        (lambda: light.arguments([STUDIO, Directional((0, 1, 0))]), "follows_camera"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(anyrast.ArgumentError, match=message):
        make()
