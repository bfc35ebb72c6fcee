#include "readers/ctf/class.h"

/* A member of one of the event's scopes. */
struct member {
    struct tw_ctf_output output;
    enum tw_ctf_clue key;
};

struct draft {
    struct tw_ctf_class *class;
    struct tw_ctf_arena *arena;
    const struct tw_tracepoint *tracepoint;
    struct member *members; /* In the order in which they are decoded. */
    size_t count;
    struct tw_field *fields;
    struct tw_ctf_output *outputs; /* For one program at a time. */
};

static const struct tw_tracepoint *find_tracepoint(struct tw_str name,
                                                   const struct tw_ctf_trace *trace)
{
    if (!trace->is_kernel)
        return NULL;
    return trace->kernel.raw_bits ? tw_tracepoint_find_lttng(name) : tw_tracepoint_find(name);
}

static bool name_field(struct draft *draft, const struct tw_ctf_field *member, struct tw_str *name,
                       struct tw_error *err)
{
    const struct tw_str prefix = TW_STR("context.");
    char *text;

    *name = member->name;
    if (member->scope == TW_CTF_PAYLOAD)
        return true;
    if (!(text = tw_ctf_arena_alloc(draft->arena, prefix.size + name->size, 1, err)))
        return false;
    memcpy(mempcpy(text, prefix.data, prefix.size), name->data, name->size);
    *name = (struct tw_str){ text, prefix.size + name->size };
    return true;
}

/* Gives the member its place among the values. */
static bool describe(struct draft *draft, struct member *member, struct tw_error *err)
{
    struct tw_ctf_class *class = draft->class;
    struct tw_field field = { .type = tw_ctf_output_type(&member->output) };

    if (!name_field(draft, member->output.field, &field.name, err))
        return false;
    if (tw_field_holds_text(field.type))
        field.text = TW_STR("");
    member->key =
        tw_ctf_clues_add(&class->clues, &field, member->output.field->scope == TW_CTF_PAYLOAD);
    if (member->key < TW_CTF_IDENTITY_CLUES) {
        member->output.place = member->key;
    } else {
        member->output.place = TW_CTF_IDENTITY_CLUES + class->field_count;
        draft->fields[class->field_count++] = field;
    }
    return true;
}

/* The payload is decoded last, but its fields are shown before the contexts'. */
static bool list_members(struct draft *draft, const struct tw_ctf_event_layout *event,
                         struct tw_error *err)
{
    size_t contexts = 0;

    for (size_t scope = 0; scope < TW_CTF_BODY_SCOPES; scope++) {
        const struct tw_ctf_field *root = event->scopes[scope];

        contexts = draft->count;
        for (size_t i = 0; root && i < root->count; i++) {
            /* A known tracepoint needs an enumeration's number, not its label. */
            if (!root->children[i].is_hidden)
                draft->members[draft->count++].output =
                    (struct tw_ctf_output){ &root->children[i], .is_numeric = draft->tracepoint };
        }
    }
    for (size_t i = 0; i < draft->count; i++) {
        if (!describe(draft, &draft->members[(contexts + i) % draft->count], err))
            return false;
    }
    return true;
}

static bool compile_programs(struct draft *draft, const struct tw_ctf_event_layout *event,
                             const struct tw_ctf_threads *threads, struct tw_error *err)
{
    struct tw_ctf_class *class = draft->class;
    size_t framed = 0;

    for (size_t i = 0; i < draft->count; i++) {
        struct member member = draft->members[i];

        if (member.key < TW_CTF_CLUES && tw_ctf_threads_need(threads, member.key))
            draft->outputs[framed++] =
                (struct tw_ctf_output){ member.output.field, member.key, true };
    }
    if (!tw_ctf_compile(&class->framing, event->scopes, TW_CTF_BODY_SCOPES, draft->outputs,
                        draft->arena, err))
        return false;
    for (size_t i = 0; i < draft->count; i++)
        draft->outputs[i] = draft->members[i].output;
    return tw_ctf_compile(&class->decoding, event->scopes, TW_CTF_BODY_SCOPES, draft->outputs,
                          draft->arena, err);
}

static bool compile(struct draft *draft, const struct tw_ctf_event_layout *event,
                    const struct tw_ctf_threads *threads, struct tw_error *err)
{
    struct tw_ctf_class *class = draft->class;
    const struct tw_ctf_trace *trace = class->trace;
    struct tw_str bare_name = class->name;

    if (!trace->kernel.raw_bits) /* perf puts the subsystem first. */
        tw_str_take_until(&bare_name, ':');
    draft->tracepoint = find_tracepoint(bare_name, trace);
    tw_ctf_clues_begin(&class->clues, bare_name, trace->is_kernel);
    if (!list_members(draft, event, err) || !compile_programs(draft, event, threads, err))
        return false;
    tw_plan_compile(&class->plan, draft->tracepoint, trace->kernel, class->fields,
                    class->field_count);
    if (!trace->is_kernel)
        tw_ust_compile(&class->ust, class->name, class->fields, class->field_count);
    return true;
}

struct tw_ctf_class *tw_ctf_class_compile(const struct tw_ctf_trace *trace,
                                          const struct tw_ctf_stream_layout *stream,
                                          const struct tw_ctf_event_layout *event,
                                          const struct tw_ctf_threads *threads,
                                          struct tw_error *err)
{
    struct draft draft = { .arena = &trace->schema.metadata->arena };
    size_t most = 0;

    for (size_t scope = 0; scope < TW_CTF_BODY_SCOPES; scope++)
        most += event->scopes[scope] ? event->scopes[scope]->count : 0;
    bool ok = (draft.class = tw_ctf_arena_alloc(draft.arena, 1, sizeof *draft.class, err)) &&
              (draft.fields = tw_ctf_arena_alloc(draft.arena, most, sizeof *draft.fields, err)) &&
              (draft.members = tw_alloc(most, sizeof *draft.members, err)) &&
              (draft.outputs = tw_alloc(most + 1, sizeof *draft.outputs, err));

    if (ok) {
        *draft.class =
            (struct tw_ctf_class){ event->name.size ? event->name : TW_STR("unnamed"), trace,
                                   stream->carried_count, .fields = draft.fields };
        ok = compile(&draft, event, threads, err);
    }
    free(draft.members);
    free(draft.outputs);
    return ok ? draft.class : NULL;
}
