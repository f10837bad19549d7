/* libfoodsat is the onboard library of foodsat. It cuts a frame into tiles, scores them with an int8 network, and
 * decides where to look next.
 *
 * The library is C99, and this header also serves C++. It never allocates memory, has no global state and never
 * recurses. From the C library it calls only `memcpy`, `memset` and `memcmp`, and on ARM Linux `getauxval`.
 *
 * These rules hold for every function:
 * - The caller owns all memory. An arena is working memory that is needed only during one call.
 * - No buffer needs any alignment, though a model scores fastest if its bytes start on a multiple of 64.
 * - A function that returns anything but FS_OK has changed none of its outputs, unless its contract says otherwise.
 * - A model, policy or flight that is all zeros is absent, and a call that needs it returns FS_NOT_READY.
 * - Loaded models and policies are read-only, so threads may share them. An arena or a flight belongs to one thread
 *   at a time.
 * - You may read the fields of a struct that the library has filled in, but must not change them.
 * - Grids are indexed by row and then by column, and are stored row by row. */
#ifndef FOODSAT_H
#define FOODSAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* ---- Levels and statuses ---------------------------------------------------------------------- */

/* Cloud and need (the predicted prevalence of stunting) are given as levels. A level is a byte in which 0 to
 * FS_LEVEL_ONE stands for 0 to 1, and FS_UNKNOWN means that there is no data. */
#define FS_LEVEL_ONE 254
#define FS_UNKNOWN 255

/* Most functions return a status. */
typedef enum {
    FS_OK = 0,
    FS_WRONG_KIND,    /* the file is of another kind */
    FS_CUT,           /* the file is shorter or longer than its header says */
    FS_CORRUPT,       /* the file's CRC-32 is wrong */
    FS_NEWER,         /* the file's format version is newer than this library */
    FS_MALFORMED,     /* a size, offset or value is out of range */
    FS_MISMATCH,      /* the file was made for another model or policy */
    FS_SELFTEST,      /* the model's test frame gave other scores than on the ground */
    FS_NO_MEMORY,     /* the caller's buffer is too small */
    FS_BAD_FRAME,     /* the frame or rectangle has the wrong size */
    FS_NO_KERNEL,     /* this CPU or build lacks that kernel */
    FS_FLIGHT_OVER,   /* the flight has no step left */
    FS_OUT_OF_WINDOW, /* the time lies outside the policy's pass */
    FS_NOT_READY,     /* something that the call needs has not been loaded, started or validated */
    FS_OLDER          /* the pass is in an old format, and `foodsat upgrade` must plan it again */
} fs_status;

/* Returns a constant text that describes the status, for a log. */
const char *fs_status_text(fs_status status);

/* ---- Models ----------------------------------------------------------------------------------- */

/* The limits of a model file bound the time and the memory that any accepted file can require. */
#define FS_MAX_TILE_PX 128
#define FS_MAX_BANDS 64
#define FS_MAX_LAYERS 256
#define FS_MAX_BUFFERS 8 /* intermediate results that a network keeps at one time */
#define FS_MAX_CHANNELS 16384
#define FS_MAX_ACTIVATIONS 1048576 /* values between two layers, for one tile */
#define FS_MAX_TILE_WORK 268435456 /* multiply-adds of one tile, and of the whole self-test */
#define FS_MAX_TEST_TILES 32
#define FS_MAX_TILES_PER_CELL 256 /* along one side of a cell */

/* A kernel is the inference code for one instruction set. All kernels give the same scores. Among those that a CPU
 * supports, a later one in this list is faster. */
typedef enum {
    FS_KERNEL_PLAIN = 0,
    FS_KERNEL_AVX2,
    FS_KERNEL_AVX512_VNNI,
    FS_KERNEL_NEON32,
    FS_KERNEL_NEON64,
    FS_KERNEL_NEON_DOT,
    FS_KERNEL_COUNT
} fs_kernel;

/* Returns the kernel's name, such as "neon64". */
const char *fs_kernel_name(fs_kernel kernel);

/* Tells whether both this build and this CPU support the kernel. */
bool fs_kernel_available(fs_kernel kernel);

/* This says which of a network's outputs are cloud and need. Each of the two arrays converts an int8 score to a level.
 * It has 256 entries and is indexed by the score plus 128, or is NULL if the network lacks that output. */
