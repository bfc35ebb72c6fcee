/* Writes to standard output a trace of an ordinary shape that is hard on memory.
 *
 *   shapes frames|overlaps|lost-ends|async-names COUNT */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 8, DEPTH = 6, ONE_END_LOST_IN = 100, OPEN_SPANS = 16, LONGEST_REQUEST_US = 10000 };

static uint64_t now_us = 1000000;

static uint64_t roll(uint64_t sides)
{
    static uint64_t dice = 1;

    dice = dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (dice >> 32) * sides >> 32;
}

/* Begins a line of atrace's, up to its payload. */
static void mark(unsigned thread)
{
    now_us += 1 + roll(20);
    printf("app-%u (100) [00%u] ..... %" PRIu64 ".%06" PRIu64 ": tracing_mark_write: ",
           100 + thread, thread, now_us / 1000000, now_us % 1000000);
}

static void end_call(unsigned thread)
{
    mark(thread);
    puts("E|100");
}

/* Each has a name of its own, and eight children. */
static void write_frames(uint64_t count)
{
    static const char *const children[] = { "input",  "animation", "inflate", "measure",
                                            "layout", "draw",      "record",  "commit" };

    for (uint64_t frame = 0; frame < count; frame++) {
        mark(0);
        printf("B|100|Choreographer#doFrame %" PRIu64 "\n", 1000 + frame);
        for (size_t i = 0; i < sizeof children / sizeof *children; i++) {
            mark(0);
            printf("B|100|%s\n", children[i]);
            end_call(0);
        }
        end_call(0);
    }
}

/* Requests on one thread, each of which begins while others are under way. */
static void write_overlaps(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t kind = roll(100);

        now_us += 1 + roll(20);
        printf("%c{\"ph\":\"X\",\"name\":\"get%c%c\",\"pid\":1,\"tid\":1,\"ts\":%" PRIu64
               ",\"dur\":%" PRIu64 "}\n",
               i ? ',' : '[', (char)('A' + kind / 10), (char)('a' + kind % 10), now_us,
               1 + roll(LONGEST_REQUEST_US));
    }
    puts("]");
}

static void write_lost_ends(uint64_t count)
{
    unsigned depths[THREADS] = { 0 };

    for (uint64_t written = 0; written < count; written++) {
        unsigned thread = (unsigned)roll(THREADS);

        while (roll(DEPTH) < depths[thread] && roll(ONE_END_LOST_IN) == 0)
            depths[thread]--;
        if (roll(DEPTH) < depths[thread]) {
            depths[thread]--;
            end_call(thread);
        } else {
            mark(thread);
            printf("B|100|step%c%c\n", 'A' + depths[thread]++, (char)('a' + roll(3)));
        }
    }
}

/* A few are open at a time. */
static void write_async_names(uint64_t count)
{
    for (uint64_t i = 0; i < count + OPEN_SPANS; i++) {
        for (int is_end = 0; is_end < 2; is_end++) {
            uint64_t id = is_end ? i - OPEN_SPANS : i;

            if (id < count)
                printf("%c{\"ph\":\"%c\",\"cat\":\"net\",\"name\":\"GET /item/%" PRIu64
                       "\",\"id\":%" PRIu64 ",\"pid\":1,\"tid\":1,\"ts\":%" PRIu64 "}\n",
                       i ? ',' : '[', "be"[is_end], id, id, now_us += 1 + roll(20));
        }
    }
    puts("]");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(uint64_t count);
    } shapes[] = { { "frames", write_frames },
                   { "overlaps", write_overlaps },
                   { "lost-ends", write_lost_ends },
                   { "async-names", write_async_names } };

    for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].write(strtoull(argv[2], NULL, 10));
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: shapes frames|overlaps|lost-ends|async-names COUNT\n", stderr);
    return 2;
}
