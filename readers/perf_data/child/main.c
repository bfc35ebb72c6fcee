/* tracewell-perfdata: reads a plain perf.data file, with the libraries that tracepoints and DWARF
 * need, where a crash in them harms nothing. */
#include "base/os/child_main.h"
#include "readers/perf_data/child/tracepoints.h"
#include "readers/perf_data/child/unwind.h"

static struct tw_buffer request;
static struct tw_sender sender;
static struct tw_pd_decoder decoder = { &sender.batch };

static enum tw_step advance(void *context, size_t stream, int64_t *ts_ns, struct tw_error *err)
{
    enum tw_step step = tw_pd_decoder_advance(context, err);

    (void)stream;
    *ts_ns = decoder.ts_ns;
    sender.done = decoder.records.offset;
    return step;
}

static bool add(void *context, size_t stream, int64_t ts_ns, struct tw_error *err)
{
    (void)stream;
    (void)ts_ns;
    decoder.batch_number = sender.batches_sent + 1;
    return tw_pd_decoder_add(context, err);
}

static const char *name_of(void *context, size_t stream)
{
    (void)context;
    (void)stream;
    return "the recording";
}

static bool read_file(struct tw_error *err)
{
    decoder.add_tracepoint = tw_pd_tracepoints_begin(&sender);
    if (!tw_parent_receive(&request, err) || !tw_pd_unwind_begin(&decoder.stack, &request, err) ||
        !tw_pd_decoder_open(&decoder, TW_CHILD_FIRST_FILE, err))
        return false;
    sender.total = decoder.header.data_end;
    return tw_sender_merge(&sender, &(struct tw_streams){ &decoder, 1, advance, add, name_of },
                           err);
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, read_file);
}
