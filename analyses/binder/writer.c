#include "analyses/binder/writer.h"

enum { MOST_METHODS = 1 << 20 };

bool tw_binder_writer_begin(struct tw_binder_writer *writer, const struct tw_build *build,
                            struct tw_error *err)
{
    writer->build = *build;
    writer->built.log.store = build->store;
    writer->state = tw_state_builder_create(build->store, build->budget, err);
    if (writer->state)
        writer->segments = tw_segment_list_writer_create_plain(build->store, err);
    if (writer->segments)
        writer->links = tw_link_writer_create(build->store, build->budget, err);
    return writer->links && (tw_array_extend(&writer->built.methods, 1) || tw_fail_memory(err));
}

void tw_binder_writer_free(struct tw_binder_writer *writer)
{
    free(writer->built.thread_attrs.items);
    free(writer->built.methods.items);
    tw_binder_log_free(&writer->built.log);
    tw_evidence_free(&writer->built.losses);
    tw_map_free(&writer->method_numbers);
    tw_state_builder_destroy(writer->state);
    tw_segment_list_writer_destroy(writer->segments);
    tw_link_writer_destroy(writer->links);
}

bool tw_binder_writer_check(const struct tw_binder_writer *writer, struct tw_error *err)
{
    return tw_state_check(writer->state, err);
}

/* All failures are kept in the state builder. */
static void keep_failure(struct tw_binder_writer *writer, bool ok)
{
    if (!ok)
        tw_state_fail(writer->state, &writer->err);
}

uint32_t tw_binder_write_method(struct tw_binder_writer *writer, struct tw_binder_method method)
{
    tw_binder_methods *methods = &writer->built.methods;
    uint64_t object = (uint64_t)method.pid << 32 | method.node;
    uint64_t function = (uint64_t)method.code << 1 | method.is_one_way;
    uint32_t number = tw_map_get(&writer->method_numbers, object, function);

    if (number || methods->count == MOST_METHODS)
        return number;
    number = (uint32_t)methods->count;
    if (tw_array_push(methods, method) &&
        tw_map_put(&writer->method_numbers, object, function, number))
        return number;
    tw_state_fail_memory(writer->state);
    return 0;
}

uint32_t tw_binder_write_call(struct tw_binder_writer *writer, const struct tw_binder_call *call,
                              bool is_completed)
{
    struct tw_binder_result *built = &writer->built;
    const uint32_t number = built->log.count;
    const struct tw_segment segment = { call->sent_ns, call->returned_ns, call->method,
                                        call->client, number };

    if (writer->err.code)
        return number;
    keep_failure(writer, tw_binder_log_add(&built->log, call, &writer->err) &&
                             (!is_completed ||
                              tw_segment_list_add(writer->segments, &segment, &writer->err)));
    if (is_completed)
        built->longest_ns = TW_MAX(built->longest_ns, call->returned_ns - call->sent_ns);
    return number;
}

static tw_attr thread_attr(struct tw_binder_writer *writer, tw_thread_number thread)
{
    if (!tw_array_extend(&writer->built.thread_attrs, (size_t)thread + 1)) {
        tw_state_fail_memory(writer->state);
        return TW_ROOT_ATTR;
    }
    tw_attr *attr = &writer->built.thread_attrs.items[thread];

    if (!*attr) {
        *attr = tw_state_add(writer->state, TW_ROOT_ATTR, TW_NO_NAME);
        tw_state_describe(writer->state, *attr, "thread", TW_INTEGER(thread));
    }
    return *attr;
}

void tw_binder_write_frame(struct tw_binder_writer *writer, tw_thread_number thread, size_t depth,
                           const struct tw_interval *frame)
{
    const tw_attr outermost = thread_attr(writer, thread);
    tw_attr attr = outermost;

    /* Inner frames end first, but rows must be made from the outside in. */
    for (uint32_t each = 0; each < depth; each++)
        attr = tw_state_frame(writer->state, outermost, each);
    tw_state_enter(writer->state, attr, frame->start_ns, frame->value, frame->detail.first);
    tw_state_leave(writer->state, attr, frame->end_ns, frame->detail.second);
}

void tw_binder_write_gap(struct tw_binder_writer *writer, struct tw_range gap)
{
    if (!tw_evidence_add_gap(&writer->built.losses, gap))
        tw_state_fail_memory(writer->state);
}

void tw_binder_write_link(struct tw_binder_writer *writer, enum tw_binder_message message,
                          const struct tw_binder_call *call, struct tw_range times)
{
    struct tw_binder_method *method = &writer->built.methods.items[call->method];
    const bool is_reply = message == TW_BINDER_REPLY;
    const struct tw_stored_link link = {
        .ends = { [TW_CAUSE] = { times.start_ns, is_reply ? call->server : call->client },
                  [TW_EFFECT] = { times.end_ns, is_reply ? call->client : call->server } },
        .kind = message,
        .name = message,
    };

    if (!method->server)
        method->server = call->server;
    thread_attr(writer, call->client); /* An arrow needs a row at both ends. */
    thread_attr(writer, call->server);
    if (!writer->err.code)
        keep_failure(writer, tw_link_writer_add(writer->links, &link, &writer->err));
}

/* For decode() in analysis.c. */
static bool save_part(struct tw_binder_writer *writer, struct tw_error *err)
{
    struct tw_binder_result *built = &writer->built;
    struct tw_buffer bytes = { 0 };

    tw_segment_list_encode(&built->completed, &bytes);
    tw_buffer_add_signed(&bytes, built->longest_ns);
    tw_buffer_add_varint(&bytes, built->methods.count);
    for (size_t i = 0; i < built->methods.count; i++) {
        const struct tw_binder_method *method = &built->methods.items[i];

        tw_buffer_add_varint(&bytes, method->pid);
        tw_buffer_add_varint(&bytes, method->node);
        tw_buffer_add_varint(&bytes, method->code);
        tw_buffer_add_varint(&bytes, method->is_one_way);
        tw_buffer_add_varint(&bytes, method->server);
    }
    bool ok = tw_binder_log_finish(&built->log, &bytes, err) &&
              tw_store_put(writer->build.store, TW_BINDER_PART, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_binder_writer_finish(struct tw_binder_writer *writer, struct tw_range span,
                             struct tw_error *err)
{
    struct tw_store *store = writer->build.store;
    const struct tw_segment_list_set lists = tw_binder_segments(&writer->built, store);

    return tw_state_close(writer->state, span, err) && tw_link_writer_finish(writer->links, err) &&
           tw_segment_list_finish(writer->segments, &writer->built.completed, err) &&
           tw_segment_index_build(&lists, store, TW_BINDER_INDEX_PART, 1, writer->build.cancel,
                                  err) &&
           tw_evidence_save(&writer->built.losses, store, err) && save_part(writer, err);
}
