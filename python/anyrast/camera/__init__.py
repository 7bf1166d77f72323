"""Cameras as 4x4 matrices that act on column vectors: `clip = projection @ view @ point`.

A camera looks along its -z, with x to the right and y up, as in OpenGL. Angles are in degrees. Arguments may be
numbers, NumPy arrays, PyTorch tensors or lists of these, and leading dimensions broadcast. With a tensor among them the
result is a tensor on its device, with gradients. Otherwise it is a NumPy array that `@` also multiplies with tensors.
Results are float32, or float64 if a tensor is. A NumPy view matrix is float64 too if the camera stands far from
the origin.
"""

from anyrast.camera.matrices import (
    from_axis_angle,
    from_extrinsics,
    from_intrinsics,
    from_quaternion,
    look_at,
    orbit,
    orthographic,
    perspective,
    project,
)
from anyrast.camera.views import CAMERAS_FILE, View, read_views, write_views

__all__ = [
    "CAMERAS_FILE",
    "View",
    "from_axis_angle",
    "from_extrinsics",
    "from_intrinsics",
    "from_quaternion",
    "look_at",
    "orbit",
    "orthographic",
    "perspective",
    "project",
    "read_views",
    "write_views",
]
