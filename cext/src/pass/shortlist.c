/* Which opportunities the search weighs. It takes all that could gain anything, unless they are too many. */
#include "pass/search.h"

enum { THRESHOLD_STEPS = 12, RIVAL_COLUMNS = 2 };

/* Cells whose key is above `high` are taken, and then `spare` of those above `low`, the nearest rows first. */
typedef struct {
    int32_t low, high;
    uint32_t spare;
} threshold;

/* Of the listed targets, those from `first` up to `end` are taken, each at every `stride`-th start. */
typedef struct {
    uint32_t first, end, stride, count;
} target_range;

static fs_columns span_of(const fs_search *search, uint32_t row)
{
    return fs_search_reach(search, (uint32_t)((int32_t)(row + search->table.aft_rows + 1) - search->row));
}

static uint32_t line_width(const fs_search *search) { return fs_min(2 * search->radius + 1, search->table.cols); }

/* `gains` and `keys` have a line for each row, and all lines start at the same column. */
static size_t cell_of(const fs_search *search, uint32_t row, uint32_t col)
{
    const uint32_t first_col = search->flight->col - fs_min(search->flight->col, search->radius);
    return (size_t)(row - search->first_row) * line_width(search) + (col - first_col);
}

/* A capture that gains less than its price is better kept for later. Returns how many cells gain more. */
static uint32_t find_gains(fs_search *search)
{
    uint32_t count = 0;
    for (uint32_t row = search->first_row; row < search->end_row; row++) {
        const fs_columns span = span_of(search, row);
        int32_t *gains = search->gains + cell_of(search, row, span.first);
        const int32_t price = row < search->edge ? search->price - search->price / 16 : 0;
        fs_pass_gains(&search->table, search->flight, row, span, gains);
        for (uint32_t i = 0; i < span.end - span.first; i++) {
            gains[i] = gains[i] > price ? gains[i] : 0;
            count += gains[i] > 0;
        }
    }
    return count;
}

/* The gain that a cell must pass to stand out. With much of the pass in view, the price at the edge is far below that
 * of a capture now, and by it the held column would crowd out far better ones. */
static int32_t usual_gain(const fs_search *search)
{
    const int32_t now = search->table.on_orbit ? fs_terminal_price(search, search->first_row) : 0;
    return larger(search->price - search->price / 16, now - now / 8);
}

static int32_t surplus_at(const fs_search *search, uint32_t row, uint32_t col, int32_t usual)
{
    return larger(search->gains[cell_of(search, row, col)] - usual, 0);
}

/* A cell ranks by its surplus and by that of the strip that it lies in, since a strip needs no slew. It is marked
 * down beside a better one, which spreads the choice over the view. Returns the highest key. */
static int32_t rank_cells(fs_search *search)
{
    const uint32_t here = search->flight->col, width = line_width(search);
    const int32_t usual = usual_gain(search);
    int32_t highest = 0, *line = search->line;
    for (uint32_t row = search->first_row; row < search->end_row; row++) {
        const fs_columns span = span_of(search, row), before = span_of(search, row - (row > search->first_row));
        const uint32_t next = row + (row + 1 < search->end_row);
        for (uint32_t col = span.first; col < span.end; col++) {
            line[col] = 0;
            const int32_t gain = search->gains[cell_of(search, row, col)];
            if (gain == 0) continue;
            int32_t key = 1 + gain / 16 + 2 * surplus_at(search, row, col, usual) + surplus_at(search, next, col, usual);
            if (row > search->first_row && col >= before.first && col < before.end) key += surplus_at(search, row - 1, col, usual);
            line[col] = key - key / 4 / (int32_t)width * (int32_t)(col > here ? col - here : here - col);
        }
        for (uint32_t col = span.first; col < span.end; col++) {
            int32_t rival = 0, key = line[col];
            for (uint32_t other = fs_max(col, span.first + RIVAL_COLUMNS) - RIVAL_COLUMNS;
                 key > 0 && other < fs_min(col + RIVAL_COLUMNS + 1, span.end); other++)
                rival = larger(rival, line[other]);
            key = col == here ? key + key / 2 : rival > key ? (key + 1) / 2 : key;
            search->keys[cell_of(search, row, col)] = key;
            highest = larger(highest, key);
        }
    }
    return highest;
}

static threshold choose_threshold(fs_search *search, uint32_t room)
{
    const size_t cells = (size_t)(search->end_row - search->first_row) * line_width(search);
    for (size_t cell = 0; cell < cells; cell++) search->keys[cell] = 0;
    threshold chosen = {0, rank_cells(search), room};
    for (int step = 0; step < THRESHOLD_STEPS; step++) {
        const int32_t middle = chosen.low + (chosen.high - chosen.low) / 2;
        uint32_t above = 0;
        for (size_t cell = 0; cell < cells; cell++) above += search->keys[cell] > middle;
        if (above > room) {
            chosen.low = middle;
        } else {
            chosen.high = middle;
            chosen.spare = room - above;
        }
    }
    return chosen;
}

