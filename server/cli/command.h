/* The contract of a subcommand: its options as a table, and what it does. */
#pragma once

#include "analyses/engine/engine.h"
#include "base/buffer.h"
#include "base/os/files.h"

/* Exit statuses besides success and failure, which a job can tell from those. */
enum {
    TW_EXIT_USAGE = 2,
    TW_EXIT_SLOWER = 3,
    TW_EXIT_UNUSABLE = 4, /* Some input could not be used or judged. */
};

/* What an option stores at its `offset` in the command's settings. */
enum tw_option_type {
    TW_OPTION_SWITCH, /* bool */
    TW_OPTION_TEXT,   /* const char * */
    TW_OPTION_WORDS,  /* tw_words: the option may be repeated. */
    TW_OPTION_NUMBER, /* int64_t, from `least` to `most`. */
    TW_OPTION_RANGE,  /* struct tw_range, written START:END in nanoseconds. */
    TW_OPTION_CUSTOM, /* Whatever `set` stores. */
};

struct tw_option {
    const char *name;
    const char *value; /* Its placeholder in the help; NULL if it takes none. */
    const char *help;  /* NULL hides it. */
    enum tw_option_type type;
    size_t offset;
    int64_t least, most;
    bool (*set)(void *settings, const char *value, struct tw_error *err);
};

/* A parsed command line. Its text points into the arguments, or into `config_text`. */
struct tw_invocation {
    const struct tw_command *command;
    bool wants_help, wants_version;
    bool names_command; /* False if the default command was taken. */
    tw_words operands;
    struct tw_engine_options engine;
    void *settings; /* The command's own. */

    const char *data_folder_option, *config_file;
    struct tw_buffer config_text;
    int64_t workers, budget_mib;
    struct tw_path data_folder;
};

struct tw_command {
    const char *name;
    const char *operands, *summary; /* For the help. */
    size_t least_operands, most_operands;
    const struct tw_option *options; /* Ends with one that has no name, or is NULL. */
    const void *default_settings;
    size_t settings_bytes;

    /* Optional. Takes an option that is not in the table, or fails. */
    bool (*read_other)(struct tw_invocation *invocation, const char *word, struct tw_error *err);
    bool (*run)(const struct tw_invocation *invocation, struct tw_error *err);
    /* In place of `run`, for a command with further exit statuses. It sets `err` unless it returns
     * success or TW_EXIT_SLOWER. */
    int (*run_for_status)(const struct tw_invocation *invocation, struct tw_error *err);
};

extern const struct tw_command *const tw_commands[]; /* Ends with NULL. */
extern const struct tw_command *const tw_default_command;

/* The options that every command takes. Their offsets are into the invocation. */
extern const struct tw_option tw_common_options[];

/* Free the invocation whatever the result. */
TW_NODISCARD bool tw_invocation_parse(struct tw_invocation *invocation, int count, char **arguments,
                                      struct tw_error *err);
void tw_invocation_free(struct tw_invocation *invocation);

TW_NODISCARD bool tw_read_number(const char *text, int64_t least, int64_t most, int64_t *number,
                                 struct tw_error *err);

/* Prints the help for one command, or with NULL for all. */
void tw_print_usage(const struct tw_command *command);
