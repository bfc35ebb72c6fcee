#include "readers/ctf/reader.h"

#include "readers/common/subprocess/subprocess.h"
#include "readers/ctf/staging.h"

static const struct tw_calls_identity ust_calls = {
    "org.eclipse.linuxtools.lttng2.ust.analysis.callstack", "LTTng-UST CallStack"
};

static bool probe(const struct tw_probe *probe)
{
    return probe->is_folder && tw_ctf_folder_has_trace(probe->path);
}

static bool check(const struct tw_probe *probe, struct tw_error *err)
{
    return tw_ctf_check_version(probe->path, err);
}

static void *open_traces(const struct tw_source *source, struct tw_error *err)
{
    const struct tw_child_options options = { "tracewell-ctf", "the CTF reader" };
    struct tw_subprocess *subprocess = tw_subprocess_create(source, err);
    struct tw_ctf_staged staged = { 0 };
    bool ok = subprocess &&
              tw_path_format(&subprocess->workspace, err, "%s/ctf", source->scratch_folder) &&
              tw_ctf_stage(source, subprocess->workspace.text, &staged, &subprocess->notes, err) &&
              tw_subprocess_start(subprocess, options, staged.stream_bytes, &staged.request, err);

    tw_buffer_free(&staged.request);
    if (ok)
        return subprocess;
    tw_subprocess_close(subprocess);
    return NULL;
}

const struct tw_reader_class tw_ctf_reader = {
    .id = "ctf",
    .name = "CTF",
    .calls = &ust_calls,
    .probe = probe,
    .check = check,
    .missing_packages = TW_HAVE_CTF ? NULL : "libbabeltrace2-dev",
    .open = open_traces,
    .close = tw_subprocess_close,
    .read = tw_subprocess_read,
    .parse = tw_subprocess_parse,
};
