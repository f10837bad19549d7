/* The flight of a pass: it heads for the search's goal, and commits to a capture when its slew must begin. */
#include "camera/camera.h"
#include "flight.h"
#include "mission.h"
#include "pass/search.h"

enum { SEARCHES_A_VIEW = 8 };

static fs_status check(fs_policy *policy, size_t *scratch_bytes)
{
    const fs_status status = fs_pass_check_table(policy);
    if (status != FS_OK) return status;
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    if (table.camera && !fs_camera_check(table.camera, &policy->camera)) return FS_MALFORMED;
    policy->targets = table.target_count;
    policy->max_energy_mj = table.on_orbit ? table.energy_mj : FS_PASS_NO_ENERGY_LIMIT_MJ;
    policy->max_captures = table.budget;
    /* A step either commits to a capture or waits for the next row. A target may take less than a row. */
    policy->max_steps = table.on_orbit ? table.end / table.step + 1 + 2 * (table.budget + table.target_count) : table.rows;
    policy->end_unix_ms = table.on_orbit ? policy->start_unix_ms + table.end : 0;
    *scratch_bytes = fs_search_bytes(policy);
    return FS_OK;
}

static void start(fs_flight *flight)
{
    fs_pass_table table;
    fs_pass_open_table(flight->policy, &table);
    flight->col = table.start_col;
    flight->state.captures_left = table.budget;
    flight->state.energy_mj = table.energy_mj;
}

static fs_rect view(const fs_flight *flight)
{
    const fs_policy *policy = flight->policy;
    if (!policy->step_us) return (fs_rect){flight->steps, 0, fs_min(policy->look_ahead, policy->rows - flight->steps), policy->cols};
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    const int32_t below = fs_pass_row_at(&table, flight->state.now_ms);
    const uint32_t first = row_within(&table, below - (int32_t)table.aft_rows);
    const uint32_t end = policy->look_ahead ? row_within(&table, below + (int32_t)policy->look_ahead) : first;
    return (fs_rect){first, 0, end - first, policy->cols};
}

/* Down a map, the camera moves no sooner than it must. */
static bool step_down_map(fs_flight *flight)
{
    flight->row = flight->steps;
    if (flight->state.captures_left == 0) return false;
    fs_search search;
    fs_search_open(&search, flight);
    const fs_goal goal = fs_search_goal(&search);
    const uint32_t slack = fs_pass_columns_within(&search.table, goal.row - flight->row - !goal.capture);
    if (goal.col > flight->col + slack) flight->col = goal.col - slack;
    if (goal.col + slack < flight->col) flight->col = goal.col + slack;
    const bool capture = goal.capture && goal.row == flight->row;
    flight->state.captures_left -= capture;
    return capture;
}

static void commit(const fs_search *search, fs_flight *flight, const fs_opportunity *one, fs_step *step)
{
    const fs_pass_table *table = &search->table;
    fs_pass_state *state = &flight->state;
    fs_attitude first = one->attitude, last = one->attitude;
    if (fs_pass_target_of(one) != FS_PASS_MAP_RANK) {
        const fs_pass_target target = fs_pass_target_at(table, fs_pass_target_of(one));
        step->target = (int32_t)fs_pass_target_of(one);
        if (target.duration) {
            const fs_orbit_frame at_start = fs_orbit_frame_at(table->orbit, one->start);
            const fs_orbit_frame at_end = fs_orbit_frame_at(table->orbit, one->end);
            first = fs_attitude_towards(&at_start, target.point);
            last = fs_attitude_towards(&at_end, target.point);
        }
    }
    step->start_unix_ms = flight->policy->start_unix_ms + one->start;
    step->end_unix_ms = flight->policy->start_unix_ms + one->end;
    step->roll_microdeg = first.roll_microdeg;
    step->pitch_microdeg = first.pitch_microdeg;
    flight->row = fs_pass_row_of(one);
    flight->col = one->col;
    *state = (fs_pass_state){
        .now_ms = one->end,
        .rest_ms = one->end,
        .roll_microdeg = last.roll_microdeg,
        .pitch_microdeg = last.pitch_microdeg,
        .rank = one->rank,
        .rank_before = state->rank,
        .captures_left = state->captures_left - 1,
        .energy_mj = state->energy_mj - fs_pass_energy_mj(table, &search->since, one),
    };
}

