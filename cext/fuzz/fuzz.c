/* Feeds libFuzzer's bytes to both loaders, and flies what they accept. The header is made right
 * first, or the CRC would stop every input. Every kernel must agree with plain C.
 * Each buffer has its exact size, for ASan to guard. */
#include <stdlib.h>
#include <string.h>

#include "bytes.h"
#include "file.h"
#include "flight.h"
#include "engine/layer.h"

/* Past these an input is only slower, not different. */
enum { MAX_STEPS = 16, MAX_FLIGHT_BYTES = 1 << 20, MAX_FRAME_BYTES = 1 << 16, MAX_WORK = 1 << 21 };

static void require(bool promise)
{
    if (!promise) abort();
}

static uint8_t *noise(size_t size, uint32_t seed)
{
    uint8_t *bytes = malloc(size);
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)((seed = seed * 1664525u + 1013904223u) >> 24);
    return bytes;
}

static void score_with_each_kernel(fs_model *model, uint32_t rows, uint32_t cols, uint8_t *arena, uint32_t seed)
{
    size_t row_bytes = (size_t)cols * model->tile_px * model->bands, gap_bytes = seed >> 30;
    fs_frame frame = {NULL, rows * model->tile_px, cols * model->tile_px, row_bytes + gap_bytes, NULL, 0};
    size_t frame_bytes = frame.height_px * frame.row_stride_bytes - gap_bytes;
    size_t scores_bytes = (size_t)rows * cols * model->outputs.count;
    if (frame_bytes > MAX_FRAME_BYTES) return;
    uint8_t *pixels = noise(frame_bytes, seed), *cloud = malloc(rows * cols), *need = malloc(rows * cols);
    int8_t *plain = malloc(scores_bytes), *other = malloc(scores_bytes);
    frame.pixels = pixels;
    for (int kernel = FS_KERNEL_PLAIN; kernel < FS_KERNEL_COUNT; kernel++) {
        if (fs_model_use_kernel(model, (fs_kernel)kernel) != FS_OK) continue;
        int8_t *scores = kernel == FS_KERNEL_PLAIN ? plain : other;
        require(fs_model_scores(model, &frame, scores, scores_bytes, arena, model->arena_bytes) == FS_OK);
        require(memcmp(scores, plain, scores_bytes) == 0);
    }
    require(fs_reduce_cells(&model->outputs, plain, NULL, rows, cols, 1, cloud, need) == FS_OK);
    free(other);
    free(plain);
    free(need);
    free(cloud);
    free(pixels);
}

static void run_model(fs_model *model, uint32_t seed)
{
    /* From a lone tile to more than the largest batch. */
    uint32_t rows = 1 + seed % 2, cols = 1 + (seed >> 1) % 7;
    if (model->tile_work > MAX_WORK / (rows * cols)) return;
    uint8_t *arena = malloc(model->arena_bytes);
    if ((seed >> 8) % 8 == 0)
        fs_model_selftest(model, arena, model->arena_bytes);
    else
        score_with_each_kernel(model, rows, cols, arena, seed);
    free(arena);
}

/* A model of one pixel and one weight, for flights to look through. */
static fs_model camera_model(uint32_t id)
{
    enum { SCALES_AT = 640, WEIGHTS_AT = SCALES_AT + 3 * 64, SIZE = WEIGHTS_AT + 64 + 2 };
    static uint8_t bytes[SIZE] = {
        [24] = 1, [26] = 1, [FS_LAYER_COUNT_AT] = 1, [30] = 1, [32] = 1,
        [FS_LAYERS_AT] = 1, 1, 0, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 0, 0, 128, 127,
        [WEIGHTS_AT] = 1,
    };
    static fs_model model;
    if (!model.bytes) {
        for (int at = 64; at < FS_LAYERS_AT; at++) bytes[at] = (uint8_t)(at % 255);
        for (int at = SCALES_AT; at < SCALES_AT + 64; at += 4) fs_put_u32(bytes + at, 0x3F800000);
        fs_file_seal(bytes, SIZE, "FSMO", 1);
        require(fs_model_load(&model, bytes, SIZE) == FS_OK);
    }
    model.id = id;
    return model;
}

