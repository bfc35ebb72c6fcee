#include "readers/v8/reader.h"

#include "readers/common/profile/file.h"
#include "readers/v8/cpu_profile.h"

/* The DevTools protocol answers with the profile in a member. */
static struct tw_token unwrap(struct tw_token root)
{
    struct tw_token inner = tw_member_of(root, "profile");

    return inner.type == TW_TOKEN_NESTED ? inner : root;
}

static bool fits(struct tw_token root, bool is_cut)
{
    enum { NODES, HEAD, SAMPLES, DELTAS, COUNT };
    static const char *const keys[] = { "nodes", "head", "samples", "timeDeltas", NULL };
    struct tw_token of[COUNT];

    tw_pick_members(unwrap(root), keys, of);
    struct tw_token first = tw_element_of(of[NODES], 0);

    if (tw_member_of(first, "callFrame").type || tw_member_of(first, "functionName").type ||
        tw_member_of(of[HEAD], "functionName").type)
        return true;
    /* The nodes may follow a long list of numbers. */
    return is_cut && !first.type &&
           (of[DELTAS].type || (tw_element_of(of[SAMPLES], 0).type == TW_TOKEN_WORD &&
                                tw_str_end(of[SAMPLES].text) == tw_str_end(root.text)));
}

static bool probe_v8(const struct tw_probe *probe)
{
    return tw_profile_json_probe(probe, fits);
}

static void parse_v8(struct tw_profile *profile, struct tw_str bytes)
{
    struct tw_token object = unwrap(tw_profile_json_root(profile, bytes));
    struct tw_v8_profile v8 = { { profile } };

    if (!tw_member_of(object, "nodes").type && !tw_member_of(object, "head").type)
        tw_profile_fail(profile, TW_ERR_UNREADABLE,
                        "it is JSON, but has neither \"traceEvents\" nor a V8 profile's \"nodes\"");
    tw_v8_add(&v8, object, TW_NO_TOKEN);
    tw_v8_finish(&v8, tw_profile_sole_thread(profile), TW_SERIES_COUNTED);
}

static void *open_v8(const struct tw_source *source, struct tw_error *err)
{
    return tw_profile_file_open(source, parse_v8, err);
}

const struct tw_reader_class tw_v8_reader = {
    .id = "cpuprofile",
    .name = "a V8 CPU profile",
    .probe = probe_v8,
    .open = open_v8,
    TW_PROFILE_FILE_READER,
};
