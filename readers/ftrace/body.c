#include "readers/ftrace/body.h"

#include "base/event/fields.h"
#include "readers/common/linux/markers.h"
#include "readers/ftrace/graph.h"
#include "readers/ftrace/key_values.h"
#include "readers/ftrace/sched.h"

/* A scanner for one type of event. If it declines, the text is split as key=value. */
typedef bool body_scanner(struct tw_batch *batch, struct tw_event *event, struct tw_str body);

struct tw_body_rule {
    body_scanner *scan;
    const struct tw_tracepoint *tracepoint;
    bool known, is_marker;
};

void tw_ftrace_bodies_free(struct tw_ftrace_bodies *bodies)
{
    free(bodies->rules.items);
}

/* "NR 33 (c, 1, 36408710, 0, 7, 0)" */
static bool scan_raw_entry(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    int64_t number;

    if (!tw_str_take(&body, TW_STR("NR ")) || !tw_str_take_int(&body, &number))
        return false;
    event->kind = TW_EVENT_SYSCALL_ENTRY;
    event->syscall.number = number;
    event->layout = tw_batch_constant(batch, "id=n0");
    tw_fields_add_text(batch, TW_STR("args"), tw_str_trim(body));
    return true;
}

/* "NR 1 = 2" */
static bool scan_raw_exit(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    int64_t number;
    int64_t result;

    if (!tw_str_take(&body, TW_STR("NR ")) || !tw_str_take_int(&body, &number) ||
        !tw_str_take(&body, TW_STR(" = ")) || !tw_str_to_int(tw_str_trim(body), &result))
        return false;
    event->kind = TW_EVENT_SYSCALL_EXIT;
    event->syscall.number = number;
    event->syscall.result = result;
    event->layout = tw_batch_constant(batch, "id=n0 ret=n1");
    return true;
}

/* "irq=24 name=eth0", where the name may hold anything. */
static bool scan_irq_entry(struct tw_batch *batch, struct tw_event *event, struct tw_str body)
{
    int64_t vector;

    if (!tw_str_take(&body, TW_STR("irq=")) || !tw_str_take_int(&body, &vector) ||
        !tw_str_take(&body, TW_STR(" name=")))
        return false;
    event->kind = TW_EVENT_IRQ_ENTRY;
    event->irq.vector = vector;
    event->irq.handler = tw_batch_intern(batch, tw_str_trim(body));
    event->layout = tw_batch_constant(batch, "irq=n0 name=s0");
    return true;
}

/* "fd: 0x3, count: 2", in hexadecimal with or without the prefix. */
static void add_arguments(struct tw_batch *batch, struct tw_str list)
{
    while (list.size) {
        struct tw_str value = tw_str_trim(tw_str_take_until(&list, ','));
        struct tw_field field = { tw_str_take_until(&value, ':'), TW_FIELD_HEX, .bits = 0 };
        struct tw_str digits = value = tw_str_trim(value);

        if (tw_str_take_hex(&digits, &field.bits) && !digits.size)
            tw_fields_add(batch, &field);
        else if (field.name.size)
            tw_fields_add_text(batch, field.name, value);
    }
}

/* "0xfffffffffffffffe" */
static bool add_result(struct tw_batch *batch, struct tw_str text, int64_t *result)
{
    uint64_t bits;

    text = tw_str_trim(text);
    if (!tw_str_take_hex(&text, &bits))
        return false;
    *result = (int64_t)bits;
    tw_fields_add_integer(batch, TW_STR("ret"), *result);
    return true;
}

/* A compiler may add a suffix, such as ".isra.0". */
static bool is_marker_symbol(struct tw_str name)
{
    return tw_str_take(&name, TW_STR("tracing_mark_write")) &&
           (!name.size || name.data[0] == '.' || name.data[0] == '$');
}

/* Skips what the options sym-offset and sym-addr put after a symbol: "+0x9c/0x1d0 [module] <ff81>".
 */
static struct tw_str after_decoration(struct tw_str text)
{
    struct tw_str rest = text;
    uint64_t number;

