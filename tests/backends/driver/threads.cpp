#include "threads.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace cards {

Position position;

namespace {

// Where a thread waits: at the address of a warp's instruction, or at one of these.
constexpr std::uintptr_t at_barrier = UINTPTR_MAX - 1, at_end = UINTPTR_MAX;

struct Thread {
  std::uintptr_t waits_at;
  std::uint64_t offer;
  ucontext_t context;
  std::array<char, 1 << 19> stack;  // Inlined and not optimised, a shading kernel has a frame of some 150 KB.
};

std::array<Thread, 256> threads;
ucontext_t scheduler;
Meeting meeting;
Kernel* running_kernel;
Arguments running_arguments;

void resume(Thread& thread) {
  position.thread.x = static_cast<unsigned>(&thread - threads.data());
  swapcontext(&scheduler, &thread.context);
}

void pause_at(std::uintptr_t place, std::uint64_t offer = 0) {
  Thread& thread = threads[position.thread.x];
  thread.waits_at = place;
  thread.offer = offer;
  swapcontext(&thread.context, &scheduler);
}

void run_thread() {
  running_kernel(running_arguments);
  pause_at(at_end);
}

// Those who are furthest behind go first, which lets a warp come together again after a branch.
void run_to_barrier(std::span<Thread> warp) {
  for (;;) {
    const std::uintptr_t place = std::ranges::min_element(warp, {}, &Thread::waits_at)->waits_at;
    if (place >= at_barrier) return;
    meeting.present = 0;
    for (std::size_t lane = 0; lane < warp.size(); ++lane) {
      meeting.present |= std::uint64_t{warp[lane].waits_at == place} << lane;
      meeting.offers[lane] = warp[lane].offer;
    }
    for (Thread& thread : warp) {
      if (thread.waits_at == place) resume(thread);
    }
  }
}

void run_group() {
  for (Thread& thread : threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.data(), .ss_size = thread.stack.size()};
    makecontext(&thread.context, run_thread, 0);
  }
  for (std::size_t waiting = threads.size(); waiting > 0;) {
    require(waiting == threads.size(), "all of a group's threads reach each barrier");
    for (Thread& thread : threads) resume(thread);
    for (std::size_t first = 0; first < threads.size(); first += warp_size) {
      run_to_barrier(std::span(threads).subspan(first, warp_size));
    }
    waiting = std::ranges::count(threads, at_barrier, &Thread::waits_at);
  }
}

}  // namespace

void run_grid(Kernel* kernel, const Arguments& arguments, Dimensions groups) {
  running_kernel = kernel;
  running_arguments = arguments;
  position.groups = groups;
  for (position.group.y = 0; position.group.y < groups.y; ++position.group.y) {
    for (position.group.x = 0; position.group.x < groups.x; ++position.group.x) run_group();
  }
}

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "test driver: this does not hold: %s\n", rule);
  std::abort();
}

// Kernels are inlined and not optimised, so the return address tells one use of an instruction from another.
const Meeting& meet_in_warp(std::uint64_t offer) {
  pause_at(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), offer);
  return meeting;
}

void meet_in_group() { pause_at(at_barrier); }

}  // namespace cards
