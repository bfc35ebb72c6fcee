/* Under the root is the trace's rank, if it has one, and under that its devices. Each device has a
 * run of entry ids: its own, and those of its rows in the data tree. */
#include "analyses/gpu/outputs.h"

#include <inttypes.h>
#include <stdio.h>

#include "analyses/common/views/rows.h"
#include "analyses/gpu/host.h"
#include "analyses/gpu/ranks.h"

enum { RANK_ENTRY = 1, FIRST_DEVICE_ENTRY, IDS_PER_DEVICE = 64 };
enum {
    BUSY_ROW = 1,
    IDLE_ROW,
    DELAY_ROW,
    FIRST_PHASE_ROW,
    FIRST_CALL_ROW = FIRST_PHASE_ROW + TW_PHASES
};

static const struct tw_style styles[TW_PHASES] = {
    [TW_PHASE_COMPUTE] = { "Compute", "Busy", 0x3fa34d, 1 },
    [TW_PHASE_COMMUNICATION] = { "Exposed communication", "Busy", 0x8e5bd0, 1 },
    [TW_PHASE_MEMORY] = { "Copies and fills", "Busy", 0x3f88c5, 1 },
    [TW_PHASE_BEFORE_LAUNCH] = { "Waiting for the host", "Idle", 0xe8a33d, 0.7 },
    [TW_PHASE_AFTER_LAUNCH] = { "Launched but not started", "Idle", 0xd1603d, 0.5 },
    [TW_PHASE_UNKNOWN_LAUNCH] = { "Launch not recorded", "Idle", 0xa0a0a0, 0.3 },
};

static struct tw_label numbered(const char *noun, int64_t number)
{
    struct tw_label label;

    snprintf(label.text, sizeof label.text, "%s %" PRId64, noun, number);
    return label;
}

/* Sends the entries above the devices, and tells which is their parent. */
static bool send_top(const struct tw_view *view, struct tw_sink *sink, int32_t *parent,
                     struct tw_error *err)
{
    const struct tw_gpu *gpu = view->result;
    const struct tw_entry root = tw_root_entry(view);
    struct tw_ranks ranks;
    size_t trace = 0;

    if (FIRST_DEVICE_ENTRY + gpu->devices.count * IDS_PER_DEVICE > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many GPUs to list them", view->trace_name);
    /* Most ranks say who they are, which spares each of a thousand a look at all the others. */
    ranks.count = 0;
    tw_ranks_add(&ranks, gpu, &tw_index_events(view->index)->notes, view->clock);
    if (!tw_rank_has_peers(&ranks, trace)) {
        ranks.count = 0;
        trace = (size_t)(view->trace - view->experiment->traces);
        if (!tw_ranks_of(&ranks, view->experiment, err))
            return false;
    }
    const struct tw_label rank = numbered("rank", ranks.items[trace].number);

    sink->entry(sink, &root);
    *parent = tw_rank_has_peers(&ranks, trace) ? RANK_ENTRY : TW_ROOT_ENTRY;
    if (*parent == RANK_ENTRY)
        sink->entry(sink, &(struct tw_entry){ RANK_ENTRY, TW_ROOT_ENTRY, tw_state_span(gpu->state),
                                              .labels = { tw_str_of(rank.text) } });
    return true;
}

static int32_t entry_of(size_t device)
{
    return (int32_t)(FIRST_DEVICE_ENTRY + device * IDS_PER_DEVICE);
}

/* Or NULL. */
static const struct tw_device *device_of(const struct tw_gpu *gpu, uint32_t entry)
{
    const uint32_t past = entry - FIRST_DEVICE_ENTRY;

    return past % IDS_PER_DEVICE == 0 && past / IDS_PER_DEVICE < gpu->devices.count
               ? &gpu->devices.items[past / IDS_PER_DEVICE]
               : NULL;
}

/* The time graph. */

static bool send_devices(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_gpu *gpu = view->result;
    int32_t parent;

    if (!send_top(view, sink, &parent, err))
        return false;
    for (size_t i = 0; i < gpu->devices.count; i++) {
        const struct tw_label name = numbered("GPU", gpu->devices.items[i].id);

        sink->entry(sink,
                    &(struct tw_entry){ entry_of(i), parent, tw_state_span(gpu->state),
                                        .has_data = true, .labels = { tw_str_of(name.text) } });
    }
    return true;
}

static void send_styles(struct tw_sink *sink)
{
    for (size_t i = 0; i < TW_PHASES; i++)
        sink->style(sink, &styles[i]);
}

struct painter {
    struct tw_host *host;
    struct tw_error *failure;
    const struct tw_device *device;
};

static void paint(const void *context, const struct tw_interval *interval, struct tw_look *look,
                  struct tw_buffer *label)
{
    const struct painter *painter = context;
    struct tw_host_calls calls;
    struct tw_stretch stretch;

