"""The steps of `render`: cameras and clip positions once, then one operation for each image."""

import contextlib
import sys
from dataclasses import replace

import numpy as np

from anyrast._arrays import Array, floats_like, has_tensor, module_of, on_host, product
from anyrast._operations import DECODE_COLORS, PROJECT_MESH, RENDER
from anyrast._render import materials as properties
from anyrast._render.frames import frames_of
from anyrast._render.materials import Materials
from anyrast._render.prepared import Memory, memory_of
from anyrast._schema import Arguments
from anyrast.light import Light
from anyrast.light import arguments as light_arguments
from anyrast.mesh import Mesh
from anyrast.ops.maps import is_recorded, small_table
from anyrast.ops.rasterize import validate

# The images of the surface, and the properties whose maps they show. The others are vertex attributes.
_SURFACE = {
    "color": properties.ALL_PROPERTIES,
    "base_color": properties.BASE_COLOR,
    "metallic_roughness": properties.METALLIC_ROUGHNESS,
    "normal": properties.NORMAL_TILT,
    "camera_normal": properties.NORMAL_TILT,
}
IMAGES = (*_SURFACE, "mask", "depth", "position")
_PLACED = ("vertices", "faces", "face_materials", "uv", "uv2", "colors")
_ARRAYS = (*_PLACED, "normals", "tangents")


class Drawing:
    """What the images of one call share."""

    def __init__(
        self,
        names: list[str],
        model: Mesh,
        view: Array,
        projection: Array,
        light: Light | None,
        attributes: Array,
        mips: bool,
        backend: str | None,
    ) -> None:
        view, projection = _stacked(view), _stacked(projection)
        memory = memory_of(model)
        materials = Materials(model, memory)
        arrays = [getattr(model, name) for name in _ARRAYS]
        like = _first_tensor([*arrays, *materials.arrays(), attributes, view, projection])
        self._light = {} if light is None or "color" not in names else light_arguments(light, like, backend)
        self._follows_camera = self._light.pop("follows_camera", False)
        like = like if like is not None else _first_tensor(list(self._light.values()))
        self._materials, self._like, self._backend = materials, like, backend
        self._is_filtered = materials.is_filtered(mips)

        self._attributes = {"mask": None, "attributes": attributes}
        if "position" in names:
            self._attributes["position"] = memory.placed("position", model.vertices, like)
        model, view = _near_the_origin(model, view, memory)
        view, projection = _matrices(view, like), _matrices(projection, like)
        placed = {name: memory.placed(name, getattr(model, name), like) for name in _PLACED}
        pos, cameras = PROJECT_MESH.run(
            backend,
            vertices=placed["vertices"],
            view=view,
            projection=projection,
            rays_in_camera_space=self._follows_camera,
        )
        if "depth" in names:
            self._attributes["depth"] = _depths(placed["vertices"], view)

        self._packed = properties.BASE_COLOR if materials.has_cutouts else 0
        for name in names:
            self._packed |= self._mapped(name)
        self._common = {name: placed[name] for name in ("faces", "face_materials")}
        self._common |= {"pos": pos, "cameras": cameras, "factors": materials.factors(like, backend)}
        self._surface = {"uv": placed["uv"], "uv2": placed["uv2"], **materials.maps(self._packed, mips, like, backend)}
        if placed["colors"] is not None:
            self._surface["colors"] = DECODE_COLORS.run(backend, colors=placed["colors"]).linear
        self._frames: Arguments = {}
        if self._light or "normal" in names or "camera_normal" in names:
            self._frames = frames_of(model, placed, bool(self._packed & properties.NORMAL_TILT), memory, backend)
        self._drawn: Arguments = {}

    def _mapped(self, name: str) -> int:
        """The properties whose maps this image needs."""
        wanted = _SURFACE.get(name, 0)
        if name == "color" and not self._light:
            glass = properties.METALLIC_ROUGHNESS | properties.TRANSMISSION
            wanted = properties.BASE_COLOR | (glass if self._materials.is_blended else 0)
        return wanted & self._materials.mapped

    def image(self, name: str, options: Arguments) -> Array:
        """The first image that has one layer is rasterized, and the others take its triangles."""
        materials, is_first = self._materials, not self._drawn
        call = self._common | options | self._drawn | materials.table(self._packed, self._like, blends=name == "color")
        call["shades_once"] = options["shades_once"] and self._is_filtered
        call["antialias"] = options["antialias"] and name == "color"
        if name in _SURFACE or (is_first and materials.has_cutouts):
            call |= self._surface
        if is_first or name in ("normal", "camera_normal"):
            call |= self._frames
        if name in _SURFACE:
            call |= {"shows": name, "mapped": self._mapped(name), "in_camera_space": name == "camera_normal"}
        else:
            call |= {"shows": "attributes", "attributes": self._attributes[name]}
        if name == "color":
            is_plain = not (self._light or options["linear"]) and call["uv2"] is None
            call |= self._light | {"in_camera_space": self._follows_camera}
            call["as_stored"] = is_plain and materials.shows_texels_as_stored()
        result = RENDER.run(self._backend, **call)
        if is_first and not (name == "color" and materials.is_blended):
            self._drawn = {"drawn": result.triangle, "drawn_kinds": result.pixel_kinds}
        return result.image[..., 0] if name in ("mask", "depth") else result.image


