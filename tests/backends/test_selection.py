"""Which back end a call uses, and what is said of it."""

import re
import sys
from pathlib import Path

import pytest

import anyrast
from anyrast import _gpu_libraries, backends
from backends import scenes, toolchains
from support.processes import run_command


@pytest.mark.parametrize("setting", ["", " ", "auto", "CPU", " cpu\r\n"])
def test_host_arrays_run_on_the_cpu_by_default(monkeypatch, setting):
    monkeypatch.setenv("ANYRAST_BACKEND", setting)
    assert re.fullmatch(rf"cpu \(\w+, {anyrast.threads()} threads?\)", backends.describe())


def test_the_variable_is_read_at_each_call_and_an_argument_wins(backend, monkeypatch):
    assert backends.describe().startswith(f"{backend} (")
    assert backends.describe("cpu").startswith("cpu (")
    monkeypatch.setenv("ANYRAST_BACKEND", "cpu")
    assert backends.describe().startswith("cpu (")
    assert backends.describe(f" {backend.upper()} ").startswith(f"{backend} (")


def test_an_unknown_name_is_refused_with_the_choices(monkeypatch):
    with pytest.raises(anyrast.ArgumentError, match='backend must be auto, cpu, cuda, hip or opencl, not "metal"'):
        scenes.draw("metal")
    monkeypatch.setenv("ANYRAST_BACKEND", "gpu")
    with pytest.raises(anyrast.ArgumentError, match=r'ANYRAST_BACKEND must be .*"gpu"'):
        scenes.draw()


def test_a_back_end_under_test_is_listed_as_usable(backend):
    device = backends.devices(backend)[0]
    assert (device.backend, device.index, device.problem) == (backend, 0, None)
    assert backends.describe() == f"{backend} ({device.name})"


@pytest.mark.parametrize("place", ["cuda", "hip"])
def test_tensors_are_driven_only_by_their_own_back_end(backend, place):
    assert backends.drives(backend, place, 0) == (backend == place)


def use_the_cpu_and_list_libraries():
    scenes.assert_draws()
    backends.describe()
    print(Path("/proc/self/maps").read_text())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_driver_is_loaded_until_it_is_asked_for():
    libraries = toolchains.in_new_process(use_the_cpu_and_list_libraries)
    assert "_core" in libraries
    assert not re.search("libcuda|nvrtc|amdhip|OpenCL", libraries)


def ask_with_drivers_replaced_by(library, message):
    _gpu_libraries.locate = lambda backend: ([library], [])
    for backend in ("cuda", "hip", "opencl"):
        with pytest.raises(anyrast.BackendError, match=f"(?i){backend} is unusable: .*{message}.*install"):
            scenes.draw(backend)
    with pytest.warns(RuntimeWarning, match=message):
        assert not backends.drives("auto", "cuda", 0)
    listed = [(device.backend, device.index, device.usable) for device in backends.devices()]
    assert listed == [("cpu", 0, True), ("cuda", None, False), ("hip", None, False), ("opencl", None, False)]
    scenes.assert_draws()


@pytest.mark.parametrize(("library", "message"), [("/missing/driver.so", "/missing/driver.so"), ("libm.so.6", "lacks")])
def test_a_missing_or_unsuitable_driver_names_the_cause_and_the_cure(library, message):
    toolchains.in_new_process(ask_with_drivers_replaced_by, library, message)


def interrupt_the_first_use():
    def interrupted(backend):
        raise KeyboardInterrupt

    locate, _gpu_libraries.locate = _gpu_libraries.locate, interrupted
    with pytest.raises(KeyboardInterrupt):
        scenes.draw("opencl")
    _gpu_libraries.locate = locate
    scenes.assert_draws("opencl")


def test_ctrl_c_at_first_use_does_not_count_against_the_back_end():
    toolchains.in_new_process(interrupt_the_first_use, **toolchains.opencl_driver("pocl"))


def test_doctor_lists_every_back_end_with_its_verdict(backend, capsys):
    done = run_command(capsys, "doctor")
    assert done.returncode == 0
    listed = re.findall(r"^(\w+)(?::\d+)? +(?:ok|unusable)", done.stdout, re.MULTILINE)
    assert set(listed) == {"cpu", "cuda", "hip", "opencl"}
    printed = " ".join(done.stdout.split())
    for device in backends.devices():
        assert " ".join((device.problem or f"ok {device.name}").split()) in printed
    assert done.stdout.endswith(f"run on: {backends.describe()}\n")


def test_doctor_fails_if_the_chosen_back_end_is_unusable(capsys, monkeypatch):
    monkeypatch.setenv("ANYRAST_BACKEND", "opencl")
    monkeypatch.setenv("ANYRAST_DEVICE", "no such card")
    done = run_command(capsys, "doctor")
    assert done.returncode == 1
    assert re.search("^cpu +ok", done.stdout, re.MULTILINE)
    assert "opencl" in done.stderr
