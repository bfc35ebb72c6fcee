#include "readers/json/phases.h"

#include <inttypes.h>

#include "readers/json/labels.h"
#include "readers/json/links.h"
#include "readers/json/members.h"
#include "readers/json/numbers.h"

/* An id that is no 64-bit integer is kept as text, and `text_flag` is returned. */
static inline unsigned read_id(struct tw_json_parser *parser, const struct tw_token *token,
                               int64_t *id, unsigned text_flag)
{
    struct tw_fine_time thousandths;

    if (tw_plain_integer(token->text, id))
        return 0;
    /* Tools that pass a trace through a data frame, such as pandas, write 12 as 12.0. */
    if (token->type == TW_TOKEN_WORD && tw_read_micros(token->text, &thousandths) &&
        thousandths.ns % 1000 == 0) {
        *id = thousandths.ns / 1000;
        return 0;
    }
    *id = tw_json_intern(parser, token);
    return text_flag;
}

/* uftrace gives a main thread no tid. */
static inline void set_thread(struct tw_json_parser *parser, struct tw_event *event)
{
    const struct tw_record *record = &parser->record;
    unsigned flags = TW_EVENT_LOCAL_TID;

    event->pid = 0;
    if (tw_token_is_set(&record->pid))
        flags |= read_id(parser, &record->pid, &event->pid, TW_EVENT_TEXT_PID);
    event->tid = event->pid;
    if (tw_token_is_set(&record->tid))
        flags |= read_id(parser, &record->tid, &event->tid, TW_EVENT_TEXT_TID);
    else if (flags & TW_EVENT_TEXT_PID)
        flags |= TW_EVENT_TEXT_TID;
    event->flags |= flags;
}

/* PyTorch gives each GPU a process, with the GPU's number as its pid, but names it after the
 * program. This gives that number for the first of a run of calls on a GPU, and otherwise -1. */
static int64_t gpu_to_name(struct tw_json_parser *parser, const struct tw_event *event)
{
    if (event->kind != TW_EVENT_CALL_COMPLETE || !(event->variant & TW_CALL_ON_GPU) ||
        event->flags & TW_EVENT_TEXT_PID || event->pid != event->call.gpu ||
        parser->named_gpu == (uint64_t)event->pid + 1)
        return -1;
    parser->named_gpu = (uint64_t)event->pid + 1;
    return event->pid;
}

static void name_gpu(struct tw_json_parser *parser, int64_t gpu)
{
    struct tw_event *event = tw_batch_add_untimed(parser->batch, TW_EVENT_PROCESS_INFO);

    set_thread(parser, event);
    event->variant = TW_INFO_OVERRIDES;
    event->info.name = tw_names_printf(&parser->batch->names, "GPU %" PRId64, gpu);
}

static void add_metadata(struct tw_json_parser *parser)
{
    struct tw_str what = tw_token_text(&parser->record.name, &parser->key);

    if (tw_str_equal(what, TW_STR("trace_buffer_overflowed")))
        tw_json_warn(parser, TW_WARN_BUFFER_OVERFLOWED);
    bool of_thread = tw_str_take(&what, TW_STR("thread_"));

    if (!of_thread && !tw_str_take(&what, TW_STR("process_")))
        return;
    bool is_name = tw_str_equal(what, TW_STR("name"));

    if (!is_name && !tw_str_equal(what, TW_STR("sort_index")))
        return;
    struct tw_event *event = tw_batch_add_untimed(parser->batch, of_thread ? TW_EVENT_THREAD_INFO
                                                                           : TW_EVENT_PROCESS_INFO);

    set_thread(parser, event);
    if (is_name)
        event->info.name = tw_json_intern(parser, tw_json_arg(parser, "name"));
    else
        tw_str_to_int(tw_json_arg(parser, "sort_index")->text, &event->info.sort_index);
}

