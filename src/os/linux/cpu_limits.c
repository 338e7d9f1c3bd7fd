#include "os/linux/cpu_limits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

// Overlay mounts have longer lines. Those are read in pieces, none of which matches anything.
enum { LINE_BYTES = 4096, PATH_BYTES = 3 * LINE_BYTES };

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_BYTES + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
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
static size_t cpu_quota_of(const char *group, bool unified) {
    const long long quota = read_number(group, unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    const long long period = read_number(group, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    return quota > 0 && period > 0 ? tri_max((size_t)(quota / period), 1) : SIZE_MAX;
}

static size_t memory_quota_of(const char *group, bool unified) {
    const long long bytes =
        read_number(group, unified ? "memory.max" : "memory.limit_in_bytes", false);
    return bytes > 0 ? (size_t)bytes : SIZE_MAX;
}

typedef struct controller {
    const char *name; // between commas
    size_t (*quota_of)(const char *group, bool unified);
} controller;

static bool lists(const char *controllers, const controller *c) {
    char list[LINE_BYTES + 2];
    snprintf(list, sizeof list, ",%s,", controllers);
    return strstr(list, c->name) != NULL;
}

// Cuts the next field off a line of mountinfo, where a space or a backslash is spelled \ooo.
static char *next_field(char **rest) {
    char *field = strsep(rest, " \n");
    if (!field) return "";
    char *to = field;
    for (const char *from = field; *from; from++, to++) {
        *to = *from;
        if (*from != '\\' || strspn(from + 1, "01234567") < 3) continue;
        *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
        from += 3;
    }
    *to = '\0';
    return field;
}

// A mount shows the groups from its `top` down, which in a container is the container's own.
typedef struct mount {
    const char *top, *folder;
} mount;

// A line is "id parent device top folder options [tags...] - type source controllers".
static bool parse_mount(char *line, const controller *c, bool unified, mount *found) {
    for (int i = 0; i < 3; i++) next_field(&line);
    found->top = next_field(&line);
    found->folder = next_field(&line);
    while (line && strcmp(next_field(&line), "-") != 0) continue;
    const char *type = next_field(&line);
    next_field(&line);
    if (unified) return strcmp(type, "cgroup2") == 0;
    return strcmp(type, "cgroup") == 0 && lists(next_field(&line), c);
}

// The rest of a group's path below `top`; NULL when it lies elsewhere. A group outside this
// process's cgroup namespace has a path that begins with "/..".
static const char *path_below(const char *top, const char *group) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, length) != 0) return NULL;
    const char *rest = group + length;
    const bool climbs = strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0;
    return (*rest == '/' || *rest == '\0') && !climbs ? rest : NULL;
}

// Of a group and its ancestors, as far up as one mount shows them.
static size_t quota_in_mount(const char *root, const mount *m, const char *group,
                             const controller *c, bool unified) {
    const char *rest = path_below(m->top, group);
    if (!rest) return SIZE_MAX;
    size_t tightest = SIZE_MAX;
    for (int length = (int)strlen(rest); length >= 0; length--) {
        if (rest[length] != '/' && rest[length] != '\0') continue;
        char folder[PATH_BYTES];
        snprintf(folder, sizeof folder, "%s%s%.*s", root, m->folder, length, rest);
        tightest = tri_min(tightest, c->quota_of(folder, unified));
    }
    return tightest;
}

static size_t tightest_quota(const char *root, const char *group, const controller *c,
                             bool unified) {
    size_t tightest = SIZE_MAX;
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts) return tightest;
    mount found;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, mounts);)
        if (parse_mount(line, c, unified, &found))
            tightest = tri_min(tightest, quota_in_mount(root, &found, group, c, unified));
    fclose(mounts);
    return tightest;
}

static size_t own_quota(const char *root, const controller *c) {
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
        if (unified || lists(controllers, c))
            tightest = tri_min(tightest, tightest_quota(root, group, c, unified));
    }
    fclose(groups);
    return tightest;
}

size_t tri_cpu_quota(const char *root) {
    return own_quota(root, &(controller){",cpu,", cpu_quota_of});
}

size_t tri_memory_quota(const char *root) {
    return own_quota(root, &(controller){",memory,", memory_quota_of});
}

size_t tri_first_sibling(const char *root, size_t cpu) {
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/sys/devices/system/cpu/cpu%zu/topology", root, cpu);
    const long long first = read_number(folder, "thread_siblings_list", false);
    return first >= 0 ? (size_t)first : cpu;
}

// A list such as "0-3,8"; empty when the file is not there.
static cpu_set_t read_list(const char *folder, const char *name) {
    cpu_set_t listed;
    CPU_ZERO(&listed);
    FILE *file = open_in(folder, name);
    if (!file) return listed;
    char line[LINE_BYTES];
    char *text = fgets(line, sizeof line, file);
    fclose(file);
    while (text && *text >= '0' && *text <= '9') {
        const size_t first = strtoul(text, &text, 10);
        const size_t last = *text == '-' ? strtoul(text + 1, &text, 10) : first;
        for (size_t i = first; i <= last && i < CPU_SETSIZE; i++) CPU_SET(i, &listed);
        text += *text == ',';
    }
    return listed;
}

size_t tri_node_cpus(const char *root, size_t index, cpu_set_t *cpus) {
    const cpu_set_t nodes = read_list(root, "sys/devices/system/node/online"), given = *cpus;
    size_t count = 0;
    for (size_t node = 0; node < CPU_SETSIZE; node++) {
        if (!CPU_ISSET(node, &nodes)) continue;
        char folder[PATH_BYTES];
        snprintf(folder, sizeof folder, "%s/sys/devices/system/node/node%zu", root, node);
        cpu_set_t own = read_list(folder, "cpulist");
        CPU_AND(&own, &own, &given);
        if (CPU_COUNT(&own) > 0 && count++ == index) *cpus = own;
    }
    return count;
}

size_t tri_even_nodes(const char *root, const cpu_set_t *cpus) {
    size_t nodes = 0, fewest = SIZE_MAX, most = 0;
    for (cpu_set_t own = *cpus; tri_node_cpus(root, nodes, &own) > nodes; own = *cpus, nodes++) {
        fewest = tri_min(fewest, (size_t)CPU_COUNT(&own));
        most = tri_max(most, (size_t)CPU_COUNT(&own));
    }
    return nodes > 0 && 8 * (most - fewest) <= most ? nodes : 1;
}

static long long capacity_of(const char *root, size_t cpu) {
    char folder[PATH_BYTES];
    snprintf(folder, sizeof folder, "%s/sys/devices/system/cpu/cpu%zu", root, cpu);
    return read_number(folder, "cpu_capacity", false);
}

// Intel's efficiency cores are listed under cpu_atom. Other makers' have a lower cpu_capacity.
size_t tri_efficiency_cpus(const char *root, const cpu_set_t *cpus) {
    cpu_set_t slow = read_list(root, "sys/devices/cpu_atom/cpus");
    CPU_AND(&slow, &slow, cpus);
    if (CPU_COUNT(&slow) > 0) return CPU_EQUAL(&slow, cpus) ? 0 : (size_t)CPU_COUNT(&slow);

    long long capacities[CPU_SETSIZE], highest = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        capacities[cpu] = CPU_ISSET(cpu, cpus) ? capacity_of(root, cpu) : -1;
        if (capacities[cpu] > highest) highest = capacities[cpu];
    }
    size_t count = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        count += capacities[cpu] > 0 && capacities[cpu] < highest * 3 / 4;
    return count;
}
