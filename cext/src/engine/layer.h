/* The parts of a model file, as docs/model-format.md lays them out. */
#ifndef FS_LAYER_H
#define FS_LAYER_H

#include "foodsat.h"

enum {
    FS_LAYER_COUNT_AT = 28,
    FS_LAYERS_AT = 576,
    FS_LAYER_BYTES = 20,
    FS_LINE_BYTES = 64, /* arrays start on a cache line, where the file does */
    FS_GROUP = 4,       /* input channels that one dot product takes */
    FS_BLOCK = 16       /* output channels whose weights lie side by side */
};

/* Along rows or columns: `in` values give `convolved` sums, and those `out` pooled values. */
typedef struct {
    uint32_t in, kernel, stride, pad, convolved, pool, out;
} fs_axis;

/* A convolution with its pooling. A dense layer is one whose kernel covers its input. */
typedef struct {
    fs_axis rows, cols;
    uint32_t in_groups, channels, groups, padded_channels;
    int32_t in_zero, zero, low, high;
    size_t record_at, biases_at, scales_at, tap_sums_at, weights_at, end_at;
} fs_layer;

/* The tile, as if a layer had made it. */
fs_layer fs_layer_input(const fs_model *model);

/* Turns `layer` into the one after it. The offsets mean something only for a checked layer. */
void fs_layer_next(fs_layer *layer, const uint8_t *bytes);

#endif
