/* The terminal value of the search: the table's prices and losses, corrected by the clouds last seen. */
#include <string.h>

#include "pass/search.h"

static int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }

static fs_columns whole_span(const fs_search *search) { return fs_search_reach(search, UINT16_MAX); }

/* Replaces each value of `span` by the least within `radius` columns. */
static void spread(const fs_search *search, int32_t *values, fs_columns span, uint32_t radius)
{
    const uint32_t count = span.end - span.first;
    radius = fs_min(radius, count - 1);
    if (radius == 0) return;
    int32_t *restrict work = search->work;
    uint32_t length = count + 2 * radius, covered = 1;
    for (uint32_t i = 0; i < radius; i++) work[i] = work[radius + count + i] = INT32_MAX;
    memcpy(work + radius, values + span.first, count * sizeof *work);
    for (; covered <= radius; covered *= 2) {
        length -= covered;
        for (uint32_t i = 0; i < length; i++) work[i] = smaller(work[i], work[i + covered]);
    }
    for (uint32_t i = 0; i < count; i++) values[span.first + i] = smaller(work[i], work[i + 2 * radius + 1 - covered]);
}

static int32_t hastened(const fs_search *search, int32_t price) { return (int32_t)((int64_t)price * search->haste >> 8); }

int32_t fs_terminal_price(const fs_search *search, uint32_t row)
{
    return hastened(search, fs_pass_prices(&search->table, search->sight, row, search->left - 1, search->left));
}

/* Thick cover tends to go on, and then captures that are kept for later may find no use. */
static uint32_t haste_of(const fs_search *search, const uint8_t *last_seen, fs_columns span)
{
    uint32_t sum = 0;
    for (uint32_t col = span.first; col < span.end; col++) sum += last_seen[col] == FS_UNKNOWN ? 0 : last_seen[col];
    const uint32_t cover = sum / (span.end - span.first);
    return 256 - (search->table.haste * cover * cover >> 16);
}

/* Clouds go on past the view, so a column is worse if it leads only to cells behind cloud. */
static void follow_trend(const fs_search *search, const uint8_t *last_seen, fs_columns span)
{
    const fs_pass_table *table = &search->table;
    const int32_t price = search->price;
    int32_t *restrict trend = search->trend, *restrict worths = search->line;
    for (uint32_t beyond = fs_min(FS_PASS_TREND_ROWS, table->rows - search->edge); beyond-- > 0;) {
        const uint32_t share = table->trend[beyond];
        fs_pass_worths(table, search->edge + beyond, span, worths + span.first);
        for (size_t col = span.first; col < span.end; col++) {
            const uint32_t clear = FS_LEVEL_ONE - fs_min(last_seen[col], FS_LEVEL_ONE);
            const uint32_t surplus = worths[col] > price ? (uint32_t)(worths[col] - price) : 0;
            trend[col] -= (int32_t)((surplus * clear >> 8) * share >> 8);
        }
        spread(search, trend, span, table->slew);
    }
}

void fs_terminal_prepare(fs_search *search)
{
    const fs_pass_table *table = &search->table;
    const fs_columns all = whole_span(search);
    const uint32_t rows = (uint32_t)((int32_t)search->edge - search->row);
    const bool sees = search->sight == FS_PASS_SEEING && search->edge > 0;
    const uint8_t *last_seen = search->flight->cloud + (size_t)(sees ? search->edge - 1 : 0) * table->cols;
    const fs_columns beyond = fs_search_reach(search, rows + table->min_gap + FS_PASS_TREND_ROWS);
    search->haste = sees ? haste_of(search, last_seen, beyond) : 256;
    search->price = fs_terminal_price(search, search->edge);
    search->rests_row = UINT32_MAX;
    memset(search->trend + all.first, 0, (all.end - all.first) * sizeof *search->trend);
    if (!sees || !table->worth || table->trend[0] == 0) return;

    follow_trend(search, last_seen, beyond);
    const fs_columns span = fs_search_reach(search, rows + table->min_gap);
    int32_t best = 0;
    for (uint32_t col = span.first; col < span.end; col++) best = smaller(best, search->trend[col]);
    for (uint32_t col = span.first; col < span.end; col++) search->trend[col] -= best;
}

static void read_row(fs_search *search, uint32_t row, fs_columns span)
{
    const fs_pass_table *table = &search->table;
    const uint32_t most = search->depth * search->spent;
    int32_t rest = fs_pass_prices(table, search->sight, row, 0, search->left - most);
    for (uint32_t used = search->depth + 1; used-- > 0;) {
        search->rests[used] = hastened(search, rest);
        if (used == 0 || !search->spent) continue;
        rest += fs_pass_prices(table, search->sight, row, search->left - used, search->left - used + 1);
        rest = smaller(rest, FS_PASS_MAX_VALUE);
    }
    if (row < table->rows) fs_pass_losses(table, row, span, search->losses + span.first);
    for (uint32_t col = span.first; col < span.end; col++)
        search->losses[col] = row < table->rows ? search->losses[col] + search->trend[col] : 0;
    search->rests_row = row;
}

uint32_t fs_terminal_read(fs_search *search, int32_t row, int32_t free_row)
{
    const uint32_t from = free_row > (int32_t)search->edge ? (uint32_t)free_row : search->edge;
    const fs_columns span = fs_search_reach(search, (uint32_t)((int32_t)from - search->row) + search->table.aft_rows);
    if (from != search->rests_row) read_row(search, from, span);
    search->line_span = span;
    memcpy(search->line + span.first, search->losses + span.first, (span.end - span.first) * sizeof *search->line);
    spread(search, search->line, span, fs_pass_columns_within(&search->table, (uint32_t)((int32_t)from - row)));
    return from;
}
