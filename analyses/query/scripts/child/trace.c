#include "analyses/query/scripts/child/trace.h"

#include "analyses/query/scripts/child/sandbox.h"
#include "analyses/query/scripts/child/values.h"
#include "analyses/query/scripts/lookup.h"
#include "analyses/query/scripts/result.h"
#include "analyses/query/scripts/vocabulary.h"
#include "base/os/child.h"

enum { FIELDS_KEY = TW_EVENT_PROPERTY_COUNT };

static struct {
    struct tw_event_index index;
    struct tw_script_events *events;
    struct tw_state_lookup lookups[TW_MAX_ANALYSES];
    /* Lua keeps one copy of each short string, so a key is known by its address. */
    const char *keys[FIELDS_KEY + 1];
} trace;

struct iteration {
    struct tw_event_filter filter;
    struct tw_event_place next;
};

const struct tw_event_index *tw_lua_trace_open(struct tw_error *err)
{
    struct tw_store *store = tw_store_adopt(TW_CHILD_FIRST_FILE, "events", err);

    if (store && tw_event_index_load(&trace.index, store, err))
        trace.events = tw_script_events_create(store, &trace.index, true, err);
    return trace.events ? &trace.index : NULL;
}

static struct tw_script_event event_of(lua_State *lua, struct tw_lua_reference reference)
{
    struct tw_event_place place = { (uint32_t)(reference.number >> 32),
                                    (uint32_t)reference.number };
    struct tw_script_event event;
    struct tw_error err;

    if (!tw_script_events_get(trace.events, place, &event, &err))
        tw_sandbox_raise(lua, &err);
    return event;
}

/* An unsigned number keeps its bits, as Lua's own do. */
static void push_field(lua_State *lua, const struct tw_field *field)
{
    if (field->type == TW_FIELD_JSON)
        tw_lua_push_json(lua, field->text);
    else if (field->type == TW_FIELD_TEXT)
        lua_pushlstring(lua, field->text.data, field->text.size);
    else if (field->type == TW_FIELD_REAL)
        lua_pushnumber(lua, field->real);
    else
        lua_pushinteger(lua, field->integer);
}

static int index_event(lua_State *lua, struct tw_lua_reference reference, const char *key)
{
    if (key == trace.keys[FIELDS_KEY]) {
        tw_lua_push_reference(lua, TW_LUA_FIELDS, reference.number);
        return 1;
    }
    for (enum tw_event_property property = 0; property < TW_EVENT_PROPERTY_COUNT; property++) {
        if (key == trace.keys[property]) {
            struct tw_script_event event = event_of(lua, reference);

            tw_lua_push_cell(lua, tw_script_property(&event, property));
            return 1;
        }
    }
    return luaL_error(lua, "an event has no '%s'; its own values are under event.fields", key);
}

TW_HOT static int index_reference(lua_State *lua)
{
    struct tw_lua_reference reference = tw_lua_reference_at(lua, 1);
    struct tw_str key = tw_lua_text_at(lua, 2);
    struct tw_field field;

    if (!key.data)
        return luaL_typeerror(lua, 2, "string");
    if (reference.tag == TW_LUA_EVENT)
        return index_event(lua, reference, key.data);
    if (reference.tag != TW_LUA_FIELDS)
        return luaL_error(lua, "an attribute has no '%s'; pass it to a method of state", key.data);
    struct tw_script_event event = event_of(lua, reference);

    if (!tw_script_field(&event, key, &field))
        return 0;
    push_field(lua, &field);
    return 1;
}

static int next_field(lua_State *lua)
{
    lua_Integer done = lua_tointeger(lua, lua_upvalueindex(2));

    lua_pushinteger(lua, done + 2);
    lua_replace(lua, lua_upvalueindex(2));
    lua_rawgeti(lua, lua_upvalueindex(1), done + 1);
    lua_rawgeti(lua, lua_upvalueindex(1), done + 2);
    return 2;
}

