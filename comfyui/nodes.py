"""The nodes. None changes an input, since ComfyUI hands the same objects to other nodes and to later runs."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import comfy.model_management
import comfy.utils
import numpy as np
import torch
import trimesh

from anyrast import _core, bake, files
from anyrast.bake.descriptions import MATTE
from anyrast.bake.normals import with_smooth_normals
from anyrast.bake.unwrapping import needs_redrawing
from anyrast.mesh import Mesh

from . import cameras, loading, outputs
from .comfy_meshes import ComfyMesh, from_comfy
from .images import as_image, masked
from .merging import with_one_material
from .trimeshes import from_trimesh, to_trimesh
from .views import render_views

Inputs = dict[str, dict[str, tuple[Any, ...]]]

# A socket with a comma takes either type.
_ANY_MESH, _ANY_CAMERAS = "MESH,TRIMESH", "HY3DCAMERA,HY3D21CAMERA"
_CAMERA_INPUT = _ANY_CAMERAS, {"tooltip": "From the Cameras node or a Hunyuan3D wrapper. By default, Hunyuan3D's six."}
# What the library's messages call a command's options.
_OPTION_NAMES = {"--no-check": "switching `check` off", "--unwrap": "with the Unwrap node"}
_BLANK_SIDE = 64  # As for ComfyUI's own absent masks.


def _side(default: int, tooltip: str, most: int = _core.max_bake_size) -> tuple[str, dict[str, Any]]:
    return "INT", {"default": default, "min": 16, "max": most, "step": 16, "tooltip": tooltip}


def _switch(default: bool, tooltip: str) -> tuple[str, dict[str, Any]]:
    return "BOOLEAN", {"default": default, "tooltip": tooltip}


class _Progress:
    """The node's progress bar, which fills once for each step. A call raises if the user has cancelled."""

    def __init__(self) -> None:
        self._bar = comfy.utils.ProgressBar(1)

    def __call__(self, step: str, done: int, total: int | None) -> None:
        comfy.model_management.throw_exception_if_processing_interrupted()
        self._bar.update_absolute(done, total or 1)


@contextlib.contextmanager
def _in_the_nodes_terms() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = str(error)
        for option, name in _OPTION_NAMES.items():
            message = message.replace(option, name)
        raise ValueError(message) from error


def _meshes(value: Any) -> list[Mesh]:
    if isinstance(value, trimesh.Trimesh | trimesh.Scene):
        found = [from_trimesh(value)]
    elif hasattr(value, "vertices") and hasattr(value, "faces"):
        found = from_comfy(value)
    else:
        raise ValueError(f"a mesh must be ComfyUI's MESH or a TRIMESH, not {type(value).__name__}")
    if not found or not all(len(mesh.faces) for mesh in found):
        raise ValueError("the mesh has no faces")
    return found


def _one_mesh(value: Any, name: str) -> Mesh:
    first, *others = _meshes(value)
    if others:
        raise ValueError(f"{name} is a batch of {1 + len(others)}: Decimate and Unwrap hand one on a mesh at a time")
    return first


def _as_lists(meshes: Sequence[Mesh]) -> tuple[list[ComfyMesh], list[trimesh.Trimesh]]:
    return [ComfyMesh(mesh) for mesh in meshes], [to_trimesh(mesh) for mesh in meshes]


class _Node:
    TITLE: str
    CATEGORY = "3d/anyrast"
    FUNCTION = "run"


class _MeshNode(_Node):
    """The meshes of a batch come to differ in size, so it gives lists. ComfyUI runs the next node once for each."""

    RETURN_TYPES = "MESH", "TRIMESH"
    RETURN_NAMES = "mesh", "trimesh"
    OUTPUT_IS_LIST = True, True


class LoadMesh(_MeshNode):
    TITLE = "Load Mesh"
    DESCRIPTION = "Reads a GLB, glTF, OBJ, PLY or STL file from the input folder, or from its folder 3d."

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        return {"required": {"file": (loading.choices(),)}}

    @classmethod
    def IS_CHANGED(cls, file: str) -> str:
        return loading.fingerprint(file)

    def run(self, file: str) -> tuple[Any, ...]:
        progress = _Progress()
        progress("reading", 0, 1)
        return _as_lists([with_one_material(loading.load(file), progress)])


