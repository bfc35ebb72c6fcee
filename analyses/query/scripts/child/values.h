/* Values on their way into and out of Lua. */
#pragma once

#include <jansson.h>
#include <lauxlib.h>

#include "base/text/cell.h"

/* Events, their fields and attributes are light userdata: they cost no memory, and no script can
 * forge one. The pointer holds a tag and a number. */
enum tw_lua_tag { TW_LUA_NO_TAG, TW_LUA_EVENT, TW_LUA_FIELDS, TW_LUA_ATTRIBUTE };

struct tw_lua_reference {
    enum tw_lua_tag tag;
    uint64_t number; /* Below 2^62. */
};

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a reference needs 64 bits");

static inline void tw_lua_push_reference(lua_State *lua, enum tw_lua_tag tag, uint64_t number)
{
    uint64_t bits = number << 2 | tag;
    void *pointer;

    memcpy(&pointer, &bits, sizeof pointer);
    lua_pushlightuserdata(lua, pointer);
}

/* It has no tag if the value is of another type: the address of full userdata is aligned. */
static inline struct tw_lua_reference tw_lua_reference_at(lua_State *lua, int at)
{
    uintptr_t bits = (uintptr_t)lua_touserdata(lua, at);

    return (struct tw_lua_reference){ bits & 3, bits >> 2 };
}

/* Pushes an integer as text, several times faster than Lua's own snprintf. */
void tw_lua_push_digits(lua_State *lua, lua_Integer value);

/* Its data is NULL unless the value is a string or a number, which is then replaced by its text. */
static inline struct tw_str tw_lua_text_at(lua_State *lua, int at)
{
    struct tw_str text;

    text.data = lua_tolstring(lua, at, &text.size);
    return text;
}

/* The same, but faster for an integer, and it raises an error for other types. */
struct tw_str tw_lua_check_text(lua_State *lua, int at);

/* Raises an error unless the function was called as a method, with a colon. */
void tw_lua_check_method(lua_State *lua, const char *usage);

/* Text is borrowed from Lua. A boolean becomes "true" or "false". */
struct tw_cell tw_lua_check_value(lua_State *lua, int at);
int64_t tw_lua_check_time(lua_State *lua, int at);

void tw_lua_push_cell(lua_State *lua, struct tw_cell cell);

/* As tables. If it is not valid JSON, the text itself. */
void tw_lua_push_json(lua_State *lua, struct tw_str text);