static void look(fs_flight *flight, fs_rect cells, uint32_t seed)
{
    const fs_policy *policy = flight->policy;
    fs_model model = camera_model(policy->model_id);
    if (policy->step_us) model.outputs.need_levels = NULL;
    uint32_t height_px = cells.rows * policy->tiles_per_cell, width_px = cells.cols * policy->tiles_per_cell;
    size_t frame_bytes = (size_t)height_px * width_px, arena_bytes = fs_flight_look_bytes(policy, &model);
    if (frame_bytes > MAX_FRAME_BYTES) return;
    uint8_t *pixels = noise(frame_bytes, seed), *arena = malloc(arena_bytes);
    fs_frame frame = {pixels, height_px, width_px, width_px, seed & 1 ? pixels : NULL, width_px};
    require(fs_flight_look(flight, &model, &frame, cells, arena, arena_bytes) == FS_OK);
    free(arena);
    free(pixels);
}

/* An engine of the caller's, which reads every byte that it is given. */
static fs_status score_by_sum(const void *context, const fs_frame *tiles, int8_t *scores, void *arena)
{
    (void)context, (void)arena;
    const size_t tile_bytes = tiles->width_px * tiles->row_stride_bytes;
    for (size_t at = 0; at < tiles->height_px * tiles->row_stride_bytes; at++)
        scores[at / tile_bytes] = (int8_t)((at % tile_bytes ? scores[at / tile_bytes] : 0) ^ tiles->pixels[at]);
    return FS_OK;
}

/* Shows a raw frame from about now. Every other one has any attitude at all. */
static void see(fs_flight *flight, uint32_t seed)
{
    const fs_policy *policy = flight->policy;
    const size_t row_bytes = (size_t)policy->camera.width_px * 3 * (policy->camera.bits > 8 ? 2 : 1);
    if (row_bytes * policy->camera.height_px > MAX_FRAME_BYTES) return;
    const fs_scorer scorer = {policy->model_id, 1 + seed % 5, 3, camera_model(0).outputs, 0, score_by_sum, NULL};
    fs_scorer detector = scorer;
    detector.outputs.need_levels = NULL;
    const size_t spots = (size_t)policy->rows * policy->cols + policy->targets, arena_bytes = fs_flight_see_bytes(&detector);
    uint8_t *pixels = noise(row_bytes * policy->camera.height_px, seed), *levels = noise(spots + 14, seed), *arena = malloc(arena_bytes);
    const int32_t shrink = seed & 8 ? 12 : 100;
    const fs_pose pose = {
        policy->start_unix_ms + flight->state.now_ms - fs_u16(levels) / (seed & 16 ? 1 : 16),
        fs_i32(levels + 2) / shrink, fs_i32(levels + 6) / shrink, fs_i32(levels + 10) / shrink,
    };
    const fs_raw_frame frame = {pixels, policy->camera.height_px, policy->camera.width_px, row_bytes, pose};
    require(fs_flight_see(flight, &scorer, &frame, arena, arena_bytes) == FS_MISMATCH);
    require((seed % 7 ? fs_flight_see(flight, &detector, &frame, arena, arena_bytes) : fs_flight_see_levels(flight, &pose, levels + 14)) == FS_OK);
    fs_outline outline;
    fs_policy_outline(policy, &pose, seed % (uint32_t)(spots + 1), &outline);
    free(arena);
    free(levels);
    free(pixels);
}

/* Skips ahead in a pass on an orbit, with an attitude, storage and charge of any size, and shows it its targets. */
static void tell_state(fs_flight *flight, uint32_t seed)
{
    const fs_policy *policy = flight->policy;
    uint8_t *levels = noise(policy->targets + 16, seed);
    require(fs_flight_observe_targets(flight, levels + 16) == FS_OK);
    const fs_spacecraft_state actual = {
        policy->start_unix_ms + flight->state.now_ms + (seed % 3 ? 0 : fs_u16(levels)), seed % 7 == 0, seed % 11 == 0, seed % 13 == 0,
        fs_i32(levels + 4) >> seed % 16, fs_i32(levels + 8) >> seed % 16, fs_u32(levels + 8) >> 8, fs_u32(levels + 12) >> 12,
    };
    fs_flight_sync(flight, &actual);
    free(levels);
}

