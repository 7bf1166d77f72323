"""Fitting circles to a picture."""

import dataclasses
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anyrast import _core, files
from anyrast.circles import pictures
from anyrast.circles.drawing import Drawing
from anyrast.circles.pictures import Picture
from anyrast.circles.renderer import VALUES, Painter, describe_backend, make_painter

_REPORT_SECONDS = 0.1


def fit(
    image: Any,
    count: int | None = None,
    *,
    mode: str | None = None,
    batch_size: int | None = None,
    effort: float | None = None,
    seed: int | None = None,
    background: str | None = None,
    canvas: Any = None,
    resume: Drawing | None = None,
    backend: str | None = None,
    on_progress: Callable[[Drawing], object] | None = None,
    stop: threading.Event | None = None,
) -> Drawing:
    """Approximates `image` (a path, a file's contents, a Pillow image or an array) by at most `count` circles.

    Settings that are left out are those of `resume`, or else the defaults of `Settings`. The circles lie on
    `background` (a CSS colour) or on `canvas` (a picture). Without either they lie on a fitted colour, or on nothing
    if the image has transparency.

    The search runs on the CPU; `backend` draws and scores its results. `on_progress` is given the best drawing so far
    up to ten times a second, and once `stop` is set that drawing is returned.
    """
    describe_backend(backend)
    picture = pictures.as_picture(image)
    start = _first_drawing(picture, background, canvas, resume)
    asked = {"count": count, "mode": mode, "batch_size": batch_size, "effort": effort, "seed": seed}
    given: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    settings = dataclasses.replace(start.settings, **given)
    # Only the very search that was stopped can go on from where it was.
    progress = start.progress if settings == start.settings and start.progress < 1 else 0.0
    start = dataclasses.replace(start, settings=settings, progress=progress)

    under = start.canvas()
    reference = pictures.laid_over(picture, under)
    scorer = _Scorer(start, reference, backend)
    next_report = 0.0

    def observe(*state: Any) -> bool:
        nonlocal next_report
        if on_progress is not None and (began := time.monotonic()) >= next_report:
            on_progress(scorer.drawing(*state))
            # Scoring a large photograph takes long, and must not crowd out the search.
            next_report = began + max(_REPORT_SECONDS, 10 * (time.monotonic() - began))
        return stop is None or not stop.is_set()

    return scorer.drawing(
        *_core.fit_circles(
            reference,
            None if start.backdrop_is_fitted else under,
            params=start.circles.ravel(),
            background=(under[0, 0, :3] / 255).tolist(),
            progress=progress,
            observer=observe,
            **dataclasses.asdict(settings),
        )
    )


def _first_drawing(picture: Picture, background: str | None, canvas: Any, resume: Drawing | None) -> Drawing:
    height, width = picture.shape[:2]
    if sum(choice is not None for choice in (background, canvas, resume)) > 1:
        raise ValueError("circles: give only one of background, canvas and resume, as each says what lies underneath")
    if resume is not None:
        if (resume.width, resume.height) != (width, height):
            raise ValueError(
                f"circles: the drawing to resume is {resume.width}x{resume.height}, but the picture is {width}x{height}"
            )
        return resume
    empty = np.empty((0, VALUES))
    if canvas is not None:
        return Drawing(width, height, empty, pictures.as_picture(canvas).copy())
    if background is not None:
        return Drawing(width, height, empty, pictures.parse_color(background))
    if pictures.is_opaque(picture):
        return Drawing(width, height, empty, backdrop_is_fitted=True)
    return Drawing(width, height, empty, pictures.TRANSPARENT)


class _Scorer:
    """Turns the states of the search into drawings, scored at full size."""

    def __init__(self, start: Drawing, reference: Picture, backend: str | None) -> None:
        self._last, self._backend = start, backend
        # The cost ignores alpha, which only makes sense for opaque pictures.
        self._reference = pictures.laid_over(reference, pictures.WHITE)
        self._painter: Painter | None = None

    def drawing(self, params: NDArray[np.float64], background: list[float], progress: float) -> Drawing:
        drawing = dataclasses.replace(self._last, circles=params.reshape(-1, VALUES), progress=progress)
        if drawing.backdrop_is_fitted:
            red, green, blue = files.to_uint8(background).tolist()
            drawing = dataclasses.replace(drawing, backdrop=(red, green, blue, 255))
            if drawing.backdrop != self._last.backdrop:
                self._painter = None
        if self._painter is None:
            canvas = pictures.laid_over(drawing.canvas(), pictures.WHITE)
            self._painter = make_painter(self._reference, canvas, True, self._backend)
        self._last = dataclasses.replace(drawing, cost=self._painter.cost(params))
        return self._last
