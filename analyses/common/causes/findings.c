#include "analyses/common/causes/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "analyses/common/causes/main_cause.h"
#include "analyses/common/causes/walk.h"

enum { TITLE_BYTES = 1024 };

void tw_findings_free(struct tw_findings *findings)
{
    free(findings->list.items);
    free(findings->group_places.items);
    tw_names_free(&findings->texts);
    tw_names_free(&findings->groups);
    tw_buffer_free(&findings->scratch);
    tw_cause_sources_free(&findings->sources);
}

static tw_name intern_scratch(struct tw_findings *findings, struct tw_names *names)
{
    tw_name name = tw_names_intern(names, tw_buffer_str(&findings->scratch));

    findings->lacks_memory |= findings->scratch.failed || !name;
    tw_buffer_clear(&findings->scratch);
    return name;
}

/* The entry of its group, which is zeroed if it is new; or NULL. */
static struct tw_listed_finding *entry_for(struct tw_findings *findings,
                                           const struct tw_finding *finding,
                                           const struct tw_trace *trace)
{
    tw_name group = TW_NO_NAME;

    if (finding->group.size) {
        tw_buffer_printf(&findings->scratch, "%s %td ", finding->kind,
                         trace - findings->sources.experiment->traces);
        tw_buffer_add_str(&findings->scratch, finding->group);
        group = intern_scratch(findings, &findings->groups);
    }
    if (!tw_array_extend(&findings->group_places, group + 1))
        return NULL;
    uint32_t *place = &findings->group_places.items[group];

    if (!group || !*place) {
        if (!tw_array_extend(&findings->list, findings->list.count + 1))
            return NULL;
        *place = (uint32_t)findings->list.count;
    }
    return &findings->list.items[*place - 1];
}

void tw_findings_add(const struct tw_finding_search *search, const struct tw_finding *finding,
                     const char *title_format, ...)
{
    struct tw_findings *findings = search->findings;
    const struct tw_trace *trace = finding->place.trace ? finding->place.trace : search->trace;
    struct tw_listed_finding *entry = entry_for(findings, finding, trace);
    char title[TITLE_BYTES];
    va_list arguments;

    findings->lacks_memory |= !entry;
    if (!entry)
        return;
    entry->cost_ns = tw_add_saturating(entry->cost_ns, finding->cost_ns);
    if (entry->count++ && finding->cost_ns <= entry->worst_ns)
        return;
    va_start(arguments, title_format);
    vsnprintf(title, sizeof title, title_format, arguments);
    va_end(arguments);
    tw_step_fields_encode(finding->fields, false, &findings->scratch);
    findings->scratch.size -= findings->scratch.size > 0; /* The ids go on in the same list. */
    tw_step_fields_encode(finding->fields, true, &findings->scratch);
    *entry = (struct tw_listed_finding){
        .kind = finding->kind,
        .cost_ns = entry->cost_ns,
        .worst_ns = finding->cost_ns,
        .count = entry->count,
        .place = finding->place,
        .range = tw_axis_range(trace, finding->range),
        .has_rank = finding->has_rank,
        .wants_cause = finding->wants_cause,
        .names_place = finding->names_place,
        .is_inferred = finding->is_inferred,
        .rank = finding->rank,
        .fields = intern_scratch(findings, &findings->texts),
    };
    entry->place.trace = trace;
    entry->title = tw_names_intern(&findings->texts, tw_str_of(title));
    if (finding->as_part.size)
        entry->as_part = tw_names_intern(&findings->texts, finding->as_part);
}

static bool run_finder(struct tw_findings *findings, const struct tw_analysis_class *analysis,
                       struct tw_range range, struct tw_error *err)
{
    const struct tw_finder *finder = analysis->findings;
    struct tw_finding_search search = { .experiment = findings->sources.experiment,
                                        .cancel = findings->sources.cancel,
                                        .findings = findings };

    for (size_t i = 0; i < search.experiment->trace_count; i++) {
        search.trace = &search.experiment->traces[i];
        if (tw_index_status(search.trace->index).state != TW_INDEX_READY)
            continue;
        search.range = tw_own_range(search.trace, range);
        search.result = tw_index_result(search.trace->index, analysis, err);
        if (!search.result || !tw_go_on(search.cancel, err))
            return false;
        if (finder->applies && !finder->applies(search.result))
            continue;
        if (!finder->find(&search, err))
            return false;
        tw_cause_sources_leave(&findings->sources, search.trace);
        if (finder->spans_traces)
            break;
    }
    return true;
}

static int by_falling_cost(const void *left, const void *right)
{
    const struct tw_listed_finding *a = left;
    const struct tw_listed_finding *b = right;

    if (a->cost_ns != b->cost_ns)
        return TW_COMPARE(b->cost_ns, a->cost_ns);
    return a->range.start_ns != b->range.start_ns ? TW_COMPARE(a->range.start_ns, b->range.start_ns)
                                                  : TW_COMPARE(a->title, b->title);
}

