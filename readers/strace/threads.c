#include "readers/strace/threads.h"

#include "base/event/fields.h"

struct tw_strace_thread {
    int64_t tid;
    int64_t free_ns; /* When its last call returned. */
    bool is_alive;
    /* Its call, from the line that begins it to the one that has the result. */
    bool is_in_call, makes_thread;
    int64_t entered_ns;
    tw_name program; /* Of an exec. */
};

void tw_strace_threads_free(struct tw_strace_threads *threads)
{
    free(threads->all.items);
    tw_map_free(&threads->by_tid);
    tw_names_free(&threads->names);
}

static void set_alive(struct tw_strace_threads *threads, struct tw_strace_thread *thread,
                      bool is_alive)
{
    if (thread->is_alive == is_alive)
        return;
    thread->is_alive = is_alive;
    threads->alive = is_alive ? threads->alive + 1 : threads->alive - 1;
    threads->alive_tids ^= thread->tid;
}

/* NULL if memory ran out. */
static struct tw_strace_thread *find(struct tw_strace_threads *threads, int64_t tid)
{
    if (!tid)
        tid = threads->alive == 1 ? threads->alive_tids : threads->first_tid;
    uint32_t number = tw_map_get(&threads->by_tid, (uint64_t)tid, 0);

    if (number)
        return &threads->all.items[number - 1];
    if (!tw_array_push(&threads->all, (struct tw_strace_thread){ .tid = tid }) ||
        !tw_map_put(&threads->by_tid, (uint64_t)tid, 0, (uint32_t)threads->all.count))
        return NULL;
    return tw_array_last(&threads->all);
}

static struct tw_event *add(struct tw_batch *batch, const struct tw_strace_thread *thread,
                            const struct tw_strace_line *line, int64_t ts_ns,
                            enum tw_event_kind kind)
{
    struct tw_event *event =
        tw_batch_add(batch, tw_time_clamp(ts_ns), tw_batch_intern(batch, line->name));

    event->kind = (uint8_t)kind;
    event->tid = thread->tid;
    event->comm = line->comm.size ? tw_batch_intern(batch, line->comm) : TW_NO_NAME;
    if (kind == TW_EVENT_SYSCALL_ENTRY || kind == TW_EVENT_SYSCALL_EXIT || kind == TW_EVENT_INSTANT)
        event->slot.name[0] = event->name;
    return event;
}

static struct tw_event *add_derived(struct tw_batch *batch, const struct tw_strace_thread *thread,
                                    const struct tw_strace_line *line, int64_t ts_ns,
                                    enum tw_event_kind kind)
{
    struct tw_event *event = add(batch, thread, line, ts_ns, kind);

    event->flags |= TW_EVENT_DERIVED;
    return event;
}

static void add_fields(struct tw_batch *batch, const struct tw_strace_line *line)
{
    tw_fields_add_text(batch,
                       line->form == TW_STRACE_RESUMED ? TW_STR("resumed_args") : TW_STR("args"),
                       line->text);
    if (line->has_result)
        tw_fields_add_integer(batch, TW_STR("ret"), line->result);
    if (line->error.size)
        tw_fields_add_text(batch, TW_STR("error"), line->error);
}

/* The last part of the first string among an exec's arguments. */
static struct tw_str program_of(struct tw_str arguments)
{
    tw_str_take_until(&arguments, '"');
    struct tw_str path = tw_str_take_until(&arguments, '"');
    const char *slash = memrchr(path.data, '/', path.size);

    return slash ? tw_str_between(slash + 1, tw_str_end(path)) : path;
}

