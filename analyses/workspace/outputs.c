#include "analyses/workspace/outputs.h"

#include <stdio.h>

#include "analyses/workspace/config_store.h"
#include "analyses/workspace/marker_sets.h"
#include "analyses/workspace/time_offset.h"

enum { NOMINAL_AXIS_NS = 1000000000 };

/* Those that belong to no analysis. */
static const struct tw_output_class *const own_classes[] = { &tw_marker_sets_output,
                                                             &tw_time_offsets_output, NULL };

/* Stands for a configuration that has no outputs. */
static const struct tw_output_class setting_class = { .type = TW_OUTPUT_NONE };

const struct tw_output_class *
tw_output_class_search(bool (*visit)(void *context, const struct tw_output_class *class),
                       void *context)
{
    for (size_t i = 0; i <= tw_analysis_count; i++) {
        const struct tw_output_class *const *classes =
            i < tw_analysis_count ? tw_analyses[i]->outputs : own_classes;

        for (size_t k = 0; classes && classes[k]; k++) {
            if (visit(context, classes[k]))
                return classes[k];
        }
    }
    return NULL;
}

bool tw_output_applies(const struct tw_output_class *class, struct tw_index *index)
{
    const struct tw_analysis_class *analysis = class->analysis;
    struct tw_error err;

    if (tw_index_status(index).state != TW_INDEX_READY ||
        (class->only_for_calls &&
         strcmp(class->only_for_calls, tw_index_calls_identity(index)->id) != 0))
        return false;
    const void *result =
        analysis ? tw_index_result(index, analysis->derive ? analysis->sources[0] : analysis, &err)
                 : index;

    return result && (!class->applies || class->applies(result));
}

bool tw_output_covers(const struct tw_output *output, const struct tw_trace *trace)
{
    const struct tw_config *config = output->config;

    return tw_output_applies(output->class, trace->index) &&
           (!config || tw_config_covers(config, trace)) &&
           (!output->is_child || tw_output_applies(config->type->outputs[0], trace->index));
}

static const void *result_for(const struct tw_output_class *class, struct tw_index *index,
                              struct tw_error *err)
{
    return class->analysis ? tw_index_result(index, class->analysis, err) : index;
}

static bool open_view(const struct tw_output *output, struct tw_experiment *experiment,
                      const struct tw_trace *trace, struct tw_view *view, struct tw_error *err)
{
    const struct tw_config *config = output->config;

    *view = (struct tw_view){ .trace_name = trace->name,
                              .index = trace->index,
                              .id_limit = (uint32_t)(INT32_MAX / experiment->trace_count),
                              .cancel = &experiment->cancel,
                              .experiment = experiment,
                              .trace = trace,
                              .clock = tw_trace_clock(trace),
                              .config = config };
    view->span = view->range = tw_view_own_range(view, tw_experiment_span(experiment));
    if (config && config->type->build && output->class != config->type->messages) {
        view->output = config->type->outputs[0];
        view->result = result_for(view->output, trace->index, err);
        view->built = view->result ? tw_config_build(view, err) : NULL;
        if (!view->built)
            return false;
    }
    view->output = output->class;
    view->result = view->built && config->type->stand_in
                       ? config->type->stand_in(view->built, output->class->analysis)
                       : NULL;
    if (!view->result)
        view->result = result_for(output->class, trace->index, err);
    return view->result;
}

/* What one trace lacks, the later ones lack too. It is all started now, or a request would have to
 * be tried again for each of them. */
