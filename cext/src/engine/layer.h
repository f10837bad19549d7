/* The parts of a model file, as docs/reference/model-format.md lays them out. */
#ifndef FS_LAYER_H
#define FS_LAYER_H

#include "bytes.h"
#include "foodsat.h"

enum {
    FS_LAYER_COUNT_AT = 28,
    FS_LAYERS_AT = 576,
    FS_LINE_BYTES = 64, /* arrays start on a cache line, where the file does */
    FS_GROUP = 4,       /* input channels that one dot product takes */
    FS_OWN_TAPS = 3,    /* taps that it takes in a depthwise layer */
    FS_BLOCK = 16       /* output channels whose weights lie side by side */
};

/* The first three sum over windows. The others keep their input's shape. */
typedef enum {
    FS_CONVOLUTION,
    FS_DEPTHWISE,
    FS_AVERAGE,
    FS_COMBINATION,
    FS_LOOKUP,
    FS_SOFTMAX,
    FS_LAYER_KINDS
} fs_layer_kind;

/* Where a combination has each of its words. */
enum { FS_SCALE_AT = 0, FS_FIRST_AT = 4, FS_SECOND_AT = 8, FS_PRODUCT_AT = 12, FS_BIAS_AT = 16, FS_SHIFT_AT = 20 };

/* Along rows or columns: `in` values give `convolved` sums, and those `out` pooled values.
 * Padding clips the kernel in `windows` different ways. */
typedef struct {
    uint32_t in, kernel, stride, pad, convolved, pool, out, windows;
} fs_axis;

/* What a buffer holds for one tile; all zeros before any layer has written it. */
typedef struct {
    uint32_t rows, cols, channels;
} fs_shape;

/* A dense layer is a convolution whose kernel covers its input. */
typedef struct {
    uint32_t kind;
    uint32_t input, second, output; /* buffers; only a combination reads its second */
    fs_axis rows, cols;
    fs_shape second_shape;
    uint32_t in_channels, in_groups, channels, groups, padded_channels;
    /* How far apart the weights lie: of taps in a row, of rows, of column windows, and of blocks of channels.
     * It is 0 where they share their weights. */
    uint32_t tap_bytes, row_bytes, window_bytes, block_bytes;
    int32_t zero, low, high;
    size_t arrays_at, unsigned_starts_at, signed_starts_at, weights_at;
} fs_layer;

/* Reads the layers in order. */
typedef struct {
    const uint8_t *record;
    bool is_chain; /* version 1: only convolutions, each on the one before */
    uint32_t layers_read;
    uint64_t arrays_end;
    fs_shape held[FS_MAX_BUFFERS];
} fs_layer_walk;

/* The tile is in buffer 0. */
void fs_layers_start(fs_layer_walk *walk, const fs_model *model);

/* False where the record names a buffer past the last. The offsets mean something only for a checked layer. */
bool fs_layers_next(fs_layer_walk *walk, fs_layer *layer);

static inline uint32_t fs_groups_of(uint32_t channels) { return (channels + FS_GROUP - 1) / FS_GROUP; }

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

#endif
