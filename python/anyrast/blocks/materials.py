"""What blocks are made of."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

SLOTS = ("top", "bottom", "side")
AIR = "Air"
DEFAULT_BIAS = 10.0

# The top, bottom and side in hundredths, and the density.
_EDITOR = {
    AIR: ((0, 0, 0), (0, 0, 0), (0, 0, 0), 0),
    "Grass": ((34, 68, 36), (40, 30, 16), (45, 58, 30), 20),
    "Dirt": ((42, 32, 20), (38, 26, 16), (40, 30, 18), 22),
    "Stone": ((58, 60, 64), (55, 57, 60), (56, 58, 62), 30),
    "Plank": ((78, 68, 50), (72, 60, 42), (74, 63, 45), 15),
    "Snow": ((92, 94, 96), (90, 92, 94), (88, 90, 93), 10),
    "Sand": ((88, 82, 60), (86, 78, 56), (87, 80, 58), 18),
    "Water": ((22, 40, 66), (20, 34, 60), (20, 38, 64), 2),
}
MATERIALS = list(_EDITOR)
"""The names of the editor's materials, in the order of their logits."""
DENSITIES = tuple(float(entry[3]) for entry in _EDITOR.values())


@dataclass(frozen=True, eq=False)
class Palette:
    """The materials that blocks can be made of. A material named Air is empty space."""

    names: tuple[str, ...]
    """The materials' names, whose letter case does not matter."""
    colors: NDArray[np.float32]
    """Each material's RGB on the top, bottom and side, as float32 [M, 3, 3]."""

    def __post_init__(self) -> None:
        if not self.names or not all(isinstance(name, str) for name in self.names):
            raise ValueError("a palette needs at least one material, and names that are strings")
        if len(self._indices) != len(self.names):
            raise ValueError(f"a palette's names must differ, but they are {list(self.names)}")
        if self.colors.shape != (len(self.names), 3, 3) or not np.isfinite(self.colors).all():
            raise ValueError(f"a palette's colors must be finite and have shape [{len(self.names)}, 3, 3]")

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name.casefold(): index for index, name in enumerate(self.names)}

    @classmethod
    def of(cls, materials: "Materials") -> "Palette":
        """Makes a palette from names in `MATERIALS`, or from a mapping of names to one RGB or to three.

        Three colours are those of the top, the bottom and the side.
        """
        if isinstance(materials, Palette):
            return materials
        if not isinstance(materials, Mapping):
            names = (materials,) if isinstance(materials, str) else tuple(materials)
            return cls(names, EDITOR_PALETTE.colors[[EDITOR_PALETTE.index(name) for name in names]])
        colors = np.empty((len(materials), 3, 3), np.float32)
        for index, (name, color) in enumerate(materials.items()):
            if np.shape(color) not in ((3,), (3, 3)):
                raise ValueError(f"the colour of {name!r} must be one RGB, or three: top, bottom and side")
            colors[index] = color
        return cls(tuple(materials), colors)

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str) -> int | None:
        """Returns the index of the material with this name, or None if there is none."""
        return self._indices.get(name.casefold())

    def index(self, material: str | int) -> int:
        """Returns the index of a material that is given by name or by index, and refuses an unknown one."""
        index = self.find(material) if isinstance(material, str) else operator.index(material)
        if index is None or not 0 <= index < len(self):
            raise ValueError(f"unknown material {material!r}: the materials are {', '.join(self.names)}")
        return index

    @property
    def air(self) -> int | None:
        """The index of Air, or None if the palette has none."""
        return self.find(AIR)

    @property
    def solids(self) -> list[int]:
        """The indices of all materials but Air."""
        return [index for index in range(len(self)) if index != self.air]

    def logits(self, indices: ArrayLike, bias: float = DEFAULT_BIAS) -> NDArray[np.float32]:
        """Returns logits [..., M] that are `bias` for the given materials, and zero for the others."""
        return np.where(np.asarray(indices)[..., None] == np.arange(len(self)), np.float32(bias), np.float32(0))


Materials = Palette | Sequence[str] | Mapping[str, ArrayLike]

EDITOR_PALETTE = Palette(tuple(_EDITOR), (np.array([entry[:3] for entry in _EDITOR.values()]) / 100).astype(np.float32))


def material_name_to_index(name: str) -> int:
    """Returns the place of a name in `MATERIALS`, whatever its letter case."""
    return EDITOR_PALETTE.index(name)


def material_index_to_name(index: int) -> str:
    """Returns the name at this place in `MATERIALS`."""
    return EDITOR_PALETTE.names[EDITOR_PALETTE.index(index)]
