#include "readers/uftrace/tasks.h"

#include <stdio.h>

#include "readers/common/input/lines.h"
#include "readers/ftrace/prefix.h"

enum { MAX_ANCESTORS = 1024, MAX_SESSION_MAPPINGS = 1 << 14 };

/* Each links to the one before it of its process, or of its session. */
struct tw_uftrace_session {
    int64_t start_ns;
    struct tw_str id, program;
    uint32_t previous, last_mapping, last_library, mapping_count;
    bool has_map;
};

struct tw_uftrace_mapping {
    uint64_t start, end;
    int64_t opened_ns; /* Of a library from dlopen(), whose end is not known. */
    tw_name module;
    uint32_t previous;
};

void tw_uftrace_tasks_free(struct tw_uftrace_tasks *tasks)
{
    tw_buffer_free(&tasks->text);
    tw_map_free(&tasks->task_numbers);
    tw_map_free(&tasks->session_numbers);
    free(tasks->all.items);
    free(tasks->sessions.items);
    free(tasks->mappings.items);
    tw_uftrace_modules_free(&tasks->modules);
}

struct tw_uftrace_task *tw_uftrace_task_find(const struct tw_uftrace_tasks *tasks, int64_t tid)
{
    uint32_t number = tw_map_get(&tasks->task_numbers, (uint64_t)tid, 0);

    return number && tasks->all.items ? &tasks->all.items[number] : NULL;
}

struct tw_uftrace_task *tw_uftrace_task_for(struct tw_uftrace_tasks *tasks, int64_t tid,
                                            struct tw_error *err)
{
    const struct tw_uftrace_task new = { .pid = TW_NO_ID, .records = { TW_TIME_MAX, TW_TIME_MIN } };
    struct tw_uftrace_task *known = tw_uftrace_task_find(tasks, tid);

    if (known || !tw_uftrace_charge(tasks->folder, 2 * sizeof new, err))
        return known;
    if (tw_array_push(&tasks->all, new) &&
        tw_map_put(&tasks->task_numbers, (uint64_t)tid, 0, (uint32_t)tasks->all.count - 1))
        return tw_array_last(&tasks->all);
    tw_fail_memory(err);
    return NULL;
}

/* The value of " key=value", or of a last " key="value"". */
static struct tw_str value_of(struct tw_str line, struct tw_str key)
{
    const char *found = tw_str_find(line, key);
    struct tw_str rest = found ? tw_str_between(found + key.size, tw_str_end(line)) : TW_STR("");

    if (!tw_str_take_char(&rest, '"'))
        return tw_str_take_until(&rest, ' ');
    rest.size -= tw_str_ends(rest, TW_STR("\""));
    return rest;
}

static int64_t id_of(struct tw_str line, struct tw_str key, int64_t otherwise)
{
    int64_t id;

    return tw_str_to_int(value_of(line, key), &id) ? id : otherwise;
}

static bool add_mapping(struct tw_uftrace_tasks *tasks, struct tw_uftrace_session *session,
                        uint32_t *last, struct tw_uftrace_mapping mapping, struct tw_error *err)
{
    if (++session->mapping_count > MAX_SESSION_MAPPINGS)
        return tw_fail(err, TW_ERR_LIMIT, "a program has more than %d libraries",
                       MAX_SESSION_MAPPINGS);
    mapping.previous = *last;
    if (!mapping.module || !tw_array_push(&tasks->mappings, mapping))
        return tw_fail_memory(err);
    *last = (uint32_t)tasks->mappings.count - 1;
    return tw_uftrace_charge(tasks->folder, sizeof mapping, err);
}

static uint64_t session_key(struct tw_str id)
{
    return tw_hash(id, TW_HASH_STABLE);
}

static bool add_session(struct tw_uftrace_tasks *tasks, struct tw_uftrace_task *process,
                        struct tw_str line, int64_t ts_ns, struct tw_error *err)
{
    struct tw_uftrace_session session = { ts_ns, value_of(line, TW_STR(" sid=")),
                                          value_of(line, TW_STR(" exename=")),
                                          process->last_session };
    struct tw_str *program = &session.program;
    const char *slash = program->size ? memrchr(program->data, '/', program->size) : NULL;
    uint32_t number = (uint32_t)tasks->sessions.count;

