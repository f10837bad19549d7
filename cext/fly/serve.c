/* libfoodsat on standard input and output. A request is one line, `VERB NUMBER... SIZE`, then SIZE
 * bytes. A reply is `ok NUMBER... SIZE` and as many bytes, or `error STATUS 0`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

enum { MAX_NUMBERS = 8, MAX_LINE = 256 };

typedef struct {
    uint32_t numbers[MAX_NUMBERS];
    size_t count;
    buffer memory;
    size_t size;
} message;

typedef struct {
    board *board;
    message request, reply;
} exchange;

#define SAY(reply, ...) say(reply, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static fs_status say(message *reply, const uint32_t *numbers, size_t bytes)
{
    memcpy(reply->numbers, numbers, bytes);
    reply->count = bytes / sizeof *numbers;
    return FS_OK;
}

static fs_rect rectangle_of(const message *request)
{
    return (fs_rect){request->numbers[0], request->numbers[1], request->numbers[2], request->numbers[3]};
}

/* The bytes are the pixels, and after them perhaps a mask. */
static fs_status frame_of(const exchange *x, const uint32_t size_px[2], fs_frame *frame)
{
    uint32_t bands = x->board->tables.live.model.bands;
    uint64_t pixels = (uint64_t)size_px[0] * size_px[1];
    bool masked = x->request.size == pixels * (bands + 1);
    if (pixels == 0 || pixels > MAX_INPUT_BYTES || (!masked && x->request.size != pixels * bands)) return FS_BAD_FRAME;
    const uint8_t *bytes = x->request.memory.bytes;
    *frame = (fs_frame){bytes, size_px[0], size_px[1], (size_t)size_px[1] * bands,
                        masked ? bytes + pixels * bands : NULL, size_px[1]};
    return FS_OK;
}

static fs_status load_model(exchange *x) { return board_load(x->board, true, x->request.memory.bytes, x->request.size); }
static fs_status load_policy(exchange *x) { return board_load(x->board, false, x->request.memory.bytes, x->request.size); }
static fs_status validate(exchange *x) { return board_validate(x->board); }
static fs_status activate(exchange *x) { return board_switch(x->board, fs_tables_activate); }
static fs_status roll_back(exchange *x) { return board_switch(x->board, fs_tables_roll_back); }
static fs_status kernel(exchange *x) { return SAY(&x->reply, (uint32_t)x->board->tables.live.model.kernel); }
static fs_status start(exchange *x) { return board_start(x->board, NULL, 0); }
static fs_status resume(exchange *x) { return board_start(x->board, x->request.memory.bytes, x->request.size); }

static fs_status discard(exchange *x)
{
    fs_tables_discard(&x->board->tables);
    return FS_OK;
}

static fs_status scrub(exchange *x)
{
    const fs_pair *live = &x->board->tables.live;
    fs_status status = live->model.bytes ? fs_model_scrub(&live->model) : FS_OK;
    return status == FS_OK && live->policy.bytes ? fs_policy_scrub(&live->policy) : status;
}

/* A fault to test with: flips a bit of the live model, or else of the live policy, and ends any flight. */
static fs_status flip(exchange *x)
{
    const fs_pair *live = &x->board->tables.live;
    bool in_model = x->request.numbers[0];
    uint32_t bit = x->request.numbers[1];
    uint8_t *bytes = (uint8_t *)(in_model ? live->model.bytes : live->policy.bytes);
    if (!bytes) return FS_NOT_READY;
    bytes[bit / 8 % (in_model ? live->model.size : live->policy.size)] ^= (uint8_t)(1u << bit % 8);
    x->board->flight.policy = NULL;
    return FS_OK;
}

/* Replies with the scores, then the cells' cloud, then their need. */
static fs_status score(exchange *x)
{
    const fs_model *model = &x->board->tables.live.model;
    uint32_t k = x->request.numbers[2];
    fs_frame frame;
    fs_status status = k ? frame_of(x, x->request.numbers, &frame) : FS_BAD_FRAME;
    if (status != FS_OK) return status;
    uint32_t rows = frame.height_px / model->tile_px, cols = frame.width_px / model->tile_px;
    size_t tiles = (size_t)rows * cols, cells = (size_t)(rows / k) * (cols / k);
    if (tiles > MAX_INPUT_BYTES / model->outputs.count) return FS_NO_MEMORY;
    size_t scores_bytes = tiles * model->outputs.count;
    x->reply.size = scores_bytes + 2 * cells;
    buffer *arena = &x->board->arena;
    if (reserve(&x->reply.memory, x->reply.size + tiles) != FS_OK || reserve(arena, model->arena_bytes) != FS_OK)
        return FS_NO_MEMORY;

    int8_t *scores = (int8_t *)x->reply.memory.bytes;
    uint8_t *cloud = x->reply.memory.bytes + scores_bytes, *need = cloud + cells, *tile_valid = need + cells;
    status = fs_model_scores(model, &frame, scores, scores_bytes, arena->bytes, arena->size);
    if (status != FS_OK) return status;
    fs_tiles_valid(&frame, model->tile_px, tile_valid);
    SAY(&x->reply, rows, cols, model->outputs.count);
    return fs_reduce_cells(&model->outputs, scores, tile_valid, rows, cols, k, cloud, need);
}

