/* A configuration with several outputs, whose result is built in the background. */
#include <semaphore.h>
#include <unistd.h>

#include "analyses/workspace/config_store.h"
#include "analyses/workspace/outputs.h"
#include "tests/unit/support.h"

static sem_t may_finish, changed;
static atomic_int builds, destroyed;

static void *build(const struct tw_view *view, struct tw_error *err)
{
    builds++;
    sem_wait(&may_finish);
    if (!tw_go_on(view->cancel, err) || !tw_make_folders(view->config->folder, err))
        return NULL;
    if (!tw_param(view->params, "fail"))
        return &builds;
    tw_error_set(err, TW_ERR_INVALID, "line 3: it broke");
    return NULL;
}

static void destroy(void *built)
{
    destroyed += built == &builds;
}

static const struct tw_output_class first = { "test.first", "First", "" };
static const struct tw_output_class kept = { "test.kept", "Kept", "" };
static const struct tw_output_class hidden = { "test.hidden", "Hidden", "" };

static bool shows(const void *built, const struct tw_output_class *child)
{
    return built == &builds && child != &hidden;
}

static const struct tw_config_type type = {
    "test",
    .outputs = (const struct tw_output_class *const[]){ &first, &kept, &hidden, NULL },
    .build = build,
    .destroy = destroy,
    .shows = shows,
};

static struct tw_engine *engine;
static struct tw_builders *builders;
static struct tw_experiment *experiment;

static void note_change(void *context)
{
    sem_post(context);
}

static void open_with(const char *parameters)
{
    struct tw_trace_row trace = { .name = "shop",
                                  .folder = tw_uuid_from_name(TW_STR("shop")),
                                  .path = TW_SOURCE_FOLDER "/examples/shop.tgid.txt.gz" };
    struct tw_config_row row = { { "id" }, "test", "Mine", "", "parent", parameters };
    struct tw_path folder = tw_test_path("data");
    struct tw_error err;

    builds = destroyed = 0;
    sem_init(&may_finish, 0, 0);
    sem_init(&changed, 0, 0);
    engine =
        tw_engine_create(&(struct tw_engine_options){ folder.text, 1, TW_DEFAULT_BUDGET_BYTES,
                                                      .changed = note_change, .context = &changed },
                         &err);
    assert_ok(engine, &err);
    experiment =
        tw_experiment_create(&(struct tw_experiment_row){ .name = "e" }, &trace, 1, engine, &err);
    assert_ok(experiment, &err);
    sem_wait(&changed);
    experiment->builders = builders = tw_builders_create(&err);
    assert_true(
        tw_array_push(&experiment->configs, tw_config_create(&type, &row, 1, folder.text, &err)));
}

static void close_all(void)
{
    tw_builders_destroy(builders);
    tw_experiment_release(experiment);
    tw_engine_destroy(engine);
}

static enum tw_errc view_of(const char *id, struct tw_view *view, struct tw_error *err)
{
    struct tw_output output;

    assert_true(tw_output_find(experiment, id, &output));
    return tw_output_view(&output, experiment, &experiment->traces[0], view, err) ? TW_OK
                                                                                  : err->code;
}

static void finish_build(void)
{
    struct tw_view view;
    struct tw_error err;

    sem_post(&may_finish);
    /* The index and the clocks also report changes. */
    while (view_of("test.first:id", &view, &err) == TW_ERR_PENDING)
        sem_wait(&changed);
}

static void expect_last_listed(const char *id, const char *name)
{
    tw_output_list outputs = { 0 };
    struct tw_error err;

    assert_ok(tw_outputs_list(experiment, &outputs, &err), &err);
    assert_string_equal(tw_array_last(&outputs)->id, id);
    assert_string_equal(tw_array_last(&outputs)->name, name);
    assert_string_equal(tw_array_last(&outputs)->parent, "test.first:id");
    free(outputs.items);
}

static void one_build_serves_all_children_and_goes_on_deletion(void **state)
{
    struct tw_path folder;
    struct tw_view view;
    struct tw_error err;

    (void)state;
    open_with("{}");
    assert_int_equal(view_of("test.kept:id", &view, &err), TW_ERR_PENDING);
    assert_int_equal(view_of("test.first:id", &view, &err), TW_ERR_PENDING);
    expect_last_listed("test.hidden:id", "Mine - Hidden");
    finish_build();
    assert_int_equal(view_of("test.kept:id", &view, &err), TW_OK);
    assert_ptr_equal(view.built, &builds);
    assert_ptr_equal(view.output, &kept);
    expect_last_listed("test.kept:id", "Mine - Kept");

    assert_ok(tw_path_format(&folder, &err, "%s", view.config->folder), &err);
    tw_experiment_cancel(experiment, true);
    assert_int_equal(access(folder.text, F_OK), 0);
    close_all();
    assert_int_equal(access(folder.text, F_OK), -1);
    assert_int_equal(builds, 1);
    assert_int_equal(destroyed, 1);
}

static void a_failed_build_keeps_its_reason_and_is_not_repeated(void **state)
{
    struct tw_view view;
    struct tw_error err;

    (void)state;
    open_with("{\"fail\":true}");
    assert_int_equal(view_of("test.first:id", &view, &err), TW_ERR_PENDING);
    finish_build();
    assert_int_equal(view_of("test.kept:id", &view, &err), TW_ERR_UNREADABLE);
    assert_string_equal(err.message, "line 3: it broke");
    close_all();
    assert_int_equal(builds, 1);
}

static void deletion_cancels_a_build(void **state)
{
    struct tw_view view;
    struct tw_error err;

    (void)state;
    open_with("{}");
    assert_int_equal(view_of("test.first:id", &view, &err), TW_ERR_PENDING);
    tw_config_retire(experiment->configs.items[0], true);
    finish_build();
    assert_int_equal(view_of("test.first:id", &view, &err), TW_ERR_CANCELLED);
    close_all();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_build_serves_all_children_and_goes_on_deletion),
        cmocka_unit_test(a_failed_build_keeps_its_reason_and_is_not_repeated),
        cmocka_unit_test(deletion_cancels_a_build),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
