/* Backward induction over the shortlisted opportunities, whose state is (opportunity, captures used). */
#include "pass/search.h"

#include "flight.h"

/* Instructions, as upper estimates for a CPU with no SIMD. They set how many opportunities a search may weigh. */
enum { WORK = 5000000, WORK_A_PAIR = 70, WORK_A_VALUE = 6, WORK_A_PRICE = 24, WORK_A_COLUMN = 80, WORK_AN_OPPORTUNITY = 3000 };

enum { LINES = 3, WORK_LINES = 3 };

/* The sizes of a policy's largest search. */
typedef struct {
    uint32_t rows, radius, cells, opportunities, values;
} extent;

static extent extent_of(const fs_policy *policy, const fs_pass_table *table)
{
    extent most = {.rows = fs_max(policy->look_ahead, table->slew_rows + 1) + table->aft_rows};
    most.rows = fs_min(most.rows, table->rows);
    if (table->on_orbit && table->worth) most.rows = fs_min(most.rows, FS_SEARCH_MAX_CELLS / table->cols);
    most.radius = table->on_orbit ? table->cols : fs_min(FS_SEARCH_MAX_CELLS / 4 / most.rows, FS_SEARCH_MAX_RADIUS);
    most.cells = table->worth ? most.rows * fs_min(2 * most.radius + 1, table->cols) : 0;
    most.opportunities = fs_min(table->on_orbit ? UINT32_MAX : most.cells + 1, FS_SEARCH_MAX_OPPORTUNITIES);
    most.values = fs_min(most.opportunities * fs_min(table->budget, most.rows + table->target_count), FS_SEARCH_MAX_VALUES);
    return most;
}

size_t fs_search_bytes(const fs_policy *policy)
{
    fs_pass_table table;
    fs_pass_open_table(policy, &table);
    const extent most = extent_of(policy, &table);
    const size_t numbers = most.values + 2 * (size_t)most.cells + (LINES + WORK_LINES) * (size_t)table.cols + 2 * (table.budget + 1);
    return (table.on_orbit ? sizeof(fs_frame_cache) : 0) + most.opportunities * sizeof(fs_opportunity) + numbers * sizeof(int32_t);
}

static void lay_out(fs_search *search, extent most)
{
    uint8_t *free = search->flight->scratch;
    search->frames = NULL;
    if (search->table.on_orbit) {
        search->frames = (fs_frame_cache *)(void *)free;
        fs_frame_cache_clear(search->frames);
        free += sizeof(fs_frame_cache);
    }
    search->opportunities = (fs_opportunity *)(void *)free;
    search->values = (int32_t *)(void *)(search->opportunities + most.opportunities);
    search->gains = search->values + most.values;
    search->keys = search->gains + most.cells;
    search->trend = search->keys + most.cells;
    search->losses = search->trend + search->table.cols;
    search->line = search->losses + search->table.cols;
    search->work = search->line + search->table.cols;
    search->rests = search->work + WORK_LINES * search->table.cols;
}

static fs_pass_sight sight_of(const fs_search *search)
{
    const fs_flight *flight = search->flight;
    const fs_rect view = fs_flight_view(flight);
    const uint8_t *seen = flight->cloud + (size_t)view.row * search->table.cols;
    /* From the far end, and no further than a search may go. */
    const size_t cells = (size_t)view.rows * view.cols, nearest = cells > FS_SEARCH_MAX_CELLS ? cells - FS_SEARCH_MAX_CELLS : 0;
    for (size_t cell = cells; cell-- > nearest;)
        if (seen[cell] != FS_UNKNOWN) return FS_PASS_SEEING;
    for (uint32_t index = 0; index < search->table.target_count; index++)
        if (flight->cloud[fs_cell_count(flight->policy) + index] != FS_UNKNOWN) return FS_PASS_SEEING;
    return FS_PASS_BLIND;
}

/* The first row in which a capture may come, given the last one. */
static int32_t free_row_of(const fs_search *search)
{
    const fs_flight *flight = search->flight;
    if (search->table.on_orbit) return (int32_t)(flight->state.rank >> FS_PASS_RANK_BITS);
    return flight->last_capture_step ? (int32_t)(flight->last_capture_step + search->table.min_gap) : 0;
}

static void choose_rows(fs_search *search, extent most)
{
    const fs_pass_table *table = &search->table;
    const int32_t in_view = (int32_t)fs_max(search->flight->policy->look_ahead, 1);
    /* A slew may have to begin before its target is in view. */
    const int32_t ahead = larger(in_view, (int32_t)table->slew_rows + 1);
    search->first_row = row_within(table, larger(search->row - (int32_t)table->aft_rows, free_row_of(search)));
    search->end_row = fs_min(row_within(table, search->row + ahead), search->first_row + most.rows);
    /* The table steers by what will be seen. It cannot where the view is too short even for a slew from nadir. */
    const bool steers = search->sight == FS_PASS_SEEING && 2 * in_view >= ahead;
    search->edge = fs_min(row_within(table, search->row + (steers ? in_view : ahead)), search->end_row);
}

/* Whether running out of captures can matter: within the search, or through the table's prices beyond it. */
static bool budget_binds(const fs_search *search, uint32_t captures)
{
    const fs_pass_table *table = &search->table;
    if (search->left >= captures + table->price_count) return false;
    return search->left < captures || fs_pass_prices(table, search->sight, search->edge, search->left - captures, search->left) != 0;
}

