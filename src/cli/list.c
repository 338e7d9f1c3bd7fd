// tritium list
#include <string.h>

#include "cli/commands.h"
#include "cli/frame/output.h"
#include "hub/cache.h"
#include "hub/name.h"

typedef struct list_arguments {
    bool available, names, json;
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

static void print_published(FILE *stream, bool only_names) {
    const tri_published_model *model;
    for (size_t i = 0; (model = tri_published_at(i)); i++) {
        if (only_names)
            fprintf(stream, "%s\n", model->name);
        else
            fprintf(stream, "%8s  %-11s %s\n", cli_size(model->bytes).text, model->name,
                    model->repo);
    }
}

static tritium_status list_published(const list_arguments *arguments, tritium_error *error) {
    if (!arguments->json) {
        print_published(stdout, arguments->names);
        return TRITIUM_OK;
    }
    json_t *models = json_array();
    const tri_published_model *model;
    for (size_t i = 0; (model = tri_published_at(i)); i++)
        models = cli_json_push(models, json_pack("{ss ss sI}", "name", model->name, "repository",
                                                 model->repo, "bytes", (json_int_t)model->bytes));
    return cli_emit_json(json_pack("{so}", "models", models), error);
}

static void suggest_models(void) {
    cli_note("There is no model in the cache. `tritium pull NAME` downloads one of these:");
    print_published(stderr, false);
}

static tritium_status list(const void *data, tritium_error *error) {
    const list_arguments *arguments = data;
    if (arguments->available) return list_published(arguments, error);
    listing l = {.arguments = arguments, .models = json_array()};
    tritium_status status = tri_cache_list(show, &l, error);
    if (status == TRITIUM_OK && l.arguments->json)
        status = cli_emit_json(json_pack("{sO}", "models", l.models), error);
    else if (status == TRITIUM_OK && l.count == 0)
        suggest_models();
    json_decref(l.models);
    return status;
}

static const cli_option OPTIONS[] = {
    {"available", 0, CLI_FLAG, offsetof(list_arguments, available),
     .help = "list the published models that have short names, with the size of each download"},
    {"names", 0, CLI_FLAG, offsetof(list_arguments, names), .help = "print only the names"},
    CLI_JSON_OPTION(offsetof(list_arguments, json)),
    {0}};

const cli_command cli_list_command = {
    .name = "list",
    .summary = "list the models in the cache, or those to be had",
    .description = "Lists the models in the cache, each with the disk space that it takes, "
                   "downloads included. One that came from a folder or a file goes by that path.",
    .examples = {"tritium list", "tritium list --available"},
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(list_arguments),
    .run = list};
