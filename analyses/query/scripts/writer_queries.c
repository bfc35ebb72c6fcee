#include "analyses/query/scripts/writer_queries.h"

#include "analyses/query/scripts/analysis.h"
#include "analyses/query/scripts/drafts.h"
#include "analyses/query/scripts/queries.h"
#include "analyses/workspace/outputs.h"

static void write_id(struct tw_json *json, const char *id)
{
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "id", id);
    tw_json_end_object(json);
}

static bool read_count(const struct tw_question *question, const char *key, int64_t *count,
                       struct tw_error *err)
{
    return tw_param_require(question->params, key, err) &&
           tw_param_integer(question->params, key, count, err);
}

static bool open_writer(const struct tw_question *question, struct tw_json *json,
                        struct tw_error *err)
{
    const char *name = "";
    const char *description = "";
    bool replaces = false;
    struct tw_uuid id;

    if (!tw_param_require(question->params, "name", err) ||
        !tw_param_text(question->params, "name", &name, err) ||
        !tw_param_text(question->params, "description", &description, err) ||
        !tw_param_bool(question->params, "replace", &replaces, err))
        return false;
    const struct tw_trace *trace = tw_param_trace(question->params, question->experiment, err);

    if (!trace || !tw_uuid_random(&id, err) ||
        !tw_draft_open(&id, question->experiment, trace, name, description, replaces, err))
        return false;
    write_id(json, id.text);
    return true;
}

static bool add_changes(const struct tw_question *question, struct tw_json *json,
                        struct tw_error *err)
{
    const char *id = question->capture;
    int64_t batch = 0;

    write_id(json, id);
    return read_count(question, "batch", &batch, err) &&
           tw_draft_add(id, question->experiment, batch, tw_param(question->params, "changes"),
                        err);
}

static bool commit(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    struct tw_config config = { &tw_written_type, .name = "", .parent = "" };
    int64_t batches = 0;

    if (!read_count(question, "batches", &batches, err) ||
        !tw_draft_commit(question->capture, question->workspace, question->experiment, batches,
                         &config.id, err))
        return false;
    struct tw_output output = tw_output_of_config(&config);

    write_id(json, output.id);
    return true;
}

static bool discard(const struct tw_question *question, struct tw_json *json, struct tw_error *err)
{
    const char *id = question->capture;

    write_id(json, id);
    return tw_draft_discard(id, question->experiment, err);
}

#define WRITER "writers/{writerId}"

const struct tw_query_class tw_open_writer_query = { "writers", open_writer, .writes = true,
                                                     .is_brief = true };
const struct tw_query_class tw_add_changes_query = { WRITER "/changes", add_changes,
                                                     .writes = true };
const struct tw_query_class tw_commit_query = { WRITER "/commit", commit, .writes = true };
const struct tw_query_class tw_discard_query = { WRITER, discard, .method = "DELETE",
                                                 .writes = true, .is_brief = true };
