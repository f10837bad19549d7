/* From a raw frame to an observation: which footprints to infer, and inferring them. */
#include "camera/camera.h"
#include "flight.h"
#include "pass/motion.h"

enum { BATCH_TILES = 64, BATCH_BYTES = 32768 };

/* Walks over the footprints that can still change a decision: the listed targets, and then the nearest rows first. */
typedef struct {
    fs_camera_view view;
    const fs_flight *flight;
    uint32_t target, cell, end_cell, end_row, tiles_left;
} walk;

static fs_status begin(walk *along, fs_flight *flight, const fs_pose *pose)
{
    if (!fs_is_flying(flight)) return FS_NOT_READY;
    if (flight->done) return FS_FLIGHT_OVER;
    const fs_status status = fs_camera_open(&along->view, flight->policy, pose);
    if (status != FS_OK) return status;
    const fs_pass_table *table = &along->view.table;
    /* The flight's own clock may be far ahead of the frame, at the end of a capture that it has committed to. */
    const int64_t ahead = (int64_t)along->view.at_ms / table->step - table->lead_rows + along->view.reach_rows;
    along->flight = flight;
    along->end_row = ahead < 0 ? 0 : fs_min((uint32_t)ahead, table->rows);
    along->target = 0;
    along->cell = fs_min(fs_max(fs_flight_view(flight).row, flight->state.rank >> FS_PASS_RANK_BITS), table->rows) * table->cols;
    along->end_cell = table->worth ? along->end_row * table->cols : 0;
    along->tiles_left = flight->state.captures_left ? FS_MAX_FRAME_TILES : 0;
    return FS_OK;
}

static bool target_matters(const walk *along, uint32_t index)
{
    const fs_pass_target target = fs_pass_target_at(&along->view.table, index);
    const fs_pass_state *state = &along->flight->state;
    return target.row < along->end_row && fs_pass_rank(target.row, index) > state->rank &&
           target.first_start + target.start_step * (target.start_count - 1) >= state->now_ms;
}

/* A pass is over in minutes, so its clouds stand still, and a footprint is inferred once. */
static bool next(walk *along, uint32_t *spot, fs_outline *outline)
{
    const fs_pass_table *table = &along->view.table;
    while (along->tiles_left && (along->target < table->target_count || along->cell < along->end_cell)) {
        const bool listed = along->target < table->target_count;
        *spot = listed ? table->rows * table->cols + along->target++ : along->cell++;
        if (along->flight->cloud[*spot] == FS_UNKNOWN && (listed ? target_matters(along, along->target - 1) : table->worth[*spot]) &&
            fs_camera_outline(&along->view, *spot, outline)) {
            along->tiles_left--;
            return true;
        }
    }
    return false;
}

static fs_status untimely(fs_flight *flight)
{
    flight->frame_state = FS_FRAME_UNTIMELY;
    return FS_OK;
}

fs_status fs_flight_see_levels(fs_flight *flight, const fs_pose *pose, const uint8_t *cloud)
{
    walk along;
    const fs_status status = begin(&along, flight, pose);
    if (status != FS_OK) return status == FS_OUT_OF_WINDOW ? untimely(flight) : status;
    flight->frame_state = FS_FRAME_USABLE;
    fs_outline outline;
    for (uint32_t spot; next(&along, &spot, &outline);) flight->cloud[spot] = cloud[spot];
    return FS_OK;
}

static size_t tile_bytes(const fs_scorer *scorer) { return (size_t)scorer->tile_px * scorer->tile_px * FS_CAMERA_BANDS; }
static uint32_t batch_tiles(const fs_scorer *scorer) { return fs_max(1, fs_min(BATCH_TILES, (uint32_t)(BATCH_BYTES / tile_bytes(scorer)))); }

size_t fs_flight_see_bytes(const fs_scorer *scorer)
{
    if (!fs_scorer_is_ready(scorer)) return 0;
    return scorer->arena_bytes + FS_LEVELS_BYTES + batch_tiles(scorer) * (tile_bytes(scorer) + scorer->outputs.count);
}

fs_status fs_flight_see(fs_flight *flight, const fs_scorer *scorer, const fs_raw_frame *frame, void *arena, size_t arena_bytes)
{
    walk along;
    fs_status status = begin(&along, flight, &frame->pose);
    if (status != FS_OK && status != FS_OUT_OF_WINDOW) return status;
    const fs_camera *camera = &flight->policy->camera;
    if (!fs_scorer_is_ready(scorer)) return FS_NOT_READY;
    if (!fs_scorer_suits(flight->policy, scorer) || scorer->bands != FS_CAMERA_BANDS) return FS_MISMATCH;
    if (arena_bytes < fs_flight_see_bytes(scorer)) return FS_NO_MEMORY;
    if (!frame->pixels || frame->width_px != camera->width_px || frame->height_px != camera->height_px ||
        frame->row_stride_bytes < (size_t)camera->width_px * FS_CAMERA_BANDS * fs_band_bytes(camera))
        return FS_BAD_FRAME;
    if (status == FS_OUT_OF_WINDOW) return untimely(flight);
    const fs_frame whole = {frame->pixels, frame->height_px, frame->width_px, frame->row_stride_bytes, NULL, 0};
    if (!fs_judge_frame(flight, &whole, FS_CAMERA_BANDS, &along.view.sensor, (uint32_t)along.view.at_ms)) return FS_OK;

    fs_sensor_fill_levels(&along.view.sensor, (uint8_t *)arena + scorer->arena_bytes);
    const uint32_t batch = batch_tiles(scorer), tile_px = scorer->tile_px;
    uint8_t *tiles = (uint8_t *)arena + scorer->arena_bytes + FS_LEVELS_BYTES;
    int8_t *scores = (int8_t *)(tiles + batch * tile_bytes(scorer));
    for (;;) {
        uint32_t spots[BATCH_TILES], count = 0;
        fs_outline outline;
        while (count < batch && next(&along, spots + count, &outline))
            count += fs_camera_sample(&along.view.sensor, frame, &outline, tile_px, tiles + count * tile_bytes(scorer));
        if (count == 0) return FS_OK;
        const fs_frame column = {tiles, count * tile_px, tile_px, (size_t)tile_px * FS_CAMERA_BANDS, NULL, 0};
        status = scorer->score(scorer->context, &column, scores, arena);
        if (status != FS_OK) return status;
        for (uint32_t i = 0; i < count; i++)
            flight->cloud[spots[i]] = scorer->outputs.cloud_levels[scores[i * scorer->outputs.count + scorer->outputs.cloud_index] + 128];
    }
}
