/* A thread's name can imitate any field, so the fields after a name are matched from the right,
 * and the name is whatever is left. */
#include "readers/ftrace/sched.h"

#include "base/event/fields.h"
#include "readers/common/linux/task_state.h"

enum { MAX_DIGITS = 18 };

const char tw_switch_layout[] =
    "prev_comm=s0 prev_pid=n0 prev_prio=n2 prev_state=s2 next_comm=s1 next_pid=n1 next_prio=n3";
const char tw_wakeup_layout[] = "comm=s0 pid=n0 prio=n1 target_cpu=n2";

struct task {
    struct tw_str comm;
    int64_t tid, prio;
};

static inline bool drop(struct tw_str *text, struct tw_str suffix)
{
    if (!tw_str_ends(*text, suffix))
        return false;
    text->size -= suffix.size;
    return true;
}

static inline bool drop_int(struct tw_str *text, int64_t *value)
{
    size_t end = text->size;
    int64_t sum = 0;
    int64_t weight = 1;

    for (; end > 0 && tw_is_digit(text->data[end - 1]); weight *= 10) {
        if (text->size - end == MAX_DIGITS)
            return false;
        sum += weight * (text->data[--end] - '0');
    }
    if (end == text->size)
        return false;
    text->size = end;
    *value = drop(text, TW_STR("-")) ? -sum : sum;
    return true;
}

static inline bool drop_field(struct tw_str *text, struct tw_str key, int64_t *value)
{
    struct tw_str rest = *text;

    if (!drop_int(&rest, value) || !drop(&rest, key))
        return false;
    *text = rest;
    return true;
}

/* "comm:tid [prio]" */
static bool read_short_task(struct tw_str text, struct task *task)
{
    if (!drop(&text, TW_STR("]")) || !drop_field(&text, TW_STR(" ["), &task->prio) ||
        !drop_field(&text, TW_STR(":"), &task->tid))
        return false;
    task->comm = text;
    return true;
}

/* "prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120",
 * without the arrow in raw reports. */
static bool read_long_switch(struct tw_str body, struct task *prev, struct tw_str *state,
                             struct task *next)
{
    if (!tw_str_take(&body, TW_STR("prev_comm=")) ||
        !drop_field(&body, TW_STR(" next_prio="), &next->prio) ||
        !drop_field(&body, TW_STR(" next_pid="), &next->tid))
        return false;
    for (size_t length = 0; length < body.size; length++) {
        if (body.data[length] != ' ')
            continue;
        struct tw_str rest = tw_str_skip(body, length);

        if (!tw_str_take(&rest, TW_STR(" prev_pid=")) || !tw_str_take_int(&rest, &prev->tid) ||
            !tw_str_take(&rest, TW_STR(" prev_prio=")) || !tw_str_take_int(&rest, &prev->prio) ||
            !tw_str_take(&rest, TW_STR(" prev_state=")))
            continue;
        prev->comm = (struct tw_str){ body.data, length };
        *state = (struct tw_str){ rest.data, 0 };
        while (state->size < rest.size && rest.data[state->size] != ' ')
            state->size++;
        next->comm = tw_str_skip(rest, state->size);
        tw_str_take(&next->comm, TW_STR(" ==>"));
        return tw_str_take(&next->comm, TW_STR(" next_comm="));
    }
    return false;
}

/* "a:1 [120] S ==> b:2 [120]" */
static bool read_short_switch(struct tw_str body, struct task *prev, struct tw_str *state,
                              struct task *next)
{
    const struct tw_str arrow = TW_STR(" ==> ");
    struct tw_str rest = body;

    for (const char *found; (found = tw_str_find(rest, arrow));) {
        const char *space = memrchr(body.data, ' ', (size_t)(found - body.data));

        rest = tw_str_between(found + 1, tw_str_end(body));
        if (space && read_short_task(tw_str_between(body.data, space), prev)) {
            *state = tw_str_between(space + 1, found);
            return read_short_task(tw_str_between(found + arrow.size, tw_str_end(body)), next);
        }
    }
    return false;
}

/* `trace-cmd report -w` appends " Latency: 82.333 usecs". Gives the number, or nothing. */
static struct tw_str drop_latency(struct tw_str *text)
{
    struct tw_str rest = *text;
    int64_t part;

    if (!drop(&rest, TW_STR(" usecs")))
        return TW_STR("");
    const char *end = tw_str_end(rest);

    if (!drop_field(&rest, TW_STR("."), &part) || !drop_field(&rest, TW_STR(" Latency: "), &part))
        return TW_STR("");
    *text = rest;
    return tw_str_between(tw_str_end(rest) + strlen(" Latency: "), end);
}

