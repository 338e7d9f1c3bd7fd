// An engine that has a head and its screen and nothing else, to choose tokens from any hidden
// state.
#pragma once

#include "generate/chooser.h"

typedef struct head_rig {
    tri_config config;
    tri_weights weights;
    tritium_engine engine;
    tri_chooser *chooser;
    void *parts[TRI_SCREEN_PARTS]; // the screen's tensors, which a test may damage
} head_rig;

// `head` must outlive the rig, and the rig must not move.
void head_rig_open(head_rig *rig, tri_dense head, size_t threads);
void head_rig_close(head_rig *rig);

// Options with every filter and penalty off, at temperature 1.
tritium_generation_options plain_sampling(void);
