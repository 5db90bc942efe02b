#include "export/endings.h"

void gt_add_ending(gt_endings *endings, struct gt_ending ending)
{
    size_t at = endings->count;
    *GT_PUSH(endings) = ending;
    for (; at && endings->items[(at - 1) / 2].time > ending.time; at = (at - 1) / 2)
        endings->items[at] = endings->items[(at - 1) / 2];
    endings->items[at] = ending;
}

bool gt_take_ending(gt_endings *endings, uint64_t time, struct gt_ending *ending)
{
    struct gt_ending *heap = endings->items;
    if (!endings->count || heap[0].time > time)
        return false;
    *ending = heap[0];
    size_t last = --endings->count, at = 0;
    for (size_t child; (child = 2 * at + 1) < last; at = child) {
        child += child + 1 < last && heap[child + 1].time < heap[child].time;
        if (heap[child].time >= heap[last].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[last];
    return true;
}
