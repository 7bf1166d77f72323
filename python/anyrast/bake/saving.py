"""Writing a baked mesh as GLB or OBJ."""

import functools
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from anyrast import files
from anyrast.bake.baking import Baked, with_color_texture
from anyrast.bake.descriptions import MATTE
from anyrast.bake.view_files import SIGNER
from anyrast.mesh import Mesh, writing
from anyrast.mesh.descriptions import Slot, describe, is_see_through, references
from anyrast.mesh.writing.parts import Companions
from anyrast.mesh.writing.wavefront import MAPS


def _companions_of(path: Path) -> Companions:
    return Companions.of(path, "_baked")


def _pictures_for(path: Path, slots: Container[Slot], see_through: bool) -> list[Path]:
    """The first picture of each of these maps."""
    endings = (ending for key, (ending, slot, _) in MAPS.items() if (see_through if key == "map_d" else slot in slots))
    return list(map(_companions_of(path).picture, endings))


def _is_from_first_release(path: Path, companion: Path) -> bool:
    """It signed nothing. But it wrote one library only, and the OBJ file last."""
    beside = _companions_of(path)
    black, white = " 0.00000000" * 3, " 1.00000000" * 3
    text = f"newmtl {beside.stem}\nKa{black}\nKd{white}\nKs{black}\nNs 1.00000000\nmap_Kd {beside.stem}.png".encode()
    if companion not in (beside.library, beside.picture("")) or not (beside.library.is_file() and path.is_file()):
        return False
    return beside.library.read_bytes().strip() == text and companion.stat().st_mtime <= path.stat().st_mtime


def output_format(path: files.StrPath) -> str:
    """The extension of `path`, checked. Call it before long work, to fail early."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".glb", ".obj"):
        raise ValueError(f"{path}: the name must end in .glb or .obj")
    return suffix


class MeshOutputs(files.Outputs):
    """Claims a mesh file, and the files that go beside an OBJ."""

    def __init__(self, path: Path | None, inputs: Sequence[files.StrPath | None]) -> None:
        self._obj = path if path is not None and output_format(path) == ".obj" else None
        self._beside: set[Path] = set()
        also_made = functools.partial(_is_from_first_release, self._obj) if self._obj else None
        super().__init__(SIGNER, inputs, also_made)
        if path is not None:
            self.claim_named(path)
        if self._obj:
            self.claim_beside([_companions_of(self._obj).library, _companions_of(self._obj).picture("")])

    def claim_beside(self, paths: Iterable[Path]) -> None:
        for path in sorted(set(paths) - self._beside):
            self.claim_derived(path)
            self._beside.add(path)

    def claim_maps(self, meshes: Iterable[Mesh], new: Iterable[Slot] = ()) -> None:
        """Before the work, the pictures of the maps that `meshes` have, and of those that will be `new`."""
        materials = [material for mesh in meshes for material in mesh.materials]
        slots = {*new, *(slot for material in materials for slot, _ in references(describe(material)))}
        if self._obj:
            self.claim_beside(_pictures_for(self._obj, slots, any(map(is_see_through, materials))))


def claim(path: files.StrPath | None, inputs: Sequence[files.StrPath | None] = ()) -> MeshOutputs:
    """Refuses a mesh file, with those that go beside it, that would replace one of `inputs` or a file of the user's."""
    return MeshOutputs(None if path is None else Path(path), inputs)


def _textured(baked: Baked) -> Mesh:
    """`baked.texture` counts, since a user may have put another in its place."""
    if baked.texture is None:
        return baked.mesh
    materials = baked.mesh.materials or (MATTE,)
    first, rgba = materials[0].texture, np.full((*baked.texture.shape[:2], 4), 255, np.uint8)
    if first is not None and first.shape == rgba.shape:
        rgba[...] = first
    rgba[..., : baked.texture.shape[2]] = baked.texture
    return replace(baked.mesh, colors=None, materials=tuple(with_color_texture(it, rgba) for it in materials))


def save(path: files.StrPath, baked: Baked | Mesh, *, outputs: MeshOutputs | None = None) -> None:
    """Writes a `Baked` or a `Mesh` as NAME.glb, or as NAME.obj with `NAME_baked.mtl` and `NAME_baked*.png` beside it.

    Each file is written atomically, and those beside the mesh replace only what an earlier `save` wrote. `outputs` is
    for a command that has claimed these files before its work.
    """
    outputs = claim(path) if outputs is None else outputs
    mesh = _textured(baked) if isinstance(baked, Baked) else baked
    file, beside, is_obj = Path(path), _companions_of(Path(path)), output_format(path) == ".obj"
    encoded = writing.encode(file, replace(mesh, materials=mesh.materials or (MATTE,)), beside)
    outputs.claim_beside(encoded.companions)
    encoded.write(file, SIGNER)
    for name in (beside.picture(ending) for ending, _, _ in MAPS.values() if is_obj):
        if name not in encoded.companions and outputs.made(name):
            name.unlink()
