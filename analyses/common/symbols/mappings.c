#include "analyses/common/symbols/mappings.h"

#include <inttypes.h>

enum { MAX_LOADS = 1 << 20, LOAD_SEARCH_DEPTH = 4096 };

void tw_mappings_free(struct tw_mappings *mappings)
{
    free(mappings->all.items);
    free(mappings->firsts.items);
    tw_map_free(&mappings->by_object);
    tw_names_free(&mappings->names);
}

void tw_mappings_encode(const struct tw_mappings *mappings, struct tw_buffer *out)
{
    tw_names_encode(&mappings->names, out);
    tw_buffer_add_varint(out, mappings->all.count);
    for (size_t i = 0; i < mappings->all.count; i++) {
        const struct tw_mapping *mapping = &mappings->all.items[i];

        tw_buffer_add_varint(out, mapping->base);
        tw_buffer_add_varint(out, mapping->size);
        tw_buffer_add_varint(out, mapping->path);
        tw_buffer_add_varint(out, mapping->build_id);
        tw_buffer_add_byte(out, (uint8_t)mapping->kind);
        if (mapping->kind >= TW_MAPPING_FILE) {
            tw_buffer_add_varint(out, mapping->object);
            tw_buffer_add_varint(out, mapping->inode);
        }
    }
    for (size_t i = 0; i < mappings->firsts.count; i++)
        tw_buffer_add_varint(out, mappings->firsts.items[i] - 1);
}

