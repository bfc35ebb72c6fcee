/* The list of outputs, and the four views of completed calls. */
#include <inttypes.h>

#include "analyses/binder/analysis.h"
#include "analyses/common/segments/outputs.h"

#define ID ":tracewell.binder"
#define NAME "Binder - "

enum { METHOD_COLUMN, CLIENT_COLUMN };

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Method", TW_DATA_STRING, NULL },
    { "Client TID", TW_DATA_NUMBER, NULL },
    { NULL },
};

static bool has_completed(const void *result)
{
    return ((const struct tw_binder_result *)result)->completed.count;
}

static const struct tw_segment_index *index_of(const void *result)
{
    return &((const struct tw_binder_result *)result)->index;
}

static void write_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    tw_binder_add_method_name(source->view->result, key, text);
}

static void write_cell(const struct tw_segment_source *source, const struct tw_segment *call,
                       size_t column, struct tw_buffer *text)
{
    const struct tw_processes *model =
        ((const struct tw_binder_result *)source->view->result)->kernel->processes;

    if (column == METHOD_COLUMN)
        write_name(source, call->key, text);
    else if (call->owner < model->threads.count)
        tw_buffer_printf(text, "%" PRId64, tw_thread_at(model, call->owner)->tid.number);
}

static const struct tw_segment_class calls = { .segment_index = index_of,
                                               .name = write_name,
                                               .cell = write_cell,
                                               .locate = tw_segment_locate_owner };

#define OUTPUT(...)                                                                                \
    &(const struct tw_output_class)                                                                \
    {                                                                                              \
        .analysis = &tw_binder_analysis, .applies = has_completed, .context = &calls, __VA_ARGS__  \
    }

const struct tw_output_class *const tw_binder_outputs[] = {
    &tw_binder_graph_output,
    OUTPUT(TW_SEGMENT_STATISTICS(ID, NAME)),
    OUTPUT(TW_SEGMENT_TABLE(ID, NAME), .columns = columns),
    OUTPUT(TW_SEGMENT_SCATTER(ID, NAME)),
    OUTPUT(TW_SEGMENT_DENSITY(ID, NAME)),
    NULL,
};
