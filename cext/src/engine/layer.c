#include "layer.h"

#include "file.h"

enum { CHAIN_RECORD_BYTES = 19, RECORD_BYTES = 23 };

static uint32_t round_up(uint32_t count, uint32_t step) { return (count + step - 1) / step * step; }

static int32_t signed_byte(uint8_t byte) { return (byte ^ 128) - 128; }

static fs_axis read_axis(const uint8_t *at, uint32_t in)
{
    return (fs_axis){in, at[0], at[1], at[2], at[3], at[4], at[5], at[6]};
}

void fs_layers_start(fs_layer_walk *walk, const fs_model *model)
{
    const bool is_chain = fs_u32(model->bytes + FS_HEADER_VERSION_AT) == 1;
    const uint32_t layers = fs_u16(model->bytes + FS_LAYER_COUNT_AT);
    const uint32_t records_end = FS_LAYERS_AT + layers * (is_chain ? CHAIN_RECORD_BYTES : RECORD_BYTES);
    *walk = (fs_layer_walk){model->bytes + FS_LAYERS_AT, is_chain, 0, round_up(records_end, FS_LINE_BYTES),
                            {{model->tile_px, model->tile_px, model->bands}}};
}

/* Returns the bytes of all weights. For an unchecked layer they may be more than any file has. */
static uint64_t place_weights(fs_layer *layer)
{
    enum { STEP_BYTES = FS_BLOCK * FS_GROUP };
    const bool own = layer->kind != FS_CONVOLUTION, shared = layer->kind == FS_AVERAGE;
    const uint32_t steps = own ? (layer->cols.kernel + FS_OWN_TAPS - 1) / FS_OWN_TAPS
                               : layer->cols.kernel * layer->in_groups;
    const uint64_t window_bytes = (uint64_t)(steps * STEP_BYTES) * (shared ? 1 : layer->rows.kernel);
    const uint64_t block_bytes = window_bytes * (own ? layer->cols.windows : 1);
    layer->tap_bytes = own ? 0 : layer->in_groups * STEP_BYTES;
    layer->row_bytes = shared ? 0 : steps * STEP_BYTES;
    layer->window_bytes = own ? (uint32_t)window_bytes : 0;
    layer->block_bytes = shared ? 0 : (uint32_t)block_bytes;
    return block_bytes * (shared ? 1 : layer->padded_channels / FS_BLOCK);
}

/* Returns the bytes of all the layer's arrays. */
static uint64_t place_arrays(fs_layer *layer, size_t at)
{
    const size_t word_a_channel = 4 * (size_t)layer->padded_channels;
    const uint64_t starts_bytes = (uint64_t)(layer->rows.windows * layer->cols.windows) * word_a_channel;
    const uint64_t weights_bytes = place_weights(layer);
    layer->arrays_at = at;
    layer->unsigned_starts_at = at + word_a_channel;
    layer->signed_starts_at = layer->unsigned_starts_at + (size_t)starts_bytes;
    layer->weights_at = layer->signed_starts_at + (size_t)starts_bytes;
    if (layer->kind == FS_COMBINATION) return FS_LINE_BYTES;
    if (layer->kind == FS_LOOKUP) return 256;
    if (layer->kind == FS_SOFTMAX) return 4 * 256;
    return word_a_channel + 2 * starts_bytes + weights_bytes;
}

bool fs_layers_next(fs_layer_walk *walk, fs_layer *layer)
{
    const uint8_t *record = walk->record, turn = walk->layers_read++ % 2;
    const uint8_t chained[] = {FS_CONVOLUTION, turn, turn, !turn};
    const uint8_t *wiring = walk->is_chain ? chained : record + CHAIN_RECORD_BYTES;
    walk->record += walk->is_chain ? CHAIN_RECORD_BYTES : RECORD_BYTES;
    if (fs_max(wiring[1], fs_max(wiring[2], wiring[3])) >= FS_MAX_BUFFERS) return false;
    layer->kind = wiring[0];
    layer->input = wiring[1];
    layer->second = wiring[2];
    layer->output = wiring[3];

    const fs_shape in = walk->held[layer->input];
    layer->second_shape = walk->held[layer->second];
    layer->rows = read_axis(record, in.rows);
    layer->cols = read_axis(record + 7, in.cols);
    layer->in_channels = in.channels;
    layer->in_groups = fs_groups_of(in.channels);
    layer->channels = fs_u16(record + 14);
    layer->groups = fs_groups_of(layer->channels);
    layer->padded_channels = round_up(layer->channels, FS_BLOCK);
    layer->zero = signed_byte(record[16]);
    layer->low = signed_byte(record[17]);
    layer->high = signed_byte(record[18]);
    walk->held[layer->output] = (fs_shape){layer->rows.out, layer->cols.out, layer->channels};
    walk->arrays_end += place_arrays(layer, (size_t)walk->arrays_end);
    return true;
}
