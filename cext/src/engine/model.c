/* Loading a model file. All is checked here, once, so that the kernels check nothing. */
#include <string.h>

#include "bytes.h"
#include "file.h"
#include "kernels.h"
#include "layer.h"

enum {
    NEWEST_VERSION = 2,
    ID_AT = 16,
    PIXEL_SIZE_AT = 20,
    TILE_AT = 24,
    BANDS_AT = 26,
    TEST_TILES_AT = 30,
    OUTPUTS_AT = 32,
    CLOUD_INDEX_AT = 34,
    NEED_INDEX_AT = 36,
    CLOUD_LEVELS_AT = 64,
    NEED_LEVELS_AT = 320,
    NO_OUTPUT = 0xFFFF
};

/* Above this, a batch is a single quad, so that a wide network still fits a small arena. Depthwise layers are
 * too slow that way, so version 2 still has room for a whole batch of the smaller units. */
enum { SMALL_ARENA_BYTES = 200000 };

/* The bits of 2^-100 and 2^8, which also keep out NaN and what 32-bit NEON would flush to zero. */
#define LEAST_SCALE_BITS 0x0D800000u
#define SCALE_LIMIT_BITS 0x43800000u
#define ONE_BITS 0x3F800000u

static bool within(uint64_t value, uint64_t most) { return value >= 1 && value <= most; }

/* Every sum has a tap on the input and a window in the file, and every pooled value has a sum. */
static bool axis_is_sound(const fs_axis *axis)
{
    if (axis->pad >= axis->kernel || axis->stride == 0 || axis->pool == 0 || axis->out == 0) return false;
    if (!within(axis->convolved, axis->in) || (axis->out - 1) * axis->pool >= axis->convolved) return false;
    if ((axis->convolved - 1) * axis->stride >= axis->in + axis->pad) return false;
    fs_span span = {0, 0, 0, 0};
    for (uint32_t sum = 0; sum < axis->convolved; sum++) fs_span_next(&span, axis, sum);
    return axis->windows == span.window + 1;
}

static bool scales_are_sound(const uint8_t *scales, uint32_t count)
{
    for (; count > 0; count--, scales += 4)
        if (fs_u32(scales) < LEAST_SCALE_BITS || fs_u32(scales) >= SCALE_LIMIT_BITS) return false;
    return true;
}

/* NEON adds two products in 16 bits, which a weight of -128 could overflow. And kernels differ in what
 * they put in the spare bytes of a group, so no weight may read those. */
static bool weights_are_sound(const fs_layer *layer, const uint8_t *weights, const uint8_t *end)
{
    const bool own = layer->kind != FS_CONVOLUTION;
    const size_t step_bytes = FS_BLOCK * FS_GROUP, tap_bytes = own ? step_bytes : layer->tap_bytes;
    const size_t used = own ? FS_OWN_TAPS : (layer->in_channels - 1) % FS_GROUP + 1;
    uint8_t forbidden = 0;
    for (const uint8_t *at = weights; at != end; at++) forbidden |= *at == 0x80;
    for (const uint8_t *tap_end = end; tap_end != weights; tap_end -= tap_bytes)
        for (const uint8_t *group = tap_end - step_bytes; group != tap_end; group += FS_GROUP)
            forbidden |= used < FS_GROUP && fs_u32(group) >> 8 * used;
    return !forbidden;
}

/* The second input has the first's shape, or is one pixel that serves all. */
static bool combination_is_sound(const fs_layer *layer, const uint8_t *words)
{
    const fs_shape second = layer->second_shape;
    const bool same = second.rows == layer->rows.in && second.cols == layer->cols.in;
    return (same || second.rows * second.cols == 1) && second.channels == layer->channels &&
           layer->second != layer->output && scales_are_sound(words + FS_SCALE_AT, 1) &&
           fs_u32(words + FS_SHIFT_AT) < 32;
}

/* Each lies from 0 to 1 and the first is 1, so a softmax never divides by zero. */
static bool exponentials_are_sound(const uint8_t *table)
{
    for (int step = 0; step < 256; step++)
        if (fs_u32(table + 4 * step) > ONE_BITS) return false;
    return fs_u32(table) == ONE_BITS;
}

