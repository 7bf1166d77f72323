"""Faces that are stored twice, once for each side, as SketchUp and ShapeNet store them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast.mesh.model import Mesh

Indices = NDArray[np.int32]


def with_one_sided_twins(mesh: Mesh, polygons: tuple[Indices, Indices, Indices] | None = None) -> Mesh:
    """The mesh with one-sided materials on the faces that have another material on their back.

    `polygons` are the corners, sizes and counts of triangles that the faces were cut from, as two sides may be cut
    differently.
    """
    numbers = mesh.face_materials
    if numbers is None or not any(material.double_sided for material in mesh.materials):
        return mesh
    if polygons is None or len(polygons[0]) == 3 * len(polygons[1]) == mesh.faces.size:
        twins = _core.find_twins(mesh.vertices, mesh.faces, np.zeros(0, np.int32), numbers)
    else:
        corners, sizes, counts = polygons
        labels = numbers.take(np.cumsum(counts) - counts, mode="clip")
        twins = _core.find_twins(mesh.vertices, corners, sizes, labels).repeat(counts)
    twins = twins.view(np.bool_)
    if not twins.any():
        return mesh
    materials, places = list(mesh.materials), np.arange(len(mesh.materials), dtype=np.int32)
    has_others = np.bincount(numbers[~twins], minlength=len(materials)) > 0
    for number in np.flatnonzero(np.bincount(numbers[twins])):
        if materials[number].double_sided and has_others[number]:
            places[number] = len(materials)
            materials.append(materials[number])
        materials[places[number]] = replace(materials[number], double_sided=False)
    return replace(mesh, materials=tuple(materials), face_materials=np.where(twins, places[numbers], numbers))
