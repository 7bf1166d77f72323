"""From the colours that files hold to those of a `Mesh`: sRGB and alpha in [0, 1]."""

import functools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast.mesh.arrays import copy_rows
from anyrast.mesh.model import Material, Mesh

_BRIGHTEST_FRACTION = 2  # Floats above this are levels of 255, not overexposure.


def srgb_from_linear(linear: NDArray[np.floating]) -> NDArray[np.floating]:
    """IEC 61966-2-1, for values from 0 up."""
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def linear_from_srgb(srgb: NDArray[np.floating]) -> NDArray[np.floating]:
    """IEC 61966-2-1, for values from 0 up."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


@functools.cache
def _srgb_of_levels(white: int) -> NDArray[np.float32]:
    return srgb_from_linear(np.linspace(0, 1, white + 1)).astype(np.float32)


def _looked_up(levels: NDArray[np.number], table: NDArray[np.float32]) -> NDArray[np.float32]:
    colors = np.empty((len(levels), 4), np.float32)
    _core.look_up_colors(np.require(levels, requirements="A"), table, colors)
    return colors


def srgb_colors(linear: NDArray[np.number]) -> NDArray[np.float32]:
    """Rows of linear RGB or RGBA, as floats or as levels of 8 or 16 bits, as sRGB and alpha."""
    if linear.dtype.kind != "f":
        return _looked_up(linear, _srgb_of_levels(256**linear.itemsize - 1))
    colors = np.ones((len(linear), 4), np.float32)
    colors[:, : linear.shape[1]] = linear.clip(0, 1)
    colors[:, :3] = srgb_from_linear(colors[:, :3].astype(np.float64))
    return colors


def stored_colors(rgb: NDArray[np.number], *, are_levels: bool = False) -> NDArray[np.float32]:
    """Opaque colours from the rows of an OBJ or PLY file, which does not say whether white is 1, 255 or 65535."""
    if rgb.dtype == np.uint8:
        return _looked_up(rgb, np.divide(np.arange(256), 255, dtype=np.float32))
    colors = np.zeros((len(rgb), 4), np.float32)
    with np.errstate(over="ignore"):
        copy_rows(rgb, colors[:, :3])
    brightest = colors.max(initial=0)
    colors /= 1 if brightest <= _BRIGHTEST_FRACTION and not are_levels else 255 if brightest < 256 else 65535
    colors[:, 3] = 1
    return colors.clip(0, 1, out=colors)


def _has_colored_texture(material: Material) -> bool:
    """One that only cuts holes is white."""
    return material.texture is not None and material.texture[..., :3].min() < 255


def with_one_color_each(mesh: Mesh) -> Mesh:
    """The mesh with textures in place of vertex colours, and vertex colours in place of a material's own.

    MeshLab and scanners write the same colour into several of them, and the product would be far too dark.
    """
    if mesh.colors is None or not mesh.materials:
        return mesh
    numbers = np.zeros(len(mesh.faces), int) if mesh.face_materials is None else mesh.face_materials
    textured = np.array([_has_colored_texture(material) for material in mesh.materials])
    colors = mesh.colors.copy()
    if mesh.uv is not None:
        colors[mesh.faces[textured[numbers]]] = 1
    colored_faces = colors.min(1)[mesh.faces].min(1) < 1
    replaced = np.bincount(numbers[colored_faces], minlength=len(mesh.materials)) > 0
    materials = tuple(
        replace(material, color=(1.0, 1.0, 1.0, material.color[3])) if is_replaced else material
        for material, is_replaced in zip(mesh.materials, replaced, strict=True)
    )
    return replace(mesh, colors=colors if replaced.any() else None, materials=materials)
