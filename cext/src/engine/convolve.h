/* One layer, for every kernel. Lanes are output channels, and a batch's tiles share each weight.
 * All of them stand at the same pixel, so taps on the padding are skipped for all at once. */
#include "vector.h"

enum { TILES = FS_QUAD * QUADS, STEP_BYTES = FS_BLOCK * FS_GROUP };

typedef struct {
    const uint8_t *file;
    fs_layer layer;
    fs_sides sides;
    size_t quad_bytes;
} batch;

/* The taps of one sum that lie on the input, and where the first of them does. */
typedef struct {
    uint32_t first, count, at;
} span;

INLINE span span_of(const fs_axis *axis, uint32_t sum)
{
    uint32_t start = sum * axis->stride, at = fs_max(start, axis->pad);
    return (span){at - start, fs_min(start + axis->kernel, axis->in + axis->pad) - at, at - axis->pad};
}

/* A stored activation exceeds its true value by `excess`, which the taps that count must take back. */
INLINE sums first_sums(const batch *job, uint32_t channel, span rows, span cols, uint32_t excess)
{
    const fs_layer *layer = &job->layer;
    const uint8_t *words = job->file + 4 * channel;
    sums total = load_sums(words + layer->biases_at);
    for (size_t row = rows.first; excess && row < rows.first + rows.count; row++)
        for (size_t col = cols.first; col < cols.first + cols.count; col++) {
            size_t tap = row * layer->cols.kernel + col;
            total -= load_sums(words + layer->tap_sums_at + 4 * tap * layer->padded_channels) * excess;
        }
    return total;
}

INLINE void add_step(sums total[VECTORS][TILES], const uint8_t *unit, size_t quad_bytes, const uint8_t *step,
                     size_t block_bytes, const int tiles, const int vectors)
{
    weights factors[VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++)
        factors[v] = load_weights(step + v * LANES / FS_BLOCK * block_bytes + v * LANES % FS_BLOCK * FS_GROUP);
    UNROLLED for (int t = 0; t < tiles; t++) {
        input group = load_input(unit + t / FS_QUAD * quad_bytes, t % FS_QUAD);
        UNROLLED for (int v = 0; v < vectors; v++) total[v][t] = dot(total[v][t], group, factors[v]);
    }
}

INLINE void convolve_channels(const batch *job, uint32_t channel, const int tiles, const int vectors)
{
    const fs_layer *layer = &job->layer;
    const fs_axis down = layer->rows, across = layer->cols;
    const size_t groups = layer->in_groups, quad_bytes = job->quad_bytes;
    const size_t kernel_row_bytes = across.kernel * groups * STEP_BYTES, block_bytes = down.kernel * kernel_row_bytes;
    const size_t in_row_bytes = across.in * groups * UNIT_BYTES;
    const uint8_t *kernel = job->file + layer->weights_at + channel / FS_BLOCK * block_bytes + channel % FS_BLOCK * FS_GROUP;
    const uint32_t excess = (uint32_t)(layer->in_zero + STORED_OFFSET);
    uint8_t *pixel = job->sides.after;

    sums inner[VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++)
        inner[v] = first_sums(job, channel + v * LANES, (span){0, down.kernel, 0}, (span){0, across.kernel, 0}, excess);

    for (uint32_t top = 0; top < down.out * down.pool; top += down.pool)
        for (uint32_t left = 0; left < across.out * across.pool; left += across.pool) {
            /* Requantising keeps the order, so pooling comes first and leaves less to requantise. */
            sums best[VECTORS][TILES], total[VECTORS][TILES];
            UNROLLED for (int v = 0; v < vectors; v++)
                UNROLLED for (int t = 0; t < tiles; t++) best[v][t] = (sums){0} + 0x80000000u;

            for (uint32_t y = top; y < fs_min(top + down.pool, down.convolved); y++) {
                const span rows = span_of(&down, y);
                for (uint32_t x = left; x < fs_min(left + across.pool, across.convolved); x++) {
                    const span cols = span_of(&across, x);
                    const bool edge = excess && (rows.count < down.kernel || cols.count < across.kernel);
                    UNROLLED for (int v = 0; v < vectors; v++) {
                        sums first = edge ? first_sums(job, channel + v * LANES, rows, cols, excess) : inner[v];
                        UNROLLED for (int t = 0; t < tiles; t++) total[v][t] = first;
                    }

                    const uint8_t *units = job->sides.before + rows.at * in_row_bytes + cols.at * groups * UNIT_BYTES;
                    const uint8_t *steps = kernel + rows.first * kernel_row_bytes + cols.first * groups * STEP_BYTES;
                    size_t row = 0;
                    do {
                        const uint8_t *unit = units + row * in_row_bytes, *step = steps + row * kernel_row_bytes;
                        const uint8_t *end = unit + cols.count * groups * UNIT_BYTES;
                        do {
                            add_step(total, unit, quad_bytes, step, block_bytes, tiles, vectors);
                            step += STEP_BYTES;
                        } while ((unit += UNIT_BYTES) != end);
                    } while (++row < rows.count);

                    UNROLLED for (int v = 0; v < vectors; v++)
                        UNROLLED for (int t = 0; t < tiles; t++) best[v][t] = max_sums(best[v][t], total[v][t]);
                }
            }

            UNROLLED for (int v = 0; v < vectors; v++)
                UNROLLED for (int t = 0; t < tiles; t += FS_QUAD) {
                    const int next = tiles > 1;
                    const sums quad[FS_QUAD] = {best[v][t], best[v][t + next], best[v][t + 2 * next], best[v][t + 3 * next]};
                    const uint32_t first = channel + v * LANES;
                    store_quad(pixel + t / FS_QUAD * quad_bytes, first, quad, layer, job->file + layer->scales_at + 4 * first);
                }
            pixel += layer->groups * UNIT_BYTES;
        }
}

/* Each shape is a function of its own, which keeps the stack small and the registers well used. */
#define SHAPE(name, tiles)                                                                              \
    NOT_INLINE void name##_wide(const batch *job, uint32_t channel)                                     \
    {                                                                                                   \
        convolve_channels(job, channel, tiles, VECTORS);                                                \
    }                                                                                                   \
    NOT_INLINE void name##_narrow(const batch *job, uint32_t channel)                                   \
    {                                                                                                   \
        convolve_channels(job, channel, tiles, NARROW);                                                 \
    }

enum { NARROW = (VECTORS + 1) / 2 };

SHAPE(convolve_tile, 1)
SHAPE(convolve_quad, FS_QUAD)
SHAPE(convolve_quads, TILES)

/* `tiles` is 1, FS_QUAD or TILES. */
INLINE void convolve(const batch *job, int tiles)
{
    const uint32_t channels = job->layer.groups * FS_GROUP;
    for (uint32_t channel = 0; channel < channels; channel += VECTORS * LANES) {
        const bool wide = VECTORS == 1 || channels - channel > NARROW * LANES;
        if (tiles == 1)
            (wide ? convolve_tile_wide : convolve_tile_narrow)(job, channel);
        else if (QUADS == 1 || tiles == FS_QUAD)
            (wide ? convolve_quad_wide : convolve_quad_narrow)(job, channel);
        else
            (wide ? convolve_quads_wide : convolve_quads_narrow)(job, channel);
    }
}
