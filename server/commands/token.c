#include "api/request/tokens.h"
#include "server/cli/report.h"
#include "server/commands/commands.h"

#define OPERANDS "add NAME --role ROLE | list | revoke NAME"

struct settings {
    const char *role;
    struct tw_report_form form;
};

struct listing {
    struct tw_report *report;
    struct tw_error *err;
    bool ok;
};

static bool add(struct tw_tokens *tokens, const struct tw_invocation *invocation,
                struct tw_error *err)
{
    const struct settings *settings = invocation->settings;
    struct tw_token token;
    enum tw_role role;

    if (!tw_role_parse(settings->role ? settings->role : "", &role, err))
        return tw_fail(err, err->code, "--role: %.400s", err->message);
    if (!tw_tokens_add(tokens, invocation->operands.items[1], role, &token, err))
        return false;
    puts(token.text);
    return true;
}

static void print_token(void *context, const struct tw_token_row *row)
{
    struct listing *listing = context;
    const struct tw_cell cells[] = { tw_cell_text(tw_str_of(row->name)),
                                     tw_cell_text(tw_str_of(row->role)),
                                     tw_cell_text(tw_str_of(row->created)) };

    listing->ok = listing->ok && tw_report_row(listing->report, cells, listing->err);
}

static bool list(struct tw_tokens *tokens, const struct tw_invocation *invocation,
                 struct tw_error *err)
{
    static const struct tw_report_column columns[] = { { "name", "Name" },
                                                       { "role", "Role" },
                                                       { "created", "Created" } };
    const struct settings *settings = invocation->settings;

    if (!tw_report_form_check(settings->form, err))
        return false;
    struct listing listing = {
        tw_report_create(stdout, settings->form, columns, TW_ARRAY_LEN(columns), err), err, true
    };
    bool ok = listing.report && tw_tokens_each(tokens, print_token, &listing, err) && listing.ok &&
              tw_report_finish(listing.report, err);

    tw_report_destroy(listing.report);
    return ok;
}

static bool revoke_named(struct tw_tokens *tokens, const struct tw_invocation *invocation,
                         struct tw_error *err)
{
    return tw_tokens_revoke(tokens, invocation->operands.items[1], err);
}

static const struct {
    const char *name;
    size_t operands;
    bool (*run)(struct tw_tokens *tokens, const struct tw_invocation *invocation,
                struct tw_error *err);
} actions[] = { { "add", 2, add }, { "list", 1, list }, { "revoke", 2, revoke_named } };

static bool run(const struct tw_invocation *invocation, struct tw_error *err)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(actions); i++) {
        if (strcmp(actions[i].name, invocation->operands.items[0]) != 0 ||
            actions[i].operands != invocation->operands.count)
            continue;
        struct tw_tokens *tokens = tw_tokens_open(invocation->engine.data_folder, err);
        bool ok = tokens && actions[i].run(tokens, invocation, err);

        tw_tokens_close(tokens);
        return ok;
    }
    return tw_fail(err, TW_ERR_INVALID, "token takes " OPERANDS);
}

static const struct tw_option options[] = {
    { "--role", "ROLE", "reader, writer or admin", TW_OPTION_TEXT,
      offsetof(struct settings, role) },
    TW_REPORT_OPTIONS(offsetof(struct settings, form)),
    { NULL },
};

const struct tw_command tw_token_command = {
    .name = "token",
    .operands = OPERANDS,
    .summary = "manage the tokens that --auth asks for, also while the server runs",
    .least_operands = 1,
    .most_operands = 2,
    .options = options,
    .settings_bytes = sizeof(struct settings),
    .run = run,
};
