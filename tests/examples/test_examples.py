"""Small versions of the examples, run as their users run them, converge and save a picture."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from anyrast import files, mesh
from anyrast.compat import switches
from support.processes import run_ranks

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        output = tmp_path / "picture.png"
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, "--output", str(output), *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, files.read_image(output)

    # On images this small, PyTorch's threads only wait for each other.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield run
    torch.set_num_threads(threads)


def figure(text, label):
    return float(re.search(rf"{label}: (\S+)", text)[1])


def test_pose_is_recovered(run_example, device):
    text, picture = run_example("fit_pose.py", "--steps", 150, "--size", 64, "--device", device)
    assert figure(text, "Rotation error") < 0.5
    assert figure(text, "Position error") < 0.02
    start, result, target = picture.astype(float).reshape(64, 3, 64, 4).swapaxes(0, 1)
    assert abs(result - target).mean() < abs(start - target).mean() / 50


def test_texture_is_recovered(run_example, device):
    text, picture = run_example("fit_texture.py", "--steps", 120, "--size", 48, "--device", device)
    assert figure(text, "PSNR over the surface") > 30
    assert picture.shape == (24, 96, 4)


def test_sphere_takes_the_target_shape(run_example, device):
    text, picture = run_example("fit_shape.py", "--steps", 100, "--size", 64, "--device", device)
    assert figure(text, "Overlap before") < 0.75
    assert figure(text, "Overlap after") > 0.92
    assert picture.shape == (128, 384, 4)


def test_a_whole_scene_is_recovered(run_example, tmp_path):
    text, picture = run_example("fit_scene.py", "--steps", 250, "--size", 48, "--device", "cpu")
    # The most that may be left of each error. Materials and light can partly stand in for each other.
    shares = {"Picture": 0.25, "Shape": 0.15, "Camera angle": 0.2, "Camera position": 0.2}
    shares |= {"Base colour": 0.4, "Metallic": 0.5, "Roughness": 0.6, "Light": 0.35}
    for name, share in shares.items():
        assert figure(text, f"{name} error after") < share * figure(text, f"{name} error before"), name
    assert picture.shape == (3 * 48, 6 * 48, 4)
    model = mesh.load(tmp_path / "picture.glb")
    assert np.ptp(np.linalg.norm(model.vertices, axis=1)) > 0.25
    assert all(each.texture[..., :3].std() > 30 for each in model.materials[0].maps()[:2])


@pytest.mark.slow
def test_a_fine_mesh_is_fitted_better_with_our_antialias(run_example, device, monkeypatch):
    # The example's `install` would outlast it.
    monkeypatch.setattr(switches, "_antialias", "")
    monkeypatch.setattr("anyrast.compat.install", lambda antialias: switches.choose_antialias(antialias))
    text, picture = run_example("compare_outlines.py", "--steps", 50, "--size", 48, "--device", device)
    assert figure(text, "with anyrast") < 0.8 * figure(text, "with nvdiffrast")
    assert picture.shape == (240, 720, 4)


def test_two_ranks_train_one_shape(tmp_path):
    output = tmp_path / "picture.png"
    arguments = "--steps", 100, "--size", 64, "--device", "cpu", "--output", output
    run = run_ranks(2, EXAMPLES / "fit_distributed.py", *arguments)
    assert run.returncode == 0, run.stderr
    assert figure(run.stdout, "Largest difference between 2 ranks") == 0
    assert figure(run.stdout, "Overlap after") > 0.92
    assert files.read_image(output).shape == (128, 384, 4)


def test_demo_draws_the_picture_of_the_manual(run_example):
    stored = EXAMPLES.parent / "docs/images/demo.png"
    expected = files.read_image(stored, background="white")
    _, picture = run_example("demo.py", "--size", len(expected))
    drawn = files.read_image(files.encode_image(picture), background="white")
    assert abs(drawn.astype(float) - expected).mean() < 0.5
    assert stored.stat().st_size < 150_000