typedef struct {
    uint32_t count; /* outputs for each tile */
    uint32_t cloud_index, need_index;
    const uint8_t *cloud_levels, *need_levels;
} fs_outputs;

/* A model is a loaded network: the need network in `model.bin`, or the cloud detector in `cloud.bin`. It scores one
 * square tile of pixels at a time. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t id; /* the CRC-32 of the .tflite file that it was packed from */
    uint32_t tile_px, bands;
    uint32_t pixel_size_mm; /* the ground sample distance; 0 if it is not stated */
    fs_outputs outputs;
    size_t arena_bytes; /* the arena that fs_model_scores needs, for a frame of any size */
    fs_kernel kernel;
    uint32_t tile_work; /* multiply-adds of one tile, counting the file's padded channels */
    uint32_t quad_units, batch_unit_bytes, buffer_at[FS_MAX_BUFFERS]; /* private to the engine */
} fs_model;

/* A frame has 8-bit pixels with interleaved bands, at the pixel size and stretch that the model was trained on. */
typedef struct {
    const uint8_t *pixels;
    uint32_t height_px, width_px;
    size_t row_stride_bytes;
    const uint8_t *valid; /* one byte for each pixel, 0 for no data; NULL if all pixels are valid */
    size_t valid_stride_bytes;
} fs_frame;

/* Checks a model file of `size` bytes, fills in `model`, and selects the fastest kernel. The bytes are not copied, so
 * they must outlive the model. */
fs_status fs_model_load(fs_model *model, const uint8_t *bytes, size_t size);

/* Selects another kernel. Returns FS_NO_KERNEL if that kernel is not available. */
fs_status fs_model_use_kernel(fs_model *model, fs_kernel kernel);

/* Checks the file's CRC, scores the test frame that the file contains, and compares the scores with those computed on
 * the ground. `arena` must hold `model->arena_bytes`. */
fs_status fs_model_selftest(const fs_model *model, void *arena, size_t arena_bytes);

/* Scores every tile of a frame, and writes `[height_px / tile_px][width_px / tile_px][outputs.count]` scores. Tiles
 * start at the top left, and pixels that do not fill a tile are left out. `arena` must hold `model->arena_bytes`.
 * The mask `frame->valid` is ignored here; fs_tiles_valid reads it.
 *
 * To split a frame over threads, give each thread some whole rows of tiles and an arena of its own. */
fs_status fs_model_scores(const fs_model *model, const fs_frame *frame, int8_t *scores,
                          size_t scores_bytes, void *arena, size_t arena_bytes);

/* Writes one byte for each tile of the frame: 1 if all of its pixels are valid, and 0 otherwise. */
void fs_tiles_valid(const fs_frame *frame, uint32_t tile_px, uint8_t *tile_valid);

/* Averages the scores of tiles into levels for cells of k×k tiles, where k is `tiles_per_cell`. It writes
 * `[tile_rows / k][tile_cols / k]` levels to each of `cloud` and `need`. `tile_valid` may be NULL.
 *
 * A cell's cloud is the mean over its valid tiles. Its need is their mean, weighted by how clear each tile is. A level
 * is FS_UNKNOWN if the cell has no valid tile or the network lacks that output. Need is also unknown under full
 * cloud. */
fs_status fs_reduce_cells(const fs_outputs *outputs, const int8_t *scores, const uint8_t *tile_valid,
                          uint32_t tile_rows, uint32_t tile_cols, uint32_t tiles_per_cell,
                          uint8_t *cloud, uint8_t *need);

/* ---- Policies --------------------------------------------------------------------------------- */

/* A route moves from cell to cell of a grid until it reaches a goal. A pass goes down the rows of its grid and chooses
 * which cells to capture. A pass on an orbit has times and attitudes, whereas a pass down a map has no clock. */
typedef enum { FS_MISSION_ROUTE = 1, FS_MISSION_PASS = 2 } fs_mission;

/* A rectangle of cells is given by its first row and column, and its size. */
typedef struct {
    uint32_t row, col, rows, cols;
} fs_rect;

/* This describes the raw frames of the look-ahead camera. The camera's optics, mounting and radiometry are in the
 * policy file too, and the library applies them. */
