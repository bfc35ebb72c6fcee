#include "analyses/common/links/source.h"

bool tw_links_stored_by(const struct tw_analysis_class *analysis, const struct tw_link_scope *scope,
                        uint32_t trace, const struct tw_stored_links **links, struct tw_error *err)
{
    const struct tw_link_source *source = analysis->links;
    const void *result;

    *links = NULL;
    if (!source || !source->stored)
        return true;
    if (source->applies) {
        result = scope->result(scope, trace, analysis->sources[0], err);
        if (!result || !source->applies(result))
            return result;
    }
    result = scope->result(scope, trace, analysis, err);
    if (result)
        *links = source->stored(result);
    return result;
}

struct collector {
    const char *kind;
    const struct tw_names *names;
    const struct tw_link_query *query;
    tw_link_list *found;
    bool failed;
};

static bool collect(void *context, const struct tw_stored_link *stored)
{
    struct collector *collector = context;
    uint32_t trace = collector->query->trace;
    struct tw_link link = { collector->kind, tw_names_text(collector->names, stored->name),
                            stored->kind };

    for (size_t side = 0; side < TW_LINK_SIDES; side++) {
        const struct tw_link_place *place = &stored->ends[side];

        link.ends[side] = (struct tw_link_end){ trace,
                                                place->track,
                                                place->ts_ns,
                                                place->row,
                                                place->item ? (int64_t)(place->item + trace) : 0,
                                                place->name };
    }
    collector->failed = !tw_array_push(collector->found, link);
    return !collector->failed && collector->found->count <= collector->query->most;
}

static bool find_in(const struct tw_analysis_class *analysis, const struct tw_link_scope *scope,
                    const struct tw_link_query *query, tw_link_list *found, struct tw_error *err)
{
    const struct tw_stored_links *links;

    if (analysis->links && analysis->links->match)
        return analysis->links->match(scope, query, found, err);
    if (!tw_links_stored_by(analysis, scope, query->trace, &links, err))
        return false;
    if (!links)
        return true;
    struct collector collector = { analysis->links->kind, &links->names, query, found };
    struct tw_link_search search = { query->side, query->track, query->range, collect, &collector };

    return tw_link_store_search(&links->store, &search, err) &&
           (!collector.failed || tw_fail_memory(err));
}

bool tw_links_find(const struct tw_analysis_class *analysis, const struct tw_link_scope *scope,
                   const struct tw_link_query *query, tw_link_list *found, struct tw_error *err)
{
    for (size_t i = 0; i < tw_analysis_count && found->count <= query->most; i++) {
        if ((!analysis || analysis == tw_analyses[i]) &&
            !find_in(tw_analyses[i], scope, query, found, err))
            return false;
    }
    return true;
}