    if (!tw_stretch_of(interval, &stretch))
        return;
    look->style = styles[stretch.phase].key;
    if (stretch.phase == TW_PHASE_BEFORE_LAUNCH &&
        tw_host_calls_in(painter->host, painter->device, &stretch, &calls, painter->failure) &&
        calls.inner) {
        tw_host_calls_describe(painter->host, calls, label);
        look->label = tw_buffer_str(label);
    }
}

static bool send_rows(const struct tw_view *view, const uint32_t *entries, size_t count,
                      struct tw_window window, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_gpu *gpu = view->result;
    struct tw_error failure = { 0 };
    struct painter painter = { tw_host_create(view->index, err), &failure };
    bool ok = painter.host;

    for (size_t i = 0; ok && i < count; i++) {
        painter.device = device_of(gpu, entries[i]);
        ok = !painter.device ||
             tw_send_row(view, entries[i],
                         (struct tw_row_source){ gpu->state, painter.device->row, paint, &painter },
                         window, sink, err);
    }
    tw_host_destroy(painter.host);
    if (failure.code)
        *err = failure;
    return ok && !failure.code;
}

static bool tell_host(const struct tw_view *view, const struct tw_device *device,
                      const struct tw_stretch *gap, struct tw_sink *sink, struct tw_error *err)
{
    struct tw_host *host = tw_host_create(view->index, err);
    struct tw_buffer text = { 0 };
    struct tw_host_calls calls;
    bool ok = host && tw_host_calls_in(host, device, gap, &calls, err);

    if (ok && calls.inner) {
        tw_host_calls_describe(host, calls, &text);
        sink->detail(sink, TW_STR("Host was in"), tw_buffer_str(&text));
    }
    ok = ok && tw_buffer_check(&text, err);
    tw_buffer_free(&text);
    tw_host_destroy(host);
    return ok;
}

static bool tell_activity(const struct tw_gpu *gpu, const struct tw_stretch *stretch,
                          struct tw_sink *sink, struct tw_error *err)
{
    struct tw_activity_reader reader = { 0 };
    const struct tw_activity *activity =
        tw_activity_read(&reader, &gpu->activities, stretch->activity, err);

    if (!activity)
        return false;
    sink->detail(
        sink, stretch->phase < TW_PHASE_BEFORE_LAUNCH ? TW_STR("Began with") : TW_STR("Ended by"),
        tw_names_text(gpu->names, activity->name));
    if (activity->operator_name)
        sink->detail(sink, TW_STR("Its operator"),
                     tw_names_text(gpu->names, activity->operator_name));
    return true;
}

static bool send_tooltip(const struct tw_view *view, struct tw_element element,
                         struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_gpu *gpu = view->result;
    const struct tw_device *device = device_of(gpu, element.entry);
    struct tw_interval interval;
    struct tw_stretch stretch;

    if (!device || element.type != TW_ELEMENT_STATE)
        return true;
    if (!tw_state_at(gpu->state, device->row, element.ts_ns, &interval, err))
        return false;
    if (!tw_stretch_of(&interval, &stretch))
        return true;
    tw_sink_detail(sink, "State", styles[stretch.phase].key);
    return (stretch.phase != TW_PHASE_BEFORE_LAUNCH ||
            tell_host(view, device, &stretch, sink, err)) &&
           tell_activity(gpu, &stretch, sink, err);
}

const struct tw_output_class tw_gpu_activity_output = {
    .id = "tracewell.gpu.activity",
    .name = "GPU Activity",
    .description = "When each GPU was busy, and what the host was doing while it was idle",
    .type = TW_OUTPUT_TIME_GRAPH,
    .analysis = &tw_gpu_analysis,
    .applies = tw_gpu_applies,
    .tree = send_devices,
    .rows = send_rows,
    .styles = send_styles,
    .tooltip = send_tooltip,
};

/* The data tree. */

static const struct tw_column time_columns[] = {
    { "Label", TW_DATA_STRING, NULL },
    { "Time", TW_DATA_STRING, NULL },
    { "Share", TW_DATA_STRING, "Of the time from the GPU's first activity to its last" },
    { "Count", TW_DATA_STRING, NULL },
    { "Longest", TW_DATA_STRING, NULL },
    { "Longest Time Range", TW_DATA_TIME_RANGE, NULL },
    { NULL },
};

/* One device's part of the tree. */
struct section {
    const struct tw_view *view;
    struct tw_sink *sink;
    const struct tw_device *device;
    int32_t entry;
    struct tw_range range;
    struct tw_device_time time;
};

/* A sum with no count shows only its time. */
static void send_sum(const struct section *section, int32_t row, int32_t parent_row,
                     struct tw_str label, struct tw_stretch_sum sum)
{
    const struct tw_range longest = sum.longest.range;
    const struct tw_label total = tw_label_duration((double)sum.total_ns);
    const struct tw_label count = tw_label_integer(sum.count);
    const struct tw_label length = tw_label_duration((double)(longest.end_ns - longest.start_ns));
    const struct tw_range_label place = tw_view_range_label(section->view, longest);
    const struct tw_str none = TW_STR("");
    char share[32];

