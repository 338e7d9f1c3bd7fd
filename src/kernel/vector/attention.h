// Attention, in the form that suits the number of queries.
#pragma once

#include "kernel/vector/attention_batch.h"
#include "kernel/vector/attention_single.h"

// With fewer queries, widening a span costs more than it saves.
enum { FEWEST_BATCH_QUERIES = 16 };

TILE void vector_attend(const tri_attention_task *task) {
    if (task->query_count >= FEWEST_BATCH_QUERIES)
        attend_batch(task);
    else
        attend_single(task);
}
