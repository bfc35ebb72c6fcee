/* Changes to the library: labels and facts. */
#include <stdio.h>

#include "base/text/units.h"
#include "storage/catalog/library.h"
#include "storage/catalog/statements.h"

/* The traces that ?1 stands for: itself, or those of that experiment. They never share a UUID. */
#define LABELLED                                                                                   \
    "(SELECT ?1 AS trace WHERE ?1 IN (SELECT uuid FROM traces)"                                    \
    " UNION ALL SELECT trace FROM experiment_traces WHERE experiment = ?1)"

static bool is_plain_text(struct tw_str text, const char *controls)
{
    while (text.size) {
        size_t length = tw_str_utf8_length(text);
        uint8_t first = (uint8_t)text.data[0];

        if (!length || ((first < ' ' || first == 0x7f) && !strchr(controls, first)))
            return false;
        text = tw_str_skip(text, length);
    }
    return true;
}

static bool fail_too_many(struct tw_error *err)
{
    return tw_fail(err, TW_ERR_INVALID, "A trace may have at most %d tags", TW_MAX_TAGS);
}

static bool check_tags(const char *list, struct tw_error *err)
{
    size_t count = 0;

    for (struct tw_str rest = tw_str_of(list ? list : ""); rest.size;) {
        struct tw_str tag = tw_str_trim(tw_str_take_until(&rest, ','));

        if (!tag.size || tag.size > TW_MAX_TAG_BYTES || !is_plain_text(tag, ""))
            return tw_fail(err, TW_ERR_INVALID,
                           "A tag has from 1 to %d bytes of UTF-8, with no control character",
                           TW_MAX_TAG_BYTES);
        if (++count > TW_MAX_TAGS)
            return fail_too_many(err);
    }
    return true;
}

bool tw_labels_check(const struct tw_labels *labels, struct tw_error *err)
{
    struct tw_str note = tw_str_of(labels->note ? labels->note : "");

    if (note.size > TW_MAX_NOTE_BYTES || !is_plain_text(note, "\t\r\n"))
        return tw_fail(err, TW_ERR_INVALID,
                       "A note has at most %d bytes of UTF-8, with no control character but tabs "
                       "and line ends",
                       TW_MAX_NOTE_BYTES);
    return check_tags(labels->tags, err) && check_tags(labels->added_tags, err) &&
           check_tags(labels->removed_tags, err);
}

/* Runs the statement with each tag as ?2. */
static bool run_for_each(struct tw_catalog *catalog, const char *sql, const char *uuid,
                         const char *list, struct tw_error *err)
{
    bool ok = true;

    for (struct tw_str rest = tw_str_of(list ? list : ""); ok && rest.size;) {
        struct tw_str next = tw_str_trim(tw_str_take_until(&rest, ','));
        char tag[TW_MAX_TAG_BYTES + 1];

        snprintf(tag, sizeof tag, "%.*s", TW_STR_ARG(next));
        ok = tw_catalog_run(catalog, sql, TW_BINDING(uuid, tag), err);
    }
    return ok;
}

static bool check_counts(struct tw_catalog *catalog, const char *uuid, struct tw_error *err)
{
    struct tw_label most = tw_label_integer(TW_MAX_TAGS);
    tw_uuids crowded = { 0 };
    bool ok = tw_catalog_list_uuids(catalog,
                                    "SELECT trace FROM tags WHERE trace IN " LABELLED
                                    " GROUP BY trace HAVING count(*) > CAST(?2 AS INTEGER)",
                                    TW_BINDING(uuid, most.text), &crowded, err);

    free(crowded.items);
    return ok && (!crowded.count || fail_too_many(err));
}

bool tw_catalog_label(struct tw_catalog *catalog, enum tw_entry_kind kind, const char *uuid,
                      const struct tw_labels *labels, struct tw_error *err)
{
    static const char add[] = "INSERT OR IGNORE INTO tags SELECT trace, ?2 FROM " LABELLED;
    static const char drop[] = "DELETE FROM tags WHERE name = ?2 AND trace IN " LABELLED;
    static const char drop_all[] = "DELETE FROM tags WHERE trace IN " LABELLED;
    const char *set_note = kind == TW_TRACE_ENTRY
                               ? "UPDATE traces SET note = ?2 WHERE uuid = ?1"
                               : "UPDATE experiments SET note = ?2 WHERE uuid = ?1";

    bool ok =
        tw_labels_check(labels, err) && tw_catalog_begin(catalog, true, err) &&
        (!labels->tags || tw_catalog_run(catalog, drop_all, TW_BINDING(uuid), err)) &&
        run_for_each(catalog, add, uuid, labels->tags, err) &&
        run_for_each(catalog, add, uuid, labels->added_tags, err) &&
        run_for_each(catalog, drop, uuid, labels->removed_tags, err) &&
        check_counts(catalog, uuid, err) &&
        (!labels->note || tw_catalog_run(catalog, set_note, TW_BINDING(uuid, labels->note), err));

    return tw_catalog_end(catalog, ok, err);
}

bool tw_catalog_put_facts(struct tw_catalog *catalog, const char *trace,
                          const struct tw_trace_facts *facts, struct tw_error *err)
{
    struct tw_label bytes = tw_label_integer(facts->bytes);
    struct tw_label duration = tw_label_integer(facts->duration_ns);
    struct tw_label events = tw_label_integer(facts->events);
    bool ok =
        tw_catalog_begin(catalog, false, err) &&
        tw_catalog_run(
            catalog,
            "UPDATE traces SET bytes = coalesce(nullif(?2, '-1'), bytes),"
            " duration_ns = coalesce(nullif(?3, '-1'), duration_ns),"
            " events = coalesce(nullif(?4, '-1'), events),"
            " format = coalesce(nullif(?5, ''), format), error = ?6 WHERE uuid = ?1",
            TW_BINDING(trace, bytes.text, duration.text, events.text, facts->format, facts->error),
            err);

    return tw_catalog_end(catalog, ok, err);
}
