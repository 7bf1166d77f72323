import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from anyrast.circles import Drawing, Settings, fit
from support.circles import gap, psnr, random_circles, scenery

CIRCLES = random_circles(np.random.default_rng(0), 150, 96, 80, radii=(1.5, 14))
CANVAS = np.dstack([scenery(96, 80), np.full((80, 96), 255, np.uint8)])
BACKDROPS = {"colour": (200, 30, 90, 255), "transparent": (0, 0, 0, 0), "canvas": CANVAS}


def decoded(contents):
    return np.array(Image.open(io.BytesIO(contents)).convert("RGBA").convert("RGBa"))


@pytest.mark.parametrize("width", [None, 240])
@pytest.mark.parametrize("backdrop", BACKDROPS)
def test_another_renderer_draws_the_svg_like_the_png(backdrop, width):
    resvg = pytest.importorskip("resvg_py")
    drawing = Drawing(96, 80, CIRCLES, BACKDROPS[backdrop])
    theirs = decoded(bytes(resvg.svg_to_bytes(svg_string=drawing.encode("svg", width).decode())))
    assert gap(theirs, decoded(drawing.encode("png", width))).mean() < 1.2


def test_a_larger_picture_is_the_same_picture():
    drawing = Drawing(96, 80, CIRCLES)
    reduced = np.array(Image.fromarray(drawing.render(4 * 96)).reduce(4))
    assert gap(reduced, drawing.render()).mean() < 0.5


@pytest.mark.parametrize("backdrop", BACKDROPS)
def test_json_keeps_everything(backdrop, tmp_path):
    drawing = Drawing(
        np.int64(96), 80, CIRCLES, BACKDROPS[backdrop], False, Settings(np.int64(200), "batch", seed=3), 0.5, 12.5
    )
    drawing.save(tmp_path / "drawing.JSON")
    loaded = Drawing.load(tmp_path / "drawing.JSON")
    assert loaded.to_dict() == drawing.to_dict()
    assert np.array_equal(loaded.render(), drawing.render())


@pytest.mark.parametrize(
    ("name", "settings", "progress", "decibels"),
    [
        ("stopped", Settings(4, effort=2, seed=7), 0.14259, 20.723),
        ("on_canvas", Settings(3, "batch", 2, 0.5), 1, 18.35),
    ],
)
def test_the_files_of_version_1_open_whole_and_resume(name, settings, progress, decibels):
    """anyrast 0.1.0 wrote them."""
    path = Path(__file__).parent / "version_1" / f"{name}.json"
    drawing = Drawing.load(path)
    assert (drawing.settings, drawing.progress, len(drawing.circles)) == (settings, progress, settings.count)
    assert drawing.circles.tolist() == json.loads(path.read_text())["circles"]
    assert (drawing.psnr, psnr(drawing.render(), scenery())) == pytest.approx((decibels, decibels), abs=0.01)
    assert drawing.backdrop_is_fitted == (name == "stopped")
    assert fit(scenery(), 6, effort=0.05, resume=drawing).psnr > decibels


def test_the_gif_ends_on_the_drawing():
    drawing = Drawing(96, 80, CIRCLES)
    animation = Image.open(io.BytesIO(drawing.encode("gif")))
    assert animation.n_frames > 30
    assert np.array(animation.convert("RGB")).min() == 255
    animation.seek(animation.n_frames - 1)
    assert gap(np.array(animation.convert("RGBA")), drawing.render()).mean() < 5


@pytest.mark.parametrize("format", ["png", "gif", "jpg", "webp"])
def test_writes_no_circles_at_another_width(format):
    picture = Image.open(io.BytesIO(Drawing(96, 80, [], (0, 0, 255, 255)).encode(format, 30)))
    assert picture.size == (30, 25)
    assert picture.convert("RGB").getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, 'format must be "anyrast-circles"'),
        ({"version": 2}, "version must be 1"),
        ({"circles": [[1, 2, float("nan"), 0, 0, 0, 1]]}, r"circles\[0\] must be 7 finite numbers"),
        ({"circles": [[1] * 7, [1, 2, 3]]}, r"circles\[1\] must be 7"),
        ({"circles": [[1e6] * 7]}, "x of circle 0 .* outside the picture"),
        ({"width": 10**9}, "width must be a whole number from 1 to 16384"),
        ({"width": 9.7}, "width must be a whole number"),
        ({"height": None}, "height .* is missing"),
        ({"progress": -3}, "progress must be a number from 0 to 1"),
        ({"cost": float("nan")}, "cost must be a number"),
        ({"backdrop_is_fitted": "false"}, "must be true or false"),
        ({"settings": {"count": -1}}, "count is -1"),
        ({"backdrop": '"/><script>'}, "not a colour"),
    ],
)
def test_refuses_a_damaged_json(change, message, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps({**Drawing(9, 9, []).to_dict(), **change}))
    with pytest.raises(ValueError, match=f"bad.json: .*{message}"):
        Drawing.load(tmp_path / "bad.json")