class Decimate(_MeshNode):
    TITLE = "Decimate"
    DESCRIPTION = "Gives the same shape in fewer faces. Colours and maps are drawn again, on new UVs."

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        faces = "INT", {"default": 40000, "min": 1, "max": 2**31 - 1, "tooltip": "How many faces to keep."}
        size = _side(2048, "The side of the new textures, if the mesh has colours or maps.")
        return {"required": {"mesh": (_ANY_MESH,), "faces": faces, "texture_size": size}}

    def run(self, mesh: Any, faces: int, texture_size: int) -> tuple[Any, ...]:
        progress = _Progress()

        def decimated(model: Mesh) -> Mesh:
            if faces < len(model.faces) and needs_redrawing(model, decimated=True):
                return bake.bake_texture(model, size=texture_size, faces=faces, progress=progress).mesh
            return replace(bake.decimate(model, faces, progress=progress), materials=model.materials)

        return _as_lists([decimated(model) for model in _meshes(mesh)])


class Unwrap(_MeshNode):
    TITLE = "Unwrap"
    DESCRIPTION = "Gives a mesh new UVs in which no faces overlap. Its textures are drawn again for them."

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        size = _side(2048, "The texture's side, which the gaps between charts are made for.")
        return {"required": {"mesh": (_ANY_MESH,), "texture_size": size}}

    def run(self, mesh: Any, texture_size: int) -> tuple[Any, ...]:
        progress = _Progress()

        def unwrapped(model: Mesh) -> Mesh:
            if needs_redrawing(model, decimated=False):
                return bake.bake_texture(model, size=texture_size, unwrap=True, progress=progress).mesh
            return bake.unwrap(model, texture_size, progress=progress)

        return _as_lists([unwrapped(model) for model in _meshes(mesh)])


class Cameras(_Node):
    TITLE = "Cameras"
    DESCRIPTION = "Orthographic cameras around a mesh, for these nodes and for the Hunyuan3D wrappers'."
    RETURN_TYPES = (_ANY_CAMERAS,)
    RETURN_NAMES = ("camera_config",)

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        def numbers(default: list[float], tooltip: str) -> tuple[str, dict[str, Any]]:
            return "STRING", {"default": ", ".join(f"{number:g}" for number in default), "tooltip": tooltip}

        usual = cameras.DEFAULT_CAMERAS
        scale = {"default": usual.scale, "min": 0.1, "max": 10.0, "step": 0.01}
        required = {
            "azimuths": numbers(usual.azimuths, "Degrees for each view: 0 is the side at +z, and 90 that at +x."),
            "elevations": numbers(usual.elevations, "Degrees for each view: 90 looks down from +y."),
            "weights": numbers(usual.weights, "How much each view counts in a bake."),
            "ortho_scale": ("FLOAT", scale | {"tooltip": "A view's width. The mesh is fitted into a ball of 1.15."}),
        }
        return {"required": {**required}}

    def run(self, ortho_scale: float, **texts: str) -> tuple[Any, ...]:
        lists = {name: cameras.parse_numbers(text, name) for name, text in texts.items()}
        if len({*map(len, lists.values())}) > 1:
            counts = ", ".join(f"{len(numbers)} {name}" for name, numbers in lists.items())
            raise ValueError(f"each view needs an azimuth, an elevation and a weight, but there are {counts}")
        return (cameras.Cameras(**lists, scale=ortho_scale).config(),)


