#include "analyses/callgraph/selections.h"

#include <pthread.h>

struct tw_flame_selections {
    pthread_mutex_t lock;
    struct tw_flame_selection slots[TW_FLAME_SLOTS];
    bool used[TW_FLAME_SLOTS];
};

struct tw_flame_selections *tw_flame_selections_create(struct tw_error *err)
{
    struct tw_flame_selections *selections = tw_alloc(1, sizeof *selections, err);

    if (!selections)
        return NULL;
    pthread_mutex_init(&selections->lock, NULL);
    for (enum tw_grouping grouping = 0; grouping <= TW_GROUP_THREAD; grouping++) {
        selections->slots[TW_GROUP_THREAD - grouping] =
            (struct tw_flame_selection){ grouping, TW_ALL_TIME };
        selections->used[TW_GROUP_THREAD - grouping] = true;
    }
    return selections;
}

void tw_flame_selections_destroy(struct tw_flame_selections *selections)
{
    if (!selections)
        return;
    pthread_mutex_destroy(&selections->lock);
    free(selections);
}

static bool same(struct tw_flame_selection a, struct tw_flame_selection b)
{
    return a.grouping == b.grouping && a.range.start_ns == b.range.start_ns &&
           a.range.end_ns == b.range.end_ns;
}

/* The search starts from a hash, so that a selection usually has the same ids after a restart. */
size_t tw_flame_slot(struct tw_flame_selections *selections, struct tw_flame_selection selection,
                     size_t slot_count)
{
    size_t choices = TW_MIN(slot_count, TW_FLAME_SLOTS) - TW_FIXED_FLAME_SLOTS;
    size_t home = tw_hash_pair((uint64_t)selection.range.start_ns + selection.grouping,
                               (uint64_t)selection.range.end_ns, TW_HASH_STABLE) %
                  choices;
    size_t slot = 0;

    if (same(selection, (struct tw_flame_selection){ selection.grouping, TW_ALL_TIME }))
        return TW_GROUP_THREAD - selection.grouping;
    pthread_mutex_lock(&selections->lock);
    for (size_t tried = 0; tried <= choices; tried++) {
        slot = TW_FIXED_FLAME_SLOTS + (home + tried) % choices;
        if (!selections->used[slot] || same(selections->slots[slot], selection))
            break;
    }
    selections->slots[slot] = selection;
    selections->used[slot] = true;
    pthread_mutex_unlock(&selections->lock);
    return slot;
}

bool tw_flame_slot_find(struct tw_flame_selections *selections, size_t slot,
                        struct tw_flame_selection *selection)
{
    if (slot >= TW_FLAME_SLOTS)
        return false;
    pthread_mutex_lock(&selections->lock);
    bool used = selections->used[slot];

    *selection = selections->slots[slot];
    pthread_mutex_unlock(&selections->lock);
    return used;
}
