/* Reading and checking a route table. */
#include "route/route.h"

enum { HEAD_BYTES = 24, MAX_LOOK_AHEAD = 32, MAX_VALUE_UNIT = 1 << 16 };

fs_route fs_route_open(const fs_policy *policy)
{
    const uint8_t *head = policy->table;
    const size_t cells = (size_t)policy->rows * policy->cols;
    fs_route route;
    route.rows = policy->rows;
    route.cols = policy->cols;
    route.start = fs_u32(head);
    route.goal = fs_u32(head + 4);
    route.horizon = fs_u32(head + 8);
    route.move_cost = fs_u32(head + 12);
    route.value_unit = fs_u32(head + 16);
    route.entry_bytes = head[20];
    route.first_cloud = head[21];
    route.cloud_after[0] = head[22];
    route.cloud_after[1] = head[23];
    route.need = head + HEAD_BYTES;
    route.moves = route.need + cells;
    route.values = route.moves + cells * route.entry_bytes;
    return route;
}

/* Arrival rests on these counts, so they must be the true ones: each is one more than the least
 * beside it. */
static bool moves_are_exact(const fs_route *route)
{
    for (uint32_t row = 0; row < route->rows; row++) {
        for (uint32_t col = 0; col < route->cols; col++) {
            const uint32_t cell = row * route->cols + col;
            if (route->need[cell] == FS_UNKNOWN || cell == route->goal) continue;
            uint32_t least = FS_NO_WAY;
            for (uint32_t move = 0; move < FS_MOVES; move++)
                least = fs_min(least, fs_route_moves(route, fs_route_beside(route, row, col, move)));
            if (least >= route->rows * route->cols || fs_route_moves(route, cell) != least + 1) return false;
        }
    }
    return fs_route_moves(route, route->goal) == 0;
}

FS_COLD fs_status fs_route_check(const fs_policy *policy)
{
    const uint64_t cells = (uint64_t)policy->rows * policy->cols;
    if (policy->table_size < HEAD_BYTES || policy->look_ahead > MAX_LOOK_AHEAD) return FS_MALFORMED;
    const uint32_t entry_bytes = policy->table[20];
    if (entry_bytes != 2 && entry_bytes != 4) return FS_MALFORMED;
    if (policy->table_size != HEAD_BYTES + cells * (1 + 3 * entry_bytes)) return FS_MALFORMED;

    const fs_route route = fs_route_open(policy);
    const uint32_t cloudiest = fs_max(route.first_cloud, fs_max(route.cloud_after[0], route.cloud_after[1]));
    if (route.start >= cells || route.goal >= cells || route.horizon >= cells) return FS_MALFORMED;
    if (route.move_cost == 0 || route.value_unit > MAX_VALUE_UNIT) return FS_MALFORMED;
    if (cloudiest > FS_LEVEL_ONE) return FS_MALFORMED;
    if (fs_route_moves(&route, route.start) > route.horizon) return FS_MALFORMED;
    return moves_are_exact(&route) ? FS_OK : FS_MALFORMED;
}
