/* The route mission's table, and what its parts share. docs/reference/route-table.md gives the bytes. */
#ifndef FS_ROUTE_H
#define FS_ROUTE_H

#include "bytes.h"
#include "foodsat.h"

/* Moves go up, left, right, down. */
enum { FS_MOVES = 4, FS_NO_MOVE = FS_MOVES };

/* Bits of flight->marks. */
enum {
    FS_VISITED = 1,
    FS_PROBED = 2,   /* only within fs_route_can_arrive */
    FS_BEEN_AT = 4   /* of marks[n], whatever cell n is: the flight has been n moves from the goal */
};

#define FS_NO_CELL UINT32_MAX
#define FS_NO_WAY UINT32_MAX

/* Costs are integers, in which 1.0 is the product of two full levels. */
#define FS_COST_ONE (FS_LEVEL_ONE * FS_LEVEL_ONE)

typedef struct {
    uint32_t rows, cols;
    uint32_t start, goal; /* cells: row * cols + col */
    uint32_t horizon, move_cost, value_unit;
    uint32_t first_cloud, cloud_after[2];
    uint32_t entry_bytes;
    const uint8_t *need, *moves, *values;
} fs_route;

/* Checks all that the other functions rely on. */
fs_status fs_route_check(const fs_policy *policy);

fs_route fs_route_open(const fs_policy *policy);

/* The first move of the cheapest way on that starts with none of `barred` (a bit for each move),
 * or FS_NO_MOVE. */
size_t fs_route_search_bytes(const fs_route *route, uint32_t look_ahead);
uint32_t fs_route_search(const fs_route *route, const fs_flight *flight, uint32_t barred);

/* Whether `moves_left` take one from the unvisited cell `from` to the goal, over unvisited cells. */
size_t fs_route_arrival_bytes(const fs_route *route);
bool fs_route_can_arrive(const fs_route *route, const fs_flight *flight, uint32_t from, uint32_t moves_left);

static inline uint32_t fs_route_entry(const fs_route *route, const uint8_t *entries, size_t index)
{
    return route->entry_bytes == 2 ? fs_u16(entries + 2 * index) : fs_u32(entries + 4 * index);
}

/* The fewest moves to the goal, or FS_NO_WAY. */
static inline uint32_t fs_route_moves(const fs_route *route, uint32_t cell)
{
    if (cell == FS_NO_CELL || route->need[cell] == FS_UNKNOWN) return FS_NO_WAY;
    return fs_route_entry(route, route->moves, cell);
}

/* What a move adds to the row and to the column; unsigned sums wrap round. */
static inline uint32_t fs_route_down(uint32_t move) { return (uint32_t)(move == 3) - (move == 0); }
static inline uint32_t fs_route_across(uint32_t move) { return (uint32_t)(move == 2) - (move == 1); }

/* Where a move leads, or FS_NO_CELL off the grid. */
static inline uint32_t fs_route_beside(const fs_route *route, uint32_t row, uint32_t col, uint32_t move)
{
    row += fs_route_down(move);
    col += fs_route_across(move);
    return row < route->rows && col < route->cols ? row * route->cols + col : FS_NO_CELL;
}

/* The cells of the grid within `reach` rows and columns of one. */
static inline fs_rect fs_route_square(const fs_policy *policy, uint32_t row, uint32_t col, uint32_t reach)
{
    const uint32_t above = fs_min(row, reach), below = fs_min(policy->rows - 1 - row, reach);
    const uint32_t left = fs_min(col, reach), right = fs_min(policy->cols - 1 - col, reach);
    return (fs_rect){row - above, col - left, above + 1 + below, left + 1 + right};
}

#endif
