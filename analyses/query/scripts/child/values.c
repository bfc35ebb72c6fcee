#include "analyses/query/scripts/child/values.h"

#include "base/text/decimal.h"

void tw_lua_push_digits(lua_State *lua, lua_Integer value)
{
    uint8_t text[TW_INTEGER_ROOM_BYTES];

    lua_pushlstring(lua, (const char *)text, (size_t)(tw_put_integer(text, value) - text));
}

struct tw_str tw_lua_check_text(lua_State *lua, int at)
{
    struct tw_str text;

    if (lua_isinteger(lua, at)) {
        at = lua_absindex(lua, at);
        tw_lua_push_digits(lua, lua_tointeger(lua, at));
        lua_replace(lua, at);
    }
    text.data = luaL_checklstring(lua, at, &text.size);
    return text;
}

void tw_lua_check_method(lua_State *lua, const char *usage)
{
    if (!lua_istable(lua, 1))
        luaL_error(lua, "write %s(...), with a colon", usage);
}

struct tw_cell tw_lua_check_value(lua_State *lua, int at)
{
    switch (lua_type(lua, at)) {
    case LUA_TSTRING:
        return tw_cell_text(tw_lua_text_at(lua, at));
    case LUA_TNUMBER:
        return lua_isinteger(lua, at) ? tw_cell_integer(lua_tointeger(lua, at))
                                      : tw_cell_real(lua_tonumber(lua, at));
    case LUA_TBOOLEAN:
        return tw_cell_text(tw_str_of(lua_toboolean(lua, at) ? "true" : "false"));
    case LUA_TNIL:
        return TW_NULL_CELL;
    default:
        luaL_typeerror(lua, at, "string, number, boolean or nil");
        return TW_NULL_CELL;
    }
}

int64_t tw_lua_check_time(lua_State *lua, int at)
{
    if (lua_isinteger(lua, at))
        return lua_tointeger(lua, at);
    if (lua_type(lua, at) == LUA_TNUMBER)
        return luaL_error(lua, "a time must be an integer, since a float would round it: divide "
                               "with //, and write 1000000 for 1e6");
    return luaL_error(lua, "a time must be an integer, not %s", luaL_typename(lua, at));
}

void tw_lua_push_cell(lua_State *lua, struct tw_cell cell)
{
    if (cell.type == TW_CELL_TEXT)
        lua_pushlstring(lua, cell.text.data, cell.text.size);
    else if (cell.type == TW_CELL_REAL)
        lua_pushnumber(lua, cell.real);
    else if (cell.type)
        lua_pushinteger(lua, cell.integer);
    else
        lua_pushnil(lua);
}

static void push_parsed(lua_State *lua, json_t *value)
{
    luaL_checkstack(lua, 3, "JSON is nested too deeply");
    if (json_is_object(value) || json_is_array(value))
        lua_newtable(lua);
    else if (json_is_string(value))
        lua_pushlstring(lua, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        lua_pushinteger(lua, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(lua, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(lua, json_is_true(value));
    else
        lua_pushnil(lua);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        push_parsed(lua, json_object_iter_value(at));
        lua_setfield(lua, -2, json_object_iter_key(at));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        push_parsed(lua, json_array_get(value, i));
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
}

TW_RARE void tw_lua_push_json(lua_State *lua, struct tw_str text)
{
    json_t *parsed = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

    if (parsed)
        push_parsed(lua, parsed);
    else
        lua_pushlstring(lua, text.data, text.size);
    json_decref(parsed);
}
