/* The pass mission: its table, and the search over the view. docs/pass-table.md gives the bytes. */
#ifndef FS_PASS_H
#define FS_PASS_H

#include "foodsat.h"

/* With these limits, no sum of worths, prices and losses leaves 31 bits. */
enum { FS_PASS_MAX_BUDGET = 1000, FS_PASS_MAX_LOOK_AHEAD = 32, FS_PASS_TREND_ROWS = 6 };

/* What the rest of a pass is worth depends on whether the camera is working. */
typedef enum { FS_PASS_SEEING = 0, FS_PASS_BLIND = 1 } fs_pass_sight;

typedef struct {
    uint32_t rows, cols;
    uint32_t budget, slew, min_gap, start_col;
    uint32_t blend, haste;
    uint32_t price_unit, loss_unit;
    uint32_t cloud_shift, cloud_cols;
    const uint8_t *trend, *need, *weight, *cloud, *loss, *prices;
} fs_pass_table;

/* Columns from `first` up to, but not with, `end`. */
typedef struct {
    uint32_t first, end;
} fs_span;

fs_status fs_pass_check_table(const fs_policy *policy);

/* For a table that passed fs_pass_check_table. */
fs_pass_table fs_pass_table_of(const fs_policy *policy);

/* The functions below write `values[col]` for each column of `span`. */

/* What a capture in `row` is worth, by what has been seen or else by the table. */
void fs_pass_gains(const fs_pass_table *table, const fs_flight *flight, uint32_t row, fs_span span,
                   int32_t *values);

/* What a capture in `row` is worth by the table, if it is clear. */
void fs_pass_worths(const fs_pass_table *table, uint32_t row, fs_span span, int32_t *values);

/* How much worse it is to enter `row` from each column than from the best one. */
void fs_pass_losses(const fs_pass_table *table, uint32_t row, fs_span span, int32_t *values);

/* What the captures after the first `fewer`, up to `captures`, are worth from `row` on. */
int32_t fs_pass_prices(const fs_pass_table *table, fs_pass_sight sight, uint32_t row, uint32_t fewer,
                       uint32_t captures);

size_t fs_pass_search_bytes(const fs_policy *policy);

/* Chooses the column of row `flight->steps`, and whether to capture there. */
fs_step fs_pass_search(const fs_flight *flight);

#endif
