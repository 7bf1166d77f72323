"""From a mesh and pictures of it, or another mesh, to a textured mesh."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anyrast import _core
from anyrast._routes import numpy_route
from anyrast.bake import unwrapping
from anyrast.bake._native import Frame, Pixels, Progress
from anyrast.bake.decimation import decimate
from anyrast.bake.descriptions import FACTORS, MATTE, adopt, without_texture
from anyrast.bake.matching import check_pictures, match_pictures
from anyrast.bake.normals import with_smooth_normals
from anyrast.bake.pictures import Picture
from anyrast.bake.redrawing import COLOR, Redrawing, is_colorful
from anyrast.mesh import EncodedTexture, Map, Material, Mesh
from anyrast.mesh.descriptions import (
    METAL,
    NORMAL,
    OCCLUSION,
    PBR,
    Json,
    Slot,
    describe,
    holder,
    reference_to,
    references,
    with_description,
)
from anyrast.mesh.frames import with_normals
from anyrast.mesh.stored import as_stored

# Shares of the surface that may get the mean of several faces' colours: without a warning, and at all.
_QUIET_CONFLICT = 0.001
_MOST_CONFLICT = 0.1
_ASTRAY = "lies far from the one to bake from"  # as src/tools/bake/transfer.cpp says it


@dataclass(frozen=True, eq=False)
class Baked:
    """What `bake_texture` returns. In each of its images, v = 0 is row 0."""

    mesh: Mesh
    """The finished mesh, with UVs, and with the textures in its materials."""
    texture: Pixels | None
    """The colour texture as uint8 [size, size, 3], or None if neither pictures nor a source had a colour to bake."""
    seen: NDArray[np.bool_]
    """Booleans [size, size] that are true where the colour comes from the pictures, and was not filled in."""
    seen_share: float
    """The share of the surface's area that the pictures show."""
    unseen: NDArray[np.bool_] | None = None
    """Booleans [size, size] that are true for what was filled in, and for the padding around it."""
    maps: dict[str, Pixels] = field(default_factory=dict)
    """The other maps that were baked, by names such as "normal" and "occlusion"."""


def _report_conflict(share: float) -> None:
    problem = f"bake: the UVs overlap, so {share:.1%} of the surface shares its texels with faces of another colour"
    if share > _MOST_CONFLICT:
        raise ValueError(f"{problem}; unwrap the mesh anew (--unwrap)")
    if share > _QUIET_CONFLICT:
        warnings.warn(f"{problem} and got their mean; unwrapping the mesh anew (--unwrap) avoids that", stacklevel=4)


def _name_of(slot: Slot) -> str:
    return slot[-1].removesuffix("Texture")


def with_color_texture(material: Material, texture: Pixels) -> Material:
    """The material with RGBA `texture` as its whole base colour."""
    return replace(without_texture(material), color=MATTE.color, texture=texture)


def _with_materials(mesh: Mesh, materials: Sequence[Material], numbers: NDArray[np.integer]) -> Mesh:
    """Materials that differ in nothing but their names become one."""

    def plain(value: object) -> object:
        """A picture stands for itself."""
        if isinstance(value, Map | EncodedTexture):
            return vars(value)
        return value.tolist() if isinstance(value, np.ndarray) and value.dtype.kind == "f" else id(value)

    def key(material: Material) -> str:
        fields = vars(material) | {"gltf": describe(material) | {"name": None}}
        return json.dumps(fields, default=plain, sort_keys=True)

    distinct: dict[str, int] = {}
    places = np.array([distinct.setdefault(key(material), len(distinct)) for material in materials], np.int32)
    kept = tuple(materials[index] for index in np.unique(places, return_index=True)[1])
    return replace(mesh, materials=kept, face_materials=places[numbers] if len(kept) > 1 else None)


def _combined(own: Material, taken: Material, baked: Sequence[Slot], *, own_leads: bool) -> Json:
    """One of the two, with the maps that were baked from the source and those of the mesh's own that were not."""
    mine, theirs = describe(own), describe(taken)
    description, donor = (mine, theirs) if own_leads else (theirs, mine)
    for slot, _ in references(donor):
        if own_leads or slot not in baked:
            adopt(description, donor, slot)
    return description


