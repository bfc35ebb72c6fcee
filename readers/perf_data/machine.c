#include "readers/perf_data/machine.h"

#include <stdio.h>

#define KERNEL_NAME TW_STR("[kernel.kallsyms]")

enum { KSYMBOL_UNREGISTER = 1 };

void tw_pd_machine_free(struct tw_pd_machine *machine)
{
    for (size_t i = 0; i < machine->tasks.count; i++)
        tw_pd_space_release(&machine->spaces, &machine->tasks.items[i].space);
    tw_pd_space_release(&machine->spaces, &machine->kernel);
    free(machine->tasks.items);
    free(machine->objects.items);
    tw_map_free(&machine->task_numbers);
    tw_map_free(&machine->object_numbers);
    tw_names_free(&machine->comms);
}

static struct tw_pd_task *find_task(const struct tw_pd_machine *machine, int32_t tid)
{
    uint32_t number = tw_map_get(&machine->task_numbers, (uint32_t)tid, 0);

    return number ? &machine->tasks.items[number - 1] : NULL;
}

struct tw_str tw_pd_machine_comm(const struct tw_pd_machine *machine, int32_t tid)
{
    const struct tw_pd_task *task = find_task(machine, tid);

    return tid ? tw_names_text(&machine->comms, task ? task->comm : TW_NO_NAME) : TW_STR("swapper");
}

const struct tw_pd_space *tw_pd_machine_space(const struct tw_pd_machine *machine, int32_t pid)
{
    const struct tw_pd_task *task = find_task(machine, pid);

    return task ? task->space : NULL;
}

struct tw_str tw_pd_machine_new_process_name(struct tw_pd_machine *machine, int32_t pid,
                                             int32_t tid)
{
    struct tw_pd_task *process = pid > 0 ? find_task(machine, pid) : NULL;

    if (!process || process->told_comm == process->comm || (pid == tid && !process->told_comm))
        return TW_STR("");
    process->told_comm = process->comm;
    return tw_names_text(&machine->comms, process->comm);
}

struct tw_str tw_pd_object_build_id(const struct tw_pd_machine *machine,
                                    const struct tw_pd_object *object)
{
    const struct tw_pd_header *header = machine->header;

    return tw_names_text(&header->texts, object->build_id
                                             ? object->build_id
                                             : tw_map_get(&header->build_ids, object->path, 0));
}

/* Valid until the next is added. NULL past the limit, or if memory ran out. */
static struct tw_pd_task *add_task(struct tw_pd_machine *machine, int32_t tid)
{
    if (!find_task(machine, tid) && machine->tasks.count < TW_PD_MAX_TASKS)
        machine->failed |=
            !tw_array_push(&machine->tasks, (struct tw_pd_task){ 0 }) ||
            !tw_map_put(&machine->task_numbers, (uint32_t)tid, 0, (uint32_t)machine->tasks.count);
    return find_task(machine, tid);
}

static void begin_thread(struct tw_pd_machine *machine, int32_t pid, int32_t tid, tw_name comm)
{
    struct tw_pd_task *thread = add_task(machine, tid);

    if (!thread)
        return;
    bool is_new = !thread->is_alive;

    thread->comm = comm;
    thread->is_alive = true;
    struct tw_pd_task *process = add_task(machine, pid);

    if (process)
        process->living_threads += is_new;
}

static void follow_comm(struct tw_pd_machine *machine, struct tw_pd_cursor *in, uint16_t misc)
{
    int32_t pid = (int32_t)tw_pd_u32(in);
    int32_t tid = (int32_t)tw_pd_u32(in);

    begin_thread(machine, pid, tid, tw_names_intern(&machine->comms, tw_pd_text(tw_pd_rest(in))));
    struct tw_pd_task *process = find_task(machine, pid);

    if (process && misc & TW_PD_COMM_EXEC)
        tw_pd_space_release(&machine->spaces, &process->space);
}

