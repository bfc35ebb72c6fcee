#include "analyses/common/symbols/worker.h"

#include "analyses/common/symbols/symbols.h"
#include "base/os/files.h"

static struct tw_child *start(const char *subject, int file, const atomic_bool *cancel,
                              struct tw_error *err)
{
    struct tw_child_options options = {
        .program = "tracewell-symbols",
        .subject = subject,
        .limits = { .memory_bytes = TW_MIB(2048),
                    .message_bytes = TW_NAMES_MAX_BYTES,
                    .cpu_ms = 30000,
                    .silence_ms = 120000 },
        .cancel = cancel,
        .files = { file },
        .file_count = file >= 0,
    };

    return tw_child_start(&options, err);
}

struct tw_child *tw_demangler_start(const atomic_bool *cancel, struct tw_error *err)
{
    return start("the demangler", -1, cancel, err);
}

bool tw_symbol_worker_ask(struct tw_child *child, const struct tw_buffer *request,
                          struct tw_buffer *answer, struct tw_error *err)
{
    if (!tw_buffer_check(request, err) || !tw_child_send(child, tw_buffer_str(request), err))
        return false;
    enum tw_step step = tw_child_receive(child, answer, err);

    return step == TW_STEP_END ? tw_fail(err, TW_ERR_IO, "the symbol reader gave no answer")
                               : step == TW_STEP_ITEM;
}

bool tw_symbol_file_ask(const char *path, const struct tw_buffer *request, struct tw_buffer *answer,
                        const atomic_bool *cancel, struct tw_error *err)
{
    struct tw_error cause;
    int file = tw_open_regular(path, err);

    if (file < 0)
        return false;
    struct tw_child *child = start("the symbol reader", file, cancel, &cause);
    bool ok = child && tw_symbol_worker_ask(child, request, answer, &cause);

    tw_child_destroy(child);
    tw_close(file);
    return ok || tw_fail(err, cause.code, "cannot read symbols from '%s': %s", path, cause.message);
}

bool tw_is_jit_map(const char *path)
{
    struct tw_str name = tw_path_base(path);
    int64_t pid;

    return tw_str_take(&name, TW_STR("perf-")) && tw_str_take_digits(&name, &pid) &&
           tw_str_starts(name, TW_STR(".map"));
}

bool tw_symbol_file_check(const char *path, struct tw_error *err)
{
    struct tw_buffer request = { 0 };
    struct tw_buffer answer = { 0 };

    tw_buffer_add_byte(&request, TW_SYMBOLS_LOOK_UP);
    tw_buffer_add_byte(&request, tw_is_jit_map(path));
    bool ok = tw_symbol_file_ask(path, &request, &answer, NULL, err);

    tw_buffer_free(&request);
    tw_buffer_free(&answer);
    return ok;
}