typedef struct {
    uint32_t width_px, height_px;
    uint32_t bits;      /* of each band */
    uint32_t period_ms; /* the time between frames that the plan assumed */
    bool blue_first;    /* the bands are BGR rather than RGB */
} fs_camera;

/* A policy is the loaded plan for one route or one pass. On an orbit, each cell of its grid is a footprint, which is
 * the ground that one capture covers. The rows follow the ground track. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint32_t id;       /* the file's CRC-32 */
    uint32_t model_id; /* the model that it was made for; 0 accepts any model */
    fs_mission mission;
    uint32_t rows, cols, tiles_per_cell, look_ahead; /* the look-ahead is in cells */
    uint32_t max_steps;    /* no flight takes more steps */
    uint32_t max_captures; /* the most that a pass may capture; 0 for a route */
    int64_t max_energy_mj; /* the most that a pass may spend on slews and captures; 2^62 for no limit */
    uint32_t targets;      /* the number of named targets that a pass on an orbit has beside its grid */
    int64_t start_unix_ms; /* when a pass on an orbit starts, which leaves time to slew before row 0 */
    int64_t end_unix_ms;   /* when its last possible capture ends */
    uint32_t step_us;      /* the time from one row to the next; 0 unless the pass is on an orbit */
    const char *satellite; /* the satellite's name, which may be empty */
    fs_camera camera;      /* all zeros if the policy takes no raw frames */
    size_t flight_bytes;   /* the memory that fs_flight_start needs */
    size_t saved_bytes;    /* the size of what fs_flight_save writes */
    uint32_t knot_rows, knot_cols; /* tie points that georeference a map's grid; 0 if there are none */
    const uint8_t *knots;
    const uint8_t *table; /* the route table or the pass table */
    size_t table_size;
} fs_policy;

/* A place is a point on the ground, with the time and the roll at which a pass on an orbit looks at it. */
typedef struct {
    int32_t latitude_microdeg, longitude_microdeg;
    int32_t roll_microdeg; /* positive to the right of the ground track; 0 without an orbit */
    int64_t unix_ms;       /* 0 without an orbit */
} fs_place;

/* Checks a policy file of `size` bytes, and fills in `policy`. The bytes are not copied, so they must outlive the
 * policy. */
fs_status fs_policy_load(fs_policy *policy, const uint8_t *bytes, size_t size);

/* Returns FS_MISMATCH if the policy was made for another model. */
fs_status fs_policy_check_model(const fs_policy *policy, uint32_t model_id);

/* Returns FS_OUT_OF_WINDOW unless the policy may be started at that time. A pass on an orbit may be started from
 * FS_WINDOW_LEAD_MS before its start until its end. Any other policy may be started at any time. */
#define FS_WINDOW_LEAD_MS 600000
fs_status fs_policy_check_time(const fs_policy *policy, int64_t unix_ms);

/* Finds the place of a cell's centre. Returns false if the cell lies outside the grid, or if the grid is not
 * georeferenced. */
bool fs_policy_place(const fs_policy *policy, uint32_t row, uint32_t col, fs_place *place);

/* A target is a named place that a pass on an orbit may capture. The spacecraft tracks a target that has a duration.
 * It sweeps any other, which means that it holds its attitude in the orbit frame while the footprint passes. */
typedef struct {
    uint32_t number;      /* its position in the plan's list of targets, from 0 */
    uint32_t row;         /* it comes into view with this row of the grid */
    uint32_t duration_ms; /* how long it is tracked; 0 if it is swept */
    int32_t latitude_microdeg, longitude_microdeg;
} fs_target;

/* Reads one of the policy's targets. Returns false unless `index` is below `policy->targets`. */
bool fs_policy_target(const fs_policy *policy, uint32_t index, fs_target *target);

/* ---- Flights ---------------------------------------------------------------------------------- */

/* A step is one decision: the cell that the flight moves to, and whether to capture it.
 *
 * On an orbit, a step that captures commits the spacecraft to slew at `decided_unix_ms`, to settle, and to expose from
 * `start_unix_ms` to `end_unix_ms`. The exposure starts at the given attitude, and holds it unless the target is
 * tracked. The next step is due when the exposure ends. A step that does not capture holds the attitude until the next
 * row. Without an orbit, the times and angles are 0. */
