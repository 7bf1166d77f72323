"""The Hunyuan3D wrappers' TRIMESH. Its v = 0 is the bottom of a picture, and its colours are linear, as in its GLBs."""

from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import DEFAULT_COLOR, TextureVisuals
from trimesh.visual.material import PBRMaterial, SimpleMaterial, empty_material

from anyrast import files
from anyrast.bake.descriptions import MATTE
from anyrast.mesh import Map, Material, Mesh
from anyrast.mesh.colors import srgb_colors
from anyrast.mesh.descriptions import is_see_through
from anyrast.mesh.model import checked_indices, flip_v
from anyrast.mesh.precision import fitted_positions

from .comfy_meshes import linear_colors

# The first five of `Material.maps`, by trimesh's names and by ours.
_MAPS = {
    "baseColorTexture": "texture",
    "metallicRoughnessTexture": "metallic_roughness_map",
    "normalTexture": "normal_map",
    "occlusionTexture": "occlusion_map",
    "emissiveTexture": "emission_map",
}


def _pixels_of(picture: Image.Image | None) -> Any:
    return None if picture is None else np.asarray(files.to_rgba(picture))


def _materials_of(given: Any) -> tuple[Material, ...]:
    # trimesh puts a small grey picture on every mesh that has UVs and no material.
    simple = isinstance(given, SimpleMaterial)
    if given is None or (simple and np.array_equal(_pixels_of(given.image), _pixels_of(empty_material().image))):
        return ()
    pbr = given if isinstance(given, PBRMaterial) else given.to_pbr()

    def factor(name: str, default: Any) -> Any:
        return default if getattr(pbr, name) is None else getattr(pbr, name)

    # Its default grey is no one's choice, and would darken the picture.
    is_white = pbr.baseColorFactor is None or (simple and np.array_equal(given.diffuse, DEFAULT_COLOR))
    material = Material(
        color=(1.0,) * 4 if is_white else tuple(srgb_colors(pbr.baseColorFactor[None])[0].tolist()),
        alpha_cutoff={"BLEND": None, "MASK": factor("alphaCutoff", 0.5)}.get(pbr.alphaMode, 0.0),
        metallic=factor("metallicFactor", float(not simple)),
        roughness=factor("roughnessFactor", 1.0),
        emission=tuple(map(float, factor("emissiveFactor", (0, 0, 0)))),
        double_sided=simple or bool(pbr.doubleSided),
        **{ours: _pixels_of(getattr(pbr, theirs)) for theirs, ours in _MAPS.items()},
    )
    return (material,)


def from_trimesh(value: Any) -> Mesh:
    """A scene becomes one mesh."""
    if isinstance(value, trimesh.Scene):
        value = trimesh.util.concatenate(value.dump())
    visual, count = value.visual, len(value.vertices)

    def of_vertices(rows: Any) -> Any:
        """The wrappers' nodes replace a mesh's vertices and leave its other arrays."""
        return np.array(rows) if rows is not None and len(rows) == count else None

    uv = of_vertices(getattr(visual, "uv", None))  # Their unwrapping sets it on visuals of any kind.
    if isinstance(visual, TextureVisuals):
        colors = of_vertices(visual.vertex_attributes.get("color"))
    else:
        colors = of_vertices(visual.vertex_colors) if visual.kind else None
    # Only the cache tells whether it has normals of its own, as it does for trimesh's exporters.
    normals = value.vertex_normals.astype(np.float32) if "vertex_normals" in value._cache else None
    faces = checked_indices(np.array(value.faces), count)
    return Mesh(
        fitted_positions(np.array(value.vertices), faces),
        faces,
        None if uv is None else flip_v(uv),
        normals,
        None if colors is None else srgb_colors(colors),
        _materials_of(getattr(visual, "material", None)),
    )


def _pbr(material: Material) -> PBRMaterial:
    see_through, cutoff = is_see_through(material), material.alpha_cutoff

    def picture(given: Map | None, name: str) -> Image.Image | None:
        mode = "RGBA" if see_through and name == "baseColorTexture" else "RGB"
        if given is None:
            return None
        pixels = given.texture
        return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert(mode)

    return PBRMaterial(
        baseColorFactor=files.to_uint8(linear_colors(material.color)),
        alphaMode=None if not see_through else "BLEND" if cutoff is None else "MASK",
        alphaCutoff=cutoff if see_through else None,
        metallicFactor=material.metallic,
        roughnessFactor=material.roughness,
        emissiveFactor=np.clip(material.emission, 0, 1),
        doubleSided=material.double_sided,
        **{name: picture(given, name) for name, given in zip(_MAPS, material.maps(), strict=False)},
    )


def to_trimesh(mesh: Mesh) -> trimesh.Trimesh:
    """It shares no memory with `mesh`, since the wrappers' nodes change theirs in place."""
    colors = None if mesh.colors is None else files.to_uint8(linear_colors(mesh.colors))
    result: Any = trimesh.Trimesh(np.array(mesh.vertices), np.array(mesh.faces), vertex_colors=colors, process=False)
    if mesh.uv is not None or mesh.materials:
        uv = None if mesh.uv is None else flip_v(mesh.uv)
        result.visual = TextureVisuals(uv, _pbr(next(iter(mesh.materials), MATTE)))
        if colors is not None:
            result.visual.vertex_attributes["color"] = colors
    if mesh.normals is not None:
        result.vertex_normals = np.array(mesh.normals)
    return result
