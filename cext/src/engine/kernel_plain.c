/* Plain C, for any CPU. */
#define TARGET
#define SCORE_FRAME fs_score_plain
#include "vector.h"

enum { LANES = 1, VECTORS = 1, QUADS = 1, UNIT_BYTES = 16, STORED_OFFSET = 128 };

typedef uint32_t sums;
typedef const int8_t *weights;
typedef const uint8_t *input;

INLINE sums load_sums(const uint8_t *at) { return fs_u32(at); }
INLINE sums max_sums(sums a, sums b) { return (int32_t)a > (int32_t)b ? a : b; }
INLINE weights load_weights(const uint8_t *at) { return (weights)at; }
INLINE input load_input(const uint8_t *unit, int slot) { return unit + FS_GROUP * (slot % FS_QUAD); }

INLINE sums dot(sums total, input a, weights w, int slot)
{
    (void)slot;
    UNROLLED for (int i = 0; i < FS_GROUP; i++) total += (sums)(a[i] * w[i]);
    return total;
}

typedef struct {
    float low, high;
    uint32_t zero;
} rounding;

INLINE rounding rounding_of(const fs_layer *layer)
{
    return (rounding){(float)(layer->low - layer->zero), (float)(layer->high - layer->zero),
                      (uint32_t)(layer->zero + STORED_OFFSET)};
}

NOT_INLINE void store_quad(uint8_t *pixel, uint32_t channel, uint32_t channels, const sums quad[FS_QUAD],
                           sums scales, const rounding *to)
{
    (void)channels; /* whole groups are whole vectors here */
    union {
        uint32_t bits;
        float value;
    } scale = {scales}, rounded;
    uint8_t *out = pixel + channel / FS_GROUP * UNIT_BYTES + channel % FS_GROUP;
    for (int t = 0; t < FS_QUAD; t++) {
        float value = (float)(int32_t)quad[t] * scale.value;
        value = value > to->low ? value : to->low;
        rounded.value = (value < to->high ? value : to->high) + ROUNDER;
        out[FS_GROUP * t] = (uint8_t)(rounded.bits + to->zero);
    }
}

INLINE void store_pixels(uint8_t *unit, const uint8_t *words) { memcpy(unit, words, UNIT_BYTES); }

#include "network.h"
