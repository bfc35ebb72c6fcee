#include "analyses/common/symbols/symbols.h"
#include "analyses/workspace/time_offset.h"
#include "base/os/pool.h"
#include "server/cli/command.h"
#include "server/cli/config_file.h"

enum { MAX_WORKERS = 256, MAX_BUDGET_MIB = 1 << 20, MAX_CACHE_MIB = 1 << 30 };

#define AT(member) offsetof(struct tw_invocation, member)

const struct tw_option tw_common_options[] = {
    { "--config", "FILE", "read options from lines of 'name = value'; flags win over them",
      TW_OPTION_TEXT, AT(config_file) },
    { "--data-dir", "DIR", "catalog and indexes (default: $XDG_DATA_HOME/tracewell)",
      TW_OPTION_TEXT, AT(data_folder_option) },
    { "-data", "DIR", NULL, TW_OPTION_TEXT, AT(data_folder_option) }, /* As Trace Compass has it. */
    { "--workers", "N", "threads for indexing (default: one for each processor)", TW_OPTION_NUMBER,
      AT(workers), 1, MAX_WORKERS },
    { "--memory-budget", "MIB", "memory for open buffers before they spill (default: 64)",
      TW_OPTION_NUMBER, AT(budget_mib), 1, MAX_BUDGET_MIB },
    { "--index-cache", "MIB", "evict unused indexes past this (default: 65536; 0: no limit)",
      TW_OPTION_NUMBER, AT(engine.index_cache_mib), 0, MAX_CACHE_MIB },
    { "--defer-callgraph", NULL, "build call graphs when they are first asked for",
      TW_OPTION_SWITCH, AT(engine.defer_derived) },
    { "--symbols", "FILE", "an ELF file or nm listing that names addresses; may be repeated",
      TW_OPTION_WORDS, AT(engine.symbol_files) },
    { "--align", "MODE", "align the clocks of several traces: auto (default), starts or off",
      TW_OPTION_TEXT, AT(engine.alignment) },
    { "--help", NULL, "print this text", TW_OPTION_SWITCH, AT(wants_help) },
    { "-h", NULL, NULL, TW_OPTION_SWITCH, AT(wants_help) },
    { "--version", NULL, "print the version", TW_OPTION_SWITCH, AT(wants_version) },
    { NULL },
};

bool tw_read_number(const char *text, int64_t least, int64_t most, int64_t *number,
                    struct tw_error *err)
{
    if (tw_str_to_int(tw_str_of(text), number) && *number >= least && *number <= most)
        return true;
    return tw_fail(err, TW_ERR_INVALID, "'%.100s' is not a number from %lld to %lld", text,
                   (long long)least, (long long)most);
}

static bool read_range(const char *value, struct tw_range *range, struct tw_error *err)
{
    struct tw_str text = tw_str_of(value);

    if (tw_str_take_int(&text, &range->start_ns) && tw_str_take_char(&text, ':') &&
        tw_str_to_int(text, &range->end_ns) && range->start_ns <= range->end_ns &&
        tw_time_is_valid(range->start_ns) && tw_time_is_valid(range->end_ns))
        return true;
    return tw_fail(err, TW_ERR_INVALID,
                   "'%.100s' is not of the form START:END, in whole nanoseconds", value);
}

static bool add_word(tw_words *words, const char *word, struct tw_error *err)
{
    return tw_array_push(words, word) || tw_fail_memory(err);
}

static bool store(const struct tw_option *option, void *settings, const char *value,
                  struct tw_error *err)
{
    void *member = (char *)settings + option->offset;

    switch (option->type) {
    case TW_OPTION_SWITCH:
        *(bool *)member = true;
        return true;
    case TW_OPTION_TEXT:
        *(const char **)member = value;
        return true;
    case TW_OPTION_WORDS:
        return add_word(member, value, err);
    case TW_OPTION_NUMBER:
        return tw_read_number(value, option->least, option->most, member, err);
    case TW_OPTION_RANGE:
        return read_range(value, member, err);
    default:
        return option->set(settings, value, err);
    }
}

