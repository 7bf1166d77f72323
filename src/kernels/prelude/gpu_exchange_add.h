// Adding floats atomically on a device that has no instruction for it.
#pragma once

// Apart from the rotation, which Oclgrind could not run whole.
DEVICE u32 as_last_step(u32 steps) { return (steps & 1) << 6; }

// A thread takes the sum out, adds to it and puts it back, which hands it whatever another has left there meanwhile.
// Threads that collide would then finish one at a time. So each bit of their index in turn makes half of them give and
// the others take: 32 threads on one address need 127 atomics, and not 1,056 as in a compare-and-swap loop.
DEVICE void add_by_exchanges(GLOBAL float* at, float value) {
  // A bit for each of seven steps, set to take. They start with a take and a give, so that a lone thread finishes.
  for (u32 takes = thread_index() % 32 << 2 | 1; value != 0.0f; takes = takes >> 1 | as_last_step(takes)) {
    const float kept = (takes & 1) != 0 ? value : 0.0f;
    value = kept + atomic_exchange_real(at, (takes & 1) != 0 ? 0.0f : value);
  }
}
