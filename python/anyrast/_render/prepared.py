"""Meshes that remember what `render` derives from them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from anyrast._arrays import Array, has_tensor, module_of
from anyrast._routes import narrowed_copy
from anyrast.mesh import Mesh
from anyrast.ops.maps import is_recorded

Value = TypeVar("Value")


class Memory:
    """The latest value under each name, with the objects that it was made of. Unless it `lasts`, it holds nothing."""

    def __init__(self, *, lasts: bool) -> None:
        self.lasts = lasts
        self._entries: dict[Hashable, tuple[Sequence[object], Any]] = {}

    def get(self, name: Hashable, sources: Sequence[object], make: Callable[[], Value]) -> Value:
        if name in self._entries:
            known, value = self._entries[name]
            if len(known) == len(sources) and all(old is new for old, new in zip(known, sources, strict=True)):
                return value
        value = make()
        if self.lasts and not (has_tensor(sources) and is_recorded()):
            self._entries[name] = sources, value
        return value

    def placed(self, name: str, array: Array, like: Array) -> Array:
        """`array` as a tensor on the device of `like`, if that is one."""
        if array is None or not has_tensor([like]) or has_tensor([array]):
            return array
        torch = module_of(like)
        if is_recorded():
            return torch.as_tensor(array, device=like.device)

        def make() -> Array:
            with torch.inference_mode(False):
                return torch.from_numpy(narrowed_copy(array, f"render: {name}")).to(like.device)

        return self.get((name, like.device), [array], make)


@dataclass(frozen=True, eq=False, repr=False)
class PreparedMesh(Mesh):
    memory: Memory = field(default_factory=lambda: Memory(lasts=True))


def prepare(model: Mesh) -> Mesh:
    """Returns the same mesh, with a memory for the work that `render` would otherwise repeat in each call.

    That work is the mips of 8-bit textures, the search for see-through texels, normals and tangents, and copying NumPy
    arrays to a GPU. Do not edit the mesh's NumPy arrays or its constant textures and colours in place afterwards.
    Tensors that take gradients are read anew in each call, and `dataclasses.replace` keeps what still holds.
    """
    if isinstance(model, PreparedMesh):
        return model
    return PreparedMesh(**{each.name: getattr(model, each.name) for each in fields(Mesh)})


def memory_of(model: Mesh) -> Memory:
    return model.memory if isinstance(model, PreparedMesh) else Memory(lasts=False)
