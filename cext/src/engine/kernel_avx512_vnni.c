/* AVX-512 VNNI: one instruction makes 64 products of an unsigned and a signed byte. */
#include "kernels.h"
#ifdef FS_HAS_X86
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,avx512f,avx512bw,avx512vnni")))
#define SCORE_FRAME fs_score_avx512_vnni
#include "vector.h"

enum { LANES = 16, VECTORS = 2, QUADS = 3, UNIT_BYTES = 16, STORED_OFFSET = 128 };

typedef uint32_t sums __attribute__((vector_size(64)));
typedef __m512i weights, input;

INLINE sums load_sums(const uint8_t *at) { return (sums)_mm512_loadu_si512(at); }
INLINE sums max_sums(sums a, sums b) { return (sums)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE weights load_weights(const uint8_t *at) { return _mm512_loadu_si512(at); }

INLINE input load_input(const uint8_t *unit, int tile)
{
    int32_t group;
    memcpy(&group, unit + FS_GROUP * tile, sizeof group);
    return _mm512_set1_epi32(group);
}

INLINE sums dot(sums total, input group, weights factors)
{
    /* Around the intrinsic, GCC copies every sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(group), "v"(factors));
    return total;
}

INLINE void store_quad(uint8_t *pixel, uint32_t channel, const sums quad[FS_QUAD], const fs_layer *layer,
                       const uint8_t *scales)
{
    const __m512 scale = _mm512_loadu_ps(scales), high = _mm512_set1_ps((float)(layer->high - layer->zero));
    __m512i whole[FS_QUAD];
    UNROLLED for (int t = 0; t < FS_QUAD; t++)
        whole[t] = _mm512_cvtps_epi32(_mm512_min_ps(_mm512_mul_ps(_mm512_cvtepi32_ps((__m512i)quad[t]), scale), high));
    /* Packing works within 128-bit lanes, which leaves a unit in each. */
    const __m512i zero = _mm512_set1_epi16((short)(layer->zero + STORED_OFFSET));
    __m512i units = _mm512_packus_epi16(_mm512_adds_epi16(_mm512_packs_epi32(whole[0], whole[1]), zero),
                                        _mm512_adds_epi16(_mm512_packs_epi32(whole[2], whole[3]), zero));
    units = _mm512_max_epu8(units, _mm512_set1_epi8((char)(layer->low + STORED_OFFSET)));
    const uint32_t lanes = fs_min(layer->groups * FS_GROUP - channel, LANES);
    _mm512_mask_storeu_epi32(pixel + channel / FS_GROUP * UNIT_BYTES, (__mmask16)((1u << lanes) - 1), units);
}

INLINE void store_unit(uint8_t *unit, __m128i bytes) { _mm_storeu_si128((void *)unit, bytes); }
INLINE uint8_t stored_byte(const uint8_t *unit, int tile, size_t channel) { return unit[FS_GROUP * tile + channel]; }

#include "x86_pixels.h"

#include "network.h"
#endif
