// What threads of one warp do together, on devices that let them.
#pragma once

#ifdef ANYRAST_WARPS
// Adds up `value` over runs of neighbouring threads that have the same key. True in the last thread of each run,
// which gets the total. Any of the warp's threads may be absent.
DEVICE bool sum_runs(u64 key, real4* value) {
  const WarpBits active = active_threads();
  const int me = warp_position();
  const WarpBits joined = warp_vote(active, from_earlier_thread(active, key, 1) == key) & active << 1;
  WarpBits reach = joined;
  for (int distance = 1; reach != 0; reach &= reach << distance, distance *= 2) {
    const real4 earlier = {
        from_earlier_thread(active, value->x, distance), from_earlier_thread(active, value->y, distance),
        from_earlier_thread(active, value->z, distance), from_earlier_thread(active, value->w, distance)};
    if (reach >> me & 1) *value = add4(*value, earlier);
  }
  return (joined >> 1 >> me & 1) == 0;
}
#endif
