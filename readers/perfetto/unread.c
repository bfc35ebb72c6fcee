#include "readers/perfetto/unread.h"

#include <inttypes.h>

enum { CHROME_EVENTS = 5, CHROME_METADATA = 2, CHROME_STRINGS = 3 };

static const struct {
    const char *name;
    bool is_bookkeeping;
} kinds[TW_PACKET_KINDS] = {
    [0] = { "extensions" },
    [4] = { "inode_file_map", true },
    [5] = { "chrome_events" },
    [7] = { "sys_stats" },
    [46] = { "trigger", true },
    [47] = { "packages_list", true },
    [48] = { "chrome_benchmark_metadata", true },
    [49] = { "perfetto_metatrace" },
    [51] = { "chrome_metadata", true },
    [53] = { "gpu_render_stage_event" },
    [56] = { "heap_graph" },
    [57] = { "graphics_frame_event" },
    [62] = { "vulkan_memory_event" },
    [63] = { "gpu_log" },
    [64] = { "deobfuscation_mapping" },
    [65] = { "vulkan_api_event" },
    [66] = { "perf_sample" },
    [67] = { "cpu_info", true },
    [68] = { "smaps_packet" },
    [70] = { "initial_display_state", true },
    [73] = { "memory_tracker_snapshot" },
    [74] = { "streaming_allocation" },
    [75] = { "streaming_free" },
    [76] = { "frame_timeline_event" },
    [77] = { "android_energy_estimation_breakdown" },
    [78] = { "ui_state", true },
    [82] = { "translation_table", true },
    [83] = { "android_game_intervention_list", true },
    [84] = { "statsd_atom" },
    [86] = { "android_system_property", true },
    [90] = { "track_event_range_of_interest", true },
    [91] = { "entity_state_residency" },
    [95] = { "etw_events" },
    [99] = { "v8_js_code" },
    [100] = { "v8_internal_code" },
    [101] = { "v8_wasm_code" },
    [102] = { "v8_reg_exp_code" },
    [103] = { "v8_code_move" },
    [109] = { "chrome_trigger", true },
    [110] = { "pixel_modem_events" },
    [111] = { "pixel_modem_token_database", true },
    [113] = { "clone_snapshot_trigger", true },
    [115] = { "kernel_wakelock_data" },
    [119] = { "cpu_per_uid_data" },
    [123] = { "user_list", true },
    [125] = { "protovms", true },
    [126] = { "trace_attributes", true },
    [127] = { "android_aflags", true },
    [128] = { "gpu_info", true },
    [130] = { "interrupt_info", true },
    [131] = { "art_process_metadata", true },
    [132] = { "journald_event" },
    [134] = { "concurrent_session_event", true },
};

/* Chrome still puts its metadata in the packet that once held all its events. */
static bool has_data(const struct tw_envelope *packet)
{
    bool malformed = false;

    if (packet->kind != CHROME_EVENTS)
        return !kinds[packet->kind].is_bookkeeping;
    for (struct tw_wire field = tw_wire_of(packet->data, &malformed); tw_wire_next(&field);) {
        if (field.number != CHROME_METADATA && field.number != CHROME_STRINGS)
            return true;
    }
    return false;
}

void tw_unread_count(struct tw_unread *unread, const struct tw_envelope *packet, uint64_t offset)
{
    unread->packets[packet->kind]++;
    if (!has_data(packet))
        return;
    unread->with_data[packet->kind]++;
    if (!unread->first_offset)
        unread->first_offset = offset + 1;
}

/* Appends "2 of heap_graph, 1 of field 200", and returns the sum. */
static uint64_t list(const uint64_t counts[TW_PACKET_KINDS], struct tw_buffer *out)
{
    uint64_t sum = 0;

    for (size_t kind = 0; kind < TW_PACKET_KINDS; kind++) {
        if (!counts[kind])
            continue;
        tw_buffer_printf(out, "%s%" PRIu64 " of ", sum ? ", " : "", counts[kind]);
        if (kinds[kind].name)
            tw_buffer_add_str(out, tw_str_of(kinds[kind].name));
        else
            tw_buffer_printf(out, "field %zu", kind);
        sum += counts[kind];
    }
    return sum;
}

void tw_unread_note(const struct tw_unread *unread, bool has_events, struct tw_notes *notes)
{
    struct tw_buffer text = { 0 };

    if (list(unread->packets, &text))
        tw_notes_set(notes, TW_STR("unread_packets"), tw_buffer_str(&text));
    text.size = 0;
    uint64_t count =
        list(has_events || unread->first_offset ? unread->with_data : unread->packets, &text);

    tw_buffer_add_byte(&text, '\0');
    if (count && !text.failed)
        tw_notes_warn_with(notes, TW_WARN_UNREAD_PACKETS, count,
                           TW_BYTE(TW_MAX(unread->first_offset, 1) - 1), "%s",
                           tw_buffer_str(&text).data);
    notes->failed |= text.failed;
    tw_buffer_free(&text);
}