def is_traced_with_numpy(model: Mesh) -> bool:
    """Whether `torch.compile` is tracing a mesh that holds NumPy arrays, whose preparation it cannot follow."""
    if sys.modules.get("torch") is None or not is_recorded():
        return False
    pictures = [each.texture for material in model.materials for each in material.maps() if each is not None]
    return any(isinstance(each, np.ndarray) for each in [*[getattr(model, name) for name in _ARRAYS], *pictures])


def _first_tensor(values: list[Array]) -> Array:
    for value in values:
        if has_tensor([value]):
            return value
    return None


def _stacked(matrices: Array) -> Array:
    """A list that holds tensors becomes one, so that they keep their gradients."""
    first = _first_tensor(list(matrices)) if isinstance(matrices, list | tuple) else None
    return matrices if first is None else module_of(first).stack([floats_like(first, each) for each in matrices])


def _matrices(matrices: Array, like: Array) -> Array:
    if has_tensor([matrices]):
        return floats_like(like, matrices)
    return small_table(np.array(matrices, np.float32), like)


def _near_the_origin(model: Mesh, view: Array, memory: Memory) -> tuple[Mesh, Array]:
    """Survey coordinates are too large for float32, so the view takes them over while both are float64."""
    if not isinstance(model.vertices, np.ndarray) or model.vertices.dtype != np.float64:
        return model, view

    def centered() -> tuple[np.ndarray, np.ndarray]:
        faces = on_host(model.faces)
        validate(faces, len(model.vertices))
        local, origin = Mesh(model.vertices, faces).centered()
        return local.vertices, origin

    vertices, origin = memory.get("centered", [model.vertices, model.faces], centered)
    shift = np.eye(4)
    shift[:3, 3] = origin
    if origin.any() and has_tensor([view]):
        view = product(view.double(), view.new_tensor(shift, dtype=module_of(view).float64))
    elif origin.any():
        view = np.asarray(view, np.float64) @ shift
    return replace(model, vertices=vertices), view


def _depths(vertices: Array, view: Array) -> Array:
    """[N or 1, V, 1]."""
    vertices = floats_like(view, vertices)
    row = view.reshape(-1, 4, 4)[:, None, 2:3]
    with np.errstate(invalid="ignore", over="ignore") if not has_tensor([view]) else contextlib.nullcontext():
        return -(sum([vertices[:, axis, None] * row[..., axis] for axis in range(3)]) + row[..., 3])
