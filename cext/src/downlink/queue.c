/* Which stored picture goes down next, and which may be overwritten. The slots are a binary heap, with the next one first. */
#include "foodsat.h"

static bool is_cloudy(const fs_stored *picture) { return picture->cloud >= FS_CLOUDY_FROM && picture->cloud != FS_UNKNOWN; }

/* A half-sent picture is of no use, so one that has begun goes on, unless it is cloudy and a clear one waits. */
static bool goes_before(const fs_stored *a, const fs_stored *b)
{
    if (is_cloudy(a) != is_cloudy(b)) return is_cloudy(b);
    if (a->begun != b->begun) return a->begun;
    return a->worth != b->worth ? a->worth > b->worth : a->id < b->id;
}

/* Puts `picture` into the heap, of which `slot` is free. */
static void settle(fs_queue *queue, size_t slot, fs_stored picture)
{
    fs_stored *slots = queue->slots;
    for (; slot > 0 && goes_before(&picture, &slots[(slot - 1) / 2]); slot = (slot - 1) / 2) slots[slot] = slots[(slot - 1) / 2];
    for (size_t child; (child = 2 * slot + 1) < queue->count; slot = child) {
        child += child + 1 < queue->count && goes_before(&slots[child + 1], &slots[child]);
        if (!goes_before(&slots[child], &picture)) break;
        slots[slot] = slots[child];
    }
    slots[slot] = picture;
}

static void release(fs_queue *queue, uint32_t slot, uint64_t bytes)
{
    queue->free_bytes += bytes;
    queue->slots[slot].bytes -= bytes;
    if (queue->slots[slot].bytes == 0 && slot < --queue->count) settle(queue, slot, queue->slots[queue->count]);
}

static bool has_room(const fs_queue *queue, uint64_t bytes) { return queue->count < queue->slot_count && bytes <= queue->free_bytes; }

void fs_queue_start(fs_queue *queue, fs_stored *slots, uint32_t slot_count, uint64_t free_bytes, bool may_overwrite)
{
    *queue = (fs_queue){slots, slot_count, 0, free_bytes, may_overwrite};
}

bool fs_queue_overwrite(fs_queue *queue, uint64_t bytes, uint32_t *id)
{
    if (!queue->may_overwrite || has_room(queue, bytes)) return false;
    uint64_t cloudy_bytes = 0;
    uint32_t last = 0;
    for (uint32_t slot = 0; slot < queue->count; slot++) {
        if (is_cloudy(&queue->slots[slot])) cloudy_bytes += queue->slots[slot].bytes;
        if (goes_before(&queue->slots[last], &queue->slots[slot])) last = slot;
    }
    if (cloudy_bytes == 0 || queue->free_bytes + cloudy_bytes < bytes) return false;
    *id = queue->slots[last].id;
    release(queue, last, queue->slots[last].bytes);
    return true;
}

fs_status fs_queue_add(fs_queue *queue, uint32_t id, uint64_t bytes, float worth, uint8_t cloud)
{
    if (bytes == 0 || !(worth >= 0)) return FS_MALFORMED;
    if (!has_room(queue, bytes)) return FS_NO_MEMORY;
    /* What is hidden is worth nothing. The 1 keeps an infinite worth under full cloud from becoming NaN. */
    const float clear = cloud == FS_UNKNOWN ? FS_LEVEL_ONE + 1 : FS_LEVEL_ONE + 1 - cloud;
    settle(queue, queue->count++, (fs_stored){bytes, id, worth * (clear / (FS_LEVEL_ONE + 1)), cloud, false});
    queue->free_bytes -= bytes;
    return FS_OK;
}

bool fs_queue_send(fs_queue *queue, uint64_t most_bytes, fs_sending *sending)
{
    if (queue->count == 0 || most_bytes == 0) return false;
    fs_stored *first = queue->slots;
    const bool last = first->bytes <= most_bytes;
    *sending = (fs_sending){last ? first->bytes : most_bytes, first->id, last};
    first->begun = true; /* which can only keep it first */
    release(queue, 0, sending->bytes);
    return true;
}
