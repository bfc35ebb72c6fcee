#include "readers/gecko/reader.h"

#include <inttypes.h>

#include "readers/common/profile/file.h"
#include "readers/gecko/thread.h"

enum { OLDEST_RAW = 3, NEWEST_RAW = 36, NEWEST_PROCESSED = 70, MAX_NESTED_PROCESSES = 8 };

enum { META, THREADS, PROCESSES, SHARED, LIBS, COUNTERS, WRAPPED, MEMBER_COUNT };
static const char *const keys[] = { "meta", "threads",  "processes", "shared",
                                    "libs", "counters", "profile",   NULL };

static bool has_tables(struct tw_token token)
{
    return tw_token_holds(token, "\"stackTable\"") || tw_token_holds(token, "\"frameTable\"") ||
           tw_token_holds(token, "\"stringArray\"") || tw_token_holds(token, "\"stringTable\"");
}

static bool is_profile(const struct tw_token *of, bool is_cut)
{
    bool has_meta =
        tw_member_of(of[META], "interval").type && tw_member_of(of[META], "version").type;

    if (tw_member_of(of[META], "preprocessedProfileVersion").type ||
        (has_meta && tw_member_of(of[META], "stackwalk").type))
        return true;
    if (has_tables(of[THREADS]) || has_tables(of[PROCESSES]) || has_tables(of[SHARED]))
        return true;
    return is_cut && (has_meta || tw_token_holds(of[LIBS], "\"breakpadId\""));
}

static bool fits(struct tw_token root, bool is_cut)
{
    struct tw_token of[MEMBER_COUNT];

    tw_pick_members(root, keys, of);
    if (of[WRAPPED].type == TW_TOKEN_NESTED)
        tw_pick_members(of[WRAPPED], keys, of);
    /* An old DevTools recording has its profile after its markers and allocations. */
    return is_profile(of, is_cut) ||
           (is_cut && tw_member_of(root, "label").type && tw_member_of(root, "duration").type &&
            tw_member_of(root, "markers").type);
}

static bool probe_gecko(const struct tw_probe *probe)
{
    return tw_profile_json_probe(probe, fits);
}

static void check_version(struct tw_profile *profile, struct tw_token meta)
{
    int64_t version;

    if (tw_token_to_int(tw_member_of(meta, "preprocessedProfileVersion"), &version)) {
        if (version > NEWEST_PROCESSED)
            tw_profile_fail(profile, TW_ERR_UNSUPPORTED,
                            "it is a processed Firefox profile of version %" PRId64
                            ", and the newest that is read is %d",
                            version, NEWEST_PROCESSED);
    } else if (tw_token_to_int(tw_member_of(meta, "version"), &version) &&
               (version < OLDEST_RAW || version > NEWEST_RAW)) {
        tw_profile_fail(profile, TW_ERR_UNSUPPORTED,
                        "it is a raw Firefox profile of version %" PRId64
                        ", and only %d to %d are read",
                        version, OLDEST_RAW, NEWEST_RAW);
    }
}

/* `recording` is the old DevTools recording around it, if there is one. */
static void read_process(struct tw_profile *profile, struct tw_token object,
                         struct tw_token recording, int depth)
{
    struct tw_gecko_process process = { profile, { .stacks = { profile } } };
    struct tw_token of[MEMBER_COUNT];
    uint32_t thread = UINT32_MAX;

    tw_pick_members(object, keys, of);
    check_version(profile, of[META]);
    tw_scaled_read(tw_member_of(of[META], "startTime").text, TW_NS_PER_MS, &process.start_ns);
    tw_scaled_read(tw_member_of(of[META], "interval").text, TW_NS_PER_MS, &process.interval_ns);
    process.cpu_unit = tw_member_of(tw_member_of(of[META], "sampleUnits"), "threadCPUDelta");
    process.product = tw_profile_json_name(profile, tw_member_of(of[META], "product"), "");
    tw_gecko_tables_read(&process.shared, of[SHARED], &process.shared);
    struct tw_items threads = tw_elements_of(of[THREADS]);

    while (tw_profile_goes_on(profile) && tw_items_next(&threads)) {
        uint32_t number = tw_gecko_read_thread(&process, threads.value);

        thread = TW_MIN(thread, number);
    }
    tw_profile_check_items(profile, &threads);
    tw_gecko_tables_free(&process.shared);
    if (thread == UINT32_MAX)
        thread = tw_profile_sole_thread(profile);
    tw_gecko_read_recorded_allocations(&process, thread, tw_member_of(recording, "allocations"));
    if (tw_element_of(tw_member_of(recording, "markers"), 0).type)
        tw_notes_warn_with(&profile->notes, TW_WARN_UNREAD_SECTION, 1, TW_BYTE(0),
                           "the markers that the recording has outside its profile");
    for (struct tw_items counters = tw_elements_of(of[COUNTERS]);
         tw_profile_goes_on(profile) && tw_items_next(&counters);)
        tw_gecko_read_counter(&process, thread, counters.value);
    for (struct tw_items children = tw_elements_of(of[PROCESSES]);
         tw_profile_goes_on(profile) && tw_items_next(&children);) {
        if (depth == MAX_NESTED_PROCESSES)
            tw_profile_fail(profile, TW_ERR_LIMIT, "its processes nest over %d deep", depth);
        else
            read_process(profile, children.value, TW_NO_TOKEN, depth + 1);
    }
}

static void parse_gecko(struct tw_profile *profile, struct tw_str bytes)
{
    struct tw_token root = tw_profile_json_root(profile, bytes);
    struct tw_token wrapped = tw_member_of(root, "profile");

    if (wrapped.type == TW_TOKEN_NESTED)
        read_process(profile, wrapped, root, 0);
    else
        read_process(profile, root, TW_NO_TOKEN, 0);
}

static void *open_gecko(const struct tw_source *source, struct tw_error *err)
{
    return tw_profile_file_open(source, parse_gecko, err);
}

const struct tw_reader_class tw_gecko_reader = {
    .id = "gecko",
    .name = "a Firefox profile",
    .probe = probe_gecko,
    .open = open_gecko,
    TW_PROFILE_FILE_READER,
};
