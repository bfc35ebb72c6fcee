#include "readers/json/profiles.h"

#include "readers/json/document.h"
#include "readers/json/record.h"
#include "readers/v8/cpu_profile.h"

enum { NS_PER_US = 1000, NS_PER_S = 1000000000 };

/* In the order of their use, at one time. */
enum part_kind { START, CHUNK, WHOLE, STACK_FRAMES, SAMPLES };

/* An event's `data`, or a member of a document. */
struct part {
    enum part_kind kind;
    struct tw_profile_thread thread;
    tw_name id;
    int64_t ts_ns, shift_ns;
    size_t at, size; /* In `texts`. */
};

typedef TW_ARRAY(struct part) part_list;

struct tw_json_profiles {
    struct tw_profile profile;
    struct tw_record record;
    struct tw_buffer texts; /* Each is padded for a scanner. */
    part_list events, members;
    struct tw_map pids; /* By tid: the thread's number in the profile, plus one. */
    bool has_pids, is_assembled;
};

struct tw_json_profiles *tw_json_profiles_create(const struct tw_source *source,
                                                 struct tw_error *err)
{
    struct tw_json_profiles *profiles = tw_alloc(1, sizeof *profiles, err);

    if (profiles)
        tw_profile_init(&profiles->profile, source);
    return profiles;
}

void tw_json_profiles_destroy(struct tw_json_profiles *profiles)
{
    if (!profiles)
        return;
    tw_profile_free(&profiles->profile);
    tw_record_free(&profiles->record);
    tw_buffer_free(&profiles->texts);
    free(profiles->events.items);
    free(profiles->members.items);
    tw_map_free(&profiles->pids);
    free(profiles);
}

/* Setting aside. */

static void keep(struct tw_json_profiles *profiles, part_list *list, struct part part,
                 struct tw_str text)
{
    static const char padding[TW_SCANNER_PADDING_BYTES];
    struct tw_profile *profile = &profiles->profile;

    part.at = profiles->texts.size;
    part.size = text.size;
    if (part.at + part.size >= TW_MAX_PROFILE_BYTES) {
        tw_profile_fail(profile, TW_ERR_LIMIT, "the profiles in it are over 512 MiB");
        return;
    }
    tw_buffer_add_str(&profiles->texts, text);
    tw_buffer_add(&profiles->texts, padding, sizeof padding);
    profile->source_bytes += text.size;
    if (tw_profile_check_rows(profile, list->count))
        tw_profile_check_memory(profile, !profiles->texts.failed && tw_array_push(list, part));
}

static struct tw_token text_of(const struct tw_json_profiles *profiles, const struct part *part)
{
    return (struct tw_token){ { (const char *)profiles->texts.data + part->at, part->size },
                              TW_TOKEN_NESTED };
}

/* Every chunk of every trace comes through here, so it only looks for the end of such a name. */
static bool may_hold_profile(struct tw_str padded)
{
    for (const char *at = padded.data; at < tw_str_end(padded); at += TW_VECTOR_BYTES) {
        unsigned found =
            tw_bytes16_bits((tw_bytes16_at(at) == 'P') & (tw_bytes16_at(at + 3) == 'f'));

        for (; TW_UNLIKELY(found); found &= found - 1) {
            struct tw_str name = tw_str_between(at + __builtin_ctz(found), tw_str_end(padded));

            if (tw_str_starts(name, TW_STR("Profile\"")) ||
                tw_str_starts(name, TW_STR("ProfileChunk\"")))
                return true;
        }
    }
    return false;
}

/* Scans the next whole event into the record. Damage is for the parser of events to report. */
static bool next_record(struct tw_record *record, struct tw_scanner *scanner)
{
    for (;;) {
        while (tw_scan_next(scanner) == ',')
            scanner->at++;
        if (scanner->at >= scanner->end)
            return false;
        const char *start = scanner->at;

        if (tw_record_scan(record, scanner))
            return true;
        start = tw_record_guess_start(tw_str_between(TW_MAX(start + 1, scanner->at), scanner->end));
        scanner->at = start ? start : scanner->end;
    }
}

