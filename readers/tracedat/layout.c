/* The format is in trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). Version 6 is a run of sized parts
 * and then a table of the CPUs' data. Version 7 has a chain of sections of options; the tables are
 * options, and come last in the file. */
#include "readers/tracedat/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "readers/common/subprocess/bytes.h"

enum option {
    OPTION_DONE = 0,
    OPTION_CPU_STATISTICS = 2,
    OPTION_BUFFER = TW_DAT_BUFFER,
    OPTION_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_TSC_TO_NS = 14,
    OPTION_TEXT_BUFFER = 22,
};

enum { TAG_BYTES = 10, MAX_TEXT_BYTES = 4096, MAX_PARTS = 1 << 20 };
enum { CLOCK_LIST_BYTES = 256, MIN_PAGE_BYTES = 256, MAX_PAGE_BYTES = 1 << 24 };

/* Reading past the end gives zeros and sets `ended`, so a caller checks once. */
struct parser {
    int fd;
    uint64_t at;
    bool ended;
    struct tw_dat_layout *layout;
    uint32_t cpus;
    int instances;
    size_t parts; /* Bounds the work that a damaged file can ask for. */
    bool has_buffer, past_top_statistics;
    struct tw_error *err;
};

static void skip(struct parser *in, uint64_t size)
{
    uint64_t end = in->layout->file_size;

    in->ended |= in->at > end || size > end - in->at;
    in->at = in->ended ? end : in->at + size;
}

static void take(struct parser *in, void *to, size_t size)
{
    uint64_t from = in->at;

    skip(in, size);
    in->ended = in->ended || pread(in->fd, to, size, (off_t)from) != (ssize_t)size;
    if (in->ended)
        memset(to, 0, size);
}

static uint64_t take_number(struct parser *in, size_t size)
{
    uint8_t bytes[8];

    take(in, bytes, size);
    return tw_load_unsigned(bytes, size, in->layout->big_endian);
}

/* Takes text up to its NUL, and keeps what fits. */
static void take_text(struct parser *in, char *to, size_t capacity)
{
    char text[MAX_TEXT_BYTES + 1] = "";

    if (in->ended || in->at > in->layout->file_size ||
        pread(in->fd, text, MAX_TEXT_BYTES, (off_t)in->at) <= 0)
        in->ended = true;
    skip(in, strlen(text) + 1);
    snprintf(to, capacity, "%.*s", (int)capacity - 1, text);
}

static bool fail_damaged(struct parser *in, const char *what)
{
    return tw_fail(in->err, TW_ERR_UNREADABLE, "it is damaged: %s, near byte %" PRIu64, what,
                   in->at);
}

static bool check_whole(struct parser *in, const char *part)
{
    return !in->ended ||
           tw_fail(in->err, TW_ERR_UNREADABLE,
                   "it is cut short or damaged: it ends at byte %" PRIu64 ", without %s",
                   in->layout->file_size, part);
}

static bool go_on(struct parser *in)
{
    in->ended |= ++in->parts > MAX_PARTS;
    return !in->ended;
}

static bool fail_latency(struct parser *in)
{
    return tw_fail(in->err, TW_ERR_UNSUPPORTED,
                   "it holds a latency tracer's text, not events; open the output of `trace-cmd "
                   "report` instead");
}

/* Compressed data is a count of chunks, each with its two sizes. False if they are not all there.
 */
static bool measure_chunks(struct parser in, struct tw_dat_extent *extent)
{
    in.at = extent->offset;
    for (uint64_t left = take_number(&in, 4); left && !in.ended; left--) {
        uint64_t stored = take_number(&in, 4);

        extent->plain_size += take_number(&in, 4);
        skip(&in, stored);
        in.ended |= !stored;
    }
    return !in.ended;
}

static bool take_extent(struct parser *in, int instance, uint64_t cpu, uint32_t page_bytes)
{
    struct tw_dat_layout *layout = in->layout;
    struct tw_dat_extent extent = { instance, (int)cpu, page_bytes, take_number(in, 8) };

    extent.size_at = in->at;
    extent.size = take_number(in, 8);
    if (in->ended || !extent.size)
        return true;
    if (cpu >= TW_MAX_CPUS || layout->extents.count == TW_DAT_MAX_EXTENTS)
        return fail_damaged(in, "it lists too many CPUs");
    if (page_bytes < MIN_PAGE_BYTES || page_bytes > MAX_PAGE_BYTES || page_bytes & (page_bytes - 1))
        return fail_damaged(in, "its page size makes no sense");
    uint64_t present = layout->file_size - TW_MIN(extent.offset, layout->file_size);

    if (extent.size > present || (layout->is_compressed && !measure_chunks(*in, &extent))) {
        layout->is_cut = extent.is_cut = true;
        extent.size = layout->is_compressed ? 0 : present - present % page_bytes;
    }
    if (!layout->is_compressed || !extent.size)
        extent.plain_size = extent.size;
    return tw_array_push(&layout->extents, extent) || tw_fail_memory(in->err);
}

