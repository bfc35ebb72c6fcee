#include "readers/ninja/builds.h"

/* An output's time lies near one end of its step, so lines of one build agree on its start to
 * about this much. */
#define SLACK_NS INT64_C(1000000000)

static int by_time_of_build(const void *left, const void *right)
{
    const struct tw_ninja_line *a = left;
    const struct tw_ninja_line *b = right;

    return a->began_ns != b->began_ns ? TW_COMPARE(a->began_ns, b->began_ns)
                                      : TW_COMPARE(a->number, b->number);
}

static int by_step(const void *left, const void *right)
{
    const struct tw_ninja_line *a = left;
    const struct tw_ninja_line *b = right;

    if (a->build != b->build)
        return TW_COMPARE(a->build, b->build);
    if (a->start_ns != b->start_ns)
        return TW_COMPARE(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return TW_COMPARE(a->end_ns, b->end_ns);
    return a->command != b->command ? TW_COMPARE(a->command, b->command)
                                    : TW_COMPARE(a->number, b->number);
}

/* A step is logged when it ends, so within a build the ends never fall. */
static size_t end_of_run(const tw_ninja_lines *lines, size_t first)
{
    size_t end = first + 1;

    while (end < lines->count && lines->items[end].end_ns >= lines->items[end - 1].end_ns)
        end++;
    return end;
}

/* A step that left its output alone has an older time, so the latest is the one to trust. */
static int64_t start_of_run(const tw_ninja_lines *lines, size_t first, size_t end)
{
    int64_t began_ns = 0;

    for (size_t i = first; i < end; i++)
        began_ns = TW_MAX(began_ns, lines->items[i].began_ns);
    return began_ns;
}

/* Ninja compacts the whole log, and then appends again. So all is in order from the last run that
 * seems to have begun before the run ahead of it had ended. */
static size_t count_compacted(const tw_ninja_lines *lines)
{
    int64_t ended_ns = 0;
    size_t compacted = 0;

    for (size_t first = 0, end; first < lines->count; first = end) {
        end = end_of_run(lines, first);
        int64_t began_ns = start_of_run(lines, first, end);
        int64_t length_ns = lines->items[end - 1].end_ns;

        if (began_ns && began_ns + TW_MIN(SLACK_NS, length_ns / 2) < ended_ns)
            compacted = end;
        ended_ns = began_ns ? began_ns + length_ns : 0;
    }
    return compacted;
}

static void number_builds(tw_ninja_lines *lines, size_t compacted)
{
    struct tw_ninja_line *items = lines->items;
    uint32_t builds = 0;

    if (compacted)
        qsort(items, compacted, sizeof *items, by_time_of_build);
    for (size_t i = 0; i < lines->count; i++) {
        builds += !i || (i < compacted ? items[i].began_ns - items[i - 1].began_ns > SLACK_NS
                                       : i == compacted || items[i].end_ns < items[i - 1].end_ns);
        items[i].build = builds - 1;
    }
}

struct ending {
    int64_t end_ns;
    uint32_t line;
};

static int by_end(const void *left, const void *right)
{
    const struct ending *a = left;
    const struct ending *b = right;

    return a->end_ns != b->end_ns ? TW_COMPARE(a->end_ns, b->end_ns) : TW_COMPARE(a->line, b->line);
}

/* Each step takes the row of the earliest that has ended, so there are as many rows as steps ever
 * ran at once. `endings` has room for them all. */
static void pack_build(struct tw_ninja_line *lines, size_t count, struct ending *endings)
{
    size_t steps = 0;
    uint32_t rows = 0;

    for (size_t i = 0; i < count; i++) {
        if (!i || !tw_ninja_same_step(&lines[i], &lines[i - 1]))
            endings[steps++] = (struct ending){ lines[i].end_ns, (uint32_t)i };
    }
    qsort(endings, steps, sizeof *endings, by_end);
    for (size_t i = 0; i < count; i++) {
        if (i && tw_ninja_same_step(&lines[i], &lines[i - 1]))
            lines[i].row = lines[i - 1].row;
        else if (endings->line < i && endings->end_ns <= lines[i].start_ns)
            lines[i].row = lines[endings++->line].row;
        else
            lines[i].row = rows++;
    }
}

bool tw_ninja_arrange(tw_ninja_lines *lines, size_t *compacted, struct tw_error *err)
{
    struct ending *endings = tw_alloc(lines->count, sizeof *endings, err);

    if (!endings)
        return false;
    *compacted = count_compacted(lines);
    number_builds(lines, *compacted);
    tw_array_sort(lines, by_step);
    for (size_t first = 0, end = 0; first < lines->count; first = end) {
        while (end < lines->count && lines->items[end].build == lines->items[first].build)
            end++;
        pack_build(&lines->items[first], end - first, endings);
    }
    free(endings);
    return true;
}
