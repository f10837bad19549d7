/* A flight's state as a file, for going on after a reset. */
#include <string.h>

#include "flight.h"

#define MAGIC "FSFL"

enum { FORMAT_VERSION = 1 };
enum { POLICY_ID, ROW, COL, STEPS, CAPTURES, LAST_CAPTURE_STEP, DONE, FIELD_COUNT };

fs_status fs_flight_save(const fs_flight *flight, uint8_t *saved, size_t saved_bytes)
{
    const fs_policy *policy = flight->policy;
    if (saved_bytes < policy->saved_bytes) return FS_NO_MEMORY;
    const uint32_t fields[FIELD_COUNT] = {
        policy->id, flight->row, flight->col, flight->steps, flight->captures, flight->last_capture_step, flight->done,
    };
    for (size_t i = 0; i < FIELD_COUNT; i++) fs_put_u32(saved + FS_HEADER_BYTES + 4 * i, fields[i]);
    memcpy(saved + FS_SAVED_PLANES_AT, flight->cloud, FS_CELL_PLANES * fs_cell_count(policy));
    fs_file_seal(saved, policy->saved_bytes, MAGIC, FORMAT_VERSION);
    return FS_OK;
}

static bool could_have_been_flown(const fs_policy *policy, const uint32_t fields[FIELD_COUNT])
{
    return fields[ROW] < policy->rows && fields[COL] < policy->cols && fields[DONE] <= 1 &&
           fields[STEPS] < policy->max_steps + fields[DONE] && fields[CAPTURES] <= fields[STEPS] &&
           fields[LAST_CAPTURE_STEP] <= fields[STEPS];
}

fs_status fs_flight_resume(fs_flight *flight, const fs_policy *policy, void *memory, size_t memory_bytes,
                           const uint8_t *saved, size_t saved_bytes)
{
    if (!policy->bytes) return FS_NOT_READY;
    fs_status status = fs_file_check(saved, saved_bytes, MAGIC, FORMAT_VERSION);
    if (status != FS_OK) return status;
    if (saved_bytes < FS_SAVED_PLANES_AT) return FS_MALFORMED;
    uint32_t fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) fields[i] = fs_u32(saved + FS_HEADER_BYTES + 4 * i);
    if (fields[POLICY_ID] != policy->id) return FS_MISMATCH;
    if (saved_bytes != policy->saved_bytes || !could_have_been_flown(policy, fields)) return FS_MALFORMED;

    status = fs_flight_start(flight, policy, memory, memory_bytes);
    if (status != FS_OK) return status;
    flight->row = fields[ROW];
    flight->col = fields[COL];
    flight->steps = fields[STEPS];
    flight->captures = fields[CAPTURES];
    flight->last_capture_step = fields[LAST_CAPTURE_STEP];
    flight->done = fields[DONE];
    memcpy(flight->cloud, saved + FS_SAVED_PLANES_AT, FS_CELL_PLANES * fs_cell_count(policy));
    return FS_OK;
}
