/* Beside the parts of the state system, the arrows, the peaks, the segments and the call index,
 * the store has:
 *   script.colors   for each colour the type and bits of its value, and then itself
 *   script.printed  text */
#include "analyses/query/scripts/result.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/counters/analysis.h"
#include "analyses/engine/folder.h"
#include "storage/store/part.h"

struct ranked_stack {
    struct tw_stack stack;
    int64_t id;
};

static int by_process_and_id(const void *left, const void *right)
{
    const struct ranked_stack *a = left;
    const struct ranked_stack *b = right;

    if (a->stack.process != b->stack.process)
        return TW_COMPARE(a->stack.process, b->stack.process);
    return a->id != b->id ? TW_COMPARE(a->id, b->id) : TW_COMPARE(a->stack.calls, b->stack.calls);
}

static bool add_stack(struct tw_stacks *stacks, struct tw_stack stack)
{
    uint32_t owner = (uint32_t)stacks->stacks.count + 1;

    stacks->owners.items[stack.calls] = stacks->owners.items[stack.thread] = owner;
    for (tw_attr frame = tw_state_first_child(stacks->state, stack.calls); frame;
         frame = tw_state_next_sibling(stacks->state, frame), stack.depth++)
        stacks->owners.items[frame] = owner;
    return tw_array_push(&stacks->stacks, stack);
}

static tw_attr attr_in_fact(const struct tw_state *state, tw_attr stack, const char *key,
                            tw_attr otherwise)
{
    struct tw_value fact = tw_state_fact(state, stack, key);

    return fact.type && (uint64_t)fact.integer < stack ? (tw_attr)fact.integer : otherwise;
}

/* No pattern describes them, since a script puts its stacks wherever it likes. */
static bool find_stacks(struct tw_stacks *stacks, const struct tw_state *state,
                        struct tw_error *err)
{
    TW_ARRAY(struct ranked_stack) found = { 0 };

    stacks->state = state;
    stacks->symbols = tw_symbol_cache_create(tw_state_names(state), &stacks->mappings, err);
    bool ok = stacks->symbols && tw_array_extend(&stacks->owners, tw_state_attr_count(state));

    for (tw_attr attr = 1; ok && attr < tw_state_attr_count(state); attr++) {
        if (!tw_state_fact(state, attr, TW_FACT_STACK).type &&
            !tw_state_fact(state, attr, TW_SCRIPT_FACT_THREAD).type)
            continue;
        struct tw_stack stack = { attr_in_fact(state, attr, TW_SCRIPT_FACT_PROCESS,
                                               tw_state_parent(state, attr)),
                                  attr_in_fact(state, attr, TW_SCRIPT_FACT_THREAD, attr), attr };
        struct tw_value id = tw_stacks_id(stacks, stack.thread);

        ok = tw_array_push(
            &found,
            (struct ranked_stack){ stack, id.type == TW_VALUE_INTEGER ? id.integer : INT64_MAX });
    }
    tw_array_sort(&found, by_process_and_id);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = add_stack(stacks, found.items[i].stack);
    free(found.items);
    return ok || tw_fail_memory(err);
}

static bool write_colors(struct tw_store *store, const tw_script_colors *colors,
                         struct tw_error *err)
{
    struct tw_buffer out = { 0 };

    for (size_t i = 0; i < colors->count; i++) {
        tw_buffer_add_varint(&out, colors->items[i].value.type);
        tw_buffer_add_varint(&out, tw_value_pack(colors->items[i].value));
        tw_buffer_add_varint(&out, colors->items[i].color);
    }
    bool ok = tw_store_put(store, "script.colors", &out, err);

    tw_buffer_free(&out);
    return ok;
}

bool tw_script_result_complete(struct tw_store *store, const tw_script_colors *colors,
                               const struct tw_buffer *printed, const atomic_bool *cancel,
                               struct tw_error *err)
{
    struct tw_state *state = tw_state_open(store, err);
    struct tw_stacks stacks = { 0 };
    bool ok =
        state && find_stacks(&stacks, state, err) &&
        tw_peaks_write(store, state, NULL, cancel, err) &&
        tw_call_index_build(&(struct tw_build){ .store = store, .cancel = cancel }, &stacks, err) &&
        write_colors(store, colors, err) && tw_store_put(store, "script.printed", printed, err);

    tw_stacks_free(&stacks);
    tw_state_destroy(state);
    return ok;
}