static void keep_event(struct tw_json_profiles *profiles, int64_t shift_ns)
{
    const struct tw_record *record = &profiles->record;
    const struct tw_token *data = tw_members_find(&record->args, TW_STR("data"));
    struct part part = { .shift_ns = shift_ns };

    if (tw_token_is(&record->name, TW_STR("CpuProfile")))
        part.kind = WHOLE;
    else if (tw_token_is(&record->name, TW_STR("ProfileChunk")))
        part.kind = CHUNK;
    else if (!tw_token_is(&record->name, TW_STR("Profile")) ||
             !tw_token_is(&record->ph, TW_STR("P")))
        return;
    part.thread = tw_profile_json_thread(&profiles->profile, record->pid, record->tid);
    part.id = tw_profile_json_name(&profiles->profile,
                                   *tw_members_find(&record->others, TW_STR("id")), "");
    tw_scaled_read(record->ts.text, NS_PER_US, &part.ts_ns);
    part.ts_ns = tw_time_clamp(tw_add_saturating(part.ts_ns, shift_ns));
    keep(profiles, &profiles->events, part, data->text);
}

static bool holds_events(const struct tw_chunk *chunk)
{
    return chunk->form == TW_FORM_EVENTS || chunk->form == TW_FORM_LAST_EVENTS;
}

bool tw_json_profiles_take(struct tw_json_profiles *profiles, const struct tw_chunk *chunk,
                           struct tw_error *err)
{
    struct tw_str text = tw_buffer_str(&chunk->bytes);

    if (chunk->form == TW_FORM_STACK_FRAMES || chunk->form == TW_FORM_SAMPLES) {
        keep(profiles, &profiles->members,
             (struct part){ chunk->form == TW_FORM_SAMPLES ? SAMPLES : STACK_FRAMES,
                            .shift_ns = chunk->shift_ns },
             text);
    } else if (holds_events(chunk) && may_hold_profile(text)) {
        for (struct tw_scanner scanner = tw_scanner_of(text);
             next_record(&profiles->record, &scanner);)
            keep_event(profiles, chunk->shift_ns);
    }
    if (tw_profile_goes_on(&profiles->profile))
        return true;
    *err = profiles->profile.failure;
    return false;
}

/* V8's events. */

static int by_profile_and_time(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;

    if (a->thread.pid != b->thread.pid)
        return TW_COMPARE(a->thread.pid, b->thread.pid);
    if (a->id != b->id)
        return TW_COMPARE(a->id, b->id);
    if (a->ts_ns != b->ts_ns)
        return TW_COMPARE(a->ts_ns, b->ts_ns);
    return a->kind != b->kind ? TW_COMPARE(a->kind, b->kind) : TW_COMPARE(a->at, b->at);
}

/* On some systems V8's own start time is on another clock than the event that tells it. */
static int64_t start_of(const struct part *part, struct tw_token data)
{
    int64_t start_ns;

    if (!tw_scaled_read(tw_member_of(data, "startTime").text, NS_PER_US, &start_ns))
        return part->ts_ns;
    start_ns = tw_time_clamp(tw_add_saturating(start_ns, part->shift_ns));
    return llabs(start_ns - part->ts_ns) < NS_PER_S ? start_ns : part->ts_ns;
}

/* The sampled thread is that of the first part, since chunks may come from any. Returns the part
 * after the profile's last. */