@dataclass(frozen=True)
class _Baker:
    size: int
    margin: float | None
    backend: str | None
    progress: Progress | None

    def run(
        self,
        mesh: Mesh,
        pictures: Sequence[Picture],
        redrawing: Redrawing,
        *,
        same_faces: bool,
        own_leads: bool,
        occlusion: bool,
    ) -> Baked:
        """The materials of `mesh` must be those of its present UVs. If `own_leads`, they only gain maps."""
        frame, source = Frame(mesh), None
        if redrawing or occlusion or not pictures:
            mesh = with_normals(mesh)
            source = redrawing.native(frame, occlusion=occlusion, same_faces=same_faces)
        shape = frame.shape(mesh, uv=True, normals=source is not None)
        color, metal, layers, shadows, taken, seen, unseen, seen_share, conflict_share = _core.bake(
            numpy_route(self.backend), shape, frame.views(pictures), source, self.size, self.margin, self.progress
        )
        _report_conflict(conflict_share)

        textures, alpha = redrawing.textures(layers)
        color = textures.pop(COLOR, color)
        if metal is not None:  # glTF has roughness in green, and metalness in blue.
            textures[METAL] = np.dstack([np.full_like(seen, 255), metal[..., 1], metal[..., 0]])
        if shadows is not None:
            textures[OCCLUSION] = np.ascontiguousarray(shadows[..., 0])
        baked = {slot: reference_to(pixels, _name_of(slot)) for slot, pixels in textures.items()}
        theirs = redrawing.redrawn_materials(baked)
        rgba = None if color is None else np.dstack([color, np.full_like(seen, 255) if alpha is None else alpha])

        def material_for(own: int, other: int) -> Material:
            mine = mesh.materials[own] if mesh.materials else MATTE
            description = _combined(mine, theirs[other], list(baked), own_leads=own_leads)
            if metal is not None:
                holder(description, METAL).update(FACTORS[METAL])
            elif pictures and METAL[-1] not in description[PBR]:
                description[PBR].setdefault("metallicFactor", 0.0)  # glTF's default would make a metal of it.
            material = with_description(mine if own_leads else theirs[other], description)
            return material if rgba is None else with_color_texture(material, rgba)

        none = np.zeros(len(mesh.faces), np.int64)
        taken = redrawing.face_materials if taken is None else taken
        pairs = (none if mesh.face_materials is None else mesh.face_materials + none) * len(theirs)
        used, numbers = np.unique(pairs if taken is None else pairs + taken, return_inverse=True)
        mesh = _with_materials(mesh, [material_for(*divmod(pair, len(theirs))) for pair in used], numbers)
        maps = {_name_of(slot): pixels for slot, pixels in textures.items()}
        mesh = mesh if color is None else replace(mesh, colors=None)
        mesh = replace(mesh, tangents=None) if NORMAL in textures else mesh  # The new map is for MikkTSpace's.
        return Baked(mesh, color, seen.view(np.bool_), seen_share, unseen.view(np.bool_), maps)


def _replaced_slots(pictures: Sequence[Picture], occlusion: bool) -> list[Slot]:
    return [METAL] * any(picture.metallic_roughness is not None for picture in pictures) + [OCCLUSION] * occlusion


def _bake_own(
    baker: _Baker, mesh: Mesh, shape: Mesh, pictures: Sequence[Picture], *, decimated: bool, occlusion: bool
) -> Baked:
    """`shape` is `mesh` itself, or has new UVs and perhaps fewer faces."""
    redrawing, moved = Redrawing(mesh), shape is not mesh
    if not (moved or pictures or occlusion):  # It had few enough faces, and its UVs need not suit baking.
        nowhere = np.zeros((baker.size, baker.size), np.bool_)
        return Baked(with_normals(mesh), None, nowhere, 0.0, nowhere.copy())
    recolored = bool(pictures) or (moved and is_colorful(mesh))
    if recolored:
        redrawing.add_alpha(of_vertices=not pictures)
    if recolored and not pictures:
        redrawing.add_color()
    if moved:
        redrawing.add_maps(new_faces=decimated, without=_replaced_slots(pictures, occlusion))
        shape = replace(shape, materials=(), face_materials=None)
    return baker.run(shape, pictures, redrawing, same_faces=not decimated, own_leads=not moved, occlusion=occlusion)


def _bake_from(baker: _Baker, mesh: Mesh, source: Mesh, pictures: Sequence[Picture], occlusion: bool) -> Baked:
    """`mesh` keeps what `pictures` gave it, and what the source has nothing in place of."""
    redrawing = Redrawing(source)
    recolored = is_colorful(source) and not pictures
    if recolored:
        redrawing.add_color()
        redrawing.add_alpha(of_vertices=True)
    same_faces = len(mesh.faces) == len(source.faces) and np.array_equal(
        mesh.vertices.take(mesh.faces, 0, mode="clip"), source.vertices.take(source.faces, 0, mode="clip")
    )
    redrawing.add_maps(new_faces=not same_faces, without=_replaced_slots(pictures, occlusion))
    own_leads = not recolored and (bool(mesh.materials) or mesh.colors is not None)
    return baker.run(mesh, [], redrawing, same_faces=same_faces, own_leads=own_leads, occlusion=occlusion)


