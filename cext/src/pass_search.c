/* The exact search over the view of a pass. The table prices the step out of it.
 *
 * A line holds, for each column, the best value of entering a row from that column, free to capture.
 * There is one for each depth (rows from here) and each number of captures used on the way. */
#include <string.h>

#include "bytes.h"
#include "pass.h"

#define NEVER INT32_MIN

enum { SPARE_LINES = 3, WORK_LINES = 3 };

typedef struct {
    fs_pass_table table;
    const fs_flight *flight;
    uint32_t depth; /* rows searched */
    uint32_t left;  /* captures */
    fs_pass_sight sight;
    int32_t *lines, *gains, *taken, *trend, *work;
} search;

static uint32_t rows_searched(const fs_policy *policy) { return fs_max(policy->look_ahead, 1); }

/* A depth has one line more than the depth before it. */
static size_t lines_before(uint32_t depth) { return (size_t)depth * (depth + 1) / 2; }

size_t fs_pass_search_bytes(const fs_policy *policy)
{
    return (lines_before(rows_searched(policy)) + SPARE_LINES + WORK_LINES) * policy->cols * sizeof(int32_t);
}

static int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static int32_t *line(const search *s, uint32_t depth, uint32_t used)
{
    return s->lines + (lines_before(depth) + used) * s->table.cols;
}

static uint32_t slew_over(const search *s, uint32_t moves)
{
    return fs_min(s->table.slew * fs_min(moves, s->table.cols), s->table.cols - 1);
}

static fs_span reach(const search *s, uint32_t moves)
{
    uint32_t col = s->flight->col, radius = slew_over(s, moves);
    return (fs_span){col - fs_min(col, radius), fs_min(col + radius + 1, s->table.cols)};
}

/* Turns the values of columns into those of being `moves` moves before them, at `depth`. */
static void spread(const search *s, int32_t *values, uint32_t depth, uint32_t moves)
{
    uint32_t radius = slew_over(s, moves);
    if (radius == 0) return;
    fs_span span = reach(s, depth);
    uint32_t window = 2 * radius + 1, count = span.end - span.first, length = count + 2 * radius;
    int32_t *restrict work = s->work;
    for (uint32_t i = 0; i < length; i++) {
        uint32_t col = span.first + i - radius; /* wraps round, left of the grid */
        work[i] = col < s->table.cols ? values[col] : NEVER;
    }
    uint32_t covered = 1;
    for (; 2 * covered < window; covered *= 2) {
        length -= covered;
        for (uint32_t i = 0; i < length; i++) work[i] = larger(work[i], work[i + covered]);
    }
    for (uint32_t i = 0; i < count; i++) values[span.first + i] = larger(work[i], work[i + window - covered]);
}

/* Thick cover tends to go on, and then captures that are kept for later may find no use. */
static uint32_t hastened_price_unit(const search *s)
{
    const uint8_t *last_seen = s->flight->cloud + (size_t)(s->flight->steps + s->depth - 1) * s->table.cols;
    fs_span span = reach(s, s->depth + FS_PASS_TREND_ROWS);
    uint32_t sum = 0;
    for (uint32_t col = span.first; col < span.end; col++) sum += last_seen[col] == FS_UNKNOWN ? 0 : last_seen[col];
    uint32_t cover = sum / (span.end - span.first), cut = s->table.haste * cover * cover >> 16;
    return s->table.price_unit * (256 - cut) >> 8;
}

/* Clouds go on past the view, so a column is worse if it leads only to cells behind cloud. */
static void follow_trend(const search *s, uint32_t row, fs_span span)
{
    const fs_pass_table *table = &s->table;
    const uint8_t *last_seen = s->flight->cloud + (size_t)(row - 1) * table->cols;
    int32_t price = fs_pass_prices(table, s->sight, row, s->left - 1, s->left);
    uint32_t beyond = fs_min(FS_PASS_TREND_ROWS, table->rows - row), start = s->depth + table->min_gap;
    memset(s->trend, 0, table->cols * sizeof *s->trend);
    while (beyond > 0 && (s->sight == FS_PASS_BLIND || table->trend[beyond - 1] == 0)) beyond--;
    for (; beyond > 0; beyond--) {
        fs_span cells = reach(s, start + beyond);
        fs_pass_worths(table, row + beyond - 1, cells, s->gains);
        for (uint32_t col = cells.first; col < cells.end; col++) {
            uint32_t clear = FS_LEVEL_ONE - fs_min(last_seen[col], FS_LEVEL_ONE);
            uint32_t surplus = (uint32_t)larger(s->gains[col] - price, 0);
            s->trend[col] += (int32_t)((surplus * clear >> 8) * table->trend[beyond - 1] >> 8);
        }
        spread(s, s->trend, start + beyond - 1, 1);
    }
    int32_t best = 0;
    for (uint32_t col = span.first; col < span.end; col++) best = larger(best, s->trend[col]);
    for (uint32_t col = span.first; col < span.end; col++) s->trend[col] = best - s->trend[col];
}

