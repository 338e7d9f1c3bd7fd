#include "cli/frame/template.h"

#include <stdlib.h>

#include "cli/frame/input.h"
#include "os/file.h"
#include "text/chat/templates.h"

// A bare word that is no file is taken for a name, so that its refusal lists the names.
static bool is_file(const char *given) {
    return !tri_template_named(given) &&
           (strpbrk(given, "./\\") || tri_file_stat(given).kind != TRI_MISSING);
}

tritium_status cli_template_open(cli_template *template, const char *given, tritium_error *error) {
    *template = (cli_template){.options = TRITIUM_INIT(tritium_chat_options)};
    if (!given || !is_file(given)) {
        template->options.template_name = given;
        return TRITIUM_OK;
    }
    size_t length;
    TRI_TRY(cli_read_text(given, &template->source, &length, error));
    if (strlen(template->source) < length)
        return TRI_FAIL(error, TRITIUM_BAD_FILE, "%s holds a NUL byte, so it is no template",
                        given);
    template->options.template_source = template->source;
    return TRITIUM_OK;
}

void cli_template_close(cli_template *template) {
    free(template->source);
    *template = (cli_template){0};
}
