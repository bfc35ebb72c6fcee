#include "analyses/callgraph/folded.h"

#include <inttypes.h>

/* The format has no escapes, so ';' and control characters become '_'. */
static void copy_name(uint8_t *to, struct tw_str name)
{
    for (size_t at = 0; at < name.size;) {
        size_t length = tw_str_utf8_length(tw_str_skip(name, at));
        uint8_t first = (uint8_t)name.data[at];
        bool is_plain = length && first >= ' ' && first != ';' && first != 0x7f &&
                        !(first == 0xc2 && (uint8_t)name.data[at + 1] < 0xa0);

        for (size_t end = at + TW_MAX(length, 1); at < end; at++)
            to[at] = is_plain ? (uint8_t)name.data[at] : '_';
    }
}

void tw_graph_format_path(const struct tw_graph *graph, uint32_t node, struct tw_buffer *path)
{
    size_t size = 0;

    for (uint32_t at = node; at; at = graph->nodes.items[at].parent)
        size += tw_graph_name(graph, at).size + (at != node);
    path->size = 0;
    if (!tw_buffer_room(path, size))
        return;
    path->size = size;
    for (uint32_t at = node; at; at = graph->nodes.items[at].parent) {
        struct tw_str name = tw_graph_name(graph, at);

        if (at != node)
            path->data[--size] = ';';
        size -= name.size;
        copy_name(path->data + size, name);
    }
}

bool tw_graph_fold(const struct tw_graph *graph, const tw_graph_nodes *order, bool has_baseline,
                   tw_line_taker *take, void *context, struct tw_error *err)
{
    tw_own_weight *own_ns = tw_graph_own_weights(graph, order, err);
    struct tw_buffer line = { 0 };
    bool ok = own_ns;

    for (size_t i = 0; ok && i < order->count; i++) {
        const int64_t *own = own_ns[order->items[i]];

        if (!own[TW_SIDE_CURRENT] && !own[TW_SIDE_BASELINE])
            continue;
        tw_graph_format_path(graph, order->items[i], &line);
        if (has_baseline)
            tw_buffer_printf(&line, " %" PRId64, own[TW_SIDE_BASELINE]);
        tw_buffer_printf(&line, " %" PRId64 "\n", own[TW_SIDE_CURRENT]);
        ok = tw_buffer_check(&line, err) && take(context, tw_buffer_str(&line), err);
    }
    tw_buffer_free(&line);
    free(own_ns);
    return ok;
}
