/* AVX-512 VNNI: one instruction makes 64 products of an unsigned and a signed byte. */
#include "kernels.h"
#ifdef FS_HAS_X86
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,avx512f,avx512bw,avx512vnni")))
#define SCORE_FRAME fs_score_avx512_vnni
#include "vector.h"

enum { LANES = 16, VECTORS = 2, QUADS = 3, UNIT_BYTES = 16, STORED_OFFSET = 128, TAKES_TURNS = 1 };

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

typedef struct {
    __m512 high;
    __m512i zero, low;
} rounding;

INLINE rounding rounding_of(const fs_layer *layer)
{
    return (rounding){_mm512_set1_ps((float)(layer->high - layer->zero)),
                      _mm512_set1_epi16((short)(layer->zero + STORED_OFFSET)),
                      _mm512_set1_epi8((char)(layer->low + STORED_OFFSET))};
}

INLINE void store_quad(uint8_t *pixel, uint32_t channel, uint32_t channels, const sums quad[FS_QUAD],
                       sums scales, const rounding *to)
{
    __m512i whole[FS_QUAD];
    UNROLLED for (int t = 0; t < FS_QUAD; t++) {
        __m512 scaled = _mm512_mul_ps(_mm512_cvtepi32_ps((__m512i)quad[t]), (__m512)scales);
        whole[t] = _mm512_cvtps_epi32(_mm512_min_ps(scaled, to->high));
    }
    /* Packing works within 128-bit lanes, which leaves a unit in each. */
    __m512i front = _mm512_adds_epi16(_mm512_packs_epi32(whole[0], whole[1]), to->zero);
    __m512i back = _mm512_adds_epi16(_mm512_packs_epi32(whole[2], whole[3]), to->zero);
    __m512i units = _mm512_max_epu8(_mm512_packus_epi16(front, back), to->low);
    __mmask16 lanes = (__mmask16)((1u << fs_min(channels - channel, LANES)) - 1);
    _mm512_mask_storeu_epi32(pixel + channel / FS_GROUP * UNIT_BYTES, lanes, units);
}

INLINE void store_unit(uint8_t *unit, __m128i bytes) { _mm_storeu_si128((void *)unit, bytes); }
INLINE uint8_t stored_byte(const uint8_t *unit, int tile, size_t channel) { return unit[FS_GROUP * tile + channel]; }

#include "x86_pixels.h"

#include "network.h"
#endif
