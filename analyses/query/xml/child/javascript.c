#include "analyses/query/xml/child/javascript.h"

#include <duktape.h>
#include <inttypes.h>
#include <math.h>

#include "analyses/query/xml/child/events.h"
#include "analyses/query/xml/child/report.h"

struct tw_xml_script {
    duk_idx_t place; /* Of its function, which stays on the engine's stack. */
    int line;
    bool has_thrown;
};

static duk_context *engine;

static void on_fatal(void *context, const char *message)
{
    (void)context;
    tw_xml_fail(0, "JavaScript failed: %s", message);
}

struct tw_xml_script *tw_xml_script_compile(const char *source, int line)
{
    struct tw_xml_script *script = tw_xml_allocate(sizeof *script);

    if (!engine)
        engine = duk_create_heap(NULL, NULL, NULL, NULL, on_fatal);
    tw_xml_need(engine && duk_check_stack(engine, 8));
    if (duk_pcompile_string(engine, 0, source) != 0)
        tw_xml_fail(line, "the script does not compile: %s", duk_safe_to_string(engine, -1));
    *script = (struct tw_xml_script){ duk_get_top_index(engine), line };
    return script;
}

void tw_xml_script_set(tw_name variable, struct tw_value value)
{
    struct tw_cell cell = tw_xml_cell(value);

    if (cell.type == TW_CELL_TEXT)
        duk_push_lstring(engine, cell.text.data, cell.text.size);
    else if (cell.type)
        duk_push_number(engine, cell.type == TW_CELL_REAL ? cell.real : (double)cell.integer);
    else
        duk_push_null(engine);
    duk_put_global_string(engine, tw_xml_text(variable).data);
}

static struct tw_value result_on_top(void)
{
    struct tw_str text;

    if (duk_is_null_or_undefined(engine, -1))
        return TW_NULL;
    if (!duk_is_number(engine, -1)) {
        text.data = duk_safe_to_lstring(engine, -1, &text.size);
        return TW_STRING(tw_xml_intern(text));
    }
    double number = duk_get_number(engine, -1);

    if (fabs(number) < 0x1p63 && number == trunc(number))
        return TW_INTEGER((int64_t)number);
    return isfinite(number) ? TW_REAL(number) : TW_NULL;
}

struct tw_value tw_xml_script_run(struct tw_xml_script *script)
{
    struct tw_value result = TW_NULL;

    duk_dup(engine, script->place);
    if (duk_pcall(engine, 0) == DUK_EXEC_SUCCESS) {
        result = result_on_top();
    } else if (!script->has_thrown) {
        script->has_thrown = true;
        tw_xml_note(script->line, "the script threw, first at %" PRId64 ", and gave null: %s",
                    tw_xml_now_ns(), duk_safe_to_string(engine, -1));
    }
    duk_pop(engine);
    return result;
}
