#include <inttypes.h>

#include "readers/perfetto/decoder.h"

enum { MAX_FACTS = 1 << 22 };

/* What is known of one of the host's ids. */
enum fact {
    IS_LISTED,         /* Of a process. */
    INNER_PID,         /* Of a process in a container. */
    PROCESS,           /* Of a thread. */
    HOST_TID,          /* Of a process in a container, and a thread's id there. */
    DESCRIBED_PID,     /* Of a writer: the first in its descriptors. */
    DESCRIBES_SEVERAL, /* Of a writer. */
};

static uint64_t key_of(enum fact fact, int64_t inner_tid)
{
    return (uint64_t)inner_tid << 8 | fact;
}

static int64_t recall(const struct tw_perfetto *in, int64_t id, uint64_t key)
{
    return tw_map_get(&in->containers.facts, (uint64_t)id, key);
}

static void learn(struct tw_perfetto *in, int64_t id, uint64_t key, int64_t value)
{
    if (id <= 0 || value <= 0 || value > INT32_MAX)
        return;
    if (in->containers.facts.count >= MAX_FACTS)
        tw_error_set(&in->err, TW_ERR_LIMIT, "the process trees have more than %d ids", MAX_FACTS);
    else if (!tw_map_put(&in->containers.facts, (uint64_t)id, key, (uint32_t)value))
        tw_fail_memory(&in->err);
}

/* The ids are listed from the outermost namespace inwards, without the host's. */
static int64_t innermost(const struct tw_message *task, unsigned number)
{
    struct tw_numbers ids = tw_numbers_of(task, number, false);
    int64_t last = 0;

    for (uint64_t id; tw_numbers_next(&ids, &id);)
        last = (int32_t)id;
    return last;
}

static void learn_thread(struct tw_perfetto *in, int64_t pid, int64_t tid, int64_t inner_tid)
{
    learn(in, tid, PROCESS, pid);
    if (inner_tid > 0)
        learn(in, pid, key_of(HOST_TID, inner_tid), tid);
}

void tw_survey_process_tree(struct tw_perfetto *in, const struct tw_message *tree)
{
    enum { TREE_PROCESS = 1, TREE_THREAD = 2, ID = 1, THREAD_PID = 3, NSTID = 4, NSPID = 6 };
    struct tw_wire walk = tw_wire_of(tree->whole, tree->malformed);

    for (struct tw_message task; tw_wire_next(&walk);) {
        tw_message_read(&task, walk.bytes, tree->malformed);
        int64_t id = tw_int(&task, ID);

        if (walk.number == TREE_THREAD) {
            learn_thread(in, tw_int(&task, THREAD_PID), id, innermost(&task, NSTID));
        } else if (walk.number == TREE_PROCESS) {
            learn(in, id, IS_LISTED, true);
            learn(in, id, INNER_PID, innermost(&task, NSPID));
            learn_thread(in, id, id, innermost(&task, NSPID));
        }
    }
}

void tw_survey_described_pid(struct tw_perfetto *in, int32_t trusted_pid, int64_t pid)
{
    int64_t first = recall(in, trusted_pid, DESCRIBED_PID);

    if (!first)
        learn(in, trusted_pid, DESCRIBED_PID, pid);
    else if (first != pid)
        learn(in, trusted_pid, DESCRIBES_SEVERAL, true);
}

/* A writer may describe other processes than its own. With no process tree to tell, one that
 * describes only one process is taken to describe itself. */
int64_t tw_inner_pid(const struct tw_perfetto *in, int32_t trusted_pid)
{
    int64_t pid = recall(in, trusted_pid, INNER_PID);

    if (!recall(in, trusted_pid, IS_LISTED) && !recall(in, trusted_pid, DESCRIBES_SEVERAL))
        pid = recall(in, trusted_pid, DESCRIBED_PID);
    return pid ? pid : trusted_pid;
}

struct tw_task tw_host_task(struct tw_perfetto *in, int32_t trusted_pid, struct tw_task task)
{
    if (trusted_pid <= 0 || task.pid <= 0 || task.pid == trusted_pid)
        return task;
    tw_survey(in);
    if (task.pid != tw_inner_pid(in, trusted_pid))
        return task;
    if (task.tid == TW_NO_ID)
        return (struct tw_task){ trusted_pid, TW_NO_ID };
    int64_t tid =
        task.tid == task.pid ? trusted_pid : recall(in, trusted_pid, key_of(HOST_TID, task.tid));

    return (struct tw_task){ trusted_pid, tid ? tid : task.tid, !tid };
}

int64_t tw_host_marker_pid(struct tw_perfetto *in, int64_t tid, int64_t pid)
{
    tw_survey(in);
    int64_t process = recall(in, tid, PROCESS);

    return pid > 0 && recall(in, process, INNER_PID) ? process : pid;
}

void tw_place_event(struct tw_perfetto *in, struct tw_event *event, struct tw_task task)
{
    event->pid = task.pid;
    event->tid = task.tid;
    event->flags = (event->flags & ~TW_EVENT_TEXT_TID) | TW_EVENT_LOCAL_TID;
    if (!task.has_inner_tid)
        return;
    /* As text, it cannot be taken for the host's thread of that number. */
    event->tid = tw_names_printf(&in->batch->names, "%" PRId64 " in container", task.tid);
    event->flags |= TW_EVENT_TEXT_TID;
}
