"""From a mesh as a program made it to one as files and the baker take it."""

from dataclasses import replace

import numpy as np

from anyrast._arrays import Array
from anyrast._pixels import to_uint8
from anyrast.mesh.material import FACTOR_SIZES, Map, Material, converted, with_base_map
from anyrast.mesh.model import Mesh
from anyrast.mesh.textures import Pixels

_WIDTHS = {"vertices": (3,), "uv": (2,), "normals": (3,), "colors": (3, 4), "uv2": (2,), "tangents": (4,)}


def _pixels(texture: Array) -> Pixels:
    pixels = texture[0] if texture.ndim == 4 and len(texture) == 1 else texture
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 2, 3, 4) or not pixels.size:
        raise ValueError(f"a texture must have shape [h, w, 1 to 4], but has {list(texture.shape)}")
    return to_uint8(pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels)


def _with_numbers(material: Material, label: str) -> Material:
    if isinstance(material.texture, Map) and not material.texture.uv_set:
        material = with_base_map(material, material.texture)
    changes: dict = {}
    for name, size in FACTOR_SIZES.items():
        given = getattr(material, name)
        numbers = np.hstack([np.ravel(it) for it in given] if isinstance(given, tuple) else [np.ravel(given)])
        numbers = np.append(numbers, 1) if (size, len(numbers)) == (4, 3) else numbers
        if len(numbers) != size or not np.isfinite(numbers).all():
            raise ValueError(
                f"{label}.{name} must be {size} finite number{'s' * (size > 1)}, but is {numbers.tolist()}"
            )
        changes[name] = float(numbers[0]) if size == 1 else tuple(map(float, numbers))
    return replace(material, **changes)


def _check_arrays(mesh: Mesh) -> None:
    for name, widths in _WIDTHS.items():
        shape = None if getattr(mesh, name) is None else getattr(mesh, name).shape
        if shape is not None and shape not in [(len(mesh.vertices), width) for width in widths]:
            rows = "V" if name == "vertices" else len(mesh.vertices)
            raise ValueError(f"{name} must have shape [{rows}, {widths[-1]}], but has {list(shape)}")
    if mesh.faces.shape[1:] != (3,) or mesh.faces.dtype.kind not in "iu":
        raise ValueError(f"faces must be integers [F, 3], but is {mesh.faces.dtype} {list(mesh.faces.shape)}")
    if mesh.face_materials is not None and mesh.face_materials.shape != (len(mesh.faces),):
        raise ValueError(
            f"face_materials must have shape [{len(mesh.faces)}], but has {list(mesh.face_materials.shape)}"
        )
    counts = {("faces", "vertex"): len(mesh.vertices), ("face_materials", "material"): max(len(mesh.materials), 1)}
    for (name, kind), count in counts.items():
        rows = getattr(mesh, name)
        if rows is not None and len(wrong := np.argwhere((rows < 0) | (rows >= count))):
            raise ValueError(f"{name}[{wrong[0, 0]}] names {kind} {rows[tuple(wrong[0])]}, but there are {count}")


def as_stored(model: Mesh, label: str) -> Mesh:
    """The checked mesh in NumPy arrays, with 8-bit textures, numbers as factors and alpha in its colours."""
    mesh, done = model.numpy(), dict[int, Pixels]()

    def once(texture: Array) -> Pixels:
        if id(texture) not in done:
            done[id(texture)] = _pixels(texture)
        return done[id(texture)]

    try:
        _check_arrays(mesh)
        materials = [_with_numbers(converted(it, once), f"materials[{n}]") for n, it in enumerate(mesh.materials)]
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from None
    colors = mesh.colors
    if colors is not None:
        colors = (colors / 255 if colors.dtype == np.uint8 else colors).astype(np.float32, copy=False)
        colors = colors if colors.shape[1] == 4 else np.pad(colors, [(0, 0), (0, 1)], constant_values=1)
    return replace(mesh, faces=mesh.faces.astype(np.int32, copy=False), colors=colors, materials=tuple(materials))