static void enter(struct tw_strace_threads *threads, struct tw_strace_thread *thread,
                  const struct tw_strace_line *line, struct tw_batch *batch)
{
    /* Times and durations are rounded apart, so a call may seem to begin before the last ended. */
    thread->entered_ns = TW_MAX(line->ts_ns, thread->free_ns);
    thread->is_in_call = true;
    thread->makes_thread =
        tw_strace_is_fork(line->name) && tw_str_find(line->text, TW_STR("CLONE_THREAD"));
    thread->program = tw_str_starts(line->name, TW_STR("execve"))
                          ? tw_names_intern(&threads->names, program_of(line->text))
                          : TW_NO_NAME;
    add(batch, thread, line, thread->entered_ns, TW_EVENT_SYSCALL_ENTRY)->syscall.number = -1;
    add_fields(batch, line);
}

/* A child's lines can come before its parent's call returns, so the fork is put at the entry. */
static void add_effects(struct tw_strace_threads *threads, const struct tw_strace_thread *thread,
                        const struct tw_strace_line *line, struct tw_batch *batch)
{
    if (tw_strace_is_fork(line->name) && line->result > 0 && line->result <= INT32_MAX) {
        struct tw_event *fork = add_derived(batch, thread, line, thread->entered_ns, TW_EVENT_FORK);

        fork->variant = thread->makes_thread ? TW_FORK_THREAD : TW_FORK_PROCESS;
        fork->fork.child_tid = line->result;
        fork->fork.parent_tid = thread->tid;
    } else if (thread->program && !line->result) {
        struct tw_event *rename =
            add_derived(batch, thread, line, thread->free_ns, TW_EVENT_RENAME);

        rename->task.tid = thread->tid;
        rename->task.comm = tw_batch_intern(batch, tw_names_text(&threads->names, thread->program));
    }
}

static void leave(struct tw_strace_threads *threads, struct tw_strace_thread *thread,
                  const struct tw_strace_line *line, struct tw_batch *batch)
{
    bool has_end = line->duration_ns >= 0;

    thread->is_in_call = false;
    if (!line->has_result)
        return;
    thread->free_ns = tw_time_clamp(thread->entered_ns + TW_MAX(line->duration_ns, 0));
    add_effects(threads, thread, line, batch);
    if (!has_end) {
        tw_notes_warn(&batch->notes, TW_WARN_UNTIMED_CALLS, 1, TW_LINE(batch->lines));
        return;
    }
    struct tw_event *call =
        add_derived(batch, thread, line, thread->entered_ns, TW_EVENT_CALL_COMPLETE);

    call->call.name = call->name;
    call->call.duration_ns = thread->free_ns - call->ts_ns;
    add_fields(batch, line);
    struct tw_event *exit =
        add_derived(batch, thread, line, thread->free_ns, TW_EVENT_SYSCALL_EXIT);

    exit->syscall.number = -1;
    exit->syscall.result = line->result;
}

void tw_strace_add(struct tw_strace_threads *threads, const struct tw_strace_line *line,
                   struct tw_batch *batch)
{
    struct tw_strace_thread *thread = find(threads, line->tid);

    if (!thread) {
        batch->fields.failed = true;
        return;
    }
    int64_t ts_ns = TW_MAX(line->ts_ns, thread->free_ns);

    set_alive(threads, thread, line->form != TW_STRACE_EXIT);
    if (line->form == TW_STRACE_SIGNAL) {
        add(batch, thread, line, ts_ns, TW_EVENT_INSTANT);
        tw_fields_add_text(batch, TW_STR("text"), line->text);
    } else if (line->form == TW_STRACE_EXIT) {
        add(batch, thread, line, ts_ns, TW_EVENT_EXIT)->task.tid = thread->tid;
        tw_fields_add_text(batch, TW_STR("text"), line->text);
        add_derived(batch, thread, line, ts_ns, TW_EVENT_FREE)->task.tid = thread->tid;
        thread->is_in_call = false;
    } else if (line->form == TW_STRACE_RESUMED) {
        add(batch, thread, line, ts_ns, TW_EVENT_OTHER);
        add_fields(batch, line);
    } else {
        enter(threads, thread, line, batch);
    }
    if (thread->is_in_call && (line->form == TW_STRACE_CALL || line->form == TW_STRACE_RESUMED))
        leave(threads, thread, line, batch);
}
