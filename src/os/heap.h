// Hints to the allocator, for a program that runs for weeks and has many threads.
#pragma once

// Makes what one thread frees available to all. Call it before threads are started.
void tri_heap_share(void);

// Hands freed memory back to the system. Takes time in proportion to it.
void tri_heap_trim(void);
