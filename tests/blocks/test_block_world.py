import io
import json

import numpy as np
import pytest
import torch

from anyrast import blocks, camera
from support.blocks import scenes

CAMERA = camera.orbit(30, 30, 12, (0, 2, 0)), scenes.editor_projection(), 32, 32
World = blocks.DifferentiableBlockWorld


def test_placing_and_removing():
    world = World((4, 4, 4))
    stone, water = world.place_block((1, 0, 1), "Stone"), world.place_block([0, 0, 0], 7, bias_strength=3)
    assert stone.tolist() == [0, 0, 0, 10, 0, 0, 0, 0]
    assert water.tolist() == [0] * 7 + [3]
    assert 0 < world.place_block(torch.tensor([3, 3, 3])).abs().max() < 0.6
    assert [name for name, _ in world.named_parameters()] == ["block_0", "block_1", "block_2"]

    given = torch.arange(8.0)
    assert world.place_block((1, 0, 1), "Sand", logits=given) is stone
    assert world.place_block((1, 0, 1)) is world.get_block((1, 0, 1)) is world.blocks[0][1] is stone
    assert torch.equal(world.get_material_logits()[0], given)

    assert (world.remove_block((0, 0, 0)), world.remove_block((0, 0, 0))) == (True, False)
    assert world.get_block((0, 0, 0)) is None
    world.place_block((2, 2, 2))
    assert world.get_positions() == [(1, 0, 1), (3, 3, 3), (2, 2, 2)]
    assert len(world) == len(list(world.parameters())) == 3
    world.clear()
    assert (len(world), list(world.parameters()), world.get_material_logits().shape) == (0, [], (0, 8))
    assert not world.render(*CAMERA)[0, 3].any()


@pytest.mark.parametrize(
    "arguments",
    [((4, 0, 0),), ((0, -1, 0),), ((0.5, 0, 0),), ((0, 0, 0), "Lava"), ((0, 0, 0), 8), ((0, 0, 0), None, [1])],
)
def test_a_refused_block_changes_nothing(arguments):
    world = World((4, 4, 4))
    with pytest.raises(ValueError, match=r"position|material|logits"):
        world.place_block(*arguments)
    assert len(world) == 0


def test_pictures_follow_changes_to_the_world():
    world, areas = World((2, 2, 2)), []
    for change in (
        lambda: world.place_block((0, 0, 0), "Dirt"),
        lambda: world.place_block((1, 1, 0), "Dirt"),
        lambda: world.place_block((1, 1, 0), shape="slab"),
        lambda: world.pose_block((1, 1, 0), scale=0.5),
        lambda: world.remove_block((1, 1, 0)),
    ):
        change()
        areas.append(world.render(*CAMERA)[0, 3].sum())
    assert areas[0] == areas[4] < areas[3] < areas[2] < areas[1]


def test_an_optimiser_survives_a_move(device):
    world = World((1, 1, 1), materials=["Water", "Sand"])
    block = world.place_block((0, 0, 0), "Sand")
    target = world.render(*CAMERA).detach().to(device)
    world.place_block((0, 0, 0), "Water", bias_strength=1)
    optimizer = torch.optim.Adam(world.parameters(), 0.3)
    assert world.to(device) is world
    assert world.get_block((0, 0, 0)) is block
    for _ in range(5):
        optimizer.zero_grad()
        (world.render(*CAMERA) - target).square().sum().backward()
        optimizer.step()
    assert block.argmax() == 1
    assert world.place_block((0, 0, 0)).device == world.device == target.device


def test_training_some_blocks_leaves_the_others():
    world = World.from_grid(np.ones((2, 1, 1), bool))
    optimizer, before = torch.optim.SGD(world.parameters(), 1), world.get_material_logits().detach()
    world.render(*CAMERA).sum().backward()
    assert world.train_only([(1, 0, 0)]) == [world.get_block((1, 0, 0))]
    optimizer.step()
    assert (world.get_material_logits() != before).any(1).tolist() == [False, True]
    with pytest.raises(ValueError, match="no block at"):
        world.train_only([(0, 0, 1)])


