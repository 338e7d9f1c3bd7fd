// Markdown from a model, as HTML that is safe to show. It is CommonMark with GitHub's tables, task
// lists and strikethrough, except that:
//   - raw HTML stays text;
//   - only http, https and mailto addresses become links, and any other is shown as text;
//   - an image becomes a link, so that showing a reply never loads anything;
//   - every line break is kept, as verse and addresses need;
//   - headings begin at h3, below the page's own.
#pragma once

#include "server/fault.h"

// May add a line break to `markdown`. Refuses with a 413 a text that is too large, or whose HTML
// would be.
bool tri_markdown_to_html(tri_buffer *markdown, tri_buffer *html, tri_fault *fault);
