"""The normals and tangents that a call shades with."""

from anyrast._arrays import Array, has_tensor, on_host
from anyrast._render.prepared import Memory
from anyrast._schema import Arguments
from anyrast.mesh import Mesh, vertex_normals, vertex_tangents, weld
from anyrast.mesh.frames import Frames, corner_frames
from anyrast.ops.rasterize import validate


def frames_of(model: Mesh, placed: Arguments, tilted: bool, memory: Memory, backend: str | None) -> Arguments:
    """Tangents are made only if normals are `tilted` by a map. `placed` has the mesh's arrays on the call's device."""
    like = vertices = placed["vertices"]
    if not has_tensor([model.vertices, model.normals, model.tangents]):
        normals, tangents, per_corner = _fixed_frames(model, tilted, memory)
        return {
            "normals": memory.placed("normals", normals, like),
            "tangents": memory.placed("tangents", tangents, like),
            "frames_per_corner": per_corner,
        }
    # A mesh of tensors may move, so it has no fixed creases.
    normals = memory.placed("normals", model.normals, like)
    if normals is None:
        normals = vertex_normals(vertices, placed["faces"], weld(vertices, backend=backend), backend=backend)
    tangents = memory.placed("tangents", model.tangents, like) if tilted else None
    if tilted and tangents is None:
        tangents = vertex_tangents(vertices, placed["faces"], placed["uv"], normals, backend=backend)
    return {"normals": normals, "tangents": tangents}


def _fixed_frames(model: Mesh, tilted: bool, memory: Memory) -> Frames:
    sources: list[Array] = [model.vertices, model.faces, model.normals]
    if tilted:
        sources += [model.tangents, model.uv, model.uv2, model.face_materials]
        for found in [material.maps()[2] for material in model.materials]:
            sources += [None] if found is None else [found.uv_transform, found.uv_set]

    def make() -> Frames:
        validate(on_host(model.faces), len(model.vertices))
        return corner_frames(model, tilted)

    return memory.get(("frames", tilted), sources, make)
