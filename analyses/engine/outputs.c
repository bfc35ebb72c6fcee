#include "analyses/engine/outputs.h"

#include <stdio.h>

bool tw_output_applies(const struct tw_output_class *class, struct tw_index *index)
{
    const struct tw_analysis_class *analysis = class->analysis;
    struct tw_error err;

    if (!analysis)
        return tw_index_status(index).state == TW_INDEX_READY &&
               (!class->applies || class->applies(index));
    const void *result =
        tw_index_result(index, analysis->derive ? analysis->source : analysis, &err);

    return result && (!class->applies || class->applies(result));
}

const struct tw_calls_identity *tw_index_calls_identity(const struct tw_index *index)
{
    const struct tw_reader_class *format =
        tw_reader_named(tw_notes_get(&tw_index_events(index)->notes, TW_PROPERTY_FORMAT));

    return format ? format->calls : &tw_trace_event_calls;
}

/* False if the experiment does not have it. It is named after the first trace that does. */
static bool describe(struct tw_experiment *experiment, const struct tw_output_class *class,
                     struct tw_output *output)
{
    const struct tw_calls_identity *calls = NULL;
    struct tw_error err;

    for (size_t i = 0; !calls && i < experiment->trace_count; i++) {
        if (tw_output_applies(class, experiment->traces[i].index))
            calls = tw_index_calls_identity(experiment->traces[i].index);
    }
    if (!calls && tw_experiment_check(experiment, &err))
        return false;
    calls = calls ? calls : &tw_trace_event_calls;
    output->class = class;
    if (class->named_after_calls) {
        snprintf(output->id, sizeof output->id, "%s:%s", class->id, calls->id);
        snprintf(output->name, sizeof output->name, "%s - %s", calls->name, class->name);
    } else {
        snprintf(output->id, sizeof output->id, "%s", class->id);
        snprintf(output->name, sizeof output->name, "%s", class->name);
    }
    return true;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct tw_output *)left)->name, ((const struct tw_output *)right)->name);
}

bool tw_outputs_list(struct tw_experiment *experiment, tw_output_list *outputs,
                     struct tw_error *err)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_output_class *const *class = tw_analyses[i]->outputs; class && *class;
             class ++) {
            struct tw_output output;

            if (describe(experiment, *class, &output) && !tw_array_push(outputs, output))
                return tw_fail_memory(err);
        }
    }
    tw_array_sort(outputs, by_name);
    return true;
}

const struct tw_output_class *tw_output_class_find(const char *id)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_output_class *const *class = tw_analyses[i]->outputs; class && *class;
             class ++) {
            struct tw_str rest = tw_str_of(id);

            if (tw_str_take(&rest, tw_str_of((*class)->id)) &&
                ((*class)->named_after_calls
                     ? tw_str_take_char(&rest, ':') && tw_calls_identity_exists(rest.data)
                     : !rest.size))
                return *class;
        }
    }
    return NULL;
}

const struct tw_query_class *tw_query_class_find(const char *name)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_query_class *const *class = tw_analyses[i]->queries; class && *class;
             class ++) {
            if (strcmp((*class)->name, name) == 0)
                return *class;
        }
    }
    return NULL;
}
