#include "readers/ctf/child/events.h"

#include <inttypes.h>

#include "readers/ctf/child/ust.h"

enum scope { PAYLOAD, COMMON_CONTEXT, SPECIFIC_CONTEXT, SCOPE_COUNT };

/* What a member of an event is taken for: a plain field, or a part of its thread's identity. */
enum role { ROLE_FIELD, ROLE_TID, ROLE_PID, ROLE_COMM, ROLE_CPU, ROLE_COUNT };

struct member {
    enum scope scope;
    enum tw_ctf_form form;
    uint64_t index;
    struct tw_field *value;
    struct tw_buffer name, scratch;
};

struct tw_ctf_class {
    struct tw_shared_name name;
    TW_ARRAY(struct member) members;
    struct tw_field *fields; /* Of the event being added. */
    size_t field_count;
    struct tw_field thread[ROLE_COUNT]; /* By role. One that the class lacks has no name. */
    const struct tw_tracepoint *tracepoint;
    bool has_scope[SCOPE_COUNT], is_planned;
    struct tw_plan plan;
    struct tw_ust_plan ust;
    struct tw_ns_plan namespaces;
};

static const bt_field *borrow_scope(const bt_event *event, enum scope scope)
{
    if (scope == PAYLOAD)
        return bt_event_borrow_payload_field_const(event);
    return scope == COMMON_CONTEXT ? bt_event_borrow_common_context_field_const(event)
                                   : bt_event_borrow_specific_context_field_const(event);
}

static uint64_t member_count(const bt_field *scope)
{
    return scope ? bt_field_class_structure_get_member_count(bt_field_borrow_class_const(scope))
                 : 0;
}

/* A kernel event's thread is `tid`, since `vtid` is only its id in a container. User-space events
 * have nothing but `vtid`. */
static enum role role_of(const char *name, enum scope scope, enum tw_ctf_form form, bool is_kernel)
{
    bool is_integer = form < TW_CTF_STRING;

    if (scope == PAYLOAD && is_integer && is_kernel)
        return !strcmp(name, "perf_tid")   ? ROLE_TID
               : !strcmp(name, "perf_pid") ? ROLE_PID
               : !strcmp(name, "perf_cpu") ? ROLE_CPU
                                           : ROLE_FIELD;
    if (scope == PAYLOAD)
        return ROLE_FIELD;
    if (is_integer && !strcmp(name, is_kernel ? "tid" : "vtid"))
        return ROLE_TID;
    if (is_integer && !strcmp(name, is_kernel ? "pid" : "vpid"))
        return ROLE_PID;
    return (form == TW_CTF_STRING || form == TW_CTF_PACKED) && !strcmp(name, "procname")
               ? ROLE_COMM
               : ROLE_FIELD;
}

static bool add_member(struct tw_ctf_class *class, const bt_field *structure, struct member member,
                       bool is_kernel)
{
    const bt_field_class_structure_member *source =
        bt_field_class_structure_borrow_member_by_index_const(
            bt_field_borrow_class_const(structure), member.index);
    const char *name = bt_field_class_structure_member_get_name(source);

    /* A known tracepoint needs an enumeration's number, not its label. */
    member.form = tw_ctf_form_of(bt_field_class_structure_member_borrow_field_class_const(source),
                                 !class->tracepoint);
    enum role role = role_of(name, member.scope, member.form, is_kernel);

    member.value = role ? &class->thread[role] : &class->fields[class->field_count++];
    tw_buffer_printf(&member.name, "%s%s", member.scope == PAYLOAD ? "" : "context.", name);
    member.value->name = tw_buffer_str(&member.name);
    class->has_scope[member.scope] = true;
    return tw_array_push(&class->members, member) && !member.name.failed;
}

static const struct tw_tracepoint *find_tracepoint(struct tw_str name,
                                                   const struct tw_ctf_origin *origin)
{
    if (!origin->is_kernel)
        return NULL;
    if (origin->kernel.raw_bits)
        return tw_tracepoint_find_lttng(name);
    tw_str_take_until(&name, ':'); /* perf puts the subsystem first. */
    return tw_tracepoint_find(name);
}