static const struct part *add_v8_profile(struct tw_json_profiles *profiles,
                                         const struct part *first, const struct part *end)
{
    struct tw_profile *profile = &profiles->profile;
    struct tw_v8_profile v8 = { { profile },
                                start_of(first, text_of(profiles, first)),
                                first->shift_ns };
    const struct part *part = first;

    do {
        struct tw_token data = text_of(profiles, part++);

        tw_v8_add(&v8, tw_member_of(data, "cpuProfile"), tw_member_of(data, "timeDeltas"));
    } while (first->kind != WHOLE && part < end && part->kind == CHUNK && part->id == first->id &&
             part->thread.pid == first->thread.pid);
    if (first->kind == CHUNK && v8.samples.count)
        tw_notes_warn_with(&profile->notes, TW_WARN_INVENTED_TIMES, 1, TW_TIME(first->ts_ns),
                           "a V8 profile lacks its Profile event, and begins at its first chunk");
    tw_v8_finish(&v8, tw_profile_thread(profile, first->thread), 0);
    return part;
}

/* `stackFrames` and `samples`. */

/* Goes through the file once more, for the process of each thread that has events. */
static void find_pids(struct tw_json_profiles *profiles)
{
    struct tw_profile *profile = &profiles->profile;
    struct tw_source source = *profile->source;
    struct tw_chunk chunk = { 0 };
    struct tw_batch batch = { 0 };

    source.read_permille = NULL;
    profiles->has_pids = true;
    struct tw_document *document = tw_document_open(&source, &profile->failure);

    while (tw_profile_goes_on(profile) &&
           tw_document_read(document, &chunk, &batch, &profile->failure) == TW_STEP_ITEM) {
        for (struct tw_scanner scanner = tw_scanner_of(tw_buffer_str(&chunk.bytes));
             holds_events(&chunk) && next_record(&profiles->record, &scanner);) {
            struct tw_profile_thread thread =
                tw_profile_json_thread(profile, profiles->record.pid, profiles->record.tid);

            /* Events that a process writes about other threads have the pid 0. */
            if (thread.pid && !tw_map_get(&profiles->pids, (uint64_t)thread.tid, 0))
                tw_profile_check_memory(profile,
                                        tw_map_put(&profiles->pids, (uint64_t)thread.tid, 0,
                                                   tw_profile_thread(profile, thread) + 1));
        }
        tw_buffer_clear(&chunk.bytes);
        tw_batch_clear(&batch);
    }
    tw_document_close(document);
    tw_buffer_free(&chunk.bytes);
    tw_batch_free(&batch);
}

static uint32_t thread_of(struct tw_json_profiles *profiles, struct tw_token pid,
                          struct tw_token tid, struct tw_token comm)
{
    struct tw_profile_thread thread = tw_profile_json_thread(&profiles->profile, pid, tid);

    if (!pid.type && !profiles->has_pids)
        find_pids(profiles);
    uint32_t known = pid.type ? 0 : tw_map_get(&profiles->pids, (uint64_t)thread.tid, 0);

    thread.name = tw_profile_json_name(&profiles->profile, comm, "");
    return known ? known - 1 : tw_profile_thread(&profiles->profile, thread);
}

/* An id may be a number or any text. Texts are given the negative ids. */
static int64_t frame_id(struct tw_profile *profile, struct tw_token id)
{
    int64_t number;

    return tw_token_is_id(id, &number) && number >= 0
               ? number
               : -1 - (int64_t)tw_profile_json_name(profile, id, "");
}

static void add_frames(struct tw_stack_table *table, struct tw_token object)
{
    enum { NAME, PARENT, COUNT };
    struct tw_items frames = tw_members_of(object);
    struct tw_token of[COUNT];

    while (tw_profile_goes_on(table->profile) && tw_items_next(&frames)) {
        int64_t id = frame_id(table->profile, frames.key);

        tw_pick_members(frames.value, (const char *const[]){ "name", "parent", NULL }, of);
        tw_stack_table_name(table, id,
                            tw_profile_json_name(table->profile, of[NAME], "(anonymous)"));
        if (tw_token_is_set(&of[PARENT]))
            tw_stack_table_link(table, id, frame_id(table->profile, of[PARENT]));
    }
}

