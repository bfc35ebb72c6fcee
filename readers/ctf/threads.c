#include "readers/ctf/threads.h"

/* An event's clues. */
struct evidence {
    const struct tw_ctf_clues *clues;
    const struct tw_field *values;
    int64_t ts_ns;
};

void tw_ctf_clues_begin(struct tw_ctf_clues *clues, struct tw_str event_name, bool is_kernel)
{
    static const char *const names[] = {
        [TW_NEWS_SWITCH] = "sched_switch",
        [TW_NEWS_FORK] = "sched_process_fork",
        [TW_NEWS_NEW_TASK] = "task_newtask",
        [TW_NEWS_DUMP] = "lttng_statedump_process_state",
        [TW_NEWS_NAMESPACE] = "lttng_statedump_process_pid_ns",
    };

    *clues = (struct tw_ctf_clues){ .is_kernel = is_kernel };
    for (size_t news = TW_NEWS_SWITCH; is_kernel && news < TW_ARRAY_LEN(names); news++) {
        if (tw_str_equal(event_name, tw_str_of(names[news])))
            clues->news = (enum tw_ctf_news)news;
    }
}

/* A kernel event's thread is `tid`, since `vtid` is only its id in a container. User-space events
 * have nothing but `vtid`. */
static enum tw_ctf_clue identity_key(struct tw_str name, bool is_kernel, bool is_payload)
{
    static const struct {
        const char *name;
        bool is_kernel, is_payload;
        enum tw_ctf_clue key;
    } keys[] = {
        { "context.tid", true, false, TW_CLUE_TID },
        { "context.pid", true, false, TW_CLUE_PID },
        { "context.procname", true, false, TW_CLUE_COMM },
        { "context.vtid", true, false, TW_CLUE_OWN_VTID },
        { "context.pid_ns", true, false, TW_CLUE_OWN_PID_NS },
        { "perf_tid", true, true, TW_CLUE_TID },
        { "perf_pid", true, true, TW_CLUE_PID },
        { "perf_cpu", true, true, TW_CLUE_CPU },
        { "context.vtid", false, false, TW_CLUE_TID },
        { "context.vpid", false, false, TW_CLUE_PID },
        { "context.procname", false, false, TW_CLUE_COMM },
        { "context.pid_ns", false, false, TW_CLUE_OWN_PID_NS },
        { "context.cpu_id", false, false, TW_CLUE_OWN_CPU },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(keys); i++) {
        if (keys[i].is_kernel == is_kernel && keys[i].is_payload == is_payload &&
            tw_str_equal(name, tw_str_of(keys[i].name)))
            return keys[i].key;
    }
    return TW_CTF_CLUES;
}

/* perf says "pid" where LTTng says "tid". */
static enum tw_ctf_clue news_key(struct tw_str name, enum tw_ctf_news news)
{
    static const struct {
        enum tw_ctf_news news;
        const char *name;
        enum tw_ctf_clue key;
    } keys[] = {
        { TW_NEWS_SWITCH, "prev_tid", TW_CLUE_PREV_TID },
        { TW_NEWS_SWITCH, "prev_pid", TW_CLUE_PREV_TID },
        { TW_NEWS_SWITCH, "next_tid", TW_CLUE_OTHER_TID },
        { TW_NEWS_SWITCH, "next_pid", TW_CLUE_OTHER_TID },
        { TW_NEWS_SWITCH, "next_comm", TW_CLUE_OTHER_COMM },
        { TW_NEWS_FORK, "child_tid", TW_CLUE_OTHER_TID },
        { TW_NEWS_FORK, "child_pid", TW_CLUE_OTHER_PID },
        { TW_NEWS_FORK, "child_comm", TW_CLUE_OTHER_COMM },
        { TW_NEWS_FORK, "vtids", TW_CLUE_OTHER_VTID },
        { TW_NEWS_FORK, "child_ns_inum", TW_CLUE_OTHER_PID_NS },
        { TW_NEWS_NEW_TASK, "pid", TW_CLUE_OTHER_TID },
        { TW_NEWS_NEW_TASK, "comm", TW_CLUE_OTHER_COMM },
        { TW_NEWS_DUMP, "tid", TW_CLUE_OTHER_TID },
        { TW_NEWS_DUMP, "pid", TW_CLUE_OTHER_PID },
        { TW_NEWS_DUMP, "name", TW_CLUE_OTHER_COMM },
        { TW_NEWS_DUMP, "vtid", TW_CLUE_OTHER_VTID }, /* Up to LTTng 2.11. */
        { TW_NEWS_NAMESPACE, "tid", TW_CLUE_OTHER_TID },
        { TW_NEWS_NAMESPACE, "vtid", TW_CLUE_OTHER_VTID },
        { TW_NEWS_NAMESPACE, "ns_inum", TW_CLUE_OTHER_PID_NS },
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(keys); i++) {
        if (keys[i].news == news && tw_str_equal(name, tw_str_of(keys[i].name)))
            return keys[i].key;
    }
    return TW_CTF_CLUES;
}

