/* How this program fails, and leaves notes. It does one job and never frees what lives as long, so
 * a failure simply jumps out of the work. A `line` is one of the XML file, or 0. */
#pragma once

#include "base/buffer.h"

/* Runs `work`. False, with `err` set, if that calls any function below that fails. */
TW_NODISCARD bool tw_xml_guard(void (*work)(void), struct tw_error *err);

/* Fails with TW_ERR_INVALID. */
_Noreturn void tw_xml_fail(int line, const char *format, ...) TW_PRINTF(2, 3);

/* For a call that sets an error: pass it `tw_xml_error`, and its result to tw_xml_check(). */
extern struct tw_error tw_xml_error;
_Noreturn void tw_xml_raise(int line);

static inline void tw_xml_check(bool ok, int line)
{
    if (!ok)
        tw_xml_raise(line);
}

/* Fails for lack of memory unless `ok`. */
static inline void tw_xml_need(bool ok)
{
    tw_xml_check(ok || tw_fail_memory(&tw_xml_error), 0);
}

/* Zeroed memory. */
void *tw_xml_allocate(size_t bytes);

/* Adds a line to the result's messages. */
void tw_xml_note(int line, const char *format, ...) TW_PRINTF(2, 3);
const struct tw_buffer *tw_xml_notes(void);
