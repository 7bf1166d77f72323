"""The result of a fit, and the files that it is written to."""

import base64
import dataclasses
import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyrast import _core, files
from anyrast.circles import pictures
from anyrast.circles.pictures import Color, Picture
from anyrast.circles.renderer import VALUES, make_painter
from anyrast.circles.settings import Settings

FORMATS = ("png", "svg", "json", "gif", "jpg", "jpeg", "webp")

_JSON_FORMAT, _JSON_VERSION = "anyrast-circles", 1
_GIF_SIDE, _GIF_FRAMES, _GIF_FRAME_MS, _GIF_LAST_FRAME_MS = 1024, 50, 80, 2500


def format_of(path: files.StrPath) -> str:
    """The format that the extension of `path` asks for."""
    name = Path(path).suffix.lower().removeprefix(".")
    if name not in FORMATS:
        raise ValueError(f"{path}: the name must end in one of {', '.join('.' + known for known in FORMATS)}")
    return name


@dataclasses.dataclass(frozen=True, eq=False)
class Drawing:
    """Circles with smooth edges, on a colour or on a picture."""

    width: int
    height: int
    circles: NDArray[np.float64]
    """[K, 7], in the renderer's layout."""
    backdrop: Color | Picture = pictures.WHITE
    """An RGBA colour, or a picture of this size."""
    backdrop_is_fitted: bool = False
    settings: Settings = dataclasses.field(default_factory=Settings)
    progress: float = 1.0
    """The part of the search that was done: 1 unless it was stopped."""
    cost: float | None = None
    """The renderer's cost against the fitted picture, with both laid over white."""

    def __post_init__(self) -> None:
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
        """`cost` in decibels."""
        if self.cost is None:
            return None
        return 10 * math.log10(255**2 / self.cost) if self.cost > 0 else math.inf

    def size_at(self, width: int | None) -> tuple[int, int]:
        """The width and height of the drawing when it is written `width` pixels wide."""
        width = self.width if width is None else width
        height = max(1, (2 * self.height * width + self.width) // (2 * self.width))
        pictures.check_size(width, height)
        return width, height

    def width_within(self, side: int) -> int:
        """The width at which the longer side is about `side`."""
        return max(1, side * self.width // max(self.width, self.height))

    def canvas(self, width: int | None = None) -> Picture:
        """The picture without its circles."""
        if isinstance(self.backdrop, tuple):
            return pictures.filled(*self.size_at(width), self.backdrop)
        return pictures.resized(self.backdrop, *self.size_at(width))

    def render(self, width: int | None = None, *, backend: str | None = None) -> Picture:
        """RGBA bytes, at any width."""
        return _painted(self.canvas(width), self._scaled(width), backend)

    def encode(self, format: str, width: int | None = None, *, backend: str | None = None) -> bytes:
        """The contents of a file in one of FORMATS."""
        if format not in FORMATS:
            raise ValueError(f"circles: unknown format {format!r}: choose from {', '.join(FORMATS)}")
        if format == "json":
            return json.dumps(self.to_dict()).encode() + b"\n"
        if format == "svg":
            return self._svg(width).encode()
        if format == "gif":
            return self._gif(width, backend)
        picture = self.render(width, backend=backend)
        channels = 3 if pictures.is_opaque(picture) else 4
        return files.encode_image(picture[..., :channels], files.image_format(f"drawing.{format}"))

    def save(self, path: files.StrPath, width: int | None = None, *, backend: str | None = None) -> None:
        """Write the format that the extension names, atomically."""
        files.write_bytes(path, self.encode(format_of(path), width, backend=backend))

    @classmethod
    def load(cls, path: files.StrPath) -> "Drawing":
        """Read what `save` wrote as JSON."""
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}: cannot read the drawing: {error}") from error

    def to_dict(self) -> dict[str, Any]:
        backdrop = self.backdrop
        return {
            "format": _JSON_FORMAT,
            "version": _JSON_VERSION,
            "width": self.width,
            "height": self.height,
            "settings": dataclasses.asdict(self.settings),
            "progress": self.progress,
            "cost": self.cost,
            "backdrop": f"#{bytes(backdrop).hex()}" if isinstance(backdrop, tuple) else _data_url(backdrop),
            "backdrop_is_fitted": self.backdrop_is_fitted,
            "circles": self.circles.tolist(),
        }

    @classmethod
    def from_dict(cls, stored: Any) -> "Drawing":
        if not isinstance(stored, dict) or stored.get("format") != _JSON_FORMAT:
            raise ValueError("it was not written by anyrast circles")
        if stored.get("version") != _JSON_VERSION:
            raise ValueError(f"it has version {stored.get('version')}, but this anyrast reads {_JSON_VERSION}")
        try:
            backdrop = stored["backdrop"]
            return cls(
                int(stored["width"]),
                int(stored["height"]),
                stored["circles"],
                _from_data_url(backdrop) if backdrop.startswith(_PNG_URL) else pictures.parse_color(backdrop),
                bool(stored["backdrop_is_fitted"]),
                Settings(**stored["settings"]),
                float(stored["progress"]),
                None if stored["cost"] is None else float(stored["cost"]),
            )
        except KeyError as error:
            raise ValueError(f"{error} is missing") from error
        except (TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"a field has the wrong type: {error}") from error

    def _scaled(self, width: int | None) -> NDArray[np.float64]:
        scale = self.size_at(width)[0] / self.width
        circles = self.circles.copy()
        circles[:, :3] *= scale
        # Pixel centres are at whole numbers, so the corner that must stay put is at -0.5.
        circles[:, :2] += (scale - 1) / 2
        return circles

    def _svg(self, width: int | None) -> str:
        width, height = self.size_at(width)
        area = f'width="{self.width}" height="{self.height}"'
        if isinstance(self.backdrop, tuple):
            color, alpha = bytes(self.backdrop[:3]).hex(), self.backdrop[3] / 255
            backdrop = f'<rect {area} fill="#{color}" fill-opacity="{alpha:.4g}"/>'
        else:
            backdrop = f'<image {area} href="{_data_url(self.backdrop)}"/>'
        colors = files.to_uint8(self.circles[:, 3:6])
        # SVG has pixel centres at the halves.
        circles = [
            f'<circle cx="{x + 0.5:.2f}" cy="{y + 0.5:.2f}" r="{max(radius, 0):.2f}" '
            f'fill="#{color.tobytes().hex()}" fill-opacity="{opacity:.3g}"/>'
            for (x, y, radius, *_, opacity), color in zip(self.circles.tolist(), colors, strict=True)
        ]
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
                f'viewBox="0 0 {self.width} {self.height}" preserveAspectRatio="none">',
                # A nested viewport clips the circles even where a page lets the outer one overflow.
                f"<svg {area}>",
                backdrop,
                *circles,
                "</svg>\n</svg>\n",
            ]
        )

    def _gif(self, width: int | None, backend: str | None) -> bytes:
        """The circles appearing in drawing order, over white, as a GIF has no partial transparency."""
        width = min(self.size_at(width)[0], self.width_within(_GIF_SIDE))
        circles = self._scaled(width)
        picture = pictures.laid_over(self.canvas(width), pictures.WHITE)
        frames = []
        for added in [circles[:0], *np.array_split(circles, max(1, min(len(circles), _GIF_FRAMES)))]:
            picture = _painted(picture, added, backend)
            frames.append(Image.fromarray(picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE))
        # The picture that stays on show deserves the slower palette.
        frames[-1] = Image.fromarray(picture).convert("RGB").quantize(method=Image.Quantize.MEDIANCUT)
        durations = [_GIF_FRAME_MS] * (len(frames) - 1) + [_GIF_LAST_FRAME_MS]
        encoded = io.BytesIO()
        frames[0].save(encoded, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
        return encoded.getvalue()


_PNG_URL = "data:image/png;base64,"


def _data_url(picture: Picture) -> str:
    return _PNG_URL + base64.b64encode(files.encode_image(picture)).decode()


def _from_data_url(url: str) -> Picture:
    return files.read_image(base64.b64decode(url.removeprefix(_PNG_URL)), name="backdrop")


def _painted(canvas: Picture, circles: NDArray[np.float64], backend: str | None) -> Picture:
    return make_painter(canvas, canvas, True, backend).render(circles.ravel())