bool tw_scan_switch(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    struct task prev;
    struct task next;
    struct tw_str state;
    int64_t bits;

    while (drop(&body, TW_STR(" "))) {
    }
    struct tw_str latency = drop_latency(&body);

    if (!read_long_switch(body, &prev, &state, &next) &&
        !read_short_switch(body, &prev, &state, &next))
        return false;
    event->kind = TW_EVENT_SWITCH;
    event->sched_switch.prev_comm = tw_str_equal(prev.comm, tw_batch_text(batch, event->comm))
                                        ? event->comm
                                        : tw_batch_intern(batch, prev.comm);
    event->sched_switch.prev_tid = prev.tid;
    event->sched_switch.prev_prio = prev.prio;
    event->sched_switch.next_comm = tw_batch_intern(batch, next.comm);
    event->sched_switch.next_tid = next.tid;
    event->sched_switch.next_prio = next.prio;
    if (tw_str_to_int(state, &bits)) {
        tw_switch_set_bits(batch, event, (uint64_t)bits, (struct tw_kernel){ 0 });
        tw_fields_add_integer(batch, TW_STR("prev_state"), bits);
        event->layout = tw_batch_constant(
            batch, "prev_comm=s0 prev_pid=n0 prev_prio=n2 next_comm=s1 next_pid=n1 next_prio=n3");
    } else {
        tw_switch_set_letters(batch, event, state);
        event->layout = tw_batch_constant(batch, tw_switch_layout);
    }
    if (latency.size)
        tw_fields_add_text(batch, TW_STR("latency_us"), latency);
    return true;
}

/* "comm=a pid=1 prio=120 target_cpu=002" or "a:1 [120] CPU:002"; old kernels add "success=1". */
static bool scan_any_wakeup(struct tw_batch *batch, struct tw_event *event, struct tw_str body,
                            enum tw_wakeup variant)
{
    struct task task;
    int64_t cpu;
    int64_t success;

    while (drop(&body, TW_STR(" "))) {
    }
    bool is_long = drop_field(&body, TW_STR(" target_cpu="), &cpu);

    if (!is_long && !drop_field(&body, TW_STR(" CPU:"), &cpu))
        return false;
    /* What libtraceevent prints for a kernel that no longer has the field. */
    drop(&body, TW_STR("<CANT FIND FIELD success>"));
    bool has_success = drop_field(&body, TW_STR(" success="), &success);

    if (is_long) {
        if (!drop_field(&body, TW_STR(" prio="), &task.prio) ||
            !drop_field(&body, TW_STR(" pid="), &task.tid) || !tw_str_take(&body, TW_STR("comm=")))
            return false;
        task.comm = body;
    } else if (!read_short_task(body, &task)) {
        return false;
    }
    event->kind = TW_EVENT_WAKEUP;
    event->variant = variant;
    event->task.comm = tw_batch_intern(batch, task.comm);
    event->task.tid = task.tid;
    event->task.prio = task.prio;
    event->task.target_cpu = cpu;
    event->layout = tw_batch_constant(batch, tw_wakeup_layout);
    if (has_success)
        tw_fields_add_integer(batch, TW_STR("success"), success);
    return true;
}

bool tw_scan_waking(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    return scan_any_wakeup(batch, event, body, TW_WAKEUP_WAKING);
}

bool tw_scan_wakeup(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    return scan_any_wakeup(batch, event, body, TW_WAKEUP_WOKEN);
}

bool tw_scan_wakeup_new(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    return scan_any_wakeup(batch, event, body, TW_WAKEUP_NEW);
}

/* " 312:100:R" */
static bool take_brief_task(struct tw_str *text, struct task *task, struct tw_str *state)
{
    tw_str_take_blanks(text);
    if (!tw_str_take_digits(text, &task->tid) || !tw_str_take_char(text, ':'))
        return false;
    tw_str_take_blanks(text);
    if (!tw_str_take_int(text, &task->prio) || !tw_str_take_char(text, ':'))
        return false;
    *state = tw_str_take_until(text, ' ');
    return state->size == 1;
}

/* "0:120:R ==> [002]  312:100:R comm" is a switch, and with "+" for the arrow a wakeup. */
bool tw_scan_latency_tracer(struct tw_batch *batch, struct tw_event *event, struct tw_str text)
{
    struct task prev;
    struct task next;
    struct tw_str state;
    struct tw_str next_state;
    int64_t cpu;

    if (!take_brief_task(&text, &prev, &state))
        return false;
    tw_str_take_blanks(&text);
    bool is_switch = tw_str_take(&text, TW_STR("==> ["));

    if ((!is_switch && !tw_str_take(&text, TW_STR("+ ["))) || !tw_str_take_digits(&text, &cpu) ||
        !tw_str_take_char(&text, ']') || !take_brief_task(&text, &next, &next_state))
        return false;
    tw_name comm = tw_str_equal(text, TW_STR("<...>")) ? TW_NO_NAME : tw_batch_intern(batch, text);

    event->name = tw_batch_constant(batch, is_switch ? "context_switch" : "wakeup");
    event->layout = tw_batch_constant(batch, is_switch ? tw_switch_layout : tw_wakeup_layout);
    event->kind = is_switch ? TW_EVENT_SWITCH : TW_EVENT_WAKEUP;
    if (is_switch) {
        event->sched_switch.prev_tid = prev.tid;
        event->sched_switch.prev_prio = prev.prio;
        event->sched_switch.next_comm = comm;
        event->sched_switch.next_tid = next.tid;
        event->sched_switch.next_prio = next.prio;
        tw_switch_set_letters(batch, event, state);
    } else {
        event->variant = TW_WAKEUP_WOKEN;
        event->task.comm = comm;
        event->task.tid = next.tid;
        event->task.prio = next.prio;
        event->task.target_cpu = cpu;
    }
    return true;
}
