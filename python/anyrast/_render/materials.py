"""A mesh's materials as the tables of src/kernels/render/params.h."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from anyrast import _core
from anyrast._arrays import Array, floats_like, has_tensor, module_of, on_host
from anyrast._operations import DECODE_COLORS
from anyrast._render.prepared import Memory
from anyrast._schema import Arguments
from anyrast.mesh import Material, Mesh
from anyrast.ops.maps import ByteMaps, Maps, is_8_bit, is_recorded, pack_maps, small_table

# Bits for the properties, in the order of `Material.maps`.
BASE_COLOR, METALLIC_ROUGHNESS, NORMAL_TILT, OCCLUSION, EMISSION, TRANSMISSION, SHEEN = (1 << bit for bit in range(7))
ALL_PROPERTIES = 2 * SHEEN - 1
_COLORS = BASE_COLOR | EMISSION | SHEEN
ONE_SIDED, CUTOUT, BLENDED, ALPHA, UNLIT = (1 << bit for bit in range(5))
# Images other than the colour show the nearest surface that is at least this opaque.
_HALF_OPAQUE = 0.5

Rows = Sequence[Sequence[Any]]


def _scalars(value: Any, name: str, counts: tuple[int, ...]) -> list[Any]:
    """A factor's numbers, each a float or a tensor without axes."""
    if isinstance(value, float):
        found = [float(value)]
    elif has_tensor([value]):
        found = list(value.reshape(-1).unbind())
    elif isinstance(value, tuple | list):
        found = [float(each) if isinstance(each, float) else _scalars(each, name, (1,))[0] for each in value]
    else:
        found = [float(value)] if isinstance(value, int) else np.asarray(value, float).ravel().tolist()
    if len(found) not in counts:
        wanted = " or ".join([str(count) for count in counts])
        raise _core.ArgumentError(f"render: a material's {name} has {len(found)} numbers, but must have {wanted}")
    return found


def _color(material: Material) -> list[Any]:
    return [*_scalars(material.color, "color", (3, 4)), 1.0][:4]


def _other_factors(material: Material) -> list[Any]:
    names = "metallic", "roughness", "normal_scale", "occlusion_strength", "transmission", "sheen_roughness"
    metallic, roughness, tilt, occlusion, transmission, sheen_roughness = [
        _scalars(getattr(material, name), name, (1,))[0] for name in names
    ]
    return [
        *(0.0, roughness, metallic, 0.0),
        *(tilt, tilt, 1.0, 0.0),
        *(occlusion, 0.0, 0.0, 0.0),
        *(*_scalars(material.emission, "emission", (3,)), 0.0),
        *(transmission, 0.0, 0.0, 0.0),
        *(*_scalars(material.sheen, "sheen", (3,)), sheen_roughness),
    ]


def _table(rows: Rows, like: Array) -> Array:
    """Gradients reach the tensors among the numbers."""
    entries = [entry for row in rows for entry in row]
    places = [place for place, entry in enumerate(entries) if not isinstance(entry, float)]
    table = small_table(np.array([entry if isinstance(entry, float) else 0.0 for entry in entries], np.float32), like)
    if places:
        tensors = module_of(like).stack([floats_like(like, entries[place]) for place in places])
        table = table.index_copy(0, small_table(np.array(places, np.int64), like), tensors)
    return table.reshape(len(rows), -1)


def _factor_table(colors: Rows, others: Rows, like: Array, backend: str | None) -> Array:
    linear = DECODE_COLORS.run(backend, colors=_table(colors, like)).linear
    return module_of(linear).concatenate([linear, _table(others, like)], 1)


@functools.lru_cache(maxsize=64)
def _constant_factors(colors: Rows, others: Rows) -> np.ndarray:
    return _factor_table(colors, others, None, "cpu")


def _has_clear_parts(values: Array, may_wait: bool) -> bool:
    """Whether an alpha among colours [..., 2 or 4] may be below 1."""
    if has_tensor([values]) and (
        values.requires_grad or is_recorded() or not (may_wait or values.device.type == "cpu")
    ):
        return True
    return len(values) > 0 and bool(on_host(values[..., -1].min()) < (255 if is_8_bit(values) else 1))


