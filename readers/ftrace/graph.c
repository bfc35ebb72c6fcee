#include "readers/ftrace/graph.h"

#include "base/event/fields.h"
#include "readers/ftrace/key_values.h"

enum { NS_PER_US = 1000 };

struct call {
    enum tw_event_kind kind;
    struct tw_str name, arguments, remark;
};

bool tw_graph_duration(struct tw_str column, int64_t *duration_ns)
{
    int64_t micros;

    column = tw_str_trim(column);
    if (column.size && column.data[0] && strchr("+!#*@$", column.data[0]))
        column = tw_str_trim(tw_str_skip(column, 1));
    if (!tw_str_take_digits(&column, &micros) || micros >= TW_TIME_MAX / NS_PER_US)
        return false;
    int64_t sum_ns = micros * NS_PER_US;

    tw_str_take_char(&column, '.');
    for (int64_t weight = NS_PER_US / 10; column.size && tw_is_digit(column.data[0]);
         weight /= 10) {
        sum_ns += weight * (column.data[0] - '0');
        column = tw_str_skip(column, 1);
    }
    tw_str_take_blanks(&column);
    if (!tw_str_equal(column, TW_STR("us")))
        return false;
    *duration_ns = sum_ns;
    return true;
}

static struct tw_str without_comment_marks(struct tw_str text)
{
    text = tw_str_trim(text);
    if (tw_str_take(&text, TW_STR("/*")) && tw_str_ends(text, TW_STR("*/")))
        text.size -= strlen("*/");
    return tw_str_trim(text);
}

/* The brace may be followed by a comment with the name, the result or both. */
static void split_end(struct tw_str text, struct call *call)
{
    call->kind = TW_EVENT_CALL_END;
    if (!text.size)
        return;
    struct tw_str rest = call->remark = without_comment_marks(text);
    struct tw_str word = tw_str_take_until(&rest, ' ');

    if (!tw_str_find(text, TW_STR("/*")) || memchr(word.data, '=', word.size))
        return;
    call->name = word;
    if (tw_str_starts(rest, TW_STR("[")))
        tw_str_take_until(&rest, ']');
    call->remark = tw_str_trim(rest);
}

/* "name [module](arguments) {" or "...;", and perhaps a comment. */
static bool split_begin(struct tw_str text, struct call *call)
{
    struct tw_str head = tw_str_take_until(&text, '(');

    call->name = tw_str_take_until(&head, ' ');
    if (!call->name.size || (head.size && head.data[0] != '['))
        return false;
    for (size_t at = 0; at < text.size; at++) {
        struct tw_str rest = tw_str_skip(text, at);
        bool is_leaf = tw_str_take(&rest, TW_STR(");"));

        if (is_leaf || tw_str_take(&rest, TW_STR(") {"))) {
            call->kind = is_leaf ? TW_EVENT_CALL_COMPLETE : TW_EVENT_CALL_BEGIN;
            call->arguments = (struct tw_str){ text.data, at };
            call->remark = rest.size ? without_comment_marks(rest) : rest;
            return true;
        }
    }
    return false;
}

static void add_remark(struct tw_batch *batch, struct tw_str remark)
{
    if (tw_str_take(&remark, TW_STR("= ")))
        tw_fields_add_text(batch, TW_STR("ret"), remark);
    else
        tw_add_key_values(batch, remark);
}

bool tw_graph_call(struct tw_batch *batch, struct tw_event *event, struct tw_str text,
                   int64_t duration_ns)
{
    struct call call = { .name = TW_STR_INIT("") };
    size_t width = text.size;

    while (tw_str_take(&text, TW_STR("    "))) {
    }
    tw_str_take_blanks(&text);
    size_t indent = width - text.size;

    if (tw_str_take_char(&text, '}'))
        split_end(text, &call);
    else if (!split_begin(text, &call))
        return false;
    if (!tw_time_is_valid(event->ts_ns + duration_ns))
        return false;
    event->kind = call.kind;
    event->call.name = tw_batch_intern(batch, call.name);
    event->call.duration_ns = TW_MAX(duration_ns, 0);
    event->slot.number[TW_GRAPH_DEPTH_SLOT] = indent ? (int64_t)(indent - 1) / 2 : 0;
    event->layout = tw_batch_constant(batch, duration_ns == TW_GRAPH_NO_DURATION
                                                 ? "func=s0 depth=n3"
                                                 : "func=s0 depth=n3 duration_ns=n1");
    if (call.arguments.size)
        tw_fields_add_text(batch, TW_STR("args"), call.arguments);
    if (call.remark.size)
        add_remark(batch, call.remark);
    return true;
}

/* A function, by name or address, and fields among which the depth follows `key`. */
static bool scan_raw(struct tw_batch *batch, struct tw_event *event, struct tw_str body,
                     struct tw_str key, enum tw_event_kind kind)
{
    struct tw_str function = tw_str_take_until(&body, ' ');
    const char *found = tw_str_find(body, key);
    int64_t depth;
    uint64_t address;

    if (!found)
        return false;
    struct tw_str after = tw_str_between(found + key.size, tw_str_end(body));
    struct tw_str digits = function;

    if (!tw_str_take_int(&after, &depth))
        return false;
    event->kind = kind;
    event->call.name = tw_batch_intern(batch, function);
    event->slot.number[TW_GRAPH_DEPTH_SLOT] = depth;
    event->layout = tw_batch_constant(batch, "func=s0 depth=n3");
    if (tw_str_starts(digits, TW_STR("0x")) && tw_str_take_hex(&digits, &address)) {
        event->variant = TW_CALL_BY_ADDRESS;
        event->call.address = (int64_t)address;
    }
    tw_add_key_values(batch, tw_str_between(body.data, found));
    tw_str_take_char(&after, ')');
    tw_add_key_values(batch, after);
    return true;
}

static bool scan(struct tw_batch *batch, struct tw_event *event, struct tw_str body,
                 enum tw_event_kind raw_kind)
{
    int64_t duration_ns = TW_GRAPH_NO_DURATION;

    /* `trace-cmd report -R` prints "func=0xffffffffba5ddc00 depth=0", and -N "--> vfs_read (0)". */
    if (tw_str_take(&body, TW_STR("func=")))
        return scan_raw(batch, event, body, TW_STR("depth="), raw_kind);
    if (tw_str_take(&body, TW_STR("--> ")) || tw_str_take(&body, TW_STR("<-- ")))
        return scan_raw(batch, event, body, TW_STR("("), raw_kind);
    struct tw_str column = tw_str_take_until(&body, '|');

    return (!column.size || tw_graph_duration(column, &duration_ns)) &&
           tw_graph_call(batch, event, body, duration_ns);
}

bool tw_scan_graph_entry(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    return scan(batch, event, body, TW_EVENT_CALL_BEGIN);
}

bool tw_scan_graph_exit(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    return scan(batch, event, body, TW_EVENT_CALL_END);
}
