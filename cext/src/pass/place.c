/* Where a pass on an orbit looks on the ground. */
#include "mission.h"
#include "pass/motion.h"

static bool open_orbit(const fs_policy *policy, fs_pass_table *table)
{
    if (!policy->bytes || policy->mission != FS_MISSION_PASS || !policy->step_us) return false;
    fs_pass_open_table(policy, table);
    return true;
}

static bool place_under(const fs_policy *policy, const fs_pass_table *table, uint32_t at_ms, fs_attitude attitude, fs_place *place)
{
    const fs_orbit_frame frame = fs_orbit_frame_at(table->orbit, at_ms);
    fs_vector point;
    if (!fs_meet_ellipsoid(&frame, fs_earth_fixed(&frame, fs_boresight(attitude)), &point)) return false;
    fs_locate(point, place);
    place->roll_microdeg = attitude.roll_microdeg;
    place->unix_ms = policy->start_unix_ms + at_ms;
    return true;
}

bool fs_pass_cell_place(const fs_policy *policy, uint32_t row, uint32_t col, fs_place *place)
{
    fs_pass_table table;
    fs_attitude level;
    return open_orbit(policy, &table) && fs_pass_attitude_at(&table, 0, col, &level) &&
           place_under(policy, &table, (table.lead_rows + row) * table.step + table.step / 2, level, place);
}

bool fs_policy_target(const fs_policy *policy, uint32_t index, fs_target *target)
{
    fs_pass_table table;
    if (!open_orbit(policy, &table) || index >= table.target_count) return false;
    const fs_pass_target listed = fs_pass_target_at(&table, index);
    fs_place place;
    fs_locate(listed.point, &place);
    *target = (fs_target){listed.number, listed.row, listed.duration, place.latitude_microdeg, place.longitude_microdeg};
    return true;
}

bool fs_step_place(const fs_policy *policy, const fs_step *step, fs_place *place)
{
    fs_pass_table table;
    if (!open_orbit(policy, &table)) return fs_policy_place(policy, step->row, step->col, place);
    if (step->start_unix_ms < policy->start_unix_ms || step->end_unix_ms < step->start_unix_ms || step->end_unix_ms > policy->end_unix_ms)
        return false;
    const uint32_t middle_ms = (uint32_t)((step->start_unix_ms + step->end_unix_ms) / 2 - policy->start_unix_ms);
    fs_target target;
    if (step->target < 0) return place_under(policy, &table, middle_ms, (fs_attitude){step->roll_microdeg, step->pitch_microdeg}, place);
    if (!fs_policy_target(policy, (uint32_t)step->target, &target)) return false;
    *place = (fs_place){target.latitude_microdeg, target.longitude_microdeg, step->roll_microdeg, policy->start_unix_ms + middle_ms};
    return true;
}
