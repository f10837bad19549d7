/* The table that a pass flies by. docs/reference/pass-table.md gives its bytes. */
#ifndef FS_PASS_TABLE_H
#define FS_PASS_TABLE_H

#include "orbit.h"

enum {
    FS_PASS_MAX_BUDGET = 1000,
    FS_PASS_MAX_PITCHES = 5,
    FS_PASS_TREND_ROWS = 6,
    FS_PASS_CAMERA_BYTES = 96,
    FS_PASS_MAX_VALUE = 1 << 29 /* of all gains, and of all prices, so that their sum fits in 31 bits */
};

#define FS_PASS_NO_ENERGY_LIMIT_MJ ((int64_t)1 << 62)

/* What the rest of a pass is worth depends on whether the camera is working. */
typedef enum { FS_PASS_SEEING = 0, FS_PASS_BLIND = 1 } fs_pass_sight;

/* Time is in milliseconds on an orbit. Down a map it is in rows, and `step` is 1. */
typedef struct {
    uint32_t rows, cols, budget;
    uint32_t slew, min_gap, start_col;
    uint32_t blend; /* the weight of need that is seen in flight against the map's, as a level */
    uint32_t haste; /* how far cloud in view lowers the prices of captures that are kept for later */
    uint32_t worth_unit, loss_unit;
    uint32_t cloud_shift, loss_shift, price_stride, price_count;
    const uint8_t *trend, *worth, *need, *cloud, *losses, *prices;

    bool on_orbit, may_pitch;
    uint32_t step, end;
    uint32_t lead_rows, aft_rows, slew_rows; /* before row 0; the latest pitch; the longest slew */
    uint32_t pitch_count, target_count;
    uint32_t settle_ms, slew_mw, imaging_mw, capture_kb;
    uint32_t plan_unit_bits; /* a float: what a gain of 1 is worth in the plan, for comparing passes */
    double rate, acceleration, column_angle; /* in radians and milliseconds */
    int64_t energy_mj, floor_mj;
    const uint8_t *rows_ahead, *attitudes, *targets;
    const uint8_t *camera; /* the last section, which only camera/ reads; NULL where there is none */
    fs_orbit orbit;
} fs_pass_table;

/* A named place, with `start_count` start times. */
typedef struct {
    fs_vector point;
    uint32_t number; /* in the plan's list of targets */
    uint32_t first_start, start_step, start_count;
    uint32_t duration; /* 0 for a sweep */
    uint32_t row, col, worth, cloud;
} fs_pass_target;

/* Columns from `first` up to, but not including, `end`. */
typedef struct {
    uint32_t first, end;
} fs_columns;

fs_status fs_pass_check_table(const fs_policy *policy);

/* For a table that passed fs_pass_check_table. */
void fs_pass_open_table(const fs_policy *policy, fs_pass_table *table);

fs_pass_target fs_pass_target_at(const fs_pass_table *table, uint32_t index);

/* False where that column and pitch lie too far off nadir. */
bool fs_pass_attitude_at(const fs_pass_table *table, uint32_t pitch, uint32_t col, fs_attitude *attitude);

/* What a target's capture is worth, by what has been seen or else by the table. */
int32_t fs_pass_target_gain(const fs_pass_target *target, uint32_t seen_cloud);

/* The functions below write `values[col - span.first]` for each column of `span`. */

/* What a capture in `row` is worth, by what has been seen or else by the table. */
void fs_pass_gains(const fs_pass_table *table, const fs_flight *flight, uint32_t row, fs_columns span, int32_t *values);

/* What a capture in `row` is worth by the table, if it is clear. */
void fs_pass_worths(const fs_pass_table *table, uint32_t row, fs_columns span, int32_t *values);

/* How much worse it is to enter `row` from each column than from the best one. */
void fs_pass_losses(const fs_pass_table *table, uint32_t row, fs_columns span, int32_t *values);

/* What the captures after the first `fewer`, up to `captures`, are worth from `row` on. */
int32_t fs_pass_prices(const fs_pass_table *table, fs_pass_sight sight, uint32_t row, uint32_t fewer, uint32_t captures);

#endif