class RenderViews(_Node):
    TITLE = "Render Views"
    DESCRIPTION = "Draws the normal, position and depth maps that condition a diffusion model, with masks and colours."
    RETURN_TYPES = "IMAGE", "IMAGE", "IMAGE", "MASK", "IMAGE"
    RETURN_NAMES = "normal_maps", "position_maps", "depth_maps", "masks", "colors"

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        space = ["world", "camera"], {"tooltip": "Hunyuan3D's models take world. Camera is the wrapper's tangent."}
        required = {
            "mesh": (_ANY_MESH,),
            "size": _side(1024, "The side of each view.", most=4096),
            "normal_space": space,
            "lit": _switch(False, "Light the colours, as for a preview. Leave it off for views that will be baked."),
        }
        return {"required": {**required}, "optional": {"camera_config": _CAMERA_INPUT}}

    def run(self, mesh: Any, size: int, normal_space: str, lit: bool, camera_config: Any = None) -> tuple[Any, ...]:
        model, around = _one_mesh(mesh, "mesh"), cameras.Cameras.of(camera_config)
        camera_space = normal_space == "camera"
        return tuple(render_views(model, around, size, camera_space=camera_space, lit=lit, progress=_Progress()))


def _pictures(model: Mesh, around: cameras.Cameras, images: Any, masks: Any, metals: Any) -> list[bake.Picture]:
    count = len(around.azimuths)
    for name, batch in ("images", images), ("masks", masks), ("metallic_roughness", metals):
        if batch is not None and len(batch) != count:
            raise ValueError(f"{name} is a batch of {len(batch)}, but there are {count} cameras")
    shown = [files.to_uint8(image) for image in images]
    if masks is not None:
        shown = list(map(masked, shown, map(files.to_uint8, masks)))
    return [
        replace(
            it, name=f"image {index + 1}", metallic_roughness=None if metals is None else files.to_uint8(metals[index])
        )
        for index, it in enumerate(bake.hunyuan_pictures(model, shown, **around._asdict()))
    ]


class Bake(_Node):
    TITLE = "Bake"
    DESCRIPTION = (
        "Textures a mesh from views of it, and fills in what they do not show. From a finer mesh it takes a normal "
        "map. A mesh without UVs is unwrapped."
    )
    RETURN_TYPES = "MESH", "TRIMESH", "IMAGE", "MASK", "IMAGE", "IMAGE", "IMAGE"
    RETURN_NAMES = "mesh", "trimesh", "texture", "seen", "metallic_roughness", "normal_map", "occlusion"
    OUTPUT_TOOLTIPS = (
        "The mesh with all its maps.",
        "The same, for the Hunyuan3D wrappers.",
        "The base colour.",
        "0 where the texture was filled in. Invert it for ComfyUI's inpainting.",
        "Roughness in green and metalness in blue, as in glTF.",
        "In tangent space, with green up.",
        "Ambient occlusion.",
    )

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        required = {
            "mesh": (_ANY_MESH,),
            "texture_size": _side(2048, "The side of each texture that is baked."),
            "check": _switch(True, "Fit each view to the mesh's outline, and refuse one that shows something else."),
            "match": _switch(True, "Align the views, and even out their colours."),
            "occlusion": _switch(False, "Also bake ambient occlusion."),
        }
        optional = {
            "images": ("IMAGE", {"tooltip": "One square view for each camera."}),
            "metallic_roughness": (
                "IMAGE",
                {"tooltip": "The same views, metalness in red and roughness in green."},
            ),
            "masks": ("MASK", {"tooltip": "1 where a view shows the object. Only a cluttered background needs them."}),
            "camera_config": _CAMERA_INPUT,
            "source": (_ANY_MESH, {"tooltip": "A finer mesh in the same place, such as the one before decimating."}),
        }
        return {"required": {**required}, "optional": {**optional}}

    def run(
        self,
        mesh: Any,
        texture_size: int,
        check: bool,
        match: bool,
        occlusion: bool,
        images: torch.Tensor | None = None,
        metallic_roughness: torch.Tensor | None = None,
        masks: torch.Tensor | None = None,
        camera_config: Any = None,
        source: Any = None,
    ) -> tuple[Any, ...]:
        model, pictures = _one_mesh(mesh, "mesh"), []
        if images is not None:
            masks = masks[None] if masks is not None and masks.ndim == 2 else masks
            around = cameras.Cameras.of(camera_config)
            pictures = _pictures(model, around, images, masks, metallic_roughness)
        elif metallic_roughness is not None or masks is not None:
            raise ValueError("metallic_roughness and masks go with images, which is not connected")
        elif source is None and not occlusion:
            raise ValueError("there is nothing to bake: connect images or source, or switch occlusion on")
        finer = None if source is None else _one_mesh(source, "source")
        if finer is not None and model.normals is None:
            model = with_smooth_normals(model)
        with _in_the_nodes_terms():
            baked = bake.bake_texture(
                model,
                pictures,
                size=texture_size,
                source=finer,
                occlusion=occlusion,
                check=None if check else False,
                match=match,
                progress=_Progress(),
            )
        return ComfyMesh(baked.mesh), to_trimesh(baked.mesh), *_maps(baked)


