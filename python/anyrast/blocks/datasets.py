"""The editor's datasets: pictures of a world, and the cameras that took them."""

import base64
import datetime
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike, NDArray

from anyrast import camera, files
from anyrast._arrays import on_host
from anyrast._documents import Element, blamed, checked, numbers, read_json, refuse, require_member, whole
from anyrast.blocks.map_files import map_document, read_map
from anyrast.blocks.maps import BlockMap

METADATA_FILE = "metadata.json"
MAX_VIEWS = 100_000
MAX_IMAGE_SIDE = 16384

_VERSION = "1.0"
_OWN_KEY, _OWN_VERSION = "anyrast", 1  # What the editor has no place for.
_SOME_VIEWS = Meta(min_length=1, max_length=MAX_VIEWS, description=f"a list of 1 to {MAX_VIEWS:,} views")


class _StoredView(Struct, rename="camel"):
    view_matrix: Annotated[list[Element], numbers(16)]
    projection_matrix: Annotated[list[Element], numbers(16)]
    rgb_path: str | None = None
    """The picture as it was saved."""
    rgb_base64: str | None = None
    """Or else as it was uploaded."""


class _ImageSize(Struct):
    width: Annotated[float, whole(1, MAX_IMAGE_SIDE)]
    height: Annotated[float, whole(1, MAX_IMAGE_SIDE)]


class _Header(Struct, rename="camel"):
    format_version: str


class _Metadata(Struct, rename="camel"):
    image_size: _ImageSize
    views: Annotated[list[_StoredView], _SOME_VIEWS]


class _UncheckedViews(Struct):
    views: Annotated[list[Any], _SOME_VIEWS]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Pictures of a world and their cameras, as `load_dataset` returns them. A picture is read when it is asked for."""

    views: NDArray[np.float32]
    """The view matrices [N, 4, 4]."""
    projections: NDArray[np.float32]
    """The projection matrices [N, 4, 4]."""
    resolution: tuple[int, int]
    """The height and width of every picture."""
    _file: Path
    _folder: Path
    _entries: list[_StoredView]
    like: BlockMap | None = None
    """An empty map with the pictured world's grid, scale, palette and light, if the dataset records them."""

    def __len__(self) -> int:
        return len(self.views)

    @property
    def files(self) -> list[Path]:
        """The paths of the metadata and of each picture that it names."""
        return [self._file, *(_joined(self._folder, entry.rgb_path) for entry in self._entries if entry.rgb_path)]

    def image(self, index: int) -> NDArray[np.uint8]:
        """Reads one view's picture as RGB bytes [H, W, 3]."""
        entry = self._entries[index]
        encoded = entry.rgb_base64 if entry.rgb_path is None else None
        field = f"views[{index}].{'rgbPath' if encoded is None else 'rgbBase64'}"
        source = self._picture_path(entry.rgb_path, field) if encoded is None else encoded
        with blamed(self._file, field):
            # A canvas gives a data URL.
            picture = base64.b64decode(source.rpartition(",")[2]) if isinstance(source, str) else source
            image = files.read_image(picture, name="its contents")[..., :3]
            if image.shape[:2] != self.resolution:
                height, width = self.resolution
                raise ValueError(f"the picture is {image.shape[1]}x{image.shape[0]}, but imageSize is {width}x{height}")
        return image

    def _picture_path(self, written: str | None, field: str) -> Path:
        if written is None:
            refuse(self._file, field, "a string", written)
        with blamed(self._file, field):
            path = Path(os.path.realpath(_joined(self._folder, written)))
        if PureWindowsPath(written).anchor or not path.is_relative_to(self._folder):
            refuse(self._file, field, "a path inside the dataset's folder", written)
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long.)
            refuse(self._file, field, "the path of a file that exists", written)
        return path


def _joined(folder: Path, written: str) -> Path:
    return folder.joinpath(*PureWindowsPath(written).parts)  # Windows' rules know both separators and drive letters.


def _is_invertible(matrices: NDArray[np.floating]) -> bool:
    """As a file's matrices are read: in float32."""
    read = matrices.astype(np.float32)
    return bool(np.isfinite(read).all() and np.linalg.det(read.astype(np.float64)).all())


