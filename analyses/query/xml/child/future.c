#include "analyses/query/xml/child/future.h"

#include <inttypes.h>

#include "analyses/query/xml/child/report.h"

struct waiting {
    struct tw_xml_change change;
    uint64_t serial;
};

static TW_ARRAY(struct waiting) heap;
static uint64_t serials;
static bool has_dropped;

static void apply(const struct tw_xml_change *change, int64_t ts_ns)
{
    if (change->kind == TW_XML_SET)
        tw_xml_set(change->attribute, ts_ns, change->value, change->line);
    else if (change->kind == TW_XML_PUSH)
        tw_xml_push(change->attribute, ts_ns, change->value, change->line);
    else
        tw_xml_pop(change->attribute, ts_ns, change->line);
}

static bool precedes(const struct waiting *a, const struct waiting *b)
{
    return a->change.ts_ns != b->change.ts_ns ? a->change.ts_ns < b->change.ts_ns
                                              : a->serial < b->serial;
}

static void add(struct waiting added)
{
    size_t at = heap.count;

    tw_xml_need(tw_array_push(&heap, added));
    for (; at && precedes(&added, &heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        heap.items[at] = heap.items[(at - 1) / 2];
    heap.items[at] = added;
}

static void remove_first(void)
{
    struct waiting moved = heap.items[--heap.count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < heap.count; at = child) {
        child += child + 1 < heap.count && precedes(&heap.items[child + 1], &heap.items[child]);
        if (!precedes(&heap.items[child], &moved))
            break;
        heap.items[at] = heap.items[child];
    }
    heap.items[at] = moved;
}

void tw_xml_schedule(struct tw_xml_change change)
{
    int64_t now_ns = tw_xml_now_ns();

    if (change.ts_ns > now_ns) {
        add((struct waiting){ change, serials++ });
    } else if (change.ts_ns == now_ns || change.kind != TW_XML_SET) {
        apply(&change, now_ns);
    } else if (!has_dropped) {
        has_dropped = true;
        tw_xml_note(change.line,
                    "changes whose <futureTime> has passed are dropped, first at %" PRId64, now_ns);
    }
}

void tw_xml_catch_up(int64_t ts_ns)
{
    while (heap.count && heap.items[0].change.ts_ns <= ts_ns) {
        apply(&heap.items[0].change, heap.items[0].change.ts_ns);
        remove_first();
    }
}
