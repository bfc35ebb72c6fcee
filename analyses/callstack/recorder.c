#include "analyses/callstack/recorder.h"

enum { CALLS_RELEASED_AT = 1 << 15 };

#define RECORDED_KINDS                                                                             \
    (TW_CALL_KINDS | TW_TRACK_KINDS | TW_KIND(TW_EVENT_FLOW) | TW_KIND(TW_EVENT_SAMPLE) |          \
     TW_KIND(TW_EVENT_MAPPING) | TW_KIND(TW_EVENT_LOST))

void *tw_recorder_begin(const struct tw_build *build, struct tw_error *err)
{
    struct tw_recorder *recorder = tw_alloc(1, sizeof *recorder, err);

    if (!recorder)
        return NULL;
    recorder->build = *build;
    recorder->state = tw_state_builder_create(build->store, build->budget, err);
    if (recorder->state && (tw_array_extend(&recorder->tracks, 1) || tw_fail_memory(err)))
        return recorder;
    tw_recorder_discard(recorder);
    return NULL;
}

bool tw_recorder_help(void *builder)
{
    return tw_state_help(((struct tw_recorder *)builder)->state);
}

static void free_stack(struct tw_recorded_thread *thread)
{
    free(thread->frames.items);
    free(thread->begins.items);
    free(thread->waiting.items);
    free(thread->sampled.rows.items);
}

void tw_recorder_discard(void *builder)
{
    struct tw_recorder *recorder = builder;

    for (size_t i = 0; i < recorder->threads.count; i++) {
        struct tw_recorded_thread *thread = &recorder->threads.items[i];

        free_stack(thread);
        if (thread->labels)
            free_stack(thread->labels);
        free(thread->labels);
    }
    for (size_t i = 0; i < recorder->tracks.count; i++)
        free(recorder->tracks.items[i].busy_lanes.items);
    free(recorder->threads.items);
    free(recorder->waiting_threads.items);
    free(recorder->tracks.items);
    free(recorder->spans.ages.links.items);
    free(recorder->spans.all.items);
    free(recorder->spans.strays.items);
    for (size_t i = 0; i < TW_SPAN_LISTS; i++)
        tw_map_free(&recorder->spans.innermost[i]);
    free(recorder->sample_rows.items);
    free(recorder->periods.list.items);
    tw_map_free(&recorder->sample_attrs);
    tw_map_free(&recorder->tracks_by_key);
    tw_map_free(&recorder->tracks_by_name);
    tw_map_free(&recorder->address_names);
    tw_held_calls_free(&recorder->held);
    tw_loader_free(&recorder->loader);
    tw_name_map_free(&recorder->names);
    tw_state_builder_destroy(recorder->state);
    free(recorder);
}

/* The owner gets its name and its process at the end, when they are final. */
tw_attr tw_recorder_attr(struct tw_recorder *recorder, tw_attr *owner, tw_attr *child,
                         const char *name)
{
    if (!*owner)
        *owner = tw_state_add(recorder->state, TW_ROOT_ATTR, TW_NO_NAME);
    if (!*child)
        *child =
            tw_state_add(recorder->state, *owner,
                         tw_names_intern(tw_state_builder_names(recorder->state), tw_str_of(name)));
    return *child;
}

static tw_name name_of_address(struct tw_recorder *recorder, uint64_t address, uint32_t context)
{
    tw_name name = tw_map_get(&recorder->address_names, address, context);

    if (name)
        return name;
    name = tw_loader_name(&recorder->loader, address, context,
                          tw_state_builder_names(recorder->state));
    if (name && !tw_map_put(&recorder->address_names, address, context, name))
        tw_state_fail_memory(recorder->state);
    return name;
}

static struct tw_call_names names_of_address(struct tw_recorder *recorder, uint64_t address,
                                             tw_thread_number thread)
{
    uint32_t context = tw_loader_context(&recorder->loader,
                                         tw_thread_at(recorder->build.processes, thread)->process);
    tw_name plain = name_of_address(recorder, address, 0);

    return (struct tw_call_names){ context ? name_of_address(recorder, address, context) : plain,
                                   { plain } };
}

static inline struct tw_call_event
call_of(const struct tw_event *event, const struct tw_actors *actors, struct tw_call_names names)
{
    names.matched &= -(tw_name)(event->kind != TW_EVENT_CALL_COMPLETE); /* It has no end event. */
    return (struct tw_call_event){ event->ts_ns,    tw_event_end_ns(event), names,
                                   actors->ordinal, actors->self,           event->kind };
}

static void record_label(struct tw_recorder *recorder, struct tw_recorded_thread *thread,
                         const struct tw_call_event *label)
{
    if (!thread->labels) {
        thread->labels = calloc(1, sizeof *thread->labels);
        if (!thread->labels) {
            tw_state_fail_memory(recorder->state);
            return;
        }
        tw_recorder_attr(recorder, &thread->attr, &thread->labels->calls, TW_STACKS_LABELS);
        thread->labels->attr = thread->attr;
        thread->labels->holds_labels = true;
    }
    tw_pair_call(recorder, thread->labels, label);
}

