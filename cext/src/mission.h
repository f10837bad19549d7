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
    /* Lies within the grid. */
    fs_rect (*view)(const fs_flight *flight);
    /* Sets row, col, done and the times and angles of `made`, and returns whether it captures. The caller counts the step
     * and the capture, and ends the flight at max_steps. A resumed flight has its row and col on the
     * grid and steps below max_steps; any other content must be safe, if not wise. */
    bool (*step)(fs_flight *flight, fs_step *made);
} fs_mission_rules;

extern const fs_mission_rules fs_route_rules, fs_pass_rules;

/* Whether a pass can safely go on from a state that was saved. */
bool fs_pass_state_fits(const fs_policy *policy, const fs_pass_state *state);

/* fs_policy_place for a cell on the grid of a pass on an orbit. */
bool fs_pass_cell_place(const fs_policy *policy, uint32_t row, uint32_t col, fs_place *place);

static inline const fs_mission_rules *fs_rules_of(const fs_policy *policy)
{
    return policy->mission == FS_MISSION_ROUTE ? &fs_route_rules : &fs_pass_rules;
}

#endif
