#include "backend/multiplier.h"

#include "base/error.h"

#ifdef TRITIUM_HAS_RTL
#define RTL_CREATE tri_rtl_multiplier_create
#else
#define RTL_CREATE NULL
#endif

static const struct {
    const char *name;
    tri_multiplier_create_fn *create;
    const char *built_with;
} BACKENDS[] = {
    {"cpu", tri_cpu_multiplier_create, "a C compiler"},
    {"rtl", RTL_CREATE, "Verilator"},
    {"fpga", tri_fpga_multiplier_create, "a C compiler"},
};

tritium_status tri_multiplier_create(const char *name, const tri_multiplier_setup *setup,
                                     tri_multiplier **multiplier, tritium_error *error) {
    *multiplier = NULL;
    for (size_t i = 0; i < TRI_COUNT(BACKENDS); i++) {
        if (name && strcmp(name, BACKENDS[i].name) != 0) continue;
        if (BACKENDS[i].create) return BACKENDS[i].create(setup, multiplier, error);
        return TRI_FAIL(error, TRITIUM_UNSUPPORTED,
                        "backend \"%s\" is not in this build; install %s and run make again",
                        BACKENDS[i].name, BACKENDS[i].built_with);
    }
    return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                    "unknown backend \"%s\"; choose cpu, rtl, fpga or cuda", name);
}
