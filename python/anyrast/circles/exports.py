"""Circles as an SVG document and as an animated GIF."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from anyrast import files
from anyrast.circles import pictures
from anyrast.circles.pictures import Color, Picture
from anyrast.circles.renderer import painted

GIF_SIDE = 1024

_GIF_FRAMES, _GIF_FRAME_MS, _GIF_LAST_FRAME_MS = 50, 80, 2500


def svg(
    circles: NDArray[np.float64], backdrop: Color | Picture, size: tuple[int, int], shown_size: tuple[int, int]
) -> bytes:
    """The circles' coordinates are those of a picture of `size`."""
    area = 'width="{}" height="{}"'.format(*size)
    if isinstance(backdrop, tuple):
        under = f'<rect {area} fill="#{bytes(backdrop[:3]).hex()}" fill-opacity="{backdrop[3] / 255:.4g}"/>'
    else:
        under = f'<image {area} href="{pictures.backdrop_text(backdrop)}"/>'
    # SVG has pixel centres at the halves.
    elements = [
        f'<circle cx="{x + 0.5:.2f}" cy="{y + 0.5:.2f}" r="{max(radius, 0):.2f}" '
        f'fill="#{color.tobytes().hex()}" fill-opacity="{opacity:.3g}"/>'
        for (x, y, radius, *_, opacity), color in zip(circles.tolist(), files.to_uint8(circles[:, 3:6]), strict=True)
    ]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{shown_size[0]}" height="{shown_size[1]}" '
        f'viewBox="0 0 {size[0]} {size[1]}" preserveAspectRatio="none">',
        # A nested viewport clips the circles even where a page lets the outer one overflow.
        f"<svg {area}>",
        under,
        *elements,
        "</svg>\n</svg>\n",
    ]
    return "\n".join(lines).encode()


def gif(circles: NDArray[np.float64], canvas: Picture, backend: str | None) -> bytes:
    """The circles appearing in drawing order, over white, as a GIF has no partial transparency."""
    picture = pictures.laid_over(canvas, pictures.WHITE)
    frames = []
    for added in [circles[:0], *np.array_split(circles, max(1, min(len(circles), _GIF_FRAMES)))]:
        picture = painted(picture, added, backend)
        frames.append(Image.fromarray(picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE))
    # The picture that stays on show deserves the slower palette.
    frames[-1] = Image.fromarray(picture).convert("RGB").quantize(method=Image.Quantize.MEDIANCUT)
    durations = [_GIF_FRAME_MS] * (len(frames) - 1) + [_GIF_LAST_FRAME_MS]
    encoded = io.BytesIO()
    frames[0].save(encoded, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return encoded.getvalue()