/* Returns the goal's opportunity if its slew cannot wait until `next_ms`. Otherwise it sets when to search again. */
static const fs_opportunity *due_capture(fs_search *search, fs_flight *flight, uint32_t next_ms)
{
    const fs_pass_table *table = &search->table;
    const fs_opportunity *goal = fs_search_goal(search).capture;
    /* What comes into view lies far ahead, so a few more rows of it rarely change what is due now. */
    uint64_t again_ms = flight->state.now_ms + (uint64_t)(flight->policy->look_ahead / SEARCHES_A_VIEW) * table->step;
    if (goal) {
        const fs_opportunity waited = fs_pass_resting(table, search->frames, flight, next_ms);
        if (!fs_search_can_start(search, &waited, goal)) return goal;
        /* Half of the slack, since the slew grows as the satellite moves on. */
        const uint32_t slack_ms = goal->start - next_ms - fs_min(fs_pass_slew_ms(table, &waited, goal), goal->start - next_ms);
        const uint32_t latest_ms = next_ms + slack_ms / 2 / table->step * table->step;
        if (again_ms > latest_ms) again_ms = latest_ms;
    }
    flight->state.search_ms = again_ms < table->end ? (uint32_t)again_ms : table->end;
    return NULL;
}

static bool step_on_orbit(fs_flight *flight, fs_step *step)
{
    fs_pass_state *state = &flight->state;
    fs_search search;
    const fs_pass_table *table = &search.table;
    const bool searches = state->captures_left > 0 && state->now_ms >= state->search_ms;
    if (searches) fs_search_open(&search, flight);
    else fs_pass_open_table(flight->policy, &search.table);
    const uint32_t next_ms = fs_min((state->now_ms / table->step + 1) * table->step, table->end);

    step->decided_unix_ms = step->start_unix_ms = step->end_unix_ms = flight->policy->start_unix_ms + state->now_ms;
    step->roll_microdeg = state->roll_microdeg;
    step->pitch_microdeg = state->pitch_microdeg;
    const fs_opportunity *due = searches ? due_capture(&search, flight, next_ms) : NULL;
    if (due) {
        commit(&search, flight, due, step);
    } else {
        flight->row = fs_min(row_within(table, fs_pass_row_at(table, state->now_ms)), table->rows - 1);
        state->now_ms = next_ms;
    }
    flight->done = state->now_ms >= table->end;
    return due != NULL;
}

static bool step(fs_flight *flight, fs_step *made)
{
    return flight->policy->step_us ? step_on_orbit(flight, made) : step_down_map(flight);
}

const fs_mission_rules fs_pass_rules = {check, start, view, step};

fs_status fs_flight_observe_targets(fs_flight *flight, const uint8_t *cloud)
{
    if (!fs_is_flying(flight)) return FS_NOT_READY;
    if (flight->done) return FS_FLIGHT_OVER;
    if (flight->policy->targets == 0) return FS_OK;
    fs_pass_table table;
    fs_pass_open_table(flight->policy, &table);
    const fs_rect seen = view(flight);
    uint8_t *kept = flight->cloud + fs_cell_count(flight->policy);
    for (uint32_t index = 0; seen.rows > 0 && index < table.target_count; index++) {
        if (cloud[index] == FS_UNKNOWN || cloud[index] == kept[index]) continue;
        if (fs_pass_target_at(&table, index).row >= seen.row + seen.rows) break;
        kept[index] = cloud[index];
    }
    return FS_OK;
}
