"""View and projection matrices, from the same code for NumPy and PyTorch."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from anyrast._arrays import Array, cross
from anyrast.camera.operands import as_floats, as_matrix, is_compiling

_FAR_FROM_ORIGIN = 1e5  # Survey coordinates begin here, where float32's steps reach a centimetre.


def _result(array: Array) -> Array:
    return array.astype(np.float32) if isinstance(array, np.ndarray) else array


def _matrix(rows: Sequence[Sequence[Array]]) -> Array:
    xp, entries = as_floats(*[entry for row in rows for entry in row])
    shape = xp.broadcast_shapes(*[entry.shape for entry in entries])
    return as_matrix(_result(xp.stack([xp.broadcast_to(x, shape) for x in entries], -1).reshape((*shape, 4, 4))))


def _rigid(rotation: Array, translation: Array) -> Array:
    xp, (rotation, column, last_row) = as_floats(rotation, translation[..., None], [[0, 0, 0, 1]])
    batch = xp.broadcast_shapes(rotation.shape[:-2], column.shape[:-2])
    rotation, column, last_row = (xp.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (rotation, column, last_row))
    matrix = xp.concatenate([xp.concatenate([rotation, column], -1), last_row], -2)
    return as_matrix(matrix if _is_readable(matrix) and (abs(matrix) > _FAR_FROM_ORIGIN).any() else _result(matrix))


def _is_readable(values: Array) -> bool:
    """Reading a tensor would make a GPU wait, and reading anything would break a compiled graph."""
    return not is_compiling() and isinstance(values, np.ndarray | np.bool_)


def _require(condition: Array, message: str) -> None:
    if _is_readable(condition) and not condition.all():
        raise ValueError(message)


def _require_shape(operation: str, name: str, array: Array, *tail: int) -> None:
    if tuple(array.shape[-len(tail) :]) != tail:
        wanted = ", ".join(map(str, tail))
        raise ValueError(f"{operation}: {name} must have shape [..., {wanted}], not {list(array.shape)}")


def _dot(left: Array, right: Array) -> Array:
    return (left * right).sum(-1)[..., None]


def _unit(vector: Array) -> Array:
    return vector / _dot(vector, vector) ** 0.5


def _right(xp: Any, up: Array, back: Array) -> Array:
    """Along `up` every roll is as good. There x stays to the right, as in `orbit` at azimuth 0, or else y."""

    def across(vector: Array) -> Array:
        return vector - _dot(vector, back) * back

    wanted, x_leans = across(cross(up, back)), abs(back[..., :1]) > 0.9
    fallback = across(xp.where(x_leans, *(as_floats(axis, back)[1][0] for axis in ((0, 1, 0), (1, 0, 0)))))
    smallest = sys.float_info.min if isinstance(back, np.ndarray) else xp.finfo(back.dtype).tiny
    # Chosen before the division, or the gradient would be NaN.
    return _unit(xp.where(_dot(wanted, wanted) > smallest**0.5, wanted, fallback))


def look_at(eye: Array, target: Array = (0, 0, 0), up: Array = (0, 1, 0)) -> Array:
    """Returns the view matrix (from the world to the camera) of a camera at `eye` that faces `target`."""
    xp, (eye, target, up) = as_floats(eye, target, up)
    for name, vector in ("eye", eye), ("target", target), ("up", up):
        _require_shape("look_at", name, vector, 3)
    _require(_dot(eye - target, eye - target) > 0, "look_at: eye and target must be different, finite points")
    _require(_dot(up, up) > 0, "look_at: up must be a direction, not zero")
    back = _unit(eye - target)
    right = _right(xp, up, back)
    rotation = xp.stack([right, cross(back, right), xp.broadcast_to(back, right.shape)], -2)
    return _rigid(rotation, -(rotation * eye[..., None, :]).sum(-1))


def orbit(azimuth: Array, elevation: Array, distance: Array, target: Array = (0, 0, 0)) -> Array:
    """Returns the view matrix of a camera that is `distance` away from `target` and faces it, with y up.

    At azimuth 0 it stands on the +z side, at 90 on the +x side; at elevation 90 it looks straight down.
    """
    xp, (azimuth, elevation, distance, target) = as_floats(azimuth, elevation, distance, target)
    azimuth, elevation = xp.deg2rad(azimuth + 0 * elevation), xp.deg2rad(elevation + 0 * azimuth)

    def direction(height: Array) -> Array:
        return xp.stack([xp.cos(height) * xp.sin(azimuth), xp.sin(height), xp.cos(height) * xp.cos(azimuth)], -1)

    return look_at(target + distance[..., None] * direction(elevation), target, direction(elevation + math.pi / 2))


def _frustum(operation: str, x_row: list[Array], y_row: list[Array], near: Array, far: Array) -> Array:
    _require((near > 0) & (far > near), f"{operation}: near and far must satisfy 0 < near < far")
    scale = 1 / (near / far - 1)  # In this form far may be infinite.
    return _matrix([x_row, y_row, [0, 0, (1 + near / far) * scale, 2 * near * scale], [0, 0, -1, 0]])


def perspective(fov: Array = 45.0, aspect: Array = 1.0, near: Array = 0.1, far: Array = 100.0) -> Array:
    """Returns the projection with the vertical field of view `fov`. `aspect` is the image's width over its height."""
    xp, (fov, aspect, near, far) = as_floats(fov, aspect, near, far)
    _require((fov > 0) & (fov < 180), "perspective: fov must be between 0 and 180 degrees")
    _require(aspect > 0, "perspective: aspect must be positive")
    focal = 1 / xp.tan(xp.deg2rad(fov) / 2)
    return _frustum("perspective", [focal / aspect, 0, 0, 0], [0, focal, 0, 0], near, far)