static void record_on_thread(struct tw_recorder *recorder, const struct tw_batch *batch,
                             const struct tw_event *event, const struct tw_actors *actors)
{
    struct tw_recorded_thread *thread = &recorder->threads.items[actors->self];
    tw_name name = tw_name_map_get(&recorder->names, event->slot.name[0]);

    if (!actors->self) {
        tw_recorder_warn(recorder, TW_WARN_NO_THREAD, event->ts_ns);
    } else if (event->kind == TW_EVENT_INSTANT) {
        tw_state_enter(
            recorder->state,
            tw_recorder_attr(recorder, &thread->attr, &thread->instants, TW_STACKS_INSTANTS),
            event->ts_ns, TW_STRING(name), actors->ordinal);
    } else if (event->kind == TW_EVENT_SAMPLE) {
        tw_record_sample(recorder, batch, event, actors);
    } else {
        struct tw_call_names names = { name, { name } };

        recorder->has_gpu_calls |= (event->variant & TW_CALL_ON_GPU) != 0;
        if (event->variant & TW_CALL_BY_ADDRESS)
            names = names_of_address(recorder, (uint64_t)event->call.address, actors->self);
        if (event->variant & TW_CALL_LABEL) {
            struct tw_call_event label = call_of(event, actors, names);

            record_label(recorder, thread, &label);
        } else {
            *tw_hold_call(&recorder->held, actors->self) = call_of(event, actors, names);
        }
    }
}

static void record(struct tw_recorder *recorder, const struct tw_batch *batch,
                   const struct tw_event *event, const struct tw_actors *actors)
{
    switch (event->kind) {
    case TW_EVENT_INSTANT:
        if (event->variant == TW_INSTANT_THREAD)
            record_on_thread(recorder, batch, event, actors);
        else
            tw_record_process_instant(recorder, event, actors);
        break;
    case TW_EVENT_CALL_BEGIN:
    case TW_EVENT_CALL_END:
    case TW_EVENT_CALL_COMPLETE:
    case TW_EVENT_SAMPLE:
        record_on_thread(recorder, batch, event, actors);
        break;
    case TW_EVENT_FLOW:
        /* Its arrow needs a row, even on a thread that makes no calls. */
        if (actors->self && !(event->flags & TW_EVENT_DERIVED))
            tw_add_outermost_row(recorder, &recorder->threads.items[actors->self]);
        break;
    case TW_EVENT_ASYNC_BEGIN:
    case TW_EVENT_ASYNC_END:
        tw_record_async(recorder, event, actors);
        break;
    case TW_EVENT_COUNTER:
        tw_record_counter(recorder, event, actors);
        break;
    default:
        break;
    }
}

/* False if memory ran out. */
static bool record_some(struct tw_recorder *recorder, const struct tw_feed *feed, size_t first)
{
    const struct tw_event *events = feed->batch->events.items;
    uint32_t places[TW_SIFTED_EVENTS];
    size_t count = tw_feed_sift(feed, first, RECORDED_KINDS, places);

    for (size_t i = 0; i < count; i++) {
        const struct tw_event *event = &events[places[i]];
        const struct tw_actors *actors = &feed->actors[places[i]];

        if (event->kind == TW_EVENT_MAPPING && !tw_loader_add(&recorder->loader, feed->batch, event,
                                                              actors->owner, recorder->build.notes))
            return false;
        if (event->kind == TW_EVENT_LOST) {
            /* An end that follows may be that of a begin which was lost. */
            tw_release_calls(recorder);
            tw_stop_all_waiting(recorder, true);
        } else if (!(event->flags & TW_EVENT_UNTIMED)) {
            record(recorder, feed->batch, event, actors);
        }
        /* Not at a batch's end: that varies from run to run, and the rows' numbers would too. */
        if (TW_UNLIKELY(recorder->held.calls.count == CALLS_RELEASED_AT))
            tw_release_calls(recorder);
    }
    return true;
}

bool tw_recorder_consume(void *builder, const struct tw_feed *feed, struct tw_error *err)
{
    struct tw_recorder *recorder = builder;
    const struct tw_batch *batch = feed->batch;

    if (!tw_array_extend(&recorder->threads, recorder->build.processes->threads.count) ||
        !tw_held_calls_reserve(&recorder->held, batch->events.count, recorder->threads.count) ||
        !tw_periods_follow(&recorder->periods, batch) ||
        !tw_name_map_bind(&recorder->names, &batch->names, tw_state_builder_names(recorder->state)))
        return tw_fail_memory(err);
    tw_name_map_find_all(&recorder->names);
    for (size_t first = 0; first < batch->events.count; first += TW_SIFTED_EVENTS) {
        if (!record_some(recorder, feed, first))
            return tw_fail_memory(err);
    }
    return tw_state_check(recorder->state, err);
}

