// What the search for outlines adds to the lane language.
#pragma once

KERNELS_BEGIN

#ifdef ANYRAST_GPU

// Returns what was there. The sum wraps.
DEVICE int atomic_add_word(GLOBAL int* at, int value) { return (int)atomic_add_u32((GLOBAL u32*)at, (u32)value); }

// Gives each live lane the next number of a counter.
DEVICE i32 take_numbers(GLOBAL int* counter, mask live) { return live ? atomic_add_word(counter, 1) : 0; }

// A word that other threads may be raising. OpenCL 1.2 has no atomic load, and defines no other read of such a word.
#ifdef __OPENCL_VERSION__
DEVICE int glance_at(GLOBAL int* at) { return atomic_or(at, 0); }
#else
DEVICE int glance_at(GLOBAL int* at) { return *(volatile GLOBAL int*)at; }
#endif

// For a way out that pays on a GPU, while a CPU would often mispredict it.
DEVICE bool is_idle_thread(mask live) { return !live; }

// For storing what the next kernel will touch.
DEVICE Lanes kept_in_cache(Lanes lanes) { return lanes; }

// A CPU's shortcut through empty space and large triangles: whether each id equals those of the next column and row.
DEVICE bool is_uniform(GLOBAL const int* ids, Grid grid, Lanes lanes) {
  (void)ids, (void)grid, (void)lanes;
  return false;
}

#else

DEVICE int atomic_add_word(int* at, int value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }

DEVICE i32 take_numbers(int* counter, mask live) {
  i32 numbers = 0;
  if (!any_lane(live)) return numbers;
  int next = atomic_add_word(counter, count_lanes(live));
  FOR_EACH_LANE(lane, live) numbers = where(lane_numbers() == lane, next++, numbers);
  return numbers;
}

DEVICE int glance_at(const int* at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }

// `atomic_raise` of a word that holds anything until the first thread has claimed it. Sets `ready` in `flags`.
DEVICE void raise_unset(int* at, int value, int* flags, int claimed,
                        int ready) {  // NOLINT(readability-non-const-parameter)
  if ((__atomic_fetch_or(flags, claimed, __ATOMIC_RELAXED) & claimed) == 0) {
    __atomic_store_n(at, value, __ATOMIC_RELAXED);
    __atomic_fetch_or(flags, ready, __ATOMIC_RELEASE);
    return;
  }
  while ((__atomic_load_n(flags, __ATOMIC_ACQUIRE) & ready) == 0) {
  }
  atomic_raise(at, value);
}

DEVICE bool is_idle_thread(mask /*live*/) { return false; }

DEVICE Lanes kept_in_cache(Lanes lanes) {
  lanes.streaming = false;
  return lanes;
}

DEVICE bool is_uniform(const int* ids, const Grid& grid, Lanes lanes) {
  if (lanes.row + 1 == grid.height || lanes.start + grid.width + LANES > lanes.end) return false;
  const auto* at = reinterpret_cast<const float*>(ids) + lanes.start;
  const i32 own = to_bits(load_vector(at));
  return all_lanes(own == to_bits(load_vector(at + 1)) &&
                   own == to_bits(load_dense(at + grid.width, 1, lanes.ahead).x));
}

#endif

DEVICE i32 wrapping_product(i32 a, i32 b) { return wrapping_dot(a, b, 0, 0, 0); }

// The same bits on every back end, and zero where the reciprocal would be out of range.
DEVICE real reciprocal_or_zero(real a) {
  return where(fabs(a) > 0x1p-120f && fabs(a) < 0x1p120f, exact_reciprocal(a), 0.0f);
}

KERNELS_END
