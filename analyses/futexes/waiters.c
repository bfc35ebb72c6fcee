/* The time graph of who waits at each address. An entry's id is its attribute. */
#include "analyses/common/views/rows.h"
#include "analyses/futexes/analysis.h"

static const struct tw_style wait_style = { "WAIT", NULL, 0x646464, 1, NULL };

static tw_attr locks_of(const struct tw_futexes *futexes)
{
    return tw_state_find(futexes->state, TW_ROOT_ATTR, "lock");
}

static bool applies(const void *futexes)
{
    return locks_of(futexes);
}

static bool is_waiter(const struct tw_futexes *futexes, uint32_t entry)
{
    const struct tw_state *state = futexes->state;

    return entry < tw_state_attr_count(state) && locks_of(futexes) &&
           tw_state_parent(state, tw_state_parent(state, entry)) == locks_of(futexes);
}

static const struct tw_thread *thread_of(const struct tw_futexes *futexes, tw_attr waiter)
{
    const int64_t number = tw_state_fact(futexes->state, waiter, "thread").integer;

    return tw_thread_at(futexes->processes, tw_stored_thread(futexes->processes, number));
}

static void send_lock(const struct tw_futexes *futexes, tw_attr lock, struct tw_sink *sink)
{
    const struct tw_state *state = futexes->state;
    const int64_t address = tw_state_fact(state, lock, "address").integer;

    sink->entry(
        sink, &(struct tw_entry){ (int32_t)lock, TW_ROOT_ENTRY, tw_state_span(state),
                                  .labels = { tw_str_of(tw_label_integer(address).text),
                                              tw_str_of(tw_futex_address_label(address).text) } });
    for (tw_attr attr = tw_state_first_child(state, lock); attr;
         attr = tw_state_next_sibling(state, attr)) {
        const struct tw_thread *thread = thread_of(futexes, attr);

        sink->entry(sink, &(struct tw_entry){
                              (int32_t)attr, (int32_t)lock, tw_state_span(state), .has_data = true,
                              .labels = { tw_str_of(tw_label_integer(thread->tid.number).text),
                                          tw_names_text(&futexes->processes->names, thread->name) },
                              .metadata = { { "TID", .number = thread->tid.number } } });
    }
}

static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_futexes *futexes = view->result;
    const struct tw_entry root = tw_root_entry(view);
    const tw_attr locks = locks_of(futexes);

    if (tw_state_attr_count(futexes->state) > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many futexes to list them",
                       view->trace_name);
    sink->entry(sink, &root);
    for (tw_attr lock = locks ? tw_state_first_child(futexes->state, locks) : 0; lock;
         lock = tw_state_next_sibling(futexes->state, lock))
        send_lock(futexes, lock, sink);
    return true;
}

static void paint(const void *context, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    (void)context;
    (void)interval;
    (void)label;
    look->style = wait_style.key;
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_futexes *futexes = view->result;

    for (size_t i = 0; i < count; i++) {
        const struct tw_row_source source = { futexes->state, entries[i], paint };

        if (is_waiter(futexes, entries[i]) &&
            !tw_send_row(view, entries[i], source, window, sink, err))
            return false;
    }
    return true;
}

static void send_styles(struct tw_sink *sink)
{
    sink->style(sink, &wait_style);
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_futexes *futexes = view->result;

    (void)err;
    if (element.type != TW_ELEMENT_STATE || !is_waiter(futexes, element.entry))
        return true;
    const tw_attr lock = tw_state_parent(futexes->state, element.entry);

    tw_sink_detail(
        sink, "Futex",
        tw_futex_address_label(tw_state_fact(futexes->state, lock, "address").integer).text);
    tw_sink_detail(sink, "TID",
                   tw_label_integer(thread_of(futexes, element.entry)->tid.number).text);
    return true;
}

const struct tw_output_class tw_futex_waiters_output = {
    .id = "lttng2.kernel.core.futex.uaddrvswaiter",
    .name = "Uaddr vs Waiter",
    .description = "The threads that wait for each futex",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_futexes_analysis,
    .columns = (const struct tw_column[]){ { "Uaddr or TID", TW_DATA_STRING, NULL },
                                           { "Name", TW_DATA_STRING, NULL },
                                           { NULL } },
    .applies = applies,
    .tree = send_tree,
    .rows = send_rows,
    .styles = send_styles,
    .tooltip = send_tooltip,
};
