"""The opencl back end on three implementations of OpenCL."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import anyrast
from anyrast import backends
from anyrast._operations import PAINT
from backends import scenes, toolchains


def draw_from_many_threads():
    sizes = [(20 + i % 5, 28 + i % 7) for i in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda size: scenes.assert_draws("opencl", size), sizes))


def test_threads_share_the_device_from_its_first_use():
    toolchains.in_new_process(draw_from_many_threads, **toolchains.opencl_driver("pocl"))


def paint_large_then_small():
    for side in 512, 8:
        image = PAINT.run("opencl", values=[[3.0], [5.0]], triangle=np.zeros((1, side, side), np.int32)).image
        assert (image == 3).all()


def test_a_generic_kernel_is_checked_after_its_variant_has_passed(tmp_path):
    toolchains.in_new_process(paint_large_then_small, ANYRAST_CACHE_DIR=tmp_path, **toolchains.opencl_driver("pocl"))


def fork_before_and_after_use():
    toolchains.in_forked_child(lambda: scenes.assert_draws("opencl"))
    scenes.assert_forked_child_is_refused("opencl")


def test_a_child_may_use_it_only_if_forked_before_the_parent_did():
    toolchains.in_new_process(fork_before_and_after_use, **toolchains.opencl_driver("pocl"))


def assert_unusable(message):
    with pytest.raises(anyrast.BackendError, match=message):
        scenes.draw("opencl")
    assert not any(device.usable for device in backends.devices("opencl"))
    scenes.assert_draws("auto")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"OCL_ICD_VENDORS": "/missing.icd"}, "no OpenCL driver reports a device.*Install"),
        ({"POCL_MAX_WORK_GROUP_SIZE": 128}, "cannot run groups of 256 threads"),
        ({"POCL_EXTRA_BUILD_FLAGS": "-DParamBytes=1"}, "(?s)kernels.h did not compile for .*error: "),
    ],
    ids=["no driver", "small groups", "failed compile"],
)
def test_an_unusable_device_says_why(fault, message):
    toolchains.in_new_process(assert_unusable, message, **toolchains.opencl_driver("pocl") | fault)


def draw_too_much():
    with pytest.raises(anyrast.BackendError, match=r"an array of \d+ bytes is too large for"):
        scenes.draw("opencl", (8192, 8192))
    scenes.assert_draws("opencl")


def test_an_array_too_large_for_the_device_is_refused():
    toolchains.in_new_process(draw_too_much, POCL_MEMORY_LIMIT=1, **toolchains.opencl_driver("pocl"))


def run_every_operation():
    scenes.assert_all_match_the_cpu("opencl", scenes.SEPARATE_OPERATIONS)
    scenes.assert_draws_a_circle(scenes.circle_renderer("opencl"))


def render():
    scenes.assert_all_match_the_cpu("opencl", [scenes.unlit_render, scenes.lit_render, scenes.antialiased_render])


def prefilter():
    scenes.assert_all_match_the_cpu("opencl", [scenes.prefiltering])


@pytest.mark.slow
@pytest.mark.parametrize("job", [run_every_operation, render, prefilter])
def test_rusticl_runs_without_wide_atomics_and_from_the_cache(job, tmp_path):
    environment = toolchains.opencl_driver("rusticl") | {"ANYRAST_CACHE_DIR": tmp_path}
    toolchains.in_new_process(job, **environment)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert written
    toolchains.in_new_process(job, **environment)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == written


@pytest.mark.slow
@pytest.mark.parametrize("job", [run_every_operation, render])
def test_oclgrind_finds_no_race_and_no_stray_access(job, tmp_path):
    """Not in prefiltering, whose first-use check alone takes this interpreter minutes."""
    driver = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    toolchains.need(driver.exists(), "Oclgrind")
    log = tmp_path / "log"
    checks = {"OCLGRIND_DATA_RACES": 1, "OCLGRIND_CHECK_API": 1, "OCLGRIND_LOG": log}
    # Inlining a function that returns a struct leaves an LLVM intrinsic that Oclgrind 21.10 does not know.
    checks["OCLGRIND_BUILD_OPTIONS"] = "-Dalways_inline=noinline"
    toolchains.in_new_process(job, OCL_ICD_VENDORS=driver, ANYRAST_CACHE_DIR=tmp_path, **checks)
    assert log.read_text() == ""