static bool suits(enum tw_ctf_clue key, enum tw_field_type type)
{
    if (key == TW_CLUE_COMM || key == TW_CLUE_OTHER_COMM)
        return type == TW_FIELD_TEXT;
    return type == TW_FIELD_JSON ? key == TW_CLUE_OTHER_VTID
                                 : type != TW_FIELD_TEXT && type != TW_FIELD_REAL;
}

enum tw_ctf_clue tw_ctf_clues_add(struct tw_ctf_clues *clues, const struct tw_field *field,
                                  bool is_payload)
{
    enum tw_ctf_clue key = identity_key(field->name, clues->is_kernel, is_payload);

    if (key == TW_CTF_CLUES)
        key = news_key(field->name, clues->news);
    if (key == TW_CTF_CLUES || !suits(key, field->type))
        return TW_CTF_CLUES;
    clues->keys |= 1U << key;
    return key;
}

/* Names serve only to match user space's threads with the kernel's. */
bool tw_ctf_threads_need(const struct tw_ctf_threads *threads, enum tw_ctf_clue key)
{
    return (key != TW_CLUE_COMM && key != TW_CLUE_OTHER_COMM) ||
           (threads->containers.has_kernel && threads->containers.has_user_space);
}

static inline int64_t number_or(const struct evidence *evidence, enum tw_ctf_clue key,
                                int64_t otherwise)
{
    return tw_ctf_has_clue(evidence->clues, key) ? evidence->values[key].integer : otherwise;
}

/* Empty also if names are not needed, since those values are then never written. */
static inline struct tw_str name_of(const struct evidence *evidence, enum tw_ctf_clue key)
{
    return tw_ctf_has_clue(evidence->clues, key) && evidence->values[key].text.size
               ? evidence->values[key].text
               : TW_STR("");
}

/* Or 0. A list goes from the host's namespace inwards, and gives its last id. */
static inline int64_t id_of(const struct evidence *evidence, enum tw_ctf_clue key)
{
    const struct tw_field *value = &evidence->values[key];
    int64_t id = 0;

    if (!tw_ctf_has_clue(evidence->clues, key))
        return 0;
    if (!tw_field_holds_text(value->type))
        return TW_MAX(value->integer, 0);
    for (struct tw_str list = value->text;
         (tw_str_take_char(&list, '[') || tw_str_take_char(&list, ',')) &&
         tw_str_take_int(&list, &id);)
        continue;
    return TW_MAX(id, 0);
}

static inline void follow_cpu(struct tw_ctf_cpu *cpu, const struct evidence *evidence,
                              struct tw_ctf_ids *ids)
{
    bool is_switch = evidence->clues->news == TW_NEWS_SWITCH &&
                     tw_ctf_has_clue(evidence->clues, TW_CLUE_PREV_TID) &&
                     tw_ctf_has_clue(evidence->clues, TW_CLUE_OTHER_TID);

    if (ids->tid == TW_NO_ID && (is_switch || cpu->is_known))
        ids->tid = is_switch ? evidence->values[TW_CLUE_PREV_TID].integer : cpu->tid;
    if (is_switch)
        *cpu = (struct tw_ctf_cpu){ .is_known = true,
                                    .tid = evidence->values[TW_CLUE_OTHER_TID].integer };
}