bool tw_mappings_decode(struct tw_mappings *mappings, struct tw_decoder *in)
{
    tw_names_decode(&mappings->names, in);
    size_t count = tw_decode_count(in);

    if (mappings->names.bytes.failed || !tw_array_extend(&mappings->all, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tw_mapping *mapping = &mappings->all.items[i];

        mapping->base = tw_decode_varint(in);
        mapping->size = tw_decode_varint(in);
        mapping->path = tw_decode_below(in, tw_names_limit(&mappings->names));
        mapping->build_id = tw_decode_below(in, tw_names_limit(&mappings->names));
        mapping->kind = tw_decode_below(in, TW_MAPPING_JIT + 1);
        if (mapping->kind < TW_MAPPING_FILE)
            continue;
        mapping->object = tw_decode_below(in, UINT32_MAX);
        mapping->inode = tw_decode_varint(in);
        if (!tw_map_put(&mappings->by_object, mapping->object, 0, (uint32_t)i + 1))
            return false;
    }
    while (count && tw_decoder_left(in)) {
        uint32_t number = tw_decode_below(in, count) + 1;

        mappings->all.items[number - 1].is_first = true;
        if (!tw_array_push(&mappings->firsts, number))
            return false;
    }
    return true;
}

static bool holds(const struct tw_mapping *mapping, uint64_t address)
{
    return address >= mapping->base && address - mapping->base < mapping->size;
}

/* How many first mappings begin at or below an address. */
static size_t firsts_up_to(const struct tw_mappings *mappings, uint64_t address)
{
    size_t low = 0;

    for (size_t high = mappings->firsts.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (tw_mapping_at(mappings, mappings->firsts.items[middle])->base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t first_holding(const struct tw_mappings *mappings, uint64_t address)
{
    size_t below = firsts_up_to(mappings, address);
    uint32_t number = below ? mappings->firsts.items[below - 1] : 0;

    return number && holds(tw_mapping_at(mappings, number), address) ? number : 0;
}

bool tw_mappings_locate(const struct tw_mappings *mappings, struct tw_str name, uint64_t *address,
                        uint32_t *mapping)
{
    int64_t number;

    if (!tw_str_starts(name, TW_STR("0x")) || !tw_str_take_hex(&name, address))
        return false;
    if (!name.size) {
        *mapping = first_holding(mappings, *address);
        return true;
    }
    if (tw_str_take_char(&name, '@')) {
        *mapping = tw_str_to_int(name, &number)
                       ? tw_map_get(&mappings->by_object, (uint64_t)number, 0)
                       : 0;
        return *mapping;
    }
    if (!tw_str_take_char(&name, '#') || !tw_str_to_int(name, &number) || number < 0 ||
        (uint64_t)number > mappings->all.count)
        return false;
    *mapping = (uint32_t)number;
    return !number || holds(tw_mapping_at(mappings, *mapping), *address);
}

void tw_loader_free(struct tw_loader *loader)
{
    tw_mappings_free(&loader->mappings);
    tw_map_free(&loader->by_path);
    tw_map_free(&loader->by_process);
    free(loader->loads.items);
    free(loader->latest_loads.items);
}

/* Returns the new mapping's number, or 0 if memory ran out. */
static uint32_t add_mapping(struct tw_mappings *mappings, struct tw_mapping mapping)
{
    size_t at = firsts_up_to(mappings, mapping.base);
    size_t after = mappings->firsts.count - at;
    uint32_t number = (uint32_t)mappings->all.count + 1;

    mapping.is_first =
        !first_holding(mappings, mapping.base) &&
        !(after && holds(&mapping, tw_mapping_at(mappings, mappings->firsts.items[at])->base));
    if (!tw_array_push(&mappings->all, mapping))
        return 0;
    if (!mapping.is_first)
        return number;
    if (!tw_array_push(&mappings->firsts, number))
        return 0;
    memmove(&mappings->firsts.items[at + 1], &mappings->firsts.items[at], after * sizeof(uint32_t));
    mappings->firsts.items[at] = number;
    return number;
}

static bool note_load(struct tw_loader *loader, uint32_t process, uint32_t mapping, bool is_unload)
{
    uint32_t latest = tw_loader_context(loader, process);
    const struct tw_load *last = latest ? &loader->loads.items[latest] : NULL;

    if (last ? last->mapping == mapping && last->is_unload == is_unload
             : !is_unload && tw_mapping_at(&loader->mappings, mapping)->is_first)
        return true;
    if (!tw_array_extend(&loader->loads, 1) ||
        !tw_array_push(&loader->loads, (struct tw_load){ mapping, latest, is_unload }) ||
        !tw_array_extend(&loader->latest_loads, (size_t)process + 1))
        return false;
    loader->latest_loads.items[process] = (uint32_t)loader->loads.count - 1;
    return true;
}

static bool note_unload(struct tw_loader *loader, uint32_t process, uint64_t base)
{
    uint32_t number = tw_map_get(&loader->by_process, base, process);

    if (!number) /* A forked child has its parent's objects. */
        number = first_holding(&loader->mappings, base);
    return !number || note_load(loader, process, number, true);
}

/* Tracers give the build id in an event of its own, after the object's. */
static void note_build_id(struct tw_loader *loader, uint32_t number, struct tw_str build_id)
{
    struct tw_mappings *mappings = &loader->mappings;

    if (number && !tw_mapping_at(mappings, number)->build_id)
        mappings->all.items[number - 1].build_id = tw_names_intern(&mappings->names, build_id);
}

static bool add_object(struct tw_mappings *mappings, const struct tw_batch *batch,
                       const struct tw_event *event)
{
    struct tw_mapping mapping = { .base = (uint64_t)event->mapping.base,
                                  .inode = (uint64_t)event->mapping.inode,
                                  .kind = event->variant,
                                  .object = (uint32_t)event->mapping.object };

    mapping.path = tw_names_intern(&mappings->names, tw_batch_text(batch, event->mapping.path));
    mapping.build_id =
        tw_names_intern(&mappings->names, tw_batch_text(batch, event->mapping.build_id));
    return tw_array_push(&mappings->all, mapping);
}

bool tw_loader_add(struct tw_loader *loader, const struct tw_batch *batch,
                   const struct tw_event *event, uint32_t process, struct tw_notes *notes)
{
    struct tw_mappings *mappings = &loader->mappings;
    struct tw_str build_id = tw_batch_text(batch, event->mapping.build_id);
    struct tw_mapping mapping = { .base = (uint64_t)event->mapping.base,
                                  .size = (uint64_t)event->mapping.size,
                                  .kind = event->variant };
    bool is_unload = event->variant == TW_MAPPING_UNLOADED;

    if (mapping.kind >= TW_MAPPING_FILE)
        return mappings->all.count == TW_MAX_MAPPINGS || add_object(mappings, batch, event);
    if (!is_unload && (!event->mapping.path || !mapping.size)) {
        note_build_id(loader, tw_map_get(&loader->by_process, mapping.base, process), build_id);
        return true;
    }
    if (mappings->all.count == TW_MAX_MAPPINGS || loader->loads.count == MAX_LOADS ||
        loader->by_process.count == MAX_LOADS) {
        tw_notes_warn(notes, TW_WARN_TOO_MANY_MAPPINGS, 1, TW_TIME(event->ts_ns));
        return true;
    }
    if (is_unload)
        return note_unload(loader, process, mapping.base);
    mapping.path = tw_names_intern(&mappings->names, tw_batch_text(batch, event->mapping.path));
    uint32_t number = tw_map_get(&loader->by_path, mapping.base, mapping.path);

    if (!number)
        number = add_mapping(mappings, mapping);
    note_build_id(loader, number, build_id);
    return number && tw_map_put(&loader->by_path, mapping.base, mapping.path, number) &&
           tw_map_put(&loader->by_process, mapping.base, process, number) &&
           note_load(loader, process, number, false);
}

tw_name tw_loader_name(const struct tw_loader *loader, uint64_t address, uint32_t context,
                       struct tw_names *names)
{
    for (size_t looked = 0; context && looked < LOAD_SEARCH_DEPTH; looked++) {
        const struct tw_load *load = &loader->loads.items[context];
        const struct tw_mapping *mapping = tw_mapping_at(&loader->mappings, load->mapping);

        if (holds(mapping, address) && (load->is_unload || !mapping->is_first))
            return tw_names_printf(names, "0x%" PRIx64 "#%" PRIu32, address,
                                   load->is_unload ? 0 : load->mapping);
        context = holds(mapping, address) ? 0 : load->earlier;
    }
    return tw_names_printf(names, "0x%" PRIx64, address);
}
