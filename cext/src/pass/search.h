/* The receding-horizon search of a pass. docs/reference/pass-table.md describes it. */
#ifndef FS_PASS_SEARCH_H
#define FS_PASS_SEARCH_H

#include "bytes.h"
#include "pass/motion.h"

enum {
    FS_SEARCH_MAX_CELLS = 16384,
    FS_SEARCH_MAX_OPPORTUNITIES = 384,
    FS_SEARCH_MAX_VALUES = 12288, /* opportunities times the numbers of captures that are told apart */
    FS_SEARCH_MAX_RADIUS = 1024   /* columns to either side */
};

typedef struct {
    fs_pass_table table;
    const fs_flight *flight;
    fs_frame_cache *frames;
    fs_opportunity since, now; /* the attitude as the last capture left it, and as it is */
    int32_t row;               /* below the satellite */
    uint32_t first_row, end_row; /* the rows that are searched */
    uint32_t edge;               /* the row from which the table takes over */
    uint32_t radius;             /* the most columns that are searched to either side */
    uint32_t left;               /* captures */
    uint32_t depth;              /* how many numbers of captures are told apart */
    uint32_t spent;              /* what a capture adds to that number: 0 where the budget cannot bind */
    fs_pass_sight sight;
    uint32_t haste; /* the share of each price that counts, in 256ths */
    int32_t price;  /* of one capture at the edge */
    uint32_t count, capacity;
    fs_opportunity *opportunities; /* by rank */
    int32_t *values;               /* of each opportunity, after each number of captures */
    int32_t *gains, *keys;         /* of each searched cell: what its capture gains, and its claim to be shortlisted */
    int32_t *rests;                /* what the table promises for the rest of the pass, after each number of captures */
    int32_t *losses, *trend;       /* how much less it promises from each column, and the part of that due to cloud in view */
    int32_t *line, *work;          /* room for a value a column */
    uint32_t rests_row; /* the row that `rests` and `losses` are for */
    fs_columns line_span;  /* the columns of `line` that are set */
} fs_search;

/* What to head for. */
typedef struct {
    const fs_opportunity *capture; /* NULL where the table promises more */
    uint32_t row, col;             /* of that capture, or the best place from which to go on by the table */
} fs_goal;

static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static inline uint32_t row_within(const fs_pass_table *table, int32_t row) { return fs_min((uint32_t)larger(row, 0), table->rows); }

/* The columns that can be reached in so many rows. */
static inline fs_columns fs_search_reach(const fs_search *search, uint32_t rows)
{
    const uint32_t col = search->flight->col, radius = fs_min(fs_pass_columns_within(&search->table, rows), search->radius);
    return (fs_columns){col - fs_min(col, radius), fs_min(col + radius + 1, search->table.cols)};
}

size_t fs_search_bytes(const fs_policy *policy);

/* Uses the flight's scratch memory, into which the goal points. */
void fs_search_open(fs_search *search, const fs_flight *flight);
fs_goal fs_search_goal(fs_search *search);

/* Whether the flight, having waited as `from`, can still slew in time, and has the energy. */
bool fs_search_can_start(const fs_search *search, const fs_opportunity *from, const fs_opportunity *one);

/* shortlist.c: fills `opportunities` with the most promising of those in the searched rows. */
void fs_search_shortlist(fs_search *search);

/* terminal.c: what the table says of the pass beyond the search. */

/* Sets `haste`, `price` and `trend`. */
void fs_terminal_prepare(fs_search *search);

/* What the last of the captures left is worth from `row` on. It needs `haste`. */
int32_t fs_terminal_price(const fs_search *search, uint32_t row);

/* For a flight that is busy until `row` and may capture again from `free_row`, sets `rests[captures used]`, and
 * `line[col]` to the least loss that it can reach from each column. Returns the row at which the table is read. */
uint32_t fs_terminal_read(fs_search *search, int32_t row, int32_t free_row);

#endif
