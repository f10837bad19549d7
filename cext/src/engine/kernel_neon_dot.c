/* 64-bit NEON with dot products (Raspberry Pi 5): 16 products an instruction, and one load a quad. */
#include "kernels.h"
#ifdef FS_HAS_NEON64

#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#ifndef __ARM_FEATURE_DOTPROD
#pragma GCC target("arch=armv8.2-a+dotprod")
#endif
#define TARGET
#endif
#define SCORE_FRAME fs_score_neon_dot
#include "vector.h"

#include "neon.h"

enum { VECTORS = 2, QUADS = 3 };

typedef uint8x16_t weights, input;

INLINE weights load_weights(const uint8_t *at) { return vld1q_u8(at); }

INLINE input load_input(const uint8_t *unit, int slot)
{
    (void)slot;
    return vld1q_u8(unit);
}

/* In assembly, since arm_neon.h hides the intrinsic from a build for older CPUs. */
#define SDOT(lane) __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(total) : "w"(factors), "w"(unit))

INLINE sums dot(sums total, input unit, weights factors, int slot)
{
    switch (slot) {
    case 1: SDOT(1); break;
    case 2: SDOT(2); break;
    case 3: SDOT(3); break;
    default: SDOT(0);
    }
    return total;
}

#include "network.h"
#endif
