// Markdown from a model, as HTML that is safe to show. It is CommonMark with GitHub's tables, task
// lists and strikethrough, except that:
//   - raw HTML stays text;
//   - only http, https and mailto addresses become links, and any other is shown as text;
//   - an image becomes a link, so that showing a reply never loads anything;
//   - every line break is kept, as verse and addresses need;
//   - headings begin at h3, below the page's own.
//
// md4c parses. Its own HTML writer is not used, since that lets any URL through, and cannot be
// stopped when a small text expands to gigabytes.
#include <md4c.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "server/page/page.h"

enum { MAX_MARKDOWN = 64 << 10, MAX_HTML = 1 << 20 };

// Bare addresses are left to the page: before 0.5.1, md4c could corrupt memory in finding them.
static const unsigned DIALECT =
    MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_TASKLISTS | MD_FLAG_STRIKETHROUGH;

typedef struct writer {
    tri_buffer *out;
    unsigned link_depth; // an image may be inside a link, but links do not nest in HTML
} writer;

// What every callback returns. A negative value stops md4c.
static int progress(const writer *at) {
    return at->out->failed || at->out->size > MAX_HTML ? -1 : 0;
}

// ---- Text ----

static const char *escape_of(char c) {
    switch (c) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\0': return "&#xFFFD;";
    default: return NULL;
    }
}

static void write_text(tri_buffer *out, MD_TEXTTYPE type, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        // The browser decodes an entity, and the result is always text.
        const bool begins_entity = type == MD_TEXT_ENTITY && i == 0;
        const char *escape = begins_entity ? NULL : escape_of(text[i]);
        if (escape)
            tri_buffer_append_string(out, escape);
        else
            tri_buffer_append(out, text + i, 1);
    }
}

static void write_attribute(tri_buffer *out, const MD_ATTRIBUTE *value) {
    if (!value->size) return;
    const MD_OFFSET *offsets = value->substr_offsets;
    for (size_t i = 0; offsets[i] < value->size; i++)
        write_text(out, value->substr_types[i], value->text + offsets[i],
                   offsets[i + 1] - offsets[i]);
}

static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context) {
    writer *at = context;
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR)
        tri_buffer_append_string(at->out, "<br>");
    else
        write_text(at->out, type, text, size);
    return progress(at);
}

// ---- Blocks ----

static const char *block_tag(MD_BLOCKTYPE type, const void *detail) {
    static const char *const HEADINGS[] = {"h3", "h4", "h5", "h6", "h6", "h6"};
    static const char *const TAGS[] = {[MD_BLOCK_QUOTE] = "blockquote",
                                       [MD_BLOCK_UL] = "ul",
                                       [MD_BLOCK_OL] = "ol",
                                       [MD_BLOCK_LI] = "li",
                                       [MD_BLOCK_HR] = "hr",
                                       [MD_BLOCK_CODE] = "pre",
                                       [MD_BLOCK_P] = "p",
                                       [MD_BLOCK_TABLE] = "table",
                                       [MD_BLOCK_THEAD] = "thead",
                                       [MD_BLOCK_TBODY] = "tbody",
                                       [MD_BLOCK_TR] = "tr",
                                       [MD_BLOCK_TH] = "th",
                                       [MD_BLOCK_TD] = "td"};
    if (type == MD_BLOCK_H) return HEADINGS[((const MD_BLOCK_H_DETAIL *)detail)->level - 1];
    return type < TRI_COUNT(TAGS) ? TAGS[type] : NULL;
}

static void write_block_attributes(tri_buffer *out, MD_BLOCKTYPE type, const void *detail) {
    if (type == MD_BLOCK_OL) {
        tri_buffer_printf(out, " start=\"%u\"", ((const MD_BLOCK_OL_DETAIL *)detail)->start);
    } else if (type == MD_BLOCK_CODE) {
        tri_buffer_append_string(out, " data-language=\"");
        write_attribute(out, &((const MD_BLOCK_CODE_DETAIL *)detail)->lang);
        tri_buffer_append_string(out, "\"");
    } else if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
        const MD_ALIGN align = ((const MD_BLOCK_TD_DETAIL *)detail)->align;
        if (align == MD_ALIGN_CENTER) tri_buffer_append_string(out, " class=\"center\"");
        if (align == MD_ALIGN_RIGHT) tri_buffer_append_string(out, " class=\"right\"");
    }
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context) {
    writer *at = context;
    const char *tag = block_tag(type, detail);
    if (!tag) return progress(at);
    tri_buffer_printf(at->out, "<%s", tag);
    write_block_attributes(at->out, type, detail);
    tri_buffer_append_string(at->out, type == MD_BLOCK_CODE ? "><code>" : ">");
    const MD_BLOCK_LI_DETAIL *item = type == MD_BLOCK_LI ? detail : NULL;
    if (item && item->is_task)
        tri_buffer_append_string(at->out, item->task_mark == ' ' ? "&#x2610; " : "&#x2611; ");
    return progress(at);
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context) {
    writer *at = context;
    const char *tag = block_tag(type, detail);
    if (type == MD_BLOCK_CODE) tri_buffer_append_string(at->out, "</code>");
    if (tag && type != MD_BLOCK_HR) tri_buffer_printf(at->out, "</%s>", tag);
    return progress(at);
}

