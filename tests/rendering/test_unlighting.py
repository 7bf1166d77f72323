"""`anyrast bake` gets the surface's own colours from the pictures of `anyrast render`, or refuses them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from anyrast import files, mesh
from anyrast.bake import load_pictures
from anyrast.rendering.unlighting import with_unlit_twin
from support.mesh_files import QUARTERS
from support.processes import run_command

BALL = mesh.sphere(16, 8)


@pytest.fixture
def render(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lamp = mesh.Material(texture=QUARTERS, metallic=1, roughness=0.2, emission=(0, 0.3, 0), normal_map=QUARTERS)
    mesh.save("ball.glb", replace(BALL, materials=(lamp,)))
    return lambda line: run_command(capsys, "render", "ball.glb", "--size", 24, *line.split())


@pytest.mark.parametrize(("options", "cameras"), [("-o {} --views 2", "{}"), ("-o {}.png --mask", "{}.cameras.json")])
def test_lit_pictures_load_as_the_unlit_ones_whatever_the_baker_knows_of_the_materials(render, options, cameras):
    assert render(options.format("lit")).returncode == render(options.format("unlit") + " --unlit").returncode == 0
    lit, unlit = (load_pictures(cameras.format(name), BALL) for name in ("lit", "unlit"))
    for found, expected in zip(lit, unlit, strict=True):
        assert_array_equal(found.image, expected.image)
        assert abs(files.read_image(found.name) - expected.image.astype(int)).mean() > 5


@pytest.mark.parametrize("keeps_twin", [False, True])
def test_a_lit_picture_that_was_edited_is_refused(render, keeps_twin):
    render("-o v --views 2")
    path = Path("v/001.png")
    before = files.read_image(path)
    edited = files.encode_image(before[::-1], notes=files.read_notes(path))
    path.write_bytes(with_unlit_twin(edited, before, before) if keeps_twin else edited)
    with pytest.raises(ValueError, match=r"001\.png.*--unlit"):
        load_pictures("v", BALL)


def test_a_picture_that_another_program_saved_is_taken_as_it_is(render):
    render("-o v --views 1")
    with Image.open("v/000.png") as picture:
        picture.copy().save("v/000.png")
    assert_array_equal(load_pictures("v", BALL)[0].image, files.read_image("v/000.png"))


def test_the_first_light_is_taken_out_of_creases_and_curves(backend):
    """The last version that had that light drew them: `--views 2 --size 64`, of these faces in (204, 102, 51)."""
    joined = mesh.join([mesh.cube(), mesh.icosphere(2).moved((2, 0, 0))])
    for picture in load_pictures(
        Path(__file__).with_name("lit_by_the_first_light"), mesh.Mesh(joined.vertices, joined.faces)
    ):
        errors = abs(picture.image[picture.image[..., 3] == 255][:, :3] - np.array([204, 102, 51]))
        assert len(errors) > 500 and errors.mean() < 0.6 and np.quantile(errors, 0.99) <= 3
