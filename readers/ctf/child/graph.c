#include "readers/ctf/child/graph.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/child_main.h"
#include "readers/common/subprocess/sender.h"

/* Version 1 of the message protocol came with CTF 2. */
#ifdef TW_HAVE_CTF2
enum { PROTOCOL_VERSION = 1 };
#else
enum { PROTOCOL_VERSION = 0 };
#endif

struct run {
    const struct tw_ctf_trace *traces;
    size_t trace_count;
    bt_graph *graph;
    TW_ARRAY(const bt_port_output *) ports;
    tw_ctf_consumer *consume;
    void *context;
    struct tw_error *err;
    bool consumed;
};

static const bt_component_class_source *source_class;
static struct tw_str root_folder;
static bt_logging_level logging = BT_LOGGING_LEVEL_NONE;

const char *tw_ctf_below_root(const char *path)
{
    struct tw_str rest = tw_str_of(path);

    if (tw_str_take(&rest, root_folder))
        tw_str_take_char(&rest, '/');
    return rest.data;
}

/* Drops the details that follow ": name=", which are mostly addresses. */
static void fail_with_cause(struct tw_str cause, struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    const char *equals = memchr(cause.data, '=', cause.size);
    const char *colon = equals ? memrchr(cause.data, ':', (size_t)(equals - cause.data)) : NULL;

    if (colon)
        cause = tw_str_between(cause.data, colon);
    for (const char *path; (path = tw_str_find(cause, root_folder));) {
        tw_buffer_add_str(&text, tw_str_between(cause.data, path));
        cause = tw_str_between(path + root_folder.size, tw_str_end(cause));
        if (!tw_str_take_char(&cause, '/'))
            tw_buffer_add_byte(&text, '.');
    }
    tw_error_set(err, TW_ERR_UNREADABLE, "%.*s%.*s", TW_STR_ARG(tw_buffer_str(&text)),
                 TW_STR_ARG(cause));
    tw_buffer_free(&text);
}

bool tw_ctf_fail(struct tw_error *err)
{
    const bt_error *error = bt_current_thread_take_error();
    const char *cause = "libbabeltrace2 gave no reason";

    /* The first cause is the deepest. */
    if (error && bt_error_get_cause_count(error))
        cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
    fail_with_cause(tw_str_of(cause), err);
    if (error)
        bt_error_release(error);
    return false;
}

bool tw_ctf_graph_prepare(const char *root, struct tw_error *err)
{
    static const bt_plugin_set *plugins;

    root_folder = tw_str_of(root);
    setenv("BABELTRACE_PLUGIN_CTF_METADATA_LOG_LEVEL", "E", 1); /* The parser has its own. */
    if (bt_plugin_find_all_from_file(TW_CTF_PLUGIN, BT_TRUE, &plugins) ==
        BT_PLUGIN_FIND_ALL_FROM_FILE_STATUS_OK)
        source_class = bt_plugin_borrow_source_component_class_by_name_const(
            bt_plugin_set_borrow_plugin_by_index_const(plugins, 0), "fs");
    return source_class || tw_fail(err, TW_ERR_UNSUPPORTED, "cannot load '" TW_CTF_PLUGIN "'");
}

static bt_value *parameters_for(const struct tw_ctf_trace *trace)
{
    bt_value *parameters = bt_value_map_create();
    bt_value *inputs = NULL;
    bool ok = parameters && !bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);

    for (size_t i = 0; ok && i < trace->folders.count; i++)
        ok = !bt_value_array_append_string_element(inputs, trace->folders.items[i]);
    if (ok)
        return parameters;
    bt_value_put_ref(parameters);
    return NULL;
}

static bool add_source(struct run *run, size_t number, struct tw_error *err)
{
    bt_value *parameters = parameters_for(&run->traces[number]);
    const bt_component_source *source;
    char name[32];

    snprintf(name, sizeof name, "trace %zu", number);
    bool ok = (parameters && !bt_graph_add_source_component(run->graph, source_class, name,
                                                            parameters, logging, &source)) ||
              tw_ctf_fail(err);

    bt_value_put_ref(parameters);
    for (uint64_t i = 0; ok && i < bt_component_source_get_output_port_count(source); i++)
        ok = tw_array_push(&run->ports,
                           bt_component_source_borrow_output_port_by_index_const(source, i)) ||
             tw_fail_memory(err);
    tw_parent_keep_alive();
    return ok;
}

static bool add_sources(void *context, struct tw_error *err)
{
    struct run *run = context;
    bool ok = true;

    for (size_t i = 0; ok && i < run->trace_count; i++)
        ok = add_source(run, i, err);
    return ok;
}

