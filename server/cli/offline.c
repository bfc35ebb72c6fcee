#include "server/cli/offline.h"

#include <inttypes.h>
#include <unistd.h>

#include "analyses/engine/folder.h"
#include "analyses/engine/index_cache.h"
#include "analyses/engine/recording.h"
#include "analyses/workspace/alignment.h"
#include "readers/common/reader.h"
#include "server/cli/data_folder.h"
#include "server/cli/operands.h"
#include "server/cli/pipes.h"

enum { BAR_WIDTH = 30, REDRAW_MS = 100 };

/* Trimming looks at every index, so between traces it gets only about this share of the time. */
enum { TRIM_SHARE = 20 };

/* A process runs one command. */
static struct {
    bool has_opened;
    int64_t trim_due_ms;
    tw_uuids pipe_folders;
} command;

void tw_print_plain(FILE *out, struct tw_str text, const char *reserved)
{
    while (text.size) {
        size_t length = tw_str_utf8_length(text);
        uint8_t first = (uint8_t)text.data[0];
        bool is_control = first < ' ' || first == 0x7f ||
                          (length == 2 && first == 0xc2 && (uint8_t)text.data[1] < 0xa0);

        if (!length || is_control || strchr(reserved, first))
            fputc('_', out);
        else
            fwrite(text.data, 1, length, out);
        text = tw_str_skip(text, TW_MAX(length, 1));
    }
}

static void wait_with_bar(struct tw_index *index)
{
    static const char filled[] = "##############################";
    bool draws = isatty(STDERR_FILENO);

    for (struct tw_index_status status;
         (status = tw_index_status(index)).state == TW_INDEX_RUNNING;) {
        if (draws)
            fprintf(stderr, "\r[%-*.*s] %3u%%  %" PRIu64 " events", BAR_WIDTH,
                    (int)(status.percent * BAR_WIDTH / 100), filled, status.percent, status.events);
        tw_index_wait(index, REDRAW_MS);
    }
    if (draws)
        fputs("\r\033[K", stderr);
}

static void print_notes(const char *path, const struct tw_trace *trace)
{
    struct tw_notes notes = { 0 };
    struct tw_buffer text = { 0 };

    tw_trace_describe_alignment(trace, &text);
    if (text.size) {
        tw_print_plain(stderr, tw_str_of(path), "");
        fputs(": ", stderr);
        tw_print_plain(stderr, tw_buffer_str(&text), "");
        fputc('\n', stderr);
    }
    tw_trace_notes(trace, &notes);
    for (size_t i = 0; i < notes.warnings.count; i++) {
        tw_buffer_clear(&text);
        tw_buffer_printf(&text, "%s: warning.%s: ", path, notes.warnings.items[i].kind);
        tw_warning_describe(&notes.warnings.items[i], &text);
        tw_print_plain(stderr, tw_buffer_str(&text), "");
        fputc('\n', stderr);
    }
    tw_buffer_free(&text);
    tw_notes_free(&notes);
}

/* A data folder that no server has used has no catalog, and needs none. */
static bool list_traces(const char *data_folder, tw_trace_rows *listed, struct tw_error *err)
{
    struct tw_catalog *catalog;
    bool ok = tw_open_existing_catalog(data_folder, &catalog, err) &&
              (!catalog || tw_catalog_list_traces(catalog, listed, err));

    tw_catalog_close(catalog);
    return ok;
}

static void trim_cache(const struct tw_engine_options *options)
{
    int64_t start_ms = tw_engine_now_ms();
    struct tw_cache_outcome outcome;
    tw_trace_rows listed = { 0 };
    struct tw_error err;

    if (!list_traces(options->data_folder, &listed, &err) ||
        !tw_index_cache_trim(options, &listed, &outcome, &err))
        tw_print_error(&err);
    tw_trace_rows_free(&listed);
    command.trim_due_ms = start_ms + (tw_engine_now_ms() - start_ms) * TRIM_SHARE;
}

/* A recording that a server lists shares that trace's index. */
static bool add_row(const struct tw_engine_options *options, const tw_trace_rows *listed,
                    const char *named, const char *shown, tw_trace_rows *rows, struct tw_error *err)
{
    bool is_pipe = tw_names_pipe(named);
    bool is_copy = is_pipe || strcmp(named, shown) != 0; /* Its path would tell users nothing. */
    const struct tw_trace_row *same;
    struct tw_path path;

    if (!(is_pipe ? tw_pipe_save(named, options, &path, err) : tw_path_resolve(&path, named, err)))
        return false;
    if (!tw_reader_find(path.text, err) ||
        !tw_recording_find(options->data_folder, listed, path.text, &same, err)) {
        if (is_copy)
            tw_operand_reword(shown, path.text, err);
        return false;
    }
    struct tw_trace_row row = { .name = is_copy ? (char *)shown : path.text,
                                .path = path.text,
                                .folder = same ? same->folder
                                               : tw_recording_spare_folder(listed, path.text),
                                .fingerprint = same ? same->fingerprint : NULL };

    return tw_trace_rows_append(rows, &row, err) &&
           (!is_pipe || tw_array_push(&command.pipe_folders, row.folder) || tw_fail_memory(err));
}

