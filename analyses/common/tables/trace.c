#include "analyses/common/tables/trace.h"

#include "analyses/common/processes/model.h"
#include "analyses/common/tables/wire.h"
#include "base/os/child_main.h"

/* Replaces `message` with the reply. */
static bool ask(const struct tw_sql_trace *trace, enum tw_sql_message need, struct tw_str name,
                struct tw_buffer *message, struct tw_error *err)
{
    tw_buffer_clear(message);
    tw_buffer_add_byte(message, (uint8_t)need);
    tw_buffer_add_varint(message, trace->number);
    tw_buffer_add_sized(message, name);
    if (!tw_buffer_check(message, err))
        return false;
    tw_parent_send(tw_buffer_str(message));
    return tw_parent_receive(message, err);
}

static struct tw_store *fetch_store(const struct tw_sql_trace *trace, struct tw_str name,
                                    struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    struct tw_store *store = NULL;
    int fd = ask(trace, TW_SQL_NEED_FILE, name, &text, err)
                 ? tw_sql_receive_file(TW_CHILD_FIRST_FILE, err)
                 : -1;

    tw_buffer_printf(&text, "%.*s of %.*s", TW_STR_ARG(name.size ? name : TW_STR("events")),
                     TW_STR_ARG(trace->name));
    if (fd >= 0 && tw_buffer_check(&text, err))
        store = tw_store_adopt(fd, tw_buffer_str(&text).data, err);
    tw_buffer_free(&text);
    return store;
}

struct tw_store *tw_sql_store(struct tw_sql_trace *trace, struct tw_str name, struct tw_error *err)
{
    for (size_t i = 0; i < trace->files.count; i++) {
        if (tw_str_equal(name, tw_str_of(trace->files.items[i].name)))
            return trace->files.items[i].store;
    }
    struct tw_sql_file file = { .store = fetch_store(trace, name, err) };

    if (!file.store)
        return NULL;
    file.name = strndup(name.data, name.size);
    if (file.name && tw_array_push(&trace->files, file))
        return file.store;
    free(file.name);
    tw_fail_memory(err);
    return NULL;
}

const void *tw_sql_result(struct tw_sql_trace *trace, const struct tw_analysis_class *analysis,
                          struct tw_error *err)
{
    const void **result = &trace->results[tw_analysis_number(analysis)];
    const void *sources[TW_MAX_SOURCES] = { NULL };

    if (*result)
        return *result;
    for (size_t i = 0; i < TW_MAX_SOURCES && analysis->sources[i]; i++) {
        sources[i] = tw_sql_result(trace, analysis->sources[i], err);
        if (!sources[i])
            return NULL;
    }
    struct tw_store *store = tw_sql_store(trace, tw_str_of(analysis->id), err);

    *result = store ? analysis->open(store, sources, err) : NULL;
    return *result;
}

const struct tw_processes *tw_sql_processes(struct tw_sql_trace *trace, struct tw_error *err)
{
    trace->processes = tw_sql_result(trace, &tw_processes_analysis, err);
    return trace->processes;
}

const struct tw_symbols *tw_sql_symbols(struct tw_sql_trace *trace, const struct tw_names *recorded,
                                        struct tw_error *err)
{
    struct tw_buffer changes = { 0 };

    if (!trace->symbols && ask(trace, TW_SQL_NEED_SYMBOLS, TW_STR(""), &changes, err))
        trace->symbols = tw_symbols_create(recorded, tw_buffer_str(&changes), err);
    tw_buffer_free(&changes);
    return trace->symbols;
}

struct tw_store *tw_sql_events(struct tw_sql_trace *trace, struct tw_error *err)
{
    struct tw_store *store = trace->events ? NULL : tw_sql_store(trace, TW_STR(""), err);

    if (store && tw_event_index_load(&trace->event_index, store, err))
        trace->events = store;
    return trace->events;
}

bool tw_sql_state_names(const struct tw_sql_trace *trace, struct tw_buffer *names,
                        struct tw_error *err)
{
    return ask(trace, TW_SQL_NEED_STATES, TW_STR(""), names, err);
}