static bt_component_class_initialize_method_status
initialize_sink(bt_self_component_sink *self, bt_self_component_sink_configuration *configuration,
                const bt_value *parameters, void *data)
{
    const struct run *run = data;

    (void)configuration, (void)parameters;
    bt_self_component_set_data(bt_self_component_sink_as_self_component(self), data);
    for (size_t i = 0; i < run->ports.count; i++) {
        char name[32];

        snprintf(name, sizeof name, "%zu", i);
        if (bt_self_component_sink_add_input_port(self, name, NULL, NULL))
            return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
    }
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_sink_consume_method_status consume_all(bt_self_component_sink *self)
{
    struct run *run = bt_self_component_get_data(bt_self_component_sink_as_self_component(self));
    bt_message_iterator **iterators = tw_alloc(run->ports.count, sizeof *iterators, run->err);

    for (size_t i = 0; iterators && i < run->ports.count; i++) {
        if (bt_message_iterator_create_from_sink_component(
                self, bt_self_component_sink_borrow_input_port_by_index(self, i), &iterators[i]))
            bt_current_thread_clear_error();
    }
    run->consumed = iterators && run->consume(run->context, iterators, run->ports.count, run->err);
    free(iterators);
    return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
}

static bool run_sink(struct run *run, struct tw_error *err)
{
    bt_component_class_sink *class = bt_component_class_sink_create("tracewell", consume_all);
    const bt_component_sink *sink;

    if (!class || bt_component_class_sink_set_initialize_method(class, initialize_sink) ||
        bt_graph_add_sink_component_with_initialize_method_data(run->graph, class, "sink", NULL,
                                                                run, BT_LOGGING_LEVEL_NONE, &sink))
        return tw_ctf_fail(err);
    for (size_t i = 0; i < run->ports.count; i++) {
        if (bt_graph_connect_ports(run->graph, run->ports.items[i],
                                   bt_component_sink_borrow_input_port_by_index_const(sink, i),
                                   NULL))
            return tw_ctf_fail(err);
    }
    return bt_graph_run(run->graph) == BT_GRAPH_RUN_STATUS_OK ? run->consumed : tw_ctf_fail(err);
}

static bool release_graph(void *graph, struct tw_error *err)
{
    (void)err;
    bt_graph_put_ref(graph);
    return true;
}

bool tw_ctf_graph_run(const struct tw_ctf_trace *traces, size_t count, tw_ctf_consumer *consume,
                      void *context, struct tw_error *err)
{
    struct run run = { traces, count, .consume = consume, .context = context, .err = err };

    bt_current_thread_clear_error(); /* A crash may have left one. */
    run.graph = bt_graph_create(PROTOCOL_VERSION);
    bool ok = run.graph ? tw_survive_crash(add_sources, &run, err) : tw_ctf_fail(err);

    /* A graph that has failed or run may hold what a crash left behind, so it is not released. */
    if (ok)
        ok = consume ? run_sink(&run, err) : tw_survive_crash(release_graph, run.graph, err);
    free(run.ports.items);
    return ok;
}

/* "01-02 10:00:00.000 7 7 E PLUGIN/CTF/META/PARSER yyerror@parser.y:9 [trace 0] At line 5: ..." */
static void take_first_logged(int log, struct tw_error *err)
{
    char text[1024];
    ssize_t size = pread(log, text, sizeof text, 0);
    struct tw_str rest = { text, size > 0 ? (size_t)size : 0 };
    struct tw_str line = tw_str_take_until(&rest, '\n');

    tw_str_take_until(&line, '@');
    tw_str_take_until(&line, ' ');
    if (tw_str_take_char(&line, '['))
        tw_str_take_until(&line, ']');
    if (line.size)
        fail_with_cause(tw_str_trim(line), err);
}

bool tw_ctf_graph_try_aloud(const struct tw_ctf_trace *trace, struct tw_error *err)
{
    int log = memfd_create("log", MFD_CLOEXEC);
    int saved = dup(STDERR_FILENO);

    if (log >= 0 && saved >= 0 && dup2(log, STDERR_FILENO) >= 0)
        logging = BT_LOGGING_LEVEL_ERROR;
    bool ok = tw_ctf_graph_run(trace, 1, NULL, NULL, err);

    logging = BT_LOGGING_LEVEL_NONE;
    if (saved >= 0)
        dup2(saved, STDERR_FILENO);
    if (!ok)
        take_first_logged(log, err);
    tw_close(saved);
    tw_close(log);
    return ok;
}
