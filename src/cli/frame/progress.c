#include "cli/frame/progress.h"

#include <string.h>

#include "base/size.h"
#include "cli/frame/output.h"
#include "hub/settings.h"
#include "os/clock.h"
#include "os/interrupt.h"
#include "os/terminal.h"

enum { BAR_COLUMNS = 20 };
static const double BAR_INTERVAL = 0.1, LOG_INTERVAL = 5.0;

void cli_progress_erase(cli_progress *progress) {
    if (progress->bar_is_up) fputs("\r\033[K", stderr);
    progress->bar_is_up = false;
}

void cli_progress_begin(cli_progress *progress, const char *unit) {
    *progress = (cli_progress){.unit = unit};
    tri_interrupts_catch(TRI_INTERRUPT_KEY);
    tri_interrupts_catch(TRI_INTERRUPT_TERMINATE);
}

void cli_progress_end(cli_progress *progress) {
    cli_progress_erase(progress);
    tri_interrupts_release();
    tri_interrupt_deliver();
}

void cli_progress_notice(void *context, const char *message) {
    cli_progress_erase(context);
    cli_note("%s", message);
}

static void describe(const cli_progress *progress, uint64_t done, uint64_t total, double now,
                     char *line, size_t capacity) {
    const double share = total > done ? (double)done / (double)total : 1.0;
    char bar[BAR_COLUMNS + 1] = "", amount[64], left[48] = "";
    memset(bar, '.', BAR_COLUMNS);
    memset(bar, '#', (size_t)(share * (double)BAR_COLUMNS));
    if (progress->unit)
        snprintf(amount, sizeof amount, "%llu of %llu %s", (unsigned long long)done,
                 (unsigned long long)total, progress->unit);
    else
        snprintf(amount, sizeof amount, "%s of %s", cli_size(done).text, cli_size(total).text);
    if (done > progress->first && done < total && now - progress->started > 1) {
        const double rate = (double)(done - progress->first) / (now - progress->started);
        const uint64_t seconds = (uint64_t)((double)(total - done) / rate);
        snprintf(left, sizeof left, ", %u:%02u left", (unsigned)(seconds / 60),
                 (unsigned)(seconds % 60));
    }
    snprintf(line, capacity, "%s [%s] %3.0f%% %s%s", progress->stage, bar, 100 * share, amount,
             left);
}

bool cli_progress_report(void *context, const char *stage, uint64_t done, uint64_t total) {
    cli_progress *progress = context;
    const double now = tri_now();
    if (strncmp(stage, progress->stage, sizeof progress->stage - 1) != 0) {
        snprintf(progress->stage, sizeof progress->stage, "%s", stage);
        progress->started = progress->shown = now;
        progress->first = done;
    }
    if (total == 0 || now - progress->shown < BAR_INTERVAL) return !tri_interrupted();

    char line[256];
    describe(progress, done, total, now, line, sizeof line);
    if (tri_is_terminal(stderr)) {
        fputc('\r', stderr);
        cli_write_untrusted(stderr, line, tri_min(strlen(line), tri_terminal_columns(stderr) - 1));
        fputs("\033[K", stderr);
        progress->bar_is_up = true;
        progress->shown = now;
    } else if (now - progress->shown >= LOG_INTERVAL) {
        cli_note("%s", line);
        progress->shown = now;
    }
    return !tri_interrupted();
}

tritium_status cli_progress_step(cli_progress *progress, const char *stage, uint64_t done,
                                 uint64_t total, tritium_error *error) {
    if (cli_progress_report(progress, stage, done, total)) return TRITIUM_OK;
    return TRI_FAIL(error, TRITIUM_CANCELLED, "interrupted");
}

tritium_convert_options cli_progress_conversion(cli_progress *progress, uint32_t threads) {
    return (tritium_convert_options){.size = sizeof(tritium_convert_options),
                                     .threads = threads,
                                     .progress = cli_progress_report,
                                     .notice = cli_progress_notice,
                                     .context = progress,
                                     .checked_folder = tri_checked_folder(),
                                     .catch_sigbus = true};
}
