"""Writing a mesh as GLB, OBJ or PLY."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from anyrast import files
from anyrast._arrays import has_tensor
from anyrast.mesh.geometry import vertex_normals, vertex_tangents, weld
from anyrast.mesh.model import Mesh
from anyrast.mesh.stored import as_stored
from anyrast.mesh.writing.glb import encode_glb
from anyrast.mesh.writing.parts import Companions, Encoded
from anyrast.mesh.writing.ply import encode_ply
from anyrast.mesh.writing.wavefront import encode_obj

_ENCODERS = {".glb": encode_glb, ".obj": encode_obj, ".ply": encode_ply}
_SIGNER = "mesh.save"


def _with_frames_of_tensors(mesh: Mesh) -> Mesh:
    """Those that `anyrast.render` gives tensors, which have no creases. A fitted normal map is for these."""
    vertices = mesh.centered()[0].vertices
    if mesh.normals is None:
        mesh = replace(mesh, normals=vertex_normals(vertices, mesh.faces, weld(vertices)))
    if mesh.tangents is None and mesh.uv is not None and any(it.normal_map is not None for it in mesh.materials):
        mesh = replace(mesh, tangents=vertex_tangents(vertices, mesh.faces, mesh.uv, mesh.normals))
    return mesh


def encode(path: Path, model: Mesh, beside: Companions) -> Encoded:
    """All the files, after a warning about what they leave out."""
    if (encoder := _ENCODERS.get(path.suffix.lower())) is None:
        raise ValueError(f"{path}: the name must end in .glb, .obj or .ply")
    mesh = as_stored(model, str(path))
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all(1)[mesh.faces].all():
        raise ValueError(f"{path}: the mesh must have faces, with finite coordinates")
    moves = has_tensor([model.vertices, model.normals, model.tangents])
    encoded = encoder(_with_frames_of_tensors(mesh) if moves else mesh, beside)
    if encoded.left_out:
        warnings.warn(f"{path}: the format has no place for {', '.join(encoded.left_out)}", stacklevel=3)
    return encoded


def save(path: files.StrPath, model: Mesh) -> None:
    """Writes a mesh of arrays or tensors as GLB, OBJ or PLY, whichever `path` ends in. Textures get 8 bits.

    A GLB holds everything. OBJ and PLY put their pictures beside the file, as NAME_color.png and so on, and OBJ its
    NAME.mtl; a warning names what they cannot hold. Such a file replaces only one that `save` wrote and nobody changed.
    Nothing is written until everything is encoded, and each file is replaced whole or not at all.
    """
    file, outputs = Path(path), files.Outputs(_SIGNER, [])
    outputs.claim_named(file)
    encoded = encode(file, model, Companions.of(file))
    for name in encoded.companions:
        outputs.claim_derived(name)
    encoded.write(file, _SIGNER)
