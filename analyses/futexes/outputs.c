#include <inttypes.h>

#include "analyses/common/segments/outputs.h"
#include "analyses/futexes/analysis.h"

enum { NAME_COLUMN, CONTENT_COLUMN, ADDRESS_COLUMN, TID_COLUMN, RESULT_COLUMN };

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Name", TW_DATA_STRING, "Of the operation" },
    { "Content", TW_DATA_STRING, NULL },
    { "Address", TW_DATA_STRING, NULL },
    { "TID", TW_DATA_NUMBER, NULL },
    { "Return value", TW_DATA_NUMBER, NULL },
    { NULL },
};

static const struct tw_segment_log *log_of(const void *futexes)
{
    return &((const struct tw_futexes *)futexes)->logs[TW_FUTEX_CHARTED];
}

static bool applies(const void *futexes)
{
    return log_of(futexes)->list.count;
}

static const struct tw_segment_index *index_of(const void *futexes)
{
    return &log_of(futexes)->index;
}

static void write_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    const int64_t op = log_of(source->view->result)->keys.items[key].numbers[TW_FUTEX_OP];

    tw_buffer_add_str(text, tw_futex_command_name(op));
}

static void write_cell(const struct tw_segment_source *source, const struct tw_segment *call,
                       size_t column, struct tw_buffer *text)
{
    const struct tw_futexes *futexes = source->view->result;
    const struct tw_processes *model = futexes->processes;
    const struct tw_thread *thread = tw_thread_at(model, tw_stored_thread(model, call->owner));

    if (column == NAME_COLUMN)
        write_name(source, call->key, text);
    else if (column == CONTENT_COLUMN)
        tw_buffer_printf(text, "name=%s, uaddr=%" PRId64 ", thread=%" PRId64,
                         tw_names_text(&model->names, thread->name).data, call->value,
                         thread->tid.number);
    else if (column == ADDRESS_COLUMN)
        tw_buffer_add_str(text, tw_str_of(tw_futex_address_label(call->value).text));
    else if (column == TID_COLUMN)
        tw_buffer_printf(text, "%" PRId64, thread->tid.number);
    else
        tw_buffer_printf(text, "%" PRId64,
                         tw_segment_key_of(log_of(futexes), call)->numbers[TW_FUTEX_RESULT]);
}

static const struct tw_segment_class calls = { .segment_index = index_of,
                                               .name = write_name,
                                               .cell = write_cell };

const struct tw_output_class *const tw_futex_outputs[] = {
    TW_SEGMENT_OUTPUTS(":lttng.analysis.futex", "Futex Contention Analysis - ", columns,
                       .analysis = &tw_futexes_analysis, .applies = applies, .context = &calls),
    &tw_futex_waiters_output,
    NULL,
};