// ---- Spans ----

static const char *span_tag(MD_SPANTYPE type) {
    static const char *const TAGS[] = {[MD_SPAN_EM] = "em",
                                       [MD_SPAN_STRONG] = "strong",
                                       [MD_SPAN_CODE] = "code",
                                       [MD_SPAN_DEL] = "del"};
    return type < TRI_COUNT(TAGS) ? TAGS[type] : NULL;
}

// NULL unless the span is a link or an image.
static const MD_ATTRIBUTE *address_of(MD_SPANTYPE type, const void *detail) {
    if (type == MD_SPAN_A) return &((const MD_SPAN_A_DETAIL *)detail)->href;
    return type == MD_SPAN_IMG ? &((const MD_SPAN_IMG_DETAIL *)detail)->src : NULL;
}

// The scheme must be spelled out, so no entity or blank can disguise another.
static bool is_safe(const MD_ATTRIBUTE *address) {
    static const char *const SCHEMES[] = {"https://", "http://", "mailto:"};
    for (size_t i = 0; i < TRI_COUNT(SCHEMES); i++) {
        const size_t length = strlen(SCHEMES[i]);
        if (address->size >= length && strncasecmp(address->text, SCHEMES[i], length) == 0)
            return true;
    }
    return false;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context) {
    writer *at = context;
    const char *tag = span_tag(type);
    if (tag) tri_buffer_printf(at->out, "<%s>", tag);
    const MD_ATTRIBUTE *address = address_of(type, detail);
    if (address && at->link_depth++ == 0 && is_safe(address)) {
        tri_buffer_append_string(at->out, "<a href=\"");
        write_attribute(at->out, address);
        tri_buffer_append_string(at->out, "\">");
    }
    if (type == MD_SPAN_IMG) tri_buffer_append_string(at->out, "[image] ");
    return progress(at);
}

static int leave_span(MD_SPANTYPE type, void *detail, void *context) {
    writer *at = context;
    const char *tag = span_tag(type);
    if (tag) tri_buffer_printf(at->out, "</%s>", tag);
    const MD_ATTRIBUTE *address = address_of(type, detail);
    if (!address) return progress(at);
    if (--at->link_depth == 0 && is_safe(address)) {
        tri_buffer_append_string(at->out, "</a>");
    } else if (address->size) {
        tri_buffer_append_string(at->out, " (");
        write_attribute(at->out, address);
        tri_buffer_append_string(at->out, ")");
    }
    return progress(at);
}

bool tri_markdown_to_html(tri_buffer *markdown, tri_buffer *html, tri_fault *fault) {
    static const MD_PARSER PARSER = {.flags = DIALECT,
                                     .enter_block = enter_block,
                                     .leave_block = leave_block,
                                     .enter_span = enter_span,
                                     .leave_span = leave_span,
                                     .text = on_text};
    if (markdown->size > MAX_MARKDOWN)
        return TRI_DENY(fault, 413, "request_too_large",
                        "the text is over the limit of %d bytes for Markdown", MAX_MARKDOWN);
    // Before 0.5.0, md4c could read past the end of an unfinished last line.
    if (!markdown->size || markdown->data[markdown->size - 1] != '\n')
        tri_buffer_append_string(markdown, "\n");
    if (markdown->failed) return TRI_DENY_NO_MEMORY(fault);

    writer at = {.out = html};
    const int failure = md_parse(markdown->data, (MD_SIZE)markdown->size, &PARSER, &at);
    if (html->size > MAX_HTML)
        return TRI_DENY(fault, 413, "request_too_large",
                        "the text's HTML is over the limit of %d bytes", MAX_HTML);
    return !failure || TRI_DENY_NO_MEMORY(fault);
}
