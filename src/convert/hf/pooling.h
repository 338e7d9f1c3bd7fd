// What sentence-transformers' files say of the steps after the model.
#pragma once

#include "tritium.h"

#define TRI_HF_MODULES "modules.json"
#define TRI_HF_POOLING "1_Pooling/config.json"

// Refuses any step but last-token pooling and the L2 norm. A folder need not have these files.
tritium_status tri_hf_check_pooling(const char *folder, tritium_error *error);
