/* One layer, for every kernel: some channels at a time, pixel by pixel. */
#include "sums.h"

typedef struct {
    const uint8_t *file;
    fs_layer layer;
    fs_room room;
    size_t quad_bytes;
} batch;

INLINE operands operands_of(const batch *job, uint32_t channel)
{
    const fs_layer *layer = &job->layer;
    const size_t kernel_row_bytes = layer->cols.kernel * layer->in_groups * STEP_BYTES;
    const size_t block_bytes = layer->rows.kernel * kernel_row_bytes;
    const size_t starts_at = STORED_OFFSET ? layer->unsigned_starts_at : layer->signed_starts_at;
    const uint8_t *block = job->file + layer->weights_at + channel / FS_BLOCK * block_bytes;
    return (operands){
        .units = job->room.before,
        .steps = block + channel % FS_BLOCK * FS_GROUP,
        .starts = job->file + starts_at + 4 * channel,
        .quad_bytes = job->quad_bytes,
        .input_row_bytes = layer->cols.in * layer->in_groups * UNIT_BYTES,
        .kernel_row_bytes = kernel_row_bytes,
        .block_bytes = block_bytes,
    };
}

INLINE void convolve_channels(const batch *job, uint32_t channel, const int tiles, const int vectors)
{
    const operands from = operands_of(job, channel);
    const fs_axis down = job->layer.rows, across = job->layer.cols;
    const fs_span *const rows = job->room.spans, *const cols = rows + down.convolved;
    const uint8_t *const scales = job->file + job->layer.scales_at + 4 * channel;
    const uint32_t channels = job->layer.groups * FS_GROUP;
    const rounding to_int8 = rounding_of(&job->layer);
    uint8_t *pixel = job->room.after;
    sums best[VECTORS][TILES];
    EACH_VECTOR(v) EACH_TILE(t) best[v][t] = (sums){0};

    for (uint32_t top = 0; top < down.out * down.pool; top += down.pool)
        for (uint32_t left = 0; left < across.out * across.pool; left += across.pool) {
            /* Requantising keeps the order, so pooling comes first and leaves less to requantise. */
            const pool over = {rows + top, rows + fs_min(top + down.pool, down.convolved) - 1,
                               cols + left, cols + fs_min(left + across.pool, across.convolved) - 1};
            sums total[VECTORS][TILES];
            sum_pool(total, best, over, &from, tiles, vectors);
            EACH_VECTOR(v) EACH_TILE(t) if (t % FS_QUAD == 0) {
                sums quad[FS_QUAD];
                UNROLLED for (int i = 0; i < FS_QUAD; i++)
                    quad[i] = tiles == 1 ? ARRANGED(total[v][0], i) : total[v][t + i];
                store_quad(pixel + t / FS_QUAD * from.quad_bytes, channel + v * LANES, channels, quad,
                           load_sums(scales + 4 * v * LANES), &to_int8);
            }
            pixel += channels / FS_GROUP * UNIT_BYTES;
        }
}

/* Each shape is a function of its own, which keeps the stack small and the registers well used. */
#define SHAPE(name, tiles, vectors) \
    NOT_INLINE void name(const batch *job, uint32_t first) { convolve_channels(job, first, tiles, vectors); }

SHAPE(tile_wide, 1, VECTORS)
SHAPE(tile_narrow, 1, NARROW)
SHAPE(quad_wide, FS_QUAD, VECTORS)
SHAPE(quad_narrow, FS_QUAD, NARROW)
SHAPE(quads_wide, TILES, VECTORS)
SHAPE(quads_narrow, TILES, NARROW)

/* Writes the spans of a layer's rows and then of its columns, in bytes; a row's count stays in rows. */
INLINE void lay_spans(const fs_layer *layer, fs_span *spans)
{
    const fs_span col = {layer->in_groups * UNIT_BYTES, layer->in_groups * STEP_BYTES,
                         layer->in_groups * UNIT_BYTES, 4 * layer->padded_channels};
    const fs_span row = {layer->cols.in * col.input, layer->cols.kernel * col.kernel, 1,
                         layer->cols.windows * col.window};
    fs_lay_spans(&layer->rows, row, spans);
    fs_lay_spans(&layer->cols, col, spans + layer->rows.convolved);
}

/* `tiles` is 1, FS_QUAD or TILES. */
INLINE void convolve(const batch *job, int tiles)
{
    const uint32_t channels = job->layer.groups * FS_GROUP;
    const bool short_sums = NARROW_WHEN_SHORT && tiles > FS_QUAD && job->layer.in_groups == 1;
    for (uint32_t channel = 0; channel < channels;) {
        const bool wide = VECTORS == 1 || (channels - channel > NARROW * LANES && !short_sums);
        if (tiles == 1)
            (wide ? tile_wide : tile_narrow)(job, channel);
        else if (QUADS == 1 || tiles == FS_QUAD)
            (wide ? quad_wide : quad_narrow)(job, channel);
        else
            (wide ? quads_wide : quads_narrow)(job, channel);
        channel += LANES * (wide ? VECTORS : NARROW);
    }
}
