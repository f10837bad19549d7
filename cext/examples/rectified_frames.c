/* Flies a route or a pass down a map on rectified frames, and prints each step's row, column and capture flag.
 * The frames are left black here, so the flight observes nothing from them.
 *
 * usage: rectified_frames model.bin POLICY.bin */
#include <foodsat.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t model_file[1 << 17], policy_file[1 << 16];
static uint8_t arena[1 << 18], flight_memory[1 << 18], pixels[400 * 400 * 3];

static void check(fs_status status)
{
    if (status == FS_OK) return;
    fprintf(stderr, "%s\n", fs_status_text(status));
    exit(2);
}

static size_t read_file(const char *path, uint8_t *bytes, size_t capacity)
{
    FILE *file = fopen(path, "rb");
    if (!file) exit(2);
    size_t size = fread(bytes, 1, capacity, file);
    fclose(file);
    return size;
}

int main(int count, char **paths)
{
    if (count != 3) return 2;
    fs_tables tables = {0};
    check(fs_tables_load_model(&tables, model_file, read_file(paths[1], model_file, sizeof model_file)));
    check(fs_tables_load_policy(&tables, policy_file, read_file(paths[2], policy_file, sizeof policy_file)));
    check(fs_tables_validate(&tables, arena, sizeof arena));
    check(fs_tables_activate(&tables));

    const fs_model *model = &tables.live.model;
    uint32_t cell_px = model->tile_px * tables.live.policy.tiles_per_cell;
    fs_flight flight;
    check(fs_flight_start(&flight, &tables.live.policy, flight_memory, sizeof flight_memory));
    while (!flight.done) {
        fs_rect view = fs_flight_view(&flight);
        fs_frame frame = {pixels, view.rows * cell_px, view.cols * cell_px, 400 * 3, NULL, 0};
        /* Here the camera would fill `pixels`. Without a frame, the flight relies on the policy alone. */
        if (frame.height_px <= 400 && frame.width_px <= 400)
            check(fs_flight_look(&flight, model, &frame, view, arena, sizeof arena));
        fs_step step;
        check(fs_flight_step(&flight, &step));
        printf("%u %u %d\n", (unsigned)step.row, (unsigned)step.col, step.capture);
    }
    return 0;
}
