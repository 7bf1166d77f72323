"""The result of a fit."""

import dataclasses
import json
import operator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from anyrast import _core, files
from anyrast._documents import Element, at_most, between, blamed, checked, numbers, read_json, require_member, whole
from anyrast._pixels import psnr
from anyrast.circles import exports, pictures
from anyrast.circles.pictures import Color, Picture
from anyrast.circles.renderer import MAX_CIRCLES, VALUES, painted
from anyrast.circles.settings import Settings

FORMATS = ("png", "svg", "json", "gif", "jpg", "jpeg", "webp")
"""The formats, named by their extensions, in which a drawing can be written."""

_JSON_FORMAT, _JSON_VERSION = "anyrast-circles", 1
_MAX_COST = 255**2


class _StoredDrawing(Struct):
    width: Annotated[float, whole(1, pictures.MAX_SIDE)]
    height: Annotated[float, whole(1, pictures.MAX_SIDE)]
    circles: Annotated[list[Annotated[list[Element], numbers(VALUES)]], at_most(MAX_CIRCLES)]
    progress: Annotated[float, between(0, 1)]
    backdrop: str
    backdrop_is_fitted: bool | None = None
    cost: Annotated[float, between(0, _MAX_COST)] | None = None
    settings: Annotated[dict[str, Any], Meta(description="an object")] | None = None


def format_of(path: files.StrPath) -> str:
    """The format that the extension of `path` asks for."""
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in FORMATS:
        raise ValueError(f"{path}: the name must end in one of {', '.join('.' + known for known in FORMATS)}")
    return name


@dataclasses.dataclass(frozen=True, eq=False)
class Drawing:
    """Circles with smooth edges, on a colour or on a picture, as `fit` returns them."""

    width: int
    """The width of the fitted picture, in pixels."""
    height: int
    """The height of the fitted picture, in pixels."""
    circles: NDArray[np.float64]
    """The circles [K, 7], the lowest first. Each row holds x, y, radius, red, green, blue and opacity."""
    backdrop: Color | Picture = pictures.WHITE
    """What lies under the circles: an RGBA colour, or a picture of the drawing's size."""
    backdrop_is_fitted: bool = False
    """Whether the search chose the backdrop's colour."""
    settings: Settings = dataclasses.field(default_factory=Settings)
    """The settings of the search that made the drawing."""
    progress: float = 1.0
    """The share of the search that was done, which is 1 unless it was stopped."""
    cost: float | None = None
    """The renderer's cost against the fitted picture, with both laid over white."""

    def __post_init__(self) -> None:
        for side in "width", "height":  # NumPy's integers would not go into JSON.
            object.__setattr__(self, side, operator.index(getattr(self, side)))
        pictures.check_size(self.width, self.height)
        circles = np.array(self.circles, np.float64, order="C")
        if circles.size and circles.shape[1:] != (VALUES,):
            raise ValueError(f"circles: circles must have shape [K, {VALUES}], not {list(circles.shape)}")
        _core.check_circles(circles.ravel(), self.width, self.height)
        object.__setattr__(self, "circles", circles.reshape(-1, VALUES))
        if not isinstance(self.backdrop, tuple) and self.backdrop.shape[:2] != (self.height, self.width):
            height, width = self.backdrop.shape[:2]
            raise ValueError(f"circles: the canvas is {width}x{height}, but the picture is {self.width}x{self.height}")

    @property
    def psnr(self) -> float | None:
        """The peak signal-to-noise ratio in decibels that `cost` amounts to."""
        return None if self.cost is None else psnr(self.cost / _MAX_COST)

    def size_at(self, width: int | None) -> tuple[int, int]:
        """Returns the width and height of the drawing when it is written `width` pixels wide."""
        return pictures.size_at(self.width, self.height, width)

    def width_within(self, side: int) -> int:
        """Returns the width at which the drawing's longer side is about `side` pixels."""
        return max(1, side * self.width // max(self.width, self.height))

    def canvas(self, width: int | None = None) -> Picture:
        """Returns the picture without its circles."""
        if isinstance(self.backdrop, tuple):
            return pictures.filled(*self.size_at(width), self.backdrop)
        return pictures.resized(self.backdrop, *self.size_at(width))

    def render(self, width: int | None = None, *, backend: str | None = None) -> Picture:
        """Draws the picture as RGBA bytes [H, W, 4], by default at its own width."""
        return painted(self.canvas(width), self._scaled(width), backend)

    def encode(self, format: str, width: int | None = None, *, backend: str | None = None) -> bytes:
        """Returns the contents of a file in one of `FORMATS`."""
        if format not in FORMATS:
            raise ValueError(f"circles: unknown format {format!r}: choose from {', '.join(FORMATS)}")
        if format == "json":
            return json.dumps(self.to_dict()).encode() + b"\n"
        if format == "svg":
            return exports.svg(self.circles, self.backdrop, self.size_at(None), self.size_at(width))
        if format == "gif":
            width = min(self.size_at(width)[0], self.width_within(exports.GIF_SIDE))
            return exports.gif(self._scaled(width), self.canvas(width), backend)
        picture = self.render(width, backend=backend)
        channels = 3 if pictures.is_opaque(picture) else 4
        return files.encode_image(picture[..., :channels], files.image_format(f"drawing.{format}"))

    def save(self, path: files.StrPath, width: int | None = None, *, backend: str | None = None) -> None:
        """Writes the drawing atomically, in the format that the extension of `path` names."""
        files.write_bytes(path, self.encode(format_of(path), width, backend=backend))

    @classmethod
    def load(cls, path: files.StrPath) -> "Drawing":
        """Reads a drawing that `save` wrote as JSON."""
        return read_drawing(read_json(path), path)

    def to_dict(self) -> dict[str, Any]:
        """Returns the drawing as the plain values that its JSON file holds."""
        return {
            "format": _JSON_FORMAT,
            "version": _JSON_VERSION,
            "width": self.width,
            "height": self.height,
            "settings": dataclasses.asdict(self.settings),
            "progress": self.progress,
            "cost": self.cost,
            "backdrop": pictures.backdrop_text(self.backdrop),
            "backdrop_is_fitted": self.backdrop_is_fitted,
            "circles": self.circles.tolist(),
        }

    @classmethod
    def from_dict(cls, stored: Any) -> "Drawing":
        """Makes a drawing from what `to_dict` returned. An error names the field that is wrong."""
        return read_drawing(stored, "drawing")

    def _scaled(self, width: int | None) -> NDArray[np.float64]:
        scale = self.size_at(width)[0] / self.width
        circles = self.circles.copy()
        circles[:, :3] *= scale
        # Pixel centres are at whole numbers, so the corner that must stay put is at -0.5.
        circles[:, :2] += (scale - 1) / 2
        return circles


def read_drawing(document: Any, source: object) -> Drawing:
    """From what `Drawing.to_dict` gave. Errors name `source`."""
    require_member(document, "format", _JSON_FORMAT, source)
    require_member(document, "version", _JSON_VERSION, source)
    stored = checked(document, _StoredDrawing, source)
    asked = {setting.name: (stored.settings or {}).get(setting.name) for setting in dataclasses.fields(Settings)}
    with blamed(source, "backdrop"):
        backdrop = pictures.parse_backdrop(stored.backdrop)
    with blamed(source, "settings"):
        settings = Settings(**{name: value for name, value in asked.items() if value is not None})
    size, is_fitted = (int(stored.width), int(stored.height)), bool(stored.backdrop_is_fitted)
    with blamed(source):
        return Drawing(*size, np.array(stored.circles), backdrop, is_fitted, settings, stored.progress, stored.cost)
