/* The parts of a model file, as docs/model-format.md lays them out. */
#ifndef FS_LAYER_H
#define FS_LAYER_H

#include "bytes.h"
#include "foodsat.h"

enum {
    FS_LAYER_COUNT_AT = 28,
    FS_LAYERS_AT = 576,
    FS_LAYER_BYTES = 19,
    FS_LINE_BYTES = 64, /* arrays start on a cache line, where the file does */
    FS_GROUP = 4,       /* input channels that one dot product takes */
    FS_BLOCK = 16       /* output channels whose weights lie side by side */
};

/* Along rows or columns: `in` values give `convolved` sums, and those `out` pooled values.
 * Padding clips the kernel in `windows` different ways. */
typedef struct {
    uint32_t in, kernel, stride, pad, convolved, pool, out, windows;
} fs_axis;

/* A convolution with its pooling. A dense layer is one whose kernel covers its input. */
typedef struct {
    fs_axis rows, cols;
    uint32_t in_groups, channels, groups, padded_channels;
    int32_t zero, low, high;
    size_t record_at, scales_at, unsigned_starts_at, signed_starts_at, weights_at, end_at;
} fs_layer;

/* The tile, as if a layer had made it. */
fs_layer fs_layer_input(const fs_model *model);

/* Turns `layer` into the one after it. The offsets mean something only for a checked layer. */
void fs_layer_next(fs_layer *layer, const uint8_t *bytes);

/* The taps of one sum that lie on the input: where they start in it and in the kernel, how many they
 * are, and the number of their window. */
typedef struct {
    uint32_t input, kernel, count, window;
} fs_span;

/* Moves `span`, which starts as all zeros, on to the next sum. */
static inline void fs_span_next(fs_span *span, const fs_axis *axis, uint32_t sum)
{
    uint32_t start = sum * axis->stride, first = fs_max(start, axis->pad);
    uint32_t count = fs_min(start + axis->kernel, axis->in + axis->pad) - first;
    bool other = sum > 0 && (first - start != span->kernel || count != span->count);
    *span = (fs_span){first - axis->pad, first - start, count, span->window + other};
}

/* Writes the span of each sum, with its four fields multiplied by those of `bytes`. */
void fs_lay_spans(const fs_axis *axis, fs_span bytes, fs_span *spans);

#endif
