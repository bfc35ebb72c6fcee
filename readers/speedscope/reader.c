#include "readers/speedscope/reader.h"

#include "readers/common/profile/file.h"
#include "readers/common/profile/json.h"

enum { TYPE, NAME, UNIT, START, END, SAMPLES, WEIGHTS, EVENTS, MEMBER_COUNT };
static const char *const keys[] = { "type",    "name",    "unit",   "startValue", "endValue",
                                    "samples", "weights", "events", NULL };

struct parser {
    struct tw_profile *profile;
    TW_ARRAY(tw_name) frames;
    /* Of the present one of the file's profiles: */
    struct tw_token of[MEMBER_COUNT];
    uint32_t thread, series;
    enum tw_unit unit;
    int64_t scale;
};

static bool fits(struct tw_token root, bool is_cut)
{
    struct tw_token profiles = tw_member_of(root, "profiles");
    struct tw_token frame = tw_element_of(tw_member_of(tw_member_of(root, "shared"), "frames"), 0);
    struct tw_token of[MEMBER_COUNT];

    tw_pick_members(tw_element_of(profiles, 0), keys, of);
    return tw_token_holds(tw_member_of(root, "$schema"), "speedscope.app") ||
           (tw_member_of(frame, "name").type && (profiles.type || is_cut)) ||
           (is_cut && (tw_token_is(&of[TYPE], TW_STR("sampled")) ||
                       tw_token_is(&of[TYPE], TW_STR("evented")) ||
                       (of[END].type && (of[SAMPLES].type || of[EVENTS].type))));
}

static bool probe_speedscope(const struct tw_probe *probe)
{
    return tw_profile_json_probe(probe, fits);
}

static void read_frames(struct parser *parser, struct tw_token list)
{
    struct tw_profile *profile = parser->profile;

    for (struct tw_items frames = tw_elements_of(list);
         tw_items_next(&frames) && tw_profile_check_rows(profile, parser->frames.count);) {
        tw_name name =
            tw_profile_json_name(profile, tw_member_of(frames.value, "name"), "(anonymous)");

        tw_profile_check_memory(profile, tw_array_push(&parser->frames, name));
    }
}

static tw_name frame_at(struct parser *parser, struct tw_token index)
{
    int64_t at;

    return tw_token_to_int(index, &at) && (uint64_t)at < parser->frames.count
               ? parser->frames.items[at]
               : tw_profile_missing_name(parser->profile);
}

/* Where the weights are times, the format lays the samples end to end from its start. */
static void read_sampled(struct parser *parser)
{
    struct tw_profile *profile = parser->profile;
    struct tw_items samples = tw_elements_of(parser->of[SAMPLES]);
    struct tw_items weights = tw_elements_of(parser->of[WEIGHTS]);
    struct tw_profile_sample sample = { .series = parser->series };
    struct tw_amount weight;

    if (parser->unit == TW_UNIT_NS)
        tw_scaled_read(parser->of[START].text, parser->scale, &sample.ts_ns);
    while (tw_profile_goes_on(profile) && tw_items_next(&samples)) {
        tw_items_next(&weights);
        if (!tw_amount_read(weights.value.text, parser->scale, &weight)) {
            tw_profile_warn(profile, TW_WARN_BAD_WEIGHT);
            continue;
        }
        sample.stack = TW_NO_STACK;
        for (struct tw_items frames = tw_elements_of(samples.value); tw_items_next(&frames);)
            sample.stack = tw_profile_push(profile, sample.stack, frame_at(parser, frames.value));
        sample.weight = weight.whole;
        sample.millionths = weight.millionths;
        tw_profile_add(profile, sample);
        if (parser->unit == TW_UNIT_NS && weight.whole > 0)
            sample.ts_ns = tw_time_clamp(sample.ts_ns + weight.whole);
    }
    tw_profile_add(profile, (struct tw_profile_sample){ sample.ts_ns, .series = parser->series });
    tw_profile_check_items(profile, &samples);
}

static struct tw_amount difference(struct tw_amount a, struct tw_amount b)
{
    enum { MILLION = 1000000 };
    int32_t millionths = a.millionths - b.millionths + 2 * MILLION;

    return (struct tw_amount){ a.whole - b.whole + millionths / MILLION - 2, millionths % MILLION };
}

/* In a unit of time, its frames are calls. In any other, what lies between two events weighs on
 * the stack that is open. */
