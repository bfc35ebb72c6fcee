#include "analyses/common/causes/walk.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/map.h"

/* Of the names in all steps, which deep stacks multiply. */
#define MAX_PATH_TEXT_BYTES TW_MIB(64)

enum { MAX_NOTES = 32, NOTE_BYTES = 400 };

/* A place that the path has come to, or that a source has asked about. */
struct known_place {
    struct tw_path_place place, twin;
    const struct tw_trace_sources *sources, *twin_sources;
    int64_t asked_ns; /* The last instant at which it was. */
    uint32_t frames;  /* How many on the stack are its. */
};

/* A place that is followed on behalf of the one below it on the stack. */
struct frame {
    uint32_t place;
    int64_t floor_ns, due_ns;
    const char *link;
    bool is_inferred;
    struct tw_awaited awaited;
};

/* A step that the next, earlier one may yet lengthen. */
struct open_step {
    struct tw_range times, whole;
    uint32_t place;
    struct tw_step_kind kind;
    struct tw_buffer key, ids, work;
};

/* Its times are on the experiment's axis. */
struct tw_path_walker {
    struct tw_cause_sources *sources;
    const struct tw_subject *subject;
    struct tw_critical_path *path;
    size_t max_steps, text_bytes;
    int64_t at_ns;
    TW_ARRAY(struct frame) stack;
    TW_ARRAY(struct known_place) places;
    struct tw_map place_numbers; /* Plus one. */
    struct open_step open, next;
    struct tw_error failure; /* Of a call by a source, which has no way to report it. */
};

/* Places. */

static uint64_t key_of(const struct tw_path_walker *walker, struct tw_path_place place)
{
    uint64_t owner = 0;

    while (place.owner && owner < tw_analysis_count && tw_analyses[owner++]->causes != place.owner)
        ;
    return (uint64_t)(place.trace - walker->sources->experiment->traces) << 48 | owner << 32 |
           place.part;
}

static bool add_place(struct tw_path_walker *walker, struct tw_path_place place, uint32_t *number,
                      struct tw_error *err)
{
    struct known_place known = { .place = place, .asked_ns = INT64_MAX };

    if (!tw_cause_sources_pair(walker->sources, &known.place, &known.twin, err))
        return false;
    known.sources = tw_cause_sources_of(walker->sources, known.place.trace, err);
    if (known.twin.trace)
        known.twin_sources = tw_cause_sources_of(walker->sources, known.twin.trace, err);
    if (!known.sources || (known.twin.trace && !known.twin_sources))
        return false;
    const uint64_t key = key_of(walker, known.place);

    *number = tw_map_get(&walker->place_numbers, key, known.place.id);
    if (!*number && tw_array_push(&walker->places, known))
        *number = (uint32_t)walker->places.count;
    return (*number && tw_map_put(&walker->place_numbers, key, known.place.id, *number) &&
            tw_map_put(&walker->place_numbers, key_of(walker, place), place.id, *number)) ||
           tw_fail_memory(err);
}

/* Valid until the next call. NULL, with the walker's `failure` set, if it cannot be added. */
static struct known_place *find_place(struct tw_path_walker *walker, struct tw_path_place place)
{
    uint32_t number = tw_map_get(&walker->place_numbers, key_of(walker, place), place.id);

    return number || add_place(walker, place, &number, &walker->failure)
               ? &walker->places.items[number - 1]
               : NULL;
}

static bool exists(struct tw_path_walker *walker, struct tw_path_place place)
{
    const struct tw_trace_sources *sources =
        place.trace ? tw_cause_sources_of(walker->sources, place.trace, &walker->failure) : NULL;

    return sources && sources->processes &&
           (place.owner || (place.id && place.id < sources->processes->threads.count));
}

/* What sources call. */

void tw_cause_note(struct tw_cause_query *query, const char *format, ...)
{
    struct tw_names *notes = &query->walker->path->notes;
    char text[NOTE_BYTES];
    va_list arguments;

    if (tw_names_limit(notes) > MAX_NOTES)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tw_names_intern(notes, tw_str_of(text));
}

bool tw_cause_stay(struct tw_cause_query *query, int64_t start_ns, const struct tw_cause_step *step)
{
    if (start_ns >= query->at_ns)
        return false;
    query->answer = (struct tw_cause_answer){ TW_VERB_STAY, start_ns, .step = *step };
    return true;
}

