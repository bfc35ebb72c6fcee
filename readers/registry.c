#include <sys/stat.h>

#include "readers/common/archive/reader.h"
#include "readers/common/input/input.h"
#include "readers/common/reader.h"
#include "readers/ctf/reader.h"
#include "readers/folded/reader.h"
#include "readers/ftrace/reader.h"
#include "readers/funcgraph/reader.h"
#include "readers/gecko/reader.h"
#include "readers/json/reader.h"
#include "readers/ninja/reader.h"
#include "readers/perf/reader.h"
#include "readers/perf_data/reader.h"
#include "readers/perfetto/reader.h"
#include "readers/pprof/reader.h"
#include "readers/spans/reader.h"
#include "readers/speedscope/reader.h"
#include "readers/strace/reader.h"
#include "readers/systrace/reader.h"
#include "readers/tracedat/reader.h"
#include "readers/uftrace/reader.h"
#include "readers/v8/reader.h"

const struct tw_calls_identity tw_trace_event_calls = {
    "org.eclipse.tracecompass.incubator.traceevent.analysis.callstack", "Trace Event Callstack"
};

/* The first match wins, so formats with a magic number come before guessed ones. */
static const struct tw_reader_class *const readers[] = {
    &tw_archive_reader,       &tw_ctf_reader,       &tw_uftrace_reader,
    &tw_tracedat_reader,      &tw_perf_data_reader, &tw_ninja_reader,
    &tw_otlp_protobuf_reader, &tw_perfetto_reader,  &tw_otlp_json_reader,
    &tw_jaeger_reader,        &tw_zipkin_reader,    &tw_pprof_reader,
    &tw_speedscope_reader,    &tw_gecko_reader,     &tw_v8_reader,
    &tw_trace_event_reader,   &tw_systrace_reader,  &tw_strace_reader,
    &tw_funcgraph_reader,     &tw_perf_reader,      &tw_ftrace_reader,
    &tw_folded_reader,
};

/* What users often take for a trace, and what to do about it. */
static const char *advice_on(struct tw_str head)
{
    static const struct {
        struct tw_str magic;
        const char *advice;
    } known[] = {
        { TW_STR_INIT("\xc1\x1f\xfc\xc1"), "is one stream of a CTF trace; open its folder" },
        { TW_STR_INIT("\xc1\xfc\x1f\xc1"), "is one stream of a CTF trace; open its folder" },
        { TW_STR_INIT("\x57\x1d\xd1\x75"), "is the metadata of a CTF trace; open its folder" },
        { TW_STR_INIT("\x75\xd1\x1d\x57"), "is the metadata of a CTF trace; open its folder" },
        { TW_STR_INIT("/* CTF 1"), "is the metadata of a CTF trace; open its folder" },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        if (tw_str_starts(head, known[i].magic))
            return known[i].advice;
    }
    return "is in no known trace format";
}

static const struct tw_reader_class *match(const struct tw_probe *probe, struct tw_error *err)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(readers); i++) {
        const struct tw_reader_class *reader = readers[i];

        if (!reader->probe(probe))
            continue;
        if (!reader->missing_packages)
            return !reader->check || reader->check(probe, err) ? reader : NULL;
        tw_error_set(err, TW_ERR_UNSUPPORTED,
                     "Trace type not supported: '%s' is %s; install %s and build again",
                     probe->path, reader->name, reader->missing_packages);
        return NULL;
    }
    tw_error_set(err, TW_ERR_UNSUPPORTED, "Trace type not supported: '%s' %s", probe->path,
                 probe->is_folder ? "is a folder, but no CTF or uftrace recording; if it holds "
                                    "separate traces, give it in an experiment's \"paths\""
                                  : advice_on(probe->head));
    return NULL;
}

const struct tw_reader_class *tw_reader_find(const char *path, struct tw_error *err)
{
    const struct tw_source source = { .path = path };
    const struct tw_reader_class *reader = NULL;
    struct tw_probe probe = { .path = path, .head = TW_STR_INIT("") };
    struct stat status;

    probe.is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (probe.is_folder)
        return match(&probe, err);
    struct tw_input *input = tw_input_open(&source, err);

    if (input && tw_input_peek(input, TW_PROBE_BYTES, &probe.head, err)) {
        const char *damage = tw_input_damage(input);

        reader = match(&probe, err);
        if (!reader && (damage || !probe.head.size))
            tw_error_set(err, TW_ERR_UNREADABLE, "cannot read '%s': %s", path,
                         damage ? damage : "it is empty");
    }
    tw_input_close(input);
    return reader;
}

const struct tw_reader_class *tw_reader_named(const char *id)
{
    for (size_t i = 0; id && i < TW_ARRAY_LEN(readers); i++) {
        if (strcmp(readers[i]->id, id) == 0)
            return readers[i];
    }
    return NULL;
}

bool tw_calls_identity_exists(const char *id)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(readers); i++) {
        if (readers[i]->calls && strcmp(readers[i]->calls->id, id) == 0)
            return true;
    }
    return false;
}
