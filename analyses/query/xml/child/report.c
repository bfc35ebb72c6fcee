#include "analyses/query/xml/child/report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct tw_error tw_xml_error;

static jmp_buf way_out;
static struct tw_error *outcome;
static struct tw_buffer notes;

bool tw_xml_guard(void (*work)(void), struct tw_error *err)
{
    outcome = err;
    if (setjmp(way_out))
        return false;
    work();
    return true;
}

void tw_xml_raise(int line)
{
    if (line)
        tw_error_set(outcome, tw_xml_error.code, "line %d: %s", line, tw_xml_error.message);
    else
        *outcome = tw_xml_error;
    longjmp(way_out, 1);
}

void tw_xml_fail(int line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(tw_xml_error.message, sizeof tw_xml_error.message, format, arguments);
    va_end(arguments);
    tw_xml_error.code = TW_ERR_INVALID;
    tw_xml_raise(line);
}

void *tw_xml_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);

    tw_xml_need(memory);
    return memory;
}

void tw_xml_note(int line, const char *format, ...)
{
    char text[sizeof tw_xml_error.message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tw_buffer_printf(&notes, "line %d: %s\n", line, text);
}

const struct tw_buffer *tw_xml_notes(void)
{
    return &notes;
}
