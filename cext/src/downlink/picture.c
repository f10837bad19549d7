/* The cloud and need of a whole picture, and what its capture is worth. */
#include <string.h>

#include "bytes.h"
#include "camera/camera.h"
#include "flight.h"
#include "pass/table.h"

/* Tiles are inferred a run at a time, so that the arena does not grow with the strip. */
enum { RUN_TILES = 256 };

size_t fs_picture_bytes(const fs_scorer *scorer)
{
    return scorer->arena_bytes + RUN_TILES * ((size_t)scorer->outputs.count + 3);
}

/* A network takes black for clear ground. Most of the diagonal decides, so that hot pixels do not. */
static bool is_black(const uint8_t *tile, size_t row_stride_bytes, uint32_t side_px, uint32_t bands)
{
    uint32_t dark = 0;
    for (size_t at = 0; at < side_px; at++) {
        const uint8_t *pixel = tile + at * (row_stride_bytes + bands);
        uint32_t highest = 0;
        for (uint32_t band = 0; band < bands; band++) highest = fs_max(highest, pixel[band]);
        dark += highest < FS_DARK_LEVEL;
    }
    return 2 * dark > side_px;
}

fs_status fs_picture_add(fs_picture *picture, const fs_scorer *scorer, const fs_frame *strip, void *arena,
                         size_t arena_bytes)
{
    if (!fs_scorer_is_ready(scorer)) return FS_NOT_READY;
    if (arena_bytes < fs_picture_bytes(scorer)) return FS_NO_MEMORY;
    const uint32_t side = scorer->tile_px, rows = strip->height_px / side, cols = strip->width_px / side;
    if (!strip->pixels || rows == 0 || cols == 0 || strip->row_stride_bytes / scorer->bands < strip->width_px ||
        (strip->valid && strip->valid_stride_bytes < strip->width_px))
        return FS_BAD_FRAME;

    uint8_t *cloud = (uint8_t *)arena + scorer->arena_bytes, *need = cloud + RUN_TILES, *valid = need + RUN_TILES;
    int8_t *scores = (int8_t *)(valid + RUN_TILES);
    fs_picture sums = *picture;
    for (size_t row = 0; row < rows; row++)
        for (uint32_t col = 0; col < cols; col += RUN_TILES) {
            const uint32_t tiles = fs_min(cols - col, RUN_TILES);
            fs_frame run = *strip;
            run.height_px = side;
            run.width_px = tiles * side;
            run.pixels += row * side * run.row_stride_bytes + (size_t)col * side * scorer->bands;
            if (run.valid) run.valid += row * side * run.valid_stride_bytes + (size_t)col * side;
            const fs_status status = scorer->score(scorer->context, &run, scores, arena);
            if (status != FS_OK) return status;
            fs_tiles_valid(&run, side, valid);
            for (size_t tile = 0; tile < tiles; tile++)
                if (is_black(run.pixels + tile * side * scorer->bands, run.row_stride_bytes, side, scorer->bands))
                    valid[tile] = 0;
            fs_reduce_cells(&scorer->outputs, scores, valid, 1, tiles, 1, cloud, need);
            for (uint32_t tile = 0; tile < tiles; tile++) {
                uint32_t clear = FS_LEVEL_ONE;
                if (cloud[tile] != FS_UNKNOWN) {
                    sums.cloud_total += cloud[tile];
                    sums.cloud_weight++;
                    clear -= cloud[tile];
                }
                if (need[tile] != FS_UNKNOWN) {
                    sums.need_total += need[tile] * clear;
                    sums.need_weight += clear;
                }
            }
        }
    *picture = sums;
    return FS_OK;
}

/* It counts up, since a 32-bit CPU would need a helper from outside to divide. */
static uint8_t mean_level(uint64_t total, uint64_t weight)
{
    uint8_t level = 0;
    for (uint64_t left = total + weight / 2; left >= weight && level < FS_UNKNOWN; left -= weight) level++;
    return level;
}

uint8_t fs_picture_cloud(const fs_picture *picture) { return mean_level(picture->cloud_total, picture->cloud_weight); }
uint8_t fs_picture_need(const fs_picture *picture) { return mean_level(picture->need_total, picture->need_weight); }

float fs_step_worth(const fs_policy *policy, const fs_step *step)
{
    if (!policy->bytes || policy->mission != FS_MISSION_PASS) return 0;
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    int32_t worth = 0;
    if (step->target < 0 && table.worth && step->row < table.rows && step->col < table.cols)
        fs_pass_worths(&table, step->row, (fs_columns){step->col, step->col + 1}, &worth);
    else if ((uint32_t)step->target < table.target_count) {
        const fs_pass_target target = fs_pass_target_at(&table, (uint32_t)step->target);
        worth = fs_pass_target_gain(&target, 0);
    }
    float unit = 1;
    if (table.on_orbit) memcpy(&unit, &table.plan_unit_bits, sizeof unit);
    return unit > 0 ? (float)worth * unit : 0;
}