/* In the source's order, which a table would lose. */
static int list_fields(lua_State *lua)
{
    struct tw_lua_reference reference = tw_lua_reference_at(lua, 1);
    lua_Integer count = 0;

    if (reference.tag != TW_LUA_FIELDS)
        return luaL_error(lua, "pairs() lists event.fields, but not an event or an attribute");
    struct tw_script_event event = event_of(lua, reference);
    struct tw_script_fields fields = tw_script_fields_of(&event);

    lua_newtable(lua);
    for (struct tw_field field; tw_script_fields_next(&fields, &field);) {
        lua_pushlstring(lua, field.name.data, field.name.size);
        lua_rawseti(lua, -2, ++count);
        push_field(lua, &field);
        lua_rawseti(lua, -2, ++count);
    }
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_field, 2);
    return 1;
}

/* The default would show the pointer. */
static int name_reference(lua_State *lua)
{
    static const char *const names[] = { "?", "event", "fields", "attribute" };
    struct tw_lua_reference reference = tw_lua_reference_at(lua, 1);

    lua_pushfstring(lua, "%s %I", names[reference.tag], (lua_Integer)reference.number);
    return 1;
}

TW_HOT static int next_event(lua_State *lua)
{
    struct iteration *iteration = lua_touserdata(lua, lua_upvalueindex(1));
    struct tw_event_place *place = &iteration->next;
    struct tw_error err;
    enum tw_step step =
        tw_script_events_find(trace.events, &iteration->filter, UINT32_MAX, place, &err);

    if (step == TW_STEP_FAILED)
        tw_sandbox_raise(lua, &err);
    if (step == TW_STEP_END)
        return 0;
    tw_lua_push_reference(lua, TW_LUA_EVENT, (uint64_t)place->block << 32 | place->at++);
    return 1;
}

/* Takes the value on top. It goes into the table at `keeper`, which keeps its text alive. */
static void add_name(lua_State *lua, struct tw_event_filter *filter, int keeper)
{
    if (lua_type(lua, -1) != LUA_TSTRING)
        luaL_error(lua, "the name of an event must be a string, not %s", luaL_typename(lua, -1));
    if (filter->name_count == TW_MAX_FILTER_NAMES)
        luaL_error(lua, "a filter may have %d names", TW_MAX_FILTER_NAMES);
    filter->names[filter->name_count++] = tw_lua_check_text(lua, -1);
    lua_rawseti(lua, keeper, (lua_Integer)filter->name_count);
}

static void add_kind(lua_State *lua, struct tw_event_filter *filter)
{
    struct tw_error err;

    if (lua_type(lua, -1) != LUA_TSTRING)
        luaL_error(lua, "'kinds' must be a string or a list of strings");
    if (!tw_filter_add_kind(filter, tw_lua_check_text(lua, -1), &err))
        tw_sandbox_raise(lua, &err);
}

static void add_cpu(lua_State *lua, struct tw_event_filter *filter)
{
    if (!lua_isinteger(lua, -1))
        luaL_error(lua, "'cpus' must be an integer or a list of integers");
    tw_filter_add_cpu(filter, lua_tointeger(lua, -1));
}

/* Has `add` read the value on top, or if that is a list, each of its items. */
static void add_each(lua_State *lua, struct tw_event_filter *filter,
                     void (*add)(lua_State *lua, struct tw_event_filter *filter))
{
    if (!lua_istable(lua, -1)) {
        add(lua, filter);
        return;
    }
    for (lua_Integer i = (lua_Integer)lua_rawlen(lua, -1); i > 0; i--) {
        lua_rawgeti(lua, -1, i);
        add(lua, filter);
        lua_pop(lua, 1);
    }
}

