/* Vectors and angles from + - * / alone, which IEEE 754 rounds alike on every CPU. libm does not. */
#ifndef FS_GEOMETRY_H
#define FS_GEOMETRY_H

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#if FLT_EVAL_METHOD == 2
#error "x87 arithmetic would round differently from other CPUs: compile with -msse2 -mfpmath=sse"
#endif

#define FS_PI 3.14159265358979323846
#define FS_MICRODEG (FS_PI / 180e6) /* in radians */
#define FS_HALF_TURN_MICRODEG 180000000

static inline bool fs_is_angle(int32_t microdeg) { return microdeg >= -FS_HALF_TURN_MICRODEG && microdeg <= FS_HALF_TURN_MICRODEG; }

typedef struct {
    double x, y, z;
} fs_vector;

static inline double fs_dot(fs_vector a, fs_vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline fs_vector fs_scaled(fs_vector a, double by) { return (fs_vector){a.x * by, a.y * by, a.z * by}; }

/* a + b * by */
static inline fs_vector fs_along(fs_vector a, fs_vector b, double by)
{
    return (fs_vector){a.x + b.x * by, a.y + b.y * by, a.z + b.z * by};
}

static inline fs_vector fs_cross(fs_vector a, fs_vector b)
{
    return (fs_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* For |radians| up to pi / 4, within 1e-11. */
static inline double fs_small_sine(double radians)
{
    const double x2 = radians * radians;
    return radians * (1 + x2 * (-1. / 6 + x2 * (1. / 120 + x2 * (-1. / 5040 + x2 * (1. / 362880 - x2 * (1. / 39916800))))));
}

/* For |radians| up to pi, as is fs_sine. */
static inline double fs_cosine(double radians)
{
    const double sine = fs_small_sine(radians / 4), square = sine * sine;
    return 1 - 8 * square * (1 - square);
}

double fs_sine(double radians);
double fs_square_root(double value); /* 0 for a value that is not positive */
double fs_arctangent(double y, double x);
fs_vector fs_unit(fs_vector vector); /* zero stays zero */
double fs_angle_between(fs_vector a, fs_vector b);

/* Rounds an angle; 0 for one that is beyond a full turn, or not a number. */
int32_t fs_microdegrees(double radians);

#endif
