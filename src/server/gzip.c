// Compressed bodies, through zlib.
#include <strings.h>
#include <zlib.h>

#include "server/http.h"

enum { GZIP_OR_ZLIB = MAX_WBITS + 32, BLOCK = 16 << 10 };

// Stops early once `out` is over the limit. Returns zlib's status.
static int inflate_all(const tri_buffer *in, size_t limit, tri_buffer *out) {
    z_stream stream = {.next_in = (Bytef *)in->data, .avail_in = (uInt)in->size};
    int status = inflateInit2(&stream, GZIP_OR_ZLIB);
    while (status == Z_OK && out->size <= limit) {
        Bytef block[BLOCK];
        stream.next_out = block;
        stream.avail_out = BLOCK;
        status = inflate(&stream, Z_NO_FLUSH);
        tri_buffer_append(out, block, BLOCK - stream.avail_out);
        if (out->failed) status = Z_MEM_ERROR;
        // A gzip stream may have several members.
        if (status == Z_STREAM_END && stream.avail_in) status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status;
}

bool tri_decode_body(const char *encoding, size_t limit, tri_buffer *body, tri_fault *fault) {
    if (!encoding || !encoding[0] || !body->size || strcasecmp(encoding, "identity") == 0)
        return true;
    if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "deflate") != 0)
        return TRI_DENY(fault, 415, "unsupported_encoding",
                        "the Content-Encoding \"%.40s\" is not supported; use gzip, or none",
                        encoding);
    tri_buffer plain = {0};
    const int status = inflate_all(body, limit, &plain);
    tri_buffer_free(body);
    *body = plain;
    if (status == Z_MEM_ERROR) return TRI_DENY_NO_MEMORY(fault);
    if (body->size > limit)
        return TRI_DENY(fault, 413, "request_too_large",
                        "the request's body expands to over the limit of %zu bytes", limit);
    return status == Z_STREAM_END ||
           TRI_REFUSE(fault, NULL, "the request's body is cut off, or is not in %s as it says",
                      encoding);
}