/* Gives the attributes of threads and tracks their places, once the process model is final. */
struct arranger {
    struct tw_state_builder *state;
    const struct tw_processes *model;
    tw_attr *process_attrs;
    struct tw_buffer label;
};

static tw_name own_name(struct arranger *arranger, struct tw_str text)
{
    return tw_names_intern(tw_state_builder_names(arranger->state), text);
}

static void place(struct arranger *arranger, tw_attr attr, tw_attr parent, tw_name name,
                  struct tw_id id, int64_t sort_index)
{
    const struct tw_names *names = &arranger->model->names;

    tw_buffer_clear(&arranger->label);
    tw_processes_label(arranger->model, name, id, &arranger->label);
    if (arranger->label.failed)
        tw_state_fail_memory(arranger->state);
    tw_state_move(arranger->state, attr, parent,
                  own_name(arranger, tw_buffer_str(&arranger->label)));
    tw_state_describe(arranger->state, attr, TW_FACT_NAME,
                      TW_STRING(own_name(arranger, tw_names_text(names, name))));
    if (id.text || id.number != TW_NO_ID)
        tw_state_describe(arranger->state, attr, TW_FACT_ID,
                          id.text ? TW_STRING(own_name(arranger, tw_names_text(names, id.text)))
                                  : TW_INTEGER(id.number));
    if (sort_index)
        tw_state_describe(arranger->state, attr, TW_FACT_ORDER, TW_INTEGER(sort_index));
}

static tw_attr process_attr(struct arranger *arranger, tw_process_number number)
{
    const struct tw_process *process = &arranger->model->processes.items[number];
    tw_attr *attr = &arranger->process_attrs[number];

    if (!*attr) {
        *attr = tw_state_add(arranger->state, TW_ROOT_ATTR, TW_NO_NAME);
        place(arranger, *attr, tw_state_path(arranger->state, TW_ROOT_ATTR, "Processes"),
              process->name, process->pid, process->sort_index);
        tw_state_describe(arranger->state, *attr, TW_FACT_PROCESS, TW_INTEGER(number));
    }
    return *attr;
}

static bool arrange(struct tw_recorder *recorder, struct tw_error *err)
{
    const struct tw_processes *model = recorder->build.processes;
    struct arranger arranger = {
        recorder->state, model, tw_alloc(model->processes.count, sizeof(tw_attr), err), { 0 }
    };

    if (!arranger.process_attrs)
        return false;
    for (tw_thread_number number = 1; number < recorder->threads.count; number++) {
        const struct tw_thread *thread = tw_thread_at(model, number);
        tw_attr attr = recorder->threads.items[number].attr;

        if (!attr)
            continue;
        place(&arranger, attr, process_attr(&arranger, thread->process), thread->name, thread->tid,
              thread->sort_index);
        tw_state_describe(recorder->state, attr, TW_FACT_THREAD, TW_INTEGER(number));
    }
    for (size_t i = 1; i < recorder->tracks.count; i++) {
        const struct tw_track *track = &recorder->tracks.items[i];

        tw_state_move(recorder->state, track->attr, process_attr(&arranger, track->process),
                      track->name);
        tw_state_describe(recorder->state, track->attr, TW_FACT_NAME, TW_STRING(track->name));
    }
    tw_buffer_free(&arranger.label);
    free(arranger.process_attrs);
    return true;
}

static bool save_mappings(struct tw_recorder *recorder, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };

    tw_mappings_encode(&recorder->loader.mappings, &bytes);
    bool ok = tw_names_check(&recorder->loader.mappings.names, err) &&
              tw_store_put(recorder->build.store, TW_MAPPINGS_PART, &bytes, err);

    tw_buffer_free(&bytes);
    return ok;
}

bool tw_recorder_finish(void *builder, struct tw_range span, struct tw_error *err)
{
    struct tw_recorder *recorder = builder;

    tw_release_calls(recorder);
    for (size_t i = 1; i < recorder->threads.count; i++) {
        struct tw_recorded_thread *thread = &recorder->threads.items[i];

        tw_finish_calls(recorder, thread, span.end_ns);
        if (thread->labels)
            tw_finish_calls(recorder, thread->labels, span.end_ns);
        tw_finish_sampled_frames(recorder, &thread->sampled, span.end_ns);
    }
    /* The kernels of a stream may overlap, and PyTorch times a thread's calls by several clocks. */
    if (!recorder->has_gpu_calls)
        tw_notes_warn(recorder->build.notes, TW_WARN_OVERLAPPING_CALLS, recorder->overlap_count,
                      TW_TIME(recorder->first_overlap_ns));
    tw_finish_samples(recorder);
    tw_finish_async(recorder, span.end_ns);
    tw_finish_tracks(recorder, span.end_ns);
    return arrange(recorder, err) && save_mappings(recorder, err) &&
           tw_periods_save(&recorder->periods, recorder->build.store, err) &&
           tw_state_close(recorder->state, span, err);
}
