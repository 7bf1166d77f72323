// What NVRTC and hipRTC give a kernel, so that the host's compiler can build prelude/cuda.h for the pretend cards.
#pragma once

#include <math.h>

#include <initializer_list>

#include "threads.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifndef ANYRAST_HIP
// New enough for vector atomics, whatever the cards say that they are.
#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#endif
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)
#define threadIdx cards::position.thread
#define blockIdx cards::position.group
#define gridDim cards::position.groups
#define BUILT_IN inline __attribute__((always_inline))

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }
inline int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
inline float __int_as_float(int a) { return __builtin_bit_cast(float, a); }
inline void* __cvta_generic_to_global(void* at) { return at; }
inline void __syncthreads() { cards::meet_in_group(); }

template <class T>
T __ldg(const T* at) {
  return *at;
}

// Threads take turns, so any change is atomic.
template <class T>
T replaced(T* at, T value) {
  const T before = *at;
  *at = value;
  return before;
}
template <class T>
T atomicAdd(T* at, T value) {
  return replaced(at, *at + value);
}
template <class T>
T atomicMax(T* at, T value) {
  return replaced(at, *at > value ? *at : value);
}
inline int atomicOr(int* at, int bits) { return replaced(at, *at | bits); }
inline int atomicCAS(int* at, int expected, int value) { return replaced(at, *at == expected ? value : *at); }

// Stands for PTX's red.global.add of one, two or four floats.
inline void red_global_add(void* at, std::initializer_list<float> terms) {
  cards::require(reinterpret_cast<std::uintptr_t>(at) % (terms.size() * sizeof(float)) == 0, "an atomic is aligned");
  auto* sum = static_cast<float*>(at);
  for (const float term : terms) *sum++ += term;
}

inline int __lane_id() { return static_cast<int>(threadIdx.x % cards::warp_size); }

BUILT_IN std::uint64_t __ballot(int vote) {
  const cards::Meeting& meeting = cards::meet_in_warp(vote != 0 ? 1 : 0);
  std::uint64_t votes = 0;
  for (int lane = 0; lane < cards::warp_size; ++lane) votes |= (meeting.offers[lane] & 1) << lane;
  return votes & meeting.present;
}

// What comes from an absent thread is undefined. One's own value is the most misleading.
template <class T>
BUILT_IN T __shfl_up(T value, int distance) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const cards::Meeting& meeting = cards::meet_in_warp(bits);
  const int from = __lane_id() - distance;
  if (from >= 0 && (meeting.present >> from & 1) != 0) __builtin_memcpy(&value, &meeting.offers[from], sizeof value);
  return value;
}

BUILT_IN unsigned __activemask() { return __ballot(1); }

BUILT_IN void require_all_of(unsigned threads) {
  cards::require(__activemask() == threads, "the threads in a mask are those that arrive");
}

BUILT_IN unsigned __ballot_sync(unsigned threads, int vote) {
  require_all_of(threads);
  return __ballot(vote);
}

template <class T>
BUILT_IN T __shfl_up_sync(unsigned threads, T value, int distance) {
  require_all_of(threads);
  return __shfl_up(value, distance);
}
// NOLINTEND(bugprone-reserved-identifier)
