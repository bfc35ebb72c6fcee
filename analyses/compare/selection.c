#include "analyses/compare/selection.h"

#include "analyses/callgraph/folded.h"
#include "base/text/regex.h"

static struct tw_regex *compile(const char *pattern, struct tw_error *err)
{
    struct tw_regex *regex = tw_regex_create(tw_str_of(pattern), err);

    if (!regex || tw_regex_is_valid(regex))
        return regex;
    tw_regex_destroy(regex);
    tw_error_set(err, TW_ERR_INVALID, "'%.200s' is not a regular expression", pattern);
    return NULL;
}

static bool check_all(const tw_words *patterns, struct tw_error *err)
{
    for (size_t i = 0; i < patterns->count; i++) {
        struct tw_regex *regex = compile(patterns->items[i], err);

        if (!regex)
            return false;
        tw_regex_destroy(regex);
    }
    return true;
}

bool tw_selection_check(const struct tw_selection *selection, struct tw_error *err)
{
    return check_all(&selection->only, err) && check_all(&selection->ignored, err);
}

/* Gives `choice` to the paths that match. */
static bool mark(const char *pattern, struct tw_graph *graph, enum tw_path_choice choice,
                 enum tw_path_choice *choices, struct tw_error *err)
{
    struct tw_regex *regex = compile(pattern, err);
    struct tw_buffer path = { 0 };
    bool found = false;

    for (uint32_t node = 1; regex && node < graph->nodes.count; node++) {
        tw_graph_format_path(graph, node, &path);
        if (tw_regex_finds(regex, tw_buffer_str(&path))) {
            choices[node] = choice;
            found = true;
        }
    }
    bool ok = regex && tw_buffer_check(&path, err) &&
              (!tw_regex_gave_up(regex) ||
               tw_fail(err, TW_ERR_LIMIT, "the pattern '%.200s' is too costly", pattern));

    tw_regex_destroy(regex);
    tw_buffer_free(&path);
    if (!ok || found)
        return ok;
    if (choice == TW_PATH_CHOSEN)
        return tw_fail(err, TW_ERR_NOT_FOUND, "no path matches '%.200s'", pattern);
    tw_names_printf(&graph->warnings, "no path to ignore matches '%.200s'", pattern);
    return tw_names_check(&graph->warnings, err);
}

bool tw_select_paths(const struct tw_selection *selection, struct tw_graph *graph,
                     enum tw_path_choice *choices, struct tw_error *err)
{
    bool ok = true;

    for (size_t node = 1; node < graph->nodes.count; node++)
        choices[node] = selection->only.count ? TW_PATH_UNCHOSEN : TW_PATH_CHOSEN;
    for (size_t i = 0; ok && i < selection->only.count; i++)
        ok = mark(selection->only.items[i], graph, TW_PATH_CHOSEN, choices, err);
    for (size_t i = 0; ok && i < selection->ignored.count; i++)
        ok = mark(selection->ignored.items[i], graph, TW_PATH_IGNORED, choices, err);
    for (size_t node = 1; node < graph->nodes.count; node++) {
        if (choices[graph->nodes.items[node].parent] == TW_PATH_IGNORED)
            choices[node] = TW_PATH_IGNORED;
    }
    return ok;
}
