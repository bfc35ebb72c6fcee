#include "analyses/query/xml/program.h"

#include "analyses/query/scripts/writer.h"
#include "base/os/child.h"
#include "base/os/files.h"

/* Raise it when the same job would give another result. */
enum { SEMANTICS_VERSION = 2 };
enum { LOAD_MS = 10000 };

struct call {
    struct tw_xml_run run;
    struct tw_str input;
    const struct tw_trace *trace; /* NULL to load. */
    const atomic_bool *cancel;
    struct tw_buffer answer;
};

static struct tw_child *start(const struct call *call, struct tw_error *err)
{
    struct tw_child_options options = {
        .program = "tracewell-xml",
        .subject = call->trace ? "the analysis" : "reading the file",
        .limits = { .memory_bytes = call->trace ? TW_MIB(1024) : TW_MIB(256),
                    .message_bytes = 32 * TW_XML_MAX_FILE_BYTES,
                    .cpu_ms = LOAD_MS,
                    .silence_ms = 120000 },
        .cancel = call->cancel,
    };

    if (!TW_HAVE_XML) {
        tw_error_set(err, TW_ERR_UNSUPPORTED,
                     "this build cannot run XML analyses or InAndOut: install libxml2-dev and "
                     "duktape-dev, and build again");
        return NULL;
    }
    if (call->trace) {
        struct tw_index *index = call->trace->index;
        int64_t cpu_ms = call->run.timeout_ms
                             ? call->run.timeout_ms
                             : tw_script_time_limit_ms(tw_index_events(index)->count);

        options.limits.cpu_ms = (unsigned)TW_MIN(cpu_ms, INT32_MAX);
        options.files[options.file_count++] = tw_store_duplicate(tw_index_cursor(index).store, err);
        if (options.files[0] < 0)
            return NULL;
    }
    struct tw_child *child = tw_child_start(&options, err);

    if (options.file_count)
        tw_close(options.files[0]);
    return child;
}

static bool run_child(void *context, const char *path, struct tw_error *err)
{
    struct call *call = context;
    struct tw_buffer message = { 0 };
    enum tw_step step = TW_STEP_FAILED;

    tw_buffer_add_byte(&message, (uint8_t)call->run.request);
    tw_buffer_add_sized(&message, call->input);
    tw_buffer_add_sized(&message, tw_str_of(path));
    tw_buffer_add_sized(&message, tw_str_of(call->trace ? call->trace->name : ""));
    struct tw_child *child = tw_buffer_check(&message, err) ? start(call, err) : NULL;

    if (child && tw_child_send(child, tw_buffer_str(&message), err))
        step = tw_child_receive(child, &call->answer, err);
    tw_child_destroy(child);
    tw_buffer_free(&message);
    return step != TW_STEP_FAILED;
}

json_t *tw_xml_load(struct tw_str bytes, struct tw_error *err)
{
    struct call call = { { TW_XML_LOAD }, bytes };
    json_t *root = NULL;

    if (bytes.size > TW_XML_MAX_FILE_BYTES)
        tw_error_set(err, TW_ERR_INVALID, "an XML file may have %zu MiB",
                     TW_XML_MAX_FILE_BYTES >> 20);
    else if (run_child(&call, "", err) &&
             !(root = json_loadb((const char *)call.answer.data, call.answer.size, 0, NULL)))
        tw_fail_memory(err);
    tw_buffer_free(&call.answer);
    return root;
}

struct tw_script_result *tw_xml_result(struct tw_xml_run run, const struct tw_trace *trace,
                                       struct tw_script_recipe place, struct tw_error *err)
{
    char *job = json_dumps(run.job, JSON_COMPACT);

    if (!job) {
        tw_fail_memory(err);
        return NULL;
    }
    struct call call = { run, tw_str_of(job), trace, place.cancel };

    place.key = tw_hash_pair(SEMANTICS_VERSION, tw_index_stamp(trace->index), TW_HASH_STABLE);
    place.key = tw_script_key_add(tw_script_key_add(place.key, call.input), tw_str_of(trace->name));
    place.make = run_child;
    place.context = &call;
    place.verifies = tw_index_was_checked(trace->index);
    struct tw_script_result *result = tw_script_result_get(&place, err);

    tw_buffer_free(&call.answer);
    free(job);
    return result;
}
