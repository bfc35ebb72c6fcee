/* Two findings, each of which compares spans with others of the same operation:
 *
 *   slow_request  a root span that is far slower than nearly all its like;
 *   slow_service  a run of consecutive calls of a service whose own time is far above the usual.
 *
 * Latencies have long tails and several modes, a cache's hits and misses say, and none of that is a
 * finding. So a slow request must stand apart from the tail, and a run must be too long for chance.
 * One pass over the requests takes histograms, and a second finds what departs from them. */
#include <math.h>
#include <strings.h>

#include "analyses/common/causes/finder.h"
#include "analyses/spans/analysis.h"
#include "analyses/spans/causes.h"

enum {
    LEAST_COUNT = 20,      /* Of an operation's spans, to tell what is usual. */
    MAX_OPERATIONS = 4096, /* That are judged. */
    LEAST_EXCESS_NS = 10000000,
    REQUEST_FACTOR = 10, /* Times the median. */
    TAIL_FACTOR = 5,     /* Times the 95th percentile. */
    SERVICE_FACTOR = 5,  /* Times the median. */
    LEAST_RUN = 10,
    LEAST_SHARE_PARTS = 20, /* What is found costs at least this part of the operation's time. */
    STEP_BITS = 3,          /* A histogram has 8 buckets for each power of two. */
    BUCKETS = 64 << STEP_BITS,
};

#define GREATEST_CHANCE 1e-4 /* That a run comes about by itself. */

struct histogram {
    uint32_t counts[BUCKETS];
    uint32_t count;
    double total_ns;
};

/* Slow spans of one operation, and the slowest of them. */
struct excess {
    uint32_t count, slowest;
    int64_t cost_ns, slowest_ns;
    struct tw_range range;
};

struct operation {
    uint32_t number;
    struct histogram requests, own_times;
    int64_t usual_request_ns, slow_request_ns; /* What is slow is INT64_MAX if too few are known. */
    int64_t usual_own_ns, slow_own_ns;
    struct excess slow_requests, run, worst_run;
};

struct finding_state {
    const struct tw_finding_search *search;
    const struct tw_span_store *store;
    /* By the store's operations: at first how many spans enter it; then its place here, plus one.
     */
    uint32_t *places;
    TW_ARRAY(struct operation) operations;
    TW_ARRAY(int64_t) service_ns; /* By a span's place in the request in hand. */
};

static void count(struct histogram *histogram, int64_t value_ns)
{
    unsigned shift =
        value_ns >> STEP_BITS ? 63 - STEP_BITS - (unsigned)__builtin_clzll((uint64_t)value_ns) : 0;

    histogram->counts[(shift << STEP_BITS) + (value_ns >> shift)]++;
    histogram->count++;
    histogram->total_ns += (double)value_ns;
}

/* The middle of the bucket that holds that percentile. */
static double percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = ((uint64_t)histogram->count - 1) * percent / 100;
    unsigned bucket = 0;

    for (; rank >= histogram->counts[bucket]; bucket++)
        rank -= histogram->counts[bucket];
    unsigned shift = TW_MAX(bucket >> STEP_BITS, 1) - 1;

    return ldexp(bucket - (shift << STEP_BITS) + 0.5, (int)shift);
}

static int64_t to_time(double time_ns)
{
    return time_ns < 0x1p62 ? (int64_t)time_ns : INT64_MAX;
}

static void set_thresholds(struct operation *operation)
{
    operation->slow_request_ns = operation->slow_own_ns = INT64_MAX;
    if (operation->requests.count >= LEAST_COUNT) {
        double usual_ns = percentile(&operation->requests, 50);

        operation->usual_request_ns = to_time(usual_ns);
        operation->slow_request_ns =
            to_time(fmax(fmax(usual_ns * REQUEST_FACTOR, usual_ns + LEAST_EXCESS_NS),
                         percentile(&operation->requests, 95) * TAIL_FACTOR));
    }
    if (operation->own_times.count >= LEAST_COUNT) {
        double usual_ns = percentile(&operation->own_times, 50);

        operation->usual_own_ns = to_time(usual_ns);
        operation->slow_own_ns =
            to_time(fmax(usual_ns * SERVICE_FACTOR, usual_ns + LEAST_EXCESS_NS));
    }
}

static void add_excess(struct excess *excess, const struct tw_span *span, uint32_t number,
                       int64_t value_ns, int64_t usual_ns)
{
    excess->range.start_ns =
        excess->count ? TW_MIN(excess->range.start_ns, span->start_ns) : span->start_ns;
    excess->range.end_ns =
        excess->count ? TW_MAX(excess->range.end_ns, span->end_ns) : span->end_ns;
    excess->count++;
    excess->cost_ns = tw_add_saturating(excess->cost_ns, value_ns - usual_ns);
    if (value_ns > excess->slowest_ns) {
        excess->slowest_ns = value_ns;
        excess->slowest = number;
    }
}

