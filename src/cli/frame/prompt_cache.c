#include "cli/frame/prompt_cache.h"

#include "cli/frame/output.h"
#include "os/file.h"

const char *cli_prompt_cache_misuse(const cli_prompt_cache *cache) {
    return cache->read_only && !cache->path ? "--prompt-cache-ro needs --prompt-cache FILE" : NULL;
}

tritium_status cli_prompt_cache_load(const cli_prompt_cache *cache, tritium_sequence *sequence,
                                     const tritium_token *prompt, size_t count,
                                     tritium_error *error) {
    if (!cache->path) return TRITIUM_OK;
    if (cache->read_only && tri_file_stat(cache->path).kind == TRI_MISSING)
        return TRI_FAIL(error, TRITIUM_IO_ERROR,
                        "there is no prompt cache %s; run once without --prompt-cache-ro",
                        cache->path);
    const tritium_status status =
        tritium_prompt_cache_load(sequence, cache->path, prompt, count, error);
    if (status != TRITIUM_BAD_FILE) return status;
    cli_note("Note: %s. %s", error->message,
             cache->read_only ? "It is not used." : "It will be rebuilt.");
    return TRITIUM_OK;
}

void cli_prompt_cache_save(const cli_prompt_cache *cache, const tritium_sequence *sequence,
                           size_t count) {
    tritium_error error;
    if (cache->path && !cache->read_only &&
        tritium_prompt_cache_save(sequence, cache->path, count, &error) != TRITIUM_OK)
        cli_note("Note: the prompt cache was not saved: %s", error.message);
}
