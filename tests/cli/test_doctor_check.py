"""`anyrast doctor --check`."""

import re
import sys

import numpy as np
import pytest

import anyrast
from anyrast import _card_check
from anyrast.cli.doctor import without_private_paths
from support.processes import run_command

OPERATIONS = "rasterize", "interpolate", "texture", "antialias", "edge_gradients", "render"


@pytest.fixture(autouse=True)
def small_and_brief(monkeypatch):
    monkeypatch.setattr(_card_check, "SIDE", 96)
    monkeypatch.setattr(_card_check, "SECONDS_OF_REPEATS", 0)


def test_every_operation_is_timed_and_agrees(backend, capsys):
    done = run_command(capsys, "doctor", "--check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"^(\w+).* s .* ms .* ms  ok$", done.stdout, re.MULTILINE)) == set(OPERATIONS)
    assert str(anyrast.backends.cache_folder()) not in done.stdout


def test_tensors_agree_too(backend, device):
    lines = []
    assert _card_check.check(_card_check.Card(backend, device.type), lines.append), lines


def test_each_fault_is_named_and_stops_nothing(monkeypatch, capsys):
    """The card is the CPU under another spelling."""
    rasterize, texture_backward, interpolate = anyrast.rasterize, anyrast.texture_backward, anyrast.interpolate

    def one_bit_off(*arguments, backend, **options):
        found = rasterize(*arguments, backend=backend, **options)
        found.depth.view(np.int32)[0, :3] ^= backend == "CPU"
        return found

    def too_steep(*, value, backend, **options):
        return texture_backward(value=value * np.float32(1.01 if backend == "CPU" else 1), backend=backend, **options)

    def lost(*arguments, backend, **options):
        if backend == "CPU":
            raise anyrast.BackendError(f"{sys.prefix}/driver lost the card")
        return interpolate(*arguments, backend=backend, **options)

    for name, fault in [("rasterize", one_bit_off), ("texture_backward", too_steep), ("interpolate", lost)]:
        monkeypatch.setattr(anyrast, name, fault)
    monkeypatch.setattr(sys, "prefix", "/work/alice")
    monkeypatch.setattr(_card_check, "cards", lambda: [_card_check.Card("CPU")])
    done = run_command(capsys, "doctor", "--check")
    assert done.returncode == 1
    for line in [
        "rasterize .*FAILED: depth differs at 3 pixels",
        "interpolate .*FAILED: <python>/driver lost the card",
        "texture .*FAILED: gradient of tex is off by 1.00%",
        "edge_gradients .*ok",
    ]:
        assert re.search(f"^{line}", done.stdout, re.MULTILINE), done.stdout


def test_without_a_card_nothing_passes(monkeypatch, capsys):
    monkeypatch.setattr(_card_check, "cards", list)
    done = run_command(capsys, "doctor", "--check")
    assert done.returncode == 1 and "no usable card" in done.stderr


def test_the_report_names_no_user(monkeypatch):
    for name, value in {"HOME": "/home/al", "USERPROFILE": "/home/al", "USER": "al"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "prefix", "/home/al/secret/venv")
    text = r"/home/al/secret/venv/lib/nvrtc.so, /home/al/rocm, /scratch/al/x, C:\Users\al\y and /opt/also"
    expected = r"<python>/lib/nvrtc.so, ~/rocm, /scratch/<user>/x, C:\Users\<user>\y and /opt/also"
    assert without_private_paths(text) == expected
