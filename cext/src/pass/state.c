/* Changes to a pass's state that come from outside: a saved state, the spacecraft's own, and a failed capture. */
#include "flight.h"
#include "mission.h"
#include "pass/table.h"

/* An attitude that is reported this near the commanded one counts as held. */
enum { HELD_WITHIN_MICRODEG = 20000 };

bool fs_pass_state_fits(const fs_policy *policy, const fs_pass_state *state)
{
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    return state->now_ms <= table.end && state->rest_ms <= state->now_ms && fs_is_angle(state->roll_microdeg) &&
           fs_is_angle(state->pitch_microdeg) && state->captures_left <= table.budget && state->energy_mj >= 0 &&
           state->energy_mj <= table.energy_mj;
}

static bool is_near(int32_t a, int32_t b) { return a - b <= HELD_WITHIN_MICRODEG && b - a <= HELD_WITHIN_MICRODEG; }

static void take_attitude(const fs_pass_table *table, fs_flight *flight, fs_attitude actual)
{
    fs_pass_state *state = &flight->state;
    if (is_near(actual.roll_microdeg, state->roll_microdeg) && is_near(actual.pitch_microdeg, state->pitch_microdeg)) return;
    state->roll_microdeg = actual.roll_microdeg;
    state->pitch_microdeg = actual.pitch_microdeg;
    state->rest_ms = state->now_ms;
    /* The search starts from the column whose roll is nearest. */
    int32_t nearest = INT32_MAX;
    for (uint32_t col = 0; col < table->cols; col++) {
        fs_attitude level;
        if (!fs_pass_attitude_at(table, 0, col, &level)) continue;
        const int32_t off = level.roll_microdeg - actual.roll_microdeg, away = off < 0 ? -off : off;
        if (away < nearest) {
            nearest = away;
            flight->col = col;
        }
    }
}

fs_status fs_flight_sync(fs_flight *flight, const fs_spacecraft_state *actual)
{
    const fs_policy *policy = flight->policy;
    if (!fs_is_flying(flight)) return FS_NOT_READY;
    if (policy->mission != FS_MISSION_PASS || !policy->step_us) return FS_OK;
    if (actual->unix_ms < policy->start_unix_ms - FS_WINDOW_LEAD_MS) return FS_OUT_OF_WINDOW;
    if (actual->has_attitude && !(fs_is_angle(actual->roll_microdeg) && fs_is_angle(actual->pitch_microdeg))) return FS_MALFORMED;
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    fs_pass_state *state = &flight->state;

    const int64_t at_ms = actual->unix_ms - policy->start_unix_ms;
    /* During a capture or its slew, the attitude is on its way to the commanded one. */
    const bool busy = state->rank > 0 && at_ms < state->rest_ms;
    if (at_ms > state->now_ms) state->now_ms = at_ms < table.end ? (uint32_t)at_ms : table.end;
    if (actual->has_attitude && !busy) take_attitude(&table, flight, (fs_attitude){actual->roll_microdeg, actual->pitch_microdeg});
    if (actual->has_storage && table.capture_kb) {
        const uint32_t room = actual->free_kb / table.capture_kb;
        state->captures_left = fs_min(state->captures_left, room - fs_min(room, busy));
    }
    if (actual->has_charge) {
        const int64_t spare_mj = (int64_t)actual->charge_mwh * 3600 - table.floor_mj;
        if (spare_mj < state->energy_mj) state->energy_mj = spare_mj < 0 ? 0 : spare_mj;
    }
    state->search_ms = 0;
    flight->done = flight->done || state->now_ms >= table.end;
    return FS_OK;
}

fs_status fs_flight_capture_failed(fs_flight *flight)
{
    if (!fs_is_flying(flight) || flight->policy->mission != FS_MISSION_PASS || flight->captures == 0 ||
        flight->last_capture_step != flight->steps || flight->state.failed_step == flight->steps)
        return FS_NOT_READY;
    flight->captures--;
    flight->state.captures_left = fs_min(flight->state.captures_left + 1, flight->policy->max_captures);
    flight->state.rank = flight->state.rank_before;
    flight->state.failed_step = flight->steps;
    return FS_OK;
}
