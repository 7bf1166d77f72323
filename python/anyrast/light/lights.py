"""Directional lights, and what the shading kernels are given for any set of lights."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, floats_like, has_tensor, module_of
from anyrast._options import refuse
from anyrast.light._constants import Constant, numbers_like
from anyrast.light.environment import Environment

# examples/light_tables.py makes it.
_BRDF_TABLE = Constant(functools.partial(np.load, Path(__file__).with_name("brdf_table.npy")))


class Directional:
    """A light that is infinitely far away, such as the sun. It casts no shadows.

    Args:
        direction: Three numbers or a tensor [3] that point towards the light, of any length.
        color: What a white diffuse surface shows when it faces the light, as one number or as linear RGB. It may be a
            tensor. A glTF light's intensity is pi times this.
        follows_camera: Whether `direction` is in the camera's frame, where z points back at the viewer.
    """

    def __init__(self, direction: Array, color: Array = 1.0, *, follows_camera: bool = False) -> None:
        self.direction = _three_values(direction, "direction", "three finite numbers or a tensor [3]", [(3,)])
        self.color = _three_values(color, "color", "one or three finite numbers, or such a tensor", [(), (1,), (3,)])
        self.follows_camera = follows_camera
        if not _tensors_in(self.direction) and not any(self.direction):
            refuse("Directional: direction", "a vector with a length", direction)


Light = Environment | Directional | Sequence[Environment | Directional]
"""One light, or any number of directional lights and at most one environment."""


def _three_values(value: Array, name: str, wanted: str, shapes: list[tuple[int, ...]]) -> Array:
    """A tensor, or a tuple of floats and tensors. Tensors are not copied, so an optimizer's steps are seen."""
    if has_tensor([value]):
        if tuple(value.shape) not in shapes:
            refuse(f"Directional: {name}", wanted, list(value.shape))
        return value
    if isinstance(value, np.ndarray):
        value = value.tolist()
    entries = value if isinstance(value, list | tuple) else [value]
    if (len(entries),) not in shapes or not all(map(_is_number, entries)):
        refuse(f"Directional: {name}", wanted, value)
    return tuple([entry if has_tensor([entry]) else float(entry) for entry in entries]) * (3 // len(entries))


def _is_number(entry: Array) -> bool:
    if has_tensor([entry]):
        return entry.numel() == 1
    return isinstance(entry, int | float | np.number) and math.isfinite(entry)


def _tensors_in(value: Array) -> list[Array]:
    return [entry for entry in (value if isinstance(value, tuple) else [value]) if has_tensor([entry])]


def _row(value: Array, like: Array) -> Array:
    if not _tensors_in(value):
        return numbers_like(like, value)
    if not isinstance(value, tuple):
        return floats_like(like, value).expand(3)
    entries = [floats_like(like, each) if has_tensor([each]) else numbers_like(like, (each,)) for each in value]
    return module_of(like).cat([entry.reshape(1) for entry in entries])


def _unit(direction: Array, like: Array) -> Array:
    if _tensors_in(direction):
        return module_of(like).nn.functional.normalize(_row(direction, like), dim=0)
    length = math.hypot(*direction)
    return tuple([entry / length for entry in direction])


def _lamp_table(lamps: list[Directional], like: Array) -> Array:
    rows = [row for lamp in lamps for row in (_unit(lamp.direction, like), lamp.color)]
    if not [tensor for row in rows for tensor in _tensors_in(row)]:
        return numbers_like(like, tuple(rows)).reshape(-1, 2, 3)
    return module_of(like).stack([_row(row, like) for row in rows]).reshape(-1, 2, 3)


def arguments(light: Light, like: Array = None, backend: str | None = None) -> dict[str, Any]:
    """Returns the tables of `light` under the names that the shading operation gives them, and `follows_camera`.

    `like` is any tensor of the call, and the tables are on its device. If it is not a tensor they are on the device of
    the lights' own tensors, or are NumPy arrays if there are none.
    """
    lights: list[Any] = list(light) if isinstance(light, list | tuple) else [light]
    environments = [each for each in lights if isinstance(each, Environment)]
    lamps = [each for each in lights if isinstance(each, Directional)]
    if len(environments) + len(lamps) < len(lights):
        refuse("light", "an Environment, a Directional, or a list of them", light)
    if len(environments) > 1:
        raise _core.ArgumentError("light may hold only one Environment: add their pictures instead")
    following = [bool(each.follows_camera) for each in lights]
    if any(following) and not all(following):
        raise _core.ArgumentError(
            "either all lights follow the camera, as STUDIO does, or none: give them the same follows_camera"
        )
    values = [
        like,
        *(each.tensor for each in environments),
        *(v for lamp in lamps for v in (lamp.direction, lamp.color)),
    ]
    tensors = [tensor for value in values for tensor in _tensors_in(value)]
    like = tensors[0] if tensors else None
    fields = {"brdf_table": _BRDF_TABLE.like(like), "follows_camera": any(following)}
    if environments:
        fields["environment"] = environments[0].table(like, backend)
    if lamps:
        fields["lamps"] = _lamp_table(lamps, like)
    return fields
