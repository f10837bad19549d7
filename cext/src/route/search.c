/* The receding-horizon search over a square around the flight, with the value table as its terminal cost.
 *
 * It is Bellman-Ford, one round a move, so it knows the length of each way and drops those that
 * could not arrive within the horizon. Every move costs something, so a cheapest way has no loop, and
 * there are fewer rounds than cells in the square. */
#include "route/route.h"

#include "flight.h"

/* The search goes this far beyond the view, over clouds remembered or guessed. Without that, the
 * table's average weather just outside would lure the flight to and fro along a wall of cloud. */
enum { MARGIN = 4 };

/* A way's cost, above a flag and its first move. The flag makes a way that starts away from the goal
 * lose a tie: a detour that costs no more later is put off, since the view may yet show a shorter one. */
typedef uint64_t way;
enum { STARTS_AWAY = FS_MOVES, MOVE_BITS = 3 };
#define NO_WAY UINT64_MAX

typedef struct {
    way best;
    uint32_t moves_to_goal; /* FS_NO_WAY where it may not be entered */
    uint16_t shortfall;     /* what entering costs beyond the move */
    uint8_t cloud;
    bool queued;
} node;

typedef struct {
    way so_far;
    uint16_t row, col; /* within the square */
} tip;

typedef struct {
    const fs_route *route;
    const fs_flight *flight;
    fs_rect square;
    node *nodes;
    tip *tips, *next_tips;
    uint32_t next_count;
    uint32_t mean_cloud;
    way best;
} search;

static uint32_t reach_of(uint32_t look_ahead) { return look_ahead ? look_ahead + MARGIN : 0; }

size_t fs_route_search_bytes(const fs_route *route, uint32_t look_ahead)
{
    const uint32_t side = 2 * reach_of(look_ahead) + 1;
    return (sizeof(node) + 2 * sizeof(tip)) * fs_min(side, route->rows) * fs_min(side, route->cols);
}

static node *node_at(const search *s, uint32_t row, uint32_t col)
{
    return &s->nodes[(row - s->square.row) * s->square.cols + (col - s->square.col)];
}

static uint32_t moves_if_unvisited(const search *s, uint32_t cell)
{
    const uint32_t moves = fs_route_moves(s->route, cell);
    return moves == FS_NO_WAY || s->flight->marks[cell] & FS_VISITED ? FS_NO_WAY : moves;
}

/* Carries the chain one cell on from the neighbours that lie nearer to the flight. */
static uint32_t guess_cloud(const search *s, fs_rect nearer, uint32_t row, uint32_t col)
{
    const fs_rect known = fs_overlap(nearer, fs_route_square(s->flight->policy, row, col, 1));
    const uint32_t full = known.rows * known.cols * FS_LEVEL_ONE;
    if (full == 0) return s->route->first_cloud;
    uint32_t cloud = 0;
    for (uint32_t r = known.row; r < known.row + known.rows; r++)
        for (uint32_t c = known.col; c < known.col + known.cols; c++) cloud += node_at(s, r, c)->cloud;
    return (s->route->cloud_after[0] * (full - cloud) + s->route->cloud_after[1] * cloud + full / 2) / full;
}

static void fill_node(const search *s, fs_rect nearer, uint32_t row, uint32_t col)
{
    const uint32_t cell = row * s->route->cols + col;
    const uint32_t seen = s->flight->cloud[cell];
    const uint32_t cloud = seen == FS_UNKNOWN ? guess_cloud(s, nearer, row, col) : seen;
    *node_at(s, row, col) = (node){
        .best = NO_WAY,
        .moves_to_goal = moves_if_unvisited(s, cell),
        .shortfall = (uint16_t)(FS_COST_ONE - s->route->need[cell] * (FS_LEVEL_ONE - cloud)),
        .cloud = (uint8_t)cloud,
    };
}

/* Ring by ring from the flight outwards, since each guess rests on the ring within. */
static void fill_square(const search *s, uint32_t reach)
{
    fs_rect nearer = {0, 0, 0, 0};
    for (uint32_t ring = 0; ring <= reach; ring++) {
        const fs_rect outer = fs_route_square(s->flight->policy, s->flight->row, s->flight->col, ring);
        for (uint32_t row = outer.row; row < outer.row + outer.rows; row++) {
            for (uint32_t col = outer.col; col < outer.col + outer.cols; col++) {
                if (col == nearer.col && row - nearer.row < nearer.rows) col += nearer.cols - 1;
                else fill_node(s, nearer, row, col);
            }
        }
        nearer = outer;
    }
}

