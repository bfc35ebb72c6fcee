#include "analyses/spans/stacks.h"

#include "storage/state/state_builder.h"

enum { MAX_STACK_ROWS = 100000, MAX_ATTRS = 1 << 18, LANE_ATTRS = 3 };

#define STACK_NAME "CallStack"

const struct tw_stack_pattern tw_span_stack_pattern = { "*", "*", STACK_NAME };

/* Numbered slots, each busy until some time. A binary tree has the earliest time below each node,
 * so the first free slot is found in logarithmic time. Zeroed, all slots are free. */
struct slots {
    TW_ARRAY(int64_t) tree; /* Node 1 is the root, and the second half are the slots. */
};

struct lane {
    tw_attr stack;
    uint32_t row_count;
};

struct service {
    tw_attr attr;
    struct slots slots;
    TW_ARRAY(struct lane) lanes;
};

struct frame {
    struct tw_range range;
    uint32_t row;
    bool is_root;
};

struct tw_span_stacker {
    const struct tw_build *build;
    const struct tw_span_store *store;
    struct tw_state_builder *state;
    struct tw_map service_places; /* By name, plus one. */
    TW_ARRAY(struct service) services;
    TW_ARRAY(tw_name) labels;      /* By operation, in the state's names. */
    TW_ARRAY(struct frame) frames; /* Of the request in hand. */
    struct slots rows;             /* Of the stack in hand. */
    size_t attr_count;
    struct tw_buffer text;
};

/* The first slot from `from` on that is free at `ts_ns`. */
static size_t first_free(const struct slots *slots, size_t from, int64_t ts_ns)
{
    const int64_t *tree = slots->tree.items;
    size_t half = slots->tree.count / 2;
    size_t node = half + from;

    if (from >= half)
        return from;
    for (; tree[node] > ts_ns; node++) {
        while (node & 1)
            node /= 2;
        if (!node)
            return half;
    }
    while (node < half)
        node = 2 * node + (tree[2 * node] > ts_ns);
    return node - half;
}

static bool occupy(struct slots *slots, size_t slot, int64_t until_ns)
{
    size_t half = slots->tree.count / 2;

    while (slot >= half) {
        size_t grown = TW_MAX(2 * half, 1);

        if (!tw_array_extend(&slots->tree, 2 * grown))
            return false;
        int64_t *tree = slots->tree.items;

        for (size_t i = 0; i < grown; i++)
            tree[grown + i] = i < half ? tree[half + i] : INT64_MIN;
        for (size_t node = grown - 1; node; node--)
            tree[node] = TW_MIN(tree[2 * node], tree[2 * node + 1]);
        half = grown;
    }
    int64_t *tree = slots->tree.items;

    tree[half + slot] = until_ns;
    for (size_t node = (half + slot) / 2; node; node /= 2)
        tree[node] = TW_MIN(tree[2 * node], tree[2 * node + 1]);
    return true;
}

struct tw_span_stacker *tw_span_stacker_create(const struct tw_build *build,
                                               const struct tw_span_store *store,
                                               struct tw_error *err)
{
    struct tw_span_stacker *stacker = tw_alloc(1, sizeof *stacker, err);

    if (!stacker)
        return NULL;
    *stacker =
        (struct tw_span_stacker){ build, store,
                                  tw_state_builder_create(build->store, build->budget, err) };
    if (stacker->state &&
        (tw_array_extend(&stacker->labels, store->operations.count) || tw_fail_memory(err)))
        return stacker;
    tw_span_stacker_destroy(stacker);
    return NULL;
}

void tw_span_stacker_destroy(struct tw_span_stacker *stacker)
{
    if (!stacker)
        return;
    for (size_t i = 0; i < stacker->services.count; i++) {
        free(stacker->services.items[i].slots.tree.items);
        free(stacker->services.items[i].lanes.items);
    }
    tw_state_builder_destroy(stacker->state);
    tw_map_free(&stacker->service_places);
    free(stacker->services.items);
    free(stacker->labels.items);
    free(stacker->frames.items);
    free(stacker->rows.tree.items);
    tw_buffer_free(&stacker->text);
    free(stacker);
}

/* Interns the stacker's text, and clears it. */
static tw_name take_text(struct tw_span_stacker *stacker)
{
    tw_name name =
        tw_names_intern(tw_state_builder_names(stacker->state), tw_buffer_str(&stacker->text));

    stacker->text.size = 0;
    return name;
}

static tw_attr add_named(struct tw_span_stacker *stacker, tw_attr parent)
{
    tw_name name = take_text(stacker);
    tw_attr attr = tw_state_add(stacker->state, parent, name);

    tw_state_describe(stacker->state, attr, TW_FACT_NAME, TW_STRING(name));
    return attr;
}

static void write_service(struct tw_span_stacker *stacker, tw_name service)
{
    tw_buffer_add_str(&stacker->text, service ? tw_names_text(&stacker->store->names, service)
                                              : TW_STR("(no service)"));
}

/* NULL if memory ran out. */
static struct service *service_named(struct tw_span_stacker *stacker, tw_name name)
{
    uint32_t place = tw_map_get(&stacker->service_places, name, 0);

    if (place)
        return &stacker->services.items[place - 1];
    return tw_array_push(&stacker->services, (struct service){ 0 }) &&
                   tw_map_put(&stacker->service_places, name, 0, (uint32_t)stacker->services.count)
               ? tw_array_last(&stacker->services)
               : NULL;
}