    if (slash)
        *program = tw_str_between(slash + 1, tw_str_end(*program));
    if (!tw_array_push(&tasks->sessions, session) ||
        !tw_map_put(&tasks->session_numbers, session_key(session.id), 0, number))
        return tw_fail_memory(err);
    process->last_session = number;
    return tw_uftrace_charge(tasks->folder, 2 * sizeof session, err);
}

static bool add_library(struct tw_uftrace_tasks *tasks, struct tw_str line, int64_t ts_ns,
                        struct tw_error *err)
{
    uint32_t number =
        tw_map_get(&tasks->session_numbers, session_key(value_of(line, TW_STR(" sid="))), 0);
    struct tw_uftrace_session *session = &tasks->sessions.items[number];
    struct tw_uftrace_mapping mapping = { .end = UINT64_MAX, .opened_ns = ts_ns };
    struct tw_str base = value_of(line, TW_STR(" base="));

    if (!number || !tw_str_take_hex(&base, &mapping.start))
        return true;
    mapping.module =
        tw_uftrace_module_for(&tasks->modules, value_of(line, TW_STR(" libname=")), TW_STR(""));
    return add_mapping(tasks, session, &session->last_library, mapping, err);
}

static bool read_line(struct tw_uftrace_tasks *tasks, struct tw_str line, struct tw_error *err)
{
    struct tw_str time = value_of(line, TW_STR(" timestamp="));
    int64_t pid = id_of(line, TW_STR(" pid="), id_of(line, TW_STR(" tid="), TW_NO_ID));
    bool is_thread = tw_str_starts(line, TW_STR("TASK "));
    int64_t ts_ns;

    if (!tw_take_seconds(&time, &ts_ns) || pid == TW_NO_ID)
        return true;
    if (tw_str_starts(line, TW_STR("DLOP ")))
        return add_library(tasks, line, ts_ns, err);
    struct tw_uftrace_task *task =
        tw_uftrace_task_for(tasks, is_thread ? id_of(line, TW_STR(" tid="), pid) : pid, err);

    if (!task)
        return false;
    task->pid = pid;
    if (tw_str_starts(line, TW_STR("FORK "))) {
        task->parent = id_of(line, TW_STR(" ppid="), 0);
        task->fork_ns = ts_ns;
    }
    return !tw_str_starts(line, TW_STR("SESS ")) || add_session(tasks, task, line, ts_ns, err);
}

bool tw_uftrace_tasks_load(struct tw_uftrace_tasks *tasks, struct tw_uftrace_folder *folder,
                           struct tw_error *err)
{
    tasks->folder = folder;
    /* A Python function's address is its place in a symbol file that no map mentions. */
    tasks->script_module =
        tw_uftrace_module_for(&tasks->modules, TW_STR("python.fake"), TW_STR(""));
    if (!tasks->script_module || !tw_array_extend(&tasks->all, 1) ||
        !tw_array_extend(&tasks->sessions, 1) || !tw_array_extend(&tasks->mappings, 1))
        return tw_fail_memory(err);
    if (!tw_uftrace_read_text(folder, TW_STR("task.txt"), "", &tasks->text, err))
        return false;
    for (struct tw_str text = tw_buffer_str(&tasks->text); text.size;) {
        if (!read_line(tasks, tw_take_line(&text), err))
            return false;
    }
    return true;
}

struct tw_uftrace_view tw_uftrace_view_at(const struct tw_uftrace_tasks *tasks, int64_t pid,
                                          int64_t ts_ns)
{
    const struct tw_uftrace_session *sessions = tasks->sessions.items;
    const struct tw_uftrace_mapping *mappings = tasks->mappings.items;
    const struct tw_uftrace_task *process = tw_uftrace_task_find(tasks, pid);
    struct tw_uftrace_view view = { .until_ns = INT64_MAX };
    int64_t at_ns = ts_ns;

    for (size_t steps = 0; process && !view.session && steps < MAX_ANCESTORS; steps++) {
        for (view.session = process->last_session;
             view.session && sessions[view.session].start_ns > at_ns;
             view.session = sessions[view.session].previous)
            view.until_ns = steps ? view.until_ns : sessions[view.session].start_ns;
        at_ns = process->fork_ns;
        process = tw_uftrace_task_find(tasks, process->parent);
    }
    /* A daemon's parent may be gone before the fork is recorded. */
    if (!view.session && tasks->sessions.count > 1)
        view.session = 1;
    for (view.library = sessions[view.session].last_library;
         view.library && mappings[view.library].opened_ns > ts_ns;
         view.library = mappings[view.library].previous)
        view.until_ns = TW_MIN(view.until_ns, mappings[view.library].opened_ns);
    view.program = view.session ? sessions[view.session].program : TW_STR("");
    return view;
}

