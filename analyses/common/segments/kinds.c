#include "analyses/common/segments/kinds.h"

enum { IDS_PER_KEY = 2, FIXED_IDS = 4 }; /* The most that any of the trees needs. */

bool tw_segment_source_open(struct tw_segment_source *source, const struct tw_view *view,
                            struct tw_error *err)
{
    const struct tw_segment_class *class = view->output->context;

    *source = (struct tw_segment_source){ class, view, class->segment_index(view->result),
                                          class->open ? class->open(view, err) : NULL };
    return source->opened || !class->open;
}

void tw_segment_source_close(struct tw_segment_source *source)
{
    if (source->opened)
        source->class->close(source->opened);
}

bool tw_segment_locate_owner(const struct tw_segment_source *source,
                             const struct tw_segment *segment, struct tw_segment_place *place,
                             struct tw_error *err)
{
    (void)source, (void)err;
    place->thread = segment->owner;
    return true;
}

static bool name_keys(struct tw_segment_kinds *kinds, size_t key_limit, struct tw_buffer *text)
{
    if (!tw_array_extend(&kinds->name_of_key, key_limit) ||
        !tw_array_extend(&kinds->kind_of_name, key_limit + 1))
        return false;
    for (uint32_t key = 0; key < key_limit && !text->failed; key++) {
        tw_buffer_clear(text);
        kinds->source.class->name(&kinds->source, key, text);
        tw_name name = tw_names_intern(&kinds->names, tw_buffer_str(text));

        kinds->name_of_key.items[key] = name;
        if (!kinds->kind_of_name.items[name])
            kinds->kind_of_name.items[name] = key + 1;
    }
    return !text->failed;
}

bool tw_segment_kinds_open(struct tw_segment_kinds *kinds, const struct tw_view *view,
                           struct tw_error *err)
{
    struct tw_buffer text = { 0 };

    if (!tw_segment_source_open(&kinds->source, view, err))
        return false;
    size_t key_limit = kinds->source.index->lists.key_limit;

    if (IDS_PER_KEY * key_limit + FIXED_IDS > view->id_limit)
        return tw_fail(err, TW_ERR_LIMIT, "'%s' has too many names for an experiment of this size",
                       view->trace_name);
    bool ok = name_keys(kinds, key_limit, &text) || tw_fail_memory(err);

    tw_buffer_free(&text);
    return ok && tw_names_check(&kinds->names, err);
}

void tw_segment_kinds_free(struct tw_segment_kinds *kinds)
{
    tw_segment_source_close(&kinds->source);
    tw_names_free(&kinds->names);
    free(kinds->name_of_key.items);
    free(kinds->kind_of_name.items);
}

static int by_name(const void *left, const void *right)
{
    return tw_str_compare(((const struct tw_kind_sum *)left)->name,
                          ((const struct tw_kind_sum *)right)->name);
}

/* Sorts the list, and merges what has one name. */
static void merge_kinds(tw_kind_sums *list)
{
    size_t kept = 0;

    tw_array_sort(list, by_name);
    for (size_t i = 0; i < list->count; i++) {
        if (kept && list->items[kept - 1].kind == list->items[i].kind) {
            struct tw_kind_sum *same = &list->items[kept - 1];

            tw_sum_merge(&same->sum, &list->items[i].sum);
            same->spent_ns = tw_add_saturating(same->spent_ns, list->items[i].spent_ns);
        } else {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

bool tw_segment_kinds_sum(const struct tw_segment_kinds *kinds, struct tw_range range,
                          tw_kind_sums *list, struct tw_error *err)
{
    const struct tw_segment_source *source = &kinds->source;
    struct tw_sums sums = { 0 };
    bool ok = tw_segment_index_sum(source->index, range, source->view->cancel, &sums, err) &&
              (tw_array_reserve(list, sums.keys.count) || tw_fail_memory(err));

    for (size_t i = 0; ok && i < sums.keys.count; i++) {
        uint32_t kind = tw_segment_kind(kinds, sums.keys.items[i]);
        const struct tw_sum *sum = &sums.sums.items[i];
        enum tw_segment_trait trait = source->class->trait
                                          ? source->class->trait(source, sums.keys.items[i])
                                          : TW_SEGMENT_PLAIN;

        list->items[list->count++] =
            (struct tw_kind_sum){ *sum, tw_segment_kind_name(kinds, kind), kind,
                                  trait == TW_SEGMENT_RECURSIVE ? 0 : sum->total_ns,
                                  trait == TW_SEGMENT_UNFINISHED };
    }
    tw_sums_free(&sums);
    merge_kinds(list);
    return ok;
}
