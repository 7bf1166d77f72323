"""The steps of `render`: cameras and clip positions once, then one operation for each image."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, floats_like, has_tensor, module_of, on_host, product
from anyrast._operations import DECODE_COLORS, PROJECT_MESH, RENDER
from anyrast._options import integer
from anyrast._render import materials as properties
from anyrast._render.materials import Materials
from anyrast._render.prepared import Memory, memory_of
from anyrast._render.rendered import Rendered
from anyrast._schema import Arguments
from anyrast.light import STUDIO, Light
from anyrast.light import arguments as light_arguments
from anyrast.mesh import Mesh, vertex_normals, vertex_tangents, weld
from anyrast.mesh.frames import Frames, corner_frames
from anyrast.ops.maps import small_table
from anyrast.ops.rasterize import height_and_width, validate

# The images of the surface, and the properties whose maps they show. The others are vertex attributes.
_SURFACE = {
    "color": properties.ALL_PROPERTIES,
    "base_color": properties.BASE_COLOR,
    "metallic_roughness": properties.METALLIC_ROUGHNESS,
    "normal": properties.NORMAL_TILT,
    "camera_normal": properties.NORMAL_TILT,
}
_OUTPUTS = (*_SURFACE, "mask", "depth", "position")
_VERTEX_ARRAYS = ("vertices", "faces", "face_materials", "uv", "uv2", "colors", "normals", "tangents")


def render(
    model: Mesh,
    view: Array,
    projection: Array,
    resolution: tuple[int, int],
    *,
    light: Light | None = STUDIO,
    samples: int = 4,
    outputs: str | Sequence[str] = "color",
    attributes: Array = None,
    mips: bool = True,
    anisotropy: int = 1,
    layers: int = 32,
    linear: bool = False,
    straight_alpha: bool = False,
    conserve_energy: bool = True,
    backend: str | None = None,
) -> Rendered:
    """Draws a mesh with its materials from one camera or from a batch of them.

    The images are tensors if anything that goes into them is one, and else NumPy arrays. Gradients reach every tensor:
    the mesh's arrays, the materials' textures and factors, the light and both matrices. They include the motion of
    outlines, occlusions and intersections.

    Args:
        model: the mesh. To draw it many times, pass it through `prepare` first.
        view: [4, 4] or [N, 4, 4], from the mesh's space to the camera's.
        projection: [4, 4] or [N, 4, 4], from there to clip space.
        resolution: the height and the width.
        light: an `anyrast.light.Environment`, an `anyrast.light.Directional` or a list of them. With None, the colour
            is the base colour.
        samples: how many each pixel has, on a square grid: 1, 4, 9, 16 and so on.
        outputs: the names of the images to draw, which are those of `Rendered`.
        attributes: [V, C] or [N, V, C] values at the vertices, to be drawn as one more image.
        mips: whether textures are filtered trilinearly, through mip levels, or else bilinearly.
        anisotropy: the most lookups along a slanting footprint, if there are mips.
        layers: the most see-through surfaces that are blended in a sample. Opaque ones behind them always show.
        linear: whether to give colours in linear light instead of sRGB.
        straight_alpha: whether to divide the colour by its alpha, as picture files have it. For a loss, leave it off:
            that colour jumps at outlines.
        conserve_energy: whether rough surfaces give back the light that scatters more than once. Without it, the BRDF
            is exactly that of glTF's Appendix B, and rough metal is darker.
        backend: where host arrays are drawn.
    """
    if not isinstance(model, Mesh):
        raise _core.ArgumentError(f"render: model must be a mesh.Mesh, not {type(model).__name__}")
    names = _image_names(outputs, attributes)
    sizes = _sizes(resolution, samples)
    memory = memory_of(model)
    materials = Materials(model, memory)
    arrays = [getattr(model, name) for name in _VERTEX_ARRAYS]
    like = _first_tensor([*arrays, *materials.arrays(), attributes, view, projection])
    lighting = {} if light is None or "color" not in names else light_arguments(light, like, backend)
    follows_camera = lighting.pop("follows_camera", False)
    like = like if like is not None else _first_tensor(list(lighting.values()))

    original_vertices = model.vertices
    model, view = _near_the_origin(model, view, memory)
    view, projection = _matrices(view, like), _matrices(projection, like)
    own = {name: memory.placed(name, getattr(model, name), like) for name in _VERTEX_ARRAYS[:6]}
    pos, cameras = PROJECT_MESH.run(
        backend, vertices=own["vertices"], view=view, projection=projection, rays_in_camera_space=follows_camera
    )

    shown = {name: _SURFACE.get(name, 0) & materials.mapped for name in names}
    if "color" in shown and not lighting:
        glass = properties.METALLIC_ROUGHNESS | properties.TRANSMISSION if materials.is_blended else 0
        shown["color"] &= properties.BASE_COLOR | glass
    packed = properties.BASE_COLOR if materials.has_cutouts else 0
    for name in names:
        packed |= shown[name]
    common = {"pos": pos, "cameras": cameras, "faces": own["faces"], "face_materials": own["face_materials"], **sizes}
    common["factors"] = materials.factors(like, backend)
    surface = {"uv": own["uv"], "uv2": own["uv2"], "anisotropy": integer(anisotropy, "render: anisotropy")}
    surface |= materials.maps(packed, mips, like, backend)
    if own["colors"] is not None:
        surface["colors"] = DECODE_COLORS.run(backend, colors=own["colors"]).linear
    frames: Arguments = {}
    if lighting or "normal" in names or "camera_normal" in names:
        frames = _frames(model, own, bool(packed & materials.mapped & properties.NORMAL_TILT), memory, like, backend)

    images, drawn = {}, None
    for name in names:
        call = common | materials.table(packed, like, blends=name == "color") | {"drawn": drawn, "linear": linear}
        if name in _SURFACE:
            call |= surface | {"shows": name, "mapped": shown[name]}
        else:
            call |= surface if drawn is None and materials.has_cutouts else {}
            call["shows"] = "attributes"
        if name == "color":
            call |= lighting | (frames if lighting else {}) | {"conserve_energy": conserve_energy}
            call |= {"in_camera_space": follows_camera, "straight_alpha": straight_alpha}
            call["layers"] = integer(layers, "render: layers")
            call["as_stored"] = (
                not (lighting or linear or own["uv2"] is not None) and materials.shows_texels_as_stored()
            )
        elif name in ("normal", "camera_normal"):
            call |= frames | {"in_camera_space": name == "camera_normal"}
        elif name == "depth":
            call["attributes"] = _depths(own["vertices"], view)
        elif name != "mask" and name not in _SURFACE:
            call["attributes"] = memory.placed(name, original_vertices, like) if name == "position" else attributes
        result = RENDER.run(backend, **call, for_gradients=_takes_gradients(call))
        images[name] = result.image[..., 0] if name in ("mask", "depth") else result.image
        if drawn is None and not (name == "color" and materials.is_blended):
            drawn = result.triangle
    return Rendered(**images, straight_alpha=straight_alpha, linear=linear)


def _image_names(outputs: str | Sequence[str], attributes: Array) -> list[str]:
    """The colour comes first."""
    given = [outputs] if isinstance(outputs, str) else list(outputs)
    for name in given:
        if name not in _OUTPUTS and (name != "attributes" or attributes is None):
            raise _core.ArgumentError(f"render: outputs names {name!r}, but may name only {', '.join(_OUTPUTS)}")
    return [name for name in _OUTPUTS if name in given] + ([] if attributes is None else ["attributes"])


def _sizes(resolution: tuple[int, int], samples: int) -> Arguments:
    side = math.isqrt(max(integer(samples, "render: samples"), 0))
    if side == 0 or side * side != samples:
        raise _core.ArgumentError(f"render: samples must be a square, such as 1, 4, 9 or 16, not {samples}")
    height, width = height_and_width(resolution, "render")
    return {"height": height, "width": width, "side": side}


def _first_tensor(values: list[Array]) -> Array:
    return next(iter([value for value in values if has_tensor([value])]), None)


def _takes_gradients(call: Arguments) -> bool:
    tensors = [value for value in call.values() if has_tensor([value])]
    return any(tensor.requires_grad for tensor in tensors) and module_of(tensors[0]).is_grad_enabled()


def _matrices(matrices: Array, like: Array) -> Array:
    if has_tensor([matrices]) or (isinstance(matrices, list | tuple) and has_tensor(matrices)):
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


def _frames(model: Mesh, own: Arguments, tilted: bool, memory: Memory, like: Array, backend: str | None) -> Arguments:
    """Normals, and tangents if a normal map needs them. A mesh of tensors may move, so it has no fixed creases."""
    if not has_tensor([model.vertices, model.normals, model.tangents]):
        sources = [model.vertices, model.faces, model.normals]
        if tilted:
            sources += [model.tangents, model.uv, model.uv2, model.face_materials]
            maps = [material.maps()[2] for material in model.materials]
            sources += [
                part for each in maps for part in ([None] if each is None else [each.uv_transform, each.uv_set])
            ]

        def made() -> Frames:
            validate(on_host(model.faces), len(model.vertices))
            return corner_frames(model, tilted)

        normals, tangents, per_corner = memory.get(("frames", tilted), sources, made)
        return {
            "normals": memory.placed("normals", normals, like),
            "tangents": memory.placed("tangents", tangents, like),
            "frames_per_corner": per_corner,
        }
    vertices, faces = own["vertices"], own["faces"]
    normals, tangents = (memory.placed(name, getattr(model, name), like) for name in ("normals", "tangents"))
    if normals is None:
        normals = vertex_normals(vertices, faces, weld(vertices, backend=backend), backend=backend)
    if tilted and tangents is None:
        tangents = vertex_tangents(vertices, faces, own["uv"], normals, backend=backend)
    return {"normals": normals, "tangents": tangents if tilted else None}
