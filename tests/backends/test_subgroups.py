"""The warp-level sums, run with Khronos's extensions for subgroups and float atomics.

PoCL builds its subgroup functions from barriers, which every thread must reach, so whole kernels cannot run this way.
Threads that part ways are left to the test drivers.
"""

import numpy as np
import pytest

from anyrast import _core
from backends import toolchains
from backends.raw_opencl import run_kernel

EXTENSIONS = "#define ANYRAST_SUBGROUPS\n#define ANYRAST_FLOAT_ATOMICS\n"
KERNEL = """
__kernel void sum_each_run(GLOBAL const u64* keys, GLOBAL real4* values, GLOBAL float* total) {
  real4 value = values[get_global_id(0)];
  const bool is_last = sum_runs(keys[get_global_id(0)], &value, true);
  values[get_global_id(0)] = where4(is_last, value, zero4());
  if (is_last) native_add_real(total, value.x);
}
"""


def sum_runs_in_subgroups(size):
    random, threads = np.random.default_rng(0), 12800
    starts_run = random.random(threads) < np.linspace(0, 1, threads) ** 3
    # A subgroup of 128 is two warps. Mirrored, they take as many steps, and so reach PoCL's barriers together.
    warps = starts_run.reshape(-1, 2, 64)
    warps[:, 1, 1:] = warps[:, 0, :0:-1]
    # Keys are addresses: they may differ in either half.
    keys = np.cumsum(starts_run << random.choice([0, 32], threads), dtype=np.uint64)
    values = np.float32(random.integers(1, 1000, (threads, 4)))
    starts = np.flatnonzero(starts_run | (np.arange(threads) % min(size, 64) == 0))
    expected = np.zeros_like(values)
    expected[np.append(starts[1:], threads) - 1] = np.add.reduceat(values, starts)

    # PoCL makes each group one subgroup.
    source = EXTENSIONS + _core.program_text("prelude/opencl.h", "prelude/gpu_warps.h") + KERNEL
    total = np.zeros(1, np.float32)
    run_kernel(source, "sum_each_run", threads, size, keys, values, total)
    np.testing.assert_array_equal(values, expected)
    np.testing.assert_array_equal(total, [expected[:, 0].sum()])


@pytest.mark.slow
@pytest.mark.parametrize("size", [32, 64, 128])
def test_each_run_is_summed_into_its_last_thread(size):
    drivers = toolchains.TOOLS / "pocl/etc/OpenCL/vendors"
    toolchains.need(drivers.exists(), "PoCL 7: run `make test-slow-python`")
    toolchains.in_new_process(sum_runs_in_subgroups, size, OCL_ICD_VENDORS=drivers)