static void read_evented(struct parser *parser)
{
    enum { KIND, AT, FRAME, COUNT };
    static const char *const event_keys[] = { "type", "at", "frame", NULL };
    struct tw_profile *profile = parser->profile;
    struct tw_items events = tw_elements_of(parser->of[EVENTS]);
    struct tw_amount before = { 0 };
    tw_stack_id stack = TW_NO_STACK;

    while (tw_profile_goes_on(profile) && tw_items_next(&events)) {
        struct tw_token of[COUNT];
        struct tw_amount at;

        tw_pick_members(events.value, event_keys, of);
        bool opens = tw_token_is(&of[KIND], TW_STR("O"));

        if ((!opens && !tw_token_is(&of[KIND], TW_STR("C"))) ||
            !tw_amount_read(of[AT].text, parser->scale, &at)) {
            tw_profile_warn(profile, TW_WARN_BAD_WEIGHT);
            continue;
        }
        tw_name name = frame_at(parser, of[FRAME]);
        struct tw_amount weight = difference(at, before);

        if (parser->unit == TW_UNIT_NS) {
            tw_profile_add_mark(profile, (struct tw_profile_mark){ at.whole,
                                                                   { 0 },
                                                                   parser->thread,
                                                                   name,
                                                                   opens ? TW_EVENT_CALL_BEGIN
                                                                         : TW_EVENT_CALL_END });
            continue;
        }
        if (stack)
            tw_profile_add(profile, (struct tw_profile_sample){ 0, weight.whole, weight.millionths,
                                                                parser->series, stack });
        before = at;
        if (opens)
            stack = tw_profile_push(profile, stack, name);
        else if (stack && profile->frames.items[stack].name == name)
            stack = profile->frames.items[stack].caller;
        else
            tw_profile_warn(profile, TW_WARN_UNMATCHED_END);
    }
    tw_profile_check_items(profile, &events);
}

/* Each is a thread, numbered from 1. */
static void read_profile(struct parser *parser, struct tw_token object, int64_t number,
                         tw_name file_name)
{
    static const char *const measures[] = {
        [TW_UNIT_NS] = "time", [TW_UNIT_COUNT] = "samples", [TW_UNIT_BYTES] = "bytes"
    };
    struct tw_profile *profile = parser->profile;

    tw_pick_members(object, keys, parser->of);
    parser->scale = tw_unit_scale(parser->of[UNIT].text, &parser->unit);
    parser->thread = tw_profile_thread(
        profile, (struct tw_profile_thread){ 1, number, 0,
                                             tw_profile_json_name(profile, parser->of[NAME], ""),
                                             file_name });
    parser->series = tw_profile_series(
        profile, parser->thread,
        tw_profile_measure(profile, tw_str_of(measures[parser->unit]), parser->unit, number),
        TW_SERIES_COUNTED | (parser->unit == TW_UNIT_NS ? TW_SERIES_CHARTED : 0));
    if (parser->of[EVENTS].type)
        read_evented(parser);
    else if (parser->of[SAMPLES].type)
        read_sampled(parser);
    else
        tw_notes_warn_with(&profile->notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(0),
                           "a profile is neither sampled nor evented");
}

static void parse_speedscope(struct tw_profile *profile, struct tw_str bytes)
{
    enum { SHARED, PROFILES, FILE_NAME, COUNT };
    struct parser parser = { profile };
    struct tw_token of[COUNT];

    tw_pick_members(tw_profile_json_root(profile, bytes),
                    (const char *const[]){ "shared", "profiles", "name", NULL }, of);
    read_frames(&parser, tw_member_of(of[SHARED], "frames"));
    struct tw_items profiles = tw_elements_of(of[PROFILES]);
    tw_name name = tw_profile_json_name(profile, of[FILE_NAME], "profile");

    for (int64_t number = 1; tw_profile_goes_on(profile) && tw_items_next(&profiles); number++)
        read_profile(&parser, profiles.value, number, name);
    tw_profile_check_items(profile, &profiles);
    free(parser.frames.items);
}

static void *open_speedscope(const struct tw_source *source, struct tw_error *err)
{
    return tw_profile_file_open(source, parse_speedscope, err);
}

const struct tw_reader_class tw_speedscope_reader = {
    .id = "speedscope",
    .name = "a speedscope profile",
    .probe = probe_speedscope,
    .open = open_speedscope,
    TW_PROFILE_FILE_READER,
};