static void judge(struct finding_state *state, struct operation *operation,
                  const struct tw_span *span, uint32_t number, int64_t own_ns)
{
    bool is_wanted = tw_ranges_touch(tw_span_range(span), state->search->range);

    if (is_wanted && span->parent == TW_NO_SPAN &&
        tw_span_length(span) >= operation->slow_request_ns)
        add_excess(&operation->slow_requests, span, number, tw_span_length(span),
                   operation->usual_request_ns);
    if (!is_wanted || own_ns < operation->slow_own_ns) {
        operation->run = (struct excess){ 0 };
        return;
    }
    add_excess(&operation->run, span, number, own_ns, operation->usual_own_ns);
    if (operation->run.count >= LEAST_RUN && operation->run.cost_ns > operation->worst_run.cost_ns)
        operation->worst_run = operation->run;
}

static bool enters_service(const struct tw_request *request, const struct tw_span *span)
{
    return span->parent == TW_NO_SPAN || request->spans[span->parent].service != span->service;
}

/* The time that each span and its descendants in the same service spent themselves. That of a
 * client or a producer is a wait for something else, traced or not. */
static bool sum_service_times(struct finding_state *state, const struct tw_request *request)
{
    state->service_ns.count = 0;
    if (!tw_array_extend(&state->service_ns, request->count))
        return false;
    int64_t *sums = state->service_ns.items;

    for (uint32_t i = request->count; i-- > 0;) {
        const struct tw_span *span = &request->spans[i];

        if (tw_span_role(span) != TW_SPAN_CLIENT && tw_span_role(span) != TW_SPAN_PRODUCER)
            sums[i] = tw_add_saturating(sums[i], span->self_ns);
        sums[i] = TW_MIN(sums[i], tw_span_length(span));
        if (!enters_service(request, span) &&
            tw_span_is_awaited(span, &request->spans[span->parent]))
            sums[span->parent] = tw_add_saturating(sums[span->parent], sums[i]);
    }
    return true;
}

enum pass { COUNTING, MEASURING, JUDGING };

static void visit(struct finding_state *state, const struct tw_request *request, enum pass pass)
{
    for (uint32_t i = 0; i < request->count; i++) {
        const struct tw_span *span = &request->spans[i];
        uint32_t *place = &state->places[span->operation];

        if (span->flags & TW_SPAN_NO_END || !enters_service(request, span))
            continue;
        if (pass == COUNTING) {
            ++*place;
        } else if (*place && pass == JUDGING) {
            judge(state, &state->operations.items[*place - 1], span, request->first_number + i,
                  state->service_ns.items[i]);
        } else if (*place) {
            count(&state->operations.items[*place - 1].own_times, state->service_ns.items[i]);
            if (span->parent == TW_NO_SPAN)
                count(&state->operations.items[*place - 1].requests, tw_span_length(span));
        }
    }
}

static bool run_pass(struct finding_state *state, enum pass pass, struct tw_error *err)
{
    struct tw_request_cursor cursor = { state->store,
                                        pass == JUDGING ? state->search->range : TW_ALL_TIME,
                                        state->search->cancel };
    const struct tw_request *request;
    enum tw_step step = TW_STEP_END;
    bool ok = true;

    while (ok && (step = tw_request_next(&cursor, &request, err)) == TW_STEP_ITEM) {
        ok = pass == COUNTING || sum_service_times(state, request) || tw_fail_memory(err);
        if (ok)
            visit(state, request, pass);
    }
    tw_span_page_free(&cursor.page);
    return ok && step == TW_STEP_END;
}

/* An HTTP span whose route is not known is named after its method, so its namesakes need not be
 * its like. */
static bool names_no_route(struct tw_str name)
{
    static const char *const methods[] = { "",      "GET",    "POST", "PUT",
                                           "PATCH", "DELETE", "HEAD", "HTTP" };

    tw_str_take(&name, TW_STR("HTTP "));
    for (size_t i = 0; i < TW_ARRAY_LEN(methods); i++) {
        if (name.size == strlen(methods[i]) && strncasecmp(name.data, methods[i], name.size) == 0)
            return true;
    }
    return false;
}

