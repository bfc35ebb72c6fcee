#include "analyses/slow_calls/analysis.h"

#include "analyses/callstack/analysis.h"
#include "analyses/common/causes/findings.h"
#include "analyses/common/causes/main_cause.h"
#include "analyses/common/causes/walk.h"
#include "analyses/kernel/analysis.h"
#include "analyses/slow_calls/outliers.h"
#include "analyses/slow_calls/ranking.h"
#include "analyses/slow_calls/waits.h"

enum { MOST_CHECKED = 2 * TW_MAX_FINDINGS }; /* Paths that are walked, in one trace. */

/* What the path of a name's longest outlier says of all its outliers. */
enum judgement { UNCHECKED, SLOW, HARMLESS };

/* A thread that a listed call mostly waited for, and when. */
struct culprit {
    tw_thread_number thread;
    struct tw_range times;
};

struct finder {
    const struct tw_finding_search *search;
    const struct tw_kernel_result *kernel;
    struct tw_outliers outliers;
    uint8_t *judgements; /* By name. */
    size_t checked;
    TW_ARRAY(struct culprit) culprits;
    struct tw_buffer place, name;
};

static tw_thread_number thread_of(const struct finder *finder, const struct tw_outlier *outlier)
{
    const struct tw_call_index *index = finder->search->result;

    return tw_thread_of_stack(index->stacks, outlier->stack);
}

/* Whether the kind is a wait for work, in the call at `depth` or further along the path. */
static bool is_idle(const struct tw_critical_path *path, uint32_t kind, bool is_own, uint32_t depth)
{
    struct tw_step_text text = tw_step_text_of(path, kind);
    const struct tw_cell syscall = tw_step_field_find(text.fields, "syscall");

    if (syscall.type == TW_CELL_TEXT && tw_name_awaits_work(syscall.text))
        return true;
    for (uint32_t at = 0; tw_decoder_left(&text.calls); at++) {
        struct tw_str name = tw_decode_sized(&text.calls);

        if ((is_own ? at > depth : !tw_decoder_left(&text.calls)) && tw_name_awaits_work(name))
            return true;
    }
    return false;
}

static bool judge(struct finder *finder, const struct tw_outlier *outlier, struct tw_error *err)
{
    const struct tw_finding_search *search = finder->search;
    const struct tw_subject subject = { tw_thread_place(search->trace, thread_of(finder, outlier)),
                                        tw_axis_range(search->trace, outlier->times) };
    struct tw_critical_path path = { 0 };
    struct tw_main_cause cause;
    int64_t idle_ns = 0;
    bool ok = tw_walk_path(&search->findings->sources, &subject, TW_MAIN_CAUSE_STEPS, &path, err);

    for (uint32_t kind = 0; ok && kind < path.kinds.count; kind++) {
        if (is_idle(&path, kind, !path.kinds.items[kind].link, outlier->depth))
            idle_ns += path.kinds.items[kind].total_ns;
    }
    finder->checked++;
    finder->judgements[outlier->name] = idle_ns > tw_outlier_length(outlier) / 2 ? HARMLESS : SLOW;
    if (ok && finder->judgements[outlier->name] == SLOW && tw_main_cause_find(&path, &cause)) {
        const struct tw_step_kind *kind = &path.kinds.items[cause.kind];

        if (kind->trace == search->trace && kind->thread != subject.place.id)
            ok = tw_array_push(&finder->culprits,
                               (struct culprit){ kind->thread, outlier->times }) ||
                 tw_fail_memory(err);
    }
    tw_critical_path_free(&path);
    return ok;
}

/* A slow call that held up another is that one's cause, and no finding of its own. */
static bool is_culprit(const struct finder *finder, const struct tw_outlier *outlier)
{
    for (size_t i = 0; i < finder->culprits.count; i++) {
        const struct culprit *each = &finder->culprits.items[i];
        int64_t shared_ns = TW_MIN(each->times.end_ns, outlier->times.end_ns) -
                            TW_MAX(each->times.start_ns, outlier->times.start_ns);

        if (each->thread == thread_of(finder, outlier) &&
            shared_ns > tw_outlier_length(outlier) / 2)
            return true;
    }
    return false;
}

