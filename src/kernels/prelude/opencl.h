// The lane language for OpenCL C 1.2.
#pragma once

#pragma OPENCL FP_CONTRACT OFF

#define ANYRAST_GPU

#define GLOBAL __global
#define LOCAL __local
#define LOCAL_VARIABLE __local
#define DEVICE static inline __attribute__((always_inline))
#define OUT_OF_LINE static

typedef long i64;
typedef ulong u64;
typedef uint u32;

#include "kernels/prelude/opencl_extensions.h"

// A struct argument may hold no pointer, so buffers arrive on their own and are put back at the front of the struct.
// Of a struct that is longer than this, only the end arrives.
typedef struct {
  u64 words[64];
} ParamBytes;

#define BUFFERS_16(each)                                                                                              \
  each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11) each(12) each(13) \
      each(14) each(15)
#define BUFFERS_24(each) BUFFERS_16(each) each(16) each(17) each(18) each(19) each(20) each(21) each(22) each(23)
#define BUFFERS_32(each) BUFFERS_24(each) each(24) each(25) each(26) each(27) each(28) each(29) each(30) each(31)
#define BUFFERS_40(each) BUFFERS_32(each) each(32) each(33) each(34) each(35) each(36) each(37) each(38) each(39)
#define BUFFERS_48(each) BUFFERS_40(each) each(40) each(41) each(42) each(43) each(44) each(45) each(46) each(47)
#define BUFFERS_56(each) BUFFERS_48(each) each(48) each(49) each(50) each(51) each(52) each(53) each(54) each(55)
// A program may define MOST_POINTERS as one of those numbers. If it does not, the name itself is pasted.
#define BUFFERS_MOST_POINTERS BUFFERS_16
#define BUFFERS_PASTED(count) BUFFERS_##count
#define BUFFERS_UP_TO(count) BUFFERS_PASTED(count)
#define BUFFERS(each) BUFFERS_UP_TO(MOST_POINTERS)(each)
#define COUNT_BUFFER(index) +1
#define DECLARE_BUFFER(index) , GLOBAL void* buffer##index
#define RESTORE_BUFFER(index) \
  if (index * sizeof(GLOBAL void*) < pointer_bytes) taken.buffers[index] = buffer##index;

#define ENTRY_POINT(name, Params) \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(ParamBytes bytes BUFFERS(DECLARE_BUFFER))
#define ENTRY_POINT_WITH_GROUPS(name, Params, groups) ENTRY_POINT(name, Params)
// Index no array of the copy by a variable, or all of it moves from registers to scratch memory.
// One assignment copies the words: indexing the argument in a loop crashes Mesa 22.
#define TAKE_PARAMS(Params, p)                                                               \
  enum { LEFT_OUT = sizeof(Params) > sizeof bytes ? sizeof(Params) - sizeof bytes : 0 };     \
  typedef struct {                                                                           \
    u64 words[(sizeof(Params) - LEFT_OUT) / sizeof(u64)];                                    \
  } Words;                                                                                   \
  union {                                                                                    \
    Params params;                                                                           \
    Words words;                                                                             \
    struct {                                                                                 \
      u64 left_out[LEFT_OUT > 0 ? LEFT_OUT / sizeof(u64) : 1];                               \
      Words words;                                                                           \
    } end;                                                                                   \
    GLOBAL void* buffers[0 BUFFERS(COUNT_BUFFER)];                                           \
  } taken;                                                                                   \
  if (LEFT_OUT == 0) taken.words = *(const Words*)&bytes;                                    \
  if (LEFT_OUT > 0) taken.end.words = *(const Words*)&bytes;                                 \
  const size_t pointer_bytes = (const char*)&taken.params.grid - (const char*)&taken.params; \
  BUFFERS(RESTORE_BUFFER)                                                                    \
  CONSTANTS                                                                                  \
  const Params* p = &taken.params
#ifdef VARIANT
#define CONSTANTS VARIANT
#else
#define CONSTANTS
#endif
// What VARIANT is made of: see device/program_text.cpp.
#define FIX(field, value) taken.params.field = value;
#define ABSENT(index) taken.buffers[index] = 0;
#ifdef __AMDGCN__
#define PRESENT(index) __builtin_assume(taken.buffers[index] != 0);
#else
#define PRESENT(index)
#endif

#define read_only(at) (*(at))
#define make_float2(x, y) (float2)(x, y)
#define make_float4(x, y, z, w) (float4)(x, y, z, w)
// The built-in `mad` may be as inexact as it likes.
#undef mad
#define mad(a, b, c) ((a) * (b) + (c))

DEVICE u32 group_index(void) { return get_group_id(0); }
DEVICE u32 thread_index(void) { return get_local_id(0); }
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)

DEVICE int to_bits(float a) { return as_int(a); }
DEVICE float from_bits(int a) { return as_float(a); }

// OpenCL's division may be 2.5 ulp off, so the significand is divided as an integer. `a` and 1/a must be normal.
DEVICE float exact_reciprocal(float a) {
  const u32 bits = as_uint(a);
  const u64 significand = (bits & 0x7fffff) | 0x800000;
  const u32 rounded = (u32)((((u64)1 << 48) / significand + 1) >> 1);
  return as_float((bits & 0x80000000) | ((252u << 23) - (bits & 0x7f800000) + rounded));
}

DEVICE int atomic_claim(GLOBAL int* at, int value) { return atomic_cmpxchg(at, 0, value); }
DEVICE void atomic_raise(GLOBAL int* at, int value) { atomic_max(at, value); }
DEVICE void atomic_set_bits(GLOBAL int* at, int bits) { atomic_or(at, bits); }
DEVICE u32 atomic_add_u32(GLOBAL u32* at, u32 value) { return atomic_add(at, value); }
DEVICE u32 atomic_add_local(LOCAL u32* at, u32 value) { return atomic_add(at, value); }
DEVICE void atomic_raise_local(LOCAL u32* at, u32 value) { atomic_max(at, value); }

#ifdef native_add_real
DEVICE void atomic_add_real(GLOBAL float* at, float value) { native_add_real(at, value); }
#else
#define atomic_exchange_real atomic_xchg
#include "kernels/prelude/gpu_exchange_add.h"
#define atomic_add_real add_by_exchanges
#endif

#ifdef ANYRAST_WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
DEVICE void atomic_max_u64(GLOBAL u64* at, u64 value) { atom_max(at, value); }
#endif

#include "kernels/prelude/gpu_lanes.h"
