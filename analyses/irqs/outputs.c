#include <inttypes.h>

#include "analyses/common/segments/outputs.h"
#include "analyses/irqs/analysis.h"

enum { NAME_COLUMN, CONTENT_COLUMN, IRQ_COLUMN, CPU_COLUMN };

static const struct tw_column columns[] = {
    TW_SEGMENT_COLUMNS,
    { "Name", TW_DATA_STRING, "Of the handler" },
    { "Content", TW_DATA_STRING, NULL },
    { "IRQ", TW_DATA_NUMBER, NULL },
    { "CPU", TW_DATA_NUMBER, NULL },
    { NULL },
};

static bool applies(const void *log)
{
    return ((const struct tw_segment_log *)log)->list.count;
}

static const struct tw_segment_index *index_of(const void *log)
{
    return &((const struct tw_segment_log *)log)->index;
}

static void write_name(const struct tw_segment_source *source, uint32_t key, struct tw_buffer *text)
{
    const struct tw_segment_log *log = source->view->result;

    tw_buffer_add_str(text, log->keys.items[key].name);
}

static void write_cell(const struct tw_segment_source *source, const struct tw_segment *run,
                       size_t column, struct tw_buffer *text)
{
    const int64_t irq = tw_segment_key_of(source->view->result, run)->numbers[0];

    if (column == NAME_COLUMN)
        write_name(source, run->key, text);
    else if (column == CONTENT_COLUMN)
        tw_buffer_printf(text, "ret=%" PRId64 ", irq=%" PRId64 ", cpu=%" PRIu32, run->value, irq,
                         run->owner);
    else
        tw_buffer_printf(text, "%" PRId64, column == IRQ_COLUMN ? irq : run->owner);
}

static const struct tw_segment_class runs = { .segment_index = index_of,
                                              .name = write_name,
                                              .cell = write_cell };

const struct tw_output_class *const tw_irq_outputs[] = {
    TW_SEGMENT_OUTPUTS(":lttng.analysis.irq", "IRQ Analysis - ", columns,
                       .analysis = &tw_irqs_analysis, .applies = applies, .context = &runs),
    NULL,
};
