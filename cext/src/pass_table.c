/* Reads the pass table. */
#include "bytes.h"
#include "pass.h"

enum {
    BUDGET_AT = 0,
    SLEW_AT = 2,
    MIN_GAP_AT = 4,
    START_COL_AT = 6,
    PRICE_UNIT_AT = 8,
    LOSS_UNIT_AT = 10,
    BLEND_AT = 12,
    WEIGHTED_AT = 13,
    CLOUD_SHIFT_AT = 14,
    HASTE_AT = 15,
    TREND_AT = 16,
    PLANES_AT = TREND_AT + FS_PASS_TREND_ROWS,

    MAX_CLOUD_SHIFT = 16,
    FULL_WEIGHT = 255,
    WORTH_SHIFT = 12,
    LOSS_SHIFT = 8
};

static uint32_t blocks(uint32_t cells, uint32_t shift) { return ((cells - 1) >> shift) + 1; }

/* Weights, losses and prices are stored as square roots, which keeps small ones apart. */
static int32_t squared(uint32_t code, uint32_t unit, uint32_t shift) { return (int32_t)(code * code * unit >> shift); }

fs_status fs_pass_check_table(const fs_policy *policy)
{
    const uint8_t *at = policy->table;
    if (policy->table_size < PLANES_AT) return FS_MALFORMED;
    uint32_t budget = fs_u16(at + BUDGET_AT), shift = at[CLOUD_SHIFT_AT];
    if (budget == 0 || budget > FS_PASS_MAX_BUDGET || policy->look_ahead > FS_PASS_MAX_LOOK_AHEAD ||
        fs_u16(at + SLEW_AT) >= policy->cols || fs_u16(at + START_COL_AT) >= policy->cols ||
        fs_u16(at + MIN_GAP_AT) >= policy->rows || at[BLEND_AT] > FS_LEVEL_ONE || at[WEIGHTED_AT] > 1 ||
        shift > MAX_CLOUD_SHIFT)
        return FS_MALFORMED;
    size_t cells = (size_t)policy->rows * policy->cols;
    size_t cloud_bytes = (size_t)blocks(policy->rows, shift) * blocks(policy->cols, shift);
    size_t price_bytes = 2 * (size_t)policy->rows * budget;
    if (policy->table_size != PLANES_AT + (2u + at[WEIGHTED_AT]) * cells + cloud_bytes + price_bytes)
        return FS_MALFORMED;
    return FS_OK;
}

fs_pass_table fs_pass_table_of(const fs_policy *policy)
{
    const uint8_t *at = policy->table;
    size_t cells = (size_t)policy->rows * policy->cols;
    fs_pass_table table = {
        .rows = policy->rows,
        .cols = policy->cols,
        .budget = fs_u16(at + BUDGET_AT),
        .slew = fs_u16(at + SLEW_AT),
        .min_gap = fs_u16(at + MIN_GAP_AT),
        .start_col = fs_u16(at + START_COL_AT),
        .blend = at[BLEND_AT],
        .haste = at[HASTE_AT],
        .price_unit = fs_u16(at + PRICE_UNIT_AT),
        .loss_unit = fs_u16(at + LOSS_UNIT_AT),
        .cloud_shift = at[CLOUD_SHIFT_AT],
        .cloud_cols = blocks(policy->cols, at[CLOUD_SHIFT_AT]),
        .trend = at + TREND_AT,
        .need = at + PLANES_AT,
        .weight = at[WEIGHTED_AT] ? at + PLANES_AT + cells : NULL,
        .loss = at + PLANES_AT + (1u + at[WEIGHTED_AT]) * cells,
    };
    table.prices = table.loss + cells;
    table.cloud = table.prices + 2 * (size_t)table.rows * table.budget;
    return table;
}

static int32_t worth(const fs_pass_table *table, size_t cell, uint32_t need, uint32_t clear)
{
    if (need == FS_UNKNOWN) return 0;
    return squared(table->weight ? table->weight[cell] : FULL_WEIGHT, need * clear, WORTH_SHIFT);
}

void fs_pass_gains(const fs_pass_table *table, const fs_flight *flight, uint32_t row, fs_span span,
                   int32_t *values)
{
    const uint8_t *expected = table->cloud + (size_t)(row >> table->cloud_shift) * table->cloud_cols;
    for (uint32_t col = span.first; col < span.end; col++) {
        size_t cell = (size_t)row * table->cols + col;
        uint32_t cloud = flight->cloud[cell], need = table->need[cell];
        if (cloud == FS_UNKNOWN) cloud = fs_min(expected[col >> table->cloud_shift], FS_LEVEL_ONE);
        uint32_t clear = FS_LEVEL_ONE - cloud;
        if (table->blend && need != FS_UNKNOWN && flight->need[cell] != FS_UNKNOWN) {
            /* Need read through cloud says little, so it counts only as far as the cell is clear. */
            const uint32_t whole = FS_LEVEL_ONE * FS_LEVEL_ONE;
            uint32_t fresh = table->blend * clear;
            need = (fresh * flight->need[cell] + (whole - fresh) * need + whole / 2) / whole;
        }
        values[col] = worth(table, cell, need, clear);
    }
}

void fs_pass_worths(const fs_pass_table *table, uint32_t row, fs_span span, int32_t *values)
{
    size_t start = (size_t)row * table->cols;
    for (uint32_t col = span.first; col < span.end; col++)
        values[col] = worth(table, start + col, table->need[start + col], FS_LEVEL_ONE);
}

void fs_pass_losses(const fs_pass_table *table, uint32_t row, fs_span span, int32_t *values)
{
    const uint8_t *codes = table->loss + (size_t)row * table->cols;
    for (uint32_t col = span.first; col < span.end; col++)
        values[col] = squared(codes[col], table->loss_unit, LOSS_SHIFT);
}

int32_t fs_pass_prices(const fs_pass_table *table, fs_pass_sight sight, uint32_t row, uint32_t fewer,
                       uint32_t captures)
{
    const uint8_t *codes = table->prices + ((size_t)sight * table->rows + row) * table->budget;
    int32_t sum = 0;
    for (uint32_t capture = fewer; capture < captures; capture++)
        sum += squared(codes[capture], table->price_unit, WORTH_SHIFT);
    return sum;
}
