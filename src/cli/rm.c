// tritium rm
#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/progress.h"
#include "hub/cache.h"

typedef struct rm_arguments {
    const char *name;
} rm_arguments;

static tritium_status rm(const void *data, tritium_error *error) {
    const rm_arguments *arguments = data;
    cli_progress progress;
    cli_progress_begin(&progress, NULL);
    const tritium_convert_options options = cli_progress_conversion(&progress, 0);
    uint64_t bytes;
    const tritium_status status = tri_cache_remove(arguments->name, &options, &bytes, error);
    cli_progress_end(&progress);
    TRI_TRY(status);
    cli_note("Removed %s from the cache (%s)", arguments->name, cli_size(bytes).text);
    return TRITIUM_OK;
}

const cli_command cli_rm_command = {
    .name = "rm",
    .summary = "remove a model from the cache",
    .description =
        "Removes a model and its downloads from the cache. NAME is as `tritium list` "
        "shows it, or a short name. Your own files and the Hugging Face cache are never touched.",
    .examples = {"tritium rm microsoft/bitnet-b1.58-2B-4T"},
    .operand = "NAME",
    .operand_offset = offsetof(rm_arguments, name),
    .arguments_size = sizeof(rm_arguments),
    .run = rm};
