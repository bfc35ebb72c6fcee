/* Writes a consistent synthetic trace to standard output. The same arguments give the same bytes.
 *
 *   generate ftrace|json [events=N] [threads=N] [cpus=N] [depth=N] [names=N] [seed=N]
 *
 * A few threads own most of the events. Given enough events, every thread occurs, a stack deeper
 * than USUAL_DEPTH is reached, and there are at least as many function names as were asked for. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_DEPTH = 12, COMMON_NAMES = 400, FIRST_TID = 1000, PROCESS_THREADS = 8 };
enum { FLUSH_BYTES = 1 << 18, LONGEST_EVENT_BYTES = 512, COMM_COLUMNS = 16 };
enum { EVENTS, THREADS, CPUS, DEPTH, NAMES, SEED, SETTING_COUNT };

static struct {
    const char *key;
    uint64_t value;
} settings[] = { { "events=", 1000000 },    { "threads=", 512 },        { "cpus=", 8 },
                 { "depth=", USUAL_DEPTH }, { "names=", COMMON_NAMES }, { "seed=", 1 } };

#define SETTING(which) (settings[which].value)

struct frame {
    uint64_t function, start_ns;
};

struct thread {
    uint64_t tid, pid, depth;
    uint64_t syscall; /* The one it is in, plus one. */
    struct frame *stack;
    enum { SLEEPING, WOKEN, ON_CPU } state;
    bool is_unwinding;
    char comm[COMM_COLUMNS];
};

struct cpu {
    uint64_t number;
    struct thread idle, *running;
};

static struct thread *threads;
static struct cpu *cpus;
static uint64_t dice, written, threads_seen, rare_names_seen;
static uint64_t now_ns = UINT64_C(7200000000000);
static char text[FLUSH_BYTES + 2 * LONGEST_EVENT_BYTES], *at = text;

/* Output. printf() would take longer than indexing does. */

static inline void put(const char *words)
{
    size_t size = strlen(words);

    memcpy(at, words, size); // NOLINT(bugprone-not-null-terminated-result)
    at += size;
}

static inline void pad(char filler, size_t used, size_t width)
{
    for (; used < width; used++)
        *at++ = filler;
}

static void put_padded(uint64_t number, size_t width, char filler)
{
    size_t count = 1;

    for (uint64_t rest = number; rest >= 10; rest /= 10)
        count++;
    pad(filler, count, width);
    for (size_t i = count; i--; number /= 10)
        at[i] = (char)('0' + number % 10);
    at += count;
}

static inline void put_number(const char *before, uint64_t number)
{
    put(before);
    put_padded(number, 0, ' ');
}

static void flush(void)
{
    if (fwrite(text, 1, (size_t)(at - text), stdout) != (size_t)(at - text) || fflush(stdout)) {
        perror("generate");
        exit(1);
    }
    at = text;
}

/* The workload. */

/* SplitMix64. */
static uint64_t roll(uint64_t sides)
{
    uint64_t bits = dice += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (bits >> 32) * sides >> 32;
}

/* Whether another of `total` things must appear, for all to have done so well before the end. */
static bool is_due(uint64_t seen, uint64_t total)
{
    return seen < total && seen * SETTING(EVENTS) * 3 <= total * written * 4;
}

static struct thread *pick_thread(void)
{
    if (is_due(threads_seen, SETTING(THREADS)))
        return &threads[threads_seen++];
    return &threads[roll(roll(roll(SETTING(THREADS)) + 1) + 1)];
}

static bool calls_next(struct thread *thread)
{
    if (!thread->depth || thread->depth == SETTING(DEPTH)) {
        thread->is_unwinding = thread->depth;
        return !thread->depth;
    }
    if (thread->stack[thread->depth - 1].function >= COMMON_NAMES)
        return false;
    if (SETTING(DEPTH) > USUAL_DEPTH)
        return (roll(4) == 0) == thread->is_unwinding;
    return roll(SETTING(DEPTH)) >= thread->depth;
}

/* A common function has three callees, or one in a deep stack. The rare ones are leaves. */
static const struct frame *call(struct thread *thread)
{
    uint64_t common = SETTING(NAMES) < COMMON_NAMES ? SETTING(NAMES) : COMMON_NAMES;
    uint64_t caller = thread->depth ? thread->stack[thread->depth - 1].function : 0;
    uint64_t choice = SETTING(DEPTH) > USUAL_DEPTH ? 0 : roll(roll(3) + 1);
    struct frame *frame = &thread->stack[thread->depth++];

    *frame = (struct frame){ (3 * caller + 1 + choice) % common, now_ns };
    if (is_due(rare_names_seen, SETTING(NAMES) > common ? SETTING(NAMES) : 0))
        frame->function = common + rare_names_seen++;
    return frame;
}

