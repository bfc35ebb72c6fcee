#include "readers/json/events.h"

#include "readers/json/fast_path.h"
#include "readers/json/pairs.h"
#include "readers/json/phases.h"

/* How many times over a chunk may be scanned in search of the events that damage has swallowed. */
enum { MOST_RESCANS = 8 };

/* Moves the scanner, which met a fault in the element at `start`, to the next event. */
static void pass_damage(struct tw_json_parser *parser, struct tw_scanner *scanner,
                        const char *start, bool is_last, size_t *rescan_bytes)
{
    size_t scanned = (size_t)(scanner->at - start);
    bool rescans = scanned <= *rescan_bytes;
    const char *next =
        tw_record_guess_start(tw_str_between(rescans ? start + 1 : scanner->at, scanner->end));

    *rescan_bytes -= rescans ? scanned : 0;
    if (is_last && !next && scanner->at == scanner->end)
        tw_json_warn(parser, TW_WARN_CUT_EVENT);
    else
        tw_json_warn(parser, TW_WARN_DAMAGED_JSON);
    scanner->at = next ? next : scanner->end;
}

static void parse(const struct tw_chunk *chunk, bool is_last, struct tw_batch *batch,
                  bool with_fast_path)
{
    struct tw_str text = tw_buffer_str(&chunk->bytes);
    struct tw_scanner scanner = tw_scanner_of(text);
    struct tw_json_parser parser = { .batch = batch };
    size_t rescan_bytes = MOST_RESCANS * text.size;
    struct tw_json_fast_path *fast = with_fast_path ? tw_json_fast_path_create(&parser) : NULL;

    for (;;) {
        if (fast)
            tw_json_fast_path_take(fast, &scanner);
        const char *separator = scanner.at;

        while (tw_scan_next(&scanner) == ',')
            scanner.at++;
        const char *start = scanner.at;

        if (start == scanner.end)
            break;
        parser.offset = chunk->offset + (uint64_t)(start - text.data);
        if (!tw_record_scan(&parser.record, &scanner)) {
            pass_damage(&parser, &scanner, start, is_last, &rescan_bytes);
            continue;
        }
        const size_t count = batch->events.count;

        tw_json_add_record(&parser);
        /* The first lacks its separator. */
        if (fast && separator > text.data && batch->events.count == count + 1)
            tw_json_fast_path_learn(fast, tw_str_between(separator, scanner.at));
    }
    tw_json_mark_pairs(batch);
    batch->fields.failed |= parser.record.out_of_memory || parser.key.failed || parser.text.failed;
    tw_record_free(&parser.record);
    tw_buffer_free(&parser.key);
    tw_buffer_free(&parser.text);
    free(fast);
}

void tw_json_events_parse(const struct tw_chunk *chunk, bool is_last, struct tw_batch *batch)
{
    parse(chunk, is_last, batch, true);
}

void tw_json_events_parse_portably(const struct tw_chunk *chunk, bool is_last,
                                   struct tw_batch *batch)
{
    parse(chunk, is_last, batch, false);
}
