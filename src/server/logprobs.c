#include "server/logprobs.h"

#include <math.h>
#include <string.h>

#include "base/size.h"
#include "server/quote.h"
#include "text/tokenizer/tokenizer.h"

static void write_logprob(tri_buffer *out, float logprob) {
    if (isnan(logprob))
        tri_buffer_append_string(out, "null");
    else // JSON has no infinity; OpenAI writes -9999
        tri_buffer_printf(out, "%.9g", isinf(logprob) ? -9999.0 : logprob);
}

static tri_span bytes_of(const tritium_tokenizer *tokenizer, tritium_token token) {
    tri_span bytes;
    bytes.data = tritium_token_bytes(tokenizer, token, &bytes.size);
    return bytes.data ? bytes : (tri_span){"", 0};
}

// Part of a character is spelled as OpenAI does, so that different tokens keep different names.
static void write_name(tri_buffer *out, tri_span bytes) {
    tri_buffer name = {0};
    tri_utf8_append_lossy(&name, bytes.data, bytes.size);
    if (name.size != bytes.size || (name.size && memcmp(name.data, bytes.data, name.size) != 0)) {
        tri_buffer_truncate(&name, 0);
        tri_buffer_append_string(&name, "bytes:");
        for (size_t i = 0; i < bytes.size; i++)
            tri_buffer_printf(&name, "\\x%02x", (unsigned char)bytes.data[i]);
    }
    tri_quote(out, name.data, name.size);
    out->failed = out->failed || name.failed;
    tri_buffer_free(&name);
}

// ---- Chat ----

static void open_entry(tri_buffer *out, tri_span bytes, float logprob) {
    tri_append_comma(out);
    tri_buffer_append_string(out, "{\"token\":");
    write_name(out, bytes);
    tri_buffer_append_string(out, ",\"logprob\":");
    write_logprob(out, logprob);
    tri_buffer_append_string(out, ",\"bytes\":[");
    for (size_t i = 0; i < bytes.size; i++)
        tri_buffer_printf(out, i ? ",%d" : "%d", (unsigned char)bytes.data[i]);
    tri_buffer_append_string(out, "]");
}

static void add_chat_entry(tri_buffer *out, const tritium_tokenizer *tokenizer,
                           const tritium_piece *piece) {
    open_entry(out, bytes_of(tokenizer, piece->token), piece->logprob);
    tri_buffer_append_string(out, ",\"top_logprobs\":[");
    for (size_t i = 0; i < piece->top_count; i++) {
        open_entry(out, bytes_of(tokenizer, piece->top[i].token), piece->top[i].value);
        tri_buffer_append_string(out, "}");
    }
    tri_buffer_append_string(out, "]}");
}

// ---- Completions ----

static void count_characters(tri_logprobs *scores, tri_span text) {
    const size_t skip = tri_min(scores->skipped, text.size);
    scores->skipped -= skip;
    if (!scores->decoder || skip == text.size) return;
    tri_buffer decided = {0};
    tri_text_stream_push(scores->decoder, text.data + skip, text.size - skip, &decided);
    for (size_t i = 0; i < decided.size; i++)
        scores->characters += (decided.data[i] & 0xC0) != 0x80;
    scores->offsets.failed = scores->offsets.failed || decided.failed;
    tri_buffer_free(&decided);
}

void tri_logprobs_start_prompt(tri_logprobs *scores, const tritium_tokenizer *tokenizer,
                               const tri_prompt *prompt, size_t text_size, bool scored) {
    if (tri_text_stream_create(NULL, 0, &scores->decoder, NULL) != TRITIUM_OK)
        scores->offsets.failed = true;
    size_t size = 0;
    for (size_t i = 0; i < prompt->count; i++)
        size += tri_token_text(tokenizer, prompt->tokens[i]).size;
    scores->skipped = size - tri_min(size, text_size);
    for (size_t i = 0; !scored && i < prompt->count; i++)
        count_characters(scores, tri_token_text(tokenizer, prompt->tokens[i]));
}

static void write_pair(tri_buffer *out, tri_span bytes, float logprob) {
    tri_append_comma(out);
    write_name(out, bytes);
    tri_buffer_append_string(out, ":");
    write_logprob(out, logprob);
}

// The token itself is always listed, as OpenAI does.
static void write_top(tri_buffer *out, const tritium_tokenizer *tokenizer,
                      const tritium_piece *piece) {
    tri_append_comma(out);
    if (isnan(piece->logprob)) {
        tri_buffer_append_string(out, "null");
        return;
    }
    tri_buffer_append_string(out, "{");
    bool listed = false;
    for (size_t i = 0; i < piece->top_count; i++) {
        write_pair(out, bytes_of(tokenizer, piece->top[i].token), piece->top[i].value);
        listed = listed || piece->top[i].token == piece->token;
    }
    if (!listed) write_pair(out, bytes_of(tokenizer, piece->token), piece->logprob);
    tri_buffer_append_string(out, "}");
}

void tri_logprobs_add(tri_logprobs *scores, bool chat, const tritium_tokenizer *tokenizer,
                      const tritium_piece *piece) {
    if (chat) {
        add_chat_entry(&scores->tokens, tokenizer, piece);
        return;
    }
    tri_append_comma(&scores->tokens);
    write_name(&scores->tokens, bytes_of(tokenizer, piece->token));
    tri_append_comma(&scores->logprobs);
    write_logprob(&scores->logprobs, piece->logprob);
    write_top(&scores->tops, tokenizer, piece);
    tri_append_comma(&scores->offsets);
    tri_buffer_printf(&scores->offsets, "%zu", scores->characters);
    count_characters(scores, tri_token_text(tokenizer, piece->token));
}

static void flush_list(tri_buffer *out, const char *key, tri_buffer *list) {
    tri_append_comma(out);
    tri_buffer_printf(out, "\"%s\":[", key);
    tri_move_text(out, list);
    tri_buffer_append_string(out, "]");
}

void tri_logprobs_flush(tri_logprobs *scores, bool chat, tri_buffer *out) {
    tri_buffer_append_string(out, "{");
    if (chat) {
        flush_list(out, "content", &scores->tokens);
        tri_buffer_append_string(out, ",\"refusal\":null");
    } else {
        flush_list(out, "tokens", &scores->tokens);
        flush_list(out, "token_logprobs", &scores->logprobs);
        flush_list(out, "top_logprobs", &scores->tops);
        flush_list(out, "text_offset", &scores->offsets);
    }
    tri_buffer_append_string(out, "}");
}

void tri_logprobs_free(tri_logprobs *scores) {
    tri_buffer_free(&scores->tokens);
    tri_buffer_free(&scores->logprobs);
    tri_buffer_free(&scores->tops);
    tri_buffer_free(&scores->offsets);
    tri_text_stream_destroy(scores->decoder);
}
