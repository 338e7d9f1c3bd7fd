// A .trit file as a source and as a sink.
#pragma once

#include "convert/checkpoint.h"

tri_source_fn tri_trit_import;
tri_sink_fn tri_trit_export;
