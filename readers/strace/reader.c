/* A line's meaning depends on those before it, so all is parsed as it is read. */
#include "readers/strace/reader.h"

#include "readers/common/input/lines.h"
#include "readers/strace/threads.h"

#define DAY_NS (24 * 3600 * INT64_C(1000000000))
#define MAX_PROGRAM_BYTES TW_MIB(64)

enum { UNKNOWN_TID = 1 };

/* Joins the lines that strace's own notices have split. */
struct joiner {
    struct tw_buffer held;
    bool has_given;
};

struct reader {
    const struct tw_source *source;
    struct tw_lines *text;
    struct joiner joiner;
    struct tw_strace_threads threads;
    bool has_time, is_relative;
    int64_t last_ns, midnight_ns;
};

/* Gives the next whole line, which is empty if there is none yet, and the tid of any notice. */
static struct tw_str join(struct joiner *joiner, struct tw_str line, int64_t *noticed)
{
    if (joiner->has_given)
        tw_buffer_clear(&joiner->held);
    *noticed = tw_strace_take_notice(&line);
    joiner->has_given = !*noticed || joiner->held.size > TW_MAX_LINE_BYTES;
    if (!*noticed && !joiner->held.size)
        return line;
    tw_buffer_add_str(&joiner->held, line);
    return joiner->has_given ? tw_buffer_str(&joiner->held) : TW_STR("");
}

/* Counts the lines of the head that are calls: those with a time, those without, and all others. */
struct census {
    size_t timed, untimed, others;
};

static struct census count_lines(struct tw_str head)
{
    struct census census = { 0 };

    while (head.size) {
        struct tw_str text = tw_take_line(&head);
        struct tw_strace_line line;

        if (!tw_strace_parse(text, &line))
            census.others += !tw_strace_take_notice(&text) && !tw_str_starts(text, TW_STR(" > "));
        else if (line.form == TW_STRACE_CALL || line.form == TW_STRACE_UNFINISHED)
            ++*(line.clock ? &census.timed : &census.untimed);
    }
    return census;
}

/* The program's own output may be among the lines. Without times, source code could pass. */
static bool probe(const struct tw_probe *probe)
{
    struct census census = count_lines(probe->head);

    return (census.timed && census.timed * 10 >= census.others) ||
           (census.untimed >= 3 && census.untimed > 4 * census.others);
}

static bool check(const struct tw_probe *probe, struct tw_error *err)
{
    return count_lines(probe->head).timed ||
           tw_fail(err, TW_ERR_UNSUPPORTED,
                   "Trace type not supported: '%s' is strace's output without times; record with "
                   "`strace -f -ttt -T`",
                   probe->path);
}

struct search {
    struct joiner joiner;
    struct tw_map children;
    bool has_lines, failed;
};

/* The first thread's tid, if this line tells it, and otherwise 0. */
static int64_t tid_told(struct search *search, struct tw_str text)
{
    struct tw_strace_line line;
    int64_t child;
    bool is_event = tw_strace_parse(join(&search->joiner, text, &child), &line);

    if (child && !search->has_lines && !search->joiner.held.size)
        return child; /* It was attached to, with -p. */
    search->has_lines |= is_event;
    if (is_event && line.tid)
        return tw_map_get(&search->children, (uint64_t)line.tid, 0) ? 0 : line.tid;
    if (is_event && line.result > 0 && line.result <= INT32_MAX) {
        if (!search->children.count && (tw_str_equal(line.name, TW_STR("set_tid_address")) ||
                                        tw_str_equal(line.name, TW_STR("gettid"))))
            return line.result;
        child = tw_strace_is_fork(line.name) ? line.result : 0;
    }
    search->failed |= child && !tw_map_put(&search->children, (uint64_t)child, 0, 1);
    return 0;
}