static inline bool follow_hosts(struct tw_ctf_containers *containers,
                                const struct evidence *evidence, const struct tw_ctf_ids *ids)
{
    enum tw_ctf_news news = evidence->clues->news;
    bool is_fork = news == TW_NEWS_FORK || news == TW_NEWS_NEW_TASK;

    if (!is_fork && !containers->has_user_space)
        return true;
    int64_t tid = number_or(evidence, TW_CLUE_OTHER_TID, 0);
    int64_t pid = number_or(evidence, TW_CLUE_OTHER_PID, 0);
    struct tw_str name = name_of(evidence, TW_CLUE_OTHER_COMM);

    if (is_fork && !tw_ctf_has_clue(evidence->clues, TW_CLUE_OTHER_TID))
        return tw_containers_fork(containers, pid, 0, name, evidence->ts_ns);
    if (is_fork)
        return tw_containers_fork(containers, tid, pid, name, evidence->ts_ns);
    if (news != TW_NEWS_SWITCH && ids->pid != TW_NO_ID &&
        !tw_containers_describe(containers, ids->tid, ids->pid, name_of(evidence, TW_CLUE_COMM)))
        return false;
    return (news != TW_NEWS_SWITCH && news != TW_NEWS_DUMP) ||
           tw_containers_describe(containers, tid, pid, name);
}

static inline bool learn(struct tw_ctf_containers *containers, struct tw_ctf_inner_ids ids,
                         struct tw_ctf_placement *placement)
{
    bool is_news = false;

    if (ids.tid <= 0 || !(ids.inner_tid || ids.pid_ns))
        return true;
    if (!tw_containers_learn(containers, &ids, &is_news))
        return false;
    if (is_news)
        placement->learned[placement->learned_count++] = ids;
    return true;
}

static inline bool place_in_kernel(struct tw_ctf_threads *threads, const struct evidence *evidence,
                                   struct tw_ctf_placement *placement)
{
    struct tw_ctf_containers *containers = &threads->containers;

    if (placement->cpu != TW_NO_CPU)
        follow_cpu(&threads->cpus[placement->cpu], evidence, placement->ids);
    return follow_hosts(containers, evidence, placement->ids) &&
           learn(containers,
                 (struct tw_ctf_inner_ids){ id_of(evidence, TW_CLUE_OTHER_TID),
                                            id_of(evidence, TW_CLUE_OTHER_VTID),
                                            id_of(evidence, TW_CLUE_OTHER_PID_NS) },
                 placement) &&
           learn(containers,
                 (struct tw_ctf_inner_ids){ placement->ids->tid, id_of(evidence, TW_CLUE_OWN_VTID),
                                            id_of(evidence, TW_CLUE_OWN_PID_NS) },
                 placement);
}

static inline bool place_in_user_space(struct tw_ctf_threads *threads,
                                       const struct evidence *evidence,
                                       struct tw_ctf_placement *placement)
{
    struct tw_ctf_ids *ids = placement->ids;
    struct tw_sighting seen = { evidence->ts_ns, ids->tid == TW_NO_ID ? ids->pid : ids->tid,
                                TW_MAX(ids->pid, 0), id_of(evidence, TW_CLUE_OWN_PID_NS),
                                name_of(evidence, TW_CLUE_COMM) };
    struct tw_ctf_cpu cpu =
        placement->cpu == TW_NO_CPU ? (struct tw_ctf_cpu){ 0 } : threads->cpus[placement->cpu];
    bool is_new = false;

    if (seen.inner_tid > 0 && !tw_containers_place(&threads->containers, &seen, cpu, ids, &is_new))
        return false;
    /* The kernel's events may be in another trace of the experiment. */
    if (is_new && !threads->containers.has_kernel && ids->tid != TW_NO_ID)
        placement->learned[placement->learned_count++] =
            (struct tw_ctf_inner_ids){ TW_NO_ID, seen.inner_tid, seen.pid_ns };
    return true;
}

bool tw_ctf_threads_place(struct tw_ctf_threads *threads, const struct tw_ctf_clues *clues,
                          const struct tw_field *values, int64_t ts_ns, bool is_other_host,
                          struct tw_ctf_placement *placement)
{
    const struct evidence evidence = { clues, values, ts_ns };

    *placement->ids = (struct tw_ctf_ids){ number_or(&evidence, TW_CLUE_TID, TW_NO_ID),
                                           number_or(&evidence, TW_CLUE_PID, TW_NO_ID) };
    placement->learned_count = 0;
    /* An older `perf data convert` writes all CPUs to one stream, whose packets name CPU 0. */
    int64_t cpu = number_or(
        &evidence, placement->cpu == TW_NO_CPU && !clues->is_kernel ? TW_CLUE_OWN_CPU : TW_CLUE_CPU,
        TW_NO_CPU);

    if (cpu >= 0 && cpu < TW_MAX_CPUS)
        placement->cpu = (int16_t)cpu;
    tw_containers_bound(&threads->containers);
    if (clues->is_kernel)
        return place_in_kernel(threads, &evidence, placement);
    return is_other_host || place_in_user_space(threads, &evidence, placement);
}