/* Time never rises, so a circle can close only within one instant. */
static bool follow_link(struct tw_cause_query *query, const struct tw_cause_answer *answer)
{
    struct tw_path_walker *walker = query->walker;
    const struct known_place *other =
        exists(walker, answer->other) ? find_place(walker, answer->other) : NULL;
    bool is_at_once = answer->verb == TW_VERB_VISIT || answer->start_ns == query->at_ns;

    if (!other)
        return false;
    if (is_at_once && other->asked_ns == walker->at_ns) {
        tw_cause_note(query, "Links that lead in a circle were not followed.");
        return false;
    }
    query->answer = *answer;
    return true;
}

bool tw_cause_visit(struct tw_cause_query *query, int64_t start_ns, struct tw_path_place other,
                    const struct tw_cause_step *step)
{
    return start_ns < query->at_ns &&
           follow_link(query, &(struct tw_cause_answer){ TW_VERB_VISIT, start_ns, other, *step });
}

bool tw_cause_move(struct tw_cause_query *query, int64_t start_ns, struct tw_path_place other,
                   const struct tw_cause_step *step)
{
    if (start_ns > query->at_ns)
        tw_cause_note(query, "Links whose cause is later than their effect were not followed.");
    return start_ns <= query->at_ns &&
           follow_link(query, &(struct tw_cause_answer){ TW_VERB_MOVE, start_ns, other, *step });
}

void tw_cause_cut(struct tw_cause_query *query, int64_t ts_ns)
{
    if (ts_ns >= query->at_ns || ts_ns <= query->answer.start_ns)
        return;
    query->answer.start_ns = ts_ns;
    if (query->answer.verb == TW_VERB_MOVE)
        query->answer.verb = TW_VERB_STAY;
}

bool tw_cause_is_waiting(const struct tw_cause_query *query, struct tw_path_place place)
{
    const struct tw_path_walker *walker = query->walker;
    uint32_t number = tw_map_get(&walker->place_numbers, key_of(walker, place), place.id);

    return number && walker->places.items[number - 1].frames;
}

int64_t tw_cause_time_from(const struct tw_cause_query *query, const struct tw_trace *other,
                           int64_t ts_ns)
{
    const struct tw_trace *own = query->place.trace;

    return own == other ? ts_ns : tw_own_time(own, tw_axis_time(other, ts_ns));
}

/* Asking. */

static bool is_given(struct tw_range whole)
{
    return whole.start_ns || whole.end_ns;
}

/* Puts a query whose answer is on the axis into the time of the place's trace. */
static void enter(struct tw_cause_query *query, struct tw_path_place place)
{
    const struct tw_path_walker *walker = query->walker;
    const struct frame *top = tw_array_last(&walker->stack);
    struct tw_cause_answer *answer = &query->answer;

    query->place = place;
    query->at_ns = tw_own_time(place.trace, walker->at_ns);
    query->floor_ns = TW_MIN(tw_own_time(place.trace, top->floor_ns), query->at_ns - 1);
    query->due_ns = top->due_ns == INT64_MAX ? INT64_MAX : tw_own_time(place.trace, top->due_ns);
    answer->start_ns = answer->start_ns == walker->at_ns
                           ? query->at_ns
                           : TW_MIN(tw_own_time(place.trace, answer->start_ns), query->at_ns - 1);
    if (is_given(answer->step.whole))
        answer->step.whole = tw_own_range(place.trace, answer->step.whole);
}

/* The reverse. However the clocks round, an answer that had some length keeps some. */
static void leave(struct tw_cause_query *query)
{
    const struct tw_path_walker *walker = query->walker;
    const int64_t floor_ns = tw_array_last(&walker->stack)->floor_ns;
    struct tw_cause_answer *answer = &query->answer;

    if (answer->start_ns >= query->at_ns) {
        answer->start_ns = walker->at_ns;
    } else if (answer->start_ns <= query->floor_ns) {
        answer->start_ns = floor_ns;
    } else {
        int64_t start_ns = tw_axis_time(query->place.trace, answer->start_ns);

        answer->start_ns = TW_MAX(TW_MIN(start_ns, walker->at_ns - 1), floor_ns);
    }
    if (is_given(answer->step.whole))
        answer->step.whole = tw_axis_range(query->place.trace, answer->step.whole);
}

static bool ask_rank(struct tw_cause_query *query, const struct tw_trace_sources *sources,
                     struct tw_path_place place, unsigned rank, struct tw_error *err)
{
    for (size_t i = 0; sources && i < sources->ranked.count; i++) {
        const struct tw_open_source *each = &sources->ranked.items[i];

        if (each->source->rank != rank || !each->source->explain ||
            (place.owner && place.owner != each->source))
            continue;
        if (query->place.trace != place.trace) {
            leave(query);
            enter(query, place);
        }
        if (!each->source->explain(each->state, query, err))
            return false;
    }
    return true;
}