    snprintf(share, sizeof share, "%.1f%%",
             100 * (double)sum.total_ns / (double)TW_MAX(section->time.total_ns, 1));
    section->sink->entry(
        section->sink,
        &(struct tw_entry){ section->entry + row, section->entry + parent_row, .has_data = true,
                            .labels = { label, tw_str_of(total.text),
                                        row == DELAY_ROW ? none : tw_str_of(share),
                                        sum.count ? tw_str_of(count.text) : none,
                                        sum.count ? tw_str_of(length.text) : none,
                                        sum.count ? tw_str_of(place.text) : none } });
}

static bool send_host_calls(const struct section *section, struct tw_host *host,
                            struct tw_error *err)
{
    const int32_t parent = FIRST_PHASE_ROW + TW_PHASE_BEFORE_LAUNCH;
    struct tw_stretch_sum rest = { 0 };
    struct tw_buffer label = { 0 };
    tw_host_shares shares = { 0 };
    int32_t row = FIRST_CALL_ROW;
    bool ok = tw_host_shares_of(host, section->device, section->range, 0, section->view->cancel,
                                &shares, err);

    for (size_t i = 0; ok && i < shares.count; i++) {
        const struct tw_host_share *share = &shares.items[i];

        if (row == IDS_PER_DEVICE - 1) {
            rest.total_ns += share->gaps.total_ns;
            continue;
        }
        label.size = 0;
        tw_host_calls_describe(host, share->calls, &label);
        send_sum(section, row++, parent,
                 label.size ? tw_buffer_str(&label) : TW_STR("(no one call)"), share->gaps);
    }
    if (rest.total_ns)
        send_sum(section, row, parent, TW_STR("(other calls)"), rest);
    ok = ok && tw_buffer_check(&label, err);
    tw_buffer_free(&label);
    free(shares.items);
    return ok;
}

/* Of the activities that had nothing to wait for but their launch. */
static bool send_launch_delay(const struct section *section, struct tw_error *err)
{
    const struct tw_gpu *gpu = section->view->result;
    struct tw_activity_reader reader = { 0 };
    struct tw_stretch_sum sum = { 0 };

    for (uint32_t number =
             tw_activities_first(&gpu->activities, section->range.start_ns, TW_TIME_MIN);
         number < gpu->activities.count; number++) {
        const struct tw_activity *each = tw_activity_read(&reader, &gpu->activities, number, err);

        if (!each || !tw_go_on(section->view->cancel, err))
            return false;
        if (each->start_ns > section->range.end_ns)
            break;
        if (each->start_ns >= section->range.start_ns && each->trigger == TW_TRIGGER_LAUNCH &&
            gpu->streams.items[each->stream].device == section->device->id)
            tw_stretch_sum_add(
                &sum, &(struct tw_stretch){ .range = { each->trigger_ns, each->start_ns } });
    }
    send_sum(section, DELAY_ROW, 0, TW_STR("Launch delay"), sum);
    return true;
}

static bool send_section(struct section *section, int32_t parent, struct tw_host *host,
                         struct tw_error *err)
{
    const struct tw_device_time *time = &section->time;
    const struct tw_label name = numbered("GPU", section->device->id);

    if (!tw_timeline_sum(host->gpu->state, section->device, section->range, &section->time, err))
        return false;
    send_sum(section, 0, parent - section->entry, tw_str_of(name.text),
             (struct tw_stretch_sum){ time->total_ns });
    send_sum(section, BUSY_ROW, 0, TW_STR("Busy"),
             (struct tw_stretch_sum){ time->total_ns - time->idle_ns });
    for (int32_t phase = 0; phase < TW_PHASES; phase++) {
        if (phase == TW_PHASE_BEFORE_LAUNCH)
            send_sum(section, IDLE_ROW, 0, TW_STR("Idle"),
                     (struct tw_stretch_sum){ time->idle_ns });
        if (time->phases[phase].count)
            send_sum(section, FIRST_PHASE_ROW + phase, phase < TW_BUSY_PHASES ? BUSY_ROW : IDLE_ROW,
                     tw_str_of(styles[phase].key), time->phases[phase]);
        if (phase == TW_PHASE_BEFORE_LAUNCH && !send_host_calls(section, host, err))
            return false;
    }
    return send_launch_delay(section, err);
}

static bool send_times(const struct tw_view *view, struct tw_sink *sink, struct tw_error *err)
{
    const struct tw_gpu *gpu = view->result;
    struct tw_host *host = tw_host_create(view->index, err);
    int32_t parent;
    bool ok = host && send_top(view, sink, &parent, err);

    for (size_t i = 0; ok && i < gpu->devices.count; i++) {
        struct section section = { view, sink, &gpu->devices.items[i], entry_of(i),
                                   view->is_filtered ? view->range : TW_ALL_TIME };

        ok = send_section(&section, parent, host, err);
    }
    tw_host_destroy(host);
    return ok;
}

const struct tw_output_class tw_gpu_time_output = {
    .id = "tracewell.gpu.time",
    .name = "GPU Time",
    .description = "Each GPU's busy and idle time, the host's calls in its gaps, and launch delay",
    .type = TW_OUTPUT_DATA_TREE,
    .analysis = &tw_gpu_analysis,
    .columns = time_columns,
    .applies = tw_gpu_applies,
    .tree = send_times,
};