static void add_samples(struct tw_json_profiles *profiles, const struct part *part,
                        struct tw_stack_table *table)
{
    enum { FRAME, TS, PID, TID, COMM, NAME, WEIGHT, COUNT };
    static const char *const keys[] = { "sf", "ts", "pid", "tid", "comm", "name", "weight", NULL };
    struct tw_profile *profile = &profiles->profile;
    struct tw_items samples = tw_elements_of(text_of(profiles, part));
    struct tw_token of[COUNT];
    uint32_t charted = UINT32_MAX;

    while (tw_profile_goes_on(profile) && tw_items_next(&samples)) {
        struct tw_amount weight = { 1, 0 };
        int64_t ts_ns;

        tw_pick_members(samples.value, keys, of);
        if (!tw_token_is_set(&of[FRAME]) || !tw_scaled_read(of[TS].text, NS_PER_US, &ts_ns) ||
            (tw_token_is_set(&of[WEIGHT]) && !tw_amount_read(of[WEIGHT].text, 1, &weight))) {
            tw_notes_warn_with(&profile->notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(0),
                               "\"samples\" with no usable \"sf\", \"ts\" or \"weight\"");
            continue;
        }
        uint32_t measure = tw_profile_measure(
            profile, of[NAME].text.size ? of[NAME].text : TW_STR("samples"), TW_UNIT_COUNT, 0);

        charted = TW_MIN(charted, measure);
        uint32_t series = tw_profile_series(
            profile, thread_of(profiles, of[PID], of[TID], of[COMM]), measure,
            TW_SERIES_COUNTED | (measure == charted ? TW_SERIES_CHARTED | TW_SERIES_HAS_GAPS : 0));

        tw_profile_add(profile, (struct tw_profile_sample){
                                    tw_time_clamp(tw_add_saturating(ts_ns, part->shift_ns)),
                                    weight.whole, weight.millionths, series,
                                    tw_stack_table_resolve(table, frame_id(profile, of[FRAME])) });
    }
    tw_profile_check_items(profile, &samples);
}

/* A document's two members come in either order. Returns how many parts it has used. */
static size_t add_members(struct tw_json_profiles *profiles, const struct part *first, size_t left)
{
    const struct part *other = left > 1 && first[1].kind != first->kind ? &first[1] : NULL;
    const struct part *frames = first->kind == STACK_FRAMES ? first : other;
    const struct part *samples = first->kind == SAMPLES ? first : other;
    struct tw_stack_table table = { &profiles->profile };
    struct tw_items members = tw_members_of(frames ? text_of(profiles, frames) : TW_NO_TOKEN);

    if (frames)
        add_frames(&table, text_of(profiles, frames));
    if (samples)
        add_samples(profiles, samples, &table);
    else if (tw_items_next(&members))
        tw_notes_warn_with(&profiles->profile.notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(0),
                           "\"stackFrames\" serve only \"samples\", and there are none");
    tw_stack_table_free(&table);
    return other ? 2 : 1;
}

static void assemble(struct tw_json_profiles *profiles)
{
    const struct part *events = profiles->events.items;
    size_t count = profiles->events.count;

    tw_array_sort(&profiles->events, by_profile_and_time);
    for (size_t i = 0; i < count && tw_profile_goes_on(&profiles->profile);)
        i = (size_t)(add_v8_profile(profiles, &events[i], events + count) - events);
    for (size_t i = 0; i < profiles->members.count && tw_profile_goes_on(&profiles->profile);)
        i += add_members(profiles, &profiles->members.items[i], profiles->members.count - i);
    tw_buffer_free(&profiles->texts);
    profiles->is_assembled = true;
}

enum tw_step tw_json_profiles_read(struct tw_json_profiles *profiles, struct tw_batch *batch,
                                   struct tw_error *err)
{
    if (!profiles->events.count && !profiles->members.count)
        return TW_STEP_END;
    if (!profiles->is_assembled)
        assemble(profiles);
    return tw_profile_read(&profiles->profile, batch, err);
}
