#include "server/http/pages.h"

#include <string.h>

/* Nothing from elsewhere, nothing inline, and no string ever parsed as markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

const struct tw_page *tw_page_find(const char *method, const char *path)
{
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return NULL;
    for (const struct tw_page *page = tw_pages; page->path; page++) {
        if (strcmp(path, page->path) == 0)
            return page;
    }
    return NULL;
}

enum MHD_Result tw_page_send(const struct tw_page *page, struct MHD_Connection *connection)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(page->size, (void *)page->bytes, MHD_RESPMEM_PERSISTENT);

    if (!reply)
        return MHD_NO;
    MHD_add_response_header(reply, "Content-Type", page->content_type);
    MHD_add_response_header(reply, "Content-Security-Policy", POLICY);
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(reply, "Referrer-Policy", "no-referrer");
    /* The names stay the same from one version to the next. */
    MHD_add_response_header(reply, "Cache-Control", "no-cache");
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, reply);

    MHD_destroy_response(reply);
    return result;
}