/* All steps out are priced under this one level. The ways beyond soon meet the same clouds, but a chain
 * with a long memory would promise clear sky for good past any clear cell, and the flight would
 * chase that. */
static uint32_t mean_cloud(const node *nodes, uint32_t count)
{
    uint32_t sum = 0;
    for (uint32_t at = 0; at < count; at++) sum += nodes[at].cloud;
    return (sum + count / 2) / count;
}

static void step_out(search *s, tip from, uint32_t move, uint32_t moves_left)
{
    const fs_route *route = s->route;
    const uint32_t cell = fs_route_beside(route, s->square.row + from.row, s->square.col + from.col, move);
    if (moves_if_unvisited(s, cell) > moves_left) return;
    const uint64_t cloud = s->mean_cloud;
    const uint64_t mixed = fs_route_entry(route, route->values, 2 * (size_t)cell) * (FS_LEVEL_ONE - cloud) +
                           fs_route_entry(route, route->values, 2 * (size_t)cell + 1) * cloud;
    const way total = from.so_far + (mixed * route->value_unit / FS_LEVEL_ONE << MOVE_BITS);
    if (total < s->best) s->best = total;
}

/* `moves_left` are those after this move. */
static inline void extend(search *s, tip from, uint32_t move, uint32_t moves_left)
{
    const uint32_t row = from.row + fs_route_down(move), col = from.col + fs_route_across(move);
    if (row >= s->square.rows || col >= s->square.cols) {
        step_out(s, from, move, moves_left);
        return;
    }
    node *to = &s->nodes[row * s->square.cols + col];
    const way total = from.so_far + (((uint64_t)s->route->move_cost + to->shortfall) << MOVE_BITS);
    if (total >= to->best || to->moves_to_goal > moves_left || total >= s->best) return;
    to->best = total;
    if (to->moves_to_goal == 0) {
        s->best = total;
    } else if (!to->queued) {
        to->queued = true;
        s->next_tips[s->next_count++] = (tip){0, (uint16_t)row, (uint16_t)col};
    }
}

/* The costs are copied out first, so that no way grows by two moves in one round. */
static void extend_all(search *s, uint32_t moves_left)
{
    const uint32_t count = s->next_count;
    for (uint32_t at = 0; at < count; at++) {
        const tip next = s->next_tips[at];
        node *reached = &s->nodes[next.row * s->square.cols + next.col];
        reached->queued = false;
        s->tips[at] = (tip){reached->best, next.row, next.col};
    }
    s->next_count = 0;
    for (uint32_t at = 0; at < count; at++)
        for (uint32_t move = 0; move < FS_MOVES; move++) extend(s, s->tips[at], move, moves_left);
}

uint32_t fs_route_search(const fs_route *route, const fs_flight *flight, uint32_t barred)
{
    const uint32_t reach = reach_of(flight->policy->look_ahead);
    search s = {.route = route, .flight = flight, .best = NO_WAY};
    s.square = fs_route_square(flight->policy, flight->row, flight->col, reach);
    const uint32_t cells = s.square.rows * s.square.cols;
    s.nodes = (node *)(void *)flight->scratch;
    s.tips = (tip *)(void *)(s.nodes + cells);
    s.next_tips = s.tips + cells;
    fill_square(&s, reach);
    s.mean_cloud = mean_cloud(s.nodes, cells);

    uint32_t moves_left = route->horizon - flight->steps - 1;
    const uint16_t row = (uint16_t)(flight->row - s.square.row), col = (uint16_t)(flight->col - s.square.col);
    const uint32_t here = fs_route_moves(route, flight->row * route->cols + flight->col);
    for (uint32_t move = 0; move < FS_MOVES; move++) {
        const uint32_t there = fs_route_moves(route, fs_route_beside(route, flight->row, flight->col, move));
        const way first = there > here ? STARTS_AWAY + move : move;
        if (!(barred >> move & 1)) extend(&s, (tip){first, row, col}, move, moves_left);
    }
    while (s.next_count && moves_left) extend_all(&s, --moves_left);
    return s.best == NO_WAY ? FS_NO_MOVE : (uint32_t)(s.best % FS_MOVES);
}