static void fly(fs_flight *flight, uint32_t steps, uint32_t seed)
{
    const fs_policy *policy = flight->policy;
    for (uint32_t i = 0; i < steps && !flight->done; i++) {
        fs_rect view = fs_flight_view(flight);
        size_t cells = (size_t)view.rows * view.cols;
        uint8_t *levels = noise(2 * cells, seed + i);
        if (seed >> i & 3) require(fs_flight_observe(flight, view, levels, seed & 1 ? levels + cells : NULL) == FS_OK);
        free(levels);
        if (i == (seed >> 16) % MAX_STEPS) look(flight, seed & 4 ? view : (fs_rect){0, 0, policy->rows, policy->cols}, seed);
        if (policy->camera.width_px) see(flight, seed * 31 + i);
        if (policy->step_us) tell_state(flight, seed + i);
        fs_step step;
        fs_place place;
        if (flight->done) break;
        require(fs_flight_step(flight, &step) == FS_OK);
        require(step.row < policy->rows && step.col < policy->cols && flight->steps <= policy->max_steps);
        fs_policy_place(policy, step.row, step.col, &place);
        fs_step_place(policy, &step, &place);
        require(flight->state.energy_mj >= 0 && flight->state.captures_left <= policy->max_captures);
        if (step.capture && (seed + i) % 5 == 0) fs_flight_capture_failed(flight);
    }
}

static void run_policy(const fs_policy *policy, uint32_t seed)
{
    if (policy->flight_bytes > MAX_FLIGHT_BYTES) return;
    uint8_t *memory = malloc(policy->flight_bytes), *saved = malloc(policy->saved_bytes);
    fs_flight flight;
    require(fs_flight_start(&flight, policy, memory, policy->flight_bytes) == FS_OK);
    fs_policy_check_time(policy, seed);
    fly(&flight, (seed >> 5) % MAX_STEPS, seed);

    require(fs_flight_save(&flight, saved, policy->saved_bytes) == FS_OK);
    /* Half of the changes go to the first bytes, which hold the position and the counts. */
    size_t body_bytes = policy->saved_bytes - FS_HEADER_BYTES;
    saved[FS_HEADER_BYTES + (seed >> 8) % (seed & 2 ? body_bytes : 28)] ^= (uint8_t)(seed >> 24);
    if (policy->mission == FS_MISSION_PASS && seed & 8) saved[policy->saved_bytes - 1 - (seed >> 9) % 64] ^= (uint8_t)(seed >> 20);
    /* A scrambled trail of marks makes a route search for a way round it. */
    size_t cells = (size_t)policy->rows * policy->cols;
    uint8_t *marks = saved + policy->saved_bytes - FS_SAVED_FRAME_BYTES - cells, *bits = noise(2 * cells, seed);
    for (size_t cell = 0; seed & 16 && policy->mission == FS_MISSION_ROUTE && cell < cells; cell++) marks[cell] ^= bits[cell] & bits[cells + cell];
    free(bits);
    fs_file_seal(saved, policy->saved_bytes, "FSFL", 2);
    fs_flight_resume(&flight, policy, memory, policy->flight_bytes, saved, policy->saved_bytes);
    fly(&flight, MAX_STEPS, ~seed);
    free(saved);
    free(memory);
}

void fuzz_downlink(const uint8_t *input, size_t size, uint32_t seed);

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size < FS_HEADER_BYTES) return 0;
    uint8_t *bytes = malloc(size);
    memcpy(bytes, input, size);
    fs_file_seal(bytes, size, (const char *)input, input[FS_HEADER_VERSION_AT] == 2 ? 2 : 1);
    uint32_t seed = fs_u32(bytes + FS_HEADER_CRC_AT);
    fs_model model;
    fs_policy policy;
    if (fs_model_load(&model, bytes, size) == FS_OK) run_model(&model, seed);
    if (fs_policy_load(&policy, bytes, size) == FS_OK) run_policy(&policy, seed);
    fuzz_downlink(bytes, size, seed);
    free(bytes);
    return 0;
}
