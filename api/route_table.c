/* The route table, which openapi.yaml describes: the protocol's routes, and then one for each query
 * of an analysis. */
#include <pthread.h>
#include <stdio.h>

#include "api/filter/search.h"
#include "api/routes/access.h"
#include "api/routes/annotations.h"
#include "api/routes/bookmarks.h"
#include "api/routes/configs.h"
#include "api/routes/experiments.h"
#include "api/routes/export.h"
#include "api/routes/files.h"
#include "api/routes/library.h"
#include "api/routes/outputs.h"
#include "api/routes/service.h"
#include "api/routes/table.h"
#include "api/routes/time_graph.h"
#include "api/routes/traces.h"
#include "api/routes/tree.h"
#include "api/routes/tree_export.h"
#include "api/routes/uploads.h"
#include "api/routes/xy.h"
#include "base/assert.h"

#define CONFIG_TYPE "/config/types/{typeId}"
#define CONFIG CONFIG_TYPE "/configs/{configId}"
#define EXPERIMENT "/experiments/{expUUID}"
#define BOOKMARK EXPERIMENT "/bookmarks/{bookmarkUUID}"
#define OUTPUT EXPERIMENT "/outputs/{outputId}"
#define OUTPUT_AS(kind) EXPERIMENT "/outputs/" kind "/{outputId}"

#define NO_TREE "{\"headers\":[],\"entries\":[]}"
#define NO_SERIES "{\"title\":\"\",\"series\":[]}"
#define NO_LINES "{\"size\":0,\"lowIndex\":0,\"columnIds\":[],\"lines\":[]}"

