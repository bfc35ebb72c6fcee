#include "analyses/common/symbols/child/demangle.h"

#if TW_HAVE_DEMANGLE

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares its own. */

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

/* Back references let a short name stand for an exponential amount of text, or of work. */
enum { MAX_TEXT_BYTES = 1 << 14, TICK_US = 20000, MAX_TICKS = 2 };

static sigjmp_buf give_up;
static volatile sig_atomic_t ticks_left; /* 0 between names. */

static void on_tick(int signal)
{
    (void)signal;
    if (ticks_left && --ticks_left == 0)
        siglongjmp(give_up, 1);
}

static void start_ticking(void)
{
    static bool started;

    if (started)
        return;
    started = true;
    sigaction(SIGVTALRM,
              &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_NODEFER | SA_RESTART },
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){ { 0, TICK_US }, { 0, TICK_US } }, NULL);
}

/* The room is there already, so a jump never leaves the allocator half way. */
static void add_text(const char *text, size_t size, void *context)
{
    struct tw_buffer *out = context;

    if (size >= MAX_TEXT_BYTES - out->size)
        siglongjmp(give_up, 1);
    tw_buffer_add(out, text, size);
}

/* Rust goes first, since its older names are also valid in C++. */
static bool try_both(const char *name, struct tw_buffer *out)
{
    if (rust_demangle_callback(name, DMGL_NO_OPTS, add_text, out))
        return true;
    out->size = 0;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI, add_text, out);
}

void tw_demangle(const char *name, struct tw_buffer *out)
{
    tw_buffer_clear(out);
    if (!tw_buffer_room(out, MAX_TEXT_BYTES))
        return;
    start_ticking();
    if (sigsetjmp(give_up, 0) == 0) {
        ticks_left = MAX_TICKS;
        bool ok = try_both(name[0] == '_' && name[1] == '_' ? name + 1 : name, out); /* Mach-O */

        ticks_left = 0;
        if (ok)
            return;
    }
    ticks_left = 0;
    out->size = 0;
}

#else

void tw_demangle(const char *name, struct tw_buffer *out)
{
    (void)name;
    tw_buffer_clear(out);
}

#endif
