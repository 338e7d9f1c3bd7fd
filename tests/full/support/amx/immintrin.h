// Stands in for the compiler's header: the tile instructions are the model's, and the rest SIMDe's.
#pragma once

#include_next <immintrin.h>
#include <simde/x86/gfni.h>

#include "model.h"

#undef _tile_zero
#undef _tile_loadd
#undef _tile_stream_loadd
#undef _tile_stored
#undef _tile_dpbssd
#define _tile_loadconfig model_load_config
#define _tile_storeconfig model_store_config
#define _tile_release model_release
#define _tile_zero model_zero
#define _tile_loadd model_load
#define _tile_stream_loadd model_load
#define _tile_stored model_store
#define _tile_dpbssd model_multiply
