/* One layer, for every kernel. Lanes are output channels, and a batch's tiles share each weight.
 * All of them stand at the same pixel, so taps on the padding are skipped for all at once. */
#include "vector.h"

enum { TILES = FS_QUAD * QUADS, NARROW = (VECTORS + 1) / 2, STEP_BYTES = FS_BLOCK * FS_GROUP };

typedef struct {
    const uint8_t *file;
    fs_layer layer;
    fs_room room;
    size_t quad_bytes;
} batch;

/* How far apart things lie, in bytes. */
typedef struct {
    size_t quad, input_row, kernel_row, block;
} strides;

#ifndef ARRANGED
#define ARRANGED(channels, slot) (channels)
#endif
#ifndef NARROW_WHEN_SHORT
#define NARROW_WHEN_SHORT false
#endif

#define SLOT(t) (tiles == 1 ? LONE : (t) % FS_QUAD)
/* The bounds are literal since clang unrolls before it inlines. */
#define EACH_VECTOR(v) UNROLLED for (int v = 0; v < VECTORS; v++) if (v < vectors)
#define EACH_TILE(t) UNROLLED for (int t = 0; t < TILES; t++) if (t < tiles)

/* Adds one group of one tap, for every tile and channel. Tile t adds to total[.][first + t]. */
INLINE void add_step(sums total[VECTORS][TILES], const int first, const uint8_t *unit, const uint8_t *step,
                     strides apart, const int tiles, const int vectors)
{
    weights factors[VECTORS];
    EACH_VECTOR(v) {
        const int lane = v * LANES;
        factors[v] = load_weights(step + lane / FS_BLOCK * apart.block + lane % FS_BLOCK * FS_GROUP);
    }
    EACH_TILE(t) {
        const input group = load_input(unit + t / FS_QUAD * apart.quad, SLOT(t));
        EACH_VECTOR(v) total[v][first + t] = dot(total[v][first + t], group, factors[v], SLOT(t));
    }
}

INLINE void add_taps(sums total[VECTORS][TILES], const uint8_t *units, const uint8_t *steps, uint32_t rows,
                     size_t row_bytes, strides apart, const int tiles, const int vectors)
{
    /* A lone tile would wait for each product in turn, so three sums share its steps. */
    if (tiles == 1) EACH_VECTOR(v) total[v][1] = total[v][2] = (sums){0};
    for (;; units += apart.input_row, steps += apart.kernel_row) {
        const uint8_t *unit = units, *step = steps, *const end = units + row_bytes;
        for (; tiles == 1 && end - unit >= 3 * UNIT_BYTES; unit += 3 * UNIT_BYTES, step += 3 * STEP_BYTES)
            UNROLLED for (int i = 0; i < 3; i++)
                add_step(total, i, unit + i * UNIT_BYTES, step + i * STEP_BYTES, apart, tiles, vectors);
        if (tiles > 1 || unit != end) do {
            add_step(total, 0, unit, step, apart, tiles, vectors);
            step += STEP_BYTES;
        } while ((unit += UNIT_BYTES) != end);
        if (--rows == 0) break;
    }
    if (tiles == 1) EACH_VECTOR(v) total[v][0] += total[v][1] + total[v][2];
}

INLINE void convolve_channels(const batch *job, uint32_t channel, const int tiles, const int vectors)
{
    const fs_layer *layer = &job->layer;
    const size_t kernel_row = layer->cols.kernel * layer->in_groups * STEP_BYTES;
    const strides apart = {job->quad_bytes, layer->cols.in * layer->in_groups * UNIT_BYTES, kernel_row,
                           layer->rows.kernel * kernel_row};
    const uint8_t *const words = job->file + 4 * channel, *const before = job->room.before;
    const uint8_t *const scales = words + layer->scales_at;
    const uint8_t *const starts = words + (STORED_OFFSET ? layer->unsigned_starts_at : layer->signed_starts_at);
    const uint8_t *const kernel =
        job->file + layer->weights_at + channel / FS_BLOCK * apart.block + channel % FS_BLOCK * FS_GROUP;
    const fs_span *const rows = job->room.spans, *const cols = rows + layer->rows.convolved;
    const fs_axis down = layer->rows, across = layer->cols;
    const uint32_t channels = layer->groups * FS_GROUP;
    const rounding to_int8 = rounding_of(layer);
    uint8_t *pixel = job->room.after;
    sums best[VECTORS][TILES];
    EACH_VECTOR(v) EACH_TILE(t) best[v][t] = (sums){0};

    for (uint32_t top = 0; top < down.out * down.pool; top += down.pool)
        for (uint32_t left = 0; left < across.out * across.pool; left += across.pool) {
            /* Requantising keeps the order, so pooling comes first and leaves less to requantise. */
            sums total[VECTORS][TILES];
            const fs_span *const last_row = rows + fs_min(top + down.pool, down.convolved) - 1;
            const fs_span *const last_col = cols + fs_min(left + across.pool, across.convolved) - 1;
            const fs_span *row = rows + top, *col = cols + left;
            for (bool opens = true;; opens = false) {
                EACH_VECTOR(v) {
                    const sums first = load_sums(starts + row->window + col->window + 4 * v * LANES);
                    EACH_TILE(t) total[v][t] = ARRANGED(first, SLOT(t));
                }
                const uint8_t *units = before + row->input + col->input, *steps = kernel + row->kernel + col->kernel;
                add_taps(total, units, steps, row->count, col->count, apart, tiles, vectors);
                if (!opens) EACH_VECTOR(v) EACH_TILE(t) total[v][t] = max_sums(best[v][t], total[v][t]);
                if (col++ == last_col) {
                    if (row++ == last_row) break;
                    col = cols + left;
                }
                EACH_VECTOR(v) EACH_TILE(t) best[v][t] = total[v][t];
            }
            EACH_VECTOR(v) EACH_TILE(t) if (t % FS_QUAD == 0) {
                sums quad[FS_QUAD];
                UNROLLED for (int i = 0; i < FS_QUAD; i++) quad[i] = tiles == 1 ? ARRANGED(total[v][0], i) : total[v][t + i];
                store_quad(pixel + t / FS_QUAD * apart.quad, channel + v * LANES, channels, quad,
                           load_sums(scales + 4 * v * LANES), &to_int8);
            }
            pixel += channels / FS_GROUP * UNIT_BYTES;
        }
}

/* Each shape is a function of its own, which keeps the stack small and the registers well used. */
#define SHAPE(name, tiles, vectors) \
    NOT_INLINE void name(const batch *job, uint32_t channel) { convolve_channels(job, channel, tiles, vectors); }

SHAPE(tile_wide, 1, VECTORS)
SHAPE(tile_narrow, 1, NARROW)
SHAPE(quad_wide, FS_QUAD, VECTORS)
SHAPE(quad_narrow, FS_QUAD, NARROW)
SHAPE(quads_wide, TILES, VECTORS)
SHAPE(quads_narrow, TILES, NARROW)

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
