#include "analyses/query/scripts/child/state.h"

#include "analyses/query/scripts/child/sandbox.h"
#include "analyses/query/scripts/child/values.h"
#include "analyses/query/scripts/segments.h"

enum { MAX_SEGMENT_FIELDS = 64 };

static struct tw_script_writer *writer;

static tw_handle child_of(lua_State *lua, tw_handle parent, struct tw_str name)
{
    struct tw_error err;
    tw_handle child;

    if (!tw_script_attribute(writer, parent, name, &child, &err))
        tw_sandbox_raise(lua, &err);
    return child;
}

/* An attribute, or the path of one, which is then made. */
static tw_handle check_attribute(lua_State *lua, int at)
{
    struct tw_lua_reference reference = tw_lua_reference_at(lua, at);
    tw_handle attribute = 0;

    if (reference.tag == TW_LUA_ATTRIBUTE)
        return (tw_handle)reference.number;
    if (!lua_isstring(lua, at))
        luaL_typeerror(lua, at, "attribute or path");
    struct tw_str path = tw_lua_check_text(lua, at);

    for (bool has_more = true; has_more;) {
        size_t size = path.size;
        struct tw_str name = tw_str_take_until(&path, '/');

        has_more = name.size < size;
        attribute = child_of(lua, attribute, name);
    }
    return attribute;
}

static int attribute(lua_State *lua)
{
    tw_lua_check_method(lua, "state:attribute");
    tw_handle found = check_attribute(lua, 2);

    for (int at = 3; at <= lua_gettop(lua); at++)
        found = child_of(lua, found, tw_lua_check_text(lua, at));
    tw_lua_push_reference(lua, TW_LUA_ATTRIBUTE, found);
    return 1;
}

/* Reads the attribute and the time that most methods start with. */
static struct tw_change begin_change(lua_State *lua, enum tw_change_kind kind, const char *usage)
{
    struct tw_change change = { kind };

    tw_lua_check_method(lua, usage);
    change.attribute = check_attribute(lua, 2);
    change.ts_ns = tw_lua_check_time(lua, 3);
    return change;
}

static void apply(lua_State *lua, const struct tw_change *change)
{
    struct tw_error err;

    if (!tw_script_apply(writer, change, &err))
        tw_sandbox_raise(lua, &err);
}

static int apply_with_value(lua_State *lua, enum tw_change_kind kind, const char *usage)
{
    struct tw_change change = begin_change(lua, kind, usage);

    change.value = tw_lua_check_value(lua, 4);
    apply(lua, &change);
    return 0;
}

TW_HOT static int set(lua_State *lua)
{
    return apply_with_value(lua, TW_CHANGE_SET, "state:set");
}

static int push(lua_State *lua)
{
    return apply_with_value(lua, TW_CHANGE_PUSH, "state:push");
}

static int clear(lua_State *lua)
{
    struct tw_change change = begin_change(lua, TW_CHANGE_CLEAR, "state:clear");

    apply(lua, &change);
    return 0;
}

static int pop(lua_State *lua)
{
    struct tw_change change = begin_change(lua, TW_CHANGE_POP, "state:pop");

    tw_lua_push_cell(lua, tw_script_get(writer, change.attribute));
    apply(lua, &change);
    return 1;
}

static int increment(lua_State *lua)
{
    struct tw_change change = begin_change(lua, TW_CHANGE_INCREMENT, "state:increment");

    change.value = lua_isnone(lua, 4) ? tw_cell_integer(1) : tw_lua_check_value(lua, 4);
    apply(lua, &change);
    tw_lua_push_cell(lua, tw_script_get(writer, change.attribute));
    return 1;
}

static int get(lua_State *lua)
{
    tw_lua_check_method(lua, "state:get");
    tw_lua_push_cell(lua, tw_script_get(writer, check_attribute(lua, 2)));
    return 1;
}

static int arrow(lua_State *lua)
{
    struct tw_change change = begin_change(lua, TW_CHANGE_ARROW, "state:arrow");

    change.target = check_attribute(lua, 4);
    change.end_ns = tw_lua_check_time(lua, 5);
    apply(lua, &change);
    return 0;
}

static int color(lua_State *lua)
{
    struct tw_error err;

    tw_lua_check_method(lua, "state:color");
    struct tw_change change = { TW_CHANGE_COLOR, .value = tw_lua_check_value(lua, 2) };

    if (!tw_color_parse(tw_lua_check_text(lua, 3), &change.color, &err))
        tw_sandbox_raise(lua, &err);
    apply(lua, &change);
    return 0;
}

static int by_name(const void *left, const void *right)
{
    return tw_str_compare(*(const struct tw_str *)left, *(const struct tw_str *)right);
}

/* As "a=1, b=2". They go by name, since a table has no order. */
static void format_fields(lua_State *lua, int table, struct tw_buffer *content)
{
    struct {
        struct tw_str name;
        struct tw_cell value;
    } fields[MAX_SEGMENT_FIELDS];
    size_t count = 0;

    luaL_checktype(lua, table, LUA_TTABLE);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1), count++) {
        if (lua_type(lua, -2) != LUA_TSTRING || count == MAX_SEGMENT_FIELDS)
            luaL_error(lua, "a segment may have %d fields, each with a name", MAX_SEGMENT_FIELDS);
        fields[count].name = tw_lua_text_at(lua, -2);
        fields[count].value = tw_lua_check_value(lua, lua_gettop(lua));
    }
    qsort(fields, count, sizeof *fields, by_name);
    for (size_t i = 0; i < count; i++)
        tw_script_content_add(content, fields[i].name, fields[i].value);
}

static int segment(lua_State *lua)
{
    static struct tw_buffer content; /* A Lua error would leak a local one. */
    struct tw_change change = { TW_CHANGE_SEGMENT };
    struct tw_error err;

    tw_lua_check_method(lua, "state:segment");
    change.value = tw_cell_text(tw_lua_check_text(lua, 2));
    change.ts_ns = tw_lua_check_time(lua, 3);
    change.end_ns = tw_lua_check_time(lua, 4);
    tw_buffer_clear(&content);
    if (!lua_isnoneornil(lua, 5))
        format_fields(lua, 5, &content);
    if (!tw_buffer_check(&content, &err))
        tw_sandbox_raise(lua, &err);
    change.content = tw_buffer_str(&content);
    apply(lua, &change);
    return 0;
}

void tw_lua_state_install(lua_State *lua, struct tw_script_writer *script_writer)
{
    static const luaL_Reg methods[] = {
        { "attribute", attribute },
        { "set", set },
        { "clear", clear },
        { "push", push },
        { "pop", pop },
        { "increment", increment },
        { "get", get },
        { "arrow", arrow },
        { "color", color },
        { "segment", segment },
        { NULL, NULL },
    };

    writer = script_writer;
    luaL_newlib(lua, methods);
    lua_setglobal(lua, "state");
}
