"""The files in version_1 are one world and its pictures, as anyrast 0.1.0 wrote them."""

from pathlib import Path

import numpy as np
import pytest
import torch

from anyrast import blocks

FOLDER = Path(__file__).parent / "version_1"


def from_the_map():
    return blocks.load_map(FOLDER / "map.json")


def from_the_state():
    world = blocks.DifferentiableBlockWorld()
    world.load_state_dict_blocks(torch.load(FOLDER / "state.pt", weights_only=True))
    return world.to_map()


@pytest.mark.parametrize("load", [from_the_map, from_the_state])
def test_a_world_opens_whole(load):
    world = load()
    assert (world.grid_size, world.world_scale) == ((3, 2, 5), 0.75)
    assert world.positions.tolist() == [[2, 1, 4], [0, 0, 0], [1, 0, 0], [1, 1, 2]]
    assert world.logits.tolist() == [[-np.inf, 0.5, -2], [0, 10, 0], [0, 0, 10], [0, 10, 0]]
    assert world.palette.names == ("Air", "Gold", "Mo\u00df")
    assert world.palette.colors[2].tolist() == [[0, 1, 0], [0.25, 0.25, 0], [0, 0.5, 0]]
    assert world.lighting == blocks.Lighting((1, 2, -3), ambient=0.25)
    assert world.details[3].pose.tolist() == [[0.25, 0, -0.5], [1, 2, 3], [0.75] * 3]
    assert {index: details._replace(pose=None) for index, details in world.details.items()} == {
        1: blocks.BlockDetails(blocks.SHAPES["stairs_nx"], train_material=False),
        2: blocks.BlockDetails(0x19),
        3: blocks.BlockDetails(train_pose=False),
    }
    assert (world.extra["sequence"], world.extra["worldConfig"]["seed"]) == (7, 42)
    assert world.extra["customBlocks"] == [{"id": 1000, "name": "Brick"}]


def test_the_dataset_shows_the_world():
    dataset = blocks.load_dataset(FOLDER / "dataset")
    assert (len(dataset), dataset.resolution) == (2, (16, 24))
    drawn = from_the_map().render(dataset.views, dataset.projections, dataset.resolution)
    assert len(np.unique(drawn.reshape(-1, 3), axis=0)) > 5
    assert blocks.compare_images(drawn, [dataset.image(0), dataset.image(1)]).max_error < 1.5 / 255