typedef struct {
    uint32_t row, col;
    bool capture;
    int32_t target;                        /* an index for fs_policy_target, or -1 for a cell of the grid */
    int32_t roll_microdeg, pitch_microdeg; /* roll is positive to the right, and pitch is positive forward */
    int64_t decided_unix_ms, start_unix_ms, end_unix_ms;
} fs_step;

/* As a margin, the library plans every slew as if its angle were this much larger. */
#define FS_SLEW_MARGIN_MICRODEG 8000

/* This holds the captures and the energy that a pass has left and, on an orbit, its time and attitude. Times count
 * from `policy->start_unix_ms`. */
typedef struct {
    uint32_t now_ms;                       /* when the next step is due */
    uint32_t rest_ms;                      /* since when the attitude has been held */
    int32_t roll_microdeg, pitch_microdeg; /* the attitude once the latest capture is over */
    uint32_t captures_left;
    uint32_t rank, rank_before, search_ms, failed_step; /* private to the search */
    int64_t energy_mj;                                  /* what is left for slews and captures */
} fs_pass_state;

/* This says whether a frame could be used. Nothing is observed from a frame that is not usable. */
typedef enum {
    FS_FRAME_USABLE = 0,
    FS_FRAME_BLACK,
    FS_FRAME_SATURATED,
    FS_FRAME_FROZEN,  /* it repeats the pixels of the last usable frame, at another time or for other cells */
    FS_FRAME_UNTIMELY /* it is a raw frame whose time lies outside the pass */
} fs_frame_state;

/* Returns one word for the state, for a log. */
const char *fs_frame_state_text(fs_frame_state state);

/* A flight is one execution of a policy. It holds the position, the allowances left, and all that has been seen. */
typedef struct {
    const fs_policy *policy;
    uint32_t row, col;
    uint32_t steps, captures;
    uint32_t last_capture_step; /* the value of `steps` just after the latest capture; 0 before any */
    bool done;                  /* no step is left */
    fs_pass_state state;
    uint8_t *cloud, *need; /* the latest level seen in each cell of the grid, and then at each target */
    uint8_t *marks;        /* private, as is `scratch` */
    uint8_t *scratch;
    fs_frame_state frame_state;        /* the state of the latest frame */
    uint32_t frame_hash, frame_moment; /* private; they detect a frozen camera */
} fs_flight;

/* Starts a flight. `memory` must hold `policy->flight_bytes`, and both it and `policy` must outlive the flight. Until
 * fs_flight_sync is called, a pass on an orbit assumes that it is at nadir, at its start time, with its full
 * allowances of captures and energy. */
fs_status fs_flight_start(fs_flight *flight, const fs_policy *policy, void *memory, size_t memory_bytes);

/* This is the spacecraft's actual state. Only the time is required, and the flags say which other fields are set. */
typedef struct {
    int64_t unix_ms;
    bool has_attitude, has_storage, has_charge;
    int32_t roll_microdeg, pitch_microdeg; /* the attitude, at rest in the orbit frame */
    uint32_t free_kb, charge_mwh;          /* the free storage and the battery's state of charge */
} fs_spacecraft_state;

/* Tells a pass on an orbit the spacecraft's actual state. Other flights ignore the call. Call it after starting or
 * resuming a flight, and before any step that may be late.
 *
 * The flight's clock never goes back, and its allowances never grow. A time after the end of the pass finishes the
 * flight. A time more than FS_WINDOW_LEAD_MS before its start returns FS_OUT_OF_WINDOW. */
fs_status fs_flight_sync(fs_flight *flight, const fs_spacecraft_state *actual);

/* Returns the view, which is the rectangle of cells within the look-ahead now. The view may be empty. */
fs_rect fs_flight_view(const fs_flight *flight);

/* Gives the flight `[cells.rows][cells.cols]` levels of cloud and of need, of which it keeps those in the view. `need`
 * may be NULL. A level of FS_UNKNOWN leaves what was seen there before. For a cell that has never been seen, the
 * flight relies on the policy's expected cloud. */
fs_status fs_flight_observe(fs_flight *flight, fs_rect cells, const uint8_t *cloud, const uint8_t *need);

/* Gives the flight a cloud level for each of the `policy->targets` targets. It keeps the levels of those that have
 * come into view. */
fs_status fs_flight_observe_targets(fs_flight *flight, const uint8_t *cloud);

