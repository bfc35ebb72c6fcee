#include "analyses/explain/readers.h"

enum { MOST_SKIPPED = 256 }; /* Beyond this many intervals, seeking is cheaper than reading on. */

void tw_state_readers_free(struct tw_state_readers *readers)
{
    for (size_t i = 0; i < TW_STATE_READER_SLOTS; i++)
        tw_intervals_free(&readers->slots[i].cursor);
}

static bool advance(struct tw_state_reader *reader, struct tw_error *err)
{
    reader->before = reader->next;
    enum tw_step step = tw_intervals_next(&reader->cursor, &reader->next, err);

    if (step != TW_STEP_ITEM)
        reader->next = (struct tw_interval){ .start_ns = -TW_TIME_MAX, .end_ns = INT64_MAX };
    return step != TW_STEP_FAILED;
}

bool tw_state_readers_at(struct tw_state_readers *readers, const struct tw_state *state,
                         tw_attr attr, int64_t ts_ns, struct tw_interval *interval,
                         struct tw_error *err)
{
    struct tw_state_reader *reader = &readers->slots[attr % TW_STATE_READER_SLOTS];
    bool is_open = reader->state == state && reader->attr == attr;

    for (size_t left = MOST_SKIPPED; is_open && left && reader->next.end_ns <= ts_ns; left--) {
        if (!advance(reader, err))
            return false;
    }
    if (!is_open || reader->next.end_ns <= ts_ns) {
        reader->state = state;
        reader->attr = attr;
        reader->next = (struct tw_interval){ .end_ns = INT64_MIN };
        tw_intervals_seek_cached(&reader->cursor, state, attr, ts_ns + 1);
        if (!advance(reader, err))
            return false;
    }
    *interval = reader->next;
    if (interval->start_ns > ts_ns && interval->end_ns != INT64_MAX)
        *interval = (struct tw_interval){ .start_ns = INT64_MIN, .end_ns = interval->start_ns };
    return true;
}

bool tw_state_readers_before(struct tw_state_readers *readers, const struct tw_state *state,
                             tw_attr attr, const struct tw_interval *later,
                             struct tw_interval *interval, struct tw_error *err)
{
    *interval = readers->slots[attr % TW_STATE_READER_SLOTS].before;
    return interval->end_ns == later->start_ns ||
           tw_state_at(state, attr, later->start_ns - 1, interval, err);
}
