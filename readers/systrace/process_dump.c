#include "readers/systrace/process_dump.h"

#include "readers/common/input/lines.h"

static struct tw_str take_column(struct tw_str *line)
{
    tw_str_take_blanks(line);
    return tw_str_take_until(line, ' ');
}

/* After USER PID PPID, a process has VSZ RSS WCHAN PC S NAME. Some kernels leave WCHAN blank. */
static bool find_process_name(struct tw_str rest, struct tw_str *name)
{
    enum { MOST_COLUMNS_TO_STATE = 3 };
    int64_t virtual_size;
    int64_t resident_size;

    if (!tw_str_to_int(take_column(&rest), &virtual_size) ||
        !tw_str_to_int(take_column(&rest), &resident_size))
        return false;
    for (size_t i = 0; i < MOST_COLUMNS_TO_STATE; i++) {
        struct tw_str state = take_column(&rest);

        if (state.size != 1 || tw_is_digit(state.data[0]) || state.data[0] == '-')
            continue;
        *name = take_column(&rest);
        if (tw_str_ends(*name, TW_STR("]")) && tw_str_take_char(name, '['))
            name->size--; /* A kernel thread. */
        return true;
    }
    return false;
}

/* A thread has USER PID TID CMD. */
static bool read_row(struct tw_str line, struct tw_batch *batch)
{
    struct tw_str name;
    int64_t pid;
    int64_t third;

    take_column(&line);
    if (!tw_str_to_int(take_column(&line), &pid) || !tw_str_to_int(take_column(&line), &third))
        return false;
    bool is_process = find_process_name(line, &name);
    struct tw_event *event =
        tw_batch_add_untimed(batch, is_process ? TW_EVENT_PROCESS_INFO : TW_EVENT_THREAD_INFO);

    event->pid = pid;
    event->tid = is_process ? TW_NO_ID : third;
    event->info.name = tw_batch_intern(batch, is_process ? name : tw_str_trim(line));
    return true;
}

void tw_process_dump_parse(struct tw_str text, struct tw_batch *batch)
{
    while (text.size) {
        struct tw_str line = tw_str_trim(tw_take_line(&text));

        batch->lines++;
        if (line.size && !read_row(line, batch) && !tw_str_starts(line, TW_STR("USER ")) &&
            !tw_str_equal(line, TW_STR("PROCESS DUMP")))
            tw_notes_warn(&batch->notes, TW_WARN_UNPARSED_PROCESS, 1, TW_LINE(batch->lines));
    }
}
