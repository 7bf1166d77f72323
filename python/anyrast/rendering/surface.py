"""The colour of a mesh's surface before light falls on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import anyrast
from anyrast.mesh import Material, Mesh

# Textures as floats take 21 bytes a texel with their mips. Past this many, they are converted again for each use.
_KEPT_TEXELS = 1 << 26
_CLAY = Material((0.85, 0.85, 0.85, 1.0))


class Surface:
    def __init__(self, mesh: Mesh, backend: str | None) -> None:
        self._mesh, self._backend = mesh, backend
        self._materials = mesh.materials or (_CLAY if mesh.colors is None else Material(),)
        self._kept: dict[int, tuple[NDArray[np.float32], Any]] = {}
        self._room = _KEPT_TEXELS
        self._textured = mesh.uv is not None and any(material.texture is not None for material in self._materials)
        self.is_opaque = all(map(self._is_opaque, self._materials))

    def _is_opaque(self, material: Material) -> bool:
        return material.alpha_cutoff == 0 or (
            material.color[3] == 1
            and (material.texture is None or material.texture[..., 3].min() == 255)
            and (self._mesh.colors is None or self._mesh.colors[:, 3].min(initial=1) == 1)
        )

    def colors(self, fragments: Any, covered: NDArray[np.intp]) -> NDArray[np.float32]:
        """sRGB and straight alpha [n, 4] at the flat pixel indices `covered`."""
        mesh = self._mesh
        if mesh.colors is None:
            colors = np.ones((len(covered), 4), np.float32)
        else:
            colors = rows_at(anyrast.interpolate(mesh.colors, fragments, mesh.faces, backend=self._backend), covered)
        uv = None
        if self._textured:
            uv = anyrast.interpolate(mesh.uv, fragments, mesh.faces, derivatives=True, backend=self._backend)
        for material, group in self._groups(fragments, covered):
            shown = colors[group]
            shown *= np.array(material.color, np.float32)
            if uv is not None and material.texture is not None:
                shown *= self._sample(material, *(rows_at(image, covered[group]) for image in uv))
            if material.alpha_cutoff is not None:
                shown[:, 3] = shown[:, 3] >= material.alpha_cutoff
            colors[group] = shown
        return colors

    def _groups(self, fragments: Any, covered: NDArray[np.intp]) -> list[tuple[Material, Any]]:
        """Each material in view, with the entries of `covered` that show it."""
        if self._mesh.face_materials is None:
            return [(self._materials[0], slice(None))]
        numbers = self._mesh.face_materials[fragments.triangle.ravel()[covered]]
        counts = np.bincount(numbers, minlength=len(self._materials))
        groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(counts)[:-1])
        return [(material, group) for material, group in zip(self._materials, groups, strict=True) if len(group)]

    def _sample(
        self, material: Material, uv: NDArray[np.float32], derivatives: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        assert material.texture is not None
        with np.errstate(invalid="ignore", over="ignore"):  # `texture` takes any coordinates.
            if material.uv_transform is not None:
                linear, offset = material.uv_transform[:, :2], material.uv_transform[:, 2]
                uv = uv @ linear.T + offset
                derivatives = (linear @ derivatives.reshape(-1, 2, 2)).reshape(derivatives.shape)
            if any(material.mirrored):
                uv = np.where(material.mirrored, 1 - np.abs(uv % 2 - 1), uv)
            if material.pixelated:  # Filtering at a texel's centre gives that texel, yet far away the mips still serve.
                sides = np.array(material.texture.shape[1::-1], np.float32)
                uv = (np.floor(uv * sides) + 0.5) / sides
        texels, mips = self._with_mips(material.texture)
        return anyrast.texture(
            texels, uv[None], derivatives[None], mips=mips, boundary=material.boundary, backend=self._backend
        )[0]

    def _with_mips(self, texture: NDArray[np.uint8]) -> tuple[NDArray[np.float32], Any]:
        if id(texture) in self._kept:
            return self._kept[id(texture)]
        texels = np.divide(texture, 255, dtype=np.float32)
        prepared = texels, anyrast.build_mips(texels, backend=self._backend)
        if (size := texture.shape[0] * texture.shape[1]) <= self._room:
            self._kept[id(texture)] = prepared
            self._room -= size
        return prepared


def rows_at(image: NDArray[np.float32], pixels: NDArray[np.intp]) -> NDArray[np.float32]:
    """The values of an [H, W, ...] image at flat pixel indices."""
    return image.reshape(-1, *image.shape[2:]).take(pixels, 0)
