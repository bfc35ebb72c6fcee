#include "readers/tracedat/child/library.h"

#include <errno.h>
#include <stdio.h>

#include "readers/common/subprocess/sender.h"

/* The last line that the library printed. */
static struct {
    char text[160];
    size_t size;
    bool is_complete;
} complaint;

struct opening {
    int fd, instance;
    struct tracecmd_input *top, *buffer;
};

static ssize_t hear_complaint(void *unused, const char *text, size_t size)
{
    (void)unused;
    for (size_t i = 0; i < size; i++) {
        if (complaint.is_complete && text[i] != '\n')
            complaint.size = 0;
        complaint.is_complete = text[i] == '\n';
        if (!complaint.is_complete && complaint.size < sizeof complaint.text)
            complaint.text[complaint.size++] = text[i];
    }
    return (ssize_t)size;
}

static void listen_to_library(void)
{
    FILE *ear = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = hear_complaint });

    if (ear) {
        setvbuf(ear, NULL, _IONBF, 0);
        stdout = stderr = ear;
    }
    tracecmd_set_loglevel(TEP_LOG_WARNING);
}

static bool fail_with_complaint(const char *what, struct tw_error *err)
{
    struct tw_str text = tw_str_trim((struct tw_str){ complaint.text, complaint.size });

    return tw_fail(err, TW_ERR_UNREADABLE, "%s%s%.*s", what, text.size ? ": " : "",
                   TW_STR_ARG(text));
}

static bool open_headers(void *context, struct tw_error *err)
{
    struct opening *opening = context;
    char path[32];

    /* tracecmd_open_fd() would go on to the data, and crash if that is damaged. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", opening->fd);
    opening->top = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);
    return opening->top || fail_with_complaint("libtracecmd refuses them", err);
}

static bool open_buffer(void *context, struct tw_error *err)
{
    struct opening *opening = context;
    struct tracecmd_input *top = opening->top;

    complaint.size = 0;
    if (opening->instance >= 0)
        opening->buffer = tracecmd_buffer_instance_handle(top, opening->instance);
    else
        opening->buffer = tracecmd_init_data(top) == 0 ? top : NULL;
    return opening->buffer || fail_with_complaint("libtracecmd refuses it", err);
}

struct tracecmd_input *tw_dat_library_open(int fd, const struct tw_dat_layout *layout,
                                           struct tw_error *err)
{
    struct opening opening = { fd };

    listen_to_library();
    if (tw_survive_crash(open_headers, &opening, err))
        return opening.top;
    if (tw_str_find(tw_str_of(err->message), TW_STR("Unsupported file compression")))
        tw_error_set(err, TW_ERR_UNSUPPORTED,
                     "its sections are compressed with '%s', which this libtracecmd lacks; run "
                     "`trace-cmd convert --compression none` where it was recorded",
                     layout->compression);
    else
        tw_error_set(err, TW_ERR_UNREADABLE, "its headers are damaged: %s", err->message);
    return NULL;
}

struct tracecmd_input *tw_dat_library_buffer(struct tracecmd_input *top, int instance,
                                             struct tw_error *err)
{
    struct opening opening = { .instance = instance, .top = top };

    return tw_survive_crash(open_buffer, &opening, err) ? opening.buffer : NULL;
}

enum tw_step tw_dat_library_read(struct tracecmd_input *buffer, int cpu, bool from_start,
                                 struct tep_record **record, struct tw_error *err)
{
    complaint.size = 0;
    errno = 0;
    *record = from_start ? tracecmd_read_cpu_first(buffer, cpu) : tracecmd_read_data(buffer, cpu);
    if (*record)
        return TW_STEP_ITEM;
    if (!complaint.size && !errno)
        return TW_STEP_END;
    /* A chunk that does not decompress leaves only errno. */
    fail_with_complaint(complaint.size ? "a page is damaged" : "a compressed chunk is damaged",
                        err);
    return TW_STEP_FAILED;
}