/* Old versions use capitals. */
bool tw_json_is_gpu_category(struct tw_str category)
{
    static const struct tw_str known[] = {
        TW_STR_INIT("kernel"),     TW_STR_INIT("gpu_memcpy"),
        TW_STR_INIT("gpu_memset"), TW_STR_INIT("gpu_user_annotation"),
        TW_STR_INIT("cuda_sync"),  TW_STR_INIT("Kernel"),
        TW_STR_INIT("Memcpy"),     TW_STR_INIT("Memset"),
    };

    for (size_t i = 0; i < TW_ARRAY_LEN(known); i++) {
        if (tw_str_equal(category, known[i]))
            return true;
    }
    return false;
}

static void follow_category(struct tw_json_parser *parser)
{
    const struct tw_token *token = &parser->record.cat;
    struct tw_str spelling = tw_token_is_set(token) ? token->text : TW_STR("");

    if (tw_same_short_text(spelling, parser->category.spelling))
        return;
    parser->category.spelling = spelling;
    parser->category.name = spelling.size ? tw_json_intern(parser, token) : TW_NO_NAME;
    parser->category.may_be_gpu = tw_json_is_gpu_category(spelling);
    parser->category.is_label = tw_json_is_label_category(spelling);
}

/* Annotations name no device, but stand in the process whose pid is the device's number. */
static void find_gpu(struct tw_json_parser *parser, struct tw_event *event)
{
    const struct tw_token *device = tw_json_arg(parser, "device");
    int64_t gpu;

    if (!device->type && parser->record.pid.type &&
        tw_str_starts(parser->category.spelling, TW_STR("gpu_")))
        device = &parser->record.pid;
    if (!tw_str_to_int(device->text, &gpu) || gpu < 0)
        return;
    event->variant |= TW_CALL_ON_GPU;
    event->call.gpu = gpu;
}

static inline bool read_duration(const struct tw_json_parser *parser, int64_t *duration_ns)
{
    struct tw_fine_time dur;

    return parser->record.dur.type && tw_read_micros(parser->record.dur.text, &dur) &&
           tw_whole_duration(parser->start, dur, duration_ns);
}

static inline void make_call(struct tw_json_parser *parser, struct tw_event *event,
                             enum tw_event_kind kind)
{
    int64_t duration_ns = 0;

    if (kind == TW_EVENT_CALL_COMPLETE && !read_duration(parser, &duration_ns)) {
        /* Some writers omit a duration of 0, and others that of an unfinished call. */
        tw_json_warn(parser, TW_WARN_MISSING_DURATION);
        event->kind = TW_EVENT_INSTANT;
        return;
    }
    event->kind = kind;
    event->call.duration_ns = duration_ns;
    if (TW_UNLIKELY(parser->category.may_be_gpu))
        find_gpu(parser, event);
    if (kind == TW_EVENT_CALL_COMPLETE && tw_json_is_label(parser, event->ts_ns))
        event->variant |= TW_CALL_LABEL;
}

static void make_instant(struct tw_json_parser *parser, struct tw_event *event, bool is_async)
{
    const struct tw_token *scope = tw_json_other(parser, "s");

    event->kind = TW_EVENT_INSTANT;
    if (tw_token_is(scope, TW_STR("g")))
        event->variant = TW_INSTANT_GLOBAL;
    else if (is_async || tw_token_is(scope, TW_STR("p")))
        event->variant = TW_INSTANT_PROCESS;
}

/* profiles.c reads these. */
static bool is_part_of_profile(const struct tw_json_parser *parser)
{
    return tw_token_is(&parser->record.name, TW_STR("Profile")) ||
           tw_token_is(&parser->record.name, TW_STR("ProfileChunk"));
}

