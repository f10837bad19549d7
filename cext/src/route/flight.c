/* The route mission: from a start to the goal, through needy and clear cells, within a horizon. */
#include "route/route.h"

#include "mission.h"

static fs_status check(fs_policy *policy, size_t *scratch_bytes)
{
    const fs_status status = fs_route_check(policy);
    if (status != FS_OK) return status;
    const fs_route route = fs_route_open(policy);
    const size_t search = fs_route_search_bytes(&route, policy->look_ahead);
    const size_t arrival = fs_route_arrival_bytes(&route);
    policy->max_steps = route.horizon;
    *scratch_bytes = search > arrival ? search : arrival;
    return FS_OK;
}

static void enter(const fs_route *route, fs_flight *flight, uint32_t cell)
{
    flight->row = cell / route->cols;
    flight->col = cell % route->cols;
    flight->marks[cell] |= FS_VISITED;
    flight->marks[fs_route_moves(route, cell)] |= FS_BEEN_AT;
    flight->done = cell == route->goal;
}

static void start(fs_flight *flight)
{
    const fs_route route = fs_route_open(flight->policy);
    enter(&route, flight, route.start);
}

static fs_rect view(const fs_flight *flight)
{
    return fs_route_square(flight->policy, flight->row, flight->col, flight->policy->look_ahead);
}

/* A flight only makes moves after which it can arrive, so it always has another such move. */
static bool step(fs_flight *flight, fs_step *made)
{
    (void)made;
    const fs_route route = fs_route_open(flight->policy);
    uint32_t barred = 0;
    for (uint32_t tries = 0; tries < FS_MOVES; tries++) {
        const uint32_t move = fs_route_search(&route, flight, barred);
        if (move == FS_NO_MOVE) break;
        const uint32_t next = fs_route_beside(&route, flight->row, flight->col, move);
        if (fs_route_can_arrive(&route, flight, next, route.horizon - flight->steps - 1)) {
            enter(&route, flight, next);
            return flight->cloud[next] == FS_UNKNOWN || flight->cloud[next] <= FS_LEVEL_ONE / 2;
        }
        barred |= 1u << move;
    }
    /* Only a flight resumed from a state that no flight reaches gets here. */
    flight->done = true;
    return false;
}

const fs_mission_rules fs_route_rules = {check, start, view, step};
