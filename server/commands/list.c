#include "server/cli/data_folder.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

struct settings {
    bool lists_experiments;
    tw_words tags;
    struct tw_library_search search;
    struct tw_report_form form;
};

#define SHARED_COLUMNS                                                                             \
    { "uuid", "UUID" }, { "name", "Name" }, { "added", "Added" }, { "owner", "Owner" },            \
        { "size", "Size", TW_UNIT_BYTES }, { "duration", "Duration" }, { "events", "Events" },     \
        { "state", "State" }, { "tags", "Tags" }, { "note", "Note" },                              \
    {                                                                                              \
        "error"                                                                                    \
    }

static const struct tw_report_column trace_columns[] = { SHARED_COLUMNS, { "path" }, { "format" } };
static const struct tw_report_column experiment_columns[] = { SHARED_COLUMNS,
                                                              { "traces", "Traces" },
                                                              { "failed" } };

_Static_assert(sizeof trace_columns == sizeof experiment_columns,
               "a row has as many cells in both");

static struct tw_cell known_text(const char *text)
{
    return *text ? tw_cell_text(tw_str_of(text)) : TW_NULL_CELL;
}

static struct tw_cell known_figure(struct tw_cell cell)
{
    return cell.integer == TW_UNKNOWN_FIGURE ? TW_NULL_CELL : cell;
}

static bool print_entry(void *report, struct tw_catalog *catalog,
                        const struct tw_library_entry *entry, struct tw_error *err)
{
    bool is_trace = *entry->path;
    const struct tw_cell cells[] = {
        known_text(entry->uuid.text),
        known_text(entry->name),
        known_text(entry->added),
        known_text(entry->owner),
        known_figure(tw_cell_duration(entry->facts.bytes)),
        known_figure(tw_cell_duration(entry->facts.duration_ns)),
        known_figure(tw_cell_integer(entry->facts.events)),
        known_text(entry->state),
        tw_cell_text(tw_str_of(entry->tags)),
        tw_cell_text(tw_str_of(entry->note)),
        known_text(entry->facts.error),
        is_trace ? known_text(entry->path) : tw_cell_integer(entry->trace_count),
        is_trace ? known_text(entry->facts.format) : tw_cell_integer(entry->failed_count),
    };

    (void)catalog;
    return tw_report_row(report, cells, err);
}

static const char *join(const tw_words *words, char separator, struct tw_buffer *text)
{
    for (size_t i = 0; i < words->count; i++)
        tw_buffer_printf(text, "%s%c", words->items[i], separator);
    return tw_buffer_str(text).data;
}

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    const char *data_folder = invocation->engine.data_folder;
    struct tw_library_search search = settings->search;
    struct tw_buffer words = { 0 };
    struct tw_buffer tags = { 0 };
    struct tw_catalog *catalog = NULL;
    struct tw_report *report = NULL;
    struct tw_error later; /* A full disk must not keep users from finding what to remove. */

    search.kind = settings->lists_experiments ? TW_EXPERIMENT_ENTRY : TW_TRACE_ENTRY;
    search.words = join(&invocation->operands, ' ', &words);
    search.tags = join(&settings->tags, ',', &tags);
    if (tw_buffer_check(&words, err) && tw_buffer_check(&tags, err) &&
        tw_report_form_check(settings->form, err) &&
        tw_open_existing_catalog(data_folder, &catalog, err))
        report = tw_report_create(stdout, settings->form,
                                  settings->lists_experiments ? experiment_columns : trace_columns,
                                  TW_ARRAY_LEN(trace_columns), err);
    if (catalog)
        tw_library_survey(catalog, data_folder, &later);
    bool ok = report &&
              (!catalog || tw_catalog_search(catalog, &search, print_entry, report, NULL, err)) &&
              tw_report_finish(report, err);

    tw_report_destroy(report);
    tw_catalog_close(catalog);
    tw_buffer_free(&words);
    tw_buffer_free(&tags);
    return ok;
}

#define SEARCH(member) offsetof(struct settings, search.member)

static const struct tw_option options[] = {
    { "--experiments", NULL, "list experiments, not traces", TW_OPTION_SWITCH,
      offsetof(struct settings, lists_experiments) },
    { "--tag", "TAG", "only those with this tag; may be repeated", TW_OPTION_WORDS,
      offsetof(struct settings, tags) },
    { "--owner", "NAME", "only those of this owner", TW_OPTION_TEXT, SEARCH(owner) },
    { "--state", "STATE", "only those that are new, indexed or failed", TW_OPTION_TEXT,
      SEARCH(state) },
    { "--since", "DATE", "only those added from then on, in UTC", TW_OPTION_TEXT, SEARCH(since) },
    { "--before", "DATE", "only those added before then", TW_OPTION_TEXT, SEARCH(before) },
    { "--sort", "KEY", "added (the default), name, owner, size, duration or events", TW_OPTION_TEXT,
      SEARCH(sort) },
    { "--order", "ORDER", "asc or desc", TW_OPTION_TEXT, SEARCH(order) },
    { "--offset", "N", "leave out the first N", TW_OPTION_NUMBER, SEARCH(offset), 0, INT32_MAX },
    { "--limit", "N", "list at most N", TW_OPTION_NUMBER, SEARCH(limit), 0, INT32_MAX },
    TW_REPORT_OPTIONS(offsetof(struct settings, form)),
    { NULL },
};

const struct tw_command tw_list_command = {
    .name = "list",
    .operands = "[WORD]...",
    .summary = "search the traces of the data folder, also while the server runs",
    .most_operands = SIZE_MAX,
    .options = options,
    .default_settings = &(const struct settings){ .search.limit = -1 },
    .settings_bytes = sizeof(struct settings),
    .run = run,
};