/* Sets how many numbers of captures are told apart, and then as many opportunities as WORK allows. */
static void choose_sizes(fs_search *search, extent most)
{
    const fs_pass_table *table = &search->table;
    const uint32_t rows = search->end_row - fs_min(search->first_row, search->end_row);
    const uint32_t most_captures = fs_max(fs_min((table->worth ? rows : 0) + table->target_count, most.opportunities), 1);
    search->spent = budget_binds(search, most_captures);
    search->depth = search->spent ? fs_min(search->left, most_captures) : 1;

    const uint32_t pair_work = (WORK_A_PAIR + WORK_A_VALUE * search->depth) / 2;
    const uint32_t terminal_work = WORK_A_PRICE * (search->left + 4 * search->depth) + WORK_A_COLUMN * table->cols;
    const uint32_t own_work = WORK_AN_OPPORTUNITY + (table->on_orbit ? terminal_work : 0);
    search->capacity = fs_min(most.opportunities, most.values / search->depth);
    while (search->capacity * (search->capacity * pair_work + own_work) > WORK) search->capacity -= search->capacity / 16 + 1;
}

void fs_search_open(fs_search *search, const fs_flight *flight)
{
    const fs_pass_table *table = &search->table;
    search->flight = flight;
    fs_pass_open_table(flight->policy, &search->table);
    const extent most = extent_of(flight->policy, table);
    lay_out(search, most);
    const uint32_t now = table->on_orbit ? flight->state.now_ms : flight->steps;
    search->now = fs_pass_resting(table, search->frames, flight, now);
    search->since = table->on_orbit ? fs_pass_resting(table, search->frames, flight, flight->state.rest_ms) : search->now;
    search->row = fs_pass_row_at(table, now);
    search->radius = most.radius;
    search->left = flight->state.captures_left;
    search->sight = sight_of(search);
    choose_rows(search, most);
    choose_sizes(search, most);
}

bool fs_search_can_start(const fs_search *search, const fs_opportunity *from, const fs_opportunity *one)
{
    const fs_pass_table *table = &search->table;
    return !table->on_orbit ||
           (fs_pass_can_follow(table, from, one) && fs_pass_energy_mj(table, &search->since, one) <= search->flight->state.energy_mj);
}

/* Writes the value of capturing opportunity `index` after each number of captures, up to `depth`. */
static void weigh(fs_search *search, uint32_t index, uint32_t later, uint32_t depth)
{
    const fs_opportunity *one = search->opportunities + index;
    const uint32_t spent = search->spent, followed = fs_min(depth, search->depth - spent);
    int32_t *restrict values = search->values + (size_t)index * search->depth;
    /* A named place that is captured late may lie beyond the columns that the table's rule of motion reaches. */
    const int32_t loss = search->line[fs_min(fs_max(one->col, search->line_span.first), search->line_span.end - 1)];
    for (uint32_t used = 0; used < depth; used++) values[used] = larger(search->rests[used + spent] - loss, 0);
    for (; later < search->count && followed > 0; later++) {
        const int32_t *restrict after = search->values + (size_t)later * search->depth + spent;
        if (fs_pass_can_follow(&search->table, one, search->opportunities + later))
            for (uint32_t used = 0; used < followed; used++) values[used] = larger(values[used], after[used]);
    }
    for (uint32_t used = 0; used < depth; used++) values[used] += one->gain;
}

static void induce(fs_search *search)
{
    const fs_opportunity *all = search->opportunities;
    uint32_t ranks = 0, later = search->count;
    for (uint32_t index = 0; index < search->count; index++) ranks += index == 0 || all[index].rank != all[index - 1].rank;
    for (uint32_t index = search->count; index-- > 0;) {
        if (index + 1 == search->count || all[index].rank != all[index + 1].rank) {
            const int32_t row = (int32_t)fs_pass_row_of(all + index) + 1;
            fs_terminal_read(search, row, row + (int32_t)search->table.min_gap);
            ranks -= index + 1 < search->count;
            later = index + 1;
        }
        /* No more captures can come before it than there are ranks before its own. */
        weigh(search, index, later, fs_min(search->depth, ranks));
    }
}

static uint32_t columns_away(const fs_search *search, uint32_t col)
{
    return col > search->flight->col ? col - search->flight->col : search->flight->col - col;
}

/* What waiting for the table is worth. Of equal columns the nearest wins, which spares the reaction wheels. */
static int32_t wait_for_table(fs_search *search, fs_goal *goal)
{
    const int32_t from = search->row + search->table.on_orbit;
    goal->row = fs_terminal_read(search, from, larger(from, free_row_of(search)));
    const fs_columns span = fs_search_reach(search, (uint32_t)((int32_t)goal->row - from));
    goal->col = search->flight->col;
    for (uint32_t col = span.first; col < span.end; col++) {
        const int32_t loss = search->losses[col], least = search->losses[goal->col];
        if (loss < least || (loss == least && columns_away(search, col) < columns_away(search, goal->col))) goal->col = col;
    }
    return larger(search->rests[0] - search->losses[goal->col], 0);
}

fs_goal fs_search_goal(fs_search *search)
{
    fs_terminal_prepare(search);
    fs_search_shortlist(search);
    induce(search);
    fs_goal goal = {NULL, 0, 0};
    int32_t best = wait_for_table(search, &goal);
    for (uint32_t index = 0; index < search->count; index++) {
        const fs_opportunity *one = search->opportunities + index, *rival = goal.capture;
        const int32_t value = search->values[(size_t)index * search->depth];
        const bool wins_tie = !rival || one->end < rival->end ||
                              (one->end == rival->end && columns_away(search, one->col) < columns_away(search, rival->col));
        if ((value > best || (value == best && wins_tie)) && fs_search_can_start(search, &search->now, one)) {
            goal = (fs_goal){one, fs_pass_row_of(one), one->col};
            best = value;
        }
    }
    return goal;
}
