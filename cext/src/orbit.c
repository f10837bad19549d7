#include "orbit.h"

#include "bytes.h"

#define EARTH_RAD_PER_MS 7.2921159e-8
#define KNOT_S (FS_ORBIT_KNOT_MS / 1000.)

static fs_vector vector_at(const uint8_t *bytes, double unit)
{
    return fs_scaled((fs_vector){fs_i32(bytes), fs_i32(bytes + 4), fs_i32(bytes + 8)}, unit);
}

fs_vector fs_point_at(const uint8_t *bytes) { return vector_at(bytes, 0.01); }

fs_orbit_frame fs_orbit_frame_at(fs_orbit orbit, int32_t at_ms)
{
    const uint32_t knot = at_ms < 0 ? 0 : fs_min((uint32_t)at_ms / FS_ORBIT_KNOT_MS, orbit.count - 2);
    const uint8_t *before = orbit.knots + (size_t)knot * FS_ORBIT_KNOT_BYTES, *after = before + FS_ORBIT_KNOT_BYTES;
    const double t = (at_ms - (int32_t)knot * FS_ORBIT_KNOT_MS) * (1. / FS_ORBIT_KNOT_MS);

    /* A cubic Hermite spline, whose slopes are in metres a knot. */
    const fs_vector start = fs_point_at(before), chord = fs_along(fs_point_at(after), start, -1);
    const fs_vector first = vector_at(before + 12, KNOT_S / 1000), last = vector_at(after + 12, KNOT_S / 1000);
    const fs_vector cubic = fs_along(fs_along(first, last, 1), chord, -2);
    const fs_vector square = fs_along(fs_along(chord, first, -1), cubic, -1);
    const fs_vector velocity = fs_along(first, fs_along(fs_scaled(square, 2), cubic, 3 * t), t);

    fs_orbit_frame frame;
    frame.position = fs_along(start, fs_along(first, fs_along(square, cubic, t), t), t);
    frame.down = fs_unit(fs_scaled(frame.position, -1));
    frame.right = fs_unit(fs_cross(velocity, frame.position));
    frame.forward = fs_cross(frame.right, frame.down);
    frame.turn_sine = fs_sine(at_ms * EARTH_RAD_PER_MS);
    frame.turn_cosine = fs_cosine(at_ms * EARTH_RAD_PER_MS);
    return frame;
}

fs_vector fs_boresight(fs_attitude attitude)
{
    const double roll = attitude.roll_microdeg * FS_MICRODEG, pitch = attitude.pitch_microdeg * FS_MICRODEG;
    const double level = fs_cosine(pitch);
    return (fs_vector){fs_sine(pitch), level * fs_sine(roll), level * fs_cosine(roll)};
}

fs_attitude fs_attitude_towards(const fs_orbit_frame *frame, fs_vector point)
{
    const fs_vector sight = fs_along(point, frame->position, -1);
    const double right = fs_dot(sight, frame->right), down = fs_dot(sight, frame->down);
    const double pitch = fs_arctangent(fs_dot(sight, frame->forward), fs_square_root(right * right + down * down));
    return (fs_attitude){fs_microdegrees(fs_arctangent(right, down)), fs_microdegrees(pitch)};
}

static fs_vector onto_unit_sphere(fs_vector v) { return (fs_vector){v.x / FS_EQUATOR_M, v.y / FS_EQUATOR_M, v.z / FS_POLE_M}; }

bool fs_meet_ellipsoid(const fs_orbit_frame *frame, fs_vector direction, fs_vector *point)
{
    const fs_vector from = onto_unit_sphere(frame->position), ray = onto_unit_sphere(direction);
    const double closing = -fs_dot(from, ray), clearance = fs_dot(from, from) - 1;
    const double discriminant = closing * closing - fs_dot(ray, ray) * clearance;
    if (!(closing > 0 && discriminant >= 0)) return false;
    *point = fs_along(frame->position, direction, clearance / (closing + fs_square_root(discriminant)));
    return true;
}

void fs_locate(fs_vector point, fs_place *place)
{
    const double squared_axis_ratio = FS_POLE_M * FS_POLE_M / (FS_EQUATOR_M * FS_EQUATOR_M);
    const double from_axis = fs_square_root(point.x * point.x + point.y * point.y);
    place->latitude_microdeg = fs_microdegrees(fs_arctangent(point.z, squared_axis_ratio * from_axis));
    place->longitude_microdeg = fs_microdegrees(fs_arctangent(point.y, point.x));
}