static bool describe_class(struct tw_ctf_class *class, const bt_event *event,
                           const struct tw_ctf_origin *origin)
{
    const char *name = bt_event_class_get_name(bt_event_borrow_class_const(event));
    size_t most = 1;

    class->name.text = tw_str_of(name && *name ? name : "unnamed");
    class->tracepoint = find_tracepoint(class->name.text, origin);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        most += member_count(borrow_scope(event, scope));
    class->fields = calloc(most, sizeof *class->fields);
    bool ok = class->fields;

    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        const bt_field *structure = borrow_scope(event, scope);

        for (uint64_t i = 0; ok && i < member_count(structure); i++)
            ok = add_member(class, structure, (struct member){ scope, .index = i },
                            origin->is_kernel);
    }
    return ok;
}

static inline struct tw_ctf_class *class_of(struct tw_ctf_events *events, const bt_event *event,
                                            const struct tw_ctf_origin *origin)
{
    uintptr_t key = (uintptr_t)bt_event_borrow_class_const(event);
    uint32_t number = tw_map_get(&events->by_class, key, 0);

    if (number)
        return events->classes.items[number - 1];
    if (!tw_array_extend(&events->classes, events->classes.count + 1))
        return NULL;
    struct tw_ctf_class *class = *tw_array_last(&events->classes) = calloc(1, sizeof *class);
    bool ok = class && describe_class(class, event, origin) &&
              tw_map_put(&events->by_class, key, 0, (uint32_t)events->classes.count);

    return ok ? class : NULL;
}

static inline bool read_members(struct tw_ctf_class *class, const bt_event *event)
{
    const bt_field *scopes[SCOPE_COUNT];
    bool failed = false;

    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        scopes[scope] = class->has_scope[scope] ? borrow_scope(event, scope) : NULL;
    for (size_t i = 0; i < class->members.count; i++) {
        struct member *member = &class->members.items[i];

        tw_ctf_read(bt_field_structure_borrow_member_field_by_index_const(scopes[member->scope],
                                                                          member->index),
                    member->form, member->value, &member->scratch);
        failed |= member->scratch.failed;
    }
    return !failed;
}

static inline void set_thread(struct tw_batch *batch, struct tw_event *event,
                              const struct tw_field *thread)
{
    if (thread[ROLE_TID].name.size)
        event->tid = thread[ROLE_TID].integer;
    if (thread[ROLE_PID].name.size)
        event->pid = thread[ROLE_PID].integer;
    /* An older `perf data convert` writes all CPUs to one stream. */
    if (thread[ROLE_CPU].name.size && thread[ROLE_CPU].bits < TW_MAX_CPUS)
        event->cpu = (int16_t)thread[ROLE_CPU].bits;
    if (thread[ROLE_COMM].name.size)
        event->comm = tw_batch_intern(batch, thread[ROLE_COMM].text);
}

static inline void follow_running(struct tw_ctf_events *events, struct tw_event *event)
{
    bool is_switch = event->kind == TW_EVENT_SWITCH;

    if (event->cpu == TW_NO_CPU)
        return;
    if (event->tid == TW_NO_ID && (is_switch || events->running[event->cpu].is_known))
        event->tid = is_switch ? event->sched_switch.prev_tid : events->running[event->cpu].tid;
    if (is_switch) {
        events->running[event->cpu].has_ended = false;
        events->running[event->cpu].is_known = true;
        events->running[event->cpu].tid = event->sched_switch.next_tid;
    }
}

static bool is_of_other_host(const struct tw_ctf_events *events, const struct tw_ctf_origin *origin)
{
    return events->main && *origin->host && strcmp(origin->host, events->main->host) != 0;
}