/* ftrace text. */

static void begin_line(const struct cpu *cpu, const char *flags)
{
    const struct thread *thread = cpu->running;
    const char *comm = thread->tid ? thread->comm : "<idle>";

    now_ns += 1000 * (1 + roll(roll(64) ? 8 : 512));
    written++;
    pad(' ', strlen(comm), COMM_COLUMNS);
    put(comm);
    const char *tid = at + 1;

    put_number("-", thread->tid);
    pad(' ', (size_t)(at - tid), 7);
    put(" (");
    if (thread->tid)
        put_padded(thread->pid, 7, ' ');
    else
        put("-------");
    put(") [");
    put_padded(cpu->number, 3, '0');
    put("] ");
    put(flags);
    put_padded(now_ns / 1000000000, 6, ' ');
    put(".");
    put_padded(now_ns / 1000 % 1000000, 6, '0');
    put(": ");
}

static void switch_to(struct cpu *cpu, struct thread *next)
{
    struct thread *previous = cpu->running;
    uint64_t reason = previous->tid ? roll(8) : 0;

    begin_line(cpu, "d..2.");
    put("sched_switch: prev_comm=");
    put(previous->comm);
    put_number(" prev_pid=", previous->tid);
    put(" prev_prio=120 prev_state=");
    put(reason == 0 ? "R" : reason == 1 ? "R+" : reason == 2 ? "D" : "S");
    put(" ==> next_comm=");
    put(next->comm);
    put_number(" next_pid=", next->tid);
    put(" next_prio=120\n");
    previous->state = reason < 2 ? WOKEN : SLEEPING;
    next->state = ON_CPU;
    cpu->running = next;
}

static void wake(const struct cpu *cpu, struct thread *thread, const char *flags)
{
    begin_line(cpu, flags);
    put("sched_waking: comm=");
    put(thread->comm);
    put_number(" pid=", thread->tid);
    put(" prio=120 target_cpu=");
    put_padded(roll(SETTING(CPUS)), 3, '0');
    put("\n");
    thread->state = WOKEN;
}

static void interrupt(const struct cpu *cpu)
{
    struct thread *waiter = pick_thread();

    begin_line(cpu, "d.h1.");
    put("irq_handler_entry: irq=31 name=nvme0q1\n");
    if (waiter->state == SLEEPING)
        wake(cpu, waiter, "d.h3.");
    begin_line(cpu, "d.h1.");
    put("irq_handler_exit: irq=31 ret=handled\n");
}

static void cross_into_or_out_of_kernel(const struct cpu *cpu)
{
    static const uint64_t numbers[] = { 0, 1, 202, 232, 9, 3, 257, 7 };
    struct thread *thread = cpu->running;

    begin_line(cpu, ".....");
    if (thread->syscall) {
        put_number("sys_exit: NR ", thread->syscall - 1);
        put_number(" = ", roll(4096));
        put("\n");
        thread->syscall = 0;
        return;
    }
    thread->syscall = numbers[roll(roll(8) + 1)] + 1;
    put_number("sys_enter: NR ", thread->syscall - 1);
    put_number(" (", roll(10));
    put(", 7ffc51a0e2b0, 1000, 0, 0, 0)\n");
}

static void mark(const struct cpu *cpu)
{
    struct thread *thread = cpu->running;

    begin_line(cpu, ".....");
    if (roll(32) == 0) {
        put_number("tracing_mark_write: C|", thread->pid);
        put_number("|queue|", roll(100));
    } else if (calls_next(thread)) {
        put_number("tracing_mark_write: B|", thread->pid);
        put_number("|Pipeline::runStage", call(thread)->function);
    } else {
        put_number("tracing_mark_write: E|", thread->pid);
        thread->depth--;
    }
    put("\n");
}

static void schedule(struct cpu *cpu)
{
    struct thread *thread = pick_thread();

    if (thread->state == SLEEPING)
        wake(cpu, thread, "d..3.");
    else if (thread->state == WOKEN)
        switch_to(cpu, thread);
}