/* Every operation, if they are few; otherwise the first that have enough spans. */
static bool choose_operations(struct finding_state *state, struct tw_error *err)
{
    bool are_few = state->store->operations.count <= MAX_OPERATIONS;

    if (!are_few && !run_pass(state, COUNTING, err))
        return false;
    for (uint32_t i = 0; i < state->store->operations.count; i++) {
        bool is_judged = (are_few || state->places[i] >= LEAST_COUNT) &&
                         state->operations.count < MAX_OPERATIONS &&
                         !names_no_route(tw_operation_name(state->store, i));

        if (is_judged && !tw_array_push(&state->operations, (struct operation){ i }))
            return tw_fail_memory(err);
        state->places[i] = is_judged ? (uint32_t)state->operations.count : 0;
    }
    return true;
}

static bool is_costly(const struct excess *excess, const struct histogram *all)
{
    return excess->count && (double)excess->cost_ns * LEAST_SHARE_PARTS >= all->total_ns;
}

/* Whether as many slow calls in a row are unlikely, if each call is slow by chance. */
static bool is_beyond_chance(const struct operation *operation)
{
    double calls = operation->own_times.count;
    double slow = 0;

    for (unsigned percent = 50; percent < 100; percent++)
        slow += percentile(&operation->own_times, percent + 1) >= (double)operation->slow_own_ns;
    return calls * pow((slow + 1) / 100, operation->worst_run.count) < GREATEST_CHANCE;
}

static bool report(const struct finding_state *state, const struct operation *operation,
                   bool of_service, struct tw_error *err)
{
    const struct tw_finding_search *search = state->search;
    const struct excess *excess = of_service ? &operation->worst_run : &operation->slow_requests;
    struct tw_str service = tw_service_name(state->store, operation->number);
    const char *name = tw_operation_name(state->store, operation->number).data;
    struct tw_span_page page = { 0 };
    const struct tw_request *request =
        tw_request_of_span(&page, state->store, excess->slowest, err);

    if (request) {
        const struct tw_span *span = &request->spans[excess->slowest - request->first_number];
        const struct tw_span_id id = tw_span_id_of(span);
        const struct tw_finding finding = {
            of_service ? "slow_service" : "slow_request",
            excess->cost_ns,
            tw_span_place(search->experiment, search->trace, excess->slowest),
            of_service ? excess->range : tw_span_range(span),
            .wants_cause = !of_service,
            .fields = { { "service", tw_cell_text(service) },
                        { "span", tw_cell_text((struct tw_str){ id.text, id.size }) },
                        { "trace_id", tw_cell_text(request->trace_id) } },
        };

        if (of_service)
            tw_findings_add(search, &finding,
                            "%.80s lost %s of its own time over %u slow calls of %.80s in a row, "
                            "which usually take it %s",
                            service.size ? service.data : "A service",
                            tw_label_duration((double)excess->cost_ns).text, excess->count, name,
                            tw_label_duration((double)operation->usual_own_ns).text);
        else if (excess->count == 1)
            tw_findings_add(search, &finding, "A request %.80s took %s instead of the usual %s",
                            name, tw_label_duration((double)excess->slowest_ns).text,
                            tw_label_duration((double)operation->usual_request_ns).text);
        else
            tw_findings_add(
                search, &finding,
                "%u requests %.80s lost %s against the usual %s, and the slowest took %s",
                excess->count, name, tw_label_duration((double)excess->cost_ns).text,
                tw_label_duration((double)operation->usual_request_ns).text,
                tw_label_duration((double)excess->slowest_ns).text);
    }
    tw_span_page_free(&page);
    return request;
}

static bool find(const struct tw_finding_search *search, struct tw_error *err)
{
    const struct tw_span_store *store = &((const struct tw_span_result *)search->result)->spans;
    struct finding_state state = { search, store,
                                   tw_alloc(store->operations.count, sizeof(uint32_t), err) };
    bool ok = state.places && choose_operations(&state, err) && run_pass(&state, MEASURING, err);

    for (size_t i = 0; ok && i < state.operations.count; i++)
        set_thresholds(&state.operations.items[i]);
    ok = ok && run_pass(&state, JUDGING, err);
    for (size_t i = 0; ok && i < state.operations.count; i++) {
        const struct operation *operation = &state.operations.items[i];

        if (is_costly(&operation->slow_requests, &operation->requests))
            ok = report(&state, operation, false, err);
        if (ok && is_costly(&operation->worst_run, &operation->own_times) &&
            is_beyond_chance(operation))
            ok = report(&state, operation, true, err);
    }
    free(state.places);
    free(state.operations.items);
    free(state.service_ns.items);
    return ok;
}

const struct tw_finder tw_span_finder = { .applies = tw_has_spans, .find = find };
