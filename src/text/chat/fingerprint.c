// Fingerprints of Jinja text. Two templates share one if they differ only in blanks that are inside
// tags or that a tag's leading minus strips, in their quotes, in writing a string's line break as
// \n, or in what they do when they are given tools.
#include "text/chat/templates.h"

static const uint64_t EMPTY = 0xCBF29CE484222325U; // FNV-1a

static uint64_t mix(uint64_t hash, char byte) {
    return (hash ^ (uint8_t)byte) * 0x100000001B3U;
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

static bool is_word(char byte) {
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static char peek(tri_span text, size_t at) {
    return (char)(at < text.size ? text.data[at] : 0);
}

static char take(tri_span *rest) {
    const char byte = peek(*rest, 0);
    *rest = tri_span_from(*rest, rest->size > 0);
    return byte;
}

static bool skip(tri_span *rest, const char *prefix) {
    if (!tri_span_starts_with(*rest, tri_span_of(prefix))) return false;
    *rest = tri_span_from(*rest, strlen(prefix));
    return true;
}

// Each of these hashes one part, and takes it off the front of `rest`.

static uint64_t scan_text(uint64_t hash, tri_span *rest) {
    uint64_t stripped = hash;
    while (rest->size > 0) {
        if (peek(*rest, 0) == '{' && (peek(*rest, 1) == '{' || peek(*rest, 1) == '%'))
            return peek(*rest, 2) == '-' ? stripped : hash;
        const char byte = take(rest);
        hash = mix(hash, byte);
        if (!is_blank(byte)) stripped = hash;
    }
    return hash;
}

static uint64_t scan_string(uint64_t hash, tri_span *rest, char quote) {
    hash = mix(hash, '\0');
    while (rest->size > 0 && peek(*rest, 0) != quote) {
        if (skip(rest, "\\n")) {
            hash = mix(hash, '\n');
            continue;
        }
        if (skip(rest, "\\")) hash = mix(hash, '\\');
        hash = mix(hash, take(rest));
    }
    take(rest);
    return mix(hash, '\0');
}

static uint64_t scan_tag(uint64_t hash, tri_span *rest) {
    hash = mix(hash, take(rest));
    hash = mix(hash, take(rest));
    skip(rest, "-");
    while (rest->size > 0) {
        const char byte = take(rest);
        if (byte == '\'' || byte == '"')
            hash = scan_string(hash, rest, byte);
        else if (!is_blank(byte))
            hash = mix(hash, byte);
        if (is_word(byte) && !is_word(peek(*rest, 0))) hash = mix(hash, ' ');
        if ((byte == '%' || byte == '}') && skip(rest, "}")) break;
    }
    return hash;
}

// ---- The branch for tools ----

static bool is_statement(tri_span tag, const char *keyword) {
    if (!skip(&tag, "{%")) return false;
    skip(&tag, "-");
    while (is_blank(peek(tag, 0))) take(&tag);
    return skip(&tag, keyword) && !is_word(peek(tag, 0));
}

static bool asks_for_tools(tri_span tag) {
    tri_span question = tri_span_of("{% if tools %}");
    return scan_tag(EMPTY, &tag) == scan_tag(EMPTY, &question);
}

typedef struct branch {
    size_t depth;    // of open blocks, from {% if tools %} inwards; 0 outside it
    uint64_t before; // the hash up to that tag
    bool otherwise;  // the part for tools is over
} branch;

// Whether the tag is the if, else or endif of the test for tools. The branch for tools is taken
// back out of `*hash`.
static bool follow(branch *tools, tri_span tag, uint64_t *hash) {
    if (tools->depth == 0) {
        if (asks_for_tools(tag)) *tools = (branch){.depth = 1, .before = *hash};
        return tools->depth > 0;
    }
    if (is_statement(tag, "if") || is_statement(tag, "for")) tools->depth++;
    if (is_statement(tag, "endif") || is_statement(tag, "endfor")) tools->depth--;
    if (tools->depth > 1) return false;
    // What an elif guards may run, so it stays in the hash, and no known template matches.
    if (is_statement(tag, "elif")) tools->otherwise = true;
    if (tools->depth == 1 && !is_statement(tag, "else")) return false;
    if (!tools->otherwise) *hash = tools->before;
    tools->otherwise = true;
    return true;
}

uint64_t tri_jinja_fingerprint(tri_span jinja) {
    if (jinja.size > 0 && jinja.data[jinja.size - 1] == '\n') jinja.size--; // as Jinja does
    branch tools = {0};
    uint64_t hash = scan_text(EMPTY, &jinja);
    while (jinja.size > 0) {
        if (follow(&tools, jinja, &hash))
            (void)scan_tag(hash, &jinja);
        else
            hash = scan_tag(hash, &jinja);
        hash = scan_text(hash, &jinja);
    }
    return tools.depth > 0 ? EMPTY : hash; // a branch that never closes is no template
}
