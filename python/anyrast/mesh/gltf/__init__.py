"""glTF 2 and GLB."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from anyrast.mesh.assets import Assets
from anyrast.mesh.gltf.document import DAMAGE, MAX_ELEMENTS, Document, Json, extension, named_files
from anyrast.mesh.gltf.draco import decompressed
from anyrast.mesh.gltf.materials import Materials
from anyrast.mesh.gltf.nodes import Nodes
from anyrast.mesh.gltf.primitives import Primitive, has_faces
from anyrast.mesh.model import Mesh, join
from anyrast.mesh.twins import with_one_sided_twins


@contextlib.contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except ValueError:
        raise
    except DAMAGE as error:
        raise ValueError(f"damaged glTF ({type(error).__name__}: {error})") from error


def find_gltf_files(file: BinaryIO, assets: Assets) -> None:
    with _reporting_damage():
        for name in named_files(file):
            assets.find(name)


def read_gltf(file: BinaryIO, assets: Assets) -> Mesh:
    with _reporting_damage(), np.errstate(all="ignore"):  # Vertices that are not finite draw nothing.
        document = Document(file, assets)
        mesh = _scene(document, assets)
    # These may still lie in the file's buffers, and should not keep all of its pictures and animations in memory.
    views: dict[str, Any] = {name: getattr(mesh, name) for name in ("vertices", "faces", "uv", "uv2")}
    views = {name: array for name, array in views.items() if array is not None and array.base is not None}
    if 2 * sum(array.nbytes for array in views.values()) > document.buffer_bytes():
        return mesh
    return replace(mesh, **{name: array.copy() for name, array in views.items()})


class _Shown(NamedTuple):
    mesh: Json
    primitive: Json
    nodes: Sequence[int]


def _within_limit(document: Document, nodes: Nodes, shown: list[_Shown]) -> list[tuple[Primitive, Sequence[int]]]:
    uses = Counter(primitive["attributes"]["POSITION"] for _, primitive, _ in shown)
    primitives = [
        (Primitive(document, mesh, primitive, shares_vertices=uses[primitive["attributes"]["POSITION"]] > 1), users)
        for mesh, primitive, users in shown
    ]
    if sum(primitive.size() * sum(map(nodes.copies, users)) for primitive, users in primitives) > MAX_ELEMENTS:
        raise ValueError(f"the scene has more than the limit of {MAX_ELEMENTS:,} triangles or vertices")
    return primitives


def _shown_primitives(document: Document, nodes: Nodes) -> list[tuple[Primitive, Sequence[int]]]:
    """Each primitive with the nodes that show it, in the file's order."""
    shown = [
        _Shown(document["meshes"][index], primitive, users)
        for index, users in sorted(nodes.users_of_meshes().items())
        for primitive in filter(has_faces, document["meshes"][index]["primitives"])
    ]
    _within_limit(document, nodes, shown)  # First by what the file declares, then by what it unpacks to.
    unpacked = [entry._replace(primitive=decompressed(document, entry.primitive)) for entry in shown]
    return _within_limit(document, nodes, unpacked)


def _scene(document: Document, assets: Assets) -> Mesh:
    nodes, materials = Nodes(document), Materials(document, assets)
    parts: list[Mesh] = []
    shown = _shown_primitives(document, nodes)
    if assets.wants_materials:
        materials.read(primitive.material for primitive, _ in shown)
    for primitive, users in shown:
        rest = primitive.at_rest(materials.uv_sets(primitive.material), assets.warn)
        if assets.wants_materials:
            rest = replace(rest, materials=materials.of(primitive.material, rest))
        for user in users:
            node = document["nodes"][user]
            part = primitive.morphed(rest, node)
            if "skin" in node and primitive.has_joints():
                parts.append(primitive.skinned(part, nodes.joint_matrices(node["skin"])))
            else:
                parts += (
                    part if (matrix == np.eye(4)).all() else part.transformed(matrix)
                    for matrix in nodes.placements(user)
                )
    mesh = with_one_sided_twins(join(parts))
    if center := extension(document.json, "CESIUM_RTC").get("center"):
        x, y, z = center  # The Earth's z is up, and 3D Tiles turns the file's y that way before it adds this.
        mesh = mesh.moved((x, z, -y))
    return mesh