static void follow_fork(struct tw_pd_machine *machine, struct tw_pd_cursor *in, uint16_t misc)
{
    int32_t pid = (int32_t)tw_pd_u32(in);
    int32_t parent_pid = (int32_t)tw_pd_u32(in);
    int32_t tid = (int32_t)tw_pd_u32(in);
    const struct tw_pd_task *parent = find_task(machine, (int32_t)tw_pd_u32(in));

    begin_thread(machine, pid, tid, parent ? parent->comm : TW_NO_NAME);
    struct tw_pd_task *process = find_task(machine, pid);

    if (!process || pid == parent_pid || pid != tid)
        return;
    parent = find_task(machine, parent_pid);
    tw_pd_space_release(&machine->spaces, &process->space);
    /* perf marks the forks that it makes up for processes which were running already. */
    if (parent && !(misc & TW_PD_FORK_EXEC))
        process->space = tw_pd_space_share(parent->space);
}

static void follow_exit(struct tw_pd_machine *machine, struct tw_pd_cursor *in)
{
    struct tw_pd_task *process = find_task(machine, (int32_t)tw_pd_u32(in));

    tw_pd_u32(in); /* The parent's pid. */
    struct tw_pd_task *thread = find_task(machine, (int32_t)tw_pd_u32(in));

    if (!process || !thread || !thread->is_alive)
        return;
    thread->is_alive = false;
    if (!process->living_threads || --process->living_threads)
        return;
    uint32_t *slot = &machine->exited[machine->exit_count++ % TW_PD_KEPT_EXITS];

    if (machine->exit_count > TW_PD_KEPT_EXITS && !machine->tasks.items[*slot].living_threads)
        tw_pd_space_release(&machine->spaces, &machine->tasks.items[*slot].space);
    *slot = (uint32_t)(process - machine->tasks.items);
}

static void map(struct tw_pd_machine *machine, struct tw_pd_space **space,
                struct tw_pd_region region, struct tw_pd_object object, struct tw_place place,
                struct tw_notes *notes)
{
    uint64_t key = (uint64_t)object.path << 32 | object.build_id;
    uint64_t place_or_inode = object.base | object.inode;
    uint32_t number = tw_map_get(&machine->object_numbers, key, place_or_inode);

    if (!space || !tw_pd_space_has_room(&machine->spaces, *space) ||
        (!number && machine->objects.count == TW_PD_MAX_OBJECTS)) {
        tw_notes_warn(notes, TW_WARN_TOO_MANY_MAPPINGS, 1, place);
        return;
    }
    if (!number) {
        number = (uint32_t)machine->objects.count + 1;
        machine->failed |= !tw_array_push(&machine->objects, object) ||
                           !tw_map_put(&machine->object_numbers, key, place_or_inode, number);
    }
    region.object = number - 1;
    if (region.end <= region.start) /* It reaches the top, or the kernel's size was hidden. */
        region.end = UINT64_MAX;
    if (region.start < region.end && !machine->failed)
        machine->failed = !tw_pd_space_map(&machine->spaces, space, region);
}

/* Memory with no file behind it, where a compiler at run time puts its code. */
static bool is_anonymous(struct tw_str path)
{
    static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "[anon:",
                                            "[heap]", "[stack",    "/SYSV",          "/memfd:" };

    for (size_t i = 0; i < TW_ARRAY_LEN(prefixes); i++) {
        if (tw_str_starts(path, tw_str_of(prefixes[i])))
            return true;
    }
    return false;
}

/* As perf does, it keeps the path of a module whose build id was recorded, and calls any other as
 * the kernel does: "[snd_pcm]" for /lib/modules/6.1/snd-pcm.ko.xz. */
static tw_name name_module(struct tw_pd_header *header, struct tw_str path)
{
    struct tw_names *texts = &header->texts;
    tw_name whole = tw_names_intern(texts, path);
    const char *slash = memrchr(path.data, '/', path.size);
    char name[80];

    if (!slash || tw_map_get(&header->build_ids, whole, 0))
        return whole;
    path = tw_str_between(slash + 1, tw_str_end(path));
    path = tw_str_take_until(&path, '.');
    snprintf(name, sizeof name, "[%.*s]", TW_STR_ARG(path));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return tw_names_intern(texts, tw_str_of(name));
}

/* The part that only MMAP2 has. Returns whether the memory is executable. */
static bool read_identity(struct tw_pd_cursor *in, uint16_t misc, struct tw_pd_object *object,
                          struct tw_names *texts)
{
    enum { IDENTITY_BYTES = 24, PROT_EXECUTE = 4 };
    struct tw_pd_cursor identity = tw_pd_cursor_of(tw_pd_bytes(in, IDENTITY_BYTES), in->big_endian);