/* Decides the next step from what has been seen so far, and advances the flight. On an orbit, call it at the Unix
 * time `policy->start_unix_ms + flight->state.now_ms`. A step of a pass takes under 10 million instructions. */
fs_status fs_flight_step(fs_flight *flight, fs_step *step);

/* Finds the place that a step looks at. On an orbit, that is the centre of the footprint halfway through the capture.
 * Returns false if the step does not belong to this policy, or if the grid is not georeferenced. */
bool fs_step_place(const fs_policy *policy, const fs_step *step, fs_place *place);

/* Reports that the picture of the latest step was not stored. The capture is returned to the allowance and its target
 * may be tried again, but its energy stays spent. Returns FS_NOT_READY unless the latest step was a capture in a pass,
 * and has not been reported already. */
fs_status fs_flight_capture_failed(fs_flight *flight);

/* Flies to the end in one call, for simulation. `cloud` and `need` have a fixed level for every cell of the grid, and
 * the flight sees them one view at a time. `cloud` continues with a level for each target, and `need` may be NULL.
 * `steps` must hold `capacity` entries, at least `policy->max_steps`. `count` receives the number of steps made. */
fs_status fs_flight_fly(fs_flight *flight, const uint8_t *cloud, const uint8_t *need, fs_step *steps,
                        size_t capacity, size_t *count);

/* Writes the flight's state to `saved`, which must hold `policy->saved_bytes`. */
fs_status fs_flight_save(const fs_flight *flight, uint8_t *saved, size_t saved_bytes);

/* Continues a saved flight, which then makes the decisions that the original would have made. `saved_bytes` must be
 * exactly the number of bytes that were written, and `memory` is as for fs_flight_start. A state that is corrupt, or
 * that belongs to another policy, is refused. */
fs_status fs_flight_resume(fs_flight *flight, const fs_policy *policy, void *memory, size_t memory_bytes,
                           const uint8_t *saved, size_t saved_bytes);

/* ---- Observing from frames -------------------------------------------------------------------- */

/* A function of this type scores a frame as fs_model_scores does. `arena` holds the scorer's `arena_bytes`. */
typedef fs_status (*fs_score_function)(const void *context, const fs_frame *frame, int8_t *scores, void *arena);

/* A scorer is a network on any inference engine, such as LiteRT or an accelerator. The library chooses and cuts the
 * tiles, and calls `score` with `context`. If `score` fails, the library's call returns that status, and the flight
 * keeps what it had observed by then.
 *
 * A pass on an orbit takes only a cloud detector, which has a cloud output and no need output. With any other network,
 * the call returns FS_MISMATCH. */
typedef struct {
    uint32_t id, tile_px, bands; /* as in fs_model */
    fs_outputs outputs;
    size_t arena_bytes;
    fs_score_function score;
    const void *context;
} fs_scorer;

/* Returns a scorer that runs the model on the library's own engine. `model` must outlive the scorer. */
fs_scorer fs_model_scorer(const fs_model *model);

/* Scores a rectified frame, which is one that is aligned with the policy's grid, and observes the result. The frame
 * must cover `cells`, with less than one cell to spare at the right and at the bottom. `arena` must hold the number of
 * bytes that fs_flight_look_bytes returns.
 *
 * Only the cells in the view are scored, and a pass skips the leading rows that it has already seen in full. For a
 * frame that is not usable the call returns FS_OK, and `flight->frame_state` gives the cause. */
size_t fs_flight_look_bytes(const fs_policy *policy, const fs_model *model);
fs_status fs_flight_look(fs_flight *flight, const fs_model *model, const fs_frame *frame, fs_rect cells,
                         void *arena, size_t arena_bytes);

/* Does the same as fs_flight_look with any scorer. fs_flight_look_with_bytes returns the size of its arena. */
size_t fs_flight_look_with_bytes(const fs_policy *policy, const fs_scorer *scorer);
fs_status fs_flight_look_with(fs_flight *flight, const fs_scorer *scorer, const fs_frame *frame, fs_rect cells,
                              void *arena, size_t arena_bytes);

/* A pose is the time at which a frame was exposed, and the body's actual attitude at that time. In the orbit frame,
 * down points to the Earth's centre and forward follows the ground track. From there the body yaws to the right, then
 * rolls so that it looks to the right, and then pitches so that it looks forward. A call returns FS_MALFORMED if an
 * angle lies beyond ±180°. */
