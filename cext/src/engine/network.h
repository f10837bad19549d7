/* A frame through the network, for every kernel: cut a batch of tiles, run the layers, write scores. */
#include "convolve.h"

/* Lays the tiles at four corners out as a quad. */
NOT_INLINE void cut_quad(uint8_t *unit, const uint8_t *const corners[FS_QUAD], size_t row_stride_bytes, size_t tile_px,
                         size_t bands)
{
    const uint8_t *const tile[FS_QUAD] = {corners[0], corners[1], corners[2], corners[3]};
    for (size_t row = 0; row < tile_px; row++) {
        const size_t start = row * row_stride_bytes, end = start + tile_px * bands;
        size_t pixel = start;
#ifdef CUT_FOUR_RGB
        for (; bands == 3 && pixel + 12 <= end; pixel += 12, unit += 4 * UNIT_BYTES) CUT_FOUR_RGB(unit, tile, pixel);
#endif
        for (; pixel < end; pixel += bands)
            for (size_t at = pixel; at < pixel + bands; at += FS_GROUP, unit += UNIT_BYTES) {
                /* Bytes past the last band meet weights of zero, so any will do that lie in the tile. */
                uint8_t words[FS_QUAD][FS_GROUP];
                if (at + FS_GROUP <= end)
                    UNROLLED for (int t = 0; t < FS_QUAD; t++) memcpy(words[t], tile[t] + at, FS_GROUP);
                else
                    for (int t = 0; t < FS_QUAD; t++)
                        for (size_t i = 0; i < FS_GROUP; i++) words[t][i] = tile[t][at + i < end ? at + i : at];
                store_pixels(unit, (const uint8_t *)words);
            }
    }
}

INLINE int8_t *write_scores(const batch *job, int tiles, int8_t *scores)
{
    const size_t pixels = job->layer.rows.out * job->layer.cols.out, channels = job->layer.channels;
    const size_t pixel_bytes = job->layer.groups * UNIT_BYTES;
    for (int t = 0; t < tiles; t++) {
        const uint8_t *units = job->room.before + t / FS_QUAD * job->quad_bytes;
        for (size_t pixel = 0; pixel < pixels; pixel++, units += pixel_bytes)
            for (size_t channel = 0; channel < channels; channel++) {
                uint8_t stored = stored_byte(units + channel / FS_GROUP * UNIT_BYTES, t % FS_QUAD, channel % FS_GROUP);
                *scores++ = (int8_t)((stored ^ (128 - STORED_OFFSET)) - 128);
            }
    }
    return scores;
}

TARGET void SCORE_FRAME(const fs_model *model, const fs_frame *frame, int8_t *scores, fs_room room)
{
    const size_t tile_px = model->tile_px, cols = frame->width_px / tile_px;
    const uint32_t layers = fs_u16(model->bytes + FS_LAYER_COUNT_AT);
    const fs_layer tile = fs_layer_input(model);
    const size_t all = frame->height_px / tile_px * cols;
    size_t row = 0, col = 0;
    for (size_t left = all; left > 0;) {
        const int shape = left >= TILES && model->batch_quads >= QUADS ? TILES : left >= FS_QUAD - 1 ? FS_QUAD : 1;
        const int tiles = left < (size_t)shape ? (int)left : shape;
        batch job = {model->bytes, tile, room, model->quad_units * UNIT_BYTES};

        for (int first = 0; first < tiles; first += FS_QUAD) {
            const uint8_t *corners[FS_QUAD];
            for (int t = 0; t < FS_QUAD; t++) {
                if (first + t >= tiles) {
                    corners[t] = corners[0];
                    continue;
                }
                corners[t] = frame->pixels + tile_px * (row * frame->row_stride_bytes + col * model->bands);
                if (++col == cols) col = 0, row++;
            }
            cut_quad(room.before + first / FS_QUAD * job.quad_bytes, corners, frame->row_stride_bytes, tile_px, model->bands);
        }
        for (uint32_t i = 0; i < layers; i++) {
            fs_layer_next(&job.layer, model->bytes);
            if (left == all) lay_spans(&job.layer, job.room.spans);
            convolve(&job, shape);
            job.room = (fs_room){job.room.after, job.room.before, job.room.spans + 2 * tile_px};
        }
        scores = write_scores(&job, tiles, scores);
        left -= (size_t)tiles;
    }
}
