#include "analyses/query/xml/child/value.h"

#include <errno.h>

#include "analyses/query/scripts/result.h"
#include "analyses/query/xml/child/report.h"

static const char *const type_names[] = { [TW_XML_INT] = "int",
                                          [TW_XML_LONG] = "long",
                                          [TW_XML_DOUBLE] = "double",
                                          [TW_XML_STRING] = "string" };

static struct tw_names names;

tw_name tw_xml_intern(struct tw_str text)
{
    tw_name name = tw_names_intern(&names, text);

    tw_xml_check(name || tw_names_check(&names, &tw_xml_error), 0);
    return name;
}

struct tw_str tw_xml_text(tw_name name)
{
    return tw_names_text(&names, name);
}

struct tw_cell tw_xml_cell(struct tw_value value)
{
    return tw_script_cell(&names, value);
}

tw_name tw_xml_to_text(struct tw_value value)
{
    static struct tw_buffer text;

    if (!tw_xml_is_number(value))
        return value.type ? value.string : tw_xml_name("null");
    tw_buffer_clear(&text);
    tw_cell_format(tw_xml_cell(value), &text);
    tw_xml_need(!text.failed);
    return tw_xml_intern(tw_buffer_str(&text));
}

/* A long double holds either exactly. */
static long double number_of(struct tw_value value)
{
    return value.type == TW_VALUE_REAL ? (long double)value.real : (long double)value.integer;
}

int tw_xml_compare(struct tw_value a, struct tw_value b)
{
    if (tw_xml_is_number(a) && tw_xml_is_number(b))
        return TW_COMPARE(number_of(a), number_of(b));
    tw_name left = tw_xml_to_text(a);
    tw_name right = tw_xml_to_text(b);

    return tw_str_compare(tw_xml_text(left), tw_xml_text(right));
}

enum tw_xml_type tw_xml_type_named(const char *name)
{
    enum tw_xml_type type = TW_XML_STRING;

    while (type && strcmp(name, type_names[type]) != 0)
        type--;
    return type;
}

static bool parse(struct tw_value *value, enum tw_xml_type type)
{
    struct tw_str text = tw_xml_text(value->string);
    double real;
    char *end;

    if (type == TW_XML_DOUBLE) {
        if (!tw_str_to_real(text, &real))
            return false;
        *value = TW_REAL(real);
        return true;
    }
    errno = 0;
    int64_t integer = strtoll(text.data, &end, 10);

    if (errno || !text.size || end != tw_str_end(text) ||
        (type == TW_XML_INT && integer != (int32_t)integer))
        return false;
    *value = TW_INTEGER(integer);
    return true;
}

bool tw_xml_convert(struct tw_value *value, enum tw_xml_type type)
{
    long double most = type == TW_XML_INT ? INT32_MAX : INT64_MAX;

    if (!type || !value->type)
        return true;
    if (type == TW_XML_STRING)
        *value = TW_STRING(tw_xml_to_text(*value));
    else if (value->type == TW_VALUE_STRING)
        return parse(value, type);
    else if (type == TW_XML_DOUBLE)
        *value = TW_REAL((double)number_of(*value));
    else if (value->type == TW_VALUE_REAL)
        *value = TW_INTEGER((int64_t)TW_MAX(-most - 1, TW_MIN(number_of(*value), most)));
    else if (type == TW_XML_INT)
        value->integer = (int32_t)value->integer;
    return true;
}

struct tw_value tw_xml_force(struct tw_value value, enum tw_xml_type type, int line)
{
    if (!tw_xml_convert(&value, type))
        tw_xml_fail(line, "'%.100s' is not a number of the type %s", tw_xml_text(value.string).data,
                    type_names[type]);
    return value;
}