/* Sets `*value` if the word is NAME=VALUE. */
static const struct tw_option *find_option(const struct tw_option *options, const char *word,
                                           const char **value)
{
    for (const struct tw_option *option = options; option && option->name; option++) {
        struct tw_str rest = tw_str_of(word);

        if (!tw_str_take(&rest, tw_str_of(option->name)))
            continue;
        if (option->value && tw_str_take_char(&rest, '=')) {
            *value = rest.data;
            return option;
        }
        if (!rest.size)
            return option;
    }
    return NULL;
}

/* One file serves all commands, so the others pass over what only the server takes. */
static bool read_config_line(void *context, const char *word, const char *value,
                             struct tw_error *err)
{
    struct tw_invocation *invocation = context;
    const struct tw_option *common = find_option(tw_common_options, word, &value);
    const struct tw_option *option =
        common ? common : find_option(tw_default_command->options, word, &value);

    if (!option ||
        (common && (common->offset == AT(config_file) || common->offset == AT(wants_help) ||
                    common->offset == AT(wants_version))))
        return tw_fail(err, TW_ERR_INVALID, "unknown option");
    if (option->value && (!value || !*value))
        return tw_fail(err, TW_ERR_INVALID, "it needs a value");
    if (!option->value && value && strcmp(value, "true") != 0)
        return strcmp(value, "false") == 0 ||
               tw_fail(err, TW_ERR_INVALID, "'%.100s' is neither true nor false", value);
    if (!common && invocation->command != tw_default_command)
        return true;
    return store(option, common ? invocation : invocation->settings, value ? value : "", err);
}

/* The arguments are read twice, so that the file comes before the flags wherever it is named. */
enum pass { FIND_CONFIG_FILE, READ_ALL };

/* Reads the option at `*at`, and moves past its value if that is the next argument. */
static bool read_option(struct tw_invocation *invocation, int count, char **arguments, int *at,
                        enum pass pass, struct tw_error *err)
{
    const struct tw_command *command = invocation->command;
    const char *word = arguments[*at];
    const char *value = NULL;
    const struct tw_option *common = find_option(tw_common_options, word, &value);
    const struct tw_option *option = common ? common : find_option(command->options, word, &value);

    if (!option)
        return command->read_other
                   ? command->read_other(invocation, word, err)
                   : tw_fail(err, TW_ERR_INVALID, "unknown option for this command");
    if (!value && option->value && *at + 1 == count)
        return tw_fail(err, TW_ERR_INVALID, "it needs a value");
    if (!value)
        value = option->value ? arguments[++*at] : "";
    if (pass == FIND_CONFIG_FILE && option->type != TW_OPTION_SWITCH &&
        !(common && common->offset == AT(config_file)))
        return true;
    return store(option, common ? invocation : invocation->settings, value, err);
}

static bool choose_command(struct tw_invocation *invocation, const char *word, struct tw_error *err)
{
    const struct tw_command *command = tw_default_command;

    for (const struct tw_command *const *known = tw_commands; word && *known; known++) {
        if (strcmp((*known)->name, word) == 0) {
            command = *known;
            invocation->names_command = true;
        }
    }
    invocation->command = command;
    invocation->settings = tw_alloc(1, command->settings_bytes, err);
    if (invocation->settings && command->default_settings)
        memcpy(invocation->settings, command->default_settings, command->settings_bytes);
    return invocation->settings;
}

