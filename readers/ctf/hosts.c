#include "readers/ctf/hosts.h"

#include "readers/ctf/finder.h"
#include "readers/ctf/trace.h"

/* What cannot be read counts as no kernel: the reader will tell of it. */
bool tw_ctf_has_several_kernels(const char *folder)
{
    struct tw_ctf_budget budget = TW_CTF_FIRST_BUDGET;
    struct tw_buffer first_host = { 0 };
    struct tw_notes notes = { 0 };
    struct tw_ctf_finder finder;
    struct tw_error unreadable;
    bool has_several = false;

    if (!tw_ctf_finder_open(&finder, folder, NULL, &unreadable))
        return false;
    for (bool goes_on = true; goes_on && !has_several && tw_ctf_finder_next(&finder);) {
        struct tw_ctf_trace *trace = NULL;
        struct tw_buffer text = { 0 };

        goes_on =
            tw_ctf_trace_load(&trace, finder.path.text, "", &text, &budget, &notes, &unreadable);
        if (goes_on && trace && trace->is_kernel && *trace->host) {
            if (!first_host.size)
                tw_buffer_add_str(&first_host, tw_str_of(trace->host));
            has_several = !first_host.failed &&
                          !tw_str_equal(tw_buffer_str(&first_host), tw_str_of(trace->host));
        }
        tw_ctf_trace_destroy(trace);
        tw_buffer_free(&text);
    }
    tw_ctf_finder_close(&finder);
    tw_buffer_free(&first_host);
    tw_notes_free(&notes);
    return has_several;
}
