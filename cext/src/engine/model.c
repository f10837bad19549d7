/* Loading a model file. All is checked here, once, so that the kernels check nothing. */
#include <string.h>

#include "bytes.h"
#include "file.h"
#include "kernels.h"
#include "layer.h"

enum {
    VERSION = 1,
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

/* Above this, a batch is a single quad: a wide network then still fits a small arena and the cache. */
enum { MAX_BATCH_BYTES = 200000 };

/* The bits of 2^-100 and 2^8, which also keep out NaN and what 32-bit NEON would flush to zero. */
#define LEAST_SCALE_BITS 0x0D800000u
#define SCALE_LIMIT_BITS 0x43800000u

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

static bool layer_is_sound(const fs_layer *layer, const uint8_t *bytes, size_t size)
{
    if (!axis_is_sound(&layer->rows) || !axis_is_sound(&layer->cols)) return false;
    if (!within(layer->channels, FS_MAX_CHANNELS) || layer->low > layer->high) return false;
    uint64_t taps = layer->rows.kernel * layer->cols.kernel;
    uint64_t words = 1 + 2 * layer->rows.windows * layer->cols.windows + taps * layer->in_groups;
    if (4 * words * layer->padded_channels > size - layer->scales_at) return false;
    for (size_t at = layer->scales_at; at < layer->unsigned_starts_at; at += 4)
        if (fs_u32(bytes + at) < LEAST_SCALE_BITS || fs_u32(bytes + at) >= SCALE_LIMIT_BITS) return false;
    /* NEON adds two products in 16 bits, which a weight of -128 could overflow. */
    uint8_t forbidden = 0;
    for (size_t at = layer->weights_at; at < layer->end_at; at++) forbidden |= bytes[at] == 0x80;
    return !forbidden;
}

/* Kernels differ in what they put in a group beyond the last band, so no weight may read it. */
static bool skips_added_bands(const fs_layer *first, const fs_model *model)
{
    const size_t step_bytes = FS_BLOCK * FS_GROUP, tap_bytes = first->in_groups * step_bytes;
    for (size_t tap_end = first->end_at; tap_end > first->weights_at; tap_end -= tap_bytes)
        for (size_t at = tap_end - step_bytes; at < tap_end; at++)
            if (at % FS_GROUP > (model->bands - 1) % FS_GROUP && model->bytes[at]) return false;
    return true;
}

static uint32_t units_of(const fs_layer *layer) { return layer->rows.out * layer->cols.out * layer->groups; }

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

/* Walks the layers, and sizes the work and the arena. */
static bool network_is_sound(fs_model *model)
{
    uint32_t layers = fs_u16(model->bytes + FS_LAYER_COUNT_AT);
    uint32_t test_tiles = fs_u16(model->bytes + TEST_TILES_AT);
    if (!within(layers, FS_MAX_LAYERS) || !within(test_tiles, FS_MAX_TEST_TILES)) return false;
    fs_layer layer = fs_layer_input(model);
    if (layer.end_at > model->size) return false;
    uint64_t work = 0;
    uint32_t units = units_of(&layer);
    for (uint32_t i = 0; i < layers; i++) {
        fs_layer_next(&layer, model->bytes);
        if (!layer_is_sound(&layer, model->bytes, model->size)) return false;
        if (i == 0 && !skips_added_bands(&layer, model)) return false;
        work += (uint64_t)layer.rows.convolved * layer.cols.convolved * (layer.end_at - layer.weights_at);
        units = fs_max(units, units_of(&layer));
    }
    if (work * test_tiles > FS_MAX_TILE_WORK || units > FS_MAX_ACTIVATIONS / FS_GROUP) return false;
    if (layer.rows.out * layer.cols.out * layer.channels != model->outputs.count) return false;
    size_t pixel_bytes;
    test_frame(model, &pixel_bytes);
    if (model->size - layer.end_at != pixel_bytes + test_score_bytes(model)) return false;

    model->tile_work = (uint32_t)work;
    model->quad_units = units + units % 2; /* whole cache lines */
    model->batch_quads = FS_MAX_QUADS;
    if (fs_room_bytes(model) > MAX_BATCH_BYTES) model->batch_quads = 1;
    model->arena_bytes = fs_room_bytes(model) + test_score_bytes(model);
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

fs_status fs_model_load(fs_model *model, const uint8_t *bytes, size_t size)
{
    fs_status status = fs_file_check(bytes, size, "FSMO", VERSION);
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

fs_status fs_model_selftest(const fs_model *model, void *arena, size_t arena_bytes)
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
