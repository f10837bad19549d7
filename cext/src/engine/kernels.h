/* What the kernels share with the code that chooses and calls them. */
#ifndef FS_KERNELS_H
#define FS_KERNELS_H

#include "layer.h"

#if defined(__GNUC__) && defined(__x86_64__)
#define FS_HAS_X86 1
#elif defined(__GNUC__) && defined(__AARCH64EL__) && defined(__ARM_NEON)
#define FS_HAS_NEON64 1
/* Only GCC can compile NEON into a build for an older CPU, as 32-bit Raspberry Pi OS needs. */
#elif defined(__ARMEL__) && \
    (defined(__ARM_NEON) || (defined(__ARM_FP) && defined(__linux__) && !defined(__clang__)))
#define FS_HAS_NEON32 1
#endif

/* Tiles go through the network four at a time, as a quad. A unit holds four channels of one pixel
 * for each tile of a quad, and a quad's activations are units in the order [row][column][group]. */
enum { FS_QUAD = 4, FS_MAX_QUADS = 3, FS_MAX_UNIT_BYTES = 32 };

/* A kernel's part of the arena. */
typedef struct {
    uint8_t *before, *after; /* a layer's activations, for model->batch_quads quads */
    fs_span *spans;          /* 2 * tile_px for each layer */
} fs_room;

typedef void fs_score_frame(const fs_model *model, const fs_frame *frame, int8_t *scores, fs_room room);

fs_score_frame fs_score_plain, fs_score_avx2, fs_score_avx512_vnni, fs_score_neon, fs_score_neon_dot;

/* Runs the model's kernel on a frame and an arena that the caller has checked. */
void fs_run_kernel(const fs_model *model, const fs_frame *frame, int8_t *scores, void *arena);

/* Bytes of the arena that fs_run_kernel uses. */
size_t fs_room_bytes(const fs_model *model);

#endif
