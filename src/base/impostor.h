// Recognises what a failed download or a careless editor leaves under a model's name.
#pragma once

#include <stddef.h>

// A phrase that completes "FILE is ...", with the way out; NULL when the bytes are none of those.
const char *tri_describe_impostor(const void *bytes, size_t size);
