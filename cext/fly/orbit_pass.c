/* Flies a pass on an orbit on raw frames, each with its time and attitude. */
#include <inttypes.h>
#include <stdio.h>

#include "files.h"

static bool to_microdeg(double degrees, int32_t *microdeg)
{
    if (!(degrees >= -180 && degrees <= 180)) return false;
    *microdeg = (int32_t)(degrees * 1e6 + (degrees < 0 ? -0.5 : 0.5));
    return true;
}

/* `path` is NULL for the spacecraft's own state. */
static bool parse(const char *word, fs_pose *pose, const char **path)
{
    double roll = 0, pitch = 0, yaw = 0;
    int state_end = 0, path_at = 0;
    const bool is_state = sscanf(word, "sync,%18" SCNd64 ",%lf,%lf%n", &pose->unix_ms, &roll, &pitch, &state_end) == 3 && !word[state_end];
    const bool is_frame = sscanf(word, "%18" SCNd64 ",%lf,%lf,%lf,%n", &pose->unix_ms, &roll, &pitch, &yaw, &path_at) == 4 && path_at;
    *path = is_frame ? word + path_at : NULL;
    return ((is_state || is_frame) && to_microdeg(roll, &pose->roll_microdeg) && to_microdeg(pitch, &pose->pitch_microdeg) &&
            to_microdeg(yaw, &pose->yaw_microdeg)) ||
           refuse(word, "a pass on an orbit takes UNIX_MS,ROLL,PITCH,YAW,FRAME.ppm or sync,UNIX_MS,ROLL,PITCH, with angles within 180 degrees");
}

static void swap(uint8_t *one, uint8_t *other)
{
    const uint8_t kept = *one;
    *one = *other;
    *other = kept;
}

/* A PPM has red and the high byte first. */
static void to_cameras_order(const fs_camera *camera, uint8_t *pixels, size_t size)
{
    const size_t band = camera->bits > 8 ? 2 : 1;
    for (size_t at = 0; band == 2 && at < size; at += 2) swap(pixels + at, pixels + at + 1);
    for (size_t at = 0; camera->blue_first && at < size; at += PPM_BANDS * band)
        for (size_t byte = at; byte < at + band; byte++) swap(pixels + byte, pixels + byte + 2 * band);
}

static bool see(board *self, const char *path, fs_pose pose, buffer *memory)
{
    const fs_camera *camera = &self->flight.policy->camera;
    fs_frame picture;
    if (!camera->width_px) return refuse(path, "the policy has no camera, so it takes no raw frames");
    if (!read_ppm(path, memory, camera->bits > 8, &picture)) return false;
    to_cameras_order(camera, (uint8_t *)picture.pixels, picture.height_px * picture.row_stride_bytes);
    const fs_raw_frame frame = {picture.pixels, picture.height_px, picture.width_px, picture.row_stride_bytes, pose};
    if (!check(path, board_see(self, &frame))) return false;
    if (self->flight.frame_state != FS_FRAME_USABLE) fprintf(stderr, "%s: it is %s.\n", path, fs_frame_state_text(self->flight.frame_state));
    return true;
}

/* Makes the steps that are due before that time. */
static bool step_until(fs_flight *flight, int64_t unix_ms)
{
    while (!flight->done && flight->policy->start_unix_ms + flight->state.now_ms < unix_ms) {
        fs_step step;
        fs_target target;
        if (!check("flight", fs_flight_step(flight, &step))) return false;
        printf("%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",%.6f,%.6f,", flight->steps, step.row, step.col,
               step.capture, step.decided_unix_ms, step.start_unix_ms, step.end_unix_ms, step.roll_microdeg / 1e6, step.pitch_microdeg / 1e6);
        if (step.target >= 0 && fs_policy_target(flight->policy, (uint32_t)step.target, &target)) printf("%" PRIu32, target.number);
        putchar('\n');
    }
    return true;
}

bool fly_orbit_pass(board *self, int count, char **words, buffer *memory)
{
    fs_flight *flight = &self->flight;
    fs_pose pose;
    const char *path;
    for (int index = 0; index < count; index++)
        if (!parse(words[index], &pose, &path)) return false;
    puts("step,row,col,capture,slew_unix_ms,start_unix_ms,end_unix_ms,roll_deg,pitch_deg,target_number");
    for (int index = 0; index < count && parse(words[index], &pose, &path); index++) {
        const fs_spacecraft_state actual = {pose.unix_ms, true, false, false, pose.roll_microdeg, pose.pitch_microdeg, 0, 0};
        if (path && !step_until(flight, pose.unix_ms)) return false;
        if (flight->done) break;
        if (path ? !see(self, path, pose, memory) : !check(words[index], fs_flight_sync(flight, &actual))) return false;
    }
    return step_until(flight, INT64_MAX);
}
