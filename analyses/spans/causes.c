/* A place's `id` names the subject, by its trace and its number. Its `part` is the distance of a
 * span from the subject, in their request. The subject visits each span on its path directly, so
 * the walker's visits never nest, however deep the spans do. */
#include "analyses/spans/causes.h"

#include <stdio.h>

#include "analyses/spans/critical_path.h"
#include "analyses/spans/join.h"

enum { MAX_CALLERS = 32, MAX_SKEW_NOTES = 3 };

#define NO_SUBJECT UINT64_MAX
#define ITS_ROOT (UINT64_C(1) << 63) /* In an id: the subject is the root above that span. */

struct source {
    struct tw_experiment *experiment;
    const struct tw_trace *trace;
    const struct tw_span_store *store;
    struct tw_clock_map clock;

    uint64_t subject_id; /* What the rest is of, or NO_SUBJECT. */
    struct tw_joined_request joined;
    const struct tw_span *subject;
    tw_span_steps steps;
    bool is_noted;
    struct tw_span_id step_id;
};

struct tw_path_place tw_span_place(const struct tw_experiment *experiment,
                                   const struct tw_trace *trace, uint32_t number)
{
    return (struct tw_path_place){ trace, &tw_span_causes,
                                   (uint64_t)(trace - experiment->traces) << 32 | number };
}

static void *open_source(struct tw_experiment *experiment, const struct tw_trace *trace,
                         const void *result, struct tw_error *err)
{
    struct source *source = tw_alloc(1, sizeof *source, err);

    if (source)
        *source =
            (struct source){ experiment, trace, &((const struct tw_span_result *)result)->spans,
                             tw_trace_clock(trace), NO_SUBJECT };
    return source;
}

static void close_source(void *state)
{
    struct source *source = state;

    tw_joined_request_free(&source->joined);
    free(source->steps.items);
    free(source);
}

static bool load_subject(struct source *source, uint64_t id, struct tw_error *err)
{
    uint32_t place;

    if (source->subject_id == id)
        return true;
    source->subject_id = NO_SUBJECT;
    source->is_noted = false;
    if (!tw_request_join(&source->joined, source->experiment, (id & ~ITS_ROOT) >> 32, (uint32_t)id,
                         &place, err))
        return false;
    source->subject = &source->joined.request.spans[place];
    while (id & ITS_ROOT && source->subject->parent != TW_NO_SPAN)
        source->subject = &source->joined.request.spans[source->subject->parent];
    if (!tw_span_critical_path(source->subject, &source->steps, err))
        return false;
    source->subject_id = id;
    return true;
}

static struct tw_str service_of(const struct source *source, const struct tw_span *span)
{
    return tw_service_name(tw_joined_store(&source->joined, span), span->operation);
}

static struct tw_str operation_of(const struct source *source, const struct tw_span *span)
{
    return tw_operation_name(tw_joined_store(&source->joined, span), span->operation);
}

/* What is missing, doubtful or corrected. */

static void note_subtree(const struct source *source, struct tw_cause_query *query)
{
    const struct tw_span *subject = source->subject;
    int64_t last_end_ns = subject->end_ns;
    size_t skews = 0;
    unsigned flags = 0;

    for (const struct tw_span *span = subject; span < subject + subject->size; span++) {
        last_end_ns = TW_MAX(last_end_ns, span->end_ns);
        flags |= span->flags;
        if ((span->flags & TW_SPAN_SKEWED || (span == subject && span->shift_ns)) &&
            skews++ < MAX_SKEW_NOTES)
            tw_cause_note(
                query,
                "The clock of %.80s is behind its caller's, so span %.40s was moved %s later.",
                span->service ? service_of(source, span).data : "a server",
                tw_span_id_of(span).text, tw_label_duration((double)span->shift_ns).text);
    }
    if (skews > MAX_SKEW_NOTES)
        tw_cause_note(query, "%zu spans in all were moved for clock skew.", skews);
    if (last_end_ns > subject->end_ns)
        tw_cause_note(query,
                      "Spans under this one go on for %s after its end; that is not on its path.",
                      tw_label_duration((double)(last_end_ns - subject->end_ns)).text);
    if (flags & TW_SPAN_NO_END)
        tw_cause_note(
            query,
            "Some spans have no end, so the wait for them counts as their parents' own time.");
    if (flags & TW_SPAN_GUESSED_PARENT)
        tw_cause_note(query, "Some spans have the same id; their children were placed by time.");
}

