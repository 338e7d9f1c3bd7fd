// Names of models on the hub: OWNER/NAME[:TAG|:FILE.gguf][@REVISION], or a hub page's address. A
// short name may stand for OWNER/NAME.
#pragma once

#include "tritium.h"

enum { TRI_HUB_PART = 256 };

// Every part is safe to use below a folder.
typedef struct tri_hub_name {
    char repo[TRI_HUB_PART];
    char file[TRI_HUB_PART];     // empty unless one GGUF file is meant
    char tag[TRI_HUB_PART];      // or a word of its name, such as PQ2_0, in upper case
    char revision[TRI_HUB_PART]; // "main" unless given
    char text[3 * TRI_HUB_PART]; // all of it, in the shortest form
} tri_hub_name;

// For a text that is not the path of anything. The error says what it is not.
tritium_status tri_hub_name_parse(const char *text, tri_hub_name *name, tritium_error *error);
