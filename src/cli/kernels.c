// tritium kernels
#include <string.h>

#include "cli/commands.h"
#include "cli/frame/output.h"
#include "os/cpu.h"

typedef struct kernels_arguments {
    bool json;
} kernels_arguments;

// The CPU may have instructions that the operating system does not allow, such as AMX.
static bool runs(const char *name) {
    const char *found;
    return tritium_kernel_find(name, &found, NULL) == TRITIUM_OK;
}

static const char *verdict(const char *name, bool on_this_cpu) {
    if (!on_this_cpu) return "not on this CPU";
    return runs(name) ? "available" : "refused by the system";
}

static json_t *list_as_json(void) {
    json_t *list = json_array();
    const char *name;
    for (size_t i = 0; (name = tritium_kernel_name(i, NULL)); i++)
        list = cli_json_push(list, json_pack("{ss sb}", "name", name, "available", runs(name)));
    return list;
}

static tritium_status kernels(const void *data, tritium_error *error) {
    const kernels_arguments *arguments = data;
    const char *fastest;
    TRI_TRY(tritium_kernel_find(NULL, &fastest, error));
    char cpu[128];
    tri_cpu_name(cpu, sizeof cpu);
    if (arguments->json)
        return cli_emit_json(json_pack("{so ss so sI}", "kernels", list_as_json(), "default",
                                       fastest, "cpu", cli_json_text(cpu), "threads",
                                       (json_int_t)tri_default_threads()),
                             error);
    bool available;
    const char *name;
    for (size_t i = 0; (name = tritium_kernel_name(i, &available)); i++)
        printf("%-12s%s%s\n", name, verdict(name, available),
               strcmp(name, fastest) == 0 ? " (the default)" : "");
    return TRITIUM_OK;
}

static const cli_option OPTIONS[] = {CLI_JSON_OPTION(offsetof(kernels_arguments, json)), {0}};

const cli_command cli_kernels_command = {
    .name = "kernels",
    .summary = "list the kernels in this build",
    .description = "Lists the kernel sets that --kernel can name, and says which of them this CPU "
                   "can run. All give the same bits.",
    .examples = {"tritium kernels"},
    .groups = {{"Options", OPTIONS, 0}},
    .arguments_size = sizeof(kernels_arguments),
    .run = kernels};