typedef struct {
    int64_t unix_ms;
    int32_t roll_microdeg, pitch_microdeg, yaw_microdeg;
} fs_pose;

/* A raw frame is a picture as the look-ahead camera delivers it, with the size and the order of bands that
 * `policy->camera` gives. Its three bands are interleaved. A value takes one byte or, above 8 bits, two bytes with the
 * low byte first. */
typedef struct {
    const uint8_t *pixels;
    uint32_t height_px, width_px;
    size_t row_stride_bytes;
    fs_pose pose;
} fs_raw_frame;

/* A raw frame may be this much older than the start of its pass. An older one is FS_FRAME_UNTIMELY. */
#define FS_FRAME_LEAD_MS 60000

/* At most this many footprints are scored from one raw frame: first the targets, and then the nearest rows. The next
 * frame continues with the rest. */
#define FS_MAX_FRAME_TILES 1024

/* Finds the footprints in a raw frame that have not been seen and can still be captured, scores them, and observes
 * their cloud. Call it whenever a frame is ready, even during a slew, since it makes no decision and does not move the
 * flight's clock. `arena` must hold the number of bytes that fs_flight_see_bytes returns.
 *
 * For a frame that is not usable the call returns FS_OK, and `flight->frame_state` gives the cause. It returns
 * FS_NOT_READY if the policy has no camera, and FS_FLIGHT_OVER once `flight->done` is set. */
size_t fs_flight_see_bytes(const fs_scorer *scorer);
fs_status fs_flight_see(fs_flight *flight, const fs_scorer *scorer, const fs_raw_frame *frame, void *arena,
                        size_t arena_bytes);

/* Observes the same footprints as fs_flight_see would, but takes their levels from `cloud` and needs no pixels.
 * `cloud` has a level for each cell of the grid, and then for each target. */
fs_status fs_flight_see_levels(fs_flight *flight, const fs_pose *pose, const uint8_t *cloud);

/* An outline holds a footprint's corners in a raw frame: ahead left, ahead right, behind left and behind right. There
 * are FS_SUBPIXELS units to a pixel, and the centre of the first pixel is at (0, 0). */
#define FS_SUBPIXELS 65536
typedef struct {
    int32_t x[4], y[4];
} fs_outline;

/* Finds the part of a raw frame that shows the cloud which would spoil the capture of one footprint. `spot` counts the
 * cells row by row, and then the targets. Returns false unless the whole outline lies in the frame, and the satellite
 * stands at least 20° above the footprint's horizon. */
bool fs_policy_outline(const fs_policy *policy, const fs_pose *pose, uint32_t spot, fs_outline *outline);

/* ---- Ordering the downlink -------------------------------------------------------------------- */

/* This accumulates the scores of one captured picture. Set it to all zeros before the first strip. */
typedef struct {
    uint64_t cloud_total, cloud_weight, need_total, need_weight;
} fs_picture;

/* Scores one more strip of a picture. Pixels that do not fill a tile are left out, so give whole rows of tiles.
 * `arena` must hold the number of bytes that fs_picture_bytes returns, whatever the size of the strip. */
size_t fs_picture_bytes(const fs_scorer *scorer);
fs_status fs_picture_add(fs_picture *picture, const fs_scorer *scorer, const fs_frame *strip, void *arena,
                         size_t arena_bytes);

/* These return the levels that fs_reduce_cells would give if all the strips so far were one cell. A black tile counts
 * as having no data. */
uint8_t fs_picture_cloud(const fs_picture *picture);
uint8_t fs_picture_need(const fs_picture *picture);

/* Returns the worth that the plan gives to a step's capture if it is clear, or 0 for a route. All the passes on an
 * orbit that belong to one plan use the same unit. */
float fs_step_worth(const fs_policy *policy, const fs_step *step);

/* A picture counts as cloudy from this level, which is a quarter. FS_UNKNOWN does not count as cloudy. */
#define FS_CLOUDY_FROM 64

/* This is the queue's record of one stored picture. */
typedef struct {
    uint64_t bytes; /* how many are still to be sent */
    uint32_t id;
    float worth; /* the worth of its clear part */
    uint8_t cloud;
    bool begun; /* some of it has been sent */
} fs_stored;

