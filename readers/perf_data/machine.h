/* The recorded machine at one instant: its threads' names, and what each process and the kernel
 * have mapped. It follows the records in order of time. */
#pragma once

#include "base/event/event.h"
#include "readers/perf_data/header.h"
#include "readers/perf_data/spaces.h"

enum { TW_PD_MAX_TASKS = 1 << 22, TW_PD_MAX_OBJECTS = 1 << 20, TW_PD_KEPT_EXITS = 4096 };

/* A file, the kernel or a module, or the code that one process made at run time. */
struct tw_pd_object {
    tw_name path, build_id; /* In the header's texts. */
    enum tw_mapping_kind kind;
    uint64_t base, inode; /* As in a mapping event. */
    uint32_t number;      /* In frames; 0 until the first is written. */
};

/* A thread. That whose tid is the pid also stands for the process. */
struct tw_pd_task {
    tw_name comm;
    tw_name told_comm; /* See tw_pd_machine_new_process_name(). */
    bool is_alive;
    uint32_t living_threads;
    struct tw_pd_space *space;
};

/* Start with `header` set. */
struct tw_pd_machine {
    struct tw_pd_header *header;
    TW_ARRAY(struct tw_pd_task) tasks;
    TW_ARRAY(struct tw_pd_object) objects;
    struct tw_map task_numbers, object_numbers; /* From 1. */
    struct tw_names comms;
    struct tw_pd_spaces spaces;
    struct tw_pd_space *kernel;
    /* A process is still sampled after its exit record, so its mappings are kept for a while. */
    uint32_t exited[TW_PD_KEPT_EXITS];
    size_t exit_count;
    bool failed; /* Memory ran out. */
};

void tw_pd_machine_free(struct tw_pd_machine *machine);

/* Follows a record of a mapping, a name, a fork or an exit. False if it is too short. */
bool tw_pd_machine_follow(struct tw_pd_machine *machine, const struct tw_pd_record *record,
                          struct tw_notes *notes);

/* Empty if it is not known. */
struct tw_str tw_pd_machine_comm(const struct tw_pd_machine *machine, int32_t tid);
const struct tw_pd_space *tw_pd_machine_space(const struct tw_pd_machine *machine, int32_t pid);

/* A process is called after its main thread, which may never be sampled. For a sample of another
 * thread, this gives that name once, and from then on each change of it; otherwise it is empty. */
struct tw_str tw_pd_machine_new_process_name(struct tw_pd_machine *machine, int32_t pid,
                                             int32_t tid);

/* In hexadecimal, or empty. */
struct tw_str tw_pd_object_build_id(const struct tw_pd_machine *machine,
                                    const struct tw_pd_object *object);

static inline struct tw_str tw_pd_object_path(const struct tw_pd_machine *machine,
                                              const struct tw_pd_object *object)
{
    return tw_names_text(&machine->header->texts, object->path);
}
