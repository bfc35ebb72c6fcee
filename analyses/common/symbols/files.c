#include "analyses/common/symbols/files.h"

#include <sys/stat.h>

#include "analyses/common/symbols/symbols.h"
#include "base/os/confinement.h"
#include "base/os/files.h"

static const char *const endings[] = { ".nm", ".nm.txt", ".sym", ".kallsyms", ".elf", ".debug" };

void tw_symbol_files_free(struct tw_symbol_files *files)
{
    for (size_t i = 0; i < files->list.count; i++)
        free(files->list.items[i].path);
    free(files->list.items);
}

/* Whoever records to a path again has often built the program again too. */
static bool is_of_later_build(const struct tw_symbol_files *files, const struct stat *status)
{
    return files->index && tw_index_predates(files->index, status->st_mtim);
}

/* A file that a user named is listed even if it is missing, so that they are told. */
static void add(struct tw_symbol_files *files, const char *path, bool is_named,
                struct tw_symbol_file file)
{
    struct stat status = { 0 };
    struct tw_error outside;
    struct tw_path resolved;
    bool exists = tw_confined_resolve(&resolved, path, &outside) &&
                  stat(resolved.text, &status) == 0 && S_ISREG(status.st_mode);

    if (!is_named &&
        (!exists || is_of_later_build(files, &status) ||
         (file.inode && !tw_file_was_mapped(&status, file.inode, tw_index_path(files->index)))))
        return;
    const uint64_t identity[] = { files->digest,
                                  tw_hash(tw_str_of(path), tw_hash_table_seed),
                                  status.st_ino,
                                  (uint64_t)status.st_size,
                                  (uint64_t)status.st_ctim.tv_sec,
                                  (uint64_t)status.st_ctim.tv_nsec };

    files->digest =
        tw_hash((struct tw_str){ (const char *)identity, sizeof identity }, tw_hash_table_seed);
    file.path = strdup(path);
    if (file.path && tw_array_push(&files->list, file))
        return;
    free(file.path);
    files->failed = true;
}

static void add_with_endings(struct tw_symbol_files *files, struct tw_str folder,
                             struct tw_str stem, tw_name object)
{
    struct tw_error too_long;
    struct tw_path path;

    for (size_t i = 0; i < 2 * TW_ARRAY_LEN(endings); i++) {
        if (tw_path_format(&path, &too_long, "%.*s/%.*s%s%s", TW_STR_ARG(folder), TW_STR_ARG(stem),
                           endings[i / 2], i % 2 ? ".gz" : ""))
            add(files, path.text, false, (struct tw_symbol_file){ .object = object });
    }
}

/* Without the last slash. */
static struct tw_str folder_of(const char *canonical)
{
    const char *slash = strrchr(canonical, '/');

    return tw_str_between(canonical, slash ? slash : canonical);
}

static void add_configured(struct tw_symbol_files *files, const struct tw_experiment *experiment,
                           const struct tw_trace *trace)
{
    const struct tw_config *config;

    for (size_t at = 0; (config = tw_config_next(experiment, trace, &tw_symbols_config, &at));) {
        const json_t *paths = tw_param(config->parameters, "paths");

        for (size_t i = 0; i < json_array_size(paths); i++)
            add(files, json_string_value(json_array_get(paths, i)), true,
                (struct tw_symbol_file){ 0 });
    }
}

void tw_symbol_files_of_trace(struct tw_symbol_files *files, const struct tw_index *index,
                              const struct tw_experiment *experiment)
{
    const tw_words *given = &tw_index_options(index)->symbol_files;

    files->index = index;
    for (size_t i = 0; experiment && i < experiment->trace_count; i++) {
        if (experiment->traces[i].index == index)
            add_configured(files, experiment, &experiment->traces[i]);
    }
    for (size_t i = 0; i < given->count; i++)
        add(files, given->items[i], true, (struct tw_symbol_file){ 0 });
    tw_symbol_files_beside(files, tw_index_path(index));
}

void tw_symbol_files_beside(struct tw_symbol_files *files, const char *path)
{
    struct tw_str name = tw_path_base(path);

    /* For run.json.gz: that, run.json and run. */
    for (size_t size = name.size; size > 0; size--) {
        if (size == name.size || name.data[size] == '.')
            add_with_endings(files, folder_of(path), (struct tw_str){ name.data, size }, 0);
    }
}

void tw_symbol_files_of_object_beside(struct tw_symbol_files *files, const char *trace_path,
                                      const struct tw_mappings *mappings, uint32_t number)
{
    tw_name object = tw_mapping_at(mappings, number)->path;
    struct tw_str name = tw_path_base(tw_names_text(&mappings->names, object).data);
    struct tw_str folder = folder_of(trace_path);
    struct tw_error too_long;
    struct tw_path path;

    add_with_endings(files, folder, name, object);
    if (tw_path_format(&path, &too_long, "%.*s/%.*s", TW_STR_ARG(folder), TW_STR_ARG(name)))
        add(files, path.text, false, (struct tw_symbol_file){ .object = object });
}

bool tw_debug_file_path(struct tw_path *path, struct tw_str build_id)
{
    struct tw_error too_long;

    for (size_t i = 0; i < build_id.size; i++) {
        if (!tw_is_digit(build_id.data[i]) && (build_id.data[i] < 'a' || build_id.data[i] > 'f'))
            return false;
    }
    return build_id.size > 2 &&
           tw_path_format(path, &too_long, "/usr/lib/debug/.build-id/%.2s/%.*s.debug",
                          build_id.data, (int)build_id.size - 2, build_id.data + 2);
}

void tw_symbol_files_of_object(struct tw_symbol_files *files, const struct tw_index *index,
                               const struct tw_mappings *mappings, uint32_t number)
{
    const struct tw_mapping *mapping = tw_mapping_at(mappings, number);
    struct tw_symbol_file guess = { .object = mapping->path, .is_optional = true };
    const char *recorded = tw_names_text(&mappings->names, mapping->path).data;
    struct tw_path path;

    files->index = index;
    tw_symbol_files_of_object_beside(files, tw_index_path(index), mappings, number);
    if (tw_debug_file_path(&path, tw_names_text(&mappings->names, mapping->build_id)))
        add(files, path.text, false, guess);
    guess.inode = mapping->build_id ? 0 : mapping->inode;
    if (recorded[0] == '/')
        add(files, recorded, false, guess);
}

static bool check_config(const struct tw_question *question, struct tw_error *err)
{
    const json_t *paths = tw_param(question->params, "paths");

    for (size_t i = 0; i < json_array_size(paths); i++) {
        if (!tw_symbol_file_check(json_string_value(json_array_get(paths, i)), err)) {
            if (err->code == TW_ERR_UNSUPPORTED) /* It is the file that is at fault. */
                err->code = TW_ERR_INVALID;
            return false;
        }
    }
    return true;
}

const struct tw_config_type tw_symbols_config = {
    .id = "tracewell.symbols",
    .name = "Symbol files",
    .description =
        "Names the addresses of calls and samples, from ELF files or nm listings on the server",
    .schema = "{\"type\":\"object\",\"required\":[\"paths\"],\"additionalProperties\":false,"
              "\"properties\":{\"paths\":{\"description\":\"Absolute paths on the server\","
              "\"type\":\"array\",\"minItems\":1,\"maxItems\":256,"
              "\"items\":{\"type\":\"string\",\"pattern\":\"^/\"}}," TW_SCHEMA_TRACE "}}",
    .check = check_config,
};
