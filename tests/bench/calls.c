/* A program to record with LTTng-UST: `calls COUNT` makes that many calls, on a few threads. Build
 * it with -finstrument-functions. */
#include <pthread.h>
#include <stdlib.h>

#define UNTRACED __attribute__((no_instrument_function))

enum { THREAD_COUNT = 4, MAX_DEPTH = 12 };

struct worker {
    pthread_t thread;
    long calls_left;
    unsigned dice;
};

static void call_some(struct worker *worker, int depth);

static void parse(struct worker *worker, int depth)
{
    call_some(worker, depth);
}

static void plan(struct worker *worker, int depth)
{
    call_some(worker, depth);
}

static void execute(struct worker *worker, int depth)
{
    call_some(worker, depth);
}

UNTRACED static void call_some(struct worker *worker, int depth)
{
    static void (*const callees[])(struct worker *, int) = { parse, parse, plan, execute };

    while (worker->calls_left > 0 && rand_r(&worker->dice) % MAX_DEPTH >= depth) {
        worker->calls_left--;
        callees[rand_r(&worker->dice) % 4](worker, depth + 1);
    }
}

UNTRACED static void *work(void *worker)
{
    call_some(worker, 0);
    return NULL;
}

UNTRACED int main(int argc, char **argv)
{
    struct worker workers[THREAD_COUNT];
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (struct worker){ .calls_left = (count + i) / THREAD_COUNT, .dice = i };
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return 1;
    }
    for (unsigned i = 0; i < THREAD_COUNT; i++)
        pthread_join(workers[i].thread, NULL);
    return 0;
}
