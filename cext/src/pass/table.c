#include "pass/table.h"

#include "bytes.h"

enum {
    BUDGET_AT = 0,
    SLEW_AT = 2,
    MIN_GAP_AT = 4,
    START_COL_AT = 6,
    WORTH_UNIT_AT = 8,
    PRICE_STRIDE_AT = 10,
    PRICE_COUNT_AT = 12,
    LOSS_UNIT_AT = 14,
    BLEND_AT = 18,
    HASTE_AT = 19,
    CLOUD_SHIFT_AT = 20,
    LOSS_SHIFT_AT = 21,
    TREND_AT = 22,
    COMMON_BYTES = TREND_AT + FS_PASS_TREND_ROWS
};

/* The part that only a pass on an orbit has. */
enum {
    END_AT = 0,
    RATE_AT = 4,
    ACCELERATION_AT = 8,
    SETTLE_AT = 12,
    COLUMN_ANGLE_AT = 16,
    SLEW_POWER_AT = 20,
    IMAGING_POWER_AT = 24,
    CAPTURE_SIZE_AT = 28,
    ENERGY_AT = 32,
    FLOOR_AT = 40,
    LEAD_ROWS_AT = 48,
    SLEW_ROWS_AT = 50,
    TARGET_COUNT_AT = 52,
    MAY_PITCH_AT = 54,
    PITCH_COUNT_AT = 55,
    ROWS_AHEAD_AT = 56,
    PLAN_UNIT_AT = ROWS_AHEAD_AT + 2 * FS_PASS_MAX_PITCHES,
    ORBIT_BYTES = PLAN_UNIT_AT + 4
};

enum {
    ATTITUDE_BYTES = 8,
    TARGET_BYTES = 39,
    MAX_TARGETS = 2000,
    MAX_ORBIT_COLS = 255,
    MAX_MAP_LOOK_AHEAD = 32,
    MAX_SHIFT = 16,
    MAX_WORTH = 1 << 24,
    MAX_LOSS_UNIT = 1 << 21,
    RIGHT_ANGLE_MICRODEG = 90000000,
    PRICE_EXPONENT_BITS = 4
};

static uint32_t blocks(uint32_t cells, uint32_t shift) { return ((cells - 1) >> shift) + 1; }

static size_t plane_bytes(const fs_pass_table *table, uint32_t shift)
{
    return (size_t)blocks(table->rows, shift) * blocks(table->cols, shift);
}

static uint32_t price_rows(const fs_pass_table *table) { return (table->rows - 1) / table->price_stride + 1; }
static uint32_t knot_count(uint32_t end_ms) { return end_ms / FS_ORBIT_KNOT_MS + 2; }
static size_t head_bytes(const fs_policy *policy) { return COMMON_BYTES + (policy->step_us ? ORBIT_BYTES : 0); }

static void read_orbit_head(const uint8_t *at, fs_pass_table *table)
{
    table->end = fs_u32(at + END_AT);
    table->rate = fs_u32(at + RATE_AT) * (FS_MICRODEG / 1e3);
    table->acceleration = fs_u32(at + ACCELERATION_AT) * (FS_MICRODEG / 1e6);
    table->settle_ms = fs_u32(at + SETTLE_AT);
    table->column_angle = fs_u32(at + COLUMN_ANGLE_AT) * FS_MICRODEG;
    table->slew_mw = fs_u32(at + SLEW_POWER_AT);
    table->imaging_mw = fs_u32(at + IMAGING_POWER_AT);
    table->capture_kb = fs_u32(at + CAPTURE_SIZE_AT);
    table->plan_unit_bits = fs_u32(at + PLAN_UNIT_AT);
    table->energy_mj = fs_i64(at + ENERGY_AT);
    table->floor_mj = fs_i64(at + FLOOR_AT);
    table->lead_rows = fs_u16(at + LEAD_ROWS_AT);
    table->slew_rows = fs_u16(at + SLEW_ROWS_AT);
    table->target_count = fs_u16(at + TARGET_COUNT_AT);
    table->may_pitch = at[MAY_PITCH_AT];
    table->pitch_count = at[PITCH_COUNT_AT];
    table->rows_ahead = at + ROWS_AHEAD_AT;
    table->orbit.count = knot_count(table->end);
    for (uint32_t pitch = 0; pitch < fs_min(table->pitch_count, FS_PASS_MAX_PITCHES); pitch++) {
        const int32_t ahead = fs_i16(table->rows_ahead + 2 * pitch);
        if (ahead < 0) table->aft_rows = fs_max(table->aft_rows, (uint32_t)-ahead);
    }
}

