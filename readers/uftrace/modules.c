#include "readers/uftrace/modules.h"

#include <stdio.h>

#include "readers/common/input/lines.h"

struct tw_uftrace_module {
    struct tw_buffer symbols, debug;                /* The text that the functions point into. */
    TW_ARRAY(struct tw_uftrace_function) functions; /* By address. */
    bool is_loaded;
};

void tw_uftrace_modules_free(struct tw_uftrace_modules *modules)
{
    for (size_t i = 0; i < modules->all.count; i++) {
        tw_buffer_free(&modules->all.items[i].symbols);
        tw_buffer_free(&modules->all.items[i].debug);
        free(modules->all.items[i].functions.items);
    }
    free(modules->all.items);
    tw_names_free(&modules->keys);
    tw_buffer_free(&modules->key);
}

tw_name tw_uftrace_module_for(struct tw_uftrace_modules *modules, struct tw_str path,
                              struct tw_str build_id)
{
    tw_buffer_clear(&modules->key);
    tw_buffer_add_str(&modules->key, path);
    tw_buffer_add_byte(&modules->key, '\0');
    tw_buffer_add_str(&modules->key, build_id);
    tw_name number = tw_names_intern(&modules->keys, tw_buffer_str(&modules->key));

    return !modules->key.failed && tw_array_extend(&modules->all, (size_t)number + 1) ? number : 0;
}

/* "address type name", and since uftrace 0.14 "address size type name". An entry that is no
 * function has no name here: it only ends the one before it. */
static bool parse_symbol(struct tw_str line, struct tw_uftrace_function *function)
{
    uint64_t size = 0;

    *function = (struct tw_uftrace_function){ .end = UINT64_MAX };
    if (!tw_str_take_hex(&line, &function->address) || !tw_str_take_char(&line, ' ') || !line.size)
        return false;
    if (tw_is_digit(line.data[0]) &&
        !(tw_str_take_hex(&line, &size) && tw_str_take_char(&line, ' ')))
        return false;
    struct tw_str type = tw_str_take_until(&line, ' ');

    if (size)
        function->end = function->address + size;
    if (type.size == 1 && type.data[0] && strchr("TtwPK", type.data[0]) &&
        !(tw_str_starts(line, TW_STR("__")) && tw_str_ends(line, TW_STR("sym_end"))))
        function->name = tw_str_take_until(&line, '\t');
    return true;
}

/* Of several at one address, the file's first function sorts last, and so is the one found. */
static int compare_functions(const void *left, const void *right)
{
    const struct tw_uftrace_function *a = left;
    const struct tw_uftrace_function *b = right;

    if (a->address != b->address)
        return TW_COMPARE(a->address, b->address);
    if (!a->name.size || !b->name.size)
        return TW_COMPARE(a->name.size, b->name.size);
    return TW_COMPARE(b->name.data, a->name.data);
}

static struct tw_uftrace_function *search(const struct tw_uftrace_module *module, uint64_t address)
{
    size_t low = 0;

    for (size_t high = module->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (module->functions.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct tw_uftrace_function *found = low ? &module->functions.items[low - 1] : NULL;

    return found && found->name.size && address < found->end ? found : NULL;
}

/* "F: address name", followed by "A: @arg1,arg2" and "R: @retval". */
static void attach_debug_specs(const struct tw_uftrace_module *module)
{
    struct tw_uftrace_function *function = NULL;

    for (struct tw_str text = tw_buffer_str(&module->debug); text.size;) {
        struct tw_str line = tw_take_line(&text);
        uint64_t address;

        if (tw_str_take(&line, TW_STR("F: ")))
            function = tw_str_take_hex(&line, &address) ? search(module, address) : NULL;
        else if (function && tw_str_take(&line, TW_STR("A: @")))
            function->debug_specs[0] = line;
        else if (function && tw_str_take(&line, TW_STR("R: @")))
            function->debug_specs[1] = line;
    }
}

static bool differs(struct tw_str symbols, const char *key, struct tw_str expected)
{
    struct tw_str value =
        tw_uftrace_value((struct tw_str){ symbols.data, TW_MIN(symbols.size, 2 * PATH_MAX) }, key);

    return value.size && expected.size && !tw_str_equal(value, expected);
}

/* If two modules have one base name, the second's files are told apart by four digits. */
static bool read_files(struct tw_uftrace_module *module, struct tw_uftrace_folder *folder,
                       struct tw_str build_id, struct tw_error *err)
{
    struct tw_str path = tw_str_take_until(&build_id, '\0');
    struct tw_str base = tw_path_base(path.data);
    char other[NAME_MAX + 8];

    if (!tw_uftrace_read_text(folder, base, ".sym", &module->symbols, err))
        return false;
    struct tw_str symbols = tw_buffer_str(&module->symbols);

    if (differs(symbols, "# path name: ", path) || differs(symbols, "# build-id: ", build_id)) {
        struct tw_buffer second = { 0 };
        unsigned sum = 0;

        for (size_t i = 0; i < path.size; i++)
            sum += (unsigned)path.data[i];
        if (build_id.size)
            snprintf(other, sizeof other, "%.*s-%.4s", TW_STR_ARG(base), build_id.data);
        else
            snprintf(other, sizeof other, "%.*s-%04x", TW_STR_ARG(base), sum & 0xffff);
        bool ok = tw_uftrace_read_text(folder, tw_str_of(other), ".sym", &second, err);

        tw_buffer_free(second.size ? &module->symbols : &second);
        if (second.size) {
            module->symbols = second;
            base = tw_str_of(other);
        }
        if (!ok)
            return false;
    }
    return tw_uftrace_read_text(folder, base, ".dbg", &module->debug, err);
}

static bool load(struct tw_uftrace_module *module, struct tw_uftrace_folder *folder,
                 struct tw_str key, struct tw_error *err)
{
    module->is_loaded = true;
    if (!read_files(module, folder, key, err))
        return false;
    for (struct tw_str text = tw_buffer_str(&module->symbols); text.size;) {
        struct tw_uftrace_function function;

        if (!parse_symbol(tw_take_line(&text), &function))
            continue;
        if (!tw_uftrace_charge(folder, sizeof function, err))
            return false;
        if (!tw_array_push(&module->functions, function))
            return tw_fail_memory(err);
    }
    tw_array_sort(&module->functions, compare_functions);
    attach_debug_specs(module);
    return true;
}

struct tw_uftrace_function *tw_uftrace_module_find(struct tw_uftrace_modules *modules,
                                                   struct tw_uftrace_folder *folder, tw_name number,
                                                   uint64_t address, struct tw_error *err)
{
    struct tw_uftrace_module *module = &modules->all.items[number];

    if (!module->is_loaded && !load(module, folder, tw_names_text(&modules->keys, number), err))
        return NULL;
    return search(module, address);
}
