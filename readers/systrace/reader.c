#include "readers/systrace/reader.h"

#include <strings.h>

#include "readers/common/input/lines.h"
#include "readers/ftrace/text.h"
#include "readers/systrace/html.h"
#include "readers/systrace/process_dump.h"

#define SKIPPED_PIECE_BYTES TW_KIB(64)
enum { SNIFF_BYTES = 256, MAX_BLOCKS = 10000 };

enum form { NOTHING, FTRACE, PROCESS_DUMP };

struct page {
    const struct tw_source *source;
    struct tw_input *input;
    struct tw_lines *lines; /* Of the block being read, if any. */
    enum form form;
    unsigned blocks;
    bool is_quoted, has_ftrace, ended;
};

static bool is_html(struct tw_str text)
{
    static const char *const starts[] = { "<!doctype html", "<html", "<!-- begin trace" };

    text = tw_str_trim(text);
    for (size_t i = 0; i < TW_ARRAY_LEN(starts); i++) {
        if (text.size >= strlen(starts[i]) && !strncasecmp(text.data, starts[i], strlen(starts[i])))
            return true;
    }
    return false;
}

/* The data comes after megabytes of viewer code, so any page that is longer than the probe is
 * accepted. */
static bool probe_page(const struct tw_probe *probe)
{
    if (!is_html(probe->head))
        return false;
    for (struct tw_str text = probe->head; text.size;) {
        struct tw_str line = tw_take_line(&text);

        if (tw_html_take_opening(&line))
            return true;
    }
    return probe->head.size >= TW_PROBE_BYTES;
}

static void close_page(void *reader)
{
    struct page *page = reader;

    tw_lines_close(page->lines);
    tw_input_close(page->input);
    free(page);
}

static void *open_page(const struct tw_source *source, struct tw_error *err)
{
    struct page *page = tw_alloc(1, sizeof *page, err);

    if (!page)
        return NULL;
    page->source = source;
    page->input = tw_input_open(source, err);
    if (page->input)
        return page;
    close_page(page);
    return NULL;
}

static bool end_page(struct page *page, struct tw_batch *batch, struct tw_error *err)
{
    const char *damage = tw_input_damage(page->input);

    page->ended = true;
    tw_input_warn(page->input, &batch->notes);
    return page->has_ftrace ||
           tw_fail(err, TW_ERR_UNREADABLE, "cannot read '%s': %s", page->source->path,
                   damage ? damage : "it is an HTML page, but has no block of ftrace text");
}

static uint64_t count_lines(struct tw_str text)
{
    uint64_t count = 0;

    for (size_t at = 0; at < text.size; at++)
        count += text.data[at] == '\n';
    return count;
}

/* JSON blocks are on other clocks than the kernel's. Every page has one in which systrace describes
 * its own run, and that is no loss. */
static bool pass_block(struct page *page, bool is_json, struct tw_buffer *scratch,
                       struct tw_batch *batch, struct tw_error *err)
{
    struct tw_place place = TW_LINE(batch->lines + 1);
    bool is_own = false;

    do {
        scratch->size = 0;
        if (!tw_html_take_block(page->input, SKIPPED_PIECE_BYTES, scratch, err))
            return false;
        batch->lines += count_lines(tw_buffer_str(scratch));
        is_own |= tw_str_find(tw_buffer_str(scratch), TW_STR("\"SYSTRACE\"")) != NULL;
    } while (scratch->size == SKIPPED_PIECE_BYTES);
    scratch->size = 0;
    if (is_json && !is_own)
        tw_notes_warn_with(&batch->notes, TW_WARN_UNREAD_SECTION, 1, place,
                           "blocks of JSON in the page; save one as a file to open it");
    return true;
}

static bool begin_block(struct page *page, struct tw_chunk *chunk, struct tw_batch *batch,
                        struct tw_error *err)
{
    enum tw_opening opening;
    struct tw_str start;

    if (!tw_html_find_block(page->input, &opening, &batch->lines, err) ||
        !tw_input_peek(page->input, SNIFF_BYTES, &start, err))
        return false;
    if (!opening)
        return end_page(page, batch, err);
    if (++page->blocks > MAX_BLOCKS)
        return tw_fail(err, TW_ERR_LIMIT, "cannot read '%s': it has more than %d blocks of data",
                       page->source->path, MAX_BLOCKS);
    start = tw_str_trim(start);
    bool is_json = tw_str_starts(start, TW_STR("{")) || tw_str_starts(start, TW_STR("[{")) ||
                   tw_str_starts(start, TW_STR("[\n")) || tw_str_starts(start, TW_STR("[\r"));
    bool is_cgroups = tw_str_starts(start, TW_STR("CGROUP DUMP"));

