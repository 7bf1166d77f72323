"""The warp-level sums, run as OpenCL subgroups.

PoCL builds its subgroup functions from barriers, which every thread must reach, so whole kernels cannot run this way.
Threads that part ways are left to the test drivers.
"""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from anyrast import _core
from backends import toolchains

WARPS = """
#define ANYRAST_WARPS
#define WarpBits ulong
#define warp_position() (int)get_sub_group_local_id()
#define warp_vote(active, vote) as_ulong(sub_group_ballot(vote).xy)
#define active_threads() warp_vote(0, 1)
#define from_earlier_thread(active, value, distance) \\
  sub_group_shuffle(value, warp_position() - (warp_position() < distance ? 0 : distance))
"""
KERNEL = """
__kernel void sum_each_run(GLOBAL const u64* keys, GLOBAL real4* values) {
  real4 value = values[get_global_id(0)];
  const bool is_last = sum_runs(keys[get_global_id(0)], &value);
  values[get_global_id(0)] = where4(is_last, value, zero4());
}
"""
ALL_DEVICES, USE_HOST_MEMORY = c_uint64(0xFFFFFFFF), c_uint64(8)


def run_kernel(source, name, group_size, *arrays):
    """One thread for each row of the arrays, which are changed in place."""
    cl = ctypes.CDLL("libOpenCL.so.1")

    def create(function, *arguments):
        function.restype, status = c_void_p, ctypes.c_int()
        handle = function(*arguments, byref(status))
        assert status.value == 0, function.__name__
        return c_void_p(handle)

    def call(function, *arguments):
        assert function(*arguments) == 0, function.__name__

    platform, device = c_void_p(), c_void_p()
    call(cl.clGetPlatformIDs, 1, byref(platform), None)
    call(cl.clGetDeviceIDs, platform, ALL_DEVICES, 1, byref(device), None)
    context = create(cl.clCreateContext, None, 1, byref(device), None, None)
    queue = create(cl.clCreateCommandQueue, context, device, c_uint64(0))
    program = create(cl.clCreateProgramWithSource, context, 1, byref(c_char_p(source.encode())), None)
    call(cl.clBuildProgram, program, 0, None, b"-cl-std=CL3.0", None, None)
    kernel = create(cl.clCreateKernel, program, name.encode())
    for index, array in enumerate(arrays):
        buffer = create(cl.clCreateBuffer, context, USE_HOST_MEMORY, c_size_t(array.nbytes), array.ctypes)
        call(cl.clSetKernelArg, kernel, index, c_size_t(ctypes.sizeof(buffer)), byref(buffer))
    sizes = byref(c_size_t(len(arrays[0]))), byref(c_size_t(group_size))
    call(cl.clEnqueueNDRangeKernel, queue, kernel, 1, None, *sizes, 0, None, None)
    call(cl.clFinish, queue)


def sum_runs_in_subgroups(size):
    random, threads = np.random.default_rng(0), 400 * size
    starts_run = random.random(threads) < np.linspace(0, 1, threads) ** 3
    # Keys are addresses: they may differ in either half.
    keys = np.cumsum(starts_run << random.choice([0, 32], threads), dtype=np.uint64)
    values = np.float32(random.integers(1, 1000, (threads, 4)))
    starts = np.flatnonzero(starts_run | (np.arange(threads) % size == 0))
    expected = np.zeros_like(values)
    expected[np.append(starts[1:], threads) - 1] = np.add.reduceat(values, starts)

    # PoCL makes each group one subgroup.
    source = WARPS + _core.program_text("prelude/opencl.h", "prelude/gpu_warps.h") + KERNEL
    run_kernel(source, "sum_each_run", size, keys, values)
    np.testing.assert_array_equal(values, expected)


@pytest.mark.slow
@pytest.mark.parametrize("size", [32, 64])
def test_each_run_is_summed_into_its_last_thread(size):
    drivers = toolchains.TOOLS / "pocl/etc/OpenCL/vendors"
    toolchains.need(drivers.exists(), "PoCL 7: run `make test-slow-python`")
    toolchains.in_new_process(sum_runs_in_subgroups, size, OCL_ICD_VENDORS=drivers)