static void read_options(lua_State *lua, int table, struct tw_event_filter *filter, int keeper)
{
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : NULL;

        if (!key) {
            lua_pushvalue(lua, -1);
            add_name(lua, filter, keeper);
        } else if (strcmp(key, "start_time") == 0) {
            filter->range.start_ns = tw_lua_check_time(lua, -1);
        } else if (strcmp(key, "end_time") == 0) {
            filter->range.end_ns = tw_lua_check_time(lua, -1);
        } else if (strcmp(key, "kinds") == 0) {
            add_each(lua, filter, add_kind);
        } else if (strcmp(key, "cpus") == 0) {
            add_each(lua, filter, add_cpu);
        } else {
            luaL_error(lua, "a filter has names, kinds, cpus, start_time and end_time, but no '%s'",
                       key);
        }
    }
}

static int events(lua_State *lua)
{
    int count = lua_gettop(lua);

    tw_lua_check_method(lua, "trace:events");
    struct iteration *iteration = lua_newuserdatauv(lua, sizeof *iteration, 0);

    *iteration = (struct iteration){ .filter.range = TW_ALL_TIME };
    lua_newtable(lua);
    int keeper = lua_gettop(lua);

    for (int at = 2; at <= count; at++) {
        if (lua_istable(lua, at)) {
            read_options(lua, at, &iteration->filter, keeper);
        } else {
            lua_pushvalue(lua, at);
            add_name(lua, &iteration->filter, keeper);
        }
    }
    iteration->next = tw_script_events_start(&trace.index, iteration->filter.range.start_ns);
    lua_pushcclosure(lua, next_event, 2);
    return 1;
}

static struct tw_state_lookup *open_lookup(struct tw_str analysis, struct tw_error *err)
{
    size_t place;

    if (!tw_queryable_find(analysis, &place, err))
        return NULL;
    struct tw_state_lookup *lookup = &trace.lookups[place];

    if (!lookup->state) {
        struct tw_store *store = tw_store_adopt(TW_CHILD_FIRST_FILE + 1 + (int)place,
                                                tw_analysis_with_state(place)->id, err);

        lookup->state = store ? tw_state_open(store, err) : NULL;
    }
    return lookup->state ? lookup : NULL;
}

static int query(lua_State *lua)
{
    struct tw_interval interval;
    struct tw_error err;

    tw_lua_check_method(lua, "trace:query");
    struct tw_state_lookup *lookup = open_lookup(tw_lua_check_text(lua, 2), &err);
    struct tw_str path = tw_lua_check_text(lua, 3);

    if (!lookup || !tw_state_lookup_at(lookup, path, tw_lua_check_time(lua, 4), &interval, &err))
        tw_sandbox_raise(lua, &err);
    tw_lua_push_cell(lua, tw_script_cell(tw_state_names(lookup->state), interval.value));
    if (!interval.value.type)
        return 1;
    lua_pushinteger(lua, interval.start_ns);
    lua_pushinteger(lua, interval.end_ns);
    return 3;
}

/* All light userdata share one metatable. */
static void install_references(lua_State *lua)
{
    static const luaL_Reg methods[] = { { "__index", index_reference },
                                        { "__pairs", list_fields },
                                        { "__tostring", name_reference },
                                        { NULL, NULL } };

    lua_pushlightuserdata(lua, NULL);
    luaL_newlib(lua, methods);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    for (int i = 0; i <= FIELDS_KEY; i++) {
        trace.keys[i] =
            lua_pushstring(lua, i == FIELDS_KEY ? "fields" : tw_event_property_names[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);
}

static void set_member(lua_State *lua, const char *key, struct tw_cell value)
{
    tw_lua_push_cell(lua, value);
    lua_setfield(lua, -2, key);
}

void tw_lua_trace_install(lua_State *lua, struct tw_str name)
{
    static const luaL_Reg methods[] = { { "events", events }, { "query", query }, { NULL, NULL } };

    install_references(lua);
    luaL_newlib(lua, methods);
    set_member(lua, "name", tw_cell_text(name));
    set_member(lua, "start_time", tw_cell_integer(trace.index.span.start_ns));
    set_member(lua, "end_time", tw_cell_integer(trace.index.span.end_ns));
    set_member(lua, "event_count", tw_cell_integer((int64_t)trace.index.count));
    lua_setglobal(lua, "trace");
}
