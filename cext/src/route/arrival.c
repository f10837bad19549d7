/* Whether a flight can still arrive. The table's moves to the goal do not know of the flight's own
 * trail, which may bar the way, so this searches round it: A*, with those moves as its estimate.
 *
 * On a grid a move lowers or raises the moves to the goal by one. So the search dives downhill
 * as far as it can, and only then spends two spare moves on going uphill once. It stops once it is
 * past the trail, which is most often at once, and touches no cell twice. */
#include "route/route.h"

/* Probed cells that are done with fill `cells` from the front, and those that wait from the back. */
typedef struct {
    const fs_route *route;
    uint8_t *marks;
    uint32_t *cells;
    uint32_t done, waiting, capacity;
} probe;

size_t fs_route_arrival_bytes(const fs_route *route) { return sizeof(uint32_t) * route->rows * route->cols; }

static void add(probe *search, uint32_t cell)
{
    search->marks[cell] |= FS_PROBED;
    search->cells[--search->waiting] = cell;
}

static void add_neighbours(probe *search, uint32_t cell, bool uphill)
{
    const fs_route *route = search->route;
    const uint32_t row = cell / route->cols, col = cell % route->cols;
    const uint32_t wanted = uphill ? fs_route_moves(route, cell) + 1 : fs_route_moves(route, cell) - 1;
    for (uint32_t move = 0; move < FS_MOVES; move++) {
        const uint32_t next = fs_route_beside(route, row, col, move);
        if (fs_route_moves(route, next) == wanted && !(search->marks[next] & (FS_VISITED | FS_PROBED)))
            add(search, next);
    }
}

/* Whether all cells nearer to the goal than this one are unvisited. */
static bool is_past_the_trail(const probe *search, uint32_t cell)
{
    const uint32_t moves = fs_route_moves(search->route, cell);
    if (moves == 0) return true;
    if (moves > fs_route_moves(search->route, search->route->start)) return false;
    return !(search->marks[moves - 1] & FS_BEEN_AT);
}

static bool dive(probe *search)
{
    while (search->waiting < search->capacity) {
        const uint32_t cell = search->cells[search->waiting++];
        search->cells[search->done++] = cell;
        if (is_past_the_trail(search, cell)) return true;
        add_neighbours(search, cell, false);
    }
    return false;
}

bool fs_route_can_arrive(const fs_route *route, const fs_flight *flight, uint32_t from, uint32_t moves_left)
{
    const uint32_t capacity = route->rows * route->cols;
    probe search = {route, flight->marks, (uint32_t *)(void *)flight->scratch, 0, capacity, capacity};
    bool arrives = false;

    add(&search, from);
    for (uint32_t needed = fs_route_moves(route, from); needed <= moves_left; needed += 2) {
        const uint32_t first = search.done;
        arrives = dive(&search);
        if (arrives || search.done == first) break;
        for (uint32_t at = first; at < search.done; at++) add_neighbours(&search, search.cells[at], true);
    }

    for (uint32_t at = 0; at < search.done; at++) search.marks[search.cells[at]] &= (uint8_t)~FS_PROBED;
    for (uint32_t at = search.waiting; at < capacity; at++)
        search.marks[search.cells[at]] &= (uint8_t)~FS_PROBED;
    return arrives;
}