bool tw_output_view(const struct tw_output *output, struct tw_experiment *experiment,
                    const struct tw_trace *trace, struct tw_view *view, struct tw_error *err)
{
    if (open_view(output, experiment, trace, view, err))
        return true;
    for (size_t i = trace->number + 1; err->code == TW_ERR_PENDING && i < experiment->trace_count;
         i++) {
        const struct tw_trace *later = &experiment->traces[i];
        struct tw_error pending;
        struct tw_view unused;

        if (tw_index_status(later->index).state == TW_INDEX_READY &&
            tw_output_covers(output, later))
            open_view(output, experiment, later, &unused, &pending);
    }
    return false;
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
    *output = (struct tw_output){ .class = class };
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

struct tw_output tw_output_of_config(const struct tw_config *config)
{
    const struct tw_config_type *type = config->type;
    struct tw_output output = { type->outputs ? type->outputs[0] : &setting_class, config };

    snprintf(output.id, sizeof output.id, "%s:%s", type->outputs ? output.class->id : type->id,
             config->id.text);
    snprintf(output.parent, sizeof output.parent, "%s", config->parent);
    snprintf(output.name, sizeof output.name, "%s", config->name);
    if (type->identify)
        type->identify(&output);
    return output;
}

/* False if the configuration has no output at this place. */
static bool derive(const struct tw_config *config, size_t place, struct tw_output *output)
{
    const struct tw_output_class *const *classes = config->type->outputs;

    *output = tw_output_of_config(config);
    if (place == 0 || !classes || !classes[place])
        return place == 0;
    output->class = classes[place];
    output->is_child = true;
    memcpy(output->parent, output->id, sizeof output->parent);
    snprintf(output->id, sizeof output->id, "%s:%s", output->class->id, config->id.text);
    snprintf(output->name, sizeof output->name, "%.250s - %s", config->name, output->class->name);
    if (config->type->identify)
        config->type->identify(output);
    return true;
}

static bool covers_any(const struct tw_experiment *experiment, const struct tw_config *config)
{
    for (size_t i = 0; i < experiment->trace_count; i++) {
        if (tw_config_covers(config, &experiment->traces[i]))
            return true;
    }
    return false;
}

static bool child_shows(const struct tw_experiment *experiment, const struct tw_output *child)
{
    const struct tw_config_type *type = child->config->type;

    for (size_t i = 0; i < experiment->trace_count; i++) {
        const void *built = tw_config_built(child->config, i);

        if (tw_output_covers(child, &experiment->traces[i]) &&
            (!built || !type->shows || type->shows(built, child->class)))
            return true;
    }
    return false;
}

struct listing {
    struct tw_experiment *experiment;
    tw_output_list *outputs;
};

/* True if memory ran out. */
static bool fails_to_list(void *context, const struct tw_output_class *class)
{
    struct listing *listing = context;
    struct tw_output output;

    return describe(listing->experiment, class, &output) &&
           !tw_array_push(listing->outputs, output);
}

static void name_failure(const struct tw_experiment *experiment, struct tw_output *messages)
{
    struct tw_error failure;
    size_t size = strlen(messages->name);

    if (tw_config_state(messages->config, experiment->builders, &failure) == TW_BUILD_FAILED)
        snprintf(messages->name + size, sizeof messages->name - size, " (failed: %.200s)",
                 failure.message);
}

/* An implied output takes the place of a built-in one, and gives way to any derived one. */
static bool add_derived(tw_output_list *outputs, const struct tw_output *output)
{
    for (size_t i = 0; tw_config_is_implied(output->config) && i < outputs->count; i++) {
        if (strcmp(outputs->items[i].id, output->id) == 0) {
            if (!outputs->items[i].config)
                outputs->items[i] = *output;
            return true;
        }
    }
    return tw_array_push(outputs, *output);
}

static bool list_derived(const struct tw_experiment *experiment, const struct tw_config *config,
                         tw_output_list *outputs)
{
    struct tw_output output;

    if (tw_config_is_implied(config) && !covers_any(experiment, config))
        return true;
    for (size_t place = 0; derive(config, place, &output); place++) {
        if (output.class == config->type->messages)
            name_failure(experiment, &output);
        if ((place == 0 || child_shows(experiment, &output)) && !add_derived(outputs, &output))
            return false;
    }
    return true;
}

bool tw_outputs_list(struct tw_experiment *experiment, tw_output_list *outputs,
                     struct tw_error *err)
{
    if (tw_output_class_search(fails_to_list, &(struct listing){ experiment, outputs }))
        return tw_fail_memory(err);
    tw_array_sort(outputs, by_name);
    for (size_t i = 0; i < experiment->configs.count; i++) {
        if (!list_derived(experiment, experiment->configs.items[i], outputs))
            return tw_fail_memory(err);
    }
    return true;
}

static bool is_shown_gantt_chart(void *context, const struct tw_output_class *class)
{
    const struct tw_experiment *experiment = context;

    for (size_t i = 0; class->type == TW_OUTPUT_GANTT_CHART && i < experiment->trace_count; i++) {
        if (tw_output_applies(class, experiment->traces[i].index))
            return true;
    }
    return false;
}

struct tw_range tw_experiment_axis(struct tw_experiment *experiment)
{
    struct tw_range span = tw_experiment_span(experiment);

    if (span.start_ns == span.end_ns && tw_output_class_search(is_shown_gantt_chart, experiment))
        span.end_ns = tw_time_clamp(span.end_ns + NOMINAL_AXIS_NS);
    return span;
}

static bool answers_to(void *id, const struct tw_output_class *class)
{
    struct tw_str rest = tw_str_of(id);

    if (!tw_str_take(&rest, tw_str_of(class->id)))
        return false;
    if (!class->named_after_calls)
        return !rest.size;
    return tw_str_take_char(&rest, ':') && tw_calls_identity_exists(rest.data);
}

bool tw_output_find(const struct tw_experiment *experiment, const char *id,
                    struct tw_output *output)
{
    struct tw_output derived;

    *output = (struct tw_output){ .class = tw_output_class_search(answers_to, (void *)id) };
    for (size_t i = 0; i < experiment->configs.count; i++) {
        const struct tw_config *config = experiment->configs.items[i];

        for (size_t place = 0; derive(config, place, &derived); place++) {
            if (strcmp(derived.id, id) != 0)
                continue;
            bool answers = !tw_config_is_implied(config) || covers_any(experiment, config);

            if (answers || !output->class) /* It may yet, once the traces are ready. */
                *output = derived;
            if (answers)
                return true;
        }
    }
    return output->class;
}

struct attachment_cursor {
    size_t analysis, place;
};

/* Start with `*at` zeroed. NULL at the end. */
static const struct tw_attachment *next_attachment(const struct tw_output_class *class,
                                                   struct attachment_cursor *at)
{
    for (; at->analysis < tw_analysis_count; at->analysis++, at->place = 0) {
        const struct tw_attachment *attachments = tw_analyses[at->analysis]->attachments;

        while (attachments && attachments[at->place].to) {
            if (attachments[at->place++].to == class)
                return &attachments[at->place - 1];
        }
    }
    return NULL;
}

const struct tw_foreign_marks_class *tw_output_foreign_marks(const struct tw_output_class *class)
{
    struct attachment_cursor at = { 0 };
    const struct tw_attachment *each;

    while ((each = next_attachment(class, &at)) && !each->foreign_marks)
        ;
    return each ? each->foreign_marks : NULL;
}

bool tw_output_send_arrows(const struct tw_view *view, struct tw_window window,
                           struct tw_sink *sink, struct tw_error *err)
{
    struct attachment_cursor at = { 0 };
    bool ok = !view->output->arrows || view->output->arrows(view, window, sink, err);

    for (const struct tw_attachment *each; ok && (each = next_attachment(view->output, &at));)
        ok = !each->arrows || each->arrows(view, window, sink, err);
    return ok;
}

const struct tw_config *tw_stand_in_named(const struct tw_experiment *experiment,
                                          struct tw_str name)
{
    for (size_t i = 0; i < experiment->configs.count; i++) {
        const struct tw_config *config = experiment->configs.items[i];

        if (config->type->stand_in && tw_str_equal(name, tw_str_of(config->name)))
            return config;
    }
    return NULL;
}

const void *tw_config_result(struct tw_experiment *experiment, const struct tw_config *config,
                             const struct tw_trace *trace, struct tw_error *err)
{
    struct tw_output output = tw_output_of_config(config);
    struct tw_view view;

    return tw_output_view(&output, experiment, trace, &view, err) ? view.built : NULL;
}

const struct tw_config_type *tw_output_config_type(const struct tw_output_class *class,
                                                   const char *id)
{
    for (size_t i = 0; class->config_types && class->config_types[i]; i++) {
        if (strcmp(class->config_types[i]->id, id) == 0)
            return class->config_types[i];
    }
    return NULL;
}

static const struct tw_config_type *type_in(const struct tw_output_class *class, const char *id)
{
    const struct tw_config_type *unlisted = class->unlisted_type;

    return unlisted && strcmp(unlisted->id, id) == 0 ? unlisted : tw_output_config_type(class, id);
}

static bool lists_type(void *id, const struct tw_output_class *class)
{
    return type_in(class, id);
}

const struct tw_config_type *tw_config_type_find(const char *id)
{
    const struct tw_output_class *class = tw_output_class_search(lists_type, (void *)id);

    return class ? type_in(class, id) : NULL;
}
