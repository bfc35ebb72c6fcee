#include <inttypes.h>

#include "analyses/common/segments/outputs.h"
#include "analyses/workqueues/analysis.h"

enum { FUNCTION_COLUMN, WORKQUEUE_COLUMN, TID_COLUMN, QUEUED_COLUMN };

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Function", TW_DATA_STRING, NULL },
    { "Workqueue", TW_DATA_STRING, NULL },
    { "TID", TW_DATA_NUMBER, "Of the worker" },
    { "Queued", TW_DATA_DURATION, "How long it waited for a worker, in nanoseconds" },
    { NULL },
};

static const struct tw_segment_log *log_of(const void *result)
{
    return &((const struct tw_workqueues *)result)->log;
}

static bool applies(const void *result)
{
    return log_of(result)->list.count;
}

static const struct tw_segment_index *index_of(const void *result)
{
    return &log_of(result)->index;
}

static void write_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    const struct tw_str function = log_of(source->view->result)->keys.items[key].name;

    tw_buffer_add_str(text, function.size ? function : TW_STR("UNKNOWN"));
}

static void write_cell(const struct tw_segment_source *source, const struct tw_segment *item,
                       size_t column, struct tw_buffer *text)
{
    const struct tw_workqueues *result = source->view->result;
    const tw_thread_number worker = tw_stored_thread(result->processes, item->owner);

    if (column == FUNCTION_COLUMN)
        write_name(source, item->key, text);
    else if (column == WORKQUEUE_COLUMN)
        tw_buffer_add_str(text, tw_segment_key_of(&result->log, item)->detail);
    else if (column == TID_COLUMN && worker)
        tw_buffer_printf(text, "%" PRId64, tw_thread_at(result->processes, worker)->tid.number);
    else if (column == QUEUED_COLUMN && item->value > 0)
        tw_buffer_add_str(text, tw_str_of(tw_label_grouped(item->value - 1).text));
}

static const struct tw_segment_class items = { .segment_index = index_of,
                                               .name = write_name,
                                               .cell = write_cell };

const struct tw_output_class *const tw_workqueue_outputs[] = {
    TW_SEGMENT_OUTPUTS(":tracewell.workqueues", "Workqueues - ", columns,
                       .analysis = &tw_workqueues_analysis, .applies = applies, .context = &items),
    NULL,
};
