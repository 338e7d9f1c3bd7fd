#include "server/page/page.h"

enum { QUICK_MARKDOWN = 8 << 10 };

// Nothing comes from elsewhere, nothing inline runs, and only markdown.js may parse HTML.
static const char POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types markdown";

const tri_page_file *tri_page_find(const char *path) {
    if (strcmp(path, "/") == 0) path = "/index.html";
    for (const tri_page_file *file = tri_page_files; file->path; file++)
        if (strcmp(file->path, path) == 0) return file;
    return NULL;
}

bool tri_page_serve_file(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    (void)service, (void)fault;
    const tri_page_file *file = tri_page_find(exchange->path);
    exchange->content_type = file->type;
    tri_buffer_append(&exchange->output, file->content.data, file->content.size);
    tri_exchange_add_header(exchange, "Content-Security-Policy", POLICY);
    return true;
}

bool tri_page_render_markdown(tri_service *service, tri_exchange *exchange, tri_fault *fault) {
    // Not text/html, so that no browser takes the response for a page of this server's.
    exchange->content_type = "text/plain; charset=utf-8";
    // Some texts take md4c quadratic time, so long ones share the lock of huge JSON bodies.
    const bool slow = exchange->body.size > QUICK_MARKDOWN;
    if (slow) tri_mutex_lock(service->huge_body);
    const bool good = (!slow || (!tri_exchange_abandoned(exchange) &&
                                 tri_queue_is_open(service->queue, fault))) &&
                      tri_markdown_to_html(&exchange->body, &exchange->output, fault);
    if (slow) tri_mutex_unlock(service->huge_body);
    return good;
}
