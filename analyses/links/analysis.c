#include "analyses/links/analysis.h"

#include "analyses/callstack/analysis.h"
#include "analyses/callstack/flame_chart.h"
#include "analyses/common/links/source.h"
#include "analyses/links/causes.h"
#include "analyses/links/flow_log.h"
#include "analyses/links/flows.h"
#include "analyses/links/views.h"

const struct tw_analysis_class tw_flows_analysis = {
    .id = "flows",
    .version = 2,
    .sources = { &tw_processes_analysis },
    .begin = tw_flow_log_begin,
    .consume = tw_flow_log_consume,
    .finish = tw_flow_log_finish,
    .discard = tw_flow_log_discard,
    .open = tw_flow_log_open,
    .close = tw_flow_log_close,
    .causes = &tw_flow_causes,
};

static void close_links(void *result)
{
    tw_link_store_free(&((struct tw_stored_links *)result)->store);
    free(result);
}

static void *open_links(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_stored_links *links = tw_alloc(1, sizeof *links, err);

    if (!links)
        return NULL;
    links->names = ((const struct tw_flow_log *)sources[0])->names; /* Borrowed. */
    if (tw_link_store_open(&links->store, store, err))
        return links;
    close_links(links);
    return NULL;
}

static const struct tw_stored_links *stored_links(const void *result)
{
    return result;
}

const struct tw_analysis_class tw_links_analysis = {
    .id = "links",
    .version = 2,
    .sources = { &tw_flows_analysis, &tw_callstack_analysis },
    .derive = tw_derive_flows,
    .open = open_links,
    .close = close_links,
    .queries = (const struct tw_query_class *const[]){ &tw_links_query, &tw_call_query, NULL },
    .tables = (const struct tw_sql_table *const[]){ &tw_sql_links_table, NULL },
    .attachments =
        (const struct tw_attachment[]){
            { &tw_flame_chart_output, .arrows = tw_send_link_arrows },
            { &tw_older_flame_chart_output, .arrows = tw_send_link_arrows },
            { NULL } },
    .links = &(const struct tw_link_source){ "flow", stored_links, tw_has_flows },
};
