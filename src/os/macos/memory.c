// Never linked or run.
#include "os/memory.h"

#include <mach/mach.h>

tri_memory_use tri_memory_in_use(void) {
    task_vm_info_data_t info;
    mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
    if (task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&info, &count) != KERN_SUCCESS)
        return (tri_memory_use){0};
    return (tri_memory_use){.peak_resident = info.resident_size_peak, .private_now = info.internal};
}

// macOS's allocator hands memory back by itself.
void tri_heap_share(void) {
}

void tri_heap_trim(void) {
}
