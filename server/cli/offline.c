#include "server/cli/offline.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "readers/reader.h"

enum { BAR_WIDTH = 30, REDRAW_MS = 100 };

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

static void print_warnings(const char *path, struct tw_index *index)
{
    struct tw_notes notes = { 0 };
    struct tw_buffer text = { 0 };

    tw_index_notes(index, &notes);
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

struct tw_experiment *tw_offline_open(struct tw_engine *engine, const char *path,
                                      struct tw_error *err)
{
    struct tw_path canonical;

    if (!tw_path_resolve(&canonical, path, err) || !tw_reader_find(canonical.text, err))
        return NULL;
    struct tw_trace_row row = { .name = canonical.text, .path = canonical.text };
    struct tw_experiment *experiment = tw_experiment_create(path, &row, 1, engine, err);

    if (!experiment)
        return NULL;
    wait_with_bar(experiment->traces[0].index);
    if (!tw_experiment_check(experiment, err)) {
        tw_experiment_release(experiment);
        return NULL;
    }
    print_warnings(path, experiment->traces[0].index);
    return experiment;
}

void tw_print_error(const struct tw_error *err)
{
    fputs("tracewell: ", stderr);
    tw_print_plain(stderr, tw_str_of(err->message), "");
    fputc('\n', stderr);
}
