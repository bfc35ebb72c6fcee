#include "readers/perf_data/stack.h"

#include "readers/perf/frames.h"

/* In a chain, the highest values say whose addresses follow. */
#define FIRST_MARK ((uint64_t)-4095)
#define MARK_KERNEL ((uint64_t)-128)
#define MARK_USER ((uint64_t)-512)
#define MARK_DEFERRED ((uint64_t)-640) /* A cookie follows, and no address. */

void tw_pd_stack_free(struct tw_pd_stack *stack)
{
    free(stack->frames.items);
    tw_buffer_free(&stack->text);
}

static void push(struct tw_pd_stack *stack, uint64_t address, unsigned mode)
{
    stack->machine->failed |= !tw_array_push(&stack->frames, (struct tw_pd_frame){ address, mode });
}

static void add_chain(struct tw_pd_stack *stack, const struct tw_pd_sample *sample)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(sample->chain, sample->big_endian);
    unsigned mode = sample->mode;

    while (tw_decoder_left(&in.in)) {
        uint64_t address = tw_pd_u64(&in);

        if (address == MARK_DEFERRED)
            break;
        if (address < FIRST_MARK)
            push(stack, address, mode);
        else
            mode = address == MARK_KERNEL ? TW_PD_MODE_KERNEL
                   : address == MARK_USER ? TW_PD_MODE_USER
                                          : TW_PD_MODE_OTHER;
    }
}

static void drop_user_frames(struct tw_pd_stack *stack)
{
    while (stack->frames.count && tw_array_last(&stack->frames)->mode == TW_PD_MODE_USER)
        stack->frames.count--;
}

/* `--call-graph lbr`: the branches are the calls that have not returned. */
static void add_branches(struct tw_pd_stack *stack, const struct tw_pd_sample *sample)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(sample->branches, sample->big_endian);

    drop_user_frames(stack);
    for (bool is_first = true; tw_decoder_left(&in.in); is_first = false) {
        uint64_t from = tw_pd_u64(&in);
        uint64_t to = tw_pd_u64(&in);

        tw_pd_u64(&in); /* flags */
        if (is_first)
            push(stack, to, TW_PD_MODE_USER);
        push(stack, from, TW_PD_MODE_USER);
    }
}

static void add_unwound(struct tw_pd_stack *stack, const struct tw_pd_sample *sample,
                        struct tw_notes *notes, int64_t ts_ns)
{
    uint64_t addresses[TW_PD_MAX_UNWOUND_FRAMES];
    size_t count = stack->unwind ? stack->unwind(stack->machine, sample, addresses, notes) : 0;

    if (!stack->unwind)
        tw_notes_warn_with(notes, TW_WARN_NOT_UNWOUND, 1, TW_TIME(ts_ns),
                           "install libdw-dev and build again");
    if (count)
        drop_user_frames(stack);
    for (size_t i = 0; i < count; i++)
        push(stack, addresses[i], TW_PD_MODE_USER);
}

/* A precise sample's own address is better than the chain's first, which is where the interrupt
 * came. A chain may also lack the mode that was running. */
static void put_ip_first(struct tw_pd_stack *stack, const struct tw_pd_sample *sample)
{
    size_t count = stack->frames.count;

    if (count && !(sample->attr->sample_type & TW_PD_HAS_IP))
        return;
    if (!count || stack->frames.items[0].mode != TW_MIN(sample->mode, TW_PD_MODE_OTHER)) {
        push(stack, 0, 0);
        if (stack->frames.count == count)
            return;
        memmove(stack->frames.items + 1, stack->frames.items, count * sizeof *stack->frames.items);
    }
    stack->frames.items[0] = (struct tw_pd_frame){ sample->ip, sample->mode };
}

