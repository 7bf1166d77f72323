"""Meshes from ComfyUI's input folder."""

from pathlib import Path

import folder_paths
import numpy as np

from anyrast import mesh

SAMPLE = "(a sample knot)"


def choices() -> list[str]:
    """The files in the input folder and anywhere in its `3d`, where ComfyUI's Load 3D puts uploads."""
    folder = Path(folder_paths.get_input_directory())
    paths = (*folder.glob("*"), *folder.glob("3d/**/*"))
    return [*sorted(it.relative_to(folder).as_posix() for it in paths if it.suffix.lower() in mesh.FORMATS), SAMPLE]


def _path_of(name: str) -> Path:
    # ComfyUI checks a choice made in the node, but not one that arrives by a link.
    if name not in choices():
        raise ValueError(f"{name!r} is not one of the meshes in ComfyUI's input folder")
    return Path(folder_paths.get_input_directory(), name)


def fingerprint(name: str) -> str:
    """Changes when the file does, or one that it names."""
    if name == SAMPLE:
        return name
    path = _path_of(name)
    return repr([(it, it.stat().st_mtime_ns, it.stat().st_size) for it in (path, *mesh.dependencies(path).files)])


def _sample() -> mesh.Mesh:
    """Like a generated mesh, it has many faces, fine relief and no UVs."""
    knot = mesh.knot(1000, 100)
    assert knot.uv is not None and knot.normals is not None
    relief = np.sin(2 * np.pi * knot.uv * np.array([70, 8], np.float32)).prod(1, keepdims=True)
    return mesh.Mesh(knot.vertices + 0.008 * relief * knot.normals, knot.welded_faces())


def load(name: str) -> mesh.Mesh:
    """One of `choices`."""
    return _sample() if name == SAMPLE else mesh.load(_path_of(name))
