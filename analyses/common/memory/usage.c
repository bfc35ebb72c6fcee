#include "analyses/common/memory/usage.h"

#include <inttypes.h>

#include "base/map.h"

void tw_usage_builder_free(struct tw_usage_builder *builder)
{
    tw_state_builder_destroy(builder->state);
    free(builder->threads.items);
}

static bool start(struct tw_usage_builder *builder, const struct tw_build *build,
                  struct tw_error *err)
{
    if (builder->state)
        return true;
    builder->state = tw_state_builder_create(build->store, build->budget, err);
    if (builder->state)
        builder->total.attr = tw_state_path(builder->state, TW_ROOT_ATTR, "total");
    return builder->state;
}

static void change(struct tw_state_builder *state, struct tw_usage_level *level, int64_t ts_ns,
                   int64_t bytes)
{
    /* Only a damaged trace could overflow. */
    level->bytes = (int64_t)((uint64_t)level->bytes + (uint64_t)bytes);
    level->lowest = TW_MIN(level->lowest, level->bytes);
    level->highest = TW_MAX(level->highest, level->bytes);
    tw_state_set(state, level->attr, ts_ns, TW_INTEGER(level->bytes), TW_NO_DETAIL);
}

bool tw_usage_add(struct tw_usage_builder *builder, const struct tw_build *build,
                  tw_thread_number thread, int64_t ts_ns, int64_t bytes, struct tw_error *err)
{
    if (!start(builder, build, err))
        return false;
    if (!tw_array_extend(&builder->threads, (size_t)thread + 1))
        return tw_fail_memory(err);
    struct tw_usage_level *level = &builder->threads.items[thread];

    if (!level->attr)
        level->attr = tw_state_add(builder->state, TW_ROOT_ATTR, TW_NO_NAME);
    change(builder->state, level, ts_ns, bytes);
    change(builder->state, &builder->total, ts_ns, bytes);
    return true;
}

/* A tid that is used again is "7 (2)". */
static tw_name name_of(struct tw_state_builder *state, const struct tw_processes *model,
                       tw_thread_number thread, struct tw_map *uses)
{
    struct tw_names *names = tw_state_builder_names(state);

    if (!thread)
        return tw_names_intern(names, TW_STR("other"));
    const struct tw_id tid = tw_thread_at(model, thread)->tid;
    const tw_name name = tid.text ? tw_names_intern(names, tw_names_text(&model->names, tid.text))
                                  : tw_names_printf(names, "%" PRId64, tid.number);
    const uint32_t use = tw_map_get(uses, name, 0) + 1;

    if (!tw_map_put(uses, name, 0, use))
        tw_state_fail_memory(state);
    return use == 1
               ? name
               : tw_names_printf(names, "%s (%" PRIu32 ")", tw_names_text(names, name).data, use);
}

static void describe(struct tw_state_builder *state, const struct tw_usage_level *level)
{
    tw_state_describe(state, level->attr, "lowest", TW_INTEGER(level->lowest));
    tw_state_describe(state, level->attr, "highest", TW_INTEGER(level->highest));
}

bool tw_usage_finish(struct tw_usage_builder *builder, const struct tw_build *build,
                     struct tw_range span, struct tw_error *err)
{
    struct tw_map uses = { 0 };

    if (!start(builder, build, err))
        return false;
    describe(builder->state, &builder->total);
    for (tw_thread_number thread = 0; thread < builder->threads.count; thread++) {
        const struct tw_usage_level *level = &builder->threads.items[thread];

        if (!level->attr)
            continue;
        describe(builder->state, level);
        tw_state_describe(builder->state, level->attr, "thread", TW_INTEGER(thread));
        tw_state_move(builder->state, level->attr, TW_ROOT_ATTR,
                      name_of(builder->state, build->processes, thread, &uses));
    }
    tw_map_free(&uses);
    struct tw_state *state =
        tw_state_close(builder->state, span, err) ? tw_state_open(build->store, err) : NULL;
    bool ok = state && tw_peaks_write(build->store, state, NULL, build->cancel, err);

    tw_state_destroy(state);
    return ok;
}

bool tw_usage_open(struct tw_usage *usage, struct tw_store *store,
                   const struct tw_processes *processes, struct tw_error *err)
{
    usage->processes = processes;
    usage->state = tw_state_open(store, err);
    usage->peaks = usage->state ? tw_peaks_open(store, usage->state, err) : NULL;
    return usage->peaks;
}

void tw_usage_free(struct tw_usage *usage)
{
    tw_peaks_destroy(usage->peaks);
    tw_state_destroy(usage->state);
}
