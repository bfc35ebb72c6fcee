#include "readers/perfetto/decoder.h"

enum { THREAD_PID = 1, MAX_SNAPSHOT_BYTES = 1 << 24 };

static void visit(struct tw_perfetto *in, const struct tw_envelope *packet)
{
    struct tw_survey *survey = &in->survey;
    struct tw_message message;
    bool malformed = false;

    if (packet->snapshot.data && survey->snapshots.size < MAX_SNAPSHOT_BYTES)
        tw_buffer_add_sized(&survey->snapshots, packet->snapshot);
    if (packet->kind == TW_PACKET_FTRACE || packet->kind == TW_PACKET_TRACK_EVENT)
        return;
    tw_message_read(&message, packet->data.data ? packet->data : TW_STR(""), &malformed);
    if (packet->kind == TW_PACKET_TRACK)
        tw_survey_track(in, packet->trusted_pid, &message);
    else if (packet->kind == TW_PACKET_THREAD)
        tw_survey_described_pid(in, packet->trusted_pid, (int32_t)tw_uint(&message, THREAD_PID));
    else if (packet->kind == TW_PACKET_PROCESS_TREE)
        tw_survey_process_tree(in, &message);
    else if (packet->kind == TW_PACKET_HEAP_PROFILE)
        tw_survey_heap_profile(in, packet->sequence, &message);
    else if (packet->kind == TW_PACKET_SYMBOLS)
        tw_survey_symbols(in, &message);
    else if (packet->kind == TW_PACKET_EXTENSIONS)
        tw_learn_extensions(in, &message);
    else if (packet->kind == TW_PACKET_CLOCK_SYNC)
        tw_survey_clock_sync(in, &message);
    else if (packet->kind == TW_PACKET_TRACE_STATS)
        survey->lacks_start |= tw_lost_chunks_of(&message).overwritten > 0;
}

void tw_survey(struct tw_perfetto *in)
{
    struct tw_buffer *snapshots = &in->survey.snapshots;

    if (in->survey.is_done)
        return;
    in->survey.is_done = true;
    in->tracks.version++; /* It may tell whose they are. */
    tw_look_ahead(in, visit);
    if (snapshots->failed || !tw_clocks_add_all(&in->clocks, tw_buffer_str(snapshots)))
        tw_fail_memory(&in->err);
    tw_buffer_free(snapshots);
}