    if (tw_str_take_char(&rest, '+') && tw_str_take_hex(&rest, &number) &&
        (!tw_str_take_char(&rest, '/') || tw_str_take_hex(&rest, &number)))
        text = rest;
    rest = text;
    if (tw_str_take(&rest, TW_STR(" [")) && tw_str_take_until(&rest, ']').size && rest.size)
        text = rest;
    rest = text;
    if (tw_str_take(&rest, TW_STR(" <")) && tw_str_take_hex(&rest, &number) &&
        tw_str_take_char(&rest, '>'))
        text = rest;
    return text;
}

static struct tw_body_rule find_rule(struct tw_str name)
{
    static const struct {
        const char *name;
        body_scanner *scan;
    } scanners[] = {
        { "sched_switch", tw_scan_switch },       { "sched_waking", tw_scan_waking },
        { "sched_wakeup", tw_scan_wakeup },       { "sched_wakeup_new", tw_scan_wakeup_new },
        { "sys_enter", scan_raw_entry },          { "sys_exit", scan_raw_exit },
        { "irq_handler_entry", scan_irq_entry },  { "funcgraph_entry", tw_scan_graph_entry },
        { "funcgraph_exit", tw_scan_graph_exit },
    };
    struct tw_body_rule rule = { .known = true, .tracepoint = tw_tracepoint_find(name) };

    for (size_t i = 0; i < TW_ARRAY_LEN(scanners); i++) {
        if (tw_str_equal(name, tw_str_of(scanners[i].name)))
            rule.scan = scanners[i].scan;
    }
    /* A marker is printed under its writer's symbol, or else its address; old kernels print 0. */
    rule.is_marker = is_marker_symbol(name) || tw_str_starts(name, TW_STR("0x")) ||
                     tw_str_equal(name, TW_STR("print")) || tw_str_equal(name, TW_STR("0"));
    return rule;
}

static struct tw_body_rule rule_for(struct tw_ftrace_bodies *bodies, tw_name name)
{
    if (name < bodies->rules.count && bodies->rules.items[name].known)
        return bodies->rules.items[name];
    struct tw_body_rule rule = find_rule(tw_batch_text(bodies->batch, name));

    if (tw_array_extend(&bodies->rules, (size_t)name + 1))
        bodies->rules.items[name] = rule;
    return rule;
}

/* trace-cmd and the option `fields` put the writer's symbol or address before the text. */
static struct tw_str without_writer(struct tw_str body)
{
    if (body.size > 1 && body.data[1] == '|')
        return body;
    const char *field =
        tw_str_starts(body, TW_STR("ip=")) ? tw_str_find(body, TW_STR(" buf=")) : NULL;

    if (field)
        return tw_str_between(field + strlen(" buf="), tw_str_end(body));
    struct tw_str writer = { body.data, tw_ftrace_name_length(body) };
    struct tw_str rest = after_decoration(tw_str_skip(body, writer.size));
    bool is_writer = is_marker_symbol(writer) || tw_str_starts(writer, TW_STR("0x"));

    return is_writer && tw_str_take(&rest, TW_STR(": ")) ? rest : body;
}

static enum tw_body_result parse_marker(struct tw_batch *batch, struct tw_event *event,
                                        struct tw_str body)
{
    body = without_writer(body);
    tw_fields_add_text(batch, TW_STR("buf"), body);
    if (!tw_marker_interpret(batch, event, body))
        return TW_BODY_MALFORMED;
    return event->kind == TW_EVENT_OTHER ? TW_BODY_FREE_TEXT : TW_BODY_FIXED;
}

enum tw_body_result tw_ftrace_body_parse(struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                         struct tw_str body)
{
    struct tw_batch *batch = bodies->batch;
    struct tw_body_rule rule = rule_for(bodies, event->name);
    int64_t result;

    if (rule.scan && rule.scan(batch, event, body))
        return TW_BODY_FIXED;
    if (rule.is_marker)
        return parse_marker(batch, event, body);
    struct tw_str name = tw_batch_text(batch, event->name);
    bool plain = body.size && !memchr(body.data, '=', body.size);

