"""Where a device's tensors are processed: in place if a back end can drive it, else on the host and back."""

import functools
import logging

import torch
from torch import Tensor
from torch.utils.data._utils import worker

from anyrast import _core, backends
from anyrast._options import INT32_MAX, INT32_MIN
from anyrast._routes import check_kind, check_shapes, is_large, narrowed_copy
from anyrast._schema import OWN, Arguments, Dialect, Schema
from anyrast._threads import follow_data_loader
from anyrast._torch.tracing import is_compiling

TYPES = {"float32": torch.float32, "int32": torch.int32, "uint8": torch.uint8}
log = logging.getLogger("anyrast")


def as_tensors(schema: Schema, arguments: Arguments) -> Arguments:
    """NumPy arrays and lists join the call's tensors on their device."""
    given = [name for name in schema.inputs if arguments.get(name) is not None]
    others = [name for name in given if not isinstance(arguments[name], Tensor)]
    device = next((arguments[name].device for name in given if name not in (*others, *schema.host_inputs)), "cpu")
    if not is_compiling() and any(is_large(arguments[name]) for name in others):
        check_shapes(schema, arguments)

    def converted(name: str) -> Tensor:
        home, label = "cpu" if name in schema.host_inputs else device, f"{schema.name}: {name}"
        if is_compiling():
            return torch.as_tensor(arguments[name], device=home)
        return torch.from_numpy(narrowed_copy(arguments[name], label)).to(home)

    return {**arguments, **{name: converted(name) for name in others}}


def adopt_tensor(
    device: torch.device, memory: torch.device, value: Tensor, wanted: str, label: str, on_host: bool
) -> Tensor:
    if not on_host and value.device != device:
        raise _core.ArgumentError(f"{label} is on {value.device}, but the other tensors are on {device}")
    if value.layout != torch.strided or value.is_nested:
        raise _core.ArgumentError(f"{label} must be a dense tensor, not a sparse or nested one")
    if value.numel() > 0:
        is_float = value.is_floating_point()
        check_kind(
            label, wanted, value.dtype, is_float, not (is_float or value.is_complex() or value.dtype == torch.bool)
        )
    value = value.detach().to("cpu" if on_host else memory)
    if wanted == "int32" and value.element_size() >= 4 and value.dtype != torch.int32:
        value = value.long().clamp(INT32_MIN, INT32_MAX)
    return torch.empty(value.shape, dtype=TYPES[wanted], device=value.device).copy_(value)


def memory_kind(device: torch.device) -> str | None:
    """The back end whose memory this is, if any. PyTorch's ROCm builds call their devices cuda too."""
    if device.type != "cuda":
        return None
    return "hip" if torch.version.hip else "cuda"


def _route_in_place(dialect: Dialect, backend: str, device: torch.device, kind: str) -> _core.Route:
    route = _core.Route(
        backend, dialect.convention, functools.partial(adopt_tensor, device, device), kind, device.index
    )
    route.device = device
    route.allocators = tuple(torch.empty(0, dtype=dtype, device=device).new_empty for dtype in TYPES.values())
    route.stream = functools.partial(torch._C._cuda_getCurrentRawStream, device.index)
    route.renewed = functools.partial(_renewed_route, dialect, backend, device)
    return route


def _renewed_route(dialect: Dialect, backend: str, device: torch.device) -> _core.Route:
    device_route.cache_clear()
    return device_route(dialect, backend, device)


def _route_on_host(dialect: Dialect, backend: str, device: torch.device) -> _core.Route:
    route = _core.Route(backend, dialect.convention, functools.partial(adopt_tensor, device, torch.device("cpu")))
    if device.type == "cpu":
        route.device, route.deliver = device, torch._C._from_dlpack
    else:
        route.deliver = lambda capsule: torch._C._from_dlpack(capsule).to(device)
    return route


@functools.cache
def device_route(dialect: Dialect, backend: str, device: torch.device) -> _core.Route:
    kind = memory_kind(device)
    if kind is not None and backends.drives(backend, kind, device.index):
        route, served_by = _route_in_place(dialect, backend, device, kind), kind
    else:
        route, served_by = _route_on_host(dialect, backend, device), backends.describe(backend)
    route.tensor_type, route.types = Tensor, tuple(TYPES.values())
    route.repeatable = torch._C._get_deterministic_algorithms
    if dialect is not OWN:
        log.info("anyrast stands in for %s: tensors on %s run on %s", dialect.name, device, served_by)
    return route


def tensor_route(dialect: Dialect, backend: str, tensor: Tensor | None) -> _core.Route:
    """The first argument of an engine function that is given tensors on this one's device."""
    if worker._worker_info is not None:
        follow_data_loader()
    return device_route(dialect, _core.backend_name(backend), torch.device("cpu") if tensor is None else tensor.device)
