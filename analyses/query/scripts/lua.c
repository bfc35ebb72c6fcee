#include "analyses/query/scripts/lua.h"

#include "analyses/query/scripts/lookup.h"
#include "analyses/query/scripts/wire.h"
#include "analyses/query/scripts/writer.h"
#include "base/assert.h"
#include "base/os/child.h"

enum {
    COMPILE_MS = 5000,
    GRACE_MS = 3000, /* In which the program stops by itself, and names the line. */
};

/* Beside Lua's: the writer, the built-in analyses' names, and blocks of events. */
#define OTHER_MEMORY_BYTES TW_MIB(768)

struct run {
    const struct tw_lua_script *script;
    const struct tw_trace *trace; /* NULL to only compile. */
    char *arguments;
    bool has_run;
};

static int64_t timeout_of(const struct run *run)
{
    if (!run->trace)
        return COMPILE_MS;
    return run->script->timeout_ms
               ? run->script->timeout_ms
               : tw_script_time_limit_ms(tw_index_events(run->trace->index)->count);
}

static int64_t memory_of(const struct run *run)
{
    return run->script->memory_mib ? run->script->memory_mib : TW_LUA_MEMORY_MIB;
}

static bool add_file(struct tw_child_options *options, struct tw_store *store, struct tw_error *err)
{
    TW_ASSERT(options->file_count < TW_CHILD_MAX_FILES);
    options->files[options->file_count] = tw_store_duplicate(store, err);
    return options->files[options->file_count++] >= 0;
}

static struct tw_child *start(const struct run *run, struct tw_error *err)
{
    /* Summing up the result, after the script has ended, gets as long again. */
    int64_t cpu_ms = 2 * timeout_of(run) + GRACE_MS;
    struct tw_child_options options = {
        .program = "tracewell-lua",
        .subject = "the script",
        .limits = { .memory_bytes = 2 * TW_MIB(memory_of(run)) + OTHER_MEMORY_BYTES,
                    .message_bytes = 4 * TW_MIB(4),
                    .cpu_ms = (unsigned)TW_MIN(cpu_ms, INT32_MAX),
                    .silence_ms = 120000 },
        .cancel = run->script->cancel,
    };

    if (!TW_HAVE_LUA) {
        tw_error_set(err, TW_ERR_UNSUPPORTED,
                     "this build cannot run Lua scripts: install liblua5.4-dev and build again");
        return NULL;
    }
    bool ok = !run->trace || add_file(&options, tw_index_cursor(run->trace->index).store, err);

    for (size_t i = 0; ok && run->trace && tw_analysis_with_state(i); i++)
        ok = add_file(&options, tw_index_store(run->trace->index, tw_analysis_with_state(i)), err);
    struct tw_child *child = ok ? tw_child_start(&options, err) : NULL;

    while (options.file_count)
        tw_close(options.files[--options.file_count]);
    return child;
}

/* False, with `err` set, if it tells of a failure. */
static bool take_message(const struct run *run, const struct tw_buffer *message,
                         struct tw_error *err)
{
    struct tw_decoder in = tw_buffer_decoder(message);

    if (tw_decode_byte(&in) == TW_LUA_PRINTED) {
        if (run->script->print)
            run->script->print(tw_decode_bytes(&in, tw_decoder_left(&in)));
        return true;
    }
    enum tw_errc code = tw_decode_below(&in, TW_ERR_MEMORY + 1);
    uint32_t line = tw_decode_below(&in, INT32_MAX);
    struct tw_str cause = tw_decode_bytes(&in, tw_decoder_left(&in));

    code = code ? code : TW_ERR_IO;
    return line ? tw_fail(err, code, "line %u: %.*s", line, TW_STR_ARG(cause))
                : tw_fail(err, code, "%.*s", TW_STR_ARG(cause));
}

static bool run_child(void *context, const char *path, struct tw_error *err)
{
    struct run *run = context;
    struct tw_buffer message = { 0 };
    enum tw_step step = TW_STEP_FAILED;

    run->has_run = true;
    tw_buffer_add_sized(&message, run->script->source);
    tw_buffer_add_sized(&message, tw_str_of(run->arguments ? run->arguments : "{}"));
    tw_buffer_add_sized(&message, tw_str_of(run->trace ? run->trace->name : ""));
    tw_buffer_add_sized(&message, tw_str_of(path));
    tw_buffer_add_varint(&message, (uint64_t)timeout_of(run));
    tw_buffer_add_varint(&message, (uint64_t)memory_of(run));
    struct tw_child *child = tw_buffer_check(&message, err) ? start(run, err) : NULL;
    bool ok = child && tw_child_send(child, tw_buffer_str(&message), err);

    while (ok && (step = tw_child_receive(child, &message, err)) == TW_STEP_ITEM)
        ok = take_message(run, &message, err);
    tw_child_destroy(child);
    tw_buffer_free(&message);
    return step == TW_STEP_END;
}

bool tw_lua_check(const struct tw_lua_script *script, struct tw_error *err)
{
    if (script->source.size > TW_LUA_MAX_SOURCE_BYTES)
        return tw_fail(err, TW_ERR_INVALID, "a script may have %zu MiB",
                       TW_LUA_MAX_SOURCE_BYTES >> 20);
    return run_child(&(struct run){ script }, "", err);
}

/* Adds all that the script can see. */
static void complete_key(const struct run *run, uint64_t *key)
{
    *key = tw_hash_pair(*key, tw_index_stamp(run->trace->index), TW_HASH_STABLE);
    *key = tw_script_key_add(*key, run->script->source);
    *key = tw_script_key_add(*key, tw_str_of(run->arguments ? run->arguments : "{}"));
    *key = tw_script_key_add(*key, tw_str_of(run->trace->name));
    for (size_t i = 0; tw_analysis_with_state(i); i++)
        *key = tw_hash_pair(*key, tw_analysis_with_state(i)->version, TW_HASH_STABLE);
}

static bool print_again(const struct tw_lua_script *script, const struct tw_script_result *result,
                        struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    bool ok = tw_script_result_printed(result, &text, err);

    if (ok)
        script->print(tw_buffer_str(&text));
    tw_buffer_free(&text);
    return ok;
}

struct tw_script_result *tw_lua_result(const struct tw_lua_script *script,
                                       const struct tw_trace *trace, struct tw_script_recipe place,
                                       struct tw_error *err)
{
    struct run run = { script, trace };
    struct tw_script_result *result = NULL;

    if (script->arguments)
        run.arguments = json_dumps(script->arguments, JSON_COMPACT | JSON_SORT_KEYS);
    place.make = run_child;
    place.context = &run;
    place.cancel = script->cancel;
    place.verifies = tw_index_was_checked(trace->index);
    if ((run.arguments || !script->arguments || tw_fail_memory(err))) {
        complete_key(&run, &place.key);
        result = tw_script_result_get(&place, err);
    }
    free(run.arguments);
    if (!result || run.has_run || !script->print || print_again(script, result, err))
        return result;
    tw_script_result_destroy(result);
    return NULL;
}
