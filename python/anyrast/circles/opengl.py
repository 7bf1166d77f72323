"""The renderer as an OpenGL 4.1 fragment shader. The shader and the drawings it reads come from the library."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from anyrast import _core
from anyrast.circles.pictures import Picture, is_opaque

_Result = TypeVar("_Result")

# One triangle that covers the viewport.
_VERTEX_SHADER = """#version 410 core
void main() { gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID & 2) * 2 - 1, 0, 1); }
"""
_DRAWING_PITCH = 1024


class _Device:
    """The context, on a thread of its own: there it stays current, and leaves the caller's own context alone."""

    def __init__(self) -> None:
        try:
            import moderngl
        except ImportError:
            raise _core.BackendError("the opengl back end needs moderngl: pip install moderngl") from None
        self._process = os.getpid()
        self._thread = ThreadPoolExecutor(1, "anyrast-opengl")
        self.run(lambda: self._start(moderngl))

    def _start(self, moderngl: Any) -> None:
        # Unlike GLX, EGL needs no display.
        settings = {"backend": "egl"} if sys.platform == "linux" else {}
        self.context = moderngl.create_context(require=410, standalone=True, **settings)
        self.context.gc_mode = "context_gc"
        self.name = self.context.info["GL_RENDERER"]
        self.program = self.context.program(_VERTEX_SHADER, "#version 410 core\n" + _core.circle_shader())
        self.program["drawing"], self.program["canvas"] = 0, 1
        self.triangle = self.context.vertex_array(self.program, [])

    def run(self, task: Callable[[], _Result]) -> _Result:
        if os.getpid() != self._process:
            raise _core.BackendError("opengl cannot be used in a process that was forked after it started")
        try:
            return self._thread.submit(task).result()
        except Exception as error:  # glcontext raises plain Exceptions.
            raise _core.BackendError(f"the opengl back end failed: {error}") from error

    def texture(self, size: tuple[int, int], words: NDArray[Any] | None) -> Any:
        texture = self.context.texture(size, 1, words, dtype="i4")
        texture.filter = (self.context.NEAREST, self.context.NEAREST)
        return texture

    def check(self) -> None:
        if (error := self.context.error) != "GL_NO_ERROR":
            raise RuntimeError(error)


_starting = threading.Lock()
_started = functools.cache(_Device)


def _device() -> _Device:
    with _starting:
        return _started()


def describe() -> str:
    return f"opengl ({_device().name})"


class Painter:
    def __init__(self, reference: Picture, canvas: Picture, smooth: bool) -> None:
        _core.check_circle_pictures(reference, canvas)
        self._reference = reference
        self._size = reference.shape[1], reference.shape[0]
        self._switches = {"smooth_edges": bool(smooth), "translucent": not is_opaque(canvas)}
        self._device = _device()
        self._device.run(lambda: self._upload(canvas))

    def _upload(self, canvas: Picture) -> None:
        device = self._device
        device.context.gc()
        self._canvas = device.texture(self._size, canvas)
        self._framebuffer = device.context.framebuffer([device.texture(self._size, None)])
        device.check()

    def _draw(self, words: NDArray[np.int32], count: int) -> Picture:
        device = self._device
        rows = np.pad(words, (0, _DRAWING_PITCH - len(words) % _DRAWING_PITCH))
        drawing = device.texture((_DRAWING_PITCH, len(rows) // _DRAWING_PITCH), rows)
        drawing.use(0)
        self._canvas.use(1)
        for name, value in {**self._switches, "count": count}.items():
            device.program[name] = value
        self._framebuffer.use()
        device.triangle.render(vertices=3)
        picture = np.empty_like(self._reference)
        self._framebuffer.read_into(picture, components=1, dtype="i4")
        device.context.gc()
        device.check()
        return picture

    def render(self, params: NDArray[np.float64]) -> Picture:
        words, count = _core.encode_circles(params, *self._size)
        return self._device.run(lambda: self._draw(words, count))

    def cost(self, params: NDArray[np.float64]) -> float:
        # The sum is the CPU's, for no more circles on this canvas.
        return _core.CirclePainter(self._reference, self.render(params), False, "cpu").cost(np.empty(0))

    def costs(self, population: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.array([self.cost(member) for member in population], np.float64)
