// The chat page: its files, and the route that renders its Markdown.
#pragma once

#include "server/service.h"
#include "text/span.h"

typedef struct tri_page_file {
    const char *path;
    const char *type;
    tri_span content;
} tri_page_file;

// The build makes this list from the folder `web`. It ends with a NULL path.
extern const tri_page_file tri_page_files[];

// NULL if the page has no such file.
const tri_page_file *tri_page_find(const char *path);

tri_route_fn tri_page_serve_file, tri_page_render_markdown;

// May add a line break to `markdown`. Refuses with a 413 a text that is too large, or whose HTML
// would be.
bool tri_markdown_to_html(tri_buffer *markdown, tri_buffer *html, tri_fault *fault);
