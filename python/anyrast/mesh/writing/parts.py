"""What the writers share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import files
from anyrast.mesh.colors import linear_from_srgb, srgb_from_linear
from anyrast.mesh.frames import split_by
from anyrast.mesh.model import Mesh
from anyrast.mesh.parallel import in_parallel
from anyrast.mesh.textures import Pixels, encode_png, rgb_of

# Faces keep their order unless their materials change so often that it would take more draw calls than this.
_MOST_PRIMITIVES = 256
LEVELS = np.linspace(0, 1, 256)


class Encoded(NamedTuple):
    contents: bytes
    companions: dict[Path, bytes]
    left_out: list[str]

    def write(self, path: files.StrPath, signer: str) -> None:
        """The mesh comes last, so that all that it names is there."""
        for name, data in self.companions.items():
            files.write_bytes(name, files.signed(data, signer))
        files.write_bytes(path, self.contents)


class Companions(NamedTuple):
    """The names of the files that go beside a mesh."""

    folder: Path
    stem: str
    color_ending: str

    @classmethod
    def of(cls, path: Path, mark: str = "") -> "Companions":
        """OBJ cannot quote a name. An ending keeps the pictures clear of the user's own NAME.png."""
        plain = re.sub(r"[^A-Za-z0-9_-]", lambda match: f"_{ord(match[0]):x}_", path.stem)
        stem = plain + "_ply" * (path.suffix.lower() == ".ply") + mark
        return cls(path.parent, stem, "" if mark else "_color")

    @property
    def library(self) -> Path:
        return self.folder / f"{self.stem}.mtl"

    def picture(self, ending: str, number: int = 1) -> Path:
        """The colour's has no `ending`. A second map of one kind gets a number."""
        return self.folder / f"{self.stem}{ending or self.color_ending}{f'_{number}' * (number > 1)}.png"


@dataclass
class Pictures:
    """The pictures beside a mesh. Readers let a map replace its factor, so the factor goes into the picture."""

    beside: Companions
    _names: dict[tuple[int, int | None, bytes], Path] = field(default_factory=dict)
    _recipes: dict[Path, tuple[Pixels, Pixels | None]] = field(default_factory=dict)
    _counts: dict[str, int] = field(default_factory=dict)

    def name(self, ending: str, pixels: Pixels, channel: int | None = None, values: ArrayLike = LEVELS) -> str:
        """That of one `channel`, or of RGB, in which each level has become one of `values` [256] or [256, 3]."""
        table = files.to_uint8(np.broadcast_to(np.reshape(values, (256, -1)), (256, 3 if channel is None else 1)))
        key = id(pixels), channel, table.tobytes()
        if key not in self._names:
            self._counts[ending] = self._counts.get(ending, 0) + 1
            self._names[key] = name = self.beside.picture(ending, self._counts[ending])
            part = (
                pixels[..., 3:] if channel == 3 else rgb_of(pixels)[..., slice(None) if channel is None else [channel]]
            )
            self._recipes[name] = part, None if (np.arange(256) == table.T).all() else table
        return self._names[key].name

    def encoded(self) -> dict[Path, bytes]:
        def encode(name: Path) -> bytes:
            part, table = self._recipes[name]
            return encode_png(part if table is None else np.dstack([it[part[..., n]] for n, it in enumerate(table.T)]))

        return in_parallel(encode, self._recipes)


def tinted(srgb: NDArray[np.floating], linear_factor: ArrayLike) -> NDArray[np.floating]:
    return srgb_from_linear(linear_from_srgb(srgb.clip(0, 1)) * np.clip(linear_factor, 0, 1))


def tinted_levels(color: Sequence[float]) -> NDArray[np.floating]:
    """[256, 3]: what a texture's levels become under an sRGB colour."""
    return tinted(LEVELS[:, None], linear_from_srgb(np.clip(color[:3], 0, 1)))


def material_numbers(mesh: Mesh) -> NDArray[np.integer]:
    return np.zeros(len(mesh.faces), int) if mesh.face_materials is None else mesh.face_materials.astype(int)


def material_runs(mesh: Mesh) -> Iterator[tuple[int, NDArray[np.int32]]]:
    """Each material's number, with faces that take it."""
    faces, numbers = mesh.faces, material_numbers(mesh)
    if np.count_nonzero(np.diff(numbers)) >= _MOST_PRIMITIVES:
        order = np.argsort(numbers, kind="stable")
        faces, numbers = faces[order], numbers[order]
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    return zip(numbers[starts].tolist(), np.split(faces, starts[1:]), strict=True)


def _of_vertices(mesh: Mesh, of_materials: ArrayLike) -> tuple[Mesh, NDArray[np.float32]]:
    """The mesh, split where faces differ in their materials' rows, and each vertex's row."""
    return split_by(mesh, np.asarray(of_materials, np.float32)[material_numbers(mesh)].repeat(3, 0))


def with_moved_uv(mesh: Mesh, matrices: Sequence[ArrayLike | None]) -> Mesh:
    """The mesh with the UVs of each material's faces under its matrix [2, 3]."""
    if mesh.uv is None or all(matrix is None for matrix in matrices):
        return mesh
    mesh, rows = _of_vertices(mesh, [np.ravel(np.eye(2, 3) if it is None else it) for it in matrices])
    each = rows.reshape(-1, 2, 3)
    return replace(mesh, uv=np.einsum("vij,vj->vi", each[..., :2], mesh.uv) + each[..., 2])  # type: ignore[arg-type]


def with_tinted_vertices(mesh: Mesh, colors: Sequence[Sequence[float]]) -> Mesh:
    """The mesh with the vertex colours of each material's faces times its RGBA."""
    if all(min(color) >= 1 for color in colors):
        return mesh
    mesh, rows = _of_vertices(mesh, np.clip(colors, 0, 1))
    own = np.ones_like(rows) if mesh.colors is None else mesh.colors
    return replace(mesh, colors=np.c_[tinted(own[:, :3], linear_from_srgb(rows[:, :3])), own[:, 3] * rows[:, 3]])


def beyond_plain_formats(mesh: Mesh) -> dict[str, bool]:
    """What neither OBJ nor PLY can hold, and whether the mesh has it."""
    materials = mesh.materials
    maps = [map for material in materials for map in material.maps() if map]
    extensions = {name for material in materials for name in (material.gltf or {}).get("extensions", ())}
    known = {f"KHR_materials_{name}" for name in ("transmission", "sheen", "unlit", "specular")}
    has_tinted_texture = mesh.uv is not None and mesh.colors is not None and any(it.maps()[0] for it in materials)
    return {
        "transmission": any(material.transmission for material in materials),
        "sheen": any(any(material.sheen) for material in materials),
        "unlit materials": any(material.unlit for material in materials),
        "maps on a second set of UVs": any(map.uv_set for map in maps),
        "pixelated maps": any(map.pixelated for map in maps),
        "vertex colours that tint a texture": has_tinted_texture and bool(mesh.colors[:, :3].min() < 1),  # type: ignore[index]
    } | dict.fromkeys(sorted(extensions - known), True)