/* The buffer's extents begin at `first_extent`. The clock of a buffer that has none is ignored. */
static void note_clock(struct parser *in, struct tw_str clock, size_t first_extent)
{
    static const char *const tick_clocks[] = { "counter", "uptime", "x86-tsc", "ppc-tb",
                                               "s390-tod" };
    struct tw_dat_layout *layout = in->layout;

    for (size_t i = 0; i < TW_ARRAY_LEN(tick_clocks) && first_extent < layout->extents.count; i++) {
        if (tw_str_equal(clock, tw_str_of(tick_clocks[i])))
            layout->tick_clock = tick_clocks[i];
    }
}

/* Takes "local [global] counter" into `list`, and gives the chosen one, or nothing. */
static struct tw_str take_clock(struct parser *in, char list[static CLOCK_LIST_BYTES])
{
    take_text(in, list, CLOCK_LIST_BYTES);
    struct tw_str rest = tw_str_of(list);

    tw_str_take_until(&rest, '[');
    return tw_str_take_until(&rest, ']');
}

static void set_clock(struct parser *in, struct tw_str clock)
{
    if (clock.size)
        snprintf(in->layout->clock, sizeof in->layout->clock, "%.*s", TW_STR_ARG(clock));
}

/* The table may be followed by its buffer's clock, which older files name nowhere else. */
static bool take_old_table(struct parser *in, int instance)
{
    size_t first = in->layout->extents.count;
    char list[CLOCK_LIST_BYTES];
    bool ok = true;

    for (uint32_t cpu = 0; ok && cpu < in->cpus && go_on(in); cpu++)
        ok = take_extent(in, instance, cpu, in->layout->page_bytes);
    struct parser after = *in;
    uint64_t size = take_number(&after, 8);
    struct tw_str clock = size && size < sizeof list ? take_clock(&after, list) : TW_STR("");

    if (instance < 0)
        set_clock(in, clock);
    note_clock(in, instance < 0 ? tw_str_of(in->layout->clock) : clock, first);
    return ok;
}

/* An instance's table lies just before its data, so a cut may have taken both. */
static bool take_old_buffer(struct parser *in)
{
    size_t known = in->layout->extents.count;
    char tag[TAG_BYTES];

    in->at = take_number(in, 8);
    take(in, tag, sizeof tag);
    if (!in->ended && memcmp(tag, "flyrecord", sizeof tag) != 0)
        return fail_damaged(in, "an instance has no table of its data");
    if (!take_old_table(in, in->instances++))
        return false;
    if (in->ended) {
        in->layout->is_cut = true;
        in->layout->extents.count = known;
    }
    in->ended = false;
    return true;
}

static bool take_buffer(struct parser *in)
{
    struct parser section = *in;
    size_t first = in->layout->extents.count;
    char name[2];
    char clock[sizeof in->layout->clock];
    bool ok = true;

    section.at = take_number(in, 8);
    take_number(&section, 2);
    in->layout->is_compressed = take_number(&section, 2) & TW_DAT_IS_COMPRESSED;
    take_text(in, name, sizeof name);
    take_text(in, clock, sizeof clock);
    if (!in->has_buffer)
        memcpy(in->layout->clock, clock, sizeof clock);
    in->has_buffer = true;
    int instance = name[0] ? in->instances++ : -1;
    uint32_t page_bytes = (uint32_t)take_number(in, 4);

    for (uint64_t left = take_number(in, 4); ok && left && go_on(in); left--)
        ok = take_extent(in, instance, take_number(in, 4), page_bytes);
    note_clock(in, tw_str_of(clock), first);
    return ok;
}

/* "CPU: 2\nentries: 0\n...read events: 0". Those of instances follow, after "Buffer: name". */
static void take_statistics(struct parser *in)
{
    char text[512];
    int64_t cpu;

    take_text(in, text, sizeof text);
    struct tw_str rest = tw_str_trim(tw_str_of(text));

    in->past_top_statistics |= !tw_str_take(&rest, TW_STR("CPU: "));
    if (!in->past_top_statistics && tw_str_take_digits(&rest, &cpu) && cpu < TW_MAX_CPUS)
        in->layout->cpu_is_empty[cpu] =
            strstr(text, "\nentries: 0\n") && strstr(text, "\nread events: 0\n");
}

static bool take_option(struct parser *in, uint64_t id)
{
    char list[CLOCK_LIST_BYTES];

    if (id == OPTION_BUFFER)
        return in->layout->version == 6 ? take_old_buffer(in) : take_buffer(in);
    if (id == OPTION_TEXT_BUFFER)
        return fail_latency(in);
    if (id == OPTION_CPU_STATISTICS)
        take_statistics(in);
    if (id == OPTION_UNAME)
        take_text(in, in->layout->uname, sizeof in->layout->uname);
    if (id == OPTION_CLOCK && !in->has_buffer)
        set_clock(in, take_clock(in, list));
    if (id == OPTION_TSC_TO_NS) /* The library applies it, unless its multiplier is 0. */
        in->layout->clock_is_scaled = take_number(in, 4);
    return true;
}