def orthographic(height: Array = 2.0, aspect: Array = 1.0, near: Array = 0.1, far: Array = 100.0) -> Array:
    """Returns the parallel projection that shows `height` world units from the bottom of the image to its top."""
    _, (height, aspect, near, far) = as_floats(height, aspect, near, far)
    _require((height > 0) & (aspect > 0), "orthographic: height and aspect must be positive")
    _require((far > near) & (far < math.inf), "orthographic: far must be finite and greater than near")
    depth_row = [0, 0, 2 / (near - far), (near + far) / (near - far)]
    return _matrix([[2 / (height * aspect), 0, 0, 0], [0, 2 / height, 0, 0], depth_row, [0, 0, 0, 1]])


def from_intrinsics(intrinsics: Array, resolution: tuple[int, int], near: Array = 0.1, far: Array = 100.0) -> Array:
    """Returns the projection of an OpenCV camera matrix [..., 3, 3], for an image of `resolution` (H, W).

    As in OpenCV, (0, 0) is the centre of the top left pixel. Pair it with `from_extrinsics`.
    """
    _, (intrinsics, near, far) = as_floats(intrinsics, near, far)
    _require_shape("from_intrinsics", "intrinsics", intrinsics, 3, 3)
    height, width = resolution
    if min(height, width) <= 0:
        raise ValueError(f"from_intrinsics: resolution must be positive, not {tuple(resolution)}")
    focal_x, skew, centre_x = (intrinsics[..., 0, column] for column in range(3))
    focal_y, centre_y = intrinsics[..., 1, 1], intrinsics[..., 1, 2]
    x_row = [2 * focal_x / width, -2 * skew / width, 1 - (2 * centre_x + 1) / width, 0]
    y_row = [0, 2 * focal_y / height, (2 * centre_y + 1) / height - 1, 0]
    return _frustum("from_intrinsics", x_row, y_row, near, far)


def from_extrinsics(extrinsics: Array) -> Array:
    """Returns the view matrix of an OpenCV world-to-camera pose, in which y is down and z is forward.

    The pose is `[R|t]`, as [..., 3, 4] or [..., 4, 4].
    """
    _, (pose, signs) = as_floats(extrinsics, [[1], [-1], [-1]])
    if tuple(pose.shape[-2:]) != (4, 4):
        _require_shape("from_extrinsics", "extrinsics", pose, 3, 4)
    rows = signs * pose[..., :3, :]
    return _rigid(rows[..., :3], rows[..., 3])


def from_quaternion(quaternion: Array, translation: Array = (0, 0, 0), *, scalar_first: bool = False) -> Array:
    """Returns the matrix that turns by `quaternion` [..., 4], of any length but zero, then moves by `translation`.

    The order is (x, y, z, w), as in glTF and SciPy; with `scalar_first` it is (w, x, y, z), as in COLMAP.
    """
    _, (quaternion, translation) = as_floats(quaternion, translation)
    _require_shape("from_quaternion", "quaternion", quaternion, 4)
    _require_shape("from_quaternion", "translation", translation, 3)
    _require(_dot(quaternion, quaternion) > 0, "from_quaternion: quaternion must not be zero")
    unit = _unit(quaternion)
    vector, scalar = (unit[..., 1:], unit[..., :1]) if scalar_first else (unit[..., :3], unit[..., 3:])
    return _rigid(_rotation(vector, scalar), translation)


def from_axis_angle(rotation: Array, translation: Array = (0, 0, 0)) -> Array:
    """Returns the matrix that turns about `rotation` [..., 3] by its length in radians, then moves by `translation`.

    Zero is no turn and has its true gradient, so a correction to a pose can start there.
    """
    xp, (rotation, translation) = as_floats(rotation, translation)
    _require_shape("from_axis_angle", "rotation", rotation, 3)
    _require_shape("from_axis_angle", "translation", translation, 3)
    # The addend keeps the root's slope finite. It is too small to change a float64 result.
    angle = (_dot(rotation, rotation) + 1e-20) ** 0.5
    return _rigid(_rotation(rotation * (xp.sin(angle / 2) / angle), xp.cos(angle / 2)), translation)


def _rotation(vector: Array, scalar: Array) -> Array:
    """Of a unit quaternion: I + 2 w K + 2 K K, where K takes the cross product with its vector part."""
    _, (vector, identity) = as_floats(vector[..., None, :], [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
    skew = cross(identity, vector)
    return identity + 2 * (scalar[..., None] * skew + cross(skew, vector))


def project(points: Array, matrix: Array) -> Array:
    """Returns the clip positions [..., V, 4] of world `points` [..., V, 3], as `rasterize` takes them.

    `matrix` [..., 4, 4] is `projection @ view`.
    """
    _, (points, matrix) = as_floats(points, matrix)
    _require_shape("project", "points", points, 3)
    _require_shape("project", "matrix", matrix, 4, 4)
    # Not a matrix product: autocast and TF32 would round it, and equal points must give equal bits.
    x, y, z = (points[..., axis, None] * matrix[..., None, :, axis] for axis in range(3))
    return _result(x + y + z + matrix[..., None, :, 3])