void tw_ctf_events_begin(struct tw_ctf_events *events, const struct tw_ctf_origin *origin)
{
    events->containers.has_kernel |= origin->is_kernel;
    events->containers.has_user_space |= !origin->is_kernel;
    if (is_of_other_host(events, origin)) {
        events->has_other_hosts = true;
        tw_notes_warn_with(&events->sender->batch.notes, TW_WARN_SEVERAL_HOSTS, 1, TW_BYTE(0),
                           "'%s' and '%s'", origin->host, events->main->host);
    }
    if (*origin->host && (!events->main || (origin->is_kernel && !events->main->is_kernel)))
        events->main = origin;
}

/* As text, its ids cannot be taken for those of the trace's own host. */
static void keep_apart(struct tw_batch *batch, struct tw_event *event, const char *host)
{
    if (event->tid != TW_NO_ID) {
        event->tid = tw_names_printf(&batch->names, "%" PRId64 " on %s", event->tid, host);
        event->flags |= TW_EVENT_TEXT_TID;
    }
    if (event->pid != TW_NO_ID) {
        event->pid = tw_names_printf(&batch->names, "%" PRId64 " on %s", event->pid, host);
        event->flags |= TW_EVENT_TEXT_PID | TW_EVENT_LOCAL_TID;
    }
}

bool tw_ctf_events_add(struct tw_ctf_events *events, const bt_event *source,
                       const struct tw_ctf_origin *origin, int64_t ts_ns, struct tw_error *err)
{
    struct tw_ctf_class *class = class_of(events, source, origin);
    struct tw_batch *batch = &events->sender->batch;
    size_t at = batch->events.count;
    bool is_foreign = events->has_other_hosts && is_of_other_host(events, origin);

    if (is_foreign && origin->is_kernel)
        return tw_fail(err, TW_ERR_UNREADABLE,
                       "the folder holds the kernels of '%s' and '%s'; open each host's folder as "
                       "a trace of its own",
                       events->main->host, origin->host);
    if (!class || !read_members(class, source))
        return tw_fail_memory(err);
    if (TW_UNLIKELY(!class->is_planned)) {
        tw_plan_compile(&class->plan, class->tracepoint, origin->kernel, class->fields,
                        class->field_count);
        tw_ust_compile(&class->ust, class->name.text, class->fields, class->field_count);
        tw_ns_compile(&class->namespaces, class->name.text, class->fields, class->field_count);
        class->is_planned = true;
    }
    struct tw_event *event =
        tw_batch_add(batch, ts_ns, tw_sender_name(events->sender, &class->name));

    if (batch->events.count == at)
        return tw_fail_memory(err);
    event->cpu = origin->cpu;
    set_thread(batch, event, class->thread);
    tw_plan_apply(&class->plan, batch, class->fields, class->field_count);
    event = &batch->events.items[at];
    if (origin->is_kernel) {
        follow_running(events, event);
        return tw_containers_learn(&events->containers, &class->namespaces, class->fields, batch,
                                   at) ||
               tw_fail_memory(err);
    }
    event->flags |= event->tid != TW_NO_ID ? TW_EVENT_LOCAL_TID : 0;
    tw_ust_apply(&class->ust, batch, event, class->fields);
    if (is_foreign) {
        keep_apart(batch, event, origin->host);
        return true;
    }
    return tw_containers_place(&events->containers, &class->namespaces, class->fields, batch, at,
                               event->cpu == TW_NO_CPU ? (struct tw_ctf_cpu){ 0 }
                                                       : events->running[event->cpu]) ||
           tw_fail_memory(err);
}

void tw_ctf_events_lost(struct tw_ctf_events *events, const struct tw_ctf_origin *origin)
{
    if (origin->is_kernel && origin->cpu != TW_NO_CPU)
        events->running[origin->cpu].is_known = false;
}

void tw_ctf_events_ended(struct tw_ctf_events *events, const struct tw_ctf_origin *origin)
{
    if (origin->is_kernel && origin->cpu != TW_NO_CPU)
        events->running[origin->cpu].has_ended = true;
}
