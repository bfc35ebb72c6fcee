#include <stdio.h>

#include "analyses/workspace/alignment_state.h"
#include "base/text/units.h"

struct tw_clock_report tw_trace_clock_report(const struct tw_trace *trace)
{
    const struct tw_alignment *alignment = tw_trace_alignment(trace);
    struct tw_clock_report report = { .error_ns = TW_UNKNOWN_ERROR,
                                      .worst_error_ns = TW_UNKNOWN_ERROR };

    if (!alignment || trace->experiment->alignment_mode == TW_ALIGN_OFF)
        return report;
    const struct tw_placement *placement = &alignment->traces[trace->number];
    int64_t start_ns = placement->span.start_ns;

    report.offset_ns = tw_clock_to_axis(&placement->fit.map, start_ns) - start_ns;
    report.drift_ppm = tw_clock_drift_ppm(&placement->fit.map);
    if (trace->experiment->alignment_mode == TW_ALIGN_STARTS && placement->to_start_ns) {
        report.source = "starts";
        report.against = &trace->experiment->traces[0];
        report.offset_ns = tw_time_clamp(tw_time_clamp(report.offset_ns) + placement->to_start_ns);
    } else if (placement->aligner) {
        report.source = placement->aligner->source;
        report.against = &trace->experiment->traces[placement->against];
        report.is_stated = placement->aligner->is_stated;
        report.evidence_count = placement->evidence_count;
        report.error_ns = placement->error_ns;
        report.worst_error_ns = placement->worst_error_ns;
    }
    return report;
}

static struct tw_label length_of(int64_t duration_ns)
{
    return tw_label_duration((double)llabs(duration_ns));
}

void tw_trace_describe_alignment(const struct tw_trace *trace, struct tw_buffer *text)
{
    struct tw_clock_report report = tw_trace_clock_report(trace);

    if (!report.source || report.is_stated || (!report.offset_ns && report.drift_ppm == 0))
        return;
    tw_buffer_printf(text, "aligned with '%s' by %s: moved %s %s", report.against->name,
                     report.source, length_of(report.offset_ns).text,
                     report.offset_ns < 0 ? "earlier" : "later");
    if (report.drift_ppm != 0)
        tw_buffer_printf(text, ", with a drift of %+.3f ppm", report.drift_ppm);
    if (report.error_ns >= 0 && report.worst_error_ns >= 0)
        tw_buffer_printf(text, "; right within %s during the %s, and %s over the whole trace",
                         length_of(report.error_ns).text, report.source,
                         length_of(report.worst_error_ns).text);
    else if (report.evidence_count)
        tw_buffer_printf(text, "; the %s set no bound on the error", report.source);
}

static void set(struct tw_notes *notes, const char *key, const char *value)
{
    tw_notes_set(notes, tw_str_of(key), tw_str_of(value));
}

static void note_correction(const struct tw_trace *trace, struct tw_notes *notes)
{
    struct tw_clock_report report = tw_trace_clock_report(trace);
    struct tw_label drift;

    if (!report.source)
        return;
    snprintf(drift.text, sizeof drift.text, "%.6f", report.drift_ppm);
    set(notes, "clock_source", report.source);
    set(notes, "clock_reference", report.against->name);
    set(notes, "clock_offset", tw_label_integer(report.offset_ns).text);
    set(notes, "clock_drift_ppm", drift.text);
    if (report.evidence_count)
        set(notes, "clock_evidence", tw_label_integer((int64_t)report.evidence_count).text);
    if (report.error_ns >= 0)
        set(notes, "clock_error", tw_label_integer(report.error_ns).text);
    if (report.worst_error_ns >= 0)
        set(notes, "clock_worst_error", tw_label_integer(report.worst_error_ns).text);
}

static const char *advice_for(const struct tw_trace *one, const struct tw_trace *other)
{
    if (one->experiment->alignment_mode == TW_ALIGN_OFF)
        return "; alignment is off";
    return one->user_offset_ns != other->user_offset_ns ? "; check the time offsets" : "";
}

/* Judges the times as they are shown, with the offsets of users. */
static void warn_of_contradictions(const struct tw_trace *trace,
                                   const struct tw_alignment *alignment, struct tw_notes *notes)
{
    const struct tw_clock_map clock = tw_trace_clock(trace);

    for (size_t i = 0; i < alignment->evidence.pairs.count; i++) {
        const struct tw_pair_evidence *pair = &alignment->evidence.pairs.items[i];
        struct tw_clock_point worst;

        if (pair->own != trace->number)
            continue;
        const struct tw_trace *other = &trace->experiment->traces[pair->other];
        const struct tw_clock_map other_clock = tw_trace_clock(other);
        int64_t early_ns = tw_pair_evidence_violation_ns(pair, &clock, &other_clock, &worst);

        if (early_ns > pair->aligner->tolerance_ns)
            tw_notes_warn_with(
                notes, alignment->fits[i].is_consistent ? TW_WARN_CLOCK_SKEW : TW_WARN_CLOCK_UNFIT,
                1, TW_TIME(tw_clock_to_axis(&clock, worst.own_ns)),
                "by up to %s, in the %s shared with '%.100s'%s", length_of(early_ns).text,
                pair->aligner->source, other->name, advice_for(trace, other));
    }
}

static void warn_of_gap(const struct tw_trace *trace, const struct tw_alignment *alignment,
                        struct tw_notes *notes)
{
    struct tw_range others = tw_experiment_spans(trace->experiment).main;
    struct tw_range own = tw_trace_span(trace);

    /* The steps of a build follow one another, on a clock that they share. */
    if (alignment->traces[trace->number].origin_ns && alignment->traces[0].origin_ns)
        return;
    if (own.start_ns > others.end_ns)
        tw_notes_warn_with(notes, TW_WARN_NO_OVERLAP, 1, TW_TIME(own.start_ns), "it is %s later",
                           length_of(own.start_ns - others.end_ns).text);
    else if (own.end_ns < others.start_ns)
        tw_notes_warn_with(notes, TW_WARN_NO_OVERLAP, 1, TW_TIME(own.start_ns), "it is %s earlier",
                           length_of(others.start_ns - own.end_ns).text);
}

void tw_trace_notes(const struct tw_trace *trace, struct tw_notes *notes)
{
    const struct tw_alignment *alignment = tw_trace_alignment(trace);

    note_correction(trace, notes);
    tw_index_notes(trace->index, notes);
    if (!alignment || !alignment->traces[trace->number].has_times)
        return;
    if (alignment->failure.code)
        tw_notes_warn_with(notes, TW_WARN_ALIGNMENT_FAILED, 1,
                           TW_TIME(tw_trace_span(trace).start_ns), "%s",
                           alignment->failure.message);
    else
        warn_of_contradictions(trace, alignment, notes);
    warn_of_gap(trace, alignment, notes);
}
