#include "os/memory.h"

#include "os/windows/win32.h"

// Needs windows.h first.
#include <psapi.h>

// Windows counts private memory as it is committed, not as it is touched, so that is left out.
tri_memory_use tri_memory_in_use(void) {
    PROCESS_MEMORY_COUNTERS counters;
    if (!K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters))
        return (tri_memory_use){0};
    return (tri_memory_use){.peak_resident = counters.PeakWorkingSetSize};
}