static void read_head(const fs_policy *policy, fs_pass_table *table)
{
    const uint8_t *at = policy->table;
    *table = (fs_pass_table){
        .rows = policy->rows,
        .cols = policy->cols,
        .budget = fs_u16(at + BUDGET_AT),
        .slew = fs_u16(at + SLEW_AT),
        .min_gap = fs_u16(at + MIN_GAP_AT),
        .start_col = fs_u16(at + START_COL_AT),
        .worth_unit = fs_u16(at + WORTH_UNIT_AT),
        .price_stride = fs_u16(at + PRICE_STRIDE_AT),
        .price_count = fs_u16(at + PRICE_COUNT_AT),
        .loss_unit = fs_u32(at + LOSS_UNIT_AT),
        .blend = at[BLEND_AT],
        .haste = at[HASTE_AT],
        .cloud_shift = at[CLOUD_SHIFT_AT],
        .loss_shift = at[LOSS_SHIFT_AT],
        .trend = at + TREND_AT,
        .on_orbit = policy->step_us > 0,
        .step = policy->step_us ? policy->step_us / 1000 : 1,
        .end = policy->rows,
        .pitch_count = 1,
    };
    if (table->on_orbit) read_orbit_head(at + COMMON_BYTES, table);
}

/* Points the table at its sections, as far as `size` goes, and returns the size that they need. */
static size_t find_sections(const uint8_t *at, size_t offset, size_t size, fs_pass_table *table)
{
    const size_t cells = table->worth_unit ? plane_bytes(table, 0) : 0;
    const uint8_t **const sections[] = {
        &table->orbit.knots, &table->attitudes, &table->targets, &table->worth,
        &table->need,        &table->cloud,     &table->losses,  &table->prices,
    };
    const size_t sizes[] = {
        (size_t)table->orbit.count * FS_ORBIT_KNOT_BYTES,
        table->on_orbit ? (size_t)table->pitch_count * table->cols * ATTITUDE_BYTES : 0,
        (size_t)table->target_count * TARGET_BYTES,
        cells,
        table->blend ? cells : 0,
        plane_bytes(table, table->cloud_shift),
        plane_bytes(table, table->loss_shift),
        (size_t)2 * price_rows(table) * table->price_count * 2,
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        *sections[i] = sizes[i] && offset <= size ? at + offset : NULL;
        offset += sizes[i];
    }
    table->camera = table->on_orbit && offset + FS_PASS_CAMERA_BYTES == size ? at + offset : NULL;
    return table->camera ? size : offset;
}

void fs_pass_open_table(const fs_policy *policy, fs_pass_table *table)
{
    read_head(policy, table);
    find_sections(policy->table, head_bytes(policy), policy->table_size, table);
}

static bool head_fits(const fs_pass_table *table)
{
    return table->budget > 0 && table->budget <= FS_PASS_MAX_BUDGET && table->price_count <= table->budget &&
           table->price_stride > 0 && table->slew < table->cols && table->start_col < table->cols &&
           table->min_gap < table->rows && table->blend <= FS_LEVEL_ONE && table->cloud_shift <= MAX_SHIFT &&
           table->loss_shift <= MAX_SHIFT && table->loss_unit <= MAX_LOSS_UNIT &&
           (uint64_t)table->budget * table->worth_unit * 256 <= FS_PASS_MAX_VALUE;
}