def test_worlds_from_grids():
    grid = scenes.scattered((3, 4, 5), 20)
    world = World.from_grid(torch.tensor(grid), world_scale=0.5)
    assert (world.grid_size, world.world_scale, len(world)) == ((3, 4, 5), 0.5, 20)
    np.testing.assert_array_equal(world.to_map().to_grid(), grid)
    logits = torch.randn(3, 4, 5, 8)
    assert torch.equal(World.from_grid(grid > 0, logits).get_material_logits(), logits[torch.tensor(grid > 0)])


def unusual_world():
    materials = {"air": (0, 0, 0), "Gold <&>": (1, 0.8, 0.1), "Mo\u00df": np.random.default_rng(0).random((3, 3))}
    world = World((3, 2, 5), 0.7, materials, lighting=blocks.Lighting((1, 2, -3), ambient=0.3))
    world.place_block((2, 1, 4), logits=[-torch.inf, 1 / 3, 1e-30])
    world.place_block((0, 0, 0), "Gold <&>", shape="stairs_nx")
    world.place_block((1, 0, 0), "air", shape=0x19)
    world.place_block((1, 1, 2), 2)
    world.train_only([(0, 0, 0), (1, 1, 2)])
    world.pose_block((1, 1, 2), (0.1, 0.2, 0.3), (1, 2, 3), 0.9).requires_grad_(False)
    world.pose_block((2, 1, 4))
    return world


def through_a_map(world, folder):
    world.save(folder / "map.json")
    json.loads((folder / "map.json").read_text(), parse_constant=pytest.fail)
    return World.load(folder / "map.json")


def through_a_state(world, folder):
    buffer = io.BytesIO()
    torch.save(world.state_dict_blocks(), buffer)
    other = World()
    other.place_block((60, 0, 0))
    other.load_state_dict_blocks(torch.load(io.BytesIO(buffer.getvalue()), weights_only=True))
    return other


@pytest.mark.parametrize("route", [through_a_map, through_a_state])
def test_saving_and_loading_loses_nothing(route, tmp_path):
    world = unusual_world()
    loaded = route(world, tmp_path)
    assert (loaded.grid_size, loaded.world_scale, loaded.materials) == ((3, 2, 5), 0.7, world.materials)
    assert loaded.get_positions() == world.get_positions()
    assert loaded.renderer.lighting == world.renderer.lighting
    assert torch.equal(loaded.renderer.colors, world.renderer.colors)
    originals = dict(world.named_parameters())
    assert {name for name, _ in loaded.named_parameters()} == set(originals)
    for name, parameter in loaded.named_parameters():
        assert torch.equal(parameter, originals[name])
        assert parameter.requires_grad == originals[name].requires_grad
    assert {index: found.shape for index, found in loaded.to_map().details.items()} == {
        0: 255,
        1: 0x77,
        2: 0x19,
        3: 255,
    }
    assert torch.equal(loaded.render(*CAMERA), world.render(*CAMERA))
    assert len(route(World(), tmp_path)) == 0


def test_a_map_draws_the_same_without_pytorch():
    world = unusual_world()
    image = world.render(*CAMERA, hard_materials=True)[0].permute(1, 2, 0)
    assert blocks.compare_images(world.to_map().render(*CAMERA[:2], CAMERA[2:])[0], image).max_error < 1.5 / 255


def test_a_state_of_four_keys_loads_and_a_bad_one_changes_nothing():
    world = World()
    state = {"positions": [(1, 2, 3)], "logits": torch.ones(1, 8), "grid_size": (2, 3, 4), "world_scale": 1.5}
    world.load_state_dict_blocks(state)
    for damage in {"grid_size": (1, 1, 1)}, {"logits": torch.ones(2, 8)}, {"version": 2}:
        with pytest.raises(ValueError, match=r"outside|shape|version"):
            world.load_state_dict_blocks(state | damage)
        assert (world.get_positions(), world.grid_size, world.world_scale) == ([(1, 2, 3)], (2, 3, 4), 1.5)