/* Writes a line: from the search where it has been, and from the table past the view. */
static void read_line(const search *s, uint32_t depth, uint32_t used, int32_t *values)
{
    fs_span span = reach(s, depth);
    uint32_t row = s->flight->steps + depth;
    size_t bytes = (span.end - span.first) * sizeof *values;
    if (depth < s->depth) {
        memcpy(values + span.first, line(s, depth, used) + span.first, bytes);
    } else if (row >= s->table.rows || used == s->left) {
        memset(values + span.first, 0, bytes);
    } else {
        int32_t rest = fs_pass_prices(&s->table, s->sight, row, 0, s->left - used);
        fs_pass_losses(&s->table, row, span, values);
        for (uint32_t col = span.first; col < span.end; col++) values[col] = larger(rest - values[col] - s->trend[col], 0);
    }
}

/* Writes the value of each column of the row at `depth`, and leaves that of capturing there in `taken`. */
static void weigh_row(const search *s, uint32_t depth, uint32_t used, int32_t *values)
{
    fs_span span = reach(s, depth + 1);
    read_line(s, depth + 1, used, values);
    if (used == s->left) return;
    read_line(s, depth + 1 + s->table.min_gap, used + 1, s->taken);
    spread(s, s->taken, depth + 1, s->table.min_gap);
    for (uint32_t col = span.first; col < span.end; col++) {
        s->taken[col] = s->gains[col] > 0 ? s->taken[col] + s->gains[col] : NEVER;
        values[col] = larger(values[col], s->taken[col]);
    }
}

static fs_pass_sight sight_of(const search *s)
{
    const uint8_t *seen = s->flight->cloud + (size_t)s->flight->steps * s->table.cols;
    for (size_t cell = 0; cell < (size_t)s->depth * s->table.cols; cell++)
        if (seen[cell] != FS_UNKNOWN) return FS_PASS_SEEING;
    return FS_PASS_BLIND;
}

static uint32_t rows_to_wait(const search *s)
{
    uint32_t since = s->flight->steps - s->flight->last_capture_step;
    return s->flight->last_capture_step && since < s->table.min_gap ? s->table.min_gap - since : 0;
}

/* Of equal columns, the nearest wins, which spares the reaction wheels. */
static uint32_t best_column(const search *s, const int32_t *values)
{
    fs_span span = reach(s, 1);
    uint32_t here = s->flight->col, best = here;
    for (uint32_t away = 1; away <= s->table.slew; away++) {
        if (here >= span.first + away && values[here - away] > values[best]) best = here - away;
        if (here + away < span.end && values[here + away] > values[best]) best = here + away;
    }
    return best;
}

fs_step fs_pass_search(const fs_flight *flight)
{
    const fs_policy *policy = flight->policy;
    uint32_t row = flight->steps, cols = policy->cols;
    search s = {.table = fs_pass_table_of(policy), .flight = flight};
    if (flight->captures >= s.table.budget) return (fs_step){row, flight->col, false};
    s.left = s.table.budget - flight->captures;
    s.depth = fs_min(rows_searched(policy), policy->rows - row);
    s.sight = sight_of(&s);
    s.table.price_unit = hastened_price_unit(&s);
    s.gains = (int32_t *)(void *)flight->scratch;
    s.taken = s.gains + cols;
    s.trend = s.taken + cols;
    s.work = s.trend + cols;
    s.lines = s.work + WORK_LINES * cols;
    if (row + s.depth < policy->rows) follow_trend(&s, row + s.depth, reach(&s, s.depth + s.table.min_gap));

    uint32_t wait = rows_to_wait(&s);
    for (uint32_t depth = s.depth; depth-- > wait;) {
        fs_pass_gains(&s.table, flight, row + depth, reach(&s, depth + 1), s.gains);
        for (uint32_t used = 0; used <= fs_min(s.left, depth / (s.table.min_gap + 1)); used++) {
            weigh_row(&s, depth, used, line(&s, depth, used));
            if (depth > 0) spread(&s, line(&s, depth, used), depth, 1);
        }
    }
    int32_t *values = line(&s, 0, 0);
    if (wait > 0) {
        read_line(&s, wait, 0, values);
        spread(&s, values, 1, wait - 1);
    }
    uint32_t col = best_column(&s, values);
    return (fs_step){row, col, wait == 0 && s.taken[col] == values[col]};
}
