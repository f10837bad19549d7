/* What a mission adds to the flight that all missions share. */
#ifndef FS_MISSION_H
#define FS_MISSION_H

#include "foodsat.h"

typedef struct {
    /* Checks policy->table against the rest of the policy. Sets policy->max_steps, and how many bytes
     * of flight->scratch a step needs. Scratch is 8-aligned, and keeps nothing from step to step. */
    fs_status (*check)(fs_policy *policy, size_t *scratch_bytes);
    /* Sets row, col and done. All else is zero, and every level is FS_UNKNOWN. */
    void (*start)(fs_flight *flight);
    /* Lies within the grid, and is at most 2 * look_ahead + 1 rows high. */
    fs_rect (*view)(const fs_flight *flight);
    /* Sets row, col and done, and returns whether it captures there. The caller then counts the step
     * and the capture, and ends the flight at max_steps. A resumed flight has its row and col on the
     * grid and steps below max_steps; any other content must be safe, if not wise. */
    bool (*step)(fs_flight *flight);
} fs_mission_rules;

extern const fs_mission_rules fs_route_rules, fs_pass_rules;

static inline const fs_mission_rules *fs_rules_of(const fs_policy *policy)
{
    return policy->mission == FS_MISSION_ROUTE ? &fs_route_rules : &fs_pass_rules;
}

#endif
