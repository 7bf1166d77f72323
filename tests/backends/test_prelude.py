"""The limits of the kernel language that no operation reaches yet."""

import numpy as np

from anyrast import _core
from backends import toolchains
from backends.raw_opencl import run_kernel

LARGEST = """
#define MOST_POINTERS 56
typedef struct { GLOBAL float* arrays[55]; } Arrays;
typedef struct { Arrays nested; GLOBAL float* last; Grid grid; float values[120]; } Largest;

DEVICE void add_with_one_slot(const Largest* p, Lanes lanes, Sums* sums) {
  const real4 value = make4(p->values[0], p->values[1], p->values[2], p->values[119]);
  scatter_add(sums, SUM_SLOTS - 1, p->last, 0, 4, 1, 0, value, true);
  scatter_add(sums, SUM_SLOTS - 1, p->last, 0, 4, 4, 0, value, true);
  scatter_add(sums, SUM_SLOTS - 1, p->last, 0, 4, 2, 0, value, true);
  if (lanes.column & 1) scatter_add(sums, SUM_SLOTS - 1, p->nested.arrays[54], 0, 2, 2, 1, value, true);
}
LANE_KERNEL(largest, Largest, add_with_one_slot)
"""


def run_the_largest_kernel():
    arrays = [np.zeros(4, np.float32) for _ in range(56)]
    grid = np.int32([32, 8, 1, 1, 256, 0, 0, 0])
    values = grid.tobytes() + np.arange(1, 121, dtype=np.float32).tobytes()
    source = _core.program_text("prelude/opencl.h", "prelude/params.h") + LARGEST
    run_kernel(source, "largest", 256, 256, values, *arrays)
    np.testing.assert_array_equal(arrays[55], np.multiply(256, [3 * 1, 2 * 2, 3, 120]))
    np.testing.assert_array_equal(arrays[54], np.multiply(128, [0, 0, 1, 2]))


def test_the_largest_parameters_arrive_and_calls_may_share_a_slot():
    toolchains.in_new_process(run_the_largest_kernel, **toolchains.opencl_driver("pocl"))