def _maps(baked: bake.Baked) -> tuple[torch.Tensor, ...]:
    """In place of a map that the mesh lacks comes a small one that has its plain value."""
    material = baked.mesh.materials[0]
    plain = material.color[:3], (1, material.roughness, material.metallic), (0.5, 0.5, 1), (1, 1, 1)
    color, *others = (
        as_image(files.to_uint8(np.full((_BLANK_SIDE, _BLANK_SIDE, 3), value, float)) if it is None else it.texture)
        for it, value in zip(material.maps(), plain, strict=False)
    )
    assert baked.unseen is not None
    return color, torch.from_numpy(~baked.unseen).float()[None], *others


def _retextured(model: Mesh, texture: torch.Tensor) -> Mesh:
    if model.uv is None:
        raise ValueError("the mesh has no UVs for the texture")
    material, pixels = next(iter(model.materials), MATTE), files.to_uint8(texture)
    if pixels.shape[2] == 3 and material.texture is not None and material.texture.shape[2] == 4:
        pixels = masked(pixels, material.texture[..., 3])
    return replace(model, materials=(replace(material, texture=pixels),))


class SaveMesh(_Node):
    TITLE = "Save Mesh"
    DESCRIPTION = "Writes a mesh with its maps into the output folder, under a new number."
    RETURN_TYPES = ("STRING",)
    RETURN_NAMES = ("path",)
    OUTPUT_TOOLTIPS = ("From the output folder, as Preview 3D takes it.",)
    OUTPUT_IS_LIST = (True,)
    OUTPUT_NODE = True
    FORMATS = "glb", "obj", "ply"

    @classmethod
    def INPUT_TYPES(cls) -> Inputs:
        prefix = "STRING", {"default": "3D/anyrast", "tooltip": "A folder and the start of a name, as for Save Image."}
        texture = "IMAGE", {"tooltip": "Takes the place of the colour texture: an inpainted or upscaled one, say."}
        required = {"mesh": (_ANY_MESH,), "filename_prefix": prefix, "file_format": (list(cls.FORMATS),)}
        return {"required": {**required}, "optional": {"texture": texture}}

    def run(self, mesh: Any, filename_prefix: str, file_format: str, texture: Any = None) -> dict[str, Any]:
        if file_format not in self.FORMATS:
            raise ValueError(f"file_format is {file_format!r}, but must be one of {', '.join(self.FORMATS)}")
        models, progress, paths = _meshes(mesh), _Progress(), []
        if texture is not None:
            if len(texture) != len(models):
                raise ValueError(f"texture is a batch of {len(texture)}, but mesh is one of {len(models)}")
            models = list(map(_retextured, models, texture))
        for index, model in enumerate(models):
            progress("writing", index, len(models))
            paths.append(outputs.save_new(model, filename_prefix, file_format))
        listed = [{"filename": it.name, "subfolder": "/".join(it.parts[:-1]), "type": "output"} for it in paths]
        return {"ui": {"3d": listed}, "result": ([path.as_posix() for path in paths],)}


NODES: tuple[type[_Node], ...] = LoadMesh, Decimate, Unwrap, Cameras, RenderViews, Bake, SaveMesh
