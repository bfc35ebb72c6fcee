#include "analyses/engine/pass.h"

#include "analyses/engine/folder.h"
#include "analyses/engine/tracker.h"
#include "base/os/pipeline.h"

struct member {
    const struct tw_analysis_class *analysis;
    struct tw_build build;
    struct tw_notes notes;
    void *builder;
};

struct tw_pass {
    struct tw_process_tracker *tracker;
    struct member members[TW_MAX_ANALYSES];
    size_t count;
    struct tw_feed feed;
    unsigned threads;
    struct tw_range span;
    struct tw_chore chore;
};

static bool begin_member(struct tw_pass *pass, const struct tw_index_job *job,
                         const struct tw_analysis_class *analysis, struct tw_error *err)
{
    struct member *member = &pass->members[pass->count++];
    const struct tw_store_about about = { "analysis", analysis->version, job->trace->path,
                                          analysis->id };
    struct tw_path file;

    if (!tw_folder_file(&file, job->folder, analysis, err))
        return false;
    member->analysis = analysis;
    member->build = (struct tw_build){ tw_store_create_in(job->bundle, file.text, &about, err),
                                       job->budget,
                                       &member->notes,
                                       job->cancel,
                                       tw_tracker_processes(pass->tracker),
                                       .scratch_folder = job->folder };
    if (member->build.store)
        member->builder = analysis->begin(&member->build, err);
    return member->builder;
}

static bool is_member(size_t number, const bool *wanted)
{
    return tw_analyses[number]->begin && (!wanted || wanted[number]);
}

struct tw_pass *tw_pass_begin(const struct tw_index_job *job, const bool *wanted,
                              struct tw_error *err)
{
    struct tw_pass *pass = tw_alloc(1, sizeof *pass, err);

    if (!pass)
        return NULL;
    pass->threads = job->threads;
    pass->tracker = tw_tracker_create(err);
    bool ok = pass->tracker;

    for (size_t i = 0; ok && i < tw_analysis_count; i++) {
        if (is_member(i, wanted))
            ok = begin_member(pass, job, tw_analyses[i], err);
    }
    if (ok)
        return pass;
    tw_pass_destroy(pass);
    return NULL;
}

bool tw_pass_follow(struct tw_pass *pass, const struct tw_batch *batch, struct tw_error *err)
{
    pass->feed.batch = batch;
    pass->feed.actors = tw_tracker_follow(pass->tracker, batch, &pass->feed.kinds, err);
    pass->feed.model_names = tw_tracker_names(pass->tracker);
    return pass->feed.actors;
}

bool tw_pass_consume(struct tw_pass *pass, size_t number, struct tw_error *err)
{
    const struct member *member = &pass->members[number];

    return member->analysis->consume(member->builder, &pass->feed, err);
}

bool tw_pass_help(struct tw_pass *pass)
{
    bool has_helped = false;

    for (const struct member *each = pass->members; each < pass->members + pass->count; each++)
        has_helped |= each->analysis->help && each->analysis->help(each->builder);
    return has_helped;
}

size_t tw_pass_analysis_count(const bool *wanted)
{
    size_t count = 0;

    for (size_t i = 0; i < tw_analysis_count; i++)
        count += is_member(i, wanted);
    return count;
}

static void end_member(struct member *member)
{
    if (member->builder)
        member->analysis->discard(member->builder);
    tw_store_close(member->build.store);
    tw_notes_free(&member->notes);
    *member = (struct member){ 0 };
}

static bool finish_member(void *context, size_t number, struct tw_error *err)
{
    struct tw_pass *pass = context;

    if (number == 0)
        return !pass->chore.run || pass->chore.run(pass->chore.context, err);
    struct member *member = &pass->members[number - 1];
    bool ok = tw_go_on(member->build.cancel, err) &&
              member->analysis->finish(member->builder, pass->span, err) &&
              tw_folder_commit(member->build.store, &member->notes, err);

    end_member(member);
    return ok;
}

bool tw_pass_finish(struct tw_pass *pass, struct tw_range span, struct tw_chore chore,
                    struct tw_error *err)
{
    pass->span = span;
    pass->chore = chore;
    return tw_tracker_finish(pass->tracker, span, err) &&
           tw_run_each(pass->count + 1, pass->threads, finish_member, pass, err);
}

void tw_pass_destroy(struct tw_pass *pass)
{
    if (!pass)
        return;
    for (size_t i = 0; i < pass->count; i++)
        end_member(&pass->members[i]);
    tw_tracker_destroy(pass->tracker);
    free(pass);
}