    if (plain && tw_str_starts(name, TW_STR("sys_enter_")))
        add_arguments(batch, body);
    else if (!plain || !tw_str_starts(name, TW_STR("sys_exit_")) ||
             !add_result(batch, body, &result))
        tw_add_key_values(batch, body);
    if (!rule.tracepoint)
        return TW_BODY_FREE_TEXT;
    return tw_tracepoint_interpret(rule.tracepoint, batch, (struct tw_kernel){ 0 })
               ? TW_BODY_FIXED
               : TW_BODY_MALFORMED;
}

/* "sys_close(fd: b)" and "sys_close -> 0x0". */
static bool parse_named_syscall(struct tw_batch *batch, struct tw_event *event, struct tw_str name,
                                struct tw_str rest)
{
    struct tw_str call = name;

    if (!tw_str_take(&call, TW_STR("sys_")))
        return false;
    if (tw_str_take_char(&rest, '(')) {
        rest = tw_str_trim(rest);
        rest.size -= tw_str_ends(rest, TW_STR(")"));
        add_arguments(batch, rest);
        event->kind = TW_EVENT_SYSCALL_ENTRY;
    } else if (tw_str_take(&rest, TW_STR(" -> ")) &&
               add_result(batch, rest, &event->syscall.result)) {
        event->kind = TW_EVENT_SYSCALL_EXIT;
    } else {
        return false;
    }
    event->name = tw_batch_intern(batch, name);
    event->syscall.name = tw_batch_intern(batch, call);
    return true;
}

size_t tw_ftrace_name_length(struct tw_str text)
{
    static const bool ends_name[256] = { [':'] = true, [' '] = true, ['('] = true, ['+'] = true };
    size_t length = 0;

    while (length < text.size && !ends_name[(uint8_t)text.data[length]])
        length++;
    return length;
}

/* The function tracer's "callee <-caller", in which the callee may have arguments. */
static bool parse_function(struct tw_batch *batch, struct tw_event *event, struct tw_str text,
                           struct tw_str rest)
{
    struct tw_str callee = tw_str_between(text.data, rest.data);
    const char *arrow = tw_str_starts(rest, TW_STR("(")) ? tw_str_find(rest, TW_STR(") <-")) : NULL;
    struct tw_str arguments = arrow ? tw_str_between(rest.data + 1, arrow) : TW_STR("");

    if (arrow)
        rest = tw_str_between(arrow + 1, tw_str_end(rest));
    if (!tw_str_take(&rest, TW_STR(" <-")))
        return false;
    event->name = tw_batch_constant(batch, "function");
    tw_fields_add_text(batch, TW_STR("ip"), callee);
    tw_fields_add_text(batch, TW_STR("parent_ip"), tw_str_trim(rest));
    if (arguments.size)
        tw_fields_add_text(batch, TW_STR("args"), arguments);
    return true;
}

enum tw_body_result tw_ftrace_event_parse(struct tw_ftrace_bodies *bodies, struct tw_event *event,
                                          struct tw_str text)
{
    struct tw_batch *batch = bodies->batch;
    struct tw_str name = { text.data, tw_ftrace_name_length(text) };
    struct tw_str rest = tw_str_skip(text, name.size);

    if (name.size && tw_is_digit(name.data[0]) && tw_scan_latency_tracer(batch, event, text))
        return TW_BODY_FIXED;
    if (!tw_str_starts(rest, TW_STR(":")))
        rest = after_decoration(rest);
    if (tw_str_take_char(&rest, ':')) {
        tw_str_take_blanks(&rest);
        event->name = tw_batch_intern(batch, name);
        return tw_ftrace_body_parse(bodies, event, rest);
    }
    if (parse_function(batch, event, text, rest) || parse_named_syscall(batch, event, name, rest))
        return TW_BODY_FIXED;
    if (tw_str_starts(text, TW_STR("<stack trace>")))
        event->name = tw_batch_constant(batch, "kernel_stack");
    else if (tw_str_starts(text, TW_STR("<user stack trace>")))
        event->name = tw_batch_constant(batch, "user_stack");
    else
        event->name = tw_batch_intern(batch, name);
    tw_fields_add_text(batch, TW_STR("text"), text);
    return TW_BODY_FREE_TEXT;
}
