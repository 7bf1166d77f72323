// The threads of a pretend card. Each has a stack of its own, and they take turns, so that they can part ways and meet
// again as a warp's threads do.
#pragma once

#include <cstdint>

namespace cards {

#ifdef ANYRAST_HIP
constexpr int warp_size = 64;
#else
constexpr int warp_size = 32;
#endif

struct Dimensions {
  unsigned x, y, z;
};

/// Where the running thread is.
struct Position {
  Dimensions thread, group, groups;
};
extern Position position;

/// The threads of one warp that are at the same instruction, and what each of them brought.
struct Meeting {
  std::uint64_t present;
  std::uint64_t offers[64];
};

/// A kernel's one argument. The C calling conventions pass all large structs alike, so its true size may be less.
struct Arguments {
  void* words[128];
};
using Kernel = void(Arguments);

void run_grid(Kernel* kernel, const Arguments& arguments, Dimensions groups);

// For kernels.
void require(bool holds, const char* rule);
const Meeting& meet_in_warp(std::uint64_t offer);
void meet_in_group();

}  // namespace cards