static bool choose_data_folder(struct tw_invocation *invocation, struct tw_error *err)
{
    struct tw_path *folder = &invocation->data_folder;
    const char *data_home = getenv("XDG_DATA_HOME");
    const char *home = getenv("HOME");

    if (invocation->data_folder_option && invocation->data_folder_option[0])
        return tw_path_format(folder, err, "%s", invocation->data_folder_option);
    if (data_home && data_home[0] == '/')
        return tw_path_format(folder, err, "%s/tracewell", data_home);
    if (home && home[0])
        return tw_path_format(folder, err, "%s/.local/share/tracewell", home);
    return tw_fail(err, TW_ERR_INVALID, "there is no home folder to keep data in; give --data-dir");
}

static bool complete(struct tw_invocation *invocation, struct tw_error *err)
{
    const struct tw_command *command = invocation->command;

    if (invocation->operands.count < command->least_operands ||
        invocation->operands.count > command->most_operands)
        return tw_fail(err, TW_ERR_INVALID, "%s takes %s", command->name, command->operands);
    for (size_t i = 0; i < invocation->engine.symbol_files.count; i++) {
        if (!tw_symbol_file_check(invocation->engine.symbol_files.items[i], err))
            return false;
    }
    enum tw_alignment_mode mode;

    if (invocation->engine.alignment &&
        !tw_alignment_mode_parse(invocation->engine.alignment, &mode))
        return tw_fail(err, TW_ERR_INVALID, "--align must be auto, starts or off");
    invocation->engine.data_folder = invocation->data_folder.text;
    invocation->engine.workers = (unsigned)invocation->workers;
    invocation->engine.budget_bytes = TW_MIB(invocation->budget_mib);
    return choose_data_folder(invocation, err);
}

static bool only_prints(const struct tw_invocation *invocation)
{
    return invocation->wants_help || invocation->wants_version;
}

static bool read_arguments(struct tw_invocation *invocation, int count, char **arguments,
                           enum pass pass, struct tw_error *err)
{
    bool only_operands = false;

    for (int at = invocation->names_command ? 2 : 1; at < count && !only_prints(invocation); at++) {
        const char *word = arguments[at];

        if (!only_operands && strcmp(word, "--") == 0) {
            only_operands = true;
        } else if (!only_operands && word[0] == '-' && word[1]) {
            if (!read_option(invocation, count, arguments, &at, pass, err))
                return tw_fail(err, err->code, "%.100s: %.300s", word, err->message);
        } else if (pass == READ_ALL && word[0] && !add_word(&invocation->operands, word, err)) {
            return false; /* An empty word is passed over: Theia sends one. */
        }
    }
    return true;
}

bool tw_invocation_parse(struct tw_invocation *invocation, int count, char **arguments,
                         struct tw_error *err)
{
    *invocation =
        (struct tw_invocation){ .workers = tw_processor_count(),
                                .engine.index_cache_mib = TW_DEFAULT_INDEX_CACHE_MIB,
                                .budget_mib = TW_DEFAULT_BUDGET_BYTES >> 20,
                                .wants_help = count > 1 && strcmp(arguments[1], "help") == 0 };
    if (!choose_command(invocation, count > 1 ? arguments[1] : NULL, err) ||
        !read_arguments(invocation, count, arguments, FIND_CONFIG_FILE, err))
        return false;
    if (only_prints(invocation))
        return true;
    return (!invocation->config_file ||
            tw_config_file_read(invocation->config_file, &invocation->config_text, read_config_line,
                                invocation, err)) &&
           read_arguments(invocation, count, arguments, READ_ALL, err) && complete(invocation, err);
}

static void free_words(const struct tw_option *options, void *settings)
{
    for (const struct tw_option *option = options; settings && option && option->name; option++) {
        if (option->type == TW_OPTION_WORDS)
            free(((tw_words *)((char *)settings + option->offset))->items);
    }
}

void tw_invocation_free(struct tw_invocation *invocation)
{
    free_words(tw_common_options, invocation);
    free_words(invocation->command->options, invocation->settings);
    free(invocation->operands.items);
    free(invocation->settings);
    tw_buffer_free(&invocation->config_text);
}