static bool is_most_of(const struct tw_listed_finding *part, const struct tw_listed_finding *whole)
{
    const struct tw_range outer = whole->range;

    return part->as_part && part->count == 1 && whole->kind && !whole->as_part &&
           !whole->part_kind && whole->names_place && tw_place_equal(part->place, whole->place) &&
           outer.start_ns <= part->range.start_ns && part->range.end_ns <= outer.end_ns &&
           part->range.end_ns - part->range.start_ns > (outer.end_ns - outer.start_ns) / 2;
}

static void add_part(struct tw_findings *findings, struct tw_listed_finding *whole,
                     const struct tw_listed_finding *part)
{
    tw_buffer_printf(&findings->scratch, "%s, %s",
                     tw_names_text(&findings->texts, whole->title).data,
                     tw_names_text(&findings->texts, part->as_part).data);
    whole->title = intern_scratch(findings, &findings->texts);
    whole->part_kind = part->kind;
    whole->wants_cause = part->wants_cause;
    whole->is_inferred |= part->is_inferred;
}

/* Only among those that could be listed. A part that has been merged has no kind. */
static void merge_parts(struct tw_findings *findings)
{
    struct tw_listed_finding *list = findings->list.items;
    const size_t count = TW_MIN(findings->list.count, 4 * TW_MAX_FINDINGS);
    size_t kept = 0;

    for (size_t part = 0; part < count; part++) {
        for (size_t whole = 0; whole < count && list[part].kind; whole++) {
            if (is_most_of(&list[part], &list[whole])) {
                add_part(findings, &list[whole], &list[part]);
                list[part].kind = NULL;
            }
        }
    }
    for (size_t i = 0; i < findings->list.count; i++) {
        if (list[i].kind)
            list[kept++] = list[i];
    }
    findings->list.count = kept;
}

static bool add_cause(struct tw_findings *findings, struct tw_listed_finding *finding,
                      struct tw_error *err)
{
    struct tw_subject subject = { .place = finding->place, .range = finding->range };
    struct tw_critical_path path = { 0 };
    struct tw_path_place twin;
    struct tw_main_cause cause;
    bool ok = tw_cause_sources_pair(&findings->sources, &subject.place, &twin, err) &&
              tw_walk_path(&findings->sources, &subject, TW_MAIN_CAUSE_STEPS, &path, err);

    if (ok && tw_main_cause_find(&path, &cause)) {
        const struct tw_step_kind *kind = &path.kinds.items[cause.kind];
        bool is_named = finding->names_place &&
                        tw_place_equal(subject.place, tw_thread_place(kind->trace, kind->thread));

        tw_main_cause_describe(&path, &cause, is_named, &findings->scratch);
        finding->is_inferred |= cause.is_inferred;
    }
    tw_critical_path_free(&path);
    return ok;
}

/* Gives it its tid, and the rest of its sentence. */
static bool complete(struct tw_findings *findings, struct tw_listed_finding *finding,
                     struct tw_error *err)
{
    const struct tw_path_place place = finding->place;
    const struct tw_processes *model =
        tw_index_result(place.trace->index, &tw_processes_analysis, err);

    if (!model)
        return false;
    bool is_thread = !place.owner && place.id && place.id < model->threads.count;

    if (is_thread)
        finding->tid = tw_thread_id_cell(model, (tw_thread_number)place.id);
    tw_buffer_add_str(&findings->scratch, tw_names_text(&findings->texts, finding->title));
    if (finding->wants_cause && (is_thread || place.owner) && !add_cause(findings, finding, err))
        return false;
    if (finding->count > 1)
        tw_buffer_printf(&findings->scratch, "; with %" PRId64 " more like it, %s in all",
                         finding->count - 1, tw_label_duration((double)finding->cost_ns).text);
    tw_buffer_add_byte(&findings->scratch, '.');
    finding->title = intern_scratch(findings, &findings->texts);
    return true;
}

bool tw_findings_list(struct tw_findings *findings, struct tw_experiment *experiment,
                      struct tw_range range, const atomic_bool *cancel, struct tw_error *err)
{
    findings->sources = (struct tw_cause_sources){ experiment, cancel };
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (tw_analyses[i]->findings && !run_finder(findings, tw_analyses[i], range, err))
            return false;
    }
    tw_array_sort(&findings->list, by_falling_cost);
    merge_parts(findings);
    findings->left_out = TW_MAX(findings->list.count, TW_MAX_FINDINGS) - TW_MAX_FINDINGS;
    findings->list.count -= findings->left_out;
    for (size_t i = 0; i < findings->list.count; i++) {
        if (!complete(findings, &findings->list.items[i], err))
            return false;
    }
    return tw_names_check(&findings->texts, err) &&
           (!findings->lacks_memory || tw_fail_memory(err));
}
