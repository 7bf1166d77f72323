"""STL, binary or text, through trimesh."""

import io

import numpy as np

from anyrast.mesh.assets import Assets, decode_text
from anyrast.mesh.model import Mesh

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_stl(data: bytes, assets: Assets) -> Mesh:
    import trimesh

    # Only the length tells the two kinds apart: SolidWorks begins binary files with "solid" too.
    length = _HEADER_BYTES + _TRIANGLE_BYTES * int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if length <= len(data) < length + _TRIANGLE_BYTES:
        data = data[:length]
    else:
        text = decode_text(data)
        if "endsolid" not in text.lower():
            raise ValueError("not an STL file, or one that is cut short")
        data = "\n".join(text.splitlines()).encode()
    scene = trimesh.load(io.BytesIO(data), "stl", force="scene", process=False)
    solids = [solid.triangles.reshape(-1, 3) for solid in scene.geometry.values()]  # type: ignore[attr-defined]
    vertices = np.concatenate([np.zeros((0, 3)), *solids], dtype=np.float32)
    return Mesh(vertices, np.arange(len(vertices), dtype=np.int32).reshape(-1, 3))