static bool orbit_head_fits(const fs_pass_table *table)
{
    return table->step > 0 && table->end > 0 && table->end <= FS_ORBIT_MAX_MS &&
           (uint64_t)(table->lead_rows + table->rows) * table->step <= table->end &&
           table->end / table->step <= 3 * UINT16_MAX && table->rate > 0 && table->acceleration > 0 &&
           table->column_angle > 0 && table->settle_ms <= FS_ORBIT_MAX_MS && table->cols <= MAX_ORBIT_COLS &&
           table->pitch_count > 0 && table->pitch_count <= FS_PASS_MAX_PITCHES && table->target_count <= MAX_TARGETS &&
           table->min_gap == 0 && table->energy_mj >= 0 && table->energy_mj <= FS_PASS_NO_ENERGY_LIMIT_MJ &&
           table->floor_mj >= 0 && table->floor_mj <= FS_PASS_NO_ENERGY_LIMIT_MJ;
}

static bool targets_fit(const fs_pass_table *table)
{
    uint32_t row = 0;
    for (uint32_t index = 0; index < table->target_count; index++) {
        const fs_pass_target target = fs_pass_target_at(table, index);
        if (target.row < row || target.row >= table->rows || target.col >= table->cols || target.start_count == 0 ||
            target.start_step == 0 || target.number > INT32_MAX || target.worth > MAX_WORTH ||
            (uint64_t)target.worth * table->budget > FS_PASS_MAX_VALUE)
            return false;
        const uint64_t last_start = target.first_start + (uint64_t)target.start_step * (target.start_count - 1);
        if (last_start + (target.duration ? target.duration : table->step) > table->end) return false;
        row = target.row;
    }
    return true;
}

fs_status fs_pass_check_table(const fs_policy *policy)
{
    if (policy->table_size < head_bytes(policy)) return FS_MALFORMED;
    fs_pass_table table;
    read_head(policy, &table);
    const bool fits = head_fits(&table) && (table.on_orbit ? orbit_head_fits(&table) : policy->look_ahead <= MAX_MAP_LOOK_AHEAD) &&
                      find_sections(policy->table, head_bytes(policy), policy->table_size, &table) == policy->table_size &&
                      targets_fit(&table);
    return fits ? FS_OK : FS_MALFORMED;
}

fs_pass_target fs_pass_target_at(const fs_pass_table *table, uint32_t index)
{
    const uint8_t *at = table->targets + (size_t)index * TARGET_BYTES;
    return (fs_pass_target){
        .point = fs_point_at(at),
        .number = fs_u32(at + 12),
        .first_start = fs_u32(at + 16),
        .start_step = fs_u32(at + 20),
        .duration = fs_u32(at + 24),
        .worth = fs_u32(at + 28),
        .start_count = fs_u16(at + 32),
        .row = fs_u16(at + 34),
        .col = fs_u16(at + 36),
        .cloud = at[38],
    };
}

static bool is_acute(int32_t microdeg) { return microdeg > -RIGHT_ANGLE_MICRODEG && microdeg < RIGHT_ANGLE_MICRODEG; }

bool fs_pass_attitude_at(const fs_pass_table *table, uint32_t pitch, uint32_t col, fs_attitude *attitude)
{
    const uint8_t *at = table->attitudes + ((size_t)pitch * table->cols + col) * ATTITUDE_BYTES;
    *attitude = (fs_attitude){fs_i32(at), fs_i32(at + 4)};
    return is_acute(attitude->roll_microdeg) && is_acute(attitude->pitch_microdeg);
}

static uint32_t clear_level(uint32_t seen, uint32_t expected)
{
    return FS_LEVEL_ONE - (seen == FS_UNKNOWN ? fs_min(expected, FS_LEVEL_ONE) : seen);
}

/* It rounds up, so that nothing of any worth is passed over. */
static uint32_t part_of(uint32_t worth, uint32_t level) { return (worth * level + 255) >> 8; }