static int32_t gain_of(const fs_search *search, const fs_pass_target *target, uint32_t index)
{
    const fs_pass_table *table = &search->table;
    return fs_pass_target_gain(target, search->flight->cloud[(size_t)table->rows * table->cols + index]);
}

/* The first of a target's starts that is still to come; `start_count` if it is of no use now. */
static uint32_t first_start_of(const fs_search *search, const fs_pass_target *target, uint32_t index)
{
    const fs_pass_table *table = &search->table;
    const uint32_t now = search->now.end;
    const bool near = target->row < search->end_row ||
                      target->first_start <= now + (uint64_t)(table->slew_rows + 1) * table->step;
    if (!near || fs_pass_rank(target->row, index) <= search->flight->state.rank || gain_of(search, target, index) == 0)
        return target->start_count;
    if (now <= target->first_start) return 0;
    return fs_min((now - target->first_start - 1) / target->start_step + 1, target->start_count);
}

static target_range choose_targets(const fs_search *search, uint32_t room)
{
    target_range range = {0, 0, 1, 0};
    uint32_t targets = 0, starts = 0;
    for (uint32_t index = 0; index < search->table.target_count && targets < room; index++) {
        const fs_pass_target target = fs_pass_target_at(&search->table, index);
        const uint32_t count = target.start_count - first_start_of(search, &target, index);
        if (count == 0) continue;
        if (targets++ == 0) range.first = index;
        range.end = index + 1;
        starts += count;
    }
    /* Each target keeps its first start, and they share the room that is left. */
    if (starts > room) range.stride = (starts - targets) / (room - targets + 1) + 1;
    range.count = targets + (starts - targets) / range.stride;
    return range;
}

static void keep_if_reachable(fs_search *search, uint32_t rank, int32_t gain)
{
    fs_opportunity *one = search->opportunities + search->count;
    one->rank = rank;
    one->gain = gain;
    search->count += fs_pass_can_follow(&search->table, &search->since, one);
}

/* Adds the range's targets up to `row`, and takes them off it. */
static void add_targets(fs_search *search, target_range *range, uint32_t row)
{
    for (; range->first < range->end; range->first++) {
        const fs_pass_target target = fs_pass_target_at(&search->table, range->first);
        if (target.row > row) return;
        for (uint32_t start = first_start_of(search, &target, range->first);
             start < target.start_count && search->count < search->capacity; start += range->stride) {
            fs_pass_visit(&search->table, search->frames, &target, target.first_start + start * target.start_step,
                          search->opportunities + search->count);
            keep_if_reachable(search, fs_pass_rank(target.row, range->first), gain_of(search, &target, range->first));
        }
    }
}

static void add_cell(fs_search *search, uint32_t row, uint32_t col, int32_t gain)
{
    for (uint32_t pitch = 0; pitch < search->table.pitch_count && search->count < search->capacity; pitch++) {
        fs_opportunity *one = search->opportunities + search->count;
        if (fs_pass_footprint(&search->table, search->frames, row, col, pitch, one) && one->start >= search->now.end)
            keep_if_reachable(search, fs_pass_rank(row, FS_PASS_MAP_RANK), gain);
    }
}

void fs_search_shortlist(fs_search *search)
{
    const bool has_map = search->table.worth && search->first_row < search->end_row;
    const uint32_t cells = has_map ? find_gains(search) : 0;
    target_range targets = choose_targets(search, search->capacity / (cells ? 2 : 1));
    const uint32_t room = (search->capacity - targets.count) / search->table.pitch_count;
    const bool crowded = cells > room;
    threshold chosen = crowded ? choose_threshold(search, room) : (threshold){0, 0, 0};

    search->count = 0;
    for (uint32_t row = search->first_row; cells && row < search->end_row; row++) {
        add_targets(search, &targets, row);
        const fs_columns span = span_of(search, row);
        for (size_t col = span.first, cell = cell_of(search, row, span.first); col < span.end; col++, cell++) {
            const int32_t key = crowded ? search->keys[cell] : search->gains[cell];
            if (key <= chosen.low || (key <= chosen.high && chosen.spare == 0)) continue;
            chosen.spare -= key <= chosen.high;
            add_cell(search, row, (uint32_t)col, search->gains[cell]);
        }
    }
    add_targets(search, &targets, UINT32_MAX);
}
