"""A machine that runs short, a user who interrupts, a process that forks: each in a process of its own."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import anyrast
from anyrast import files, mesh
from backends.toolchains import in_forked_child, in_new_process
from support.mesh_files import write_obj
from support.processes import PACKAGE_ROOT, run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork and resource limits")

POS = np.array([[-0.9, -0.8, 0, 1], [0.8, -0.7, 0.5, 1], [0.1, 1.7, 0, 2]], np.float32)
TRI = np.array([[0, 1, 2]], np.int32)
TEX = np.random.default_rng(0).random((8, 8, 3), np.float32)


def step(side):
    """Every operation, forward and backward."""
    fragments = anyrast.rasterize(POS, TRI, (side, side), derivatives=True)
    uv = anyrast.interpolate(POS[:, :2], fragments, TRI, derivatives=True)
    color = anyrast.texture(TEX, *uv)
    return [
        anyrast.antialias(color, fragments, POS, TRI),
        *anyrast.antialias_backward(color, fragments, POS, TRI, value=color),
        anyrast.edge_gradients_backward(color, fragments, POS, TRI, value=color),
    ]


def assert_step_gives(expected):
    for found, wanted in zip(step(len(expected[0])), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def on_cpu(function, *arguments):
    in_new_process(function, *arguments, ANYRAST_BACKEND="cpu", ANYRAST_THREADS=4, OPENBLAS_NUM_THREADS=1)


def memory_in_use(kind):
    pages = Path("/proc/self/statm").read_text().split()[["mapped", "resident"].index(kind)]
    return int(pages) * os.sysconf("SC_PAGESIZE")


def run_out_of_memory():
    import resource

    anyrast.set_threads(1)
    expected = step(400)
    anyrast.set_threads(4)  # The pool, too, must cope when it cannot start its threads.
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    outcomes = set()
    for megabytes in range(0, 120, 2):
        anyrast.release_cached_memory()
        resource.setrlimit(resource.RLIMIT_AS, (memory_in_use("mapped") + (megabytes << 20), unlimited[1]))
        try:
            assert_step_gives(expected)
            outcomes.add("right")
        except MemoryError:
            outcomes.add("refused")
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    assert outcomes == {"right", "refused"}
    assert_step_gives(expected)


def test_without_memory_a_call_raises_and_the_next_is_right():
    on_cpu(run_out_of_memory)


def fork_while_another_thread_draws():
    expected, done = step(200), threading.Event()

    def draw():
        while not done.is_set():
            step(200)

    def check_in_child():
        signal.alarm(60)
        assert_step_gives(expected)

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    for _ in range(10):
        in_forked_child(check_in_child)
    done.set()
    drawing.join()
    assert_step_gives(expected)


def test_a_child_forked_in_the_middle_of_a_call_draws():
    on_cpu(fork_while_another_thread_draws)


def interrupt_a_loop():
    expected = step(200)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for delay in np.linspace(0.001, 0.02, 10):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            while True:
                step(200)
        assert_step_gives(expected)


def test_calls_after_ctrl_c_are_right():
    on_cpu(interrupt_a_loop)


def call_often(use_torch):
    pos, attr, tri = POS, POS.copy(), TRI
    if use_torch:
        import torch

        pos, attr, tri = torch.tensor(pos, requires_grad=True), torch.tensor(attr), torch.tensor(tri)

    def five_calls():
        fragments = anyrast.rasterize(pos, tri, (4, 4))
        color = anyrast.antialias(anyrast.interpolate(attr, fragments, tri), fragments, pos, tri)
        color = anyrast.texture(color, color[..., :2])
        if use_torch:
            color.sum().backward()
        with pytest.raises(anyrast.ArgumentError):
            anyrast.rasterize(pos, tri + 1, (4, 4))

    for _ in range(2000):
        five_calls()
    before = memory_in_use("resident"), sys.getrefcount(pos), sys.getrefcount(tri)
    for _ in range(20_000):
        five_calls()
    assert memory_in_use("resident") - before[0] < 300_000  # The smallest allocation, once a round, would be more.
    assert (sys.getrefcount(pos), sys.getrefcount(tri)) == before[1:]


@pytest.mark.parametrize("use_torch", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_100_000_calls_leak_nothing(use_torch):
    on_cpu(call_often, use_torch)


def calls_past_the_limits(view):
    """`view(value, *shape)` gives an array that takes no memory until it is copied."""
    fragments, color, uv = anyrast.rasterize(POS, TRI, (64, 64)), np.zeros((64, 64, 1)), view(0.0, 4096, 4096, 2)
    many_vertices, too_many_faces, tex = view(0.0, 2**28, 4), view(0, 2**29 + 1, 3), view(0.0, 4096, 4096, 3)
    wide_tex, too_many_uv = view(0.0, 64, 2**20 + 1, 3), view(0.0, 2**16, 2**15, 2)
    return [
        lambda: anyrast.rasterize(many_vertices, TRI, (40_000, 40_000)),
        lambda: anyrast.rasterize(many_vertices, too_many_faces, (4, 4)),
        lambda: anyrast.rasterize(view(0.0, 3, 4), np.broadcast_to(0, (2**29 + 1, 3)), (4, 4)),
        lambda: anyrast.rasterize(POS, TRI, (4, 4), ranges=view(0, 2**24 + 1, 2)),
        lambda: anyrast.interpolate(view(0.0, 2**10, 2**16 + 1), fragments, TRI),
        lambda: anyrast.interpolate(POS, anyrast.Fragments(view(0, 2**30, 2**30 - 1), uv), TRI),
        lambda: anyrast.build_mips(wide_tex),
        lambda: anyrast.texture(tex, too_many_uv, bias=too_many_uv[..., 0]),
        lambda: anyrast.texture(wide_tex, uv[:1, :1], bias=[[0.0]], mips=[view(0.0, 32, 2**19, 3)]),
        lambda: anyrast.topology(too_many_faces),
        lambda: anyrast.validate(too_many_faces, 3),
        lambda: anyrast.antialias(color, fragments, many_vertices, too_many_faces),
        lambda: anyrast.edge_gradients(color, fragments, view(0.0, 2**31, 4), TRI),
        lambda: anyrast.rasterize_backward(many_vertices, too_many_faces, fragments),
        lambda: anyrast.texture_backward(tex, too_many_uv, value=uv),
    ]


def go_past_the_limits(use_torch):
    import resource

    calls = calls_past_the_limits(lambda value, *shape: np.broadcast_to(value, shape))
    if use_torch:
        import torch

        from anyrast.compat import custom_rasterizer
        from anyrast.compat.nvdiffrast import torch as dr

        def view(value, *shape):
            return torch.tensor(value, requires_grad=isinstance(value, float)).expand(shape)

        image = view(0.0, 1, 2**16, 2**15, 4)
        calls = [
            *calls_past_the_limits(view),
            lambda: dr.interpolate(view(0.0, 2**31, 4), image, view(0, 1, 3), image, [0, 1]),
            lambda: dr.texture(view(0.0, 1, 4096, 4096, 3), image[..., :2], image),
            lambda: custom_rasterizer.interpolate(view(0.0, 1, 3, 3), image[0, ..., 3], image[0, ..., :3], TRI),
        ]
    resource.setrlimit(resource.RLIMIT_AS, (memory_in_use("mapped") + (4 << 20),) * 2)
    for call in calls:
        with pytest.raises(anyrast.ArgumentError, match="over the limit"):
            call()


@pytest.mark.parametrize("use_torch", [False, True])
def test_a_call_past_a_limit_is_refused_before_it_takes_memory(use_torch):
    on_cpu(go_past_the_limits, use_torch)


@pytest.fixture
def knot(tmp_path):
    write_obj(tmp_path / "knot.obj", mesh.knot(64, 8))
    return tmp_path / "knot.obj"


def limit_files_to_2_kb():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))


def test_a_full_disk_keeps_the_old_picture(knot):
    picture = knot.with_suffix(".png")
    picture.write_bytes(b"old")
    command = "-B", "-m", "anyrast", "render", knot, "-o", picture, "--size", 256, "--backend", "cpu"
    done = run_python(*command, preexec_fn=limit_files_to_2_kb)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and f"{picture}: File too large" in done.stderr
    assert picture.read_bytes() == b"old"
    assert set(knot.parent.iterdir()) == {knot, picture}


def test_ctrl_c_leaves_only_whole_pictures(knot):
    folder = knot.with_name("views")
    command = [sys.executable, "-m", "anyrast", "render", knot, "-o", folder, "--views", "999", "--backend", "cpu"]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": str(PACKAGE_ROOT)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(folder.rglob("*.png")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    for path in folder.rglob("*.*"):
        assert files.read_image(path).shape[:2] == (1024, 1024)
