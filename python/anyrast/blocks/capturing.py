"""Making a dataset from a map."""

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from anyrast import files
from anyrast._options import integer
from anyrast.blocks.datasets import METADATA_FILE, encode_metadata, picture_name, require_storable
from anyrast.blocks.maps import BlockMap, framed_cameras
from anyrast.ops.rasterize import height_and_width

DEFAULT_VIEWS = 24

_COMMAND = "blocks capture"
_GOLDEN_ANGLE = 180 * (3 - math.sqrt(5))
_FIRST_AZIMUTH = 35.0


def _all_around(count: int) -> list[tuple[float, float]]:
    """(azimuth, elevation) along a spiral from the top down, which gives each an equal share of the sphere."""
    return [
        (_FIRST_AZIMUTH + _GOLDEN_ANGLE * index, math.degrees(math.asin(1 - (2 * index + 1) / count)))
        for index in range(count)
    ]


def capture(
    folder: files.StrPath,
    block_map: BlockMap,
    views: int = DEFAULT_VIEWS,
    resolution: tuple[int, int] = (512, 512),
    *,
    inputs: Iterable[files.StrPath] = (),
    progress: Callable[[str, int, int | None], object] | None = None,
    backend: str | None = None,
) -> None:
    """Writes a dataset of a map, with cameras spread evenly around, above and below its blocks.

    The dataset records the map's grid, scale, palette and light, but not its blocks. An earlier capture in `folder`
    is replaced. If any other file is in the way, nothing is written.

    Args:
        folder: Where `metadata.json` and `images` go.
        block_map: The world to draw.
        views: The number of pictures.
        resolution: Their height and width.
        inputs: Files that must not be replaced, such as the one that the map came from.
        progress: Is called with a step's name, how much of it is done, and its total.
        backend: The back end that draws.
    """
    views, resolution = integer(views, "capture: views"), height_and_width(resolution)
    require_storable("capture", views, resolution)
    if math.prod(resolution) > files.MAX_IMAGE_PIXELS:
        raise ValueError(f"capture: a picture of more than {files.MAX_IMAGE_PIXELS:,} pixels could not be read back")
    if not np.isin(block_map.materials, block_map.palette.solids).any():
        raise ValueError("capture: the map has no blocks")
    metadata, pictures = Path(folder) / METADATA_FILE, [Path(folder) / picture_name(index) for index in range(views)]
    outputs = files.Outputs(_COMMAND, inputs)
    for path in metadata, *pictures:
        outputs.claim_derived(path)

    matrices, projection = framed_cameras(block_map, resolution, _all_around(views))
    document = encode_metadata(folder, views, resolution, matrices, projection, block_map)
    draw = block_map.drawer(backend=backend)
    for index, (path, view) in enumerate(zip(pictures, matrices, strict=True)):
        if progress is not None:
            progress("drawing", index, views)
        picture = files.encode_image(draw(view, projection, resolution)[0])
        # An interrupted run must not leave an earlier one's cameras beside new pictures.
        metadata.unlink(missing_ok=True)
        files.write_bytes(path, files.signed(picture, _COMMAND))
    for path in set(pictures[0].parent.iterdir()).difference(pictures):
        if re.fullmatch(r"view_\d+\.png", path.name) and outputs.made(path):
            path.unlink()
    files.write_bytes(metadata, files.signed(document, _COMMAND))