/* Its arrays are known to lie in the file, and to end at `end`. */
static bool layer_is_sound(const fs_layer *layer, const uint8_t *bytes, size_t end)
{
    const uint8_t *arrays = bytes + layer->arrays_at;
    if (layer->input == layer->output) return false;
    if (!axis_is_sound(&layer->rows) || !axis_is_sound(&layer->cols)) return false;
    if (!within(layer->channels, FS_MAX_CHANNELS) || layer->low > layer->high) return false;
    if (layer->kind != FS_CONVOLUTION && layer->channels != layer->in_channels) return false;
    if (layer->kind < FS_COMBINATION)
        return scales_are_sound(arrays, layer->padded_channels) &&
               weights_are_sound(layer, bytes + layer->weights_at, bytes + end);
    if (layer->rows.out != layer->rows.in || layer->cols.out != layer->cols.in) return false;
    if (layer->kind == FS_COMBINATION) return combination_is_sound(layer, arrays);
    return layer->kind == FS_LOOKUP || (layer->kind == FS_SOFTMAX && exponentials_are_sound(arrays));
}

static uint64_t work_of(const fs_layer *layer)
{
    const uint64_t sums = layer->rows.convolved * layer->cols.convolved * layer->padded_channels;
    const uint32_t depth = layer->kind == FS_CONVOLUTION ? FS_GROUP * layer->in_groups : 1;
    return sums * (layer->rows.kernel * layer->cols.kernel * depth);
}

static uint32_t units_of(fs_shape shape) { return shape.rows * shape.cols * fs_groups_of(shape.channels); }

/* The test frame is one row of tiles. Its rows overlap, so that it costs the file few bytes. */
static fs_frame test_frame(const fs_model *model, size_t *pixel_bytes)
{
    fs_frame frame = {.height_px = model->tile_px};
    frame.width_px = fs_u16(model->bytes + TEST_TILES_AT) * model->tile_px;
    frame.row_stride_bytes = (model->tile_px + 1) * model->bands;
    *pixel_bytes = (model->tile_px - 1) * frame.row_stride_bytes + frame.width_px * model->bands;
    return frame;
}

static size_t test_score_bytes(const fs_model *model)
{
    return (size_t)fs_u16(model->bytes + TEST_TILES_AT) * model->outputs.count;
}

/* Each buffer takes whole cache lines of a quad, for the most that it ever holds. */
static void size_arena(fs_model *model, const uint32_t buffer_units[FS_MAX_BUFFERS], bool is_chain)
{
    for (int buffer = 0; buffer < FS_MAX_BUFFERS; buffer++) {
        model->buffer_at[buffer] = model->quad_units;
        model->quad_units += (buffer_units[buffer] + 3) / 4 * 4;
    }
    model->batch_unit_bytes = FS_MAX_QUADS * FS_MAX_UNIT_BYTES;
    if (fs_room_bytes(model) > SMALL_ARENA_BYTES)
        model->batch_unit_bytes = is_chain ? FS_MAX_UNIT_BYTES : FS_MAX_QUADS * FS_MIN_UNIT_BYTES;
    model->arena_bytes = fs_room_bytes(model) + test_score_bytes(model);
}

