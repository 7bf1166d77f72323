"""A photographer's studio, in the camera's frame: x is right, y is up, and z points back at the viewer."""

import numpy as np

STUDIO_SIDE = 64
# Azimuth from the viewer towards the right and elevation, half the width and half the height, in degrees; radiance.
_SOFTBOXES = [
    (-38, 36, 24, 19, 4.2),  # The key.
    (62, 8, 9, 28, 1.5),  # The fill.
    (150, 38, 26, 12, 2.2),  # The rim.
    (-105, 2, 6, 26, 1.0),
]
# The room's radiance at these heights. Metal is known by a dark horizon under a bright wall.
_HEIGHTS, _ROOM = [-1, -0.55, -0.2, -0.1, 0.0, 0.35, 1], [0.26, 0.24, 0.06, 0.06, 0.44, 0.27, 0.18]
# In tangents: three texels, which hides them in a mirror.
_EDGE = 0.1


def _direction(azimuth: np.ndarray | float, elevation: np.ndarray | float) -> list[np.ndarray]:
    return [np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)]


def studio_picture() -> np.ndarray:
    """A lat-long picture."""
    rows = 2 * STUDIO_SIDE
    angles = (np.arange(2 * rows, dtype=np.float32) + 0.5) * np.float32(np.pi / rows)
    x, y, z = _direction(np.float32(1.5 * np.pi) - angles, np.float32(np.pi / 2) - angles[:rows, None])
    light = np.interp(y, _HEIGHTS, _ROOM).astype(np.float32) * (1 + 0.3 * z)
    for *degrees, radiance in _SOFTBOXES:
        azimuth, elevation, half_width, half_height = np.radians(degrees)
        axes = [(azimuth, elevation), (azimuth + np.pi / 2, 0.0), (azimuth, elevation + np.pi / 2)]
        ahead, right, up = (x * float(a) + y * float(b) + z * float(c) for a, b, c in (_direction(*a) for a in axes))
        for offset, half in (right, half_width), (up, half_height):
            inside = np.clip((float(np.tan(half)) - abs(offset) / np.maximum(ahead, 1e-3)) / _EDGE + 0.5, 0, 1)
            radiance = radiance * inside * inside * (3 - 2 * inside)
        light += radiance
    return np.repeat(light[..., None], 3, axis=-1)
