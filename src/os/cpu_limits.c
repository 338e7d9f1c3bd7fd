#include "os/cpu_limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

enum { LINE_BYTES = 1024, PATH_BYTES = 4096 };

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_BYTES + LINE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "r");
}

// The first or second number on a file's first line; -1 when it is not there.
static long long read_number(const char *folder, const char *name, bool second) {
    FILE *file = open_in(folder, name);
    if (!file) return -1;
    char line[LINE_BYTES];
    const char *text = fgets(line, sizeof line, file);
    fclose(file);
    if (text && second) text = strchr(text, ' ');
    if (!text) return -1;
    char *end;
    const long long number = strtoll(text, &end, 10);
    return end == text ? -1 : number;
}

// Rounded down: a thread that is throttled while it holds an item stalls all the others.
static size_t quota_of(const char *group, bool unified) {
    const long long quota = read_number(group, unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    const long long period = read_number(group, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    return quota > 0 && period > 0 ? tri_max((size_t)(quota / period), 1) : SIZE_MAX;
}

// A container sees its own group at the mount point, whatever path it is told, and the walk up
// ends there.
static size_t tightest_quota(const char *root, char *group, bool unified) {
    size_t tightest = SIZE_MAX;
    for (;;) {
        char folder[PATH_BYTES];
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/cpu", group);
        tightest = tri_min(tightest, quota_of(folder, unified));
        char *last = strrchr(group, '/');
        if (!last) return tightest;
        *last = '\0';
    }
}

static bool lists_cpu(const char *controllers) {
    char list[LINE_BYTES + 2];
    snprintf(list, sizeof list, ",%s,", controllers);
    return strstr(list, ",cpu,") != NULL;
}

size_t tri_cpu_quota(const char *root) {
    size_t tightest = SIZE_MAX;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) return tightest;
    // Each line is "id:controllers:path"; version 2 lists no controllers.
    for (char line[LINE_BYTES]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = '\0';
        const bool unified = controllers[0] == '\0';
        if (unified || lists_cpu(controllers))
            tightest = tri_min(tightest, tightest_quota(root, group, unified));
    }
    fclose(groups);
    return tightest;
}

size_t tri_first_sibling(const char *root, size_t cpu) {
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/sys/devices/system/cpu/cpu%zu/topology", root, cpu);
    const long long first = read_number(folder, "thread_siblings_list", false);
    return first >= 0 ? (size_t)first : cpu;
}
