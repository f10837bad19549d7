/* From a footprint on the ground to its corners in a frame. */
#include <string.h>

#include "bytes.h"
#include "camera/camera.h"
#include "flight.h"

enum {
    WIDTH_AT = 0,
    HEIGHT_AT = 2,
    BITS_AT = 4,
    BLUE_FIRST_AT = 5,
    REACH_ROWS_AT = 6,
    PERIOD_AT = 8,
    FOOTPRINT_AT = 12,
    CLOUD_HEIGHT_AT = 16,
    OFFSET_AT = 18,
    GAINS_AT = 20,
    OPTICS_AT = 32
};

/* The optics, as binary32. */
enum { MOUNTING, FOCAL = 9, CENTRE_X, CENTRE_Y, RADIAL, WIDEST = RADIAL + 3 };

enum { MAX_SIDE_PX = 16384 };

/* Lower than 20° above the horizon, clouds hide other ground than they are taken to. */
#define LEAST_SQUARED_SINE 0.117

static double optic(const uint8_t *section, uint32_t index)
{
    const uint32_t bits = fs_u32(section + OPTICS_AT + 4 * index);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Any optics are safe, since a corner counts only if it falls within the frame. */
bool fs_camera_check(const uint8_t *section, fs_camera *camera)
{
    *camera = (fs_camera){
        fs_u16(section + WIDTH_AT), fs_u16(section + HEIGHT_AT), section[BITS_AT], fs_u32(section + PERIOD_AT), section[BLUE_FIRST_AT],
    };
    return fs_min(camera->width_px, camera->height_px) >= 2 && fs_max(camera->width_px, camera->height_px) <= MAX_SIDE_PX &&
           camera->bits >= 8 && camera->bits <= 16 && section[BLUE_FIRST_AT] <= 1 && camera->period_ms > 0;
}

/* Turns `from` towards `to`, and `to` away from `from`. */
static void turn(fs_vector *from, fs_vector *to, int32_t microdeg)
{
    const double sine = fs_sine(microdeg * FS_MICRODEG), cosine = fs_cosine(microdeg * FS_MICRODEG);
    const fs_vector turned = fs_along(fs_scaled(*from, cosine), *to, sine);
    *to = fs_along(fs_scaled(*to, cosine), *from, -sine);
    *from = turned;
}

fs_status fs_camera_open(fs_camera_view *view, const fs_policy *policy, const fs_pose *pose)
{
    if (!policy->bytes || !policy->camera.width_px) return FS_NOT_READY;
    if (!fs_is_angle(pose->roll_microdeg) || !fs_is_angle(pose->pitch_microdeg) || !fs_is_angle(pose->yaw_microdeg))
        return FS_MALFORMED;
    if (pose->unix_ms < policy->start_unix_ms - FS_FRAME_LEAD_MS || pose->unix_ms > policy->end_unix_ms) return FS_OUT_OF_WINDOW;
    fs_pass_open_table(policy, &view->table);
    const uint8_t *section = view->table.camera;
    view->sensor.bytes = fs_band_bytes(&policy->camera);
    view->sensor.top = (1u << policy->camera.bits) - 1;
    view->sensor.offset = fs_u16(section + OFFSET_AT);
    view->width_px = policy->camera.width_px;
    view->height_px = policy->camera.height_px;
    view->at_ms = (int32_t)(pose->unix_ms - policy->start_unix_ms);
    view->reach_rows = fs_u16(section + REACH_ROWS_AT);
    view->footprint_m = fs_u32(section + FOOTPRINT_AT);
    view->cloud_height_m = fs_u16(section + CLOUD_HEIGHT_AT);
    view->focal_px = optic(section, FOCAL);
    view->centre_x = optic(section, CENTRE_X);
    view->centre_y = optic(section, CENTRE_Y);
    view->widest = optic(section, WIDEST);
    view->passing_row = UINT32_MAX;

    fs_orbit_frame body = fs_orbit_frame_at(view->table.orbit, view->at_ms);
    turn(&body.forward, &body.right, pose->yaw_microdeg);
    turn(&body.down, &body.right, pose->roll_microdeg);
    turn(&body.down, &body.forward, pose->pitch_microdeg);
    view->position = body.position;
    for (uint32_t i = 0; i < 3; i++) {
        const uint32_t axis = MOUNTING + 3 * i;
        view->axes[i] = fs_earth_fixed(&body, (fs_vector){optic(section, axis), optic(section, axis + 1), optic(section, axis + 2)});
        view->radial[i] = optic(section, RADIAL + i);
        view->sensor.band[i] = policy->camera.blue_first ? 2 - i : i;
        view->sensor.gain[i] = fs_u32(section + GAINS_AT + 4 * i);
    }
    return FS_OK;
}

static fs_vector in_camera(const fs_camera_view *view, fs_vector v)
{
    return (fs_vector){fs_dot(view->axes[0], v), fs_dot(view->axes[1], v), fs_dot(view->axes[2], v)};
}

/* Finds a footprint's centre, and leaves the satellite that would capture it in view->passing. */
static bool find_centre(fs_camera_view *view, uint32_t spot, fs_vector *centre)
{
    const fs_pass_table *table = &view->table;
    const uint32_t cells = table->rows * table->cols;
    if (spot >= cells) {
        const fs_pass_target target = fs_pass_target_at(table, spot - cells);
        const uint32_t span_ms = target.start_step * (target.start_count - 1) + (target.duration ? target.duration : table->step);
        view->passing = fs_orbit_frame_at(table->orbit, (int32_t)(target.first_start + span_ms / 2));
        view->passing_row = UINT32_MAX;
        *centre = target.point;
        return true;
    }
    const uint32_t row = spot / table->cols;
    if (row != view->passing_row)
        view->passing = fs_orbit_frame_at(table->orbit, (int32_t)((table->lead_rows + row) * table->step + table->step / 2));
    view->passing_row = row;
    fs_attitude level;
    return fs_pass_attitude_at(table, 0, spot % table->cols, &level) &&
           fs_meet_ellipsoid(&view->passing, fs_earth_fixed(&view->passing, fs_boresight(level)), centre);
}

bool fs_camera_outline(fs_camera_view *view, uint32_t spot, fs_outline *outline)
{
    fs_vector ground;
    if (!find_centre(view, spot, &ground)) return false;
    /* The cloud that spoils a capture lies on the capture's own line of sight. */
    const fs_vector up = fs_unit(ground), back = fs_along(view->passing.position, ground, -1);
    const fs_vector sight = fs_along(fs_along(ground, back, view->cloud_height_m / fs_dot(back, up)), view->position, -1);
    const double drop = -fs_dot(sight, up);
    if (!(drop > 0 && drop * drop >= LEAST_SQUARED_SINE * fs_dot(sight, sight))) return false;

    const fs_vector half_side = fs_scaled(fs_unit(fs_cross(view->passing.forward, up)), view->footprint_m / 2);
    const fs_vector centre = in_camera(view, sight), right = in_camera(view, half_side), ahead = in_camera(view, fs_cross(up, half_side));
    fs_outline found;
    for (int corner = 0; corner < 4; corner++) {
        const fs_vector ray = fs_along(fs_along(centre, right, corner & 1 ? 1 : -1), ahead, corner & 2 ? -1 : 1);
        if (!(ray.z > 0)) return false;
        const double inverse = 1 / ray.z, x = ray.x * inverse, y = ray.y * inverse, r2 = x * x + y * y;
        const double scale = view->focal_px * (1 + r2 * (view->radial[0] + r2 * (view->radial[1] + r2 * view->radial[2])));
        const double x_px = view->centre_x + x * scale, y_px = view->centre_y + y * scale;
        /* Past `widest`, the polynomial may fold far ground back into the frame. */
        if (!(r2 <= view->widest && x_px >= 0 && y_px >= 0 && x_px < view->width_px - 1 && y_px < view->height_px - 1)) return false;
        found.x[corner] = (int32_t)(x_px * FS_SUBPIXELS);
        found.y[corner] = (int32_t)(y_px * FS_SUBPIXELS);
    }
    *outline = found;
    return true;
}

bool fs_policy_outline(const fs_policy *policy, const fs_pose *pose, uint32_t spot, fs_outline *outline)
{
    fs_camera_view view;
    return fs_camera_open(&view, policy, pose) == FS_OK && spot < fs_plane_bytes(policy) && fs_camera_outline(&view, spot, outline);
}
