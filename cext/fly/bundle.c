/* Flies a bundle on PPM frames: the whole of what flight software does with libfoodsat. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"

enum { MAX_PATH = 4096 };

static bool exists(const char *path)
{
    FILE *file = fopen(path, "rb");
    return file && fclose(file) == 0;
}

static bool load(board *self, bool is_model, const char *path, buffer *memory)
{
    size_t size;
    return read_file(path, memory, &size) && check(path, board_load(self, is_model, memory->bytes, size));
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
        if (is_new && !read_ppm(paths[index], memory, false, &frame)) return false;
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

/* A pass on an orbit sees with the cloud detector. Other flights do so only where there is no need network. */
static bool load_network(board *self, const char *bundle, buffer *memory)
{
    char need[MAX_PATH], cloud[MAX_PATH];
    snprintf(need, sizeof need, "%s/model.bin", bundle);
    snprintf(cloud, sizeof cloud, "%s/cloud.bin", bundle);
    return load(self, true, self->tables.staged.policy.step_us || (!exists(need) && exists(cloud)) ? cloud : need, memory);
}

int fly_bundle(board *self, int count, char **arguments)
{
    bool named = count >= 3 && strcmp(arguments[1], "--policy") == 0;
    int first = named ? 3 : 1;
    bool has_frames = false;
    for (int index = first; index < count; index++) has_frames = has_frames || strncmp(arguments[index], "sync,", 5) != 0;
    char policy[MAX_PATH];
    snprintf(policy, sizeof policy, "%s/policies/%s.bin", arguments[0], named ? arguments[2] : "main");

    buffer memory = {0};
    bool flown = load(self, false, policy, &memory) && (!has_frames || load_network(self, arguments[0], &memory)) &&
                 check(arguments[0], board_validate(self)) &&
                 check(arguments[0], board_switch(self, fs_tables_activate)) &&
                 check(policy, board_start(self, NULL, 0)) &&
                 (self->tables.live.policy.step_us ? fly_orbit_pass : fly)(self, count - first, arguments + first, &memory);
    free(memory.bytes);
    return flown ? 0 : 2;
}
