#include "readers/common/profile/file.h"

#include "base/text/json_scanner.h"
#include "readers/common/input/input.h"

static bool load(struct tw_profile *profile, struct tw_input *input, struct tw_buffer *bytes)
{
    size_t before;

    do {
        before = bytes->size;
        if (!tw_profile_goes_on(profile) ||
            !tw_input_read(input, TW_MIB(1), bytes, &profile->failure))
            return false;
        if (bytes->size > TW_MAX_PROFILE_BYTES)
            return tw_profile_fail(profile, TW_ERR_LIMIT, "the profile is over 512 MiB");
    } while (bytes->size > before);
    profile->source_bytes = bytes->size;
    tw_input_warn(input, &profile->notes);
    return tw_scanner_pad(bytes, &profile->failure);
}

static void refuse_if_empty(struct tw_profile *profile)
{
    const struct tw_notes *notes = &profile->notes;

    if (!profile->weighed_samples && !profile->marks.count)
        tw_profile_fail(profile, TW_ERR_UNREADABLE, "the profile holds no samples%s%s",
                        notes->warnings.count ? ": " : "",
                        notes->warnings.count ? notes->warnings.items[0].meaning : "");
}

void *tw_profile_file_open(const struct tw_source *source, tw_profile_parser *parse,
                           struct tw_error *err)
{
    struct tw_profile *profile = tw_alloc(1, sizeof *profile, err);
    struct tw_buffer bytes = { 0 };

    if (!profile)
        return NULL;
    tw_profile_init(profile, source);
    struct tw_input *input = tw_input_open(source, &profile->failure);

    if (input && load(profile, input, &bytes))
        parse(profile, tw_buffer_str(&bytes));
    tw_input_close(input);
    tw_buffer_free(&bytes);
    refuse_if_empty(profile);
    if (tw_profile_goes_on(profile))
        return profile;
    *err = profile->failure;
    tw_profile_file_close(profile);
    return NULL;
}

void tw_profile_file_close(void *reader)
{
    tw_profile_free(reader);
    free(reader);
}

enum tw_step tw_profile_file_read(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                                  struct tw_error *err)
{
    (void)chunk;
    return tw_profile_read(reader, batch, err);
}