static fs_status view(exchange *x)
{
    fs_rect cells = fs_flight_view(&x->board->flight);
    return SAY(&x->reply, cells.row, cells.col, cells.rows, cells.cols, x->board->flight.done);
}

static fs_status observe(exchange *x)
{
    fs_rect cells = rectangle_of(&x->request);
    uint64_t count = (uint64_t)cells.rows * cells.cols;
    const uint8_t *cloud = x->request.memory.bytes;
    if (x->request.size == count) return fs_flight_observe(&x->board->flight, cells, cloud, NULL);
    if (x->request.size / 2 != count) return FS_BAD_FRAME;
    return fs_flight_observe(&x->board->flight, cells, cloud, cloud + count);
}

static fs_status look(exchange *x)
{
    fs_frame frame;
    fs_status status = frame_of(x, x->request.numbers + 4, &frame);
    return status == FS_OK ? board_look(x->board, &frame, rectangle_of(&x->request)) : status;
}

static fs_status step(exchange *x)
{
    fs_step made;
    fs_status status = fs_flight_step(&x->board->flight, &made);
    return status == FS_OK ? SAY(&x->reply, made.row, made.col, made.capture, x->board->flight.done) : status;
}

static fs_status save(exchange *x)
{
    x->reply.size = x->board->flight.policy->saved_bytes;
    fs_status status = reserve(&x->reply.memory, x->reply.size);
    return status == FS_OK ? fs_flight_save(&x->board->flight, x->reply.memory.bytes, x->reply.size) : status;
}

static const struct {
    const char *name;
    size_t numbers;
    bool needs_model, needs_flight;
    fs_status (*answer)(exchange *);
} VERBS[] = {
    {"load-model", 0, false, false, load_model}, {"load-policy", 0, false, false, load_policy},
    {"validate", 0, false, false, validate},     {"activate", 0, false, false, activate},
    {"roll-back", 0, false, false, roll_back},   {"discard", 0, false, false, discard},
    {"scrub", 0, false, false, scrub},           {"kernel", 0, true, false, kernel},
    {"score", 3, true, false, score},            {"start", 0, false, false, start},
    {"resume", 0, false, false, resume},         {"view", 0, false, true, view},
    {"observe", 4, false, true, observe},        {"look", 6, true, true, look},
    {"step", 0, false, true, step},              {"save", 0, false, true, save},
    {"flip", 2, false, false, flip},
};

static fs_status answer(exchange *x, const char *verb)
{
    for (size_t i = 0; i < sizeof VERBS / sizeof *VERBS; i++) {
        if (strcmp(verb, VERBS[i].name) != 0 || x->request.count != VERBS[i].numbers) continue;
        if (VERBS[i].needs_model && !x->board->tables.live.model.bytes) return FS_NOT_READY;
        if (VERBS[i].needs_flight && !x->board->flight.policy) return FS_NOT_READY;
        return VERBS[i].answer(x);
    }
    return FS_MALFORMED;
}

/* Goes on with the line that strtok has begun. */
static bool read_rest(message *request)
{
    request->count = 0;
    for (char *word; (word = strtok(NULL, " \r\n")) != NULL;) {
        char *end;
        unsigned long long number = strtoull(word, &end, 10);
        if (*end || number > UINT32_MAX || request->count == MAX_NUMBERS) return false;
        request->numbers[request->count++] = (uint32_t)number;
    }
    if (request->count == 0) return false;
    request->size = request->numbers[--request->count];
    return reserve(&request->memory, request->size) == FS_OK &&
           fread(request->memory.bytes, 1, request->size, stdin) == request->size;
}

static void write_reply(const message *reply, fs_status status)
{
    if (status == FS_OK) {
        fputs("ok", stdout);
        for (size_t i = 0; i < reply->count; i++) printf(" %" PRIu32, reply->numbers[i]);
        printf(" %zu\n", reply->size);
        if (reply->size) fwrite(reply->memory.bytes, 1, reply->size, stdout);
    } else {
        printf("error %d 0\n", (int)status);
    }
    fflush(stdout);
}

int serve(board *self)
{
    exchange x = {.board = self};
    char line[MAX_LINE];
    bool in_step = true;
    while (in_step && fgets(line, sizeof line, stdin)) {
        const char *verb = strtok(line, " \r\n");
        x.reply.count = x.reply.size = 0;
        in_step = !verb || read_rest(&x.request);
        if (verb && in_step) write_reply(&x.reply, answer(&x, verb));
    }
    if (!in_step) fputs("foodsat-fly: a request is `VERB NUMBER... SIZE`, a newline, and SIZE bytes.\n", stderr);
    free(x.request.memory.bytes);
    free(x.reply.memory.bytes);
    return in_step ? 0 : 2;
}