static bool add_lane(struct tw_span_stacker *stacker, struct service *service, tw_name name)
{
    struct tw_state_builder *state = stacker->state;

    if (!service->attr) {
        write_service(stacker, name);
        service->attr = add_named(stacker, TW_ROOT_ATTR);
    }
    write_service(stacker, name);
    tw_buffer_printf(&stacker->text, " #%zu", service->lanes.count + 1);
    tw_attr lane = add_named(stacker, service->attr);
    tw_attr stack = tw_state_path(state, lane, STACK_NAME);

    tw_state_describe(state, lane, TW_FACT_ORDER, TW_INTEGER((int64_t)service->lanes.count));
    tw_state_describe(state, stack, TW_FACT_NAMES_CALLERS, TW_INTEGER(1));
    stacker->attr_count += LANE_ATTRS;
    return tw_array_push(&service->lanes, (struct lane){ stack });
}

static void write_frame(struct tw_span_stacker *stacker, struct lane *lane,
                        const struct tw_request *request, uint32_t place)
{
    const struct tw_span *span = &request->spans[place];
    const struct frame *frame = &stacker->frames.items[place];
    uint32_t caller = frame->is_root ? 0 : stacker->frames.items[span->parent].row + 1;
    tw_name *label = &stacker->labels.items[span->operation];
    tw_attr attr = tw_state_frame(stacker->state, lane->stack, frame->row);

    if (!*label) {
        tw_operation_label(stacker->store, span->operation, &stacker->text);
        *label = take_text(stacker);
    }
    stacker->attr_count += frame->row == lane->row_count;
    lane->row_count += frame->row == lane->row_count;
    tw_state_enter(stacker->state, attr, frame->range.start_ns, TW_STRING(*label),
                   request->first_number + place);
    tw_state_leave(stacker->state, attr, frame->range.end_ns, caller << TW_FRAME_BIT_COUNT);
}

/* Gives each span its frame's time, and tells which begin stacks. */
static void cut_frames(struct frame *frames, const struct tw_request *request)
{
    for (uint32_t i = 0; i < request->count; i++) {
        const struct tw_span *span = &request->spans[i];

        frames[i] = (struct frame){ tw_span_range(span), .is_root = true };
        if (span->parent == TW_NO_SPAN)
            continue;
        const struct tw_span *parent = &request->spans[span->parent];
        struct tw_range part = tw_span_clip(span, frames[span->parent].range);

        if (tw_span_is_awaited(span, parent) && !(parent->flags & TW_SPAN_NO_END) &&
            part.end_ns - part.start_ns >= tw_span_length(span) / 2)
            frames[i] = (struct frame){ part };
    }
}

static void leave_out(struct tw_span_stacker *stacker, const struct tw_span *span)
{
    tw_notes_warn(stacker->build->notes, TW_WARN_TOO_MANY_SPAN_ROWS, 1, TW_TIME(span->start_ns));
}

static bool write_stack(struct tw_span_stacker *stacker, struct lane *lane,
                        const struct tw_request *request, uint32_t root)
{
    struct frame *frames = stacker->frames.items;

    stacker->rows.tree.count = 0;
    for (uint32_t i = root; i < root + request->spans[root].size;) {
        const struct tw_span *span = &request->spans[i];
        bool belongs = (i == root || !frames[i].is_root) && !(span->flags & TW_SPAN_NO_END);

        if (belongs && i != root)
            frames[i].row = (uint32_t)first_free(&stacker->rows, frames[span->parent].row + 1,
                                                 frames[i].range.start_ns);
        if (belongs && frames[i].row == lane->row_count &&
            (lane->row_count == MAX_STACK_ROWS || stacker->attr_count >= MAX_ATTRS)) {
            leave_out(stacker, span);
            belongs = false;
        }
        if (belongs && !occupy(&stacker->rows, frames[i].row, frames[i].range.end_ns))
            return false;
        if (belongs)
            write_frame(stacker, lane, request, i);
        i += belongs ? 1 : span->size;
    }
    return true;
}

/* False if memory ran out. */
static bool add_stack(struct tw_span_stacker *stacker, const struct tw_request *request,
                      uint32_t root)
{
    const struct tw_span *span = &request->spans[root];
    struct service *service = service_named(stacker, span->service);

    if (!service)
        return false;
    size_t lane = first_free(&service->slots, 0, span->start_ns);

    if (lane == service->lanes.count && stacker->attr_count + LANE_ATTRS >= MAX_ATTRS) {
        leave_out(stacker, span);
        return true;
    }
    return (lane < service->lanes.count || add_lane(stacker, service, span->service)) &&
           occupy(&service->slots, lane, span->end_ns) &&
           write_stack(stacker, &service->lanes.items[lane], request, root);
}

bool tw_span_stacker_add(struct tw_span_stacker *stacker, const struct tw_request *request,
                         struct tw_error *err)
{
    if (!tw_array_reserve(&stacker->frames, request->count))
        return tw_fail_memory(err);
    cut_frames(stacker->frames.items, request);
    for (uint32_t i = 0; i < request->count; i++) {
        if (stacker->frames.items[i].is_root && !(request->spans[i].flags & TW_SPAN_NO_END) &&
            !add_stack(stacker, request, i))
            return tw_fail_memory(err);
    }
    return tw_buffer_check(&stacker->text, err) && tw_state_check(stacker->state, err);
}

bool tw_span_stacker_finish(struct tw_span_stacker *stacker, struct tw_range span,
                            struct tw_error *err)
{
    return tw_state_close(stacker->state, span, err);
}
