#include "os/energy.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/string.h"
#include "os/file.h"

enum { PATH_BYTES = TRI_ENERGY_PATH_BYTES };

typedef struct line {
    char text[64]; // empty when the file cannot be read
} line;

static line read_line(const char *path) {
    line first = {""};
    FILE *file = fopen(path, "r");
    if (!file) return first;
    if (!fgets(first.text, sizeof first.text, file)) first.text[0] = '\0';
    fclose(file);
    first.text[strcspn(first.text, "\n")] = '\0';
    return first;
}

static bool join(char path[PATH_BYTES], const char *folder, const char *name) {
    return snprintf(path, PATH_BYTES, "%s/%s", folder, name) < PATH_BYTES;
}

static line read_attribute(const char *folder, const char *name) {
    char path[PATH_BYTES];
    return join(path, folder, name) ? read_line(path) : (line){""};
}

static bool parse_count(line number, uint64_t *count) {
    char *end;
    *count = strtoull(number.text, &end, 10);
    return end != number.text && *end == '\0';
}

// Counters that only root may read are left out.
static void add_counter(tri_energy *energy, const char *folder, const char *name, uint64_t range,
                        const char *label) {
    if (energy->count == TRI_MAX_ENERGY_COUNTERS) return;
    tri_energy_counter *counter = &energy->counters[energy->count];
    if (!join(counter->path, folder, name) ||
        !parse_count(read_line(counter->path), &counter->last))
        return;
    counter->range = range;
    const size_t used = strlen(energy->source);
    snprintf(energy->source + used, sizeof energy->source - used, "%s%s",
             energy->count++ ? " + " : "", label);
}

// The other zones are parts of a package, or hold it, or are a package again by another route.
static void add_zone(tri_energy *energy, const char *zone) {
    const line name = read_attribute(zone, "name");
    if (strstr(zone, "intel-rapl-mmio:")) return;
    if (!tri_starts_with(name.text, "package-") && strcmp(name.text, "dram") != 0) return;
    uint64_t range;
    if (!parse_count(read_attribute(zone, "max_energy_range_uj"), &range)) range = 0;
    add_counter(energy, zone, "energy_uj", range, name.text);
}

static bool is_graphics_card(const char *driver) {
    static const char *const DRIVERS[] = {"amdgpu", "i915", "nouveau", "xe"};
    for (size_t i = 0; i < TRI_COUNT(DRIVERS); i++)
        if (tri_starts_with(driver, DRIVERS[i])) return true;
    return false;
}

// AMD's drivers count each core and then each socket. Other devices do not say how their channels
// overlap, so only the first is taken.
static void add_monitor(tri_energy *energy, const char *device) {
    const line driver = read_attribute(device, "name");
    if (energy->count > 0 || is_graphics_card(driver.text)) return;
    for (unsigned channel = 1;; channel++) {
        char name[32];
        snprintf(name, sizeof name, "energy%u_label", channel);
        const line label = read_attribute(device, name);
        if (label.text[0] == '\0') break;
        snprintf(name, sizeof name, "energy%u_input", channel);
        if (tri_starts_with(label.text, "Esocket"))
            add_counter(energy, device, name, 0, label.text);
    }
    if (energy->count == 0) add_counter(energy, device, "energy1_input", 0, driver.text);
}

static void visit_class(tri_energy *energy, const char *root, const char *class_folder,
                        void (*visit)(tri_energy *energy, const char *device)) {
    char folder[PATH_BYTES];
    char device[PATH_BYTES];
    tri_listing listing;
    if (!join(folder, root, class_folder) || tri_folder_list(folder, &listing, NULL) != TRITIUM_OK)
        return;
    for (size_t i = 0; i < listing.count; i++)
        if (join(device, folder, listing.names[i])) visit(energy, device);
    tri_listing_free(&listing);
}

void tri_energy_open(tri_energy *energy, const char *root) {
    *energy = (tri_energy){0};
    visit_class(energy, root, "sys/class/powercap", add_zone);
    visit_class(energy, root, "sys/class/hwmon", add_monitor);
}

static double take_microjoules(tri_energy_counter *counter) {
    uint64_t now;
    if (!parse_count(read_line(counter->path), &now)) return NAN;
    const uint64_t before = counter->last;
    counter->last = now;
    if (now >= before) return (double)(now - before);
    return counter->range >= before ? (double)(counter->range - before + now) : NAN;
}

double tri_energy_take(tri_energy *energy) {
    double microjoules = energy->count ? 0 : NAN;
    for (size_t i = 0; i < energy->count; i++)
        microjoules += take_microjoules(&energy->counters[i]);
    return microjoules / 1e6;
}
