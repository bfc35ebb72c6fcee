#include "tests/fuzz/ctf_metadata.h"

#include "readers/ctf/class.h"
#include "readers/ctf/metadata/file.h"
#include "tests/fuzz/harness.h"

static void compile_all(const struct tw_ctf_trace *trace)
{
    static const struct tw_ctf_threads threads = { { true, true } };
    const struct tw_ctf_layout *layout = &trace->schema.layout;
    struct tw_error err;

    for (const struct tw_ctf_stream_layout *stream = layout->streams;
         stream < layout->streams + layout->stream_count; stream++) {
        tw_require(tw_ctf_stream_layout_of(layout, stream->id) == stream);
        for (const struct tw_ctf_event_layout *event = stream->events;
             event < stream->events + stream->event_count; event++) {
            tw_require(tw_ctf_event_layout_of(stream, event->id) == event);
            tw_require(tw_ctf_class_compile(trace, stream, event, &threads, &err) ||
                       err.code == TW_ERR_LIMIT);
        }
    }
}

void tw_fuzz_ctf_metadata(struct tw_str start, struct tw_str rest)
{
    struct tw_ctf_trace trace = { .is_kernel = rest.size % 2, .kernel.raw_bits = true };
    struct tw_ctf_budget budget = TW_CTF_FIRST_BUDGET;
    struct tw_buffer file = { 0 };
    struct tw_error err = { 0 };

    tw_buffer_add_str(&file, start);
    tw_buffer_add_str(&file, rest);
    tw_ctf_is_metadata(tw_buffer_str(&file));
    trace.schema.metadata =
        tw_ctf_metadata_parse(&file, !tw_ctf_metadata_unwrap(&file), &budget, &err);
    tw_buffer_free(&file);
    if (trace.schema.metadata && tw_ctf_lay_out(&trace.schema.layout, trace.schema.metadata, &err))
        compile_all(&trace);
    else
        tw_require(err.message[0] && (err.code == TW_ERR_UNREADABLE || err.code == TW_ERR_LIMIT));
    tw_ctf_metadata_destroy(trace.schema.metadata);
    tw_require(!budget.bytes);
}