static bool decode_colors(void *into, struct tw_decoder *in)
{
    struct tw_script_result *result = into;
    struct tw_buffer label = { 0 };
    bool ok = true;

    while (ok && tw_decoder_left(in)) {
        enum tw_value_type type = tw_decode_below(in, TW_VALUE_STRING + 1);

        tw_buffer_clear(&label);
        tw_state_format(result->state, tw_value_unpack(type, tw_decode_varint(in)), &label);
        ok = !label.failed &&
             tw_map_put(&result->colors, tw_hash(tw_buffer_str(&label), tw_hash_table_seed),
                        label.size, tw_decode_below(in, 1 << 24) + 1);
    }
    tw_buffer_free(&label);
    return ok;
}

static bool note_printed(void *into, struct tw_decoder *in)
{
    ((struct tw_script_result *)into)->has_printed = tw_decode_bytes(in, tw_decoder_left(in)).size;
    return true;
}

bool tw_script_result_color(const struct tw_script_result *result, struct tw_str label,
                            uint32_t *color)
{
    uint32_t found = tw_map_get(&result->colors, tw_hash(label, tw_hash_table_seed), label.size);

    if (found)
        *color = found - 1;
    return found;
}

bool tw_script_result_printed(const struct tw_script_result *result, struct tw_buffer *text,
                              struct tw_error *err)
{
    return tw_store_get(result->store, "script.printed", text, err);
}

void tw_script_result_destroy(void *data)
{
    struct tw_script_result *result = data;

    if (!result)
        return;
    if (result->calls)
        tw_call_index_close(result->calls);
    tw_stacks_free(&result->stacks);
    tw_script_segments_free(&result->segments);
    tw_peaks_destroy(result->peaks);
    tw_state_destroy(result->state);
    tw_store_close(result->store);
    tw_map_free(&result->colors);
    free(result);
}

static struct tw_script_result *open_result(const char *path, const struct tw_script_recipe *recipe,
                                            struct tw_error *err)
{
    struct tw_script_result *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    struct tw_store *store = result->store = tw_store_open(path, err);

    if (store && (!recipe->verifies || tw_store_verify(store, recipe->cancel, err)))
        result->state = tw_state_open(store, err);
    result->peaks = result->state ? tw_peaks_open(store, result->state, err) : NULL;
    if (result->peaks && find_stacks(&result->stacks, result->state, err) &&
        tw_arrows_open(&result->arrows, store, TW_SCRIPT_ARROWS, err) &&
        tw_script_segments_open(&result->segments, store, err) &&
        tw_part_load(store, "script.printed", note_printed, result, err) &&
        tw_part_load(store, "script.colors", decode_colors, result, err))
        result->calls = tw_call_index_open(store, &result->stacks, err);
    if (result->calls)
        return result;
    tw_script_result_destroy(result);
    return NULL;
}

/* The file's layout follows those of the analyses whose code writes it. */
static bool name_file(const struct tw_script_recipe *recipe, struct tw_path *path,
                      struct tw_error *err)
{
    return tw_path_format(path, err, "%s/%s-%016" PRIx64 ".v%d.%u.%u.%u.%d.sqlite", recipe->folder,
                          recipe->prefix, recipe->key, TW_SCRIPT_RESULT_VERSION,
                          tw_callgraph_analysis.version, tw_counter_peaks_analysis.version,
                          tw_callgraph_analysis.sources[0]->version, TW_EVENTS_VERSION);
}

/* Without `kept`, only what a failed attempt has left goes. */
static void remove_others(const struct tw_script_recipe *recipe, const char *kept)
{
    DIR *listing = opendir(recipe->folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct tw_str name = tw_str_of(entry->d_name);

        if (tw_str_starts(name, tw_str_of(recipe->prefix)) &&
            (kept ? !tw_str_equal(name, tw_path_base(kept))
                  : tw_str_ends(name, TW_STR(".partial"))))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
}

struct tw_script_result *tw_script_result_get(const struct tw_script_recipe *recipe,
                                              struct tw_error *err)
{
    struct tw_path path;
    int lock = name_file(recipe, &path, err)
                   ? tw_folder_lock(recipe->folder, -1, recipe->cancel, err)
                   : -1;

    if (lock < 0)
        return NULL;
    struct tw_script_result *result =
        recipe->is_forced ? NULL : open_result(path.text, recipe, err);

    if (!result &&
        (recipe->is_forced || err->code == TW_ERR_NOT_FOUND || err->code == TW_ERR_CORRUPT) &&
        recipe->make(recipe->context, path.text, err))
        result = open_result(path.text, recipe, err);
    remove_others(recipe, result ? path.text : NULL);
    tw_close(lock);
    return result;
}