/* Where events were lost, a call may have got the end of a later one. */
static bool counts(const struct finder *finder, const struct tw_outlier *outlier)
{
    const struct tw_range range = finder->search->range;

    return thread_of(finder, outlier) && outlier->times.start_ns <= range.end_ns &&
           outlier->times.end_ns >= range.start_ns &&
           !tw_evidence_has_gap(&finder->kernel->evidence, outlier->times);
}

static void report(struct finder *finder, const struct tw_outlier *outlier)
{
    const struct tw_processes *model = finder->kernel->processes;
    const tw_thread_number thread = thread_of(finder, outlier);
    const struct tw_str name = tw_names_text(&finder->outliers.names, outlier->name);
    const struct tw_finding finding = {
        .kind = "slow_call",
        .cost_ns = tw_outlier_length(outlier) - outlier->usual_ns,
        .place = tw_thread_place(finder->search->trace, thread),
        .range = outlier->times,
        .group = name,
        .wants_cause = true,
        .names_place = true,
        .fields = { { "call", tw_cell_text(name) } },
    };

    finder->name.size = finder->place.size = 0;
    tw_add_short_name(&finder->name, name);
    tw_add_place_name(&finder->place,
                      tw_names_text(&model->names, tw_thread_at(model, thread)->name),
                      tw_thread_id_cell(model, thread));
    tw_findings_add(finder->search, &finding, "%.*s on %.*s took %s instead of the usual %s",
                    TW_STR_ARG(tw_buffer_str(&finder->name)),
                    TW_STR_ARG(tw_buffer_str(&finder->place)),
                    tw_label_duration((double)tw_outlier_length(outlier)).text,
                    tw_label_duration((double)outlier->usual_ns).text);
}

static bool report_all(struct finder *finder, struct tw_error *err)
{
    const struct tw_outliers *outliers = &finder->outliers;

    finder->judgements = tw_alloc(tw_names_limit(&outliers->names), 1, err);
    for (size_t i = 0; finder->judgements && i < outliers->list.count; i++) {
        const struct tw_outlier *each = &outliers->list.items[i];

        if (finder->judgements[each->name] == UNCHECKED && finder->checked < MOST_CHECKED &&
            counts(finder, each) && !judge(finder, each, err))
            return false;
    }
    for (size_t i = 0; finder->judgements && i < outliers->list.count; i++) {
        const struct tw_outlier *each = &outliers->list.items[i];

        if (finder->judgements[each->name] == SLOW && counts(finder, each) &&
            !is_culprit(finder, each))
            report(finder, each);
    }
    return finder->judgements && tw_buffer_check(&finder->name, err) &&
           tw_buffer_check(&finder->place, err);
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_call_index *index = search->result;
    struct tw_index *trace = search->trace->index;
    struct finder finder = { search, tw_index_result(trace, &tw_kernel_analysis, err) };
    const struct tw_symbols *symbols =
        finder.kernel ? tw_symbols_get(index->symbols, trace, search->experiment, err) : NULL;
    const struct tw_symbols *call_symbols =
        symbols ? tw_symbols_get(index->stacks->symbols, trace, search->experiment, err) : NULL;
    bool ok =
        call_symbols &&
        tw_outliers_find(&finder.outliers, index, symbols, call_symbols, search->cancel, err) &&
        report_all(&finder, err);

    tw_symbols_release(symbols);
    tw_symbols_release(call_symbols);
    tw_outliers_free(&finder.outliers);
    free(finder.judgements);
    free(finder.culprits.items);
    tw_buffer_free(&finder.place);
    tw_buffer_free(&finder.name);
    return ok;
}

static bool applies(const void *index)
{
    return ((const struct tw_call_index *)index)->call_list_count > 0;
}

const struct tw_analysis_class tw_slow_calls_analysis = {
    .id = "slow_calls",
    .sources = { &tw_callgraph_analysis },
    .queries = (const struct tw_query_class *const[]){ &tw_slow_calls_query, NULL },
    .findings = &(const struct tw_finder){ .applies = applies, .find = find },
};
