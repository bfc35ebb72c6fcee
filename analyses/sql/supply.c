/* State systems from elsewhere than tw_analyses join the `intervals` table through find_store() and
 * list_states() alone: the SQL program knows them only by name. */
#include "analyses/sql/supply.h"

#include "analyses/callstack/analysis.h"
#include "analyses/callstack/stacks.h"
#include "analyses/symbols/symbols.h"

static struct tw_store *store_of(struct tw_index *index, const struct tw_analysis_class *analysis,
                                 struct tw_error *err)
{
    return tw_index_result(index, analysis, err) ? tw_index_store(index, analysis) : NULL;
}

static struct tw_store *find_store(struct tw_index *index, struct tw_str name, struct tw_error *err)
{
    if (!name.size)
        return tw_index_cursor(index).store;
    for (size_t i = 0; i < tw_analysis_count; i++) {
        const struct tw_analysis_class *analysis = tw_analyses[i];

        if ((analysis->begin || analysis->derive) && tw_str_equal(name, tw_str_of(analysis->id)))
            return store_of(index, analysis, err);
    }
    tw_error_set(err, TW_ERR_IO, "the query asked for an unknown analysis");
    return NULL;
}

static bool list_states(struct tw_index *index, struct tw_buffer *reply, struct tw_error *err)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        const struct tw_analysis_class *analysis = tw_analyses[i];
        bool has_state = analysis->derives_state;

        if (analysis->begin &&
            !tw_state_is_stored(tw_index_store(index, analysis), &has_state, err))
            return false;
        if (has_state)
            tw_buffer_add_sized(reply, tw_str_of(analysis->id));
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
    struct tw_index *index = experiment->traces[tw_decode_below(in, experiment->trace_count)].index;

    if (need == TW_SQL_NEED_STATES)
        return list_states(index, reply, err);
    if (need == TW_SQL_NEED_SYMBOLS)
        return list_symbols(experiment, index, reply, err);
    struct tw_store *store = find_store(index, tw_decode_sized(in), err);

    return store && tw_sql_send_file(socket, tw_store_descriptor(store), err);
}