/* Leaves the query's answer on the axis. */
static bool ask(struct tw_path_walker *walker, struct tw_cause_query *query, struct tw_error *err)
{
    const struct frame *top = tw_array_last(&walker->stack);
    const struct known_place known = walker->places.items[top->place];

    walker->places.items[top->place].asked_ns = walker->at_ns;
    query->answer =
        (struct tw_cause_answer){ .start_ns = top->floor_ns, .step.state = TW_STATE_UNKNOWN };
    enter(query, known.place);
    for (unsigned rank = 0; rank <= TW_RANK_REQUEST; rank++) {
        if (!ask_rank(query, known.sources, known.place, rank, err) ||
            !ask_rank(query, known.twin_sources, known.twin, rank, err))
            return false;
    }
    leave(query);
    return true;
}

/* Steps. */

/* Unless the step has a field of that key already, or no room for one. */
static void add_awaited(struct tw_cause_step *step, const struct tw_awaited *awaited)
{
    for (size_t i = 0; awaited->key && i < TW_MAX_STEP_FIELDS; i++) {
        if (!step->fields[i].key)
            step->fields[i] =
                (struct tw_step_field){ awaited->key, tw_cell_text(tw_str_of(awaited->name.text)) };
        if (strcmp(step->fields[i].key, awaited->key) == 0)
            return;
    }
}

static void describe(const struct tw_path_walker *walker, const struct frame *frame,
                     struct tw_range times, const struct tw_cause_step *given,
                     struct open_step *out)
{
    const struct known_place *known = &walker->places.items[frame->place];
    struct tw_cause_step completed = *given;
    const struct tw_cause_step *step = &completed;

    add_awaited(&completed, &given->awaited);
    add_awaited(&completed, &frame->awaited);
    out->times = times;
    out->whole = step->whole;
    out->place = frame->place;
    out->kind = (struct tw_step_kind){
        .trace = known->place.trace,
        .processes = known->sources->processes,
        .thread = known->place.owner ? 0 : (tw_thread_number)known->place.id,
        .state = step->state,
        .is_inferred = frame->is_inferred || step->is_inferred,
        .link = step->link ? step->link : frame->link,
    };
    out->key.size = out->ids.size = out->work.size = 0;
    tw_step_kind_encode(&out->kind, step, &out->key);
    tw_step_fields_encode(step->fields, true, &out->ids);
    if (step->work.size)
        tw_buffer_add_sized(&out->work, step->work);
}

static bool continues(const struct open_step *a, const struct open_step *b)
{
    return a->place == b->place && a->whole.start_ns == b->whole.start_ns &&
           a->whole.end_ns == b->whole.end_ns &&
           tw_str_equal(tw_buffer_str(&a->key), tw_buffer_str(&b->key)) &&
           tw_str_equal(tw_buffer_str(&a->ids), tw_buffer_str(&b->ids)) &&
           tw_str_equal(tw_buffer_str(&a->work), tw_buffer_str(&b->work));
}

static bool add_calls(const struct known_place *known, struct open_step *step, struct tw_error *err)
{
    const struct tw_range own = tw_own_range(known->place.trace, step->times);
    const size_t size_before = step->key.size;

    for (size_t i = known->sources->ranked.count; i-- && step->key.size == size_before;) {
        const struct tw_open_source *each = &known->sources->ranked.items[i];

        if (each->source->calls && (!known->place.owner || known->place.owner == each->source) &&
            !each->source->calls(each->state, known->place, own, &step->key, err))
            return false;
    }
    tw_buffer_add_str(&step->key, tw_buffer_str(&step->work));
    return true;
}