static void note_roots(const struct source *source, struct tw_cause_query *query)
{
    const struct tw_request *request = &source->joined.request;
    const struct tw_span *subject = source->subject;
    size_t strays = 0;

    for (const struct tw_span *root = request->spans; root < request->spans + request->count;
         root += root->size)
        strays += root->flags & (TW_SPAN_ORPHAN | TW_SPAN_CYCLIC) &&
                          (subject < root || subject >= root + root->size)
                      ? root->size
                      : 0;
    if (subject->flags & TW_SPAN_ORPHAN)
        tw_cause_note(query, "The parent of this span, %.*s, is not in the trace.",
                      TW_STR_ARG(subject->parent_id));
    if (subject->flags & TW_SPAN_CYCLIC)
        tw_cause_note(query, "This span is its own ancestor, so it was taken for a root.");
    if (strays)
        tw_cause_note(query, "%zu more %s of this request cannot be placed, for want of a parent.",
                      strays, strays == 1 ? "span" : "spans");
}

/* Steps. */

static void stay(struct source *source, struct tw_cause_query *query, const struct tw_span *span,
                 int64_t start_ns)
{
    source->step_id = tw_span_id_of(span);
    const struct tw_cause_step step = {
        TW_STATE_ACTIVE,
        .is_inferred = span->shift_ns || span->flags & TW_SPAN_GUESSED_PARENT,
        .name = service_of(source, span),
        .work = operation_of(source, span),
        .whole = tw_clock_range_to_own(&source->clock, tw_span_range(span)),
        .fields = { { "span",
                      tw_cell_text((struct tw_str){ source->step_id.text, source->step_id.size }),
                      true },
                    { "trace_id", tw_cell_text(source->joined.request.trace_id), true },
                    { "service", tw_cell_text(service_of(source, span)) },
                    { "skew", span->shift_ns ? tw_cell_integer(span->shift_ns) : TW_NULL_CELL,
                      true } },
    };

    tw_cause_stay(query, start_ns, &step);
}

