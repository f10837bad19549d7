/* The look-ahead camera: where a footprint lies in a raw frame, and the tile that is sampled there.
 * docs/methods/raw-frames.md gives the model, and docs/reference/policy-format.md the camera section's bytes. */
#ifndef FS_CAMERA_H
#define FS_CAMERA_H

#include "pass/table.h"

enum {
    FS_CAMERA_BANDS = 3,
    FS_LEVELS_BYTES = FS_CAMERA_BANDS * 256,
    FS_GAIN_BITS = 24,
    FS_DARK_LEVEL = 16 /* sunlit ground is brighter in at least one band */
};

/* From a sensor's counts to the levels that a network takes. */
typedef struct {
    uint32_t bytes, top; /* of one count, and the largest */
    uint32_t offset;
    uint32_t band[FS_CAMERA_BANDS], gain[FS_CAMERA_BANDS]; /* where red, green and blue lie, and their levels a count */
    uint8_t (*levels)[256];                                /* of each band's counts, where they have one byte */
} fs_sensor;

/* A camera at one moment. */
typedef struct {
    fs_pass_table table;
    fs_sensor sensor;
    uint32_t width_px, height_px;
    int32_t at_ms;
    uint32_t reach_rows; /* how far ahead of the satellite footprints are inferred */
    double footprint_m, cloud_height_m;
    double focal_px, centre_x, centre_y, radial[3], widest; /* `widest` is the largest squared radius in the frame */
    fs_vector position, axes[3];                            /* Earth-fixed: the picture's right and down, and its axis */
    uint32_t passing_row;
    fs_orbit_frame passing; /* the satellite as it passes that row */
} fs_camera_view;

static inline uint32_t fs_band_bytes(const fs_camera *camera) { return camera->bits > 8 ? 2 : 1; }

/* Fills in policy->camera. False if the section is out of range. */
bool fs_camera_check(const uint8_t *section, fs_camera *camera);

/* FS_OUT_OF_WINDOW where the policy's orbit does not reach to the pose. */
fs_status fs_camera_open(fs_camera_view *view, const fs_policy *policy, const fs_pose *pose);

/* As fs_policy_outline. */
bool fs_camera_outline(fs_camera_view *view, uint32_t spot, fs_outline *outline);

/* Sets `levels` for fs_camera_sample, in FS_LEVELS_BYTES of `room`. */
void fs_sensor_fill_levels(fs_sensor *sensor, void *room);

/* Writes tile_px × tile_px RGB levels. False if they are all dark. */
bool fs_camera_sample(const fs_sensor *sensor, const fs_raw_frame *frame, const fs_outline *outline, uint32_t tile_px,
                      uint8_t *tile);

/* Sets flight->frame_state, and returns whether the frame is usable. `sensor` is NULL for a rectified frame.
 * `moment` stands for when or where it was taken, and the same pixels at another moment are frozen. */
bool fs_judge_frame(fs_flight *flight, const fs_frame *frame, uint32_t bands, const fs_sensor *sensor, uint32_t moment);

#endif
