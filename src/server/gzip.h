// Compressed bodies, through zlib.
#pragma once

#include "server/fault.h"

// Replaces `body` with what it stands for under a Content-Encoding, which may be NULL. The result
// may have at most `limit` bytes.
bool tri_decode_body(const char *encoding, size_t limit, tri_buffer *body, tri_fault *fault);