/* While there is one thread, strace may leave out its tid, so that is looked for first. */
static bool find_first_tid(const struct tw_source *source, int64_t *tid, struct tw_error *err)
{
    struct tw_lines *lines = tw_lines_open(source, NULL, err);
    enum tw_step step = lines ? TW_STEP_ITEM : TW_STEP_FAILED;
    struct search search = { 0 };
    struct tw_chunk chunk = { 0 };
    struct tw_batch unused = { 0 };

    while (step == TW_STEP_ITEM && !*tid && search.children.count < TW_STRACE_MAX_THREADS) {
        tw_buffer_clear(&chunk.bytes);
        step = tw_go_on(source->cancel, err) ? tw_lines_read(lines, &chunk, &unused, err)
                                             : TW_STEP_FAILED;
        for (struct tw_str rest = tw_buffer_str(&chunk.bytes);
             step == TW_STEP_ITEM && !*tid && rest.size;)
            *tid = tid_told(&search, tw_take_line(&rest));
    }
    bool ok = step != TW_STEP_FAILED &&
              (!(search.failed || search.joiner.held.failed) || tw_fail_memory(err));

    tw_lines_close(lines);
    tw_batch_free(&unused);
    tw_buffer_free(&chunk.bytes);
    tw_buffer_free(&search.joiner.held);
    tw_map_free(&search.children);
    return ok;
}

static void close_text(void *context)
{
    struct reader *reader = context;

    tw_lines_close(reader->text);
    tw_buffer_free(&reader->joiner.held);
    tw_strace_threads_free(&reader->threads);
    free(reader);
}

static void *open_text(const struct tw_source *source, struct tw_error *err)
{
    struct reader *reader = tw_alloc(1, sizeof *reader, err);

    if (!reader)
        return NULL;
    reader->source = source;
    if (find_first_tid(source, &reader->threads.first_tid, err))
        reader->text = tw_lines_open(source, NULL, err);
    if (reader->text)
        return reader;
    close_text(reader);
    return NULL;
}

/* With -r the first time is 0, and each counts from the line before. */
static int64_t time_of(struct reader *reader, const struct tw_strace_line *line)
{
    if (!reader->has_time)
        reader->is_relative = line->clock == TW_STRACE_SECONDS && !line->ts_ns;
    reader->has_time = true;
    if (line->clock == TW_STRACE_TIME_OF_DAY &&
        reader->midnight_ns + line->ts_ns < reader->last_ns - DAY_NS / 2)
        reader->midnight_ns += DAY_NS;
    reader->last_ns =
        tw_time_clamp(line->ts_ns + (reader->is_relative ? reader->last_ns : reader->midnight_ns));
    return reader->last_ns;
}

static void add_line(struct reader *reader, struct tw_str text, struct tw_batch *batch)
{
    struct tw_strace_line line;

    if (!tw_strace_parse(text, &line) || !line.clock) {
        tw_notes_warn(&batch->notes, TW_WARN_UNPARSED_LINE, tw_str_trim(text).size > 0,
                      TW_LINE(batch->lines));
        return;
    }
    if (!line.tid && !reader->threads.first_tid) {
        reader->threads.first_tid = UNKNOWN_TID;
        tw_notes_warn(&batch->notes, TW_WARN_UNKNOWN_TID, 1, TW_LINE(batch->lines));
    }
    line.ts_ns = time_of(reader, &line);
    tw_strace_add(&reader->threads, &line, batch);
}

static enum tw_step read_text(void *context, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    struct reader *reader = context;
    enum tw_step step = tw_lines_read(reader->text, chunk, batch, err);
    int64_t noticed;

    if (step != TW_STEP_ITEM)
        return step;
    for (struct tw_str rest = tw_buffer_str(&chunk->bytes); rest.size;) {
        batch->lines++;
        add_line(reader, join(&reader->joiner, tw_take_line(&rest), &noticed), batch);
    }
    tw_warn_if_cut(batch, tw_buffer_str(&chunk->bytes));
    if (reader->threads.all.count > TW_STRACE_MAX_THREADS ||
        reader->threads.names.bytes.size > MAX_PROGRAM_BYTES)
        tw_error_set(err, TW_ERR_LIMIT,
                     "cannot read '%s': it has over %d threads, or %zu MiB of programs' names",
                     reader->source->path, TW_STRACE_MAX_THREADS, MAX_PROGRAM_BYTES >> 20);
    else if (tw_buffer_check(&reader->joiner.held, err) &&
             tw_names_check(&reader->threads.names, err))
        return TW_STEP_ITEM;
    return TW_STEP_FAILED;
}

const struct tw_reader_class tw_strace_reader = {
    .id = "strace",
    .name = "strace's output",
    .calls = &tw_trace_event_calls,
    .probe = probe,
    .check = check,
    .open = open_text,
    .close = close_text,
    .read = read_text,
};
