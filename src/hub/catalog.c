#include "hub/catalog.h"

#include <ctype.h>
#include <string.h>

#include "base/size.h"

// A name must keep its repository, or a script would get another model after an upgrade.
static const tri_published_model MODELS[] = {
    {"bitnet", "microsoft/bitnet-b1.58-2B-4T", 1178623988},
    {"bonsai-2b", "prism-ml/Ternary-Bonsai-2-2B-gguf", 429183456},
    {"bonsai-4b", "prism-ml/Ternary-Bonsai-2-4B-gguf", 949549920},
    {"bonsai-9b", "prism-ml/Ternary-Bonsai-2-9B-gguf", 1997486976},
    {"bonsai-27b", "prism-ml/Ternary-Bonsai-2.5-27B-GGUF", 5993834848},
};

const tri_published_model *tri_published_at(size_t index) {
    return index < TRI_COUNT(MODELS) ? &MODELS[index] : NULL;
}

const tri_published_model *tri_published_named(const char *text) {
    const size_t length = strcspn(text, ":@");
    for (const tri_published_model *model = MODELS; model < MODELS + TRI_COUNT(MODELS); model++) {
        size_t same = 0;
        while (same < length && tolower((unsigned char)text[same]) == model->name[same]) same++;
        if (same == length && !model->name[same]) return model;
    }
    return NULL;
}
