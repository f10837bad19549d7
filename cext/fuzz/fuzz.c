/* Feeds libFuzzer's bytes to both loaders, and flies what they accept. The header is made right
 * first, or the CRC would stop every input. Each buffer has its exact size, for ASan to guard. */
#include <stdlib.h>
#include <string.h>

#include "bytes.h"
#include "file.h"

/* Past these an input is only slower, not different. */
enum { MAX_STEPS = 24, MAX_FLIGHT_BYTES = 1 << 20, MAX_FRAME_BYTES = 1 << 16, MAX_TILE_WORK = 1 << 20 };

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

static void run_model(fs_model *model, uint32_t seed)
{
    if (model->tile_work > MAX_TILE_WORK) return;
    fs_model_use_kernel(model, (fs_kernel)(seed % FS_KERNEL_COUNT));
    uint8_t *arena = malloc(model->arena_bytes);
    fs_frame frame = {NULL, model->tile_px, 2 * model->tile_px, (size_t)2 * model->tile_px * model->bands, NULL, 0};
    size_t frame_bytes = frame.height_px * frame.row_stride_bytes, scores_bytes = (size_t)2 * model->outputs.count;
    if (seed & 256) {
        fs_model_selftest(model, arena, model->arena_bytes);
    } else if (frame_bytes <= MAX_FRAME_BYTES) {
        uint8_t *pixels = noise(frame_bytes, seed), cloud[2], need[2];
        int8_t *scores = malloc(scores_bytes);
        frame.pixels = pixels;
        require(fs_model_scores(model, &frame, scores, scores_bytes, arena, model->arena_bytes) == FS_OK);
        require(fs_reduce_cells(&model->outputs, scores, NULL, 1, 2, 1, cloud, need) == FS_OK);
        free(scores);
        free(pixels);
    }
    free(arena);
}

static void fly(fs_flight *flight, uint32_t seed)
{
    const fs_policy *policy = flight->policy;
    for (uint32_t i = 0; i < MAX_STEPS / 2 && !flight->done; i++) {
        fs_rect view = fs_flight_view(flight);
        size_t cells = (size_t)view.rows * view.cols;
        uint8_t *levels = noise(2 * cells, seed + i);
        if (seed >> i & 3) require(fs_flight_observe(flight, view, levels, seed & 1 ? levels + cells : NULL) == FS_OK);
        free(levels);
        fs_step step;
        fs_place place;
        require(fs_flight_step(flight, &step) == FS_OK);
        require(step.row < policy->rows && step.col < policy->cols && flight->steps <= policy->max_steps);
        fs_policy_place(policy, step.row, step.col, &place);
    }
}

static void run_policy(const fs_policy *policy, uint32_t seed)
{
    if (policy->flight_bytes > MAX_FLIGHT_BYTES) return;
    uint8_t *memory = malloc(policy->flight_bytes), *saved = malloc(policy->saved_bytes);
    fs_flight flight;
    require(fs_flight_start(&flight, policy, memory, policy->flight_bytes) == FS_OK);
    fs_policy_check_time(policy, seed);
    fly(&flight, seed);

    require(fs_flight_save(&flight, saved, policy->saved_bytes) == FS_OK);
    /* Half of the changes go to the first bytes, which hold the position and the counts. */
    size_t body_bytes = policy->saved_bytes - FS_HEADER_BYTES;
    saved[FS_HEADER_BYTES + (seed >> 8) % (seed & 2 ? body_bytes : 28)] ^= (uint8_t)(seed >> 24);
    fs_file_seal(saved, policy->saved_bytes, "FSFL", 1);
    fs_flight_resume(&flight, policy, memory, policy->flight_bytes, saved, policy->saved_bytes);
    fly(&flight, ~seed);
    free(saved);
    free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size < FS_HEADER_BYTES) return 0;
    uint8_t *bytes = malloc(size);
    memcpy(bytes, input, size);
    fs_file_seal(bytes, size, (const char *)input, 1);
    uint32_t seed = fs_u32(bytes + FS_HEADER_CRC_AT);
    fs_model model;
    fs_policy policy;
    if (fs_model_load(&model, bytes, size) == FS_OK) run_model(&model, seed);
    if (fs_policy_load(&policy, bytes, size) == FS_OK) run_policy(&policy, seed);
    free(bytes);
    return 0;
}