/* How many steps begin before this time of the source's trace. */
static size_t count_steps_before(const struct source *source, int64_t ts_ns)
{
    size_t low = 0;

    for (size_t high = source->steps.count; low < high;) {
        size_t middle = (low + high) / 2;

        if (tw_clock_to_own(&source->clock, source->steps.items[middle].range.start_ns) < ts_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool explain(void *state, struct tw_cause_query *query, struct tw_error *err)
{
    struct source *source = state;
    struct tw_path_place place = query->place;

    if (!place.owner)
        return true;
    if (!load_subject(source, place.id, err))
        return false;
    if (place.part) {
        stay(source, query, source->subject + place.part, query->floor_ns);
        return true;
    }
    if (!source->is_noted) {
        note_roots(source, query);
        note_subtree(source, query);
        source->is_noted = true;
    }
    size_t before = count_steps_before(source, query->at_ns);

    if (!before)
        return true;
    const struct tw_span_step *step = &source->steps.items[before - 1];
    struct tw_range range = tw_clock_range_to_own(&source->clock, step->range);

    place.trace = &source->experiment->traces[source->subject[step->span].trace];
    place.part = step->span;
    if (query->at_ns > range.end_ns)
        tw_cause_cut(query, range.end_ns);
    else if (step->span)
        tw_cause_visit(query, range.start_ns, place, &(struct tw_cause_step){ .link = "span" });
    else
        stay(source, query, source->subject, range.start_ns);
    return true;
}

static bool name_callers(void *state, struct tw_path_place place, struct tw_range range,
                         struct tw_buffer *names, struct tw_error *err)
{
    struct source *source = state;
    const struct tw_span *callers[MAX_CALLERS];
    size_t count = 0;

    (void)range;
    if (!place.owner)
        return true;
    if (!load_subject(source, place.id, err))
        return false;
    const struct tw_span *spans = source->joined.request.spans;
    const struct tw_span *span = source->subject + place.part;

    /* As a thread's stack would, they stay within the service. */
    while (count < MAX_CALLERS && span != source->subject &&
           spans[span->parent].service == span->service)
        span = callers[count++] = &spans[span->parent];
    while (count)
        tw_buffer_add_sized(names, operation_of(source, callers[--count]));
    return true;
}

/* The subject. */

struct choice {
    const struct tw_subject_request *wanted;
    uint32_t number; /* Or TW_NO_SPAN. */
    int64_t rank;
    struct tw_buffer label;
};

static bool is_called(const struct source *source, struct choice *choice,
                      const struct tw_span *span)
{
    struct tw_str name = tw_str_of(choice->wanted->call);

    choice->label.size = 0;
    tw_operation_label(source->store, span->operation, &choice->label);
    return tw_str_equal(name, tw_buffer_str(&choice->label)) ||
           tw_str_equal(name, tw_operation_name(source->store, span->operation));
}

static void consider(const struct source *source, struct choice *choice,
                     const struct tw_request *request)
{
    const struct tw_subject_request *wanted = choice->wanted;

    for (uint32_t i = 0; i < request->count; i++) {
        const struct tw_span *span = &request->spans[i];
        int64_t rank = span->flags & TW_SPAN_NO_END ? -1 : tw_span_length(span);

        if ((choice->number == TW_NO_SPAN || rank > choice->rank) &&
            tw_ranges_touch(tw_span_range(span), wanted->range) &&
            (wanted->span || wanted->call || span->parent == TW_NO_SPAN) &&
            (!wanted->span || tw_span_has_id(span, wanted->span)) &&
            (!wanted->call || is_called(source, choice, span))) {
            choice->number = request->first_number + i;
            choice->rank = rank;
        }
    }
}

/* The longest root of the pages that lie within the range. The one that is sought is no shorter. */
static int64_t least_root_ns(const struct tw_span_store *store, struct tw_range range)
{
    int64_t least_ns = 0;

    for (const struct tw_page_summary *page = store->pages.items;
         page < store->pages.items + store->pages.count; page++) {
        if (page->range.start_ns >= range.start_ns && page->range.end_ns <= range.end_ns)
            least_ns = TW_MAX(least_ns, page->longest_root_ns);
    }
    return least_ns;
}

static bool search(const struct source *source, struct choice *choice, struct tw_error *err)
{
    const struct tw_subject_request *wanted = choice->wanted;
    struct tw_request_cursor cursor = { source->store, wanted->range, &source->experiment->cancel };
    const struct tw_request *request = NULL;
    enum tw_step step = TW_STEP_END;

    if (wanted->trace_id &&
        !tw_request_named(&cursor.page, source->store, wanted->trace_id, &request, err))
        step = TW_STEP_FAILED;
    else if (request)
        consider(source, choice, request);
    if (!wanted->span && !wanted->call)
        cursor.least_root_ns = least_root_ns(source->store, wanted->range);
    while (!wanted->trace_id && (step = tw_request_next(&cursor, &request, err)) == TW_STEP_ITEM)
        consider(source, choice, request);
    tw_span_page_free(&cursor.page);
    return step == TW_STEP_END && tw_buffer_check(&choice->label, err);
}

static bool choose(void *state, const struct tw_subject_request *wanted, struct tw_subject *subject,
                   struct tw_error *err)
{
    struct source *source = state;
    struct choice choice = { wanted, TW_NO_SPAN };
    bool ok = wanted->has_call_id || wanted->thread || search(source, &choice, err);

    tw_buffer_free(&choice.label);
    if (!ok || choice.number == TW_NO_SPAN)
        return ok;
    struct tw_path_place place = tw_span_place(source->experiment, source->trace, choice.number);

    if (!wanted->span && !wanted->call) /* Another trace may have its parent. */
        place.id |= ITS_ROOT;
    if (!load_subject(source, place.id, err))
        return false;
    const struct tw_span *span = source->subject;

    place.trace = &source->experiment->traces[span->trace];
    subject->place = place;
    subject->range = tw_clock_range_to_own(&source->clock, tw_span_range(span));
    subject->is_unfinished = span->flags & TW_SPAN_NO_END;
    snprintf(subject->id.text, sizeof subject->id.text, "%.39s", tw_span_id_of(span).text);
    snprintf(subject->name, sizeof subject->name, "%s", service_of(source, span).data);
    snprintf(subject->work, sizeof subject->work, "%s", operation_of(source, span).data);
    return true;
}

const struct tw_cause_source tw_span_causes = {
    .rank = TW_RANK_REQUEST,
    .applies = tw_has_spans,
    .open = open_source,
    .close = close_source,
    .explain = explain,
    .choose = choose,
    .calls = name_callers,
};
