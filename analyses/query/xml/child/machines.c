/* A state machine has scenarios, each in a state of its own. One is pending, in the initial state;
 * its first transition starts it, and if the machine is `multiple` the next event brings another.
 * An event goes to the started ones, oldest first, and then to the pending one. If the machine is
 * `consuming`, it stops at the first that takes a transition.
 *
 * A scenario's attribute is scenarios/MACHINE/N, which a later one reuses. Under it are "status",
 * "startTime", "state" and "state/ID/startTime", which files draw and read. */
#include "analyses/query/xml/child/machines.h"

#include "analyses/query/xml/child/evaluate.h"
#include "analyses/query/xml/child/future.h"
#include "analyses/query/xml/child/report.h"

enum status { PENDING, IN_PROGRESS, MATCHED };

struct runner {
    const struct tw_xml_machine *machine;
    struct tw_script_writer *writer;
    tw_handle attribute;
    struct tw_xml_scenario pending; /* It has no state if there is none. */
    TW_ARRAY(struct tw_xml_scenario) started;
};

static tw_handle child_called(tw_handle parent, const char *name, int line)
{
    return tw_xml_child_named(parent, TW_STRING(tw_xml_name(name)), line);
}

static void record(const struct tw_xml_scenario *scenario, enum status status, int line)
{
    int64_t now_ns = tw_xml_now_ns();
    struct tw_value id = TW_STRING(scenario->state->id);

    tw_xml_set(child_called(scenario->attribute, "status", line), now_ns, TW_INTEGER(status), line);
    tw_handle state = child_called(scenario->attribute, "state", line);

    if (!tw_xml_same(tw_xml_get(state), id))
        tw_xml_set(tw_xml_entry_time(scenario, id.string, line), now_ns, TW_INTEGER(now_ns), line);
    tw_xml_set(state, now_ns, id, line);
}

static void add_pending(struct runner *runner)
{
    const struct tw_xml_machine *machine = runner->machine;

    if (!runner->attribute)
        runner->attribute =
            tw_xml_child_named(child_called(TW_XML_ROOT, "scenarios", machine->line),
                               TW_STRING(machine->id), machine->line);
    runner->pending =
        (struct tw_xml_scenario){ tw_xml_borrow_child(runner->attribute, false, machine->line),
                                  machine->initial };
    record(&runner->pending, PENDING, machine->line);
}

static bool is_over(const struct tw_xml_scenario *scenario)
{
    return !scenario->state->transitions;
}

/* True if it took a transition. */
static bool offer(const struct runner *runner, struct tw_xml_scenario *scenario)
{
    const struct tw_xml_transition *transition = scenario->state->transitions;
    int line = runner->machine->line;
    int64_t now_ns = tw_xml_now_ns();

    while (transition && !tw_xml_holds(transition->condition, scenario))
        transition = transition->next;
    if (!transition)
        return false;
    tw_xml_act(scenario->state->on_exit, scenario, runner->writer);
    tw_xml_act(transition->actions, scenario, runner->writer);
    tw_xml_act(transition->target->on_entry, scenario, runner->writer);
    if (!scenario->has_started) {
        scenario->has_started = true;
        scenario->start_ns = now_ns;
        tw_xml_set(child_called(scenario->attribute, "startTime", line), now_ns, TW_INTEGER(now_ns),
                   line);
    }
    scenario->state = transition->target;
    if (is_over(scenario)) {
        tw_xml_return_child(scenario->attribute, now_ns, line);
        for (size_t i = 0; i < scenario->borrowed.count; i++)
            tw_xml_return_child(scenario->borrowed.items[i], now_ns, line);
        free(scenario->borrowed.items);
    }
    record(scenario, is_over(scenario) ? MATCHED : IN_PROGRESS, line);
    return true;
}

static void step(struct runner *runner, struct tw_xml_scenario *outside)
{
    const struct tw_xml_machine *machine = runner->machine;

    if (!tw_xml_holds(machine->may_react, outside) ||
        (machine->precondition && !tw_xml_holds(machine->precondition, outside)))
        return;
    for (size_t i = 0; i < runner->started.count; i++) {
        if (!offer(runner, &runner->started.items[i]))
            continue;
        if (is_over(&runner->started.items[i]))
            tw_array_remove(&runner->started, i--);
        if (machine->is_consuming)
            return;
    }
    if (!runner->pending.state || !offer(runner, &runner->pending))
        return;
    tw_xml_need(is_over(&runner->pending) || tw_array_push(&runner->started, runner->pending));
    runner->pending.state = NULL;
}

void tw_xml_run_model(struct tw_xml_model model, struct tw_script_writer *writer, int64_t end_ns)
{
    static TW_ARRAY(struct runner) runners;
    static struct tw_xml_scenario outside;

    for (const struct tw_xml_machine *machine = model.machines; machine; machine = machine->next)
        tw_xml_need(tw_array_push(&runners, (struct runner){ machine, writer }));
    for (bool is_first = true; tw_xml_events_next(); is_first = false) {
        tw_xml_catch_up(tw_xml_now_ns());
        tw_xml_act(model.handlers, &outside, writer);
        for (size_t i = 0; i < runners.count; i++) {
            struct runner *runner = &runners.items[i];

            if (is_first || (runner->machine->is_multiple && !runner->pending.state))
                add_pending(runner);
        }
        for (size_t i = 0; i < runners.count; i++)
            step(&runners.items[i], &outside);
    }
    tw_xml_catch_up(end_ns);
}
