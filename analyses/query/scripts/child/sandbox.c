#include "analyses/query/scripts/child/sandbox.h"

#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "analyses/query/scripts/child/values.h"
#include "analyses/query/scripts/wire.h"
#include "base/os/child_main.h"

#define CHUNK_NAME "script"
#define LARGEST_STACK_BYTES TW_MIB(16)

enum { STUCK_MS = 500 };

static struct {
    lua_State *lua;
    size_t used_bytes, limit_bytes;
    timer_t timer;
    volatile sig_atomic_t is_late, is_ending;
    struct tw_error over_time, over_memory; /* Written ahead, for the signal handler. */
    struct tw_buffer printed;
    lua_CFunction body;
} box;

/* The innermost line of the script that is running, or 0. */
static int current_line(void)
{
    lua_Debug frame;

    for (int level = 0; box.lua && lua_getstack(box.lua, level, &frame); level++) {
        if (lua_getinfo(box.lua, "l", &frame) && frame.currentline > 0)
            return frame.currentline;
    }
    return 0;
}

/* It allocates nothing. */
static _Noreturn void die(enum tw_errc code, int64_t line, struct tw_str cause)
{
    uint8_t message[2 * TW_VARINT_MAX_BYTES + sizeof box.over_time.message] = { TW_LUA_FAILED,
                                                                                (uint8_t)code };
    uint8_t *end = tw_varint_put(message + 2, (uint64_t)line);

    box.is_ending = true;
    end = mempcpy(end, cause.data, TW_MIN(cause.size, sizeof box.over_time.message));
    tw_parent_send(tw_str_between((char *)message, (char *)end));
    _exit(0);
}

static _Noreturn void die_of(const struct tw_error *err, int line)
{
    die(err->code, line, tw_str_of(err->message));
}

/* It is armed only once a limit is in doubt, since a hook halves Lua's speed. */
static void check_limits(lua_State *lua, lua_Debug *frame)
{
    (void)frame;
    lua_gc(lua, LUA_GCCOLLECT);
    if (box.used_bytes > box.limit_bytes)
        die_of(&box.over_memory, current_line());
    lua_sethook(lua, NULL, 0, 0);
    if (box.is_late)
        die_of(&box.over_time, current_line());
}

static void arm_hook(void)
{
    lua_sethook(box.lua, check_limits, LUA_MASKCOUNT, 1);
}

/* A second signal finds the script inside one built-in call, where no hook fires. */
static void on_timer(int signal)
{
    (void)signal;
    if (box.is_ending)
        return;
    if (box.is_late)
        die_of(&box.over_time, current_line());
    box.is_late = true;
    arm_hook();
}

/* Up to twice the limit is lent until the next instruction, when garbage can be told apart. */
static void *allocate(void *context, void *block, size_t old_bytes, size_t new_bytes)
{
    (void)context;
    old_bytes = block ? old_bytes : 0;
    if (!new_bytes) {
        box.used_bytes -= old_bytes;
        free(block);
        return NULL;
    }
    if (TW_UNLIKELY(new_bytes > old_bytes &&
                    new_bytes - old_bytes > 2 * box.limit_bytes - box.used_bytes))
        /* While Lua's own stack is moving, no line can be read from it. */
        die_of(&box.over_memory, new_bytes > LARGEST_STACK_BYTES || !block ? current_line() : 0);
    block = realloc(block, new_bytes);
    if (!block)
        die_of(&box.over_memory, 0);
    box.used_bytes += new_bytes - old_bytes;
    if (TW_UNLIKELY(box.used_bytes > box.limit_bytes))
        arm_hook();
    return block;
}

static struct timespec span_of(int64_t ms)
{
    return (struct timespec){ ms / 1000, ms % 1000 * 1000000 };
}

static bool start_timer(int64_t cpu_ms, struct tw_error *err)
{
    struct sigaction action = { .sa_handler = on_timer, .sa_flags = SA_RESTART };
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
    struct itimerspec times = { span_of(STUCK_MS), span_of(cpu_ms) };

    event._sigev_un._tid = gettid();
    return (sigaction(SIGALRM, &action, NULL) == 0 &&
            timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &box.timer) == 0 &&
            timer_settime(box.timer, 0, &times, NULL) == 0) ||
           tw_fail_errno(err, TW_ERR_IO, "cannot set the script's time limit");
}

lua_State *tw_sandbox_create(int64_t cpu_ms, int64_t memory_mib, struct tw_error *err)
{
    box.limit_bytes = TW_MIB(memory_mib);
    tw_error_set(&box.over_time, TW_ERR_LIMIT, "the script passed the limit of %g s of CPU time",
                 (double)cpu_ms / 1000);
    tw_error_set(&box.over_memory, TW_ERR_LIMIT, "the script passed the memory limit of %zu MiB",
                 box.limit_bytes >> 20);
    box.lua = lua_newstate(allocate, NULL);
    return (box.lua || tw_fail_memory(err)) && start_timer(cpu_ms, err) ? box.lua : NULL;
}

