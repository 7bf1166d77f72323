"""The cameras file, which says how each picture of a folder was taken."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from anyrast import files
from anyrast._documents import Element, checked, read_json, refuse, require_member, whole
from anyrast._options import INT32_MAX
from anyrast.camera.operands import as_matrix

CAMERAS_FILE = "cameras.json"
"""The name of the cameras file in a folder of views."""
_FORMAT = "anyrast-cameras"
_VERSION = 1

_Row = tuple[Element, Element, Element, Element]
_Matrix = Annotated[tuple[_Row, _Row, _Row, _Row], Meta(description="4 lists of 4 finite numbers")]


class _StoredView(Struct):
    image: str
    width: Annotated[float, whole(1, INT32_MAX)]
    height: Annotated[float, whole(1, INT32_MAX)]
    view: _Matrix
    projection: _Matrix


class _StoredViews(Struct):
    views: Annotated[list[_StoredView], Meta(min_length=1, description="a list of at least one view")]


@dataclass(frozen=True, eq=False)
class View:
    """One picture of a cameras file, with the two matrices that it was taken with."""

    image: str
    """The picture's file name, relative to the cameras file."""
    resolution: tuple[int, int]
    """The picture's height and width."""
    view: NDArray[np.floating]
    """The matrix [4, 4] from the mesh's coordinates to the camera's."""
    projection: NDArray[np.floating]
    """The matrix [4, 4] from the camera's coordinates to clip space."""

    @property
    def matrix(self) -> NDArray[np.floating]:
        """The product `projection @ view`, which leads from the mesh's coordinates to clip space."""
        return self.projection @ self.view

    @property
    def depth_range(self) -> tuple[float, float]:
        """How far the near and the far plane are from the camera."""
        z_row, w_row = self.projection[2:, 2:].astype(np.float64)
        near, far = w_row + z_row, w_row - z_row  # Each plane as (slope, offset) along the camera's z.
        with np.errstate(divide="ignore"):
            return float(near[1] / near[0]), float(far[1] / far[0])


def _entry(view: View) -> dict[str, Any]:
    planes = zip(("near", "far"), view.depth_range, strict=True)
    return {
        "image": view.image,
        "width": int(view.resolution[1]),
        "height": int(view.resolution[0]),
        **{name: distance for name, distance in planes if math.isfinite(distance)},
        "view": view.view.tolist(),
        "projection": view.projection.tolist(),
    }


def encode_views(views: Sequence[View]) -> bytes:
    entries = [_entry(view) for view in views]
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "views": entries}, indent=1, allow_nan=False)
    return f"{text}\n".encode()


def write_views(path: files.StrPath, views: Sequence[View]) -> None:
    """Writes a cameras file atomically."""
    files.write_bytes(path, encode_views(views))


def read_views(path: files.StrPath) -> list[View]:
    """Reads a cameras file. Each `image` is relative to the file's folder, and stays inside it."""
    document = read_json(path)
    require_member(document, "format", _FORMAT, path)
    require_member(document, "version", _VERSION, path)
    entries = checked(document, _StoredViews, path).views
    return [_read_view(entry, path, f"views[{index}]") for index, entry in enumerate(entries)]


def _read_view(entry: _StoredView, source: files.StrPath, field: str) -> View:
    path = PureWindowsPath(entry.image)  # Windows' rules know both separators and drive letters.
    if not entry.image or path.anchor or ".." in path.parts:
        refuse(source, f"{field}.image", "the name of a file in the same folder or below it", entry.image)
    for name, matrix in ("view", entry.view), ("projection", entry.projection):
        if np.linalg.det(matrix) == 0:
            refuse(source, f"{field}.{name}", "an invertible matrix", matrix)
    view, projection = as_matrix(np.array(entry.view)), as_matrix(np.array(entry.projection))
    return View(entry.image, (int(entry.height), int(entry.width)), view, projection)
