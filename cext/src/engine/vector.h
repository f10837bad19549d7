/* What a kernel_*.c file defines before it includes network.h, which writes the network over it.
 *
 * TARGET          the attribute that lets a function use this CPU's instructions
 * SCORE_FRAME     the name of its fs_score_frame
 * LANES           output channels in a vector
 * VECTORS, QUADS  how many vectors of how many quads it sums at once: what its registers hold
 * UNIT_BYTES      the size of a unit
 * STORED_OFFSET   what it adds to an int8 activation to store it: 128, or 0
 *
 * sums                         LANES words, on which + - and * wrap
 * load_sums(at)                from little-endian words
 * max_sums(a, b)               as signed numbers
 * weights, load_weights(at)    a group of weights for each of LANES channels
 * input, load_input(unit, t)   the group of tile t
 * dot(sums, input, weights)    adds each lane's four products
 * rounding, rounding_of(layer) a layer's zero point and clamp, as store_quad wants them
 * store_quad(pixel, channel, channels, sums[4], scales, rounding)
 *                              requantises as round_half_even(float(sum) * scale) + zero, clamps,
 *                              and stores the lanes from `channel` that lie below `channels`
 * store_pixels(unit, words[4]) stores four bytes of a frame for each tile
 * stored_byte(unit, t, i)      channel i of tile t
 */
#ifndef FS_VECTOR_H
#define FS_VECTOR_H

#include <string.h>

#include "kernels.h"

/* Sums stay in registers only where their loops unroll, with counts that inlining made constant. */
#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline)) TARGET
#define NOT_INLINE static __attribute__((noinline)) TARGET
#else
#define INLINE static inline
#define NOT_INLINE static
#endif

#if defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

/* Adding 1.5 * 2^23 to a small float rounds it, half to even, into the low bits. */
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4B400000

#endif
