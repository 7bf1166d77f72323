import dataclasses
import threading

import numpy as np
import pytest

import anyrast
from anyrast.circles import MODES, Drawing, Renderer, fit
from support.circles import gap, plain, psnr, scenery

QUICK = 0.05
THREE_CIRCLES = [[20, 22, 14, 0.9, 0.1, 0.1, 0.8], [36, 30, 11, 0.1, 0.2, 0.9, 0.6], [52, 12, 6, 1, 1, 0, 1]]


def test_recovers_the_circles_that_made_a_picture(instruction_set):
    picture = Drawing(67, 49, THREE_CIRCLES, (40, 90, 60, 255)).render()
    drawing = fit(picture, 3, effort=0.3)
    found = drawing.circles[np.argsort(drawing.circles[:, 0])]
    assert drawing.backdrop == (40, 90, 60, 255)
    assert found[:, :3] == pytest.approx(np.array(THREE_CIRCLES)[:, :3], abs=0.05)
    assert drawing.psnr > 50


def test_a_large_picture_is_fitted_small_without_a_shift():
    truth = np.array(THREE_CIRCLES) * [19, 19, 19, 1, 1, 1, 1]
    drawing = fit(Drawing(1273, 931, truth, (40, 90, 60, 255)).render(), 3, effort=0.2)
    assert drawing.circles[np.argsort(drawing.circles[:, 0]), :3] == pytest.approx(truth[:, :3], abs=0.25)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_gives_a_true_score_within_bounds(mode):
    drawing = fit(scenery(), 12, mode=mode, effort=0.2)
    lower, upper = Renderer(scenery(), 12).bounds
    assert np.all((lower <= drawing.circles.ravel()) & (drawing.circles.ravel() <= upper))
    assert drawing.psnr == pytest.approx(psnr(drawing.render(), scenery()))
    assert drawing.psnr > 22
    assert drawing.progress == 1


def test_joint_is_the_default_and_the_best():
    joint, batch, sequential = (fit(scenery(), 20, mode=mode, effort=0.5) for mode in (None, "batch", "sequential"))
    assert joint.settings.mode == "joint"
    assert joint.psnr > max(batch.psnr, sequential.psnr) + 1


@pytest.mark.parametrize("mode", MODES)
def test_a_seed_repeats_on_any_number_of_threads(mode):
    count = 420 if mode == "joint" else 110  # Enough for the search to keep the full size, and so to use threads.

    def circles(seed, threads):
        anyrast.set_threads(threads)
        return fit(scenery(353, 225), count, mode=mode, batch_size=55, effort=0.003, seed=seed).circles

    try:
        assert np.array_equal(circles(1, threads=1), circles(1, threads=3))
        assert not np.array_equal(circles(1, threads=1), circles(2, threads=1))
    finally:
        anyrast.set_threads(0)


def test_every_back_end_gives_the_same_drawing(backend):
    ours, cpus = (fit(scenery(), 5, effort=QUICK, backend=name) for name in (backend, "cpu"))
    assert ours.to_dict() == cpus.to_dict()


def test_transparency_is_kept():
    sticker = np.dstack([scenery(), np.zeros((40, 48), np.uint8)])
    sticker[8:32, 10:38, 3] = 255
    picture = fit(sticker, 25, effort=0.2).render()
    assert picture[12:28, 14:34, 3].mean() > 250
    assert gap(picture[..., 3], sticker[..., 3]).mean() < 10
    assert psnr(picture[12:28, 14:34], sticker[12:28, 14:34]) > 22


def test_a_chosen_background_replaces_transparency():
    sticker = plain(40, 30, (255, 0, 0, 0))
    sticker[10:20, 10:30] = 0, 255, 0, 255
    drawing = fit(sticker, 6, background="navy", effort=QUICK)
    assert drawing.backdrop == (0, 0, 128, 255)
    assert gap(drawing.render()[[0, 15], [0, 20]], np.array([[0, 0, 128, 255], [0, 255, 0, 255]])).max() < 20


