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

/* Trimming looks at every index, and listing at every trace of the catalog, so between traces each
 * gets only about this share of the time. */
enum { TRIM_SHARE = 20 };

struct saved_pipe {
    char *operand, *path;
    struct tw_uuid folder;
};

/* A process runs one command, which may open traces on several threads. */
static struct {
    pthread_mutex_t lock;
    bool has_opened;
    int64_t trim_due_ms, listing_due_ms;
    tw_trace_rows listed;
    TW_ARRAY(struct saved_pipe) pipes;
} command = { PTHREAD_MUTEX_INITIALIZER };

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

static void wait_with_bar(struct tw_index *index, bool is_quiet)
{
    static const char filled[] = "##############################";
    bool draws = !is_quiet && isatty(STDERR_FILENO);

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

void tw_offline_list_notes(const struct tw_trace *trace, struct tw_buffer *lines)
{
    struct tw_notes notes = { 0 };
    struct tw_buffer text = { 0 };

    tw_trace_describe_alignment(trace, &text);
    if (text.size)
        tw_buffer_add_sized(lines, tw_buffer_str(&text));
    tw_trace_notes(trace, &notes);
    for (size_t i = 0; i < notes.warnings.count; i++) {
        tw_buffer_clear(&text);
        tw_buffer_printf(&text, "warning.%s: ", notes.warnings.items[i].kind);
        tw_warning_describe(&notes.warnings.items[i], &text);
        tw_buffer_add_sized(lines, tw_buffer_str(&text));
    }
    tw_buffer_free(&text);
    tw_notes_free(&notes);
}

void tw_print_notes(const char *name, const struct tw_buffer *lines)
{
    for (struct tw_decoder in = tw_buffer_decoder(lines); tw_decoder_left(&in);) {
        tw_print_plain(stderr, tw_str_of(name), "");
        fputs(": ", stderr);
        tw_print_plain(stderr, tw_decode_sized(&in), "");
        fputc('\n', stderr);
    }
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

    if (tw_index_cache_is_due(options->data_folder) &&
        (!list_traces(options->data_folder, &listed, &err) ||
         !tw_index_cache_trim(options, &listed, &outcome, &err)))
        tw_print_error(&err);
    tw_trace_rows_free(&listed);
    command.trim_due_ms = start_ms + (tw_engine_now_ms() - start_ms) * TRIM_SHARE;
}

/* Call it with the lock. */
static bool keep_up(const struct tw_engine_options *options, struct tw_error *err)
{
    if (command.has_opened && tw_engine_now_ms() >= command.trim_due_ms)
        trim_cache(options);
    int64_t start_ms = tw_engine_now_ms();

    if (start_ms < command.listing_due_ms)
        return true;
    tw_trace_rows_free(&command.listed);
    command.listed = (tw_trace_rows){ 0 };
    if (!list_traces(options->data_folder, &command.listed, err))
        return false;
    command.listing_due_ms = start_ms + (tw_engine_now_ms() - start_ms) * TRIM_SHARE;
    return true;
}

/* Call it with the lock. A pipe gives its bytes once, but may be opened again. */
static struct saved_pipe *save_pipe(const char *operand, const struct tw_engine_options *options,
                                    struct tw_error *err)
{
    struct tw_path path;

    for (size_t i = 0; i < command.pipes.count; i++) {
        if (strcmp(command.pipes.items[i].operand, operand) == 0)
            return &command.pipes.items[i];
    }
    if (!tw_pipe_save(operand, options, &path, err))
        return NULL;
    struct saved_pipe pipe = { strdup(operand), strdup(path.text),
                               tw_recording_spare_folder(&command.listed, path.text) };

    if (pipe.operand && pipe.path && tw_array_push(&command.pipes, pipe))
        return tw_array_last(&command.pipes);
    free(pipe.operand);
    free(pipe.path);
    tw_fail_memory(err);
    return NULL;
}

static bool find_path(const struct tw_engine_options *options, const char *operand,
                      struct tw_path *path, struct tw_error *err)
{
    if (!tw_names_pipe(operand))
        return tw_path_resolve(path, operand, err);
    pthread_mutex_lock(&command.lock);
    const struct saved_pipe *pipe = save_pipe(operand, options, err);
    bool ok = pipe && tw_path_format(path, err, "%s", pipe->path);

    pthread_mutex_unlock(&command.lock);
    return ok;
}

/* Call it with the lock. A recording that a server lists shares that trace's index. */
static bool append_row(const struct tw_engine_options *options, const char *name, char *path,
                       tw_trace_rows *rows, struct tw_error *err)
{
    const struct tw_trace_row *same;

    if (!tw_recording_find(options->data_folder, &command.listed, path, &same, err))
        return false;
    const struct tw_trace_row row = {
        .name = (char *)name,
        .path = path,
        .folder = same ? same->folder : tw_recording_spare_folder(&command.listed, path),
        .fingerprint = same ? same->fingerprint : NULL
    };

    command.has_opened = true;
    return tw_trace_rows_append(rows, &row, err);
}

/* Unless it `keeps_name`, a trace that was named by its path is called by the full one. */
static bool add_row(const struct tw_engine_options *options, const char *operand, const char *name,
                    bool keeps_name, tw_trace_rows *rows, struct tw_error *err)
{
    struct tw_path path;

    if (!find_path(options, operand, &path, err))
        return false;
    bool ok = tw_reader_find(path.text, err);

    if (!keeps_name && !tw_names_pipe(operand) && strcmp(operand, name) == 0)
        name = path.text;
    pthread_mutex_lock(&command.lock);
    ok = ok && append_row(options, name, path.text, rows, err);
    pthread_mutex_unlock(&command.lock);
    if (!ok)
        tw_operand_reword(name, path.text, err);
    return ok;
}

static bool settle(struct tw_experiment *experiment, const char *const *names, bool is_quiet,
                   struct tw_error *err)
{
    struct tw_buffer notes = { 0 };

    for (size_t i = 0; i < experiment->trace_count; i++)
        wait_with_bar(experiment->traces[i].index, is_quiet);
    bool ok = tw_experiment_check(experiment, err);

    for (size_t i = 0; i < experiment->trace_count; i++) {
        const struct tw_trace *trace = &experiment->traces[i];

        tw_buffer_clear(&notes);
        if (!ok)
            tw_operand_reword(trace->name, trace->path, err);
        else if (!is_quiet)
            tw_offline_list_notes(trace, &notes);
        tw_print_notes(names[i], &notes);
    }
    tw_buffer_free(&notes);
    return ok;
}

/* A trace that `is_one_of_many` keeps its name, and is opened quietly. */
static struct tw_experiment *open_traces(struct tw_engine *engine, const tw_words *paths,
                                         const char *const *names, bool is_one_of_many,
                                         struct tw_error *err)
{
    const struct tw_engine_options *options = tw_engine_options(engine);
    const struct tw_experiment_row row = { .name = (char *)names[0] };
    tw_trace_rows traces = { 0 };

    pthread_mutex_lock(&command.lock);
    bool ok =
        (paths->count <= TW_MAX_EXPERIMENT_TRACES ||
         tw_fail(err, TW_ERR_LIMIT, "at most %d traces open together", TW_MAX_EXPERIMENT_TRACES)) &&
        keep_up(options, err);

    pthread_mutex_unlock(&command.lock);
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = add_row(options, paths->items[i], names[i], is_one_of_many, &traces, err);
    struct tw_experiment *experiment =
        ok ? tw_experiment_create(&row, traces.items, traces.count, engine, err) : NULL;

    tw_trace_rows_free(&traces);
    if (!experiment || settle(experiment, names, is_one_of_many, err))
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
            ? open_traces(engine, &traces.paths, traces.names.items, false, err)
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
                        traces.names.items + first, false, err);

        ok = experiment && take(context, experiment, err);
        tw_experiment_release(experiment);
    }
    tw_operand_traces_free(&traces);
    return ok;
}

struct tw_experiment *tw_offline_open_one(struct tw_engine *engine, const char *path,
                                          const char *name, struct tw_error *err)
{
    return open_traces(engine, &(tw_words){ &path, 1, 1 }, &name, true, err);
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
    for (size_t i = 0; i < command.pipes.count; i++) {
        const struct saved_pipe *pipe = &command.pipes.items[i];
        struct tw_error too_long;
        struct tw_path folder;

        if (tw_folder_of(&folder, options->data_folder, &pipe->folder, &too_long))
            tw_remove_tree(folder.text);
        free(pipe->operand);
        free(pipe->path);
    }
    free(command.pipes.items);
    tw_trace_rows_free(&command.listed);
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