class Materials:
    """What one call needs of a mesh's materials."""

    def __init__(self, model: Mesh, memory: Memory) -> None:
        self._memory = memory
        self._materials = model.materials or (Material(),)
        self._has_vertex_colors = model.colors is not None
        self._maps = [material.maps() if model.uv is not None else (None,) * 7 for material in self._materials]
        self._colors = [_color(material) for material in self._materials]
        self._factors = [_other_factors(material) for material in self._materials]
        self._tensors = [each for row in (*self._colors, *self._factors) for each in row if not isinstance(each, float)]
        self._flags = self._find_flags(model.colors)
        self.mapped = sum([1 << bit for bit in range(7) if any(maps[bit] is not None for maps in self._maps)])
        self.is_blended = any(flags & BLENDED for flags in self._flags)
        self.has_cutouts = any(flags & (CUTOUT | ALPHA) for flags in self._flags)

    def arrays(self) -> list[Any]:
        """All that may be a tensor."""
        pictures = [each.texture for maps in self._maps for each in maps if each is not None]
        return [*pictures, *self._tensors]

    def _clear(self, name: str, sources: list[Array]) -> list[bool]:
        if all(each is None for each in sources):
            return [False] * len(sources)

        def search() -> list[bool]:
            if has_tensor(sources) and is_recorded():
                return [each is not None for each in sources]
            distinct = {id(each): each for each in sources if each is not None}
            found = {key: _has_clear_parts(each, self._memory.lasts) for key, each in distinct.items()}
            return [found.get(id(each), False) for each in sources]

        return self._memory.get(name, sources, search)

    def _find_flags(self, vertex_colors: Array) -> list[int]:
        counts = [material.alpha_cutoff != 0 for material in self._materials]
        pictures = [
            maps[0].texture if counted and maps[0] is not None and _has_alpha(maps[0].texture, 3) else None
            for maps, counted in zip(self._maps, counts, strict=True)
        ]
        in_pictures = self._clear("clear pictures", pictures)
        counted = any(counts) and _has_alpha(vertex_colors, 2)
        (in_vertices,) = self._clear("clear vertices", [vertex_colors if counted else None])
        all_flags = []
        for material, color, in_picture in zip(self._materials, self._colors, in_pictures, strict=True):
            flags = (0 if material.double_sided else ONE_SIDED) | (UNLIT if material.unlit else 0)
            is_clear = in_picture or in_vertices or not isinstance(color[3], float) or color[3] < 1
            if material.alpha_cutoff is None:
                flags |= BLENDED | ALPHA if is_clear else 0
            elif material.alpha_cutoff > (0 if is_clear else 1):
                flags |= CUTOUT
            (transmission,) = _scalars(material.transmission, "transmission", (1,))
            all_flags.append(flags | (BLENDED if not isinstance(transmission, float) or transmission > 0 else 0))
        return all_flags

    def is_filtered(self, mips: bool) -> bool:
        """Whether one lookup of each map stands for a whole pixel."""
        return all(mips and not each.pixelated for maps in self._maps for each in maps if each is not None)

    def shows_texels_as_stored(self) -> bool:
        """Whether each unlit colour is a float of a texture and no more."""
        return not (self._has_vertex_colors or self.is_blended) and all(
            maps[0] is not None
            and not is_8_bit(maps[0].texture)
            and all(isinstance(entry, float) and entry == 1 for entry in color[:3])
            for maps, color in zip(self._maps, self._colors, strict=True)
        )

    def factors(self, like: Array, backend: str | None) -> Array:
        if self._tensors or (has_tensor([like]) and is_recorded()):
            return _factor_table(self._colors, self._factors, like, backend)
        return small_table(_constant_factors(tuple(map(tuple, self._colors)), tuple(map(tuple, self._factors))), like)

    def _wanted_maps(self, properties: int) -> tuple[Maps, list[list[int]]]:
        """The maps of these properties, and each material's indices among them."""
        wanted: list[Any] = []
        indices = []
        for maps in self._maps:
            row = []
            for bit, each in enumerate(maps):
                row.append(len(wanted) if each is not None and properties & 1 << bit else -1)
                wanted += [(each, bool(_COLORS & 1 << bit))] if row[-1] >= 0 else []
            indices.append(row)
        return wanted, indices

    def maps(self, properties: int, mips: bool, like: Array, backend: str | None) -> Arguments:
        wanted, _ = self._wanted_maps(properties)
        sources: Sequence[object] = [each.texture if is_8_bit(each.texture) else None for each, _ in wanted]
        roles = tuple([is_color for _, is_color in wanted])
        kept = self._memory.get(("bytes", roles, mips), sources, lambda: ByteMaps(wanted, mips, backend))
        return pack_maps(wanted, mips, backend, like=like, kept=kept)

    def table(self, properties: int, like: Array, *, blends: bool) -> Arguments:
        """With the maps of `properties`. Unless it `blends`, each face is either opaque or not there."""
        rows, cutoffs, used = [], [], 0
        for material, indices, own in zip(self._materials, self._wanted_maps(properties)[1], self._flags, strict=True):
            flags = own if blends else own & ~(BLENDED | ALPHA) | (CUTOUT if own & ALPHA else 0)
            rows.append([*indices, flags])
            cutoffs.append([_HALF_OPAQUE if material.alpha_cutoff is None else material.alpha_cutoff])
            used |= flags
        words = np.concatenate([np.array(rows, np.int32), np.array(cutoffs, np.float32).view(np.int32)], 1)
        return {"materials": small_table(words, like), "used_flags": used}


def _has_alpha(colors: Array, axes: int) -> bool:
    shape: Sequence[int] = getattr(colors, "shape", [])
    return len(shape) == axes and shape[-1] in (2, 4)
