import numpy as np
import pytest
import torch
from PIL import Image

from anyrast import Rendered, files

HALF_RED = torch.tensor([0.5, 0, 0, 0.5]).expand(2, 6, 8, 4).clone().requires_grad_()


def test_a_grid_is_filled_row_by_row(tmp_path):
    batch = np.random.default_rng(0).integers(1, 256, (5, 6, 8, 4), np.uint8)
    files.write_grid(tmp_path / "grid.png", batch)
    cells = files.read_image(tmp_path / "grid.png").reshape(2, 6, 3, 8, 4).swapaxes(1, 2).reshape(6, 6, 8, 4)
    np.testing.assert_array_equal(cells[:5], batch)
    assert not cells[5].any()


@pytest.mark.parametrize(
    ("options", "pixel"),
    [
        ({}, (255, 0, 0, 128)),
        ({"background": "blue"}, (128, 0, 128, 255)),
        ({"straight_alpha": True}, (128, 0, 0, 128)),
        ({"straight_alpha": True, "background": "blue"}, (64, 0, 128, 255)),
    ],
)
def test_floats_are_premultiplied_unless_said_otherwise(tmp_path, options, pixel):
    files.write_grid(tmp_path / "grid.png", HALF_RED, **options)
    assert (files.read_image(tmp_path / "grid.png") == pixel).all()


def test_a_result_knows_its_own_alpha_and_encoding(tmp_path):
    results = [
        Rendered(HALF_RED),
        Rendered(HALF_RED, straight_alpha=True),
        Rendered(HALF_RED, straight_alpha=True, linear=True),
    ]
    files.write_grid(tmp_path / "grid.png", results, columns=2)
    assert files.read_image(tmp_path / "grid.png")[::6, 0, 0].tolist() == [255, 128, 188]


def test_a_list_mixes_batches_and_pictures_of_any_channels(tmp_path):
    images = [HALF_RED, np.ones((2, 6, 8), bool), torch.full((6, 8, 3), 0.2), np.zeros((6, 8))]
    files.write_grid(tmp_path / "row.png", images, columns=6, background="black")
    assert files.read_image(tmp_path / "row.png")[0, ::8, 0].tolist() == [128, 128, 255, 255, 51, 0]


def test_a_gif_loops_over_its_frames(tmp_path):
    files.write_gif(tmp_path / "a.gif", [HALF_RED[0], torch.zeros(6, 8, 4), np.zeros((6, 8))], fps=25)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["loop"], gif.info["duration"]) == (3, 0, 40)
        for frame, pixel in enumerate([(255, 128, 128), (255, 255, 255), (0, 0, 0)]):
            gif.seek(frame)
            assert (np.array(gif.convert("RGB")) == pixel).all()


@pytest.mark.parametrize(
    ("write", "name", "images", "options", "message"),
    [
        (files.write_grid, "a.png", [], {}, "must hold a picture"),
        (files.write_grid, "a.png", np.zeros((6, 8)), {}, r"must have shape \[N, H, W\]"),
        (files.write_grid, "a.png", np.zeros((6, 8, 3)), {}, "looks like one picture"),
        (files.write_grid, "a.png", np.zeros((2, 3, 6, 8)), {}, r"each image must have shape \[H, W\]"),
        (files.write_grid, "a.png", [np.zeros((6, 8)), np.zeros((8, 6))], {}, "one size"),
        (files.write_grid, "a.png", HALF_RED, {"columns": 0}, "columns"),
        (files.write_grid, "a.png", Rendered(), {}, "no picture"),
        (files.write_gif, "a.png", HALF_RED, {}, "must end in .gif"),
        (files.write_gif, "a.gif", HALF_RED, {"fps": 0}, "fps"),
        (files.write_gif, "a.gif", HALF_RED, {"background": "nothing"}, "unknown color"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, write, name, images, options, message):
    with pytest.raises(ValueError, match=message):
        write(tmp_path / name, images, **options)
    assert not list(tmp_path.iterdir())
