#include "layer.h"

static uint32_t round_up(uint32_t count, uint32_t step) { return (count + step - 1) / step * step; }

static int32_t signed_byte(uint8_t byte) { return (byte ^ 128) - 128; }

static fs_axis read_axis(const uint8_t *at, uint32_t in)
{
    return (fs_axis){in, at[0], at[1], at[2], at[3], at[4], at[5], at[6]};
}

fs_layer fs_layer_input(const fs_model *model)
{
    uint32_t records_end = FS_LAYERS_AT + fs_u16(model->bytes + FS_LAYER_COUNT_AT) * FS_LAYER_BYTES;
    return (fs_layer){
        .rows.out = model->tile_px,
        .cols.out = model->tile_px,
        .channels = model->bands,
        .groups = round_up(model->bands, FS_GROUP) / FS_GROUP,
        .record_at = FS_LAYERS_AT - FS_LAYER_BYTES,
        .end_at = round_up(records_end, FS_LINE_BYTES),
    };
}

void fs_layer_next(fs_layer *layer, const uint8_t *bytes)
{
    layer->record_at += FS_LAYER_BYTES;
    const uint8_t *record = bytes + layer->record_at;
    layer->rows = read_axis(record, layer->rows.out);
    layer->cols = read_axis(record + 7, layer->cols.out);
    layer->in_groups = layer->groups;
    layer->channels = fs_u16(record + 14);
    layer->groups = round_up(layer->channels, FS_GROUP) / FS_GROUP;
    layer->padded_channels = round_up(layer->channels, FS_BLOCK);
    layer->zero = signed_byte(record[16]);
    layer->low = signed_byte(record[17]);
    layer->high = signed_byte(record[18]);

    size_t word_a_channel = 4 * (size_t)layer->padded_channels;
    size_t taps = layer->rows.kernel * layer->cols.kernel;
    size_t windows = layer->rows.windows * layer->cols.windows;
    layer->scales_at = layer->end_at;
    layer->unsigned_starts_at = layer->scales_at + word_a_channel;
    layer->signed_starts_at = layer->unsigned_starts_at + windows * word_a_channel;
    layer->weights_at = layer->signed_starts_at + windows * word_a_channel;
    layer->end_at = layer->weights_at + taps * layer->in_groups * word_a_channel;
}

void fs_lay_spans(const fs_axis *axis, fs_span bytes, fs_span *spans)
{
    const fs_axis along = *axis;
    fs_span span = {0, 0, 0, 0};
    for (uint32_t sum = 0; sum < along.convolved; sum++) {
        fs_span_next(&span, &along, sum);
        spans[sum] = (fs_span){span.input * bytes.input, span.kernel * bytes.kernel, span.count * bytes.count,
                               span.window * bytes.window};
    }
}
