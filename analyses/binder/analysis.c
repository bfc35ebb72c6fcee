#include "analyses/binder/analysis.h"

#include <inttypes.h>

#include "analyses/binder/matcher.h"
#include "storage/store/part.h"

bool tw_binder_applies(const void *result)
{
    return ((const struct tw_binder_result *)result)->thread_attrs.count > 0;
}

static const struct tw_segment_list *completed_of(const void *binder, size_t number)
{
    (void)number;
    return &((const struct tw_binder_result *)binder)->completed;
}

struct tw_segment_list_set tw_binder_segments(const struct tw_binder_result *binder,
                                              struct tw_store *store)
{
    return (struct tw_segment_list_set){ .store = store,
                                         .list_count = 1,
                                         .stored_key_limit = binder->methods.count,
                                         .key_limit = binder->methods.count,
                                         .longest_ns = binder->longest_ns,
                                         .context = binder,
                                         .list = completed_of };
}

void tw_binder_add_method_name(const struct tw_binder_result *binder, uint64_t number,
                               struct tw_buffer *text)
{
    const struct tw_processes *model = binder->kernel->processes;
    const struct tw_binder_method *method = tw_binder_method_at(binder, number);
    const struct tw_process *process = tw_process_of(model, method->server);

    if (method == binder->methods.items) {
        tw_buffer_add_str(text, TW_STR("other methods"));
        return;
    }
    /* Without tgids, a server's thread passes for a process of its own. */
    if (method->server && process->name && process->pid.number == method->pid)
        tw_buffer_add_str(text, tw_names_text(&model->names, process->name));
    else
        tw_buffer_printf(text, "process %" PRIu32, method->pid);
    tw_buffer_printf(text, " node %" PRIu32 " code %" PRIu32 "%s", method->node, method->code,
                     method->is_one_way ? " (one-way)" : "");
}

/* The kernel analysis knows better, but follows only traces that have its events. */
bool tw_binder_has_gap(const struct tw_binder_result *binder, struct tw_range times)
{
    const struct tw_kernel_result *kernel = binder->kernel;

    return tw_evidence_has_gap(kernel->thread_attrs.count ? &kernel->evidence : &binder->losses,
                               times);
}

bool tw_binder_is_inferred(const struct tw_binder_result *binder, const struct tw_binder_call *call)
{
    return !call->is_one_way &&
           tw_binder_has_gap(binder, (struct tw_range){ call->sent_ns, call->returned_ns });
}

static bool decode(void *into, struct tw_decoder *in)
{
    struct tw_binder_result *binder = into;

    binder->completed = tw_segment_list_decode(in);
    binder->longest_ns = tw_decode_signed(in);
    size_t count = tw_decode_count(in);

    if (!tw_array_extend(&binder->methods, TW_MAX(count, 1)))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_binder_method *method = &binder->methods.items[i];

        method->pid = (uint32_t)tw_decode_varint(in);
        method->node = (uint32_t)tw_decode_varint(in);
        method->code = (uint32_t)tw_decode_varint(in);
        method->is_one_way = tw_decode_varint(in);
        method->server = tw_decode_below(in, binder->kernel->processes->threads.count);
    }
    return tw_binder_log_decode(&binder->log, in);
}

static bool find_threads(struct tw_binder_result *binder, struct tw_error *err)
{
    for (tw_attr attr = tw_state_first_child(binder->state, TW_ROOT_ATTR); attr;
         attr = tw_state_next_sibling(binder->state, attr)) {
        uint64_t number = (uint64_t)tw_state_fact(binder->state, attr, "thread").integer;

        if (number >= binder->kernel->processes->threads.count)
            continue;
        if (!tw_array_extend(&binder->thread_attrs, number + 1))
            return tw_fail_memory(err);
        binder->thread_attrs.items[number] = attr;
    }
    return true;
}

static bool open_links(struct tw_stored_links *links, struct tw_store *store, struct tw_error *err)
{
    /* In the order of enum tw_binder_message. */
    tw_names_intern(&links->names, TW_STR("call"));
    tw_names_intern(&links->names, TW_STR("one-way call"));
    tw_names_intern(&links->names, TW_STR("reply"));
    return tw_names_check(&links->names, err) && tw_link_store_open(&links->store, store, err);
}

static bool open_index(struct tw_binder_result *binder, struct tw_store *store,
                       struct tw_error *err)
{
    const struct tw_segment_list_set lists = tw_binder_segments(binder, store);

    return tw_segment_index_open(&binder->index, &lists, store, TW_BINDER_INDEX_PART, err);
}

static void close_result(void *result)
{
    struct tw_binder_result *binder = result;

    tw_state_destroy(binder->state);
    free(binder->thread_attrs.items);
    free(binder->methods.items);
    tw_binder_log_free(&binder->log);
    tw_segment_index_free(&binder->index);
    tw_link_store_free(&binder->links.store);
    tw_names_free(&binder->links.names);
    tw_evidence_free(&binder->losses);
    free(binder);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_binder_result *binder = tw_alloc(1, sizeof *binder, err);

    if (!binder)
        return NULL;
    binder->kernel = sources[0];
    binder->log.store = store;
    binder->state = tw_state_open(store, err);
    if (binder->state && find_threads(binder, err) &&
        tw_evidence_load(&binder->losses, store, err) &&
        tw_part_load(store, TW_BINDER_PART, decode, binder, err) &&
        open_index(binder, store, err) && open_links(&binder->links, store, err))
        return binder;
    close_result(binder);
    return NULL;
}

static const struct tw_stored_links *links_of(const void *result)
{
    return &((const struct tw_binder_result *)result)->links;
}

const struct tw_analysis_class tw_binder_analysis = {
    .id = "binder",
    .version = 1,
    .sources = { &tw_kernel_analysis },
    .begin = tw_binder_begin,
    .consume = tw_binder_consume,
    .finish = tw_binder_finish,
    .discard = tw_binder_discard,
    .open = open_result,
    .close = close_result,
    .outputs = tw_binder_outputs,
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_binder_calls_table, NULL },
    .links = &(const struct tw_link_source){ .kind = "binder", .stored = links_of },
    .causes = &tw_binder_causes,
    .findings = &tw_binder_finder,
};
