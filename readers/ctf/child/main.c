/* tracewell-ctf: reads the tree that readers/ctf/staging.h lays out. */
#include <sys/resource.h>

#include "base/os/child_main.h"
#include "readers/ctf/child/prune.h"
#include "readers/ctf/child/streams.h"

static struct tw_sender sender;
static struct tw_buffer request;
static TW_ARRAY(struct tw_ctf_trace) traces;
static bool has_begun;

static const char *take_text(struct tw_decoder *in)
{
    return tw_decode_sized(in).data;
}

static bool add_folder(const char *uuid, const char *root, const char *below, struct tw_error *err)
{
    struct tw_buffer folder = { 0 };
    size_t at = 0;

    while (at < traces.count && (!*uuid || strcmp(traces.items[at].uuid, uuid) != 0))
        at++;
    tw_buffer_printf(&folder, "%s/%s", root, below);
    if (folder.failed || !tw_array_extend(&traces, at + 1) ||
        !tw_array_push(&traces.items[at].folders, (const char *)folder.data))
        return tw_fail_memory(err);
    traces.items[at].uuid = uuid;
    return true;
}

/* The library keeps a file open for every stream. */
static void allow_many_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool send_streams(void *context, bt_message_iterator **iterators, size_t count,
                         struct tw_error *err)
{
    has_begun = true;
    return tw_ctf_send_streams(context, iterators, count, err);
}

static bool prune_traces(struct tw_error *err)
{
    size_t kept = 0;

    for (size_t i = 0; i < traces.count; i++) {
        if (!tw_ctf_prune(&traces.items[i], &sender.batch.notes, err))
            return false;
        if (traces.items[i].folders.count)
            traces.items[kept++] = traces.items[i];
    }
    traces.count = kept;
    return true;
}

static bool read_traces(struct tw_error *err)
{
    if (!tw_parent_receive(&request, err))
        return false;
    struct tw_decoder in = tw_buffer_decoder(&request);
    const char *root = take_text(&in);

    sender.total = tw_decode_varint(&in);
    while (tw_decoder_left(&in)) {
        const char *uuid = take_text(&in);

        if (!add_folder(uuid, root, take_text(&in), err))
            return false;
    }
    allow_many_files();
    if (!tw_ctf_graph_prepare(root, err))
        return false;
    if (tw_ctf_graph_run(traces.items, traces.count, send_streams, &sender, err))
        return true;
    return !has_begun && prune_traces(err) &&
           tw_ctf_graph_run(traces.items, traces.count, send_streams, &sender, err);
}

int main(int argc, char **argv)
{
    tw_child_main(argc, argv, read_traces);
}