/* Walks the layers, and sizes the work and the arena. */
static bool network_is_sound(fs_model *model)
{
    uint32_t layers = fs_u16(model->bytes + FS_LAYER_COUNT_AT);
    uint32_t test_tiles = fs_u16(model->bytes + TEST_TILES_AT);
    if (!within(layers, FS_MAX_LAYERS) || !within(test_tiles, FS_MAX_TEST_TILES)) return false;
    fs_layer_walk walk;
    fs_layer layer;
    fs_layers_start(&walk, model);
    if (walk.arrays_end > model->size) return false;
    uint64_t work = 0;
    uint32_t buffer_units[FS_MAX_BUFFERS] = {units_of(walk.held[0])};
    do {
        if (!fs_layers_next(&walk, &layer) || walk.arrays_end > model->size) return false;
        if (!layer_is_sound(&layer, model->bytes, (size_t)walk.arrays_end)) return false;
        work += work_of(&layer);
        const uint32_t units = units_of(walk.held[layer.output]);
        if (work * test_tiles > FS_MAX_TILE_WORK || units > FS_MAX_ACTIVATIONS / FS_GROUP) return false;
        buffer_units[layer.output] = fs_max(buffer_units[layer.output], units);
    } while (walk.layers_read < layers);
    if (layer.rows.out * layer.cols.out * layer.channels != model->outputs.count) return false;
    size_t pixel_bytes;
    test_frame(model, &pixel_bytes);
    if (model->size - walk.arrays_end != pixel_bytes + test_score_bytes(model)) return false;
    model->tile_work = (uint32_t)work;
    size_arena(model, buffer_units, walk.is_chain);
    return true;
}

static bool read_output(const fs_model *model, size_t index_at, size_t levels_at, uint32_t *index,
                        const uint8_t **levels)
{
    if (fs_u16(model->bytes + index_at) == NO_OUTPUT) return true;
    *index = fs_u16(model->bytes + index_at);
    *levels = model->bytes + levels_at;
    for (int score = 0; score < 256; score++)
        if ((*levels)[score] > FS_LEVEL_ONE) return false;
    return *index < model->outputs.count;
}

FS_COLD fs_status fs_model_load(fs_model *model, const uint8_t *bytes, size_t size)
{
    const bool is_first = size >= FS_HEADER_BYTES && fs_u32(bytes + FS_HEADER_VERSION_AT) == 1;
    fs_status status = fs_file_check(bytes, size, "FSMO", is_first ? 1 : NEWEST_VERSION);
    if (status != FS_OK) return status;
    if (size < FS_LAYERS_AT) return FS_MALFORMED;
    fs_model loaded = {
        .bytes = bytes,
        .size = size,
        .id = fs_u32(bytes + ID_AT),
        .tile_px = fs_u16(bytes + TILE_AT),
        .bands = fs_u16(bytes + BANDS_AT),
        .pixel_size_mm = fs_u32(bytes + PIXEL_SIZE_AT),
        .outputs.count = fs_u16(bytes + OUTPUTS_AT),
    };
    fs_outputs *out = &loaded.outputs;
    if (!within(loaded.tile_px, FS_MAX_TILE_PX) || !within(loaded.bands, FS_MAX_BANDS) ||
        !read_output(&loaded, CLOUD_INDEX_AT, CLOUD_LEVELS_AT, &out->cloud_index, &out->cloud_levels) ||
        !read_output(&loaded, NEED_INDEX_AT, NEED_LEVELS_AT, &out->need_index, &out->need_levels) ||
        !network_is_sound(&loaded))
        return FS_MALFORMED;
    for (int kernel = FS_KERNEL_COUNT - 1; kernel >= 0; kernel--)
        if (fs_model_use_kernel(&loaded, (fs_kernel)kernel) == FS_OK) break;
    *model = loaded;
    return FS_OK;
}

fs_status fs_model_scrub(const fs_model *model)
{
    if (!model->bytes) return FS_NOT_READY;
    return fs_file_intact(model->bytes, model->size) ? FS_OK : FS_CORRUPT;
}

FS_COLD fs_status fs_model_selftest(const fs_model *model, void *arena, size_t arena_bytes)
{
    /* A flipped bit in a size must not lead the kernel astray. */
    fs_status status = fs_model_scrub(model);
    if (status != FS_OK) return status;
    if (arena_bytes < model->arena_bytes) return FS_NO_MEMORY;
    size_t pixel_bytes, score_bytes = test_score_bytes(model);
    const uint8_t *expected = model->bytes + model->size - score_bytes;
    fs_frame frame = test_frame(model, &pixel_bytes);
    frame.pixels = expected - pixel_bytes;
    int8_t *scores = (int8_t *)arena + fs_room_bytes(model);
    fs_run_kernel(model, &frame, scores, arena);
    return memcmp(scores, expected, score_bytes) == 0 ? FS_OK : FS_SELFTEST;
}