/* Adds the open step to the path; or, if that is full, one that stands for all the rest. */
static bool close_step(struct tw_path_walker *walker, struct tw_error *err)
{
    struct tw_critical_path *path = walker->path;
    const struct tw_subject *subject = walker->subject;
    struct open_step *step = &walker->open;

    if (step->times.start_ns == step->times.end_ns)
        return true;
    path->is_truncated =
        step->times.start_ns > subject->range.start_ns &&
        (path->steps.count + 1 >= walker->max_steps || walker->text_bytes > MAX_PATH_TEXT_BYTES);
    if (path->is_truncated)
        describe(walker, &(struct frame){ .place = 0 },
                 (struct tw_range){ subject->range.start_ns, step->times.end_ns },
                 &(struct tw_cause_step){ TW_STATE_UNKNOWN, .name = tw_str_of(subject->name) },
                 step);
    else if (!add_calls(&walker->places.items[step->place], step, err))
        return false;
    walker->text_bytes += step->key.size + step->ids.size;
    return tw_buffer_check(&step->key, err) && tw_buffer_check(&step->ids, err) &&
           tw_buffer_check(&step->work, err) &&
           tw_critical_path_add(path, step->times, &step->kind, tw_buffer_str(&step->key),
                                tw_buffer_str(&step->ids), err);
}

static bool take_step(struct tw_path_walker *walker, const struct tw_cause_answer *answer,
                      struct tw_error *err)
{
    const struct tw_range times = { answer->start_ns, walker->at_ns };

    if (times.start_ns == times.end_ns)
        return true;
    walker->at_ns = times.start_ns;
    describe(walker, tw_array_last(&walker->stack), times, &answer->step, &walker->next);
    if (continues(&walker->open, &walker->next)) {
        walker->open.times.start_ns = times.start_ns;
        return true;
    }
    bool ok = close_step(walker, err);
    struct open_step closed = walker->open;

    walker->open = walker->next;
    walker->next = closed;
    return ok;
}

/* Walking. */

static bool push(struct tw_path_walker *walker, struct tw_path_place place, struct frame frame,
                 struct tw_error *err)
{
    struct known_place *known = find_place(walker, place);

    if (!known) {
        *err = walker->failure;
        return false;
    }
    known->frames++;
    frame.place = (uint32_t)(known - walker->places.items);
    return tw_array_push(&walker->stack, frame) || tw_fail_memory(err);
}

static void pop(struct tw_path_walker *walker)
{
    walker->places.items[tw_array_last(&walker->stack)->place].frames--;
    walker->stack.count--;
}

static bool follow(struct tw_path_walker *walker, const struct tw_cause_answer *answer,
                   struct tw_error *err)
{
    const struct frame top = *tw_array_last(&walker->stack);
    struct frame next = { .floor_ns = top.floor_ns,
                          .due_ns = INT64_MAX,
                          .link = answer->step.link ? answer->step.link : top.link,
                          .is_inferred = top.is_inferred || answer->step.is_inferred,
                          .awaited =
                              answer->step.awaited.key ? answer->step.awaited : top.awaited };

    if (answer->verb == TW_VERB_VISIT) {
        next.floor_ns = answer->start_ns;
        if (is_given(answer->step.whole))
            next.due_ns = answer->step.whole.end_ns;
        return push(walker, answer->other, next, err);
    }
    if (!take_step(walker, answer, err))
        return false;
    if (answer->verb == TW_VERB_STAY)
        return true;
    pop(walker);
    return push(walker, answer->other, next, err);
}

static bool walk(struct tw_path_walker *walker, struct tw_error *err)
{
    const struct tw_range range = walker->subject->range;
    struct tw_cause_query query = { .range_ns = range.end_ns - range.start_ns, .walker = walker };

    if (!push(walker, walker->subject->place,
              (struct frame){ .floor_ns = range.start_ns, .due_ns = INT64_MAX }, err))
        return false;
    while (walker->stack.count && !walker->path->is_truncated) {
        if (walker->at_ns <= tw_array_last(&walker->stack)->floor_ns) {
            pop(walker);
            continue;
        }
        if (!tw_go_on(walker->sources->cancel, err) || !ask(walker, &query, err))
            return false;
        if (walker->failure.code) {
            *err = walker->failure;
            return false;
        }
        if (!follow(walker, &query.answer, err))
            return false;
    }
    return walker->path->is_truncated || close_step(walker, err);
}

static void free_step(struct open_step *step)
{
    tw_buffer_free(&step->key);
    tw_buffer_free(&step->ids);
    tw_buffer_free(&step->work);
}

bool tw_walk_path(struct tw_cause_sources *sources, const struct tw_subject *subject,
                  size_t max_steps, struct tw_critical_path *path, struct tw_error *err)
{
    struct tw_path_walker walker = { sources, subject, path, max_steps,
                                     .at_ns = subject->range.end_ns };
    bool ok = walk(&walker, err) && tw_critical_path_finish(path, err);

    free(walker.stack.items);
    free(walker.places.items);
    tw_map_free(&walker.place_numbers);
    free_step(&walker.open);
    free_step(&walker.next);
    return ok;
}
