/* Where and when a cell lies. The ground samples a map on a lattice of knots, so the board needs
 * no map projection. */
#include "flight.h"
#include "geometry.h"
#include "mission.h"

enum { LATITUDE, LONGITUDE };

/* The knot before a cell, and the weights of that knot and of the next. */
typedef struct {
    uint32_t knot;
    int64_t weights[2];
} between_knots;

static between_knots locate(uint32_t cell, uint32_t cells, uint32_t knots)
{
    uint32_t stride = fs_max(1, (cells - 1 + knots - 2) / (knots - 1));
    uint32_t knot = fs_min(cell / stride, knots - 2);
    uint32_t past = cell - knot * stride;
    uint32_t span = fs_max(1, fs_min(stride, cells - 1 - knot * stride));
    return (between_knots){knot, {span - past, past}};
}

static int64_t interpolate(const fs_policy *policy, between_knots row, between_knots col, size_t channel)
{
    int64_t sum = 0, total_weight = 0;
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < 2; j++) {
            size_t knot = (row.knot + i) * policy->knot_cols + col.knot + j;
            int64_t weight = row.weights[i] * col.weights[j];
            sum += weight * fs_i32(policy->knots + knot * FS_KNOT_BYTES + 4 * channel);
            total_weight += weight;
        }
    }
    return (sum + (sum < 0 ? -total_weight : total_weight) / 2) / total_weight;
}

bool fs_policy_place(const fs_policy *policy, uint32_t row, uint32_t col, fs_place *place)
{
    if (row >= policy->rows || col >= policy->cols) return false;
    if (policy->step_us) return fs_pass_cell_place(policy, row, col, place);
    if (policy->knot_rows == 0) return false;
    between_knots down = locate(row, policy->rows, policy->knot_rows);
    between_knots across = locate(col, policy->cols, policy->knot_cols);
    /* Knots run on past the date line. The added turns keep any 32-bit value positive. */
    const int64_t half_turn = FS_HALF_TURN_MICRODEG, east = interpolate(policy, down, across, LONGITUDE) + 13 * half_turn;
    place->latitude_microdeg = (int32_t)interpolate(policy, down, across, LATITUDE);
    place->longitude_microdeg = (int32_t)(east % (2 * half_turn) - half_turn);
    place->roll_microdeg = 0;
    place->unix_ms = 0;
    return true;
}

fs_status fs_policy_check_time(const fs_policy *policy, int64_t unix_ms)
{
    if (!policy->bytes) return FS_NOT_READY;
    bool inside = unix_ms >= policy->start_unix_ms - FS_WINDOW_LEAD_MS && unix_ms < policy->end_unix_ms;
    return policy->step_us == 0 || inside ? FS_OK : FS_OUT_OF_WINDOW;
}