@pytest.mark.parametrize(
    ("text", "color"),
    [
        ("rgba(255, 0, 0, 1)", (255, 0, 0, 255)),
        ("RGBA(255,0,0,.2)", (255, 0, 0, 51)),
        ("rgb(0 128 255 / 40%)", (0, 128, 255, 102)),
        ("hsla(120, 100%, 50%, 0)", (0, 255, 0, 0)),
        ("rgb(100%, 0%, 0%)", (255, 0, 0, 255)),
        ("rgba(1, 2, 3, 128)", (1, 2, 3, 128)),
        ("#fa08", (255, 170, 0, 136)),
    ],
)
def test_backgrounds_are_css_colours(text, color):
    assert fit(plain(2, 2), 1, background=text, effort=0.001).backdrop == color


@pytest.mark.parametrize("mode", MODES)
def test_draws_only_what_the_canvas_lacks(mode):
    canvas = np.dstack([scenery(), np.full((40, 48), 255, np.uint8)])
    picture = Drawing(48, 40, [[30, 18, 7, 1, 0, 1, 0.7]], canvas).render()
    assert fit(picture, 1, mode=mode, canvas=canvas).circles[0] == pytest.approx([30, 18, 7, 1, 0, 1, 0.7], abs=0.1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("picture", [plain(9, 7, (10, 200, 30, 255)), plain(1, 1), plain(5, 5, (0, 0, 0, 0))])
def test_a_plain_picture_is_exact(mode, picture):
    drawing = fit(picture, 4, mode=mode, effort=QUICK)
    assert drawing.psnr == np.inf
    assert np.array_equal(drawing.render(), picture)


@pytest.mark.parametrize(("width", "height", "count"), [(1, 40, 5), (3000, 1, 5), (3, 2, 50)])
def test_odd_shapes(width, height, count):
    assert fit(scenery(width, height), count, effort=QUICK).psnr > 20


@pytest.mark.parametrize("mode", MODES)
def test_stops_with_the_best_so_far_and_resumes(mode):
    stop, seen = threading.Event(), []

    def on_progress(drawing):
        seen.append(drawing)
        stop.set()

    stopped = fit(scenery(), 8, mode=mode, effort=0.1, on_progress=on_progress, stop=stop)
    assert len(seen) == 1
    assert stopped.progress < 1
    assert stopped.psnr == pytest.approx(seen[0].psnr)
    finished = fit(scenery(), resume=stopped)
    assert (len(finished.circles), finished.progress, finished.settings) == (8, 1, stopped.settings)
    assert finished.psnr > stopped.psnr


def test_a_stopped_search_goes_on_from_its_last_round():
    stop = threading.Event()
    stop.set()
    halfway = dataclasses.replace(fit(scenery(), 4, effort=QUICK), progress=0.485)
    assert 0.485 < fit(scenery(), resume=halfway, stop=stop).progress < 0.51


def test_resuming_never_makes_it_worse():
    good = fit(scenery(), 8, effort=0.3)
    assert fit(scenery(), resume=good, effort=0.001).psnr >= good.psnr - 1e-3


@pytest.mark.parametrize("mode", ["sequential", "batch"])
def test_stages_leave_earlier_circles_alone(mode):
    first = fit(scenery(), 5, effort=QUICK)
    more = fit(scenery(), 9, mode=mode, resume=first, effort=0.5)
    assert np.array_equal(more.circles[:5], first.circles)
    assert (len(more.circles), more.backdrop) == (9, first.backdrop)
    assert more.psnr > first.psnr


def test_an_error_in_the_callback_comes_out():
    with pytest.raises(ZeroDivisionError):
        fit(scenery(), 5, on_progress=lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count is 0"),
        ({"count": 10**12}, "count is 1000000000000"),
        ({"count": 2.5}, "a whole number"),
        ({"mode": "greedy"}, "unknown mode 'greedy'"),
        ({"effort": float("nan")}, "effort is nan"),
        ({"seed": -1}, "seed is -1"),
        ({"background": "blurple"}, "not a colour"),
        ({"background": "red", "canvas": scenery()}, "only one of"),
        ({"canvas": scenery(5, 5)}, "the canvas is 5x5"),
        ({"resume": Drawing(5, 5, [])}, "the drawing to resume is 5x5"),
        ({"resume": Drawing(48, 40, THREE_CIRCLES), "count": 2}, "already has 3 circles"),
    ],
)
def test_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        fit(scenery(), **options)
