/* Flies a bundle on PPM frames: the whole of what flight software does with libfoodsat. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"

enum { MAX_PATH = 4096, PPM_BANDS = 3, MAX_SIDE_PX = 1000000 };

static bool refuse(const char *what, const char *cause)
{
    fprintf(stderr, "%s: %s.\n", what, cause);
    return false;
}

static bool check(const char *what, fs_status status)
{
    return status == FS_OK || refuse(status == FS_NO_KERNEL ? "FOODSAT_KERNEL" : what, fs_status_text(status));
}

static bool read_file(const char *path, buffer *memory, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file) return refuse(path, strerror(errno));
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    rewind(file);
    *size = (size_t)length;
    bool whole = length >= 0 && reserve(memory, *size) == FS_OK && fread(memory->bytes, 1, *size, file) == *size;
    fclose(file);
    return whole || refuse(path, "it is not a file of at most 1 GiB");
}

static bool load(board *self, bool is_model, const char *path, buffer *memory)
{
    size_t size;
    return read_file(path, memory, &size) && check(path, board_load(self, is_model, memory->bytes, size));
}

static uint32_t ppm_number(const uint8_t **cursor, const uint8_t *end)
{
    const uint8_t *at = *cursor;
    for (bool in_comment = false; at < end && (in_comment || *at == '#' || isspace(*at)); at++)
        in_comment = (in_comment || *at == '#') && *at != '\n' && *at != '\r';
    uint32_t number = 0;
    for (; at < end && isdigit(*at) && number <= MAX_SIDE_PX; at++) number = 10 * number + (uint32_t)(*at - '0');
    *cursor = at;
    return number;
}

static bool read_ppm(const char *path, buffer *memory, fs_frame *frame)
{
    size_t size;
    if (!read_file(path, memory, &size)) return false;
    if (size < 2 || memcmp(memory->bytes, "P6", 2) != 0) return refuse(path, "it is not a binary PPM (P6)");
    const uint8_t *at = memory->bytes + 2, *end = memory->bytes + size;
    uint32_t width_px = ppm_number(&at, end), height_px = ppm_number(&at, end);
    if (ppm_number(&at, end) != 255) return refuse(path, "its largest value is not 255");
    if ((uint64_t)(end - at) <= (uint64_t)width_px * height_px * PPM_BANDS) return refuse(path, "it is cut short");
    *frame = (fs_frame){at + 1, height_px, width_px, (size_t)width_px * PPM_BANDS, NULL, 0};
    return true;
}

static bool covers_grid(const fs_pair *live, const fs_frame *frame)
{
    uint32_t cell_px = live->policy.tiles_per_cell * live->model.tile_px;
    return frame->height_px / cell_px == live->policy.rows && frame->width_px / cell_px == live->policy.cols;
}

static bool fly(board *self, int frame_count, char **paths, buffer *memory)
{
    const fs_pair *live = &self->tables.live;
    const fs_rect grid = {0, 0, live->policy.rows, live->policy.cols};
    fs_frame frame = {0};
    for (int index = 0; !self->flight.done; index++) {
        bool is_new = index < frame_count;
        if (is_new && live->model.bands != PPM_BANDS) return refuse(paths[index], "it has 3 bands, and the model does not");
        if (is_new && !read_ppm(paths[index], memory, &frame)) return false;
        /* A frame of the whole grid serves every later step. With no frame, the table decides. */
        bool whole = frame_count > 0 && covers_grid(live, &frame);
        const char *path = frame_count > 0 ? paths[is_new ? index : frame_count - 1] : "";
        if ((is_new || whole) && !check(path, board_look(self, &frame, whole ? grid : fs_flight_view(&self->flight))))
            return false;
        fs_step step;
        if (!check("flight", fs_flight_step(&self->flight, &step))) return false;
        if (index == 0) puts("step,row,col,capture");
        printf("%d,%" PRIu32 ",%" PRIu32 ",%d\n", index + 1, step.row, step.col, step.capture);
    }
    return true;
}

int fly_bundle(board *self, int count, char **arguments)
{
    bool named = count >= 3 && strcmp(arguments[1], "--policy") == 0;
    int first_frame = named ? 3 : 1;
    char model[MAX_PATH], policy[MAX_PATH];
    snprintf(model, sizeof model, "%s/model.bin", arguments[0]);
    snprintf(policy, sizeof policy, "%s/policies/%s.bin", arguments[0], named ? arguments[2] : "main");

    buffer memory = {0};
    bool flown = (count == first_frame || load(self, true, model, &memory)) && load(self, false, policy, &memory) &&
                 check(arguments[0], board_validate(self)) &&
                 check(arguments[0], board_switch(self, fs_tables_activate)) &&
                 check(policy, board_start(self, NULL, 0)) &&
                 fly(self, count - first_frame, arguments + first_frame, &memory);
    free(memory.bytes);
    return flown ? 0 : 2;
}
