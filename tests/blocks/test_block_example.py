import runpy
from pathlib import Path

import pytest
import torch

from anyrast import blocks, camera


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / "blocks_train.py"))


def test_the_tower_grows(example):
    tower = example["tower"]()
    found = example["train"](example["pictures_of"](tower), 50, "cpu")
    shot = camera.orbit(40, 25, 42, (0, 14, 0)), example["PROJECTION"], (64, 64)
    assert blocks.compare_images(found.render(*shot), tower.render(*shot)).geometry_match > 0.99


def test_score_distillation_leads_towards_what_the_model_knows(example):
    def knows_only_white(noisy, alpha_bar):
        return (noisy - alpha_bar.sqrt()) / (1 - alpha_bar).sqrt()

    images = torch.full((2, 3, 4, 4), 0.3, requires_grad=True)
    example["score_distillation"](knows_only_white)(images, None).backward()
    assert (images.grad < 0).all()
