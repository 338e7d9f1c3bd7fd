// Windows gives a thread AMX's tiles when it first uses them.
#include "os/system.h"
#include "os/windows/win32.h"

// Wine shows the processor's tiles, but does not ask Linux for them, and leaves this bit clear.
bool tri_system_has_amx(void) {
    enum { TILE_DATA = 18 }; // XSTATE_AMX_TILE_DATA, which MinGW's headers lack
    return GetEnabledXStateFeatures() >> TILE_DATA & 1;
}

int tri_system_request_amx(void) {
    return 0;
}
