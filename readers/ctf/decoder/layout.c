#include "readers/ctf/decoder/layout.h"

#include <inttypes.h>

#include "readers/ctf/decoder/tree.h"

enum { MAX_NAME_BYTES = 4096 }; /* Every batch has its own copy. */

/* A stream class's trees, from when they are grown until they are compiled. */
struct stream_draft {
    struct tw_ctf_field *roots[TW_CTF_SCOPES];
    struct tw_ctf_event_layout *events;
};

struct work {
    struct tw_ctf_trees trees;
    struct tw_ctf_stream_layout *streams;
    struct stream_draft *drafts;
    struct tw_ctf_event_layout *events;
    size_t event_count;
    size_t next_class; /* Among the metadata's event classes. */
};

static const struct tw_ctf_output no_outputs;

/* All of the structures that are sorted or searched here begin with their id. */
static int by_id(const void *a, const void *b)
{
    return TW_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_stream_and_id(const void *left, const void *right)
{
    const struct tw_ctf_event_class *a = left;
    const struct tw_ctf_event_class *b = right;

    return a->stream_id != b->stream_id ? TW_COMPARE(a->stream_id, b->stream_id) : by_id(a, b);
}

const struct tw_ctf_stream_layout *tw_ctf_stream_layout_of(const struct tw_ctf_layout *layout,
                                                           uint64_t id)
{
    return bsearch(&id, layout->streams, layout->stream_count, sizeof *layout->streams, by_id);
}

const struct tw_ctf_event_layout *
tw_ctf_event_layout_search(const struct tw_ctf_stream_layout *stream, uint64_t id)
{
    return bsearch(&id, stream->events, stream->event_count, sizeof *stream->events, by_id);
}

/* TSDL needs no stream class, and no stream id where there is one class. */
static bool order_classes(struct tw_ctf_metadata *metadata, struct tw_error *err)
{
    if (metadata->is_tsdl && !metadata->streams.count && !metadata->is_cut &&
        !metadata->flaw.code && !tw_array_extend(&metadata->streams, 1))
        return tw_fail_memory(err);
    for (size_t i = 0; metadata->streams.count == 1 && i < metadata->events.count; i++) {
        if (!metadata->events.items[i].has_stream_id)
            metadata->events.items[i].stream_id = metadata->streams.items[0].id;
    }
    tw_array_sort(&metadata->streams, by_id);
    tw_array_sort(&metadata->events, by_stream_and_id);
    for (size_t i = 1; i < metadata->streams.count; i++) {
        if (metadata->streams.items[i].id == metadata->streams.items[i - 1].id)
            return tw_fail(err, TW_ERR_UNREADABLE, "two stream classes have the id %" PRIu64,
                           metadata->streams.items[i].id);
    }
    return true;
}

/* Takes the failure to lay out an event class as a flaw, if it can be. */
static bool leave_out(struct work *work, struct tw_str name)
{
    struct tw_error *err = work->trees.err;

    if (err->code == TW_ERR_UNREADABLE)
        tw_error_set(err, err->code, "In the event '%.100s': %s", name.data, err->message);
    return tw_ctf_tolerate(work->trees.metadata, err);
}

/* Of two with one id, either could be the wrong one. */
static bool has_twin(const struct tw_ctf_metadata *metadata, size_t at)
{
    const struct tw_ctf_event_class *class = &metadata->events.items[at];

    return (at && !by_stream_and_id(class - 1, class)) ||
           (at + 1 < metadata->events.count && !by_stream_and_id(class, class + 1));
}

/* Takes the event classes up to those of `stream`, or all that are left if that is NULL. */
static bool grow_events(struct work *work, struct tw_ctf_stream_layout *stream)
{
    struct tw_ctf_trees *trees = &work->trees;
    const struct tw_ctf_metadata *metadata = trees->metadata;
    size_t declared = 0;

    for (; work->next_class < metadata->events.count; work->next_class++) {
        const struct tw_ctf_event_class *class = &metadata->events.items[work->next_class];
        struct tw_ctf_event_layout event = { class->id, work->event_count,
                                             tw_ctf_text(metadata, class->name) };

        if (stream && class->stream_id > stream->id)
            break;
        declared++;
        if (!stream || class->stream_id < stream->id) {
            tw_error_set(trees->err, TW_ERR_UNREADABLE, "its stream class is not declared");
        } else if (event.name.size > MAX_NAME_BYTES) {
            tw_error_set(trees->err, TW_ERR_UNREADABLE, "its name is longer than %d bytes",
                         MAX_NAME_BYTES);
        } else if (has_twin(metadata, work->next_class)) {
            tw_error_set(trees->err, TW_ERR_UNREADABLE, "another has the same id");
        } else if (tw_ctf_tree_grow(trees, TW_CTF_SPECIFIC_CONTEXT, class->specific_context) &&
                   tw_ctf_tree_grow(trees, TW_CTF_PAYLOAD, class->payload)) {
            memcpy(event.scopes, &trees->roots[TW_CTF_COMMON_CONTEXT], sizeof event.scopes);
            work->events[work->event_count++] = event;
            stream->event_count++;
            continue;
        }
        if (!leave_out(work, event.name))
            return false;
    }
    if (stream)
        stream->has_one_event_class = declared == 1;
    return true;
}

static bool grow_stream(struct work *work, size_t number)
{
    struct tw_ctf_trees *trees = &work->trees;
    const struct tw_ctf_stream_class *class = &trees->metadata->streams.items[number];
    struct tw_ctf_stream_layout *stream = &work->streams[number];

    trees->clock = NULL;
    if (class->clock && !tw_ctf_trees_find_clock(trees, class->clock))
        return false;
    if (class->clock && !trees->clock)
        return tw_fail(trees->err, TW_ERR_UNREADABLE, "the clock '%.60s' is not declared",
                       tw_ctf_text(trees->metadata, class->clock).data);
    stream->id = class->id;
    stream->events = work->drafts[number].events = work->events + work->event_count;
    if (!tw_ctf_tree_grow(trees, TW_CTF_PACKET_CONTEXT, class->packet_context) ||
        !tw_ctf_tree_grow(trees, TW_CTF_EVENT_HEADER, class->event_header) ||
        !tw_ctf_tree_grow(trees, TW_CTF_COMMON_CONTEXT, class->common_context) ||
        !grow_events(work, stream))
        return false;
    memcpy(work->drafts[number].roots, trees->roots, sizeof trees->roots);
    stream->clock = trees->clock;
    return true;
}

static bool compile_header(struct work *work, struct tw_ctf_field *root,
                           struct tw_ctf_slot_counts *slots, struct tw_ctf_program *program)
{
    return tw_ctf_tree_finish(root, slots, work->trees.err) &&
           tw_ctf_compile(program, &root, 1, &no_outputs, &work->trees.metadata->arena,
                          work->trees.err);
}

static bool finish_stream(struct work *work, size_t number, struct tw_ctf_slot_counts slots)
{
    struct tw_ctf_stream_layout *stream = &work->streams[number];
    const struct stream_draft *draft = &work->drafts[number];
    struct tw_error *err = work->trees.err;
    size_t kept = 0;

    if (!compile_header(work, draft->roots[TW_CTF_PACKET_CONTEXT], &slots,
                        &stream->packet_context) ||
        !compile_header(work, draft->roots[TW_CTF_EVENT_HEADER], &slots, &stream->event_header) ||
        !tw_ctf_tree_finish(draft->roots[TW_CTF_COMMON_CONTEXT], &slots, err))
        return false;
    stream->carried_count = slots.carried;
    for (size_t i = 0; i < stream->event_count; i++) {
        struct tw_ctf_event_layout event = draft->events[i];
        struct tw_ctf_slot_counts own = slots;

        if (tw_ctf_tree_finish(event.scopes[1], &own, err) &&
            tw_ctf_tree_finish(event.scopes[2], &own, err))
            draft->events[kept++] = event;
        else if (!leave_out(work, event.name))
            return false;
    }
    stream->event_count = kept;
    return true;
}

static struct tw_str magic_of(const struct tw_ctf_field *header)
{
    const struct tw_ctf_field *first = header && header->count ? header->children : NULL;

    if (!first || !(first->roles & TW_CTF_ROLE(MAGIC)) || !first->is_plain || first->length != 32)
        return TW_STR("");
    return first->is_big_endian ? TW_STR("\xc1\xfc\x1f\xc1") : TW_STR("\xc1\x1f\xfc\xc1");
}

bool tw_ctf_lay_out(struct tw_ctf_layout *layout, struct tw_ctf_metadata *metadata,
                    struct tw_error *err)
{
    struct work work = { { metadata, .err = err } };
    struct tw_ctf_arena *arena = &metadata->arena;
    struct tw_ctf_slot_counts slots = { 0 };

    if (!order_classes(metadata, err))
        return false;
    size_t count = metadata->streams.count;
    bool ok = (work.streams = tw_ctf_arena_alloc(arena, count, sizeof *work.streams, err)) &&
              (work.drafts = tw_ctf_arena_alloc(arena, count, sizeof *work.drafts, err)) &&
              (work.events =
                   tw_ctf_arena_alloc(arena, metadata->events.count, sizeof *work.events, err)) &&
              tw_ctf_tree_grow(&work.trees, TW_CTF_PACKET_HEADER, metadata->packet_header);
    struct tw_ctf_field *header = work.trees.roots[TW_CTF_PACKET_HEADER];

    for (size_t i = 0; ok && i < count; i++)
        ok = grow_stream(&work, i);
    ok = ok && grow_events(&work, NULL) &&
         compile_header(&work, header, &slots, &layout->packet_header);
    for (size_t i = 0; ok && i < count; i++)
        ok = finish_stream(&work, i, slots);
    if (!ok)
        return false;
    *layout = (struct tw_ctf_layout){ layout->packet_header, magic_of(header), work.streams, count,
                                      work.event_count };
    if (work.event_count || !metadata->flaw.code)
        return true;
    *err = metadata->flaw;
    return false;
}