static inline void give_meaning(struct tw_json_parser *parser, struct tw_event *event, char phase)
{
    switch (phase) {
    case 'B':
    case 'X':
        make_call(parser, event, phase == 'B' ? TW_EVENT_CALL_BEGIN : TW_EVENT_CALL_COMPLETE);
        break;
    case 'E':
        event->kind = TW_EVENT_CALL_END;
        break;
    case 'b':
    case 'S':
        tw_json_make_async(parser, event, TW_EVENT_ASYNC_BEGIN, phase == 'b');
        break;
    case 'e':
    case 'F':
        tw_json_make_async(parser, event, TW_EVENT_ASYNC_END, phase == 'e');
        break;
    case 'i':
    case 'I':
    case 'R':
        make_instant(parser, event, false);
        break;
    case 'P':
        if (!is_part_of_profile(parser))
            tw_json_warn(parser, TW_WARN_UNREAD_PROFILE);
        break;
    case 'n':
    case 'T':
    case 'p':
        make_instant(parser, event, true);
        break;
    case 's':
        tw_json_make_flow(parser, event, TW_FLOW_START);
        break;
    case 't':
    case 'f':
        tw_json_make_flow(parser, event, phase == 't' ? TW_FLOW_STEP : TW_FLOW_END);
        break;
    default:
        /* Counters come later. Objects, dumps, clocks and contexts have no view. */
        if (!phase || !strchr("CNODVvc()=", phase))
            tw_json_warn(parser, TW_WARN_UNKNOWN_PHASE);
    }
}

/* A record with no time takes that of the one before it, or else of the first that has one. */
static inline bool follow_time(struct tw_json_parser *parser)
{
    if (!parser->record.ts.type || !tw_read_micros(parser->record.ts.text, &parser->start)) {
        tw_json_warn(parser, TW_WARN_MISSING_TIME);
        return false;
    }
    int64_t ts_ns = tw_whole_ns(parser->start);

    for (size_t i = 0; TW_UNLIKELY(!parser->has_time) && i < parser->batch->events.count; i++)
        parser->batch->events.items[i].ts_ns = ts_ns;
    parser->has_time = true;
    parser->ts_ns = ts_ns;
    return true;
}

static inline void add_event(struct tw_json_parser *parser, char phase)
{
    const struct tw_record *record = &parser->record;
    bool is_timed = follow_time(parser);
    bool is_end = phase == 'E' || phase == 'e' || phase == 'F';
    tw_name name = tw_token_is_set(&record->name) ? tw_json_intern(parser, &record->name) : 0;
    struct tw_event *event =
        tw_batch_add(parser->batch, parser->ts_ns,
                     name ? name : tw_batch_constant(parser->batch, is_end ? "exit" : "unknown"));

    set_thread(parser, event);
    follow_category(parser);
    event->slot.name[0] = is_end ? name : event->name; /* The `name` of every kind. */
    if (is_timed)
        give_meaning(parser, event, phase);
    tw_json_add_fields(parser, event);
    const int64_t unnamed_gpu = parser->category.may_be_gpu ? gpu_to_name(parser, event) : -1;

    if (is_timed && phase == 'C')
        tw_json_make_counters(parser, event);
    else if (record->others.count && tw_event_is(event, TW_CALL_KINDS | TW_KIND(TW_EVENT_INSTANT)))
        tw_json_add_bound_flow(parser, tw_event_end_ns(event) - event->ts_ns);
    if (TW_UNLIKELY(unnamed_gpu >= 0))
        name_gpu(parser, unnamed_gpu);
}

void tw_json_add_record(struct tw_json_parser *parser)
{
    const struct tw_record *record = &parser->record;

    if (TW_UNLIKELY(!record->ph.type)) {
        /* Many writers close the list with "{}", to be rid of the last comma. */
        if (record->name.type || record->ts.type || record->args.count || record->others.count)
            tw_json_warn(parser, TW_WARN_MISSING_PHASE);
    } else if (tw_token_is(&record->ph, TW_STR("M"))) {
        add_metadata(parser);
    } else {
        add_event(parser, *(record->ph.text.size == 1 ? record->ph.text.data : ""));
    }
}