/* Stops after the id of the last. */
static bool take_options(struct parser *in)
{
    for (uint64_t id; go_on(in) && (id = take_number(in, 2)) != OPTION_DONE;) {
        uint64_t size = take_number(in, 4);
        uint64_t start = in->at;

        if (size && !in->ended && !take_option(in, id))
            return false;
        in->at = start;
        skip(in, size);
    }
    return true;
}

static void skip_formats(struct parser *in)
{
    for (uint64_t left = take_number(in, 4); left && go_on(in); left--)
        skip(in, take_number(in, 8));
}

static void skip_old_headers(struct parser *in)
{
    char name[1];

    for (int i = 0; i < 2; i++) { /* Of a page, and of an event. */
        take_text(in, name, sizeof name);
        skip(in, take_number(in, 8));
    }
    skip_formats(in); /* ftrace's own. */
    for (uint64_t systems = take_number(in, 4); systems && go_on(in); systems--) {
        take_text(in, name, sizeof name);
        skip_formats(in);
    }
    skip(in, take_number(in, 4)); /* Kernel symbols. */
    skip(in, take_number(in, 4)); /* trace_printk() formats. */
    skip(in, take_number(in, 8)); /* Thread names. */
}

static bool read_version_6(struct parser *in)
{
    char tag[TAG_BYTES];

    skip_old_headers(in);
    in->cpus = (uint32_t)take_number(in, 4);
    if (in->cpus > TW_MAX_CPUS)
        return fail_damaged(in, "it lists too many CPUs");
    take(in, tag, sizeof tag);
    if (!memcmp(tag, "options  ", sizeof tag)) {
        if (!take_options(in))
            return false;
        take(in, tag, sizeof tag);
    }
    if (!memcmp(tag, "latency  ", sizeof tag))
        return fail_latency(in);
    if (!in->ended && memcmp(tag, "flyrecord", sizeof tag) != 0)
        return fail_damaged(in, "the table of its data is missing");
    return take_old_table(in, -1) && check_whole(in, "all of its headers");
}

static bool read_version_7(struct parser *in)
{
    char version[1];

    take_text(in, in->layout->compression, sizeof in->layout->compression);
    take_text(in, version, sizeof version);
    uint64_t last_link_at = 0;
    size_t whole_extents = 0;

    for (uint64_t next = take_number(in, 8); next && go_on(in);) {
        if (next < in->at)
            return fail_damaged(in, "its sections of options form a loop");
        in->at = next;
        if (take_number(in, 2) != OPTION_DONE || take_number(in, 2) & TW_DAT_IS_COMPRESSED)
            return fail_damaged(in, "a section of options is not where it should be");
        skip(in, 4 + 8); /* Its description and size. */
        if (!take_options(in))
            return false;
        skip(in, 4);
        next = take_number(in, 8);
        if (!in->ended) {
            last_link_at = in->at - 8;
            whole_extents = in->layout->extents.count;
        }
    }
    in->ended |= !in->has_buffer;
    if (!in->ended || !last_link_at)
        return check_whole(in, "the table of its data, which version 7 keeps at the end");
    in->layout->broken_link_at = last_link_at;
    in->layout->extents.count = whole_extents;
    return true;
}

static int compare_extents(const void *first, const void *second)
{
    const struct tw_dat_extent *a = first;
    const struct tw_dat_extent *b = second;

    return a->instance != b->instance ? TW_COMPARE(a->instance, b->instance)
                                      : TW_COMPARE(a->cpu, b->cpu);
}

bool tw_dat_layout_read(int fd, struct tw_dat_layout *layout, struct tw_error *err)
{
    struct parser in = { fd, TW_DAT_MAGIC.size, .layout = layout, .err = err };
    struct stat status;
    char version[8];

    *layout = (struct tw_dat_layout){ 0 };
    if (fstat(fd, &status) != 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "its size is not known");
    layout->file_size = (uint64_t)status.st_size;
    take_text(&in, version, sizeof version);
    layout->big_endian = take_number(&in, 1);
    skip(&in, 1); /* The size of a long. */
    layout->page_bytes = (uint32_t)take_number(&in, 4);
    if (!check_whole(&in, "all of its headers"))
        return false;
    if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
        return tw_fail(err, TW_ERR_UNSUPPORTED,
                       "it is a trace.dat of version '%s'; only 6 and 7 are read", version);
    layout->version = (unsigned)(version[0] - '0');
    if (!(layout->version == 6 ? read_version_6(&in) : read_version_7(&in)))
        return false;
    tw_array_sort(&layout->extents, compare_extents);
    return true;
}