    if (is_cgroups)
        tw_notes_warn(&batch->notes, TW_WARN_UNREAD_CGROUPS, 1, TW_LINE(batch->lines + 1));
    if (is_json || is_cgroups || tw_str_starts(start, TW_STR("</script>")))
        return pass_block(page, is_json, &chunk->bytes, batch, err);
    page->form = tw_str_starts(start, TW_STR("PROCESS DUMP")) ? PROCESS_DUMP : FTRACE;
    page->has_ftrace |= page->form == FTRACE;
    page->is_quoted = opening == TW_OPENS_STRING;
    page->lines = tw_lines_within(page->input, tw_html_take_block, tw_ftrace_is_event_line, err);
    return page->lines;
}

static bool end_block(struct page *page, struct tw_chunk *chunk, struct tw_batch *batch,
                      struct tw_error *err)
{
    struct tw_str lead;

    tw_lines_close(page->lines);
    page->lines = NULL;
    if (!tw_input_peek(page->input, 1, &lead, err))
        return false;
    if (!lead.size) {
        if (!tw_input_damage(page->input))
            tw_notes_warn_with(&batch->notes, TW_WARN_CUT_SHORT, 1,
                               TW_BYTE(tw_input_offset(page->input)),
                               "the page ends inside its data");
        return true;
    }
    /* The closing tag makes the last line whole. */
    if (lead.data[0] == '\n')
        return tw_input_read(page->input, 1, &chunk->bytes, err);
    while (chunk->bytes.size && strchr(" \t", chunk->bytes.data[chunk->bytes.size - 1]))
        chunk->bytes.size--;
    if (chunk->bytes.size && !tw_str_ends(tw_buffer_str(&chunk->bytes), TW_STR("\n")))
        tw_buffer_add_byte(&chunk->bytes, '\n');
    return tw_buffer_check(&chunk->bytes, err);
}

static enum tw_step read_page(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                              struct tw_error *err)
{
    struct page *page = reader;

    if (page->ended)
        return TW_STEP_END;
    chunk->form = NOTHING;
    while (!page->lines && !page->ended) {
        if (!begin_block(page, chunk, batch, err))
            return TW_STEP_FAILED;
    }
    if (page->ended)
        return TW_STEP_ITEM;
    chunk->form = page->form;
    if (tw_lines_read(page->lines, chunk, batch, err) == TW_STEP_FAILED ||
        (tw_lines_ended(page->lines) && !end_block(page, chunk, batch, err)))
        return TW_STEP_FAILED;
    if (page->is_quoted)
        tw_html_unquote_lines(&chunk->bytes);
    return TW_STEP_ITEM;
}

/* Old versions close the text with a made-up event at time 0. */
static struct tw_str without_dummy_line(struct tw_str text)
{
    struct tw_str trimmed = tw_str_trim(text);
    const char *newline = trimmed.size ? memrchr(trimmed.data, '\n', trimmed.size) : NULL;
    const char *start = newline ? newline + 1 : text.data;
    struct tw_str last = tw_str_trim(tw_str_between(start, tw_str_end(text)));

    return tw_str_starts(last, TW_STR("dummy-0000 ")) ? tw_str_between(text.data, start) : text;
}

static bool parse_block(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                        struct tw_error *err)
{
    struct tw_str text = tw_buffer_str(&chunk->bytes);

    (void)reader;
    if (chunk->form == PROCESS_DUMP) {
        tw_process_dump_parse(text, batch);
    } else if (chunk->form == FTRACE) {
        struct tw_str events = without_dummy_line(text);

        tw_ftrace_text_parse(events, batch);
        batch->lines += count_lines(tw_str_skip(text, events.size));
    }
    return tw_batch_check(batch, err);
}

const struct tw_reader_class tw_systrace_reader = {
    .id = "systrace-html",
    .name = "systrace HTML",
    .calls = &tw_trace_event_calls,
    .probe = probe_page,
    .open = open_page,
    .close = close_page,
    .read = read_page,
    .parse = parse_block,
};