/* The first match wins, so fixed words come before the captures that could stand for them. */
static const struct tw_route own_routes[] = {
    { "GET", "/health", tw_get_health, TW_ROLE_NONE, TW_QUEUE_IMMEDIATE },
    { "GET", "/identifier", tw_get_identifier, TW_ROLE_READER, TW_QUEUE_IMMEDIATE },
    { "GET", "/access", tw_get_access, TW_ROLE_READER, TW_QUEUE_IMMEDIATE },

    { "GET", "/tokens", tw_get_tokens, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },
    { "POST", "/tokens", tw_post_token, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },
    { "DELETE", "/tokens/{name}", tw_delete_token, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },

    { "GET", "/files", tw_get_files, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", "/uploads", tw_get_uploads, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "PUT", "/uploads/{name}", tw_put_upload, TW_ROLE_WRITER, TW_QUEUE_UPLOAD },
    { "DELETE", "/uploads/{name}", tw_delete_upload, TW_ROLE_WRITER, TW_QUEUE_CONTROL },

    { "GET", "/config/types", tw_get_config_types, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", CONFIG_TYPE, tw_get_config_type, TW_ROLE_READER, TW_QUEUE_CONTROL },
    /* As the TypeScript client does. */
    { "POST", CONFIG_TYPE, tw_post_config, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },
    { "GET", CONFIG_TYPE "/configs", tw_get_configs, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "POST", CONFIG_TYPE "/configs", tw_post_config, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },
    { "GET", CONFIG, tw_get_config, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "PUT", CONFIG, tw_put_config, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },
    { "DELETE", CONFIG, tw_delete_config, TW_ROLE_ADMIN, TW_QUEUE_CONTROL },

    { "GET", "/traces", tw_get_traces, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "POST", "/traces", tw_post_trace, TW_ROLE_WRITER, TW_QUEUE_CONTROL },
    { "GET", "/traces/{uuid}", tw_get_trace, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "DELETE", "/traces/{uuid}", tw_delete_trace, TW_ROLE_WRITER, TW_QUEUE_CONTROL },

    { "GET", "/library/traces", tw_get_library_traces, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", "/library/traces/{uuid}", tw_answer_library_trace, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "PATCH", "/library/traces/{uuid}", tw_answer_library_trace, TW_ROLE_WRITER,
      TW_QUEUE_CONTROL },
    { "GET", "/library/experiments", tw_get_library_experiments, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", "/library" EXPERIMENT, tw_answer_library_experiment, TW_ROLE_READER,
      TW_QUEUE_CONTROL },
    { "PATCH", "/library" EXPERIMENT, tw_answer_library_experiment, TW_ROLE_WRITER,
      TW_QUEUE_CONTROL },
    { "GET", "/library/tags", tw_get_library_tags, TW_ROLE_READER, TW_QUEUE_CONTROL },

    { "GET", "/experiments", tw_get_experiments, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "POST", "/experiments", tw_post_experiment, TW_ROLE_WRITER, TW_QUEUE_CONTROL },
    { "GET", EXPERIMENT, tw_get_experiment, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "DELETE", EXPERIMENT, tw_delete_experiment, TW_ROLE_WRITER, TW_QUEUE_CONTROL },
    { "POST", EXPERIMENT "/export", tw_post_export, TW_ROLE_READER, TW_QUEUE_QUERY },

    { "GET", EXPERIMENT "/bookmarks", tw_get_bookmarks, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "POST", EXPERIMENT "/bookmarks", tw_post_bookmark, TW_ROLE_WRITER, TW_QUEUE_CONTROL },
    { "GET", BOOKMARK, tw_get_bookmark, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "PUT", BOOKMARK, tw_put_bookmark, TW_ROLE_WRITER, TW_QUEUE_CONTROL },
    { "DELETE", BOOKMARK, tw_delete_bookmark, TW_ROLE_WRITER, TW_QUEUE_CONTROL },

    { "GET", EXPERIMENT "/outputs", tw_get_outputs, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", EXPERIMENT "/outputs/markerSets", tw_get_marker_sets, TW_ROLE_READER, TW_QUEUE_CONTROL,
      "[]" },
    { "GET", OUTPUT, tw_get_output, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "POST", OUTPUT, tw_post_derived_output, TW_ROLE_WRITER, TW_QUEUE_QUERY },
    { "DELETE", OUTPUT "/{derivedOutputId}", tw_delete_derived_output, TW_ROLE_WRITER,
      TW_QUEUE_CONTROL },
    { "GET", OUTPUT "/configTypes", tw_get_output_config_types, TW_ROLE_READER, TW_QUEUE_CONTROL },
    { "GET", OUTPUT "/configTypes/{typeId}", tw_get_output_config_type, TW_ROLE_READER,
      TW_QUEUE_CONTROL },
    { "POST", OUTPUT "/style", tw_post_style, TW_ROLE_READER, TW_QUEUE_CONTROL, "{\"styles\":{}}" },
    { "GET", OUTPUT "/annotations", tw_get_annotation_categories, TW_ROLE_READER, TW_QUEUE_CONTROL,
      "{\"annotationCategories\":[]}" },
    { "POST", OUTPUT "/annotations", tw_post_annotations, TW_ROLE_READER, TW_QUEUE_QUERY,
      "{\"annotations\":{}}" },

    { "POST", OUTPUT_AS("timeGraph") "/tree", tw_post_tree, TW_ROLE_READER, TW_QUEUE_QUERY, NO_TREE,
      true },
    { "POST", OUTPUT_AS("timeGraph") "/states", tw_post_states, TW_ROLE_READER, TW_QUEUE_QUERY,
      "{\"rows\":[]}" },
    { "POST", OUTPUT_AS("timeGraph") "/arrows", tw_post_arrows, TW_ROLE_READER, TW_QUEUE_QUERY,
      "[]" },
    { "POST", OUTPUT_AS("timeGraph") "/tooltip", tw_post_tooltip, TW_ROLE_READER, TW_QUEUE_QUERY,
      "{}" },
    { "POST", OUTPUT_AS("timeGraph") "/search", tw_post_search, TW_ROLE_READER, TW_QUEUE_QUERY,
      "{\"count\":0,\"lowIndex\":0,\"matches\":[]}" },
    { "POST", OUTPUT_AS("XY") "/tree", tw_post_tree, TW_ROLE_READER, TW_QUEUE_QUERY, NO_TREE,
      true },
    { "POST", OUTPUT_AS("XY") "/xy", tw_post_xy, TW_ROLE_READER, TW_QUEUE_QUERY, NO_SERIES },
    { "POST", OUTPUT_AS("genericXY") "/tree", tw_post_tree, TW_ROLE_READER, TW_QUEUE_QUERY, NO_TREE,
      true },
    { "POST", OUTPUT_AS("genericXY") "/xy", tw_post_xy, TW_ROLE_READER, TW_QUEUE_QUERY, NO_SERIES },
    { "POST", OUTPUT_AS("data") "/tree", tw_post_tree, TW_ROLE_READER, TW_QUEUE_QUERY, NO_TREE,
      true },
    { "POST", OUTPUT_AS("data") "/export", tw_post_tree_export, TW_ROLE_READER, TW_QUEUE_QUERY },
    { "POST", OUTPUT_AS("table") "/columns", tw_post_columns, TW_ROLE_READER, TW_QUEUE_QUERY,
      "[]" },
    { "POST", OUTPUT_AS("table") "/export", tw_post_lines_export, TW_ROLE_READER, TW_QUEUE_QUERY },
    { "POST", OUTPUT_AS("table") "/lines", tw_post_lines, TW_ROLE_READER, TW_QUEUE_QUERY,
      NO_LINES },
    { "POST", OUTPUT_AS("table") "/matches", tw_post_matches, TW_ROLE_READER, TW_QUEUE_QUERY,
      "{\"count\":0,\"indexes\":[]}" },
};

enum { MAX_QUERIES = 64, MAX_PATTERN_BYTES = 96 };

static struct {
    pthread_once_t once;
    struct tw_route routes[TW_ARRAY_LEN(own_routes) + MAX_QUERIES];
    char patterns[MAX_QUERIES][MAX_PATTERN_BYTES];
    size_t count;
} table = { PTHREAD_ONCE_INIT };

static void add_query(const struct tw_query_class *query)
{
    TW_ASSERT(table.count < TW_ARRAY_LEN(table.routes));
    char *pattern = table.patterns[table.count - TW_ARRAY_LEN(own_routes)];

    snprintf(pattern, MAX_PATTERN_BYTES, EXPERIMENT "/%s", query->path);
    table.routes[table.count++] =
        (struct tw_route){ query->method ? query->method : "POST",
                           pattern,
                           tw_answer_query,
                           query->writes ? TW_ROLE_WRITER : TW_ROLE_READER,
                           query->is_brief ? TW_QUEUE_CONTROL : TW_QUEUE_QUERY,
                           query->empty_model,
                           .query = query };
}

static void fill_table(void)
{
    memcpy(table.routes, own_routes, sizeof own_routes);
    table.count = TW_ARRAY_LEN(own_routes);
    for (size_t i = 0; i < tw_analysis_count; i++) {
        for (const struct tw_query_class *const *query = tw_analyses[i]->queries; query && *query;
             query++)
            add_query(*query);
    }
}

const struct tw_route *tw_routes(void)
{
    pthread_once(&table.once, fill_table);
    return table.routes;
}

size_t tw_route_count(void)
{
    pthread_once(&table.once, fill_table);
    return table.count;
}
