#include "analyses/callgraph/pprof.h"

#include <zlib.h>

#include "readers/common/protobuf.h"
#include "readers/pprof/fields.h"

#define MAX_PROFILE_BYTES TW_MIB(256)

struct writer {
    const struct tw_graph *graph;
    struct tw_names strings; /* A name's number is its index in the profile's table. */
    uint32_t *ids;           /* By the graph's name: the id of its function and location, or 0. */
    uint32_t id_count;
    struct tw_buffer file, message, inner;
};

static void put_number(struct tw_buffer *out, unsigned field, uint64_t value)
{
    tw_buffer_add_varint(out, field << 3 | TW_WIRE_VARINT);
    tw_buffer_add_varint(out, value);
}

static void put_bytes(struct tw_buffer *out, unsigned field, struct tw_str bytes)
{
    tw_buffer_add_varint(out, field << 3 | TW_WIRE_BYTES);
    tw_buffer_add_sized(out, bytes);
}

/* Moves what has been written to `from` into a field of `out`. */
static void move(struct tw_buffer *out, unsigned field, struct tw_buffer *from)
{
    put_bytes(out, field, tw_buffer_str(from));
    out->failed |= from->failed;
    from->size = 0;
}

static void put_string(struct writer *writer, unsigned field, struct tw_str text)
{
    put_number(&writer->message, field, tw_names_intern(&writer->strings, text));
}

static void put_sample_type(struct writer *writer, struct tw_str name)
{
    enum tw_unit unit = writer->graph->measure.unit;

    put_string(writer, TW_PPROF_TYPE_NAME, name);
    put_string(writer, TW_PPROF_TYPE_UNIT,
               unit == TW_UNIT_NS ? TW_STR("nanoseconds") : tw_str_of(tw_unit_name(unit)));
    move(&writer->file, TW_PPROF_SAMPLE_TYPE, &writer->message);
}

static void put_function(struct writer *writer, uint32_t node)
{
    uint32_t *id = &writer->ids[writer->graph->nodes.items[node].name];

    if (*id)
        return;
    *id = ++writer->id_count;
    put_number(&writer->message, TW_PPROF_ID, *id);
    put_string(writer, TW_PPROF_FUNCTION_NAME, tw_graph_name(writer->graph, node));
    move(&writer->file, TW_PPROF_FUNCTION, &writer->message);
    put_number(&writer->message, TW_PPROF_ID, *id);
    put_number(&writer->inner, TW_PPROF_LINE_FUNCTION, *id);
    move(&writer->message, TW_PPROF_LOCATION_LINE, &writer->inner);
    move(&writer->file, TW_PPROF_LOCATION, &writer->message);
}

static void put_sample(struct writer *writer, uint32_t node, const int64_t *own, bool has_baseline)
{
    const struct tw_graph_node *nodes = writer->graph->nodes.items;

    for (; node; node = nodes[node].parent)
        tw_buffer_add_varint(&writer->inner, writer->ids[nodes[node].name]);
    move(&writer->message, TW_PPROF_SAMPLE_LOCATION, &writer->inner);
    if (has_baseline)
        put_number(&writer->message, TW_PPROF_SAMPLE_VALUE, (uint64_t)own[TW_SIDE_BASELINE]);
    put_number(&writer->message, TW_PPROF_SAMPLE_VALUE, (uint64_t)own[TW_SIDE_CURRENT]);
    move(&writer->file, TW_PPROF_SAMPLE, &writer->message);
}

static bool gzip(const struct tw_buffer *plain, struct tw_buffer *out, struct tw_error *err)
{
    enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = { .next_in = plain->data, .avail_in = (uInt)plain->size };

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return tw_fail_memory(err);
    stream.avail_out = (uInt)deflateBound(&stream, plain->size);
    stream.next_out = tw_buffer_room(out, stream.avail_out);
    bool ok = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;

    if (ok)
        tw_buffer_wrote(out, stream.next_out);
    deflateEnd(&stream);
    return ok || tw_fail_memory(err);
}

static bool check_size(const struct writer *writer, struct tw_error *err)
{
    return writer->file.size <= MAX_PROFILE_BYTES ||
           tw_fail(err, TW_ERR_LIMIT, "the profile passes 256 MiB; ask for fewer paths");
}

bool tw_graph_write_pprof(const struct tw_graph *graph, const tw_graph_nodes *order,
                          bool has_baseline, struct tw_buffer *out, struct tw_error *err)
{
    struct writer writer = { graph };
    tw_own_weight *own = tw_graph_own_weights(graph, order, err);

    writer.ids = tw_alloc(tw_names_limit(&graph->names), sizeof *writer.ids, err);
    bool ok = own && writer.ids;

    if (has_baseline)
        put_sample_type(&writer, TW_STR("baseline"));
    /* "calls" would pass for a number of calls, and "wall" is pprof's word for elapsed time. */
    put_sample_type(&writer, graph->measure.is_sampled
                                 ? tw_graph_measure_name(graph, graph->measure)
                                 : TW_STR("wall"));
    for (size_t i = 0; ok && i < order->count; i++) {
        uint32_t node = order->items[i];

        put_function(&writer, node); /* Its callers came before it. */
        if (own[node][TW_SIDE_CURRENT] || own[node][TW_SIDE_BASELINE])
            put_sample(&writer, node, own[node], has_baseline);
        ok = check_size(&writer, err);
    }
    for (tw_name name = 0; name < tw_names_limit(&writer.strings); name++)
        put_bytes(&writer.file, TW_PPROF_STRING, tw_names_text(&writer.strings, name));
    ok = ok && check_size(&writer, err) && tw_names_check(&writer.strings, err) &&
         tw_buffer_check(&writer.file, err) && gzip(&writer.file, out, err);
    free(own);
    free(writer.ids);
    tw_names_free(&writer.strings);
    tw_buffer_free(&writer.file);
    tw_buffer_free(&writer.message);
    tw_buffer_free(&writer.inner);
    return ok;
}
