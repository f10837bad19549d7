/* The memory that a host program keeps around libfoodsat. Flight software would size it statically. */
#ifndef FLY_BOARD_H
#define FLY_BOARD_H

#include "foodsat.h"

#define MAX_INPUT_BYTES ((size_t)1 << 30)

typedef struct {
    uint8_t *bytes;
    size_t size;
} buffer;

/* Three pairs, and one file on its way in. */
enum { FILE_SLOTS = 7 };

typedef struct {
    fs_tables tables;
    uint8_t *files[FILE_SLOTS];
    const char *kernel_name;
    fs_flight flight; /* `policy` is NULL until one is started */
    buffer flight_memory, arena;
    buffer scores; /* all that the library asked for in the latest frame, in its order */
    size_t scores_size;
} board;

/* The bytes of one row of the camera's frames. */
size_t raw_row_bytes(const fs_camera *camera);

/* Grows `memory` to at least `size`. Its content is lost. */
fs_status reserve(buffer *memory, size_t size);

/* Stages a copy of a model or policy file. */
fs_status board_load(board *self, bool is_model, const uint8_t *bytes, size_t size);
fs_status board_validate(board *self);

/* `change` is fs_tables_activate, fs_tables_advance or fs_tables_roll_back. It ends any flight. */
fs_status board_switch(board *self, fs_status (*change)(fs_tables *));

/* Starts a flight on the live policy, or resumes one where `saved` is not NULL. */
fs_status board_start(board *self, const uint8_t *saved, size_t saved_bytes);
fs_status board_look(board *self, const fs_frame *frame, fs_rect cells);
fs_status board_see(board *self, const fs_raw_frame *frame);
void board_free(board *self);

/* The program's two modes. Each returns the exit status. */
int serve(board *self);
int fly_bundle(board *self, int count, char **arguments);

/* Flies the flight that has been started, on the command line's frames and states, and prints its steps. */
bool fly_orbit_pass(board *self, int count, char **words, buffer *memory);

#endif
