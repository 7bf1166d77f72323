"""Writing a baked mesh as GLB or OBJ."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from anyrast import files
from anyrast.bake.baking import Baked
from anyrast.mesh.model import flip_v

_FLOAT32_DIGITS = 9


def output_format(path: files.StrPath) -> str:
    """The extension of `path`, checked. Call it before long work, to fail early."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".glb", ".obj"):
        raise ValueError(f"{path}: the name must end in .glb or .obj")
    return suffix


def _as_trimesh(baked: Baked, material: Any) -> Any:
    import trimesh

    mesh = baked.mesh
    assert mesh.uv is not None
    normals = mesh.normals if mesh.normals is not None and mesh.normals.any(1).all() else None
    visual = trimesh.visual.TextureVisuals(uv=flip_v(mesh.uv), material=material)
    return trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_normals=normals, visual=visual, process=False)


def _write_glb(path: Path, baked: Baked) -> None:
    from trimesh.visual.material import PBRMaterial

    material = PBRMaterial(baseColorTexture=Image.fromarray(baked.texture), metallicFactor=0.0, roughnessFactor=1.0)
    files.write_bytes(path, _as_trimesh(baked, material).export(file_type="glb"))


def _write_obj(path: Path, baked: Baked) -> None:
    from trimesh.exchange.obj import export_obj
    from trimesh.visual.material import SimpleMaterial

    # OBJ cannot quote a name, and the suffix keeps clear of the user's own files.
    name = re.sub(r"[^A-Za-z0-9_-]", lambda match: f"_{ord(match[0]):x}_", path.stem) + "_baked"
    black, white = (0, 0, 0, 255), (255, 255, 255, 255)
    material = SimpleMaterial(Image.fromarray(baked.texture), diffuse=white, ambient=black, specular=black, name=name)
    digits = _FLOAT32_DIGITS - min(0, math.floor(math.log10(np.abs(baked.mesh.vertices).max())))
    text, companions = export_obj(
        _as_trimesh(baked, material), return_texture=True, mtl_name=f"{name}.mtl", digits=digits, header=None
    )
    for companion, data in companions.items():
        files.write_bytes(path.with_name(companion), data)
    files.write_bytes(path, text.encode())


def save(path: files.StrPath, baked: Baked) -> None:
    """Write NAME.glb, or NAME.obj with NAME_baked.mtl and NAME_baked.png beside it. Each is written atomically."""
    (_write_glb if output_format(path) == ".glb" else _write_obj)(Path(path), baked)
