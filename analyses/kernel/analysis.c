#include "analyses/kernel/analysis.h"

#include "analyses/kernel/machine.h"
#include "analyses/processes/analysis.h"

const struct tw_style tw_status_styles[TW_STATUS_COUNT] = {
    [TW_STATUS_UNKNOWN] = { "Unknown", "Process", 0x646464, 0.33, NULL },
    [TW_STATUS_USER] = { "Usermode", "Process", 0x00c800, 1, NULL },
    [TW_STATUS_SYSCALL] = { "System call", "Process", 0x0000c8, 1, NULL },
    [TW_STATUS_INTERRUPT] = { "Interrupt", "Interrupts", 0xc80064, 0.75, NULL },
    [TW_STATUS_BLOCKED] = { "Wait blocked", "Process", 0xc8c800, 0.5, NULL },
    [TW_STATUS_WAIT_CPU] = { "Wait for CPU", "Process", 0xc86400, 0.5, NULL },
    [TW_STATUS_WAIT] = { "Wait", "Process", 0xc8c8c8, 0.5, NULL },
    [TW_STATUS_IDLE] = { "Idle", "Process", 0xc8c8c8, 0.66, NULL },
    [TW_STATUS_SOFTIRQ] = { "Soft Irq", "Interrupts", 0xc89664, 1, NULL },
    [TW_STATUS_SOFTIRQ_RAISED] = { "Soft Irq raised", "Interrupts", 0xc8c800, 1, NULL },
};

static void close_result(void *data)
{
    struct tw_kernel_result *result = data;

    tw_state_destroy(result->state);
    free(result->thread_attrs.items);
    free(result);
}

static bool find_threads(struct tw_kernel_result *result, struct tw_error *err)
{
    const struct tw_state *state = result->state;
    tw_attr threads = tw_state_find(state, TW_ROOT_ATTR, "Threads");

    if (!threads)
        return true;
    if (!tw_array_extend(&result->thread_attrs, result->processes->threads.count))
        return tw_fail_memory(err);
    for (tw_attr attr = tw_state_first_child(state, threads); attr;
         attr = tw_state_next_sibling(state, attr)) {
        uint64_t number = (uint64_t)tw_state_fact(state, attr, "thread").integer;

        if (number < result->thread_attrs.count)
            result->thread_attrs.items[number] = attr;
    }
    return true;
}

static void *open_result(struct tw_store *store, const void *source, struct tw_error *err)
{
    struct tw_kernel_result *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    result->processes = source;
    result->state = tw_state_open(store, err);
    if (result->state && tw_arrows_open(&result->arrows, store, TW_CPU_ARROWS, err) &&
        find_threads(result, err))
        return result;
    close_result(result);
    return NULL;
}

const struct tw_analysis_class tw_kernel_analysis = {
    .id = "kernel",
    .version = 1,
    .source = &tw_processes_analysis,
    .begin = tw_machine_begin,
    .consume = tw_machine_consume,
    .finish = tw_machine_finish,
    .discard = tw_machine_discard,
    .open = open_result,
    .close = close_result,
    .outputs = (const struct tw_output_class *const[]){ &tw_thread_status_output,
                                                        &tw_resources_output, NULL },
};
