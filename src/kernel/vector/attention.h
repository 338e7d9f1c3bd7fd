// Attention, in the form that suits the number of queries.
#pragma once

#include "kernel/vector/attention_batch.h"
#include "kernel/vector/attention_single.h"

// With fewer queries than a tile, widening a span costs more than it saves.
TILE void vector_attend(const tri_attention_task *task) {
    if (task->query_count >= TRI_QUERY_TILE)
        attend_batch(task);
    else
        attend_single(task);
}
