#include "analyses/query/sql/supply.h"

#include "analyses/callstack/analysis.h"
#include "analyses/callstack/stacks.h"
#include "analyses/common/symbols/symbols.h"
#include "analyses/query/scripts/analysis.h"
#include "analyses/workspace/outputs.h"

/* One that is deferred is started for all traces, or the query would run again for each. */
static struct tw_store *store_of(const struct tw_experiment *experiment, struct tw_index *index,
                                 const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct tw_error pending;

    if (tw_index_result(index, analysis, err))
        return tw_index_store(index, analysis);
    for (size_t i = 0; err->code == TW_ERR_PENDING && i < experiment->trace_count; i++)
        tw_index_result(experiment->traces[i].index, analysis, &pending);
    return NULL;
}

static struct tw_store *find_store(struct tw_experiment *experiment, const struct tw_trace *trace,
                                   struct tw_str name, struct tw_error *err)
{
    struct tw_index *index = trace->index;
    const struct tw_config *script = tw_str_take(&name, TW_STR(TW_SQL_SCRIPT_PREFIX))
                                         ? tw_stand_in_named(experiment, name)
                                         : NULL;

    if (script) {
        const struct tw_script_result *result = tw_config_result(experiment, script, trace, err);

        return result ? result->store : NULL;
    }
    if (!name.size)
        return tw_index_cursor(index).store;
    const struct tw_analysis_class *analysis = tw_analysis_named(name);

    if (analysis && tw_analysis_has_file(analysis))
        return store_of(experiment, index, analysis, err);
    tw_error_set(err, TW_ERR_IO, "the query asked for an unknown analysis");
    return NULL;
}

static void list_states(struct tw_buffer *reply)
{
    for (size_t i = 0; tw_analysis_with_state(i); i++)
        tw_buffer_add_sized(reply, tw_str_of(tw_analysis_with_state(i)->id));
}

/* One that has failed has no rows, and must not fail the query. */
static bool list_scripts(struct tw_experiment *experiment, const struct tw_trace *trace,
                         struct tw_buffer *reply, struct tw_error *err)
{
    for (size_t i = 0; i < experiment->configs.count; i++) {
        const struct tw_config *config = experiment->configs.items[i];

        if (!tw_config_is_script(config) || !tw_config_covers(config, trace) ||
            tw_stand_in_named(experiment, tw_str_of(config->name)) != config)
            continue;
        if (tw_config_result(experiment, config, trace, err)) {
            tw_buffer_add_varint(reply, strlen(TW_SQL_SCRIPT_PREFIX) + strlen(config->name));
            tw_buffer_printf(reply, TW_SQL_SCRIPT_PREFIX "%s", config->name);
        } else if (err->code == TW_ERR_PENDING) {
            return false;
        }
    }
    return true;
}

static bool list_symbols(struct tw_experiment *experiment, struct tw_index *index,
                         struct tw_buffer *reply, struct tw_error *err)
{
    const struct tw_stacks *stacks = tw_index_result(index, &tw_callstack_analysis, err);
    const struct tw_symbols *symbols =
        stacks ? tw_symbols_get(stacks->symbols, index, experiment, err) : NULL;

    if (!symbols)
        return false;
    tw_buffer_add_str(reply, symbols->changes);
    tw_symbols_release(symbols);
    return true;
}

bool tw_sql_supply(struct tw_experiment *experiment, enum tw_sql_message need,
                   struct tw_decoder *in, int socket, struct tw_buffer *reply, struct tw_error *err)
{
    const struct tw_trace *trace =
        &experiment->traces[tw_decode_below(in, experiment->trace_count)];
    struct tw_index *index = trace->index;

    if (need == TW_SQL_NEED_STATES) {
        list_states(reply);
        return list_scripts(experiment, trace, reply, err);
    }
    if (need == TW_SQL_NEED_SYMBOLS)
        return list_symbols(experiment, index, reply, err);
    struct tw_store *store = find_store(experiment, trace, tw_decode_sized(in), err);
    int file = store ? tw_store_duplicate(store, err) : -1;
    bool ok = file >= 0 && tw_sql_send_file(socket, file, err);

    tw_close(file);
    return ok;
}
