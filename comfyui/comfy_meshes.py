"""ComfyUI's MESH: batched tensors. Early versions have vertices and faces only; later ones add one glTF material."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from anyrast import files
from anyrast.bake.descriptions import MATTE
from anyrast.mesh import Map, Material, Mesh
from anyrast.mesh.colors import linear_from_srgb, srgb_colors
from anyrast.mesh.frames import with_tangents
from anyrast.mesh.model import checked_indices
from anyrast.mesh.textures import channel, largest_size

from .images import as_image

# MESH's names for those of `Mesh`.
_VERTEX_FIELDS = {"uvs": "uv", "normals": "normals", "tangents": "tangents"}


def linear_colors(srgb: Any) -> Any:
    """RGBA along the last axis, as glTF has it."""
    colors = np.array(srgb, np.float32)
    colors[..., :3] = linear_from_srgb(colors[..., :3])
    return colors


def _image_of(picture: Map | None) -> torch.Tensor | None:
    return None if picture is None else as_image(picture.texture)


def _packed_metallic_roughness(material: Material) -> torch.Tensor | None:
    """MESH has room for occlusion only in this map's red."""
    _, metal, _, occlusion, *_ = material.maps()
    if occlusion is None:
        return _image_of(metal)
    sources = occlusion.texture, *[None if metal is None else metal.texture] * 2
    size = largest_size(*sources)
    return as_image(np.dstack([channel(pixels, index, size) for index, pixels in enumerate(sources)]))


def _factors(material: Material) -> dict[str, Any]:
    strength = max(1.0, *material.emission)
    return {
        "base_color_factor": linear_colors(material.color).tolist(),
        "metallic_factor": material.metallic,
        "roughness_factor": material.roughness,
        "emissive_factor": [value / strength for value in material.emission],
        "emissive_strength": strength,
        "normal_scale": material.normal_scale,
        "occlusion_strength": material.occlusion_strength,
        "double_sided": material.double_sided,
    }


_MATERIAL_FIELDS: dict[str, Callable[[Material], Any]] = {
    "texture": lambda material: _image_of(material.maps()[0]),
    "metallic_roughness": _packed_metallic_roughness,
    "normal_map": lambda material: _image_of(material.maps()[2]),
    "emissive": lambda material: _image_of(material.maps()[4]),
    "occlusion_in_mr": lambda material: material.occlusion_map is not None,
    "unlit": lambda material: material.unlit,
    "material": _factors,
}


class ComfyMesh:
    """A MESH with a batch of one. It keeps its `Material`, since MESH has no room for alpha and some other maps."""

    def __init__(self, mesh: Mesh) -> None:
        def batched(array: Any, dtype: Any = None) -> torch.Tensor | None:
            return None if array is None else torch.from_numpy(np.array(array, dtype, order="C"))[None]

        if mesh.uv is not None and any(it.normal_map is not None for it in mesh.materials):
            mesh, _ = with_tangents(mesh)  # ComfyUI would leave each viewer to guess them.
        self.vertices, self.faces = batched(mesh.vertices), batched(mesh.faces, np.int64)
        for field, name in _VERTEX_FIELDS.items():
            setattr(self, field, batched(getattr(mesh, name)))
        self.vertex_colors = None if mesh.colors is None else batched(linear_colors(mesh.colors))
        self.vertex_counts = self.face_counts = None
        self.anyrast_materials = mesh.materials

    def __getattr__(self, name: str) -> Any:
        """The material's fields are made when another pack reads them: as floats, a map of 2048 takes 50 MB."""
        if name not in _MATERIAL_FIELDS:
            raise AttributeError(f"this MESH has no {name}")
        return _MATERIAL_FIELDS[name](next(iter(self.anyrast_materials), MATTE))


def _materials_of(value: Any, index: int) -> tuple[Material, ...]:
    if isinstance(value, ComfyMesh) and not _MATERIAL_FIELDS.keys() & vars(value).keys():  # No node has set one.
        return value.anyrast_materials

    def picture(field: str) -> Any:
        images = getattr(value, field, None)
        return None if images is None else files.to_uint8(images[index])

    color, metal, normal, emission = map(picture, ("texture", "metallic_roughness", "normal_map", "emissive"))
    factors, unlit = getattr(value, "material", None) or {}, getattr(value, "unlit", False)
    if all(it is None for it in (color, metal, normal, emission)) and not factors and not unlit:
        return ()

    def factor(name: str, automatic: float) -> float:
        return automatic if factors.get(name, -1) < 0 else factors[name]

    glow = np.array(factors.get("emissive_factor", [0, 0, 0]), float)
    glow = np.ones(3) if emission is not None and not glow.any() else glow
    material = Material(
        color=tuple(srgb_colors(np.array([factors.get("base_color_factor") or [1, 1, 1, 1]], float))[0].tolist()),
        texture=color,
        metallic=factor("metallic_factor", float(metal is not None)),
        roughness=factor("roughness_factor", 1.0),
        metallic_roughness_map=metal,
        normal_map=normal,
        normal_scale=factors.get("normal_scale", 1.0),
        occlusion_map=metal if getattr(value, "occlusion_in_mr", False) else None,
        occlusion_strength=factors.get("occlusion_strength", 1.0),
        emission=tuple((glow * factors.get("emissive_strength", 1.0)).tolist()),
        emission_map=emission,
        double_sided=factors.get("double_sided", True),
        unlit=unlit,
    )
    return (material,)


def _item(value: Any, index: int) -> Mesh:
    def rows(field: str, counts_field: str = "vertex_counts") -> Any:
        batch, counts = getattr(value, field, None), getattr(value, counts_field, None)
        if batch is None:
            return None
        tensor = batch[index][: None if counts is None else int(counts[index])].detach().cpu()
        return (tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor).contiguous().numpy()

    vertices, colors = rows("vertices"), rows("vertex_colors")
    return Mesh(
        vertices,
        checked_indices(rows("faces", "face_counts"), len(vertices)),  # The wrappers' converter makes them floats.
        colors=None if colors is None else srgb_colors(colors),
        materials=_materials_of(value, index),
        **{name: rows(field) for field, name in _VERTEX_FIELDS.items()},
    )


def from_comfy(value: Any) -> list[Mesh]:
    """Each mesh of the batch."""
    return [_item(value, index) for index in range(len(value.vertices))]