def _matrices(entry: _StoredView, source: object, index: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    def read(name: str, columns: list[float]) -> NDArray[np.float32]:
        matrix = np.reshape(columns, (4, 4)).T.astype(np.float32)
        if not _is_invertible(matrix):
            refuse(source, f"views[{index}].{name}", "an invertible matrix", columns)
        return matrix

    return read("viewMatrix", entry.view_matrix), read("projectionMatrix", entry.projection_matrix)


def view_matrices(metadata: Mapping[str, Any], index: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The view and the projection of one view of a parsed `metadata.json`."""
    entries = checked(dict(metadata), _UncheckedViews, "metadata").views
    if not -len(entries) <= index < len(entries):
        raise ValueError(f"metadata: there is no view {index}, as views has {len(entries)} entries")
    return _matrices(checked(entries[index], _StoredView, "metadata", f"views[{index}]"), "metadata", index)


def load_dataset(path: files.StrPath) -> Dataset:
    """Reads a dataset, given its folder or its `metadata.json`."""
    file = Path(path) / METADATA_FILE if Path(path).is_dir() else Path(path)
    document = read_json(file)
    version = checked(document, _Header, file).format_version
    if version.partition(".")[0] != _VERSION.partition(".")[0]:
        refuse(file, "formatVersion", f'"{_VERSION}", the version that this anyrast reads', version)
    stored = checked(document, _Metadata, file)
    views, projections = zip(*(_matrices(entry, file, index) for index, entry in enumerate(stored.views)), strict=True)
    resolution = int(stored.image_size.height), int(stored.image_size.width)
    like = None
    if (own := document.get(_OWN_KEY)) is not None:
        require_member(own, "version", _OWN_VERSION, file, _OWN_KEY)
        like = read_map(own.get("map"), f"{file}: {_OWN_KEY}.map")
    return Dataset(np.stack(views), np.stack(projections), resolution, file, file.parent.resolve(), stored.views, like)


def save_dataset(
    folder: files.StrPath, images: ArrayLike, views: ArrayLike, projections: ArrayLike, *, like: BlockMap | None = None
) -> None:
    """Writes pictures [N, H, W, 3] and their cameras, [N, 4, 4] or one [4, 4] for all, as the editor does.

    The grid, scale, palette and light of the map `like` are recorded too, for `anyrast blocks fit`.
    """
    pictures = files.to_uint8(images)
    if pictures.ndim != 4 or pictures.shape[3] != 3 or pictures.size == 0:
        raise ValueError(f"save_dataset: images must have shape [N, H, W, 3], not {list(pictures.shape)}")
    count, height, width = pictures.shape[:3]
    require_storable("save_dataset", count, (height, width))
    metadata = encode_metadata(folder, count, (height, width), views, projections, like)
    for index, picture in enumerate(pictures):
        files.write_image(Path(folder) / picture_name(index), picture)
    files.write_bytes(Path(folder) / METADATA_FILE, metadata)


def require_storable(operation: str, count: int, resolution: tuple[int, int]) -> None:
    if not (1 <= count <= MAX_VIEWS and min(resolution) >= 1 and max(resolution) <= MAX_IMAGE_SIDE):
        raise ValueError(
            f"{operation}: a dataset may have {MAX_VIEWS:,} views, of {MAX_IMAGE_SIDE:,} pixels a side, and needs at "
            f"least one pixel; this is {count:,} of {resolution[1]}x{resolution[0]}"
        )


def picture_name(index: int) -> str:
    return f"images/view_{index:03}.png"


def encode_metadata(
    folder: files.StrPath,
    count: int,
    resolution: tuple[int, int],
    views: ArrayLike,
    projections: ArrayLike,
    like: BlockMap | None,
) -> bytes:
    cameras = zip(_for_each_view("views", views, count), _for_each_view("projections", projections, count), strict=True)
    now = datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds")
    document = {
        "formatVersion": _VERSION,
        "exportedAt": now,
        "captureId": Path(folder).resolve().name,
        "imageSize": {"width": resolution[1], "height": resolution[0]},
        "viewCount": count,
        "views": [_view_document(index, view, projection, now) for index, (view, projection) in enumerate(cameras)],
    }
    if like is not None:
        empty = BlockMap(
            like.positions[:0], like.logits[:0], like.grid_size, like.world_scale, like.palette, like.lighting
        )
        document[_OWN_KEY] = {"version": _OWN_VERSION, "map": map_document(empty)}
    return f"{json.dumps(document, indent=1, allow_nan=False)}\n".encode()


def _for_each_view(name: str, given: ArrayLike, count: int) -> NDArray[np.float64]:
    matrices = on_host(given).astype(np.float64)
    if matrices.shape not in ((4, 4), (1, 4, 4), (count, 4, 4)):
        raise ValueError(f"save_dataset: {name} must have shape [4, 4] or [{count}, 4, 4], not {list(matrices.shape)}")
    if not _is_invertible(matrices):
        raise ValueError(f"save_dataset: {name} must be finite and invertible")
    return np.broadcast_to(matrices, (count, 4, 4))


def _view_document(index: int, view: NDArray[np.float64], projection: NDArray[np.float64], time: str) -> dict[str, Any]:
    right, up, back, position = np.linalg.inv(view).T[:, :3]
    near, far = camera.View("", (1, 1), view, projection).depth_range
    return {
        "id": f"view_{index:03}",
        "index": index,
        "capturedAt": time,
        "position": position.tolist(),
        "forward": (-back).tolist(),
        "up": up.tolist(),
        "right": right.tolist(),
        "intrinsics": {
            "fovYDegrees": math.degrees(2 * math.atan2(1, projection[1, 1])),
            "aspect": projection[1, 1] / projection[0, 0],
            "near": near,
            "far": far if math.isfinite(far) else None,
        },
        "viewMatrix": view.T.ravel().tolist(),
        "projectionMatrix": projection.T.ravel().tolist(),
        "viewProjectionMatrix": (projection @ view).T.ravel().tolist(),
        "rgbPath": picture_name(index),
    }