def _bake_both(
    baker: _Baker,
    mesh: Mesh,
    shape: Mesh,
    source: Mesh,
    pictures: Sequence[Picture],
    *,
    decimated: bool,
    occlusion: bool,
) -> Baked:
    """What `mesh` and `pictures` give, if anything, and then what the source does."""
    if not pictures and (shape is mesh or not (mesh.materials or mesh.colors is not None)):
        return _bake_from(baker, shape, source, pictures, occlusion)
    own = _bake_own(baker, mesh, shape, pictures, decimated=decimated, occlusion=False)
    taken = _bake_from(baker, own.mesh, source, pictures, occlusion)
    texture = own.texture if taken.texture is None else taken.texture
    return replace(own, mesh=taken.mesh, texture=texture, maps=own.maps | taken.maps)


def bake_texture(
    mesh: Mesh,
    pictures: Sequence[Picture] = (),
    *,
    size: int = 2048,
    faces: int | None = None,
    source: Mesh | None = None,
    occlusion: bool = False,
    unwrap: bool = False,
    check: bool | None = None,
    match: bool = True,
    margin: float | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
) -> Baked:
    """Textures `mesh` from `pictures`, and fills in what none of them shows. Its other maps are kept.

    Args:
        mesh: The mesh to texture. It is unwrapped if it is decimated or has no UVs.
        pictures: Views of the mesh, such as those from `load_pictures`.
        size: The side of each texture that is baked.
        faces: The number of faces to decimate to. The detail that is lost goes into a normal map.
        source: A finer mesh in the same place, whose surface detail, maps and colours are taken over.
        occlusion: Whether to bake ambient occlusion too.
        unwrap: Whether to make new UVs even if the mesh has some.
        check: Whether to apply `check_pictures`. By default a lone picture is not checked, as it may be meant as a
            projection.
        match: Whether to apply `match_pictures`.
        margin: Pixels this near an outline are not used. By default, each picture's own blur decides.
        backend: The back end that rasterizes. The other steps run on the CPU.
        progress: Is called as `progress(step, done, total)` before each step and while it lasts. `total` is None if
            it is not known.
    """
    if not 1 <= size <= _core.max_bake_size:
        raise ValueError(f"bake: size is {size}, but must be from 1 to {_core.max_bake_size}")
    if not len(pictures) and source is None and faces is None and not occlusion and not unwrap:
        raise ValueError("bake: there is no picture")
    mesh, pictures, source = as_stored(mesh, "bake"), list(pictures), source and as_stored(source, "bake: source")
    if pictures and (len(pictures) > 1 if check is None else check):
        pictures = check_pictures(mesh, pictures, backend=backend, progress=progress)
    shape = mesh if faces is None else decimate(mesh, faces, progress=progress)
    decimated = shape is not mesh
    if pictures and match:
        pictures = match_pictures(shape, pictures, backend=backend, progress=progress)
    if unwrap or shape.uv is None:
        shape = unwrapping.unwrap(shape, size, progress=progress)
    if decimated:
        shape = with_smooth_normals(shape)

    baker = _Baker(size, margin, backend, progress)
    try:
        if source is None:
            return _bake_own(baker, mesh, shape, pictures, decimated=decimated, occlusion=occlusion)
        return _bake_both(baker, mesh, shape, source, pictures, decimated=decimated, occlusion=occlusion)
    except ValueError as error:
        if not decimated or _ASTRAY not in str(error):
            raise
        too_few = f"faces is {faces}, which is too few to follow the mesh's shape: ask for more (--faces)"
        raise ValueError(f"bake: {too_few}" if source is None else f"{error}; or else {too_few}") from None


def fill_vertex_colors(mesh: Mesh, colors: ArrayLike, seen: ArrayLike) -> NDArray[np.float32]:
    """Returns `colors` [V, 3] where `seen` [V] is true, and elsewhere those colours spread along the surface."""
    flags = np.ascontiguousarray(seen, np.bool_).view(np.uint8)
    return _core.fill_vertex_colors(numpy_route(), mesh.centered()[0].vertices, mesh.faces, colors, flags)
