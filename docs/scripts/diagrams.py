"""The manual's diagrams of pixels, as SVG. Which triangle a pixel shows is asked of the rasterizer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import anyrast

CELL = 34
INK, GRID = "#222", "#ccc"
FILLS = "#8fd3d6", "#ffd08a", "#f5a3b8", "#b4c0f5", "#bfe3a0", "#dcc0ea"

Point = tuple[float, float]


def svg(width: int, height: int, parts: Sequence[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">\n'
        f'<rect width="{width}" height="{height}" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def moved(x: int, y: int, parts: Sequence[str]) -> str:
    return f'<g transform="translate({x} {y})">\n' + "\n".join(parts) + "\n</g>"


def label(column: float, row: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{column * CELL:g}" y="{row * CELL + 4:g}" text-anchor="{anchor}">{text}</text>'


def outline(points: Sequence[Point] | NDArray[np.floating]) -> str:
    listed = " ".join(f"{x * CELL:g},{y * CELL:g}" for x, y in points)
    return f'<polygon points="{listed}" fill="none" stroke="{INK}" stroke-width="1.3" stroke-linejoin="round"/>'


def dot(column: float, row: float, radius: float = 2, style: str = "") -> str:
    return f'<circle cx="{column * CELL:g}" cy="{row * CELL:g}" r="{radius}"{style}/>'


def pixels(ids: NDArray[np.integer]) -> list[str]:
    """Returns a square for each pixel, in the colour of its triangle, and a dot at its centre."""
    squares = [
        f'<rect x="{column * CELL}" y="{row * CELL}" width="{CELL}" height="{CELL}" '
        f'fill="{FILLS[triangle] if triangle >= 0 else "#fff"}"/>'
        for (row, column), triangle in np.ndenumerate(ids)
    ]
    centres = [dot(column + 0.5, row + 0.5) for row, column in np.ndindex(ids.shape)]
    return [f'<g stroke="{GRID}">', *squares, "</g>", *centres]


def drawn(triangles: NDArray[np.floating], rows: int, columns: int) -> NDArray[np.integer]:
    """Rasterizes triangles [T, 3, 2] whose corners are given in pixels from the top left corner."""
    x, y = triangles.reshape(-1, 2).T
    pos = np.stack([2 * x / columns - 1, 1 - 2 * y / rows, np.zeros_like(x), np.ones_like(x)], 1)
    return anyrast.rasterize(pos, np.arange(len(pos)).reshape(-1, 3), (rows, columns)).triangle


def coordinates() -> str:
    """Draws clip space over the pixels of a picture, and texture space over the texels of a texture."""
    corners = np.array([[1.1, 4.9], [7.1, 4.2], [3.4, 0.7]])
    picture = [
        *pixels(drawn(corners[None], 6, 8)),
        outline(corners),
        label(4, -1.5, "A picture of 6 rows and 8 columns"),
    ]
    picture += [label(0.75, 5.1, "0"), label(7.35, 4.1, "1"), label(3.15, 0.3, "2")]
    picture += [label(0, -0.5, "x/w = −1"), label(8, -0.5, "x/w = +1")]  # noqa: RUF001
    picture += [label(-0.2, 0.1, "y/w = +1", "end"), label(-0.2, 5.9, "y/w = −1", "end")]  # noqa: RUF001
    picture += [label(8.2, 0.5, "row 0", "start"), label(8.2, 5.5, "row 5", "start")]
    picture += [label(0.5, 6.5, "column 0"), label(7.5, 6.5, "column 7")]

    # The texel that gets a colour is the one that `texture` reads at this point.
    u, v = 0.625, 0.375
    numbers = np.arange(16, dtype=np.float32).reshape(4, 4, 1)
    read = anyrast.texture(numbers, np.array([[[u, v]]])).item()
    texture = [*pixels(np.where(numbers[..., 0] == read, 1, -1)), label(2, -1.5, "A texture of 4 by 4 texels")]
    texture += [label(0, -0.5, "u = 0"), label(4, -0.5, "u = 1")]
    texture += [label(-0.2, 0.1, "v = 0", "end"), label(-0.2, 3.9, "v = 1", "end")]
    texture += [label(4.2, 0.5, "row 0", "start"), label(4.2, 3.5, "row 3", "start")]
    texture += [outline([(4 * u, 4 * v), (4 * u + 0.3, 4.7)]), label(4 * u, 5, f"(u, v) = ({u}, {v})")]
    return svg(700, 315, [moved(90, 75, picture), moved(500, 75, texture)])


def lies_on_an_edge(point: Point, triangles: NDArray[np.floating]) -> bool:
    start, end = triangles - point, np.roll(triangles, 1, 1) - point
    in_line = start[..., 0] * end[..., 1] == start[..., 1] * end[..., 0]
    return bool((in_line & ((start * end).sum(-1) <= 0)).any())


def fill_rule() -> str:
    """Draws triangles with corners at pixel centres, which clip space holds exactly as the sides are powers of two."""
    square = [[(1, 1), (1, 6), (6, 1)], [(6, 1), (1, 6), (6, 6)]]
    hub, rim = (11, 3), [(11, 0), (8, 3), (11, 6), (14, 3)]
    fan = [[hub, corner, following] for corner, following in zip(rim, rim[1:] + rim[:1], strict=True)]
    triangles = np.array(square + fan) + 0.5
    ids = drawn(triangles, 8, 16)
    centres = [(column + 0.5, row + 0.5) for row, column in np.ndindex(ids.shape)]
    ring = f' fill="none" stroke="{INK}"'
    rings = [dot(*centre, 6, ring) for centre in centres if lies_on_an_edge(centre, triangles)]
    return svg(16 * CELL + 16, 8 * CELL + 16, [moved(8, 8, [*pixels(ids), *map(outline, triangles), *rings])])