static void step_ftrace(void)
{
    struct cpu *cpu = &cpus[roll(SETTING(CPUS))];
    uint64_t percent = roll(100);

    if (percent < 2 && written + 3 <= SETTING(EVENTS))
        interrupt(cpu);
    else if (percent >= 38 || !cpu->running->tid)
        schedule(cpu);
    else if (percent >= 32)
        switch_to(cpu, &cpu->idle);
    else if (percent >= 26 || cpu->running->syscall)
        cross_into_or_out_of_kernel(cpu);
    else
        mark(cpu);
}

/* Trace Event JSON. */

static void put_microseconds(const char *key, uint64_t ns)
{
    put_number(key, ns / 1000);
    put(".");
    put_padded(ns % 1000, 3, '0');
}

static void put_object(const struct thread *thread, char phase, const struct frame *frame)
{
    put(written++ ? ",\n{\"ph\":\"" : "{\"ph\":\"");
    *at++ = phase;
    put_number("\",\"cat\":\"app\",\"name\":\"Pipeline::runStage", frame->function);
    put_number("\",\"pid\":", thread->pid);
    put_number(",\"tid\":", thread->tid);
    put_microseconds(",\"ts\":", phase == 'E' ? now_ns : frame->start_ns);
    if (phase == 'X')
        put_microseconds(",\"dur\":", now_ns - frame->start_ns);
    if (phase != 'E')
        put_number(",\"args\":{\"job\":", roll(100000));
    put(phase == 'E' ? "}" : "}}");
}

/* Every other thread tells of a call only when it returns, long after later ones began. */
static void step_json(void)
{
    struct thread *thread = pick_thread();
    bool is_late = thread->tid % 2;

    now_ns += 40 + roll(roll(64) ? 4096 : 262144);
    if (!calls_next(thread))
        put_object(thread, is_late ? 'X' : 'E', &thread->stack[--thread->depth]);
    else if (is_late)
        call(thread);
    else
        put_object(thread, 'B', call(thread));
}

static bool read_setting(const char *word)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        size_t size = strlen(settings[i].key);
        char *end;

        if (strncmp(word, settings[i].key, size) == 0) {
            SETTING(i) = strtoull(word + size, &end, 10);
            return !*end && SETTING(i) && SETTING(i) <= UINT32_MAX;
        }
    }
    return false;
}

static bool populate(void)
{
    static struct frame *frames;

    frames = calloc(SETTING(THREADS) * SETTING(DEPTH), sizeof *frames);
    threads = calloc(SETTING(THREADS), sizeof *threads);
    cpus = calloc(SETTING(CPUS), sizeof *cpus);
    if (!frames || !threads || !cpus)
        return false;
    for (uint64_t i = 0; i < SETTING(THREADS); i++) {
        threads[i] = (struct thread){ FIRST_TID + i, FIRST_TID + i - i % PROCESS_THREADS,
                                      .stack = frames + i * SETTING(DEPTH) };
        snprintf(threads[i].comm, COMM_COLUMNS, "%s%u", i % 4 ? "stage-" : "net io ",
                 (unsigned)(i % 1000000));
    }
    for (uint64_t i = 0; i < SETTING(CPUS); i++) {
        cpus[i] = (struct cpu){ i, .running = &cpus[i].idle };
        snprintf(cpus[i].idle.comm, COMM_COLUMNS, "swapper/%u", (unsigned)(i % 1000000));
    }
    return true;
}

int main(int argc, char **argv)
{
    bool is_json = argc > 1 && strcmp(argv[1], "json") == 0;
    bool ok = is_json || (argc > 1 && strcmp(argv[1], "ftrace") == 0);

    for (int i = 2; ok && i < argc; i++)
        ok = read_setting(argv[i]);
    if (!ok) {
        fputs("usage: generate ftrace|json [events|threads|cpus|depth|names|seed=N]...\n", stderr);
        return 2;
    }
    if (!populate()) {
        perror("generate");
        return 1;
    }
    dice = SETTING(SEED);
    put(is_json ? "{\"traceEvents\":[\n" : "# tracer: nop\n#\n");
    while (written < SETTING(EVENTS)) {
        (is_json ? step_json : step_ftrace)();
        if (at - text >= FLUSH_BYTES)
            flush();
    }
    put(is_json ? "\n]}\n" : "");
    flush();
    return 0;
}