/* The queue decides which picture is sent next, and holds no pixels. Clear pictures go before cloudy ones. Within each
 * kind, a picture that is partly sent goes first, then the highest worth, and then the lowest id. The slots are a
 * binary heap, so adding and sending take logarithmic time. Overwriting visits every slot. */
typedef struct {
    fs_stored *slots;
    uint32_t slot_count, count;
    uint64_t free_bytes;
    bool may_overwrite;
} fs_queue;

/* Starts an empty queue. `slots` must outlive it. After a reset, start the queue again and add the pictures that are
 * still stored. */
void fs_queue_start(fs_queue *queue, fs_stored *slots, uint32_t slot_count, uint64_t free_bytes, bool may_overwrite);

/* Makes room for a picture of `bytes`. Call it before storing the picture, until it returns false. Each time that it
 * returns true, it has removed the cloudy picture that would have been sent last, and you must erase picture `id`.
 *
 * It returns false if there is room, if the queue may not overwrite, or if removing all the cloudy pictures would not
 * make room. */
bool fs_queue_overwrite(fs_queue *queue, uint64_t bytes, uint32_t *id);

/* Adds a stored picture. `worth` is what it would be worth if it were clear. Returns FS_NO_MEMORY if the storage or
 * the slots are full, and FS_MALFORMED if `bytes` is 0, or if `worth` is negative or NaN. */
fs_status fs_queue_add(fs_queue *queue, uint32_t id, uint64_t bytes, float worth, uint8_t cloud);

/* This names the part of a picture to send next. */
typedef struct {
    uint64_t bytes; /* how many to send, following those that were sent before */
    uint32_t id;
    bool last; /* these bytes complete the picture */
} fs_sending;

/* Takes up to `most_bytes` of the first picture in the queue for the radio, and counts their storage as free. Returns
 * false if there is nothing to send. */
bool fs_queue_send(fs_queue *queue, uint64_t most_bytes, fs_sending *sending);

/* ---- Replacing models and policies in flight -------------------------------------------------- */

/* A pair is a model and a policy that fly together. Either may be absent, and its `bytes` is then NULL. */
typedef struct {
    fs_model model;
    fs_policy policy;
} fs_pair;

/* The tables are the live pair, the staged pair that will replace it, and the previous pair. Set the struct to all
 * zeros before its first use. The files of all three pairs must stay in place. A flight keeps a pointer to its policy,
 * so either start it on a copy of `live.policy`, or change the live pair only between flights. */
typedef struct {
    fs_pair live, staged, previous;
    bool validated, anew;
} fs_tables;

/* These check a file and stage it, and leave the live pair as it is. If only a model or only a policy is staged, the
 * next pair keeps the other from the live pair. */
fs_status fs_tables_load_model(fs_tables *tables, const uint8_t *bytes, size_t size);
fs_status fs_tables_load_policy(fs_tables *tables, const uint8_t *bytes, size_t size);

/* Discards what is staged, and makes the next pair keep nothing from the live pair. It will hold only the files that
 * are loaded from now on. */
void fs_tables_start_anew(fs_tables *tables);

/* Checks the CRCs of the next pair, checks that its policy was made for its model, and runs the model's self-test.
 * `arena` must hold the `arena_bytes` of the staged model, or of the live model if none is staged. After a failure the
 * pair cannot be activated, even if it passed before. */
fs_status fs_tables_validate(fs_tables *tables, void *arena, size_t arena_bytes);

/* Makes the validated pair live, and keeps the old live pair as `previous`. */
fs_status fs_tables_activate(fs_tables *tables);

/* Makes the validated pair live, and leaves `previous` as it is. Use it for the next policy of the same upload, or for
 * a fresh copy of a damaged file, so that a roll-back still returns to the upload before. */
fs_status fs_tables_advance(fs_tables *tables);

/* Makes the previous pair live again, if its CRCs are still right. There is then no previous pair. */
fs_status fs_tables_roll_back(fs_tables *tables);

/* Discards what is staged. */
void fs_tables_discard(fs_tables *tables);

/* These check the CRC of a loaded file again, and return FS_CORRUPT if a bit has flipped. They cover the file's bytes,
 * but not the struct that points into them. */
fs_status fs_model_scrub(const fs_model *model);
fs_status fs_policy_scrub(const fs_policy *policy);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
#endif