int32_t fs_pass_target_gain(const fs_pass_target *target, uint32_t seen_cloud)
{
    return (int32_t)part_of(target->worth, clear_level(seen_cloud, target->cloud));
}

/* Worths are stored as square roots, so that one byte spans a village and a city. */
static uint32_t worth_of(uint32_t code, uint32_t unit) { return (code * code * unit + 255) >> 8; }

void fs_pass_gains(const fs_pass_table *table, const fs_flight *flight, uint32_t row, fs_columns span, int32_t *values)
{
    const uint32_t count = span.end - span.first, shift = table->cloud_shift, unit = table->worth_unit;
    const size_t first = (size_t)row * table->cols + span.first;
    const uint8_t *expected = table->cloud + (size_t)(row >> shift) * blocks(table->cols, shift);
    const uint8_t *codes = table->worth + first, *seen = flight->cloud + first;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t clear = clear_level(seen[i], expected[(span.first + i) >> shift]);
        uint32_t gain = part_of(worth_of(codes[i], unit), clear);
        if (table->need) {
            /* Need read through cloud says little, so it counts only as far as the cell is clear. */
            const uint32_t whole = FS_LEVEL_ONE * FS_LEVEL_ONE, seen_need = flight->need[first + i];
            const uint32_t fresh = seen_need == FS_UNKNOWN ? 0 : table->blend * clear;
            gain = part_of(gain, (fresh * seen_need + (whole - fresh) * table->need[first + i] + whole / 2) / whole);
        }
        values[i] = (int32_t)gain;
    }
}

void fs_pass_worths(const fs_pass_table *table, uint32_t row, fs_columns span, int32_t *values)
{
    const uint32_t count = span.end - span.first, unit = table->worth_unit;
    const size_t first = (size_t)row * table->cols + span.first;
    const uint8_t *codes = table->worth + first;
    for (uint32_t i = 0; i < count; i++) values[i] = (int32_t)part_of(worth_of(codes[i], unit), FS_LEVEL_ONE);
    for (uint32_t i = 0; table->need && i < count; i++) values[i] = (int32_t)part_of((uint32_t)values[i], table->need[first + i]);
}

void fs_pass_losses(const fs_pass_table *table, uint32_t row, fs_columns span, int32_t *values)
{
    const uint32_t shift = table->loss_shift;
    const uint8_t *codes = table->losses + (size_t)(row >> shift) * blocks(table->cols, shift);
    for (uint32_t col = span.first; col < span.end; col++) {
        const uint32_t code = codes[col >> shift];
        values[col - span.first] = (int32_t)((uint64_t)(code * code) * table->loss_unit >> 8);
    }
}

static uint64_t stored_prices(const fs_pass_table *table, fs_pass_sight sight, uint32_t line, uint32_t fewer, uint32_t captures)
{
    if (line >= price_rows(table)) return 0;
    const uint8_t *codes = table->prices + 2 * ((size_t)sight * price_rows(table) + line) * table->price_count;
    uint64_t sum = 0;
    for (uint32_t capture = fewer; capture < captures; capture++) {
        const uint32_t code = fs_u16(codes + 2 * capture);
        sum += code >> PRICE_EXPONENT_BITS << (code & ((1 << PRICE_EXPONENT_BITS) - 1));
    }
    return sum;
}

int32_t fs_pass_prices(const fs_pass_table *table, fs_pass_sight sight, uint32_t row, uint32_t fewer, uint32_t captures)
{
    captures = fs_min(captures, table->price_count);
    if (row >= table->rows || fewer >= captures) return 0;
    const uint32_t line = row / table->price_stride, past = row % table->price_stride;
    uint64_t sum = stored_prices(table, sight, line, fewer, captures);
    if (past) {
        const uint32_t span = fs_min(table->price_stride, table->rows - (row - past)), share = (past << 8) / span;
        sum = (sum * (256 - share) + stored_prices(table, sight, line + 1, fewer, captures) * share) >> 8;
    }
    return sum < FS_PASS_MAX_VALUE ? (int32_t)sum : FS_PASS_MAX_VALUE;
}
