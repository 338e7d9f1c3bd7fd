// Stands in for the compiler's header: the tile instructions are the model's, and the rest SIMDe's.
#pragma once

#include_next <immintrin.h>
#include <simde/x86/gfni.h>

#include "model.h"

#undef _tile_zero
#undef _tile_dpbssd
#define _tile_loadconfig model_load_config
#define _tile_storeconfig model_store_config
#define _tile_release model_release
#define _tile_zero model_zero
#define _tile_dpbssd model_multiply

// What kernel/x86/tiles.h writes in assembly.
#define LOAD_TILE(number, memory) model_load(number, memory, 64)
#define STREAM_TILE LOAD_TILE
#define STORE_TILE(number, memory) model_store(number, memory, 64)
