"""Writing a mesh as OBJ, with a material library and PNG maps beside it."""

import itertools
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from anyrast.bake import descriptions
from anyrast.bake.descriptions import EMISSIVE, METAL, NORMAL, OCCLUSION, PBR, Json, Slot
from anyrast.bake.glb import material_runs
from anyrast.mesh import EncodedTexture, Material, Mesh
from anyrast.mesh.frames import with_normals
from anyrast.mesh.model import flip_v

_BASE: Slot = PBR, "baseColorTexture"
_SPECULAR: Slot = "extensions", "KHR_materials_specular", "specularColorTexture"
# For each keyword: the end of its file's name, where the map comes from, and its channel there.
_MAPS: dict[str, tuple[str, Slot, int | None]] = {
    "map_Kd": ("", _BASE, None),
    "map_d": ("_alpha", _BASE, 3),
    "map_Bump": ("_normal", NORMAL, None),
    "map_Pr": ("_roughness", METAL, 1),
    "map_Pm": ("_metallic", METAL, 2),
    "map_Ke": ("_emissive", EMISSIVE, None),
    "map_Ks": ("_specular", _SPECULAR, None),
    "map_Ka": ("_occlusion", OCCLUSION, 0),
}
_ROWS_AT_ONCE = 1 << 16

Channel = tuple[EncodedTexture, int | None]


def _stem(path: Path) -> str:
    """OBJ cannot quote a name, and the suffix keeps clear of the user's own files."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"_{ord(match[0]):x}_", path.stem) + "_baked"


def library_of(path: Path) -> Path:
    return path.with_name(f"{_stem(path)}.mtl")


def usual_pictures_of(path: Path) -> list[Path]:
    """The base colour's comes first. A second map of one kind gets a number."""
    return [path.with_name(f"{_stem(path)}{ending}.png") for ending, _, _ in _MAPS.values()]


def pictures_for(path: Path, slots: Container[Slot], see_through: bool) -> list[Path]:
    """Those of `usual_pictures_of` that these maps take."""
    takes = [see_through if keyword == "map_d" else slot in slots for keyword, (_, slot, _) in _MAPS.items()]
    return list(itertools.compress(usual_pictures_of(path), takes))


def is_from_first_release(path: Path, companion: Path) -> bool:
    """It signed nothing. But it wrote one library only, and the OBJ file last."""
    library, stem = library_of(path), _stem(path)
    black, white = " 0.00000000" * 3, " 1.00000000" * 3
    text = f"newmtl {stem}\nKa{black}\nKd{white}\nKs{black}\nNs 1.00000000\nmap_Kd {stem}.png".encode()
    if companion not in (library, usual_pictures_of(path)[0]) or not (library.is_file() and path.is_file()):
        return False
    return library.read_bytes().strip() == text and companion.stat().st_mtime <= path.stat().st_mtime


def _rows(template: str, values: NDArray[np.number]) -> Iterator[str]:
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = values[start : start + _ROWS_AT_ONCE]
        yield (template + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _material_name(path: Path, number: int) -> str:
    return _stem(path) + (f"_{number + 1}" if number else "")


def encode_obj(path: Path, mesh: Mesh) -> bytes:
    mesh = with_normals(mesh)
    assert mesh.normals is not None
    place = "v" + (" %r" if mesh.vertices.dtype == np.float64 else " %.9g") * 3
    lines = [f"mtllib {library_of(path).name}\n"]
    if mesh.colors is None:
        lines += _rows(place, mesh.vertices)
    else:
        lines += _rows(place + " %.6g" * 3, np.hstack([mesh.vertices, mesh.colors[:, :3]]))
    lines += _rows("vn" + " %.8g" * 3, mesh.normals)
    lines += [] if mesh.uv is None else _rows("vt %.9g %.9g", flip_v(mesh.uv))
    corner = " %d//%d" if mesh.uv is None else " %d/%d/%d"
    for number, faces in material_runs(mesh):
        lines.append(f"usemtl {_material_name(path, number)}\n")
        lines += _rows("f" + corner * 3, np.repeat(faces + 1, corner.count("%"), 1))
    return "".join(lines).encode()


def _options(reference: Json) -> str:
    transform = descriptions.transform_of(reference)
    (scale_u, scale_v), (u, v) = transform.get("scale", (1, 1)), transform.get("offset", (0, 0))
    placed = f"-s {scale_u:g} {scale_v:g} 1 -o {u:g} {1 - scale_v - v:g} 0 " if transform else ""
    return placed + "-clamp on " * (reference["index"].sampler.get("wrapS") == descriptions.CLAMP)


def encode_library(
    path: Path, materials: Sequence[Material], described: Sequence[Json]
) -> tuple[bytes, dict[Path, Channel]]:
    """The library, and the pictures that it names."""
    names: dict[Channel, Path] = {}

    def picture(ending: str, channel: Channel) -> str:
        numbered = (path.with_name(f"{_stem(path)}{ending}{f'_{n}' * (n > 1)}.png") for n in range(1, len(names) + 2))
        return names.setdefault(channel, next(name for name in numbered if name not in names.values())).name

    lines = []
    for number, (material, description) in enumerate(zip(materials, described, strict=True)):
        pbr, see_through = description[PBR], descriptions.is_see_through(material)
        values = {"Ka": [0, 0, 0], "Kd": material.color[:3], "Ks": [0, 0, 0], "Ns": [1]}
        values |= {"d": [material.color[3] if see_through else 1], "Ke": description.get("emissiveFactor", [0, 0, 0])}
        values |= {"Pm": [pbr.get("metallicFactor", 1)], "Pr": [pbr.get("roughnessFactor", 1)]}
        lines.append(f"newmtl {_material_name(path, number)}")
        lines += [" ".join([keyword, *(f"{it:.6g}" for it in numbers)]) for keyword, numbers in values.items()]
        maps = dict(descriptions.references(description))
        for keyword, (ending, slot, channel) in _MAPS.items():
            if slot in maps and (keyword != "map_d" or see_through):
                lines.append(f"{keyword} {_options(maps[slot])}{picture(ending, (maps[slot]['index'], channel))}")
    return "\n".join([*lines, ""]).encode(), {name: channel for channel, name in names.items()}
