/* Where a trace's programs and libraries were loaded, and the names that stand for addresses.
 *
 * A call by address is recorded as "0xADDRESS", which means that address in the first object that
 * the trace maps there, in whichever process and at whatever time. So it also covers calls made
 * before the tracer listed the objects, and in forked children. Where the process had another
 * object there, the name is "0xADDRESS#N", with that mapping's number; N is 0 after
 * the object was unloaded, since a tracer reports the next one only when its constructors have run.
 *
 * A profile's reader knows each frame's object itself. It records "0xOFFSET@N", where N is the
 * `object` of a mapping event.
 */
#pragma once

#include "base/event/batch.h"
#include "base/map.h"

struct tw_mapping {
    uint64_t base, size;
    uint64_t inode; /* Of a numbered object, or 0. */
    tw_name path, build_id;
    enum tw_mapping_kind kind;
    uint32_t object; /* Its number in frames, or 0. */
    bool is_first;   /* It overlaps no earlier one. */
};

/* Zeroed, it is empty. Mappings are numbered from 1. */
struct tw_mappings {
    TW_ARRAY(struct tw_mapping) all;
    TW_ARRAY(uint32_t) firsts; /* By base. */
    struct tw_map by_object;   /* Made by tw_mappings_decode(). */
    struct tw_names names;
};

void tw_mappings_free(struct tw_mappings *mappings);
void tw_mappings_encode(const struct tw_mappings *mappings, struct tw_buffer *out);
TW_NODISCARD bool tw_mappings_decode(struct tw_mappings *mappings,
                                     struct tw_decoder *in); /* False if memory ran out. */

static inline const struct tw_mapping *tw_mapping_at(const struct tw_mappings *mappings,
                                                     uint32_t number)
{
    return &mappings->all.items[number - 1];
}

/* False unless a recorded name stands for an address, or for an offset in a numbered object.
 * `*mapping` is 0 if none holds it. */
bool tw_mappings_locate(const struct tw_mappings *mappings, struct tw_str name, uint64_t *address,
                        uint32_t *mapping);

struct tw_load {
    uint32_t mapping, earlier;
    bool is_unload;
};

/* Follows a trace's mapping events. Zeroed, it is ready. */
struct tw_loader {
    struct tw_mappings mappings;
    struct tw_map by_path, by_process; /* Each with the base. */
    TW_ARRAY(struct tw_load) loads;    /* From 1. Those of a process since it first differed. */
    TW_ARRAY(uint32_t) latest_loads;   /* By process. */
};

void tw_loader_free(struct tw_loader *loader);

/* False if memory ran out. */
TW_NODISCARD bool tw_loader_add(struct tw_loader *loader, const struct tw_batch *batch,
                                const struct tw_event *event, uint32_t process,
                                struct tw_notes *notes);

/* An address has the same name wherever this is the same. It is 0 while names are plain. */
static inline uint32_t tw_loader_context(const struct tw_loader *loader, uint32_t process)
{
    return process < loader->latest_loads.count ? loader->latest_loads.items[process] : 0;
}

tw_name tw_loader_name(const struct tw_loader *loader, uint64_t address, uint32_t context,
                       struct tw_names *names);
