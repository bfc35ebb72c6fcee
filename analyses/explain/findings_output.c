#include "analyses/explain/findings_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/causes/findings.h"
#include "base/hash.h"

/* The API multiplies ids by the number of traces. */
enum { ID_COUNT = INT32_MAX / TW_MAX_EXPERIMENT_TRACES - 1 };

static const struct tw_column columns[] = {
    { "Finding", TW_DATA_STRING, NULL },
    { "Cost", TW_DATA_STRING, "The time that would be saved without it" },
    { "Kind", TW_DATA_STRING, NULL },
    { "Trace", TW_DATA_STRING, NULL },
    { "Time Range", TW_DATA_TIME_RANGE, "Where to look" },
    { NULL },
};

/* Clients keep their selection by id, and a range has other findings than the whole, so the id
 * comes from the title. `taken` has the ids of the findings before. */
static int32_t id_of(const struct tw_findings *findings, size_t place, const int32_t *taken)
{
    const struct tw_str title = tw_names_text(&findings->texts, findings->list.items[place].title);

    for (uint64_t seed = 0;; seed++) {
        const int32_t id = 1 + (int32_t)(tw_hash(title, seed) % ID_COUNT);
        size_t before = 0;

        while (before < place && taken[before] != id)
            before++;
        if (before == place)
            return id;
    }
}

static void send_finding(const struct tw_findings *findings, size_t place, int32_t id,
                         struct tw_sink *sink)
{
    const struct tw_listed_finding *finding = &findings->list.items[place];
    const struct tw_label cost = tw_label_duration((double)finding->cost_ns);
    char range[48];

    snprintf(range, sizeof range, "[%" PRId64 ",%" PRId64 "]", finding->range.start_ns,
             finding->range.end_ns);
    const struct tw_entry entry = {
        .id = id,
        .parent = TW_ROOT_ENTRY,
        .has_data = true,
        .labels = { tw_names_text(&findings->texts, finding->title), tw_str_of(cost.text),
                    tw_str_of(finding->kind), tw_str_of(finding->place.trace->name),
                    tw_str_of(range) },
    };

    sink->entry(sink, &entry);
}

/* Findings span the experiment, so there is one list, which its first trace sends. */
static bool send_tree(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_range range =
        view->is_filtered ? tw_axis_range(view->trace, view->range) : TW_ALL_TIME;
    struct tw_findings findings = { 0 };
    int32_t ids[TW_MAX_FINDINGS];

    if (!tw_experiment_check(view->experiment, err))
        return false;
    if (view->trace != view->experiment->traces)
        return true;
    bool ok = tw_findings_list(&findings, view->experiment, range, view->cancel, err);
    const struct tw_entry root = {
        .id = TW_ROOT_ENTRY,
        .parent = TW_NO_ENTRY,
        .labels = { TW_STR("Findings"),
                    findings.list.count ? TW_STR("") : TW_STR("Nothing stands out"), TW_STR(""),
                    TW_STR(""), TW_STR("") },
    };

    if (ok)
        sink->entry(sink, &root);
    for (size_t i = 0; ok && i < findings.list.count; i++) {
        ids[i] = id_of(&findings, i, ids);
        send_finding(&findings, i, ids[i], sink);
    }
    tw_findings_free(&findings);
    return ok;
}

const struct tw_output_class tw_findings_output = {
    .id = "tracewell.findings",
    .name = "Findings",
    .description = "What cost the most time, and why",
    .type = TW_OUTPUT_DATA_TREE,
    .columns = columns,
    .tree = send_tree,
};
