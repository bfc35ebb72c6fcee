#include "analyses/kernel/analysis.h"

#include "analyses/common/processes/model.h"
#include "analyses/kernel/machine.h"
#include "analyses/kernel/tables.h"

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

const struct tw_irq_family_names tw_irq_families[TW_FAMILY_COUNT] = {
    [TW_FAMILY_DEVICE] = { "IRQs", "IRQ", "irq" },
    [TW_FAMILY_VECTOR] = { "Vectors", "VECTOR", "vector" },
    [TW_FAMILY_SOFT] = { "Soft_IRQs", "SOFT_IRQ", "softirq" },
};

void tw_kernel_revise(const struct tw_kernel_result *kernel, struct tw_interval *interval)
{
    if (kernel->evidence.cpu_gaps.count && tw_status_of(interval) == TW_STATUS_WAIT_CPU &&
        tw_evidence_has_cpu_gap(&kernel->evidence, (int64_t)interval->detail.first - 1,
                                (struct tw_range){ interval->start_ns, interval->end_ns })) {
        interval->value = TW_STRING(TW_STATUS_UNKNOWN);
        interval->detail = TW_NO_DETAIL;
    }
}

bool tw_kernel_is_inferred(const struct tw_kernel_result *kernel,
                           const struct tw_interval *interval)
{
    enum tw_status status = tw_status_of(interval);

    return status >= TW_STATUS_BLOCKED &&
           tw_evidence_doubts(&kernel->evidence, tw_waker_of(interval).doubts,
                              (struct tw_range){ interval->start_ns, interval->end_ns });
}

struct tw_str tw_kernel_letters(const struct tw_kernel_result *kernel,
                                const struct tw_interval *interval)
{
    uint32_t place =
        tw_status_is_on_cpu(tw_status_of(interval)) ? 0 : interval->detail.second % TW_MAX_LETTERS;

    return tw_names_text(tw_state_names(kernel->state), kernel->letters[place]);
}

const char *tw_cause_name(enum tw_cause cause)
{
    static const char *const names[TW_CAUSE_COUNT] = {
        [TW_CAUSE_TIMER] = "timer",     [TW_CAUSE_BLOCK_DEVICE] = "block_device",
        [TW_CAUSE_NETWORK] = "network", [TW_CAUSE_SCHEDULER] = "scheduler",
        [TW_CAUSE_IPI] = "ipi",         [TW_CAUSE_INTERRUPT] = "interrupt",
    };

    return names[cause];
}

struct tw_str tw_kernel_device(const struct tw_kernel_result *kernel, struct tw_waker waker)
{
    bool is_vector =
        tw_cause_is_interrupt(waker.cause) && waker.who < tw_state_attr_count(kernel->state);

    return tw_names_text(tw_state_names(kernel->state),
                         is_vector ? tw_state_fact(kernel->state, waker.who, "name").string : 0);
}

tw_thread_number tw_kernel_find_thread(const struct tw_kernel_result *kernel, int64_t tid,
                                       struct tw_range range)
{
    tw_thread_number best = 0;
    int64_t best_shared_ns = INT64_MIN;

    for (tw_thread_number number = 1; number < kernel->thread_attrs.count; number++) {
        const struct tw_thread *thread = tw_thread_at(kernel->processes, number);
        /* If they do not overlap, this is minus the gap between them. */
        int64_t shared_ns = TW_MIN(thread->life.end_ns, range.end_ns) -
                            TW_MAX(thread->life.start_ns, range.start_ns);

        if (thread->tid.number == tid && thread->idle_cpu == TW_NO_CPU &&
            kernel->thread_attrs.items[number] && shared_ns > best_shared_ns) {
            best = number;
            best_shared_ns = shared_ns;
        }
    }
    return best;
}

static void close_result(void *data)
{
    struct tw_kernel_result *result = data;

    tw_state_destroy(result->state);
    tw_latencies_free(&result->latencies);
    tw_evidence_free(&result->evidence);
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

static bool load_letters(struct tw_kernel_result *result, struct tw_store *store,
                         struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = tw_store_get(store, TW_KERNEL_LETTERS, &bytes, err);
    struct tw_decoder in = tw_buffer_decoder(&bytes);

    for (size_t i = 0; i < TW_MAX_LETTERS; i++)
        result->letters[i] = tw_decode_below(&in, UINT32_MAX);
    tw_buffer_free(&bytes);
    return ok && tw_store_check_decoded(store, &in, err);
}

static void *open_result(struct tw_store *store, const void *const *sources, struct tw_error *err)
{
    struct tw_kernel_result *result = tw_alloc(1, sizeof *result, err);

    if (!result)
        return NULL;
    result->processes = sources[0];
    result->state = tw_state_open(store, err);
    if (result->state && tw_arrows_open(&result->arrows, store, TW_CPU_ARROWS, err) &&
        find_threads(result, err) && load_letters(result, store, err) &&
        tw_evidence_load(&result->evidence, store, err) &&
        tw_latencies_open(&result->latencies, store, &result->evidence,
                          result->processes->threads.count, err))
        return result;
    close_result(result);
    return NULL;
}

static const struct tw_state *state_of(const void *result)
{
    return ((const struct tw_kernel_result *)result)->state;
}

const struct tw_analysis_class tw_kernel_analysis = {
    .id = "kernel",
    .version = 7,
    .sources = { &tw_processes_analysis },
    .begin = tw_machine_begin,
    .consume = tw_machine_consume,
    .finish = tw_machine_finish,
    .discard = tw_machine_discard,
    .help = tw_machine_help,
    .open = open_result,
    .close = close_result,
    .outputs =
        (const struct tw_output_class *const[]){ &tw_thread_status_output, &tw_wakeups_output,
                                                 &tw_resources_output, NULL },
    .state = state_of,
    .tables =
        (const struct tw_sql_table *const[]){ &tw_sql_sched_table, &tw_sql_thread_states_table,
                                              &tw_sql_interrupts_table,
                                              &tw_sql_cpu_frequencies_table, NULL },
};
