"""The formats that trimesh reads."""

from pathlib import Path

import numpy as np

from anyrast import files
from anyrast.mesh.model import Material, Mesh, join


def read_scene(path: Path, materials: bool) -> Mesh:
    import trimesh

    scene = trimesh.load(path, force="scene", process=False)
    parts = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        geometry = scene.geometry[name]
        uv = getattr(geometry.visual, "uv", None)
        material = getattr(geometry.visual, "material", None)
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        part = Mesh(
            np.array(geometry.vertices, np.float32),
            np.array(geometry.faces, np.int32),
            None if uv is None else np.array(uv * (1, -1) + (0, 1), np.float32),
            materials=(Material(texture=np.array(files.to_rgba(image))),) if image and materials else (),
        )
        parts.append(part.transformed(matrix))
    return join(parts)