static void announce(struct tw_pd_stack *stack, struct tw_pd_object *object,
                     const struct tw_event *like, struct tw_batch *batch)
{
    struct tw_event *event = tw_batch_add(batch, like->ts_ns, TW_NO_NAME);

    object->number = ++stack->numbered_objects;
    event->kind = TW_EVENT_MAPPING;
    event->variant = object->kind;
    event->flags = TW_EVENT_DERIVED | like->flags;
    event->tid = like->tid;
    event->pid = like->pid;
    event->cpu = like->cpu;
    event->mapping.path = tw_batch_intern(batch, tw_pd_object_path(stack->machine, object));
    event->mapping.build_id = tw_batch_intern(batch, tw_pd_object_build_id(stack->machine, object));
    event->mapping.base = (int64_t)object->base;
    event->mapping.object = object->number;
    event->mapping.inode = (int64_t)object->inode;
}

/* "0xOFFSET@OBJECT". printf would take most of the reader's time. */
static void write_place(struct tw_buffer *out, uint64_t offset, uint32_t object)
{
    char text[32];
    char *at = text + sizeof text;

    for (; object; object /= 10)
        *--at = (char)('0' + object % 10);
    *--at = '@';
    do
        *--at = "0123456789abcdef"[offset % 16];
    while (offset /= 16);
    *--at = 'x';
    *--at = '0';
    tw_buffer_add_str(out, tw_str_between(at, text + sizeof text));
}

/* Returns the frame's object, or NULL. */
static const struct tw_pd_object *write_frame(struct tw_pd_stack *stack, uint64_t address,
                                              const struct tw_pd_region *region,
                                              const struct tw_event *like, struct tw_batch *batch)
{
    struct tw_pd_object *object = region ? &stack->machine->objects.items[region->object] : NULL;
    struct tw_perf_frame nameless = { .file = TW_STR_INIT("") };

    if (object && !object->number && stack->numbered_objects < TW_MAX_MAPPINGS)
        announce(stack, object, like, batch);
    if (object && object->number) {
        write_place(&stack->text, address - region->origin, object->number);
        return object;
    }
    if (object) {
        nameless.file = tw_pd_object_path(stack->machine, object);
        tw_notes_warn(&batch->notes, TW_WARN_TOO_MANY_MAPPINGS, 1, TW_TIME(like->ts_ns));
    }
    tw_perf_frame_name(&nameless, &stack->text);
    return object;
}

void tw_pd_stack_write(struct tw_pd_stack *stack, const struct tw_pd_sample *sample,
                       const struct tw_event *like, struct tw_batch *batch)
{
    const struct tw_pd_space *user = tw_pd_machine_space(stack->machine, sample->pid);
    const struct tw_pd_object *object = NULL;

    stack->frames.count = stack->text.size = 0;
    add_chain(stack, sample);
    if (sample->branches.size && sample->attr->branch_type & TW_PD_BRANCH_CALL_STACK)
        add_branches(stack, sample);
    else if (sample->branches.size)
        tw_notes_warn_with(&batch->notes, TW_WARN_UNREAD_SECTION, 1, TW_TIME(like->ts_ns),
                           "the branches that were recorded with each sample");
    if (sample->user_regs.size && sample->user_stack.size)
        add_unwound(stack, sample, &batch->notes, like->ts_ns);
    put_ip_first(stack, sample);
    for (size_t i = stack->frames.count; i-- > 0;) {
        struct tw_pd_frame frame = stack->frames.items[i];
        const struct tw_pd_space *space = frame.mode == TW_PD_MODE_KERNEL ? stack->machine->kernel
                                          : frame.mode == TW_PD_MODE_USER ? user
                                                                          : NULL;

        object =
            write_frame(stack, frame.address, tw_pd_space_find(space, frame.address), like, batch);
        if (i)
            tw_buffer_add_byte(&stack->text, '\n');
    }
    stack->innermost_path = object ? tw_pd_object_path(stack->machine, object) : TW_STR("");
    stack->machine->failed |= stack->text.failed;
}
