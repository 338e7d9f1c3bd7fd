#include "cli/frame/scan.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "model/sequence.h"

tritium_status cli_scan_logits(tritium_engine *engine, const tritium_token *tokens, size_t count,
                               cli_logits_fn *visit, void *context, tritium_error *error) {
    tritium_sequence *sequence;
    TRI_TRY(tritium_sequence_create(engine, &sequence, error));
    const size_t batch = tri_min(engine->batch, count);
    float *logits = tri_alloc(batch, engine->config->vocab * sizeof *logits);
    tritium_status status = logits ? tri_sequence_admit(sequence, 0, tokens, count, error)
                                   : TRI_NO_MEMORY(error, "the logits; try a smaller --batch");
    for (size_t first = 0; first < count && status == TRITIUM_OK; first += batch) {
        const size_t part = tri_min(batch, count - first);
        status = tritium_sequence_append(sequence, tokens + first, part, logits, part, error);
        if (status == TRITIUM_OK) status = visit(context, first, part, logits, error);
    }
    free(logits);
    tritium_sequence_destroy(sequence);
    return status;
}