/* "start-end perms offset device inode path build-id:id". Old versions list each segment. */
static bool read_mapping(struct tw_uftrace_tasks *tasks, struct tw_uftrace_session *session,
                         struct tw_str line, struct tw_error *err)
{
    enum { WORDS_BEFORE_PATH = 4 };
    const struct tw_str key = TW_STR(" build-id:");
    struct tw_uftrace_mapping mapping = { 0 };

    if (!tw_str_take_hex(&line, &mapping.start) || !tw_str_take_char(&line, '-') ||
        !tw_str_take_hex(&line, &mapping.end))
        return true;
    for (size_t i = 0; i < WORDS_BEFORE_PATH; i++) {
        tw_str_take_blanks(&line);
        tw_str_take_until(&line, ' ');
    }
    const char *found = tw_str_find(line, key);
    struct tw_str path = tw_str_trim(found ? tw_str_between(line.data, found) : line);
    struct tw_uftrace_mapping *last = &tasks->mappings.items[session->last_mapping];

    if (!path.size || path.data[0] == '[')
        return true;
    mapping.module = tw_uftrace_module_for(&tasks->modules, path, value_of(line, key));
    if (!session->last_mapping || last->module != mapping.module)
        return add_mapping(tasks, session, &session->last_mapping, mapping, err);
    last->end = mapping.end;
    return true;
}

static bool read_map(struct tw_uftrace_tasks *tasks, struct tw_uftrace_session *session,
                     struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    char name[64];

    session->has_map = true;
    snprintf(name, sizeof name, "sid-%.*s", TW_STR_ARG(session->id));
    bool ok = tw_uftrace_read_text(tasks->folder, tw_str_of(name), ".map", &text, err);

    for (struct tw_str rest = tw_buffer_str(&text); ok && rest.size;)
        ok = read_mapping(tasks, session, tw_take_line(&rest), err);
    tasks->folder->held_bytes -= ok ? text.size : 0;
    tw_buffer_free(&text);
    return ok;
}

/* Looks in the mapping that begins nearest below the address, from `number` back. */
static struct tw_uftrace_function *search(struct tw_uftrace_tasks *tasks, uint32_t number,
                                          uint64_t address, struct tw_error *err)
{
    const struct tw_uftrace_mapping *best = NULL;
    struct tw_uftrace_function *function = NULL;

    for (; number; number = tasks->mappings.items[number].previous) {
        const struct tw_uftrace_mapping *mapping = &tasks->mappings.items[number];

        if (mapping->start <= address && address < mapping->end &&
            (!best || mapping->start > best->start))
            best = mapping;
    }
    if (best && !tasks->folder->has_relative_symbols)
        function =
            tw_uftrace_module_find(&tasks->modules, tasks->folder, best->module, address, err);
    if (best && !function)
        function = tw_uftrace_module_find(&tasks->modules, tasks->folder, best->module,
                                          address - best->start, err);
    return function;
}

struct tw_uftrace_function *
tw_uftrace_find_function(struct tw_uftrace_tasks *tasks, const struct tw_uftrace_view *view,
                         uint64_t address, struct tw_uftrace_found *found, struct tw_error *err)
{
    struct tw_uftrace_session *session = &tasks->sessions.items[view->session];

    if (!view->session || (!session->has_map && !read_map(tasks, session, err)))
        return NULL;
    struct tw_uftrace_function *function = search(tasks, session->last_mapping, address, err);

    if (!function)
        function = search(tasks, view->library, address, err);
    if (!function && address <= UINT32_MAX)
        function = tw_uftrace_module_find(&tasks->modules, tasks->folder, tasks->script_module,
                                          address, err);
    *found = (struct tw_uftrace_found){ address, view->session, view->library, function };
    return function;
}