    if (misc & TW_PD_MMAP_BUILD_ID) {
        uint64_t size = tw_pd_number(&identity, 1);

        tw_pd_bytes(&identity, 3);
        object->build_id = tw_pd_build_id(tw_pd_bytes(&identity, size), texts);
    } else {
        tw_pd_u64(&identity); /* The device. */
        object->inode = tw_pd_u64(&identity);
    }
    uint32_t protection = tw_pd_u32(in);

    tw_pd_u32(in); /* flags */
    return protection & PROT_EXECUTE;
}

static void follow_mmap(struct tw_pd_machine *machine, struct tw_pd_cursor *in,
                        const struct tw_pd_record *record, struct tw_notes *notes)
{
    struct tw_names *texts = &machine->header->texts;
    unsigned mode = record->misc & TW_PD_MODE_MASK;
    struct tw_pd_object object = { .kind = TW_MAPPING_FILE };
    int32_t pid = (int32_t)tw_pd_u32(in);

    tw_pd_u32(in); /* tid */
    uint64_t start = tw_pd_u64(in);
    uint64_t size = tw_pd_u64(in);
    uint64_t offset = tw_pd_u64(in);
    struct tw_pd_region region = { start, start + size, start - offset };
    bool is_code = record->type == TW_PD_MMAP ? !(record->misc & TW_PD_MMAP_DATA)
                                              : read_identity(in, record->misc, &object, texts);
    struct tw_str path = tw_pd_text(tw_pd_rest(in));
    struct tw_pd_space **space = &machine->kernel;

    if (in->in.failed || mode >= TW_PD_MODE_OTHER || (!size && mode != TW_PD_MODE_KERNEL))
        return;
    if (mode == TW_PD_MODE_KERNEL) {
        /* The kernel's own name ends with that of a symbol, whose address is in `offset`. */
        bool is_module = !tw_str_starts(path, KERNEL_NAME);

        path = is_module ? path : KERNEL_NAME;
        object = (struct tw_pd_object){ .build_id = object.build_id,
                                        .kind = is_module ? TW_MAPPING_MODULE : TW_MAPPING_KERNEL,
                                        .base = is_module || !offset ? start : offset };
        region.origin = object.base;
    } else {
        struct tw_pd_task *process = add_task(machine, pid);

        space = process ? &process->space : NULL;
    }
    if (mode != TW_PD_MODE_KERNEL && is_code && is_anonymous(path)) {
        object = (struct tw_pd_object){ tw_names_printf(texts, "/tmp/perf-%d.map", pid),
                                        .kind = TW_MAPPING_JIT };
        region.origin = 0;
    } else if (object.kind == TW_MAPPING_MODULE) {
        object.path = name_module(machine->header, path);
    } else {
        object.path = tw_names_intern(texts, path);
    }
    map(machine, space, region, object, TW_BYTE(record->offset), notes);
}

/* Code that the kernel made at run time, such as a BPF program. */
static void follow_ksymbol(struct tw_pd_machine *machine, struct tw_pd_cursor *in,
                           struct tw_place place, struct tw_notes *notes)
{
    uint64_t start = tw_pd_u64(in);
    uint32_t size = tw_pd_u32(in);

    tw_pd_number(in, 2); /* Its kind. */
    if (tw_pd_number(in, 2) & KSYMBOL_UNREGISTER || !size)
        return;
    struct tw_pd_object object = { tw_names_intern(&machine->header->texts,
                                                   tw_pd_text(tw_pd_rest(in))),
                                   .kind = TW_MAPPING_MODULE, .base = start };

    map(machine, &machine->kernel, (struct tw_pd_region){ start, start + size, start }, object,
        place, notes);
}

bool tw_pd_machine_follow(struct tw_pd_machine *machine, const struct tw_pd_record *record,
                          struct tw_notes *notes)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(record->body, machine->header->big_endian);

    if (record->type == TW_PD_COMM)
        follow_comm(machine, &in, record->misc);
    else if (record->type == TW_PD_FORK)
        follow_fork(machine, &in, record->misc);
    else if (record->type == TW_PD_EXIT)
        follow_exit(machine, &in);
    else if (record->type == TW_PD_KSYMBOL)
        follow_ksymbol(machine, &in, TW_BYTE(record->offset), notes);
    else
        follow_mmap(machine, &in, record, notes);
    return !in.in.failed;
}