static bool settle(struct tw_experiment *experiment, const tw_words *paths,
                   const char *const *names, struct tw_error *err)
{
    for (size_t i = 0; i < paths->count; i++)
        wait_with_bar(experiment->traces[i].index);
    bool ok = tw_experiment_check(experiment, err);

    for (size_t i = 0; i < paths->count; i++) {
        if (ok)
            print_notes(names[i], &experiment->traces[i]);
        else
            tw_operand_reword(experiment->traces[i].name, experiment->traces[i].path, err);
    }
    return ok;
}

static struct tw_experiment *open_traces(struct tw_engine *engine, const tw_words *paths,
                                         const char *const *names, struct tw_error *err)
{
    const struct tw_engine_options *options = tw_engine_options(engine);
    const struct tw_experiment_row row = { .name = (char *)names[0] };
    tw_trace_rows listed = { 0 };
    tw_trace_rows traces = { 0 };

    if (command.has_opened && tw_engine_now_ms() >= command.trim_due_ms)
        trim_cache(options);
    bool ok =
        (paths->count <= TW_MAX_EXPERIMENT_TRACES ||
         tw_fail(err, TW_ERR_LIMIT, "at most %d traces open together", TW_MAX_EXPERIMENT_TRACES)) &&
        list_traces(options->data_folder, &listed, err);

    for (size_t i = 0; ok && i < paths->count; i++)
        ok = add_row(options, &listed, paths->items[i], names[i], &traces, err);
    struct tw_experiment *experiment =
        ok ? tw_experiment_create(&row, traces.items, traces.count, engine, err) : NULL;

    command.has_opened |= ok;
    tw_trace_rows_free(&listed);
    tw_trace_rows_free(&traces);
    if (!experiment || settle(experiment, paths, names, err))
        return experiment;
    tw_experiment_release(experiment);
    return NULL;
}

struct tw_experiment *tw_offline_open_all(struct tw_engine *engine, const tw_words *paths,
                                          struct tw_error *err)
{
    struct tw_operand_traces traces = { 0 };
    struct tw_experiment *experiment =
        tw_operands_expand(tw_engine_data_folder(engine), paths, false, &traces, err)
            ? open_traces(engine, &traces.paths, traces.names.items, err)
            : NULL;

    tw_operand_traces_free(&traces);
    return experiment;
}

bool tw_offline_open_in_turn(struct tw_engine *engine, const tw_words *paths,
                             bool (*take)(void *context, struct tw_experiment *experiment,
                                          struct tw_error *err),
                             void *context, struct tw_error *err)
{
    struct tw_operand_traces traces = { 0 };
    bool ok = tw_operands_expand(tw_engine_data_folder(engine), paths, false, &traces, err);

    for (size_t first = 0; ok && first < traces.paths.count; first += TW_MAX_EXPERIMENT_TRACES) {
        size_t count = TW_MIN(traces.paths.count - first, TW_MAX_EXPERIMENT_TRACES);
        struct tw_experiment *experiment =
            open_traces(engine, &(tw_words){ traces.paths.items + first, count, count },
                        traces.names.items + first, err);

        ok = experiment && take(context, experiment, err);
        tw_experiment_release(experiment);
    }
    tw_operand_traces_free(&traces);
    return ok;
}

struct tw_experiment *tw_offline_open(struct tw_engine *engine, const char *path,
                                      struct tw_error *err)
{
    return open_traces(engine, &(tw_words){ &path, 1, 1 }, &path, err);
}

bool tw_offline_answer(const struct tw_invocation *invocation,
                       bool (*answer)(const void *settings, struct tw_experiment *experiment,
                                      struct tw_error *err),
                       struct tw_error *err)
{
    struct tw_engine_options options = invocation->engine;

    options.defer_derived = false;
    struct tw_engine *engine = tw_engine_create(&options, err);
    struct tw_experiment *experiment =
        engine ? tw_offline_open_all(engine, &invocation->operands, err) : NULL;
    bool ok = experiment && answer(invocation->settings, experiment, err);

    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
    return ok;
}

void tw_offline_finish(const struct tw_engine_options *options)
{
    for (size_t i = 0; i < command.pipe_folders.count; i++) {
        struct tw_error too_long;
        struct tw_path folder;

        if (tw_folder_of(&folder, options->data_folder, &command.pipe_folders.items[i], &too_long))
            tw_remove_tree(folder.text);
    }
    free(command.pipe_folders.items);
    if (command.has_opened)
        trim_cache(options);
}

bool tw_print_json(struct tw_json *json, struct tw_error *err)
{
    tw_buffer_add_byte(&json->out, '\n');
    bool ok = tw_buffer_check(&json->out, err);

    if (ok)
        fwrite(json->out.data, 1, json->out.size, stdout);
    tw_buffer_free(&json->out);
    return ok;
}

void tw_print_error(const struct tw_error *err)
{
    fputs("tracewell: ", stderr);
    tw_print_plain(stderr, tw_str_of(err->message), "");
    fputc('\n', stderr);
}
