"""Every operation, forward and backward, on a card against the CPU, with its time. It needs only NumPy."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import anyrast
from anyrast import _core, backends
from anyrast._arrays import Array

Arrays = dict[str, Array]

# Large enough for the kernel variants that full-size images use.
SIDE = 512
# The mean error over the mean size. Sums differ by their order, and a lookup on a texel's border can go either way.
TOLERANCE = 1e-3
SAME_BITS = ("triangle", "depth")
SECONDS_OF_REPEATS = 0.1


@dataclass
class Card:
    """A back end, on host arrays or, given PyTorch's name for a device, on tensors there."""

    backend: str
    device: str | None = None

    def __str__(self) -> str:
        if self.device is None:
            return f"{backends.describe(self.backend)}, on host arrays: times include the copies"
        import torch

        name = torch.cuda.get_device_name(self.device) if self.device.startswith("cuda") else self.device
        return f"{self.backend} ({name}), on tensors of PyTorch {torch.__version__}"

    def wait(self) -> None:
        if self.device is not None and self.device.startswith("cuda"):
            import torch

            torch.cuda.synchronize(self.device)


@dataclass
class Case:
    """`forward` gives its differentiable result as "value". `backward` gives the gradients of `trained`, in order."""

    name: str
    inputs: Arrays
    forward: Callable[..., Arrays]
    backward: Callable[..., Any] | None = None
    trained: tuple[str, ...] = ()


