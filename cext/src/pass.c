/* The pass mission: one row a step, a few columns of slew, and a budget of captures. */
#include "pass.h"

#include "bytes.h"
#include "mission.h"

static fs_status check(fs_policy *policy, size_t *scratch_bytes)
{
    fs_status status = fs_pass_check_table(policy);
    if (status != FS_OK) return status;
    policy->max_steps = policy->rows;
    *scratch_bytes = fs_pass_search_bytes(policy);
    return FS_OK;
}

static void start(fs_flight *flight) { flight->col = fs_pass_table_of(flight->policy).start_col; }

static fs_rect view(const fs_flight *flight)
{
    const fs_policy *policy = flight->policy;
    return (fs_rect){flight->steps, 0, fs_min(policy->look_ahead, policy->rows - flight->steps), policy->cols};
}

static bool step(fs_flight *flight)
{
    fs_step chosen = fs_pass_search(flight);
    flight->row = chosen.row;
    flight->col = chosen.col;
    return chosen.capture;
}

const fs_mission_rules fs_pass_rules = {check, start, view, step};
