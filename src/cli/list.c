// tritium list
#include <string.h>

#include "cli/commands.h"
#include "cli/frame/output.h"
#include "hub/cache.h"

typedef struct list_arguments {
    bool names, json;
} list_arguments;

typedef struct listing {
    const list_arguments *arguments;
    json_t *models;
    size_t count;
} listing;

static void show(void *context, const tri_cached_model *model) {
    listing *l = context;
    if (!model->path) {
        cli_note("Unfinished: %s (%s); `tritium pull` goes on with it, `tritium rm` removes it",
                 model->name, cli_size(model->bytes).text);
        return;
    }
    l->count++;
    if (l->arguments->json) {
        l->models = cli_json_push(
            l->models, json_pack("{so so sI}", "name", cli_json_text(model->name), "path",
                                 cli_json_text(model->path), "bytes", (json_int_t)model->bytes));
        return;
    }
    if (!l->arguments->names) printf("%8s  ", cli_size(model->bytes).text);
    cli_write_untrusted(stdout, model->name, strlen(model->name));
    putchar('\n');
}

static tritium_status list(const void *data, tritium_error *error) {
    listing l = {.arguments = data, .models = json_array()};
    tritium_status status = tri_cache_list(show, &l, error);
    if (status == TRITIUM_OK && l.arguments->json)
        status = cli_emit_json(json_pack("{sO}", "models", l.models), error);
    else if (status == TRITIUM_OK && l.count == 0)
        cli_note(
            "There is no model in the cache. Try `tritium pull microsoft/bitnet-b1.58-2B-4T`.");
    json_decref(l.models);
    return status;
}

static const cli_option OPTIONS[] = {
    {"names", 0, CLI_FLAG, offsetof(list_arguments, names), .help = "print only the names"},
    CLI_JSON_OPTION(offsetof(list_arguments, json)),
    {0}};

const cli_command cli_list_command = {
    .name = "list",
    .summary = "list the models in the cache",
    .description = "Lists the models in the cache, each with the disk space that it takes, "
                   "downloads included. One that came from a folder or a file goes by that path.",
    .examples = {"tritium list"},
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(list_arguments),
    .run = list};