void tw_sandbox_raise(lua_State *lua, const struct tw_error *err)
{
    if (err->code == TW_ERR_INVALID || err->code == TW_ERR_ORDER)
        luaL_error(lua, "%s", err->message);
    die_of(err, current_line());
}

const struct tw_buffer *tw_sandbox_printed(void)
{
    return &box.printed;
}

static int print(lua_State *lua)
{
    int count = lua_gettop(lua);
    luaL_Buffer line;
    struct tw_error err;

    luaL_buffinit(lua, &line);
    luaL_addchar(&line, TW_LUA_PRINTED);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? "\t" : "");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_addchar(&line, '\n');
    luaL_pushresult(&line);
    struct tw_str text = tw_lua_text_at(lua, -1);

    if (box.printed.size + text.size - 1 > TW_LUA_MAX_PRINTED_BYTES)
        die(TW_ERR_LIMIT, current_line(), TW_STR("the script printed more than 1 MiB"));
    tw_buffer_add_str(&box.printed, tw_str_skip(text, 1));
    if (!tw_buffer_check(&box.printed, &err))
        tw_sandbox_raise(lua, &err);
    box.is_ending = true; /* The handler's message must not cut into this one. */
    tw_parent_send(text);
    box.is_ending = false;
    return 0;
}

static int to_string(lua_State *lua)
{
    if (lua_isinteger(lua, 1)) {
        tw_lua_push_digits(lua, lua_tointeger(lua, 1));
        return 1;
    }
    luaL_checkany(lua, 1);
    luaL_tolstring(lua, 1, NULL);
    return 1;
}

/* A finaliser would run unwatched, and in the middle of our own functions. */
static int set_metatable(lua_State *lua)
{
    lua_settop(lua, 2);
    lua_pushliteral(lua, "__gc");
    if (lua_istable(lua, 2) && lua_rawget(lua, 2) != LUA_TNIL)
        return luaL_error(lua, "scripts cannot use __gc");
    lua_settop(lua, 2);
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static void open_libraries(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        { LUA_GNAME, luaopen_base },       { LUA_STRLIBNAME, luaopen_string },
        { LUA_TABLIBNAME, luaopen_table }, { LUA_MATHLIBNAME, luaopen_math },
        { LUA_UTF8LIBNAME, luaopen_utf8 },
    };
    static const char *const removed[] = { "load", "loadfile", "dofile", "collectgarbage",
                                           "xpcall" };

    for (size_t i = 0; i < TW_ARRAY_LEN(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < TW_ARRAY_LEN(removed); i++) {
        lua_pushnil(lua);
        lua_setglobal(lua, removed[i]);
    }
    lua_getglobal(lua, LUA_STRLIBNAME);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "dump");
    lua_register(lua, "print", print);
    lua_register(lua, "tostring", to_string);
    lua_getglobal(lua, "setmetatable");
    lua_pushcclosure(lua, set_metatable, 1);
    lua_setglobal(lua, "setmetatable");
    lua_getglobal(lua, LUA_MATHLIBNAME); /* A rebuild should give the same result. */
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, 0);
    lua_call(lua, 1, 0);
    lua_settop(lua, 0);
}

/* Runs where an error that nothing catches is raised, so the line is still known. */
static int report(lua_State *lua)
{
    struct tw_str cause = TW_STR("an error that is not text");
    int64_t line;

    if (lua_isstring(lua, 1))
        cause = tw_lua_text_at(lua, 1);
    struct tw_str rest = cause;

    if (tw_str_take(&rest, TW_STR(CHUNK_NAME ":")) && tw_str_take_digits(&rest, &line) &&
        line < INT32_MAX && tw_str_take(&rest, TW_STR(": ")))
        die(TW_ERR_INVALID, line, rest);
    die(TW_ERR_INVALID, current_line(), cause);
}

void tw_sandbox_load(lua_State *lua, struct tw_str source)
{
    tw_str_take(&source, TW_STR("\xef\xbb\xbf"));
    if (luaL_loadbufferx(lua, source.data, source.size, "=" CHUNK_NAME, "t") != LUA_OK)
        lua_error(lua);
}

static int enter(lua_State *lua)
{
    open_libraries(lua);
    return box.body(lua);
}

void tw_sandbox_run(lua_State *lua, lua_CFunction body)
{
    box.body = body;
    lua_pushcfunction(lua, report);
    lua_pushcfunction(lua, enter);
    if (lua_pcall(lua, 0, 0, 1) != LUA_OK) { /* The few errors that skip the handler. */
        lua_remove(lua, 1);
        report(lua);
    }
    box.is_ending = true;
    timer_delete(box.timer);
}
