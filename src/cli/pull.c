// tritium pull
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/frame/output.h"
#include "cli/frame/session.h"

typedef struct pull_arguments {
    const char *name;
    bool no_update, keep_download, json;
    cli_integer threads;
} pull_arguments;

static tritium_status pull(const void *data, tritium_error *error) {
    const pull_arguments *arguments = data;
    char *path;
    tri_freshness freshness = arguments->no_update ? TRI_KEEP_CACHED : TRI_ASK_THE_HUB;
    if (arguments->keep_download) freshness = TRI_ASK_AND_KEEP_DOWNLOADS;
    TRI_TRY(cli_resolve_model(arguments->name, freshness, (uint32_t)arguments->threads.value, &path,
                              error));
    tritium_status status = TRITIUM_OK;
    if (arguments->json) {
        status = cli_emit_json(json_pack("{so}", "path", cli_json_text(path)), error);
    } else {
        cli_write_untrusted(stdout, path, strlen(path));
        putchar('\n');
    }
    free(path);
    return status;
}

#define FIELD(name) offsetof(pull_arguments, name)

static const cli_option OPTIONS[] = {
    {"no-update", 0, CLI_FLAG, FIELD(no_update),
     .help = "do not ask the hub about a model that is in the cache", .exclusive = true},
    {"keep-download", 0, CLI_FLAG, FIELD(keep_download),
     .help = "keep the hub's files too, so that an update fetches only what changed and a new "
             "version of Tritium converts them again",
     .exclusive = true},
    CLI_JSON_OPTION(FIELD(json)),
    CLI_THREADS_OPTION(FIELD(threads)),
    {0}};

const cli_command cli_pull_command = {
    .name = "pull",
    .summary = "download a model into the cache, or bring it up to date",
    .description =
        "Downloads a model from the Hugging Face hub, converts it, and prints the path of its "
        ".trit file. An interrupted download goes on where it stopped, every file is checked "
        "against its checksum, and files in the Hugging Face cache are not downloaded again. Only "
        "the converted file is kept.\n"
        "NAME is a short name from `tritium list --available`, or OWNER/NAME, with @REVISION to "
        "pick a branch, tag or commit; or the address of the "
        "model's page. A local folder or file works too. Of several GGUF files the smallest "
        "ternary language model is taken; :TAG, such as :PQ2_0, or :FILE.gguf picks another.\n"
        "HF_TOKEN, HF_ENDPOINT, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE have their usual meaning. "
        "TRITIUM_CACHE moves the cache.",
    .examples = {"tritium pull bonsai-2b", "tritium pull microsoft/bitnet-b1.58-2B-4T",
                 "tritium pull prism-ml/Ternary-Bonsai-2-2B-gguf:PQ2_0",
                 "tritium pull https://huggingface.co/microsoft/bitnet-b1.58-2B-4T-gguf"},
    .operand = "NAME",
    .operand_offset = FIELD(name),
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(pull_arguments),
    .run = pull};
