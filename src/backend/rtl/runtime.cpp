// Verilator's runtime, made fit for a library: it prints nothing, and throws where it would exit or
// abort. core.cpp catches.
#include <stdexcept>

static int print_nothing(const char *, ...) {
    return 0;
}

#define VL_PRINTF print_nothing
#define VL_USER_FATAL
#define VL_USER_FINISH
#include "verilated.cpp"
#include "verilated_threads.cpp"

void vl_fatal(const char *, int, const char *, const char *message) {
    throw std::runtime_error(message);
}

void vl_finish(const char *, int, const char *) {
    throw std::runtime_error("$finish");
}