def _torus(rings: int, distance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clip-space positions, faces and UVs. Nearer than 1.5, it crosses the near plane."""
    u, v = np.meshgrid(np.linspace(0, 1, 2 * rings + 1), np.linspace(0, 1, rings + 1))
    radius = 1 + 0.45 * np.cos(2 * np.pi * v)
    x, y, z = radius * np.cos(2 * np.pi * u), radius * np.sin(2 * np.pi * u), 0.45 * np.sin(2 * np.pi * v)
    w = distance + 0.8 * y + 0.6 * z
    pos = np.stack([1.7 * x + 0.03, 1.7 * (0.6 * y - 0.8 * z), w - 0.2, w], -1)
    corner = (np.arange(rings)[:, None] * (2 * rings + 1) + np.arange(2 * rings)).reshape(-1, 1)
    tri = corner + np.array([0, 1, 2 * rings + 2, 0, 2 * rings + 2, 2 * rings + 1])
    uv = np.stack([u, v], -1)
    return (
        pos.reshape(-1, 4).astype(np.float32),
        tri.reshape(-1, 3).astype(np.int32),
        uv.reshape(-1, 2).astype(np.float32),
    )


def cases() -> Iterator[Case]:
    """Each takes its inputs from the CPU, so that one fault shows in one line."""
    random, size = np.random.default_rng(0), (SIDE, SIDE)
    pos, tri, uv = _torus(50, 3)
    drawn = anyrast.rasterize(pos, tri, size, derivatives=True, backend="cpu")

    def rasterize(**arguments: Any) -> Arrays:
        found = anyrast.rasterize(resolution=size, derivatives=True, **arguments)._asdict()
        return {"value": found.pop("barycentrics"), **found}

    def rasterize_backward(value: Array, **arguments: Any) -> list[Array]:
        return [anyrast.rasterize_backward(fragments=drawn, barycentrics=value, **arguments)]

    def giving_value(operation: Callable[..., Array], **options: Any) -> Callable[..., Arrays]:
        return lambda **arguments: {"value": operation(**arguments, **options)}

    mesh = {"pos": pos, "tri": tri}
    yield Case("rasterize", mesh, rasterize, rasterize_backward, ("pos",))
    yield Case("rasterize, peeled", {**mesh, "behind": drawn.depth}, rasterize)
    for name, rings, distance in [("dense", 250, 3), ("distant", 50, 30), ("clipped", 50, 0.7)]:
        yield Case(f"rasterize, {name}", dict(zip(mesh, _torus(rings, distance), strict=False)), rasterize)

    inputs = {"attr": uv, "fragments": drawn, "tri": tri}
    yield Case("interpolate", inputs, giving_value(anyrast.interpolate), anyrast.interpolate_backward, ("attr",))

    for name, shape, attr, boundary in [
        ("texture", (512, 512, 3), uv, "wrap"),
        ("texture, cube", (6, 64, 64, 3), pos[:, :3] - pos[:, :3].mean(0), "cube"),
    ]:
        at, derivatives = anyrast.interpolate(attr, drawn, tri, derivatives=True, backend="cpu")
        inputs = {"tex": random.random(shape, np.float32), "uv": at, "derivatives": derivatives}
        backward = partial(anyrast.texture_backward, boundary=boundary)
        yield Case(name, inputs, giving_value(anyrast.texture, boundary=boundary), backward, ("tex", "uv"))

    inputs = {"color": random.random((*size, 3), np.float32), "fragments": drawn, **mesh}

    # Few pixels change, and the rest would hide an error in them.
    def antialias(color: Array, **arguments: Any) -> Arrays:
        value = anyrast.antialias(color, **arguments)
        return {"value": value, "change": value - color}

    def edge_gradients_backward(**arguments: Any) -> list[Array]:
        return [anyrast.edge_gradients_backward(**arguments)]

    yield Case("antialias", inputs, antialias, anyrast.antialias_backward, ("color", "pos"))
    yield Case("edge_gradients", inputs, giving_value(anyrast.edge_gradients), edge_gradients_backward, ("pos",))

    # Forward only, as its gradients need PyTorch.
    knot, cameras = anyrast.mesh.knot(), (anyrast.camera.orbit(30, 20, 4), anyrast.camera.perspective(40))

    def render(texture: Array, backend: str, **arrays: Array) -> Arrays:
        model = anyrast.mesh.Mesh(**arrays, materials=(anyrast.mesh.Material(texture=texture, metallic=0.5),))
        return {"value": anyrast.render(model, *cameras, size, backend=backend).color}

    inputs = {name: getattr(knot, name) for name in ("vertices", "faces", "uv", "normals")}
    yield Case("render", {**inputs, "texture": random.random((64, 64, 3), np.float32)}, render)


def _as_job(case: Case, card: Card, upstream: np.ndarray) -> Callable[[], Arrays]:
    """The forward and backward pass, with the inputs already in place."""
    labels = [f"gradient of {name}" for name in case.trained]
    if card.device is None:

        def on_arrays() -> Arrays:
            results = case.forward(**case.inputs, backend=card.backend)
            gradients = case.backward(**case.inputs, value=upstream, backend=card.backend) if case.backward else ()
            return results | dict(zip(labels, gradients, strict=False))

        return on_arrays

    import torch

    def moved(value: Array, trained: bool = False) -> Array:
        if isinstance(value, anyrast.Fragments):
            return anyrast.Fragments(*map(moved, value))
        return torch.tensor(value, device=card.device, requires_grad=trained)

    inputs, weights = {name: moved(value, name in case.trained) for name, value in case.inputs.items()}, moved(upstream)

    def on_tensors() -> Arrays:
        results = case.forward(**inputs, backend=card.backend)
        trained = [inputs[name] for name in case.trained]
        gradients = torch.autograd.grad(results["value"], trained, weights) if trained else ()
        return results | dict(zip(labels, gradients, strict=True))

    return on_tensors


def _timed(job: Callable[[], Arrays], card: Card) -> tuple[Arrays, float, float]:
    """The results, the seconds of the first call, and the median of later ones."""
    seconds: list[float] = []
    while len(seconds) < 2 or sum(seconds[1:]) < SECONDS_OF_REPEATS:
        start = time.perf_counter()
        results = job()
        card.wait()
        seconds.append(time.perf_counter() - start)
    return results, seconds[0], statistics.median(seconds[1:])


def _faults(results: Arrays, expected: Arrays) -> Iterator[str]:
    for name, wanted in expected.items():
        found = results[name] if isinstance(results[name], np.ndarray) else results[name].detach().cpu().numpy()
        if name in SAME_BITS:
            if count := np.count_nonzero(found.view(np.int32) != wanted.view(np.int32)):
                yield f"{name} differs at {count} pixels"
        elif not (error := np.abs(found - wanted).sum() / np.abs(wanted).sum()) <= TOLERANCE:
            yield f"{name} is off by {error:.2%}"


def cards() -> list[Card]:
    """The back end that ANYRAST_BACKEND names, else each that has a usable device."""
    names = [_core.backend_name("auto")]
    if names == ["auto"]:
        names = sorted({found.backend for found in backends.devices() if found.usable} - {"cpu"})
    in_place = None
    if {"cuda", "hip"} & set(names) and importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            in_place = "hip" if torch.version.hip else "cuda"
    return [Card(name, "cuda" if name == in_place else None) for name in names]


def check(card: Card, say: Callable[[str], object]) -> bool:
    """Says one line for each case as it ends, and goes on after a failure. True if all agree with the CPU."""
    say(f"{card}; against {backends.describe('cpu')}, at {SIDE}x{SIDE}")
    say(f"{'':20}{'first call':>12}{'then':>12}{'CPU':>12}")
    passed, cpu = True, Card("cpu")
    for case in cases():
        shape = case.forward(**case.inputs, backend="cpu")["value"].shape
        upstream = np.random.default_rng(1).standard_normal(shape, np.float32)
        expected, _, on_cpu = _timed(_as_job(case, cpu, upstream), cpu)
        try:
            results, first, later = _timed(_as_job(case, card, upstream), card)
            faults = list(_faults(results, expected))
            times = f"{first:10.2f} s{1e3 * later:9.3f} ms{1e3 * on_cpu:9.3f} ms"
        except (RuntimeError, MemoryError) as error:
            faults, times = [str(error) or "out of memory"], ""
        say(f"{case.name:20}{times}  {'FAILED: ' + '; '.join(faults) if faults else 'ok'}")
        passed &= not faults
    for program, entry, problem in _core.kernel_verdicts(card.backend):
        if problem:
            say(f"FAILED its first-use check: {entry} in {program}: {problem}")
            passed = False
    return passed
