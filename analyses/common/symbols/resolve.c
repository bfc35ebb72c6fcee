#include "analyses/common/symbols/resolve.h"

#include "analyses/common/symbols/worker.h"
#include "base/os/files.h"

enum { MAX_OBJECTS = 1024, DEMANGLE_BATCH = 4096, MAX_MANGLED_BYTES = 1 << 14 };

/* Why a file is believed to describe an address; the better reason wins. */
enum fit { FIT_NONE, FIT_FOR_LACK_OF_OTHERS, FIT_NAME, FIT_BUILD_ID };

struct finding {
    tw_name function;
    enum fit fit;
    uint64_t distance; /* From the function's start. */
    bool is_disputed;  /* Another file, with no better reason, has another function there. */
};

/* Of the file in hand. */
struct match {
    enum fit fit;
    size_t addresses, starts; /* In the object, and how many of them begin a function. */
};

struct mangled {
    tw_name recorded;
    struct tw_str text;
};

struct resolver {
    const struct tw_survey *survey;
    const atomic_bool *cancel;
    struct tw_buffer request, answer;
    struct tw_buffer *changes, *problems;
    struct tw_names functions;
    struct finding *findings; /* One for each address. */
    struct match *matches;    /* By mapping. */
    TW_ARRAY(struct mangled) mangled;
};

bool tw_survey_take(struct tw_survey *survey, struct tw_error *err)
{
    struct tw_map seen = { 0 };
    bool ok = true;

    for (tw_name name = 1; ok && name < tw_names_limit(survey->recorded); name++) {
        struct tw_address found = { .recorded = name };

        if (!tw_mappings_locate(survey->mappings, tw_names_text(survey->recorded, name),
                                &found.address, &found.mapping))
            continue;
        ok = tw_array_push(&survey->addresses, found);
        if (!ok || !found.mapping || survey->objects.count == MAX_OBJECTS)
            continue;
        const struct tw_mapping *mapping = tw_mapping_at(survey->mappings, found.mapping);

        if (!tw_map_get(&seen, mapping->path, mapping->build_id))
            ok = tw_map_put(&seen, mapping->path, mapping->build_id, 1) &&
                 tw_array_push(&survey->objects, found.mapping);
    }
    tw_map_free(&seen);
    return ok || tw_fail_memory(err);
}

void tw_survey_free(struct tw_survey *survey)
{
    free(survey->addresses.items);
    free(survey->objects.items);
    *survey = (struct tw_survey){ .recorded = survey->recorded, .mappings = survey->mappings };
}

/* A child's failure is only a problem to report, unless the whole request has to end. */
static bool put_up_with(struct resolver *resolver, const struct tw_error *err, bool is_reported)
{
    if (err->code == TW_ERR_CANCELLED || err->code == TW_ERR_MEMORY)
        return false;
    if (is_reported)
        tw_buffer_printf(resolver->problems, "%s\n", err->message);
    return true;
}

static bool is_library(struct tw_str name)
{
    return tw_str_starts(name, TW_STR("[")) || tw_str_ends(name, TW_STR(".so")) ||
           tw_str_find(name, TW_STR(".so."));
}

/* "shop", "shop.debug" and "shop.nm.txt" are all named after /usr/bin/shop. */
static bool is_named_after(struct tw_str name, struct tw_str object)
{
    return tw_str_take(&name, object) && (!name.size || name.data[0] == '.');
}

/* A file that belongs to no mapped object is taken to describe the programs, not the libraries. */
static void fit_file(struct resolver *resolver, const struct tw_symbol_file *file,
                     struct tw_str build_id)
{
    const struct tw_mappings *mappings = resolver->survey->mappings;
    struct tw_str name = tw_path_base(file->path);
    const char *other_build_of = NULL;
    bool is_claimed = file->object || is_library(name);
    bool fits_any = false;

    for (uint32_t number = 1; number <= mappings->all.count; number++) {
        const struct tw_mapping *mapping = tw_mapping_at(mappings, number);
        const char *path = tw_names_text(&mappings->names, mapping->path).data;
        bool by_name =
            file->object ? file->object == mapping->path : is_named_after(name, tw_path_base(path));
        enum fit *fit = &resolver->matches[number].fit;

        if (build_id.size && mapping->build_id)
            *fit = tw_str_equal(build_id, tw_names_text(&mappings->names, mapping->build_id))
                       ? FIT_BUILD_ID
                       : FIT_NONE;
        else if (by_name)
            *fit = FIT_NAME;
        else
            *fit = is_library(tw_path_base(path)) ? FIT_NONE : FIT_FOR_LACK_OF_OTHERS;
        other_build_of = by_name && !*fit ? path : other_build_of;
        is_claimed |= by_name || *fit == FIT_BUILD_ID;
        fits_any |= *fit >= FIT_NAME;
    }
    for (uint32_t number = 1; is_claimed && number <= mappings->all.count; number++) {
        if (resolver->matches[number].fit == FIT_FOR_LACK_OF_OTHERS)
            resolver->matches[number].fit = FIT_NONE;
    }
    resolver->matches[0].fit = file->object ? FIT_NONE : FIT_FOR_LACK_OF_OTHERS;
    if (other_build_of && !fits_any && !file->is_optional)
        tw_buffer_printf(
            resolver->problems,
            "'%s' is not the build of '%.300s' that was traced: its build id differs\n", file->path,
            other_build_of);
}

static bool looks_mangled(struct tw_str name)
{
    if (tw_str_starts(name, TW_STR("__")))
        name = tw_str_skip(name, 1);
    return name.size > 2 && name.size < MAX_MANGLED_BYTES && name.data[0] == '_' &&
           (name.data[1] == 'Z' || (name.data[1] == 'R' && strchr("CMXYNI", name.data[2])));
}

/* Tracers record where a function begins, so a program's own file has most of its addresses as
 * starts. Nothing else shows that a file without the program's name or build id is that one. */
static void drop_chance_fits(struct resolver *resolver, struct tw_decoder answers)
{
    const struct tw_survey *survey = resolver->survey;

    for (uint32_t number = 0; number <= survey->mappings->all.count; number++)
        resolver->matches[number].addresses = resolver->matches[number].starts = 0;
    for (size_t i = 0; i < survey->addresses.count; i++) {
        struct match *match = &resolver->matches[survey->addresses.items[i].mapping];
        bool is_named = tw_decode_sized(&answers).size;

        match->addresses++;
        match->starts += !tw_decode_varint(&answers) && is_named;
    }
    for (uint32_t number = 1; number <= survey->mappings->all.count; number++) {
        struct match *match = &resolver->matches[number];

        if (match->fit == FIT_FOR_LACK_OF_OTHERS && match->starts <= match->addresses / 2)
            match->fit = FIT_NONE;
    }
}

/* Between files that nothing ties to the address, only a function's very start decides. */
static void weigh(struct resolver *resolver, struct finding *best, struct tw_str function,
                  enum fit fit, uint64_t distance)
{
    bool is_tie = fit == best->fit;
    bool is_nearer =
        fit == FIT_FOR_LACK_OF_OTHERS ? !distance && best->distance : distance < best->distance;

    if (fit > best->fit || (is_tie && is_nearer)) {
        *best = (struct finding){ tw_names_intern(&resolver->functions, function), fit, distance };
    } else if (is_tie && fit == FIT_FOR_LACK_OF_OTHERS && !distance == !best->distance) {
        struct tw_str other = tw_names_text(&resolver->functions, best->function);
        /* As in a program and its `nm -C`. */
        bool is_respelled =
            distance == best->distance && looks_mangled(function) != looks_mangled(other);

        best->is_disputed |= !is_respelled && !tw_str_equal(function, other);
    }
}

static bool consult(struct resolver *resolver, const struct tw_symbol_file *file,
                    struct tw_error *err)
{
    const struct tw_survey *survey = resolver->survey;

    if (!tw_symbol_file_ask(file->path, &resolver->request, &resolver->answer, resolver->cancel,
                            err))
        return put_up_with(resolver, err, !file->is_optional);
    struct tw_decoder in = tw_buffer_decoder(&resolver->answer);

    fit_file(resolver, file, tw_decode_sized(&in));
    drop_chance_fits(resolver, in);
    for (size_t i = 0; i < survey->addresses.count; i++) {
        enum fit fit = resolver->matches[survey->addresses.items[i].mapping].fit;
        struct tw_str function = tw_decode_sized(&in);
        uint64_t distance = tw_decode_varint(&in);

        if (function.size && fit)
            weigh(resolver, &resolver->findings[i], function, fit, distance);
    }
    return tw_names_check(&resolver->functions, err);
}

static bool look_up(struct resolver *resolver, const struct tw_symbol_files *files,
                    struct tw_error *err)
{
    const struct tw_survey *survey = resolver->survey;

    tw_buffer_add_byte(&resolver->request, TW_SYMBOLS_LOOK_UP);
    for (size_t i = 0; i < survey->addresses.count; i++) {
        const struct tw_address *found = &survey->addresses.items[i];
        const struct tw_mapping *mapping =
            found->mapping ? tw_mapping_at(survey->mappings, found->mapping) : NULL;

        tw_buffer_add_varint(&resolver->request,
                             found->address -
                                 (mapping && mapping->is_relocated ? mapping->base : 0));
    }
    for (size_t i = 0; i < files->list.count; i++) {
        if (!consult(resolver, &files->list.items[i], err))
            return false;
    }
    return true;
}

static void change(struct resolver *resolver, tw_name recorded, struct tw_str text)
{
    tw_buffer_add_varint(resolver->changes, recorded);
    tw_buffer_add_sized(resolver->changes, text);
}

/* Names the addresses, and lists all that is mangled. Of two changes to a name, the later stays. */
static bool apply_findings(struct resolver *resolver)
{
    const struct tw_survey *survey = resolver->survey;
    size_t at = 0;

    for (tw_name name = 1; name < tw_names_limit(survey->recorded); name++) {
        struct tw_str recorded = tw_names_text(survey->recorded, name);
        struct tw_str text = recorded;

        if (at < survey->addresses.count && survey->addresses.items[at].recorded == name) {
            const struct finding *found = &resolver->findings[at++];
            tw_name function = found->is_disputed ? TW_NO_NAME : found->function;
            struct tw_str rest = recorded;

            text = function ? tw_names_text(&resolver->functions, function)
                            : tw_str_take_until(&rest, '#');
        }
        if (!tw_str_equal(text, recorded))
            change(resolver, name, text);
        if (TW_HAVE_DEMANGLE && looks_mangled(text) &&
            !tw_array_push(&resolver->mangled, (struct mangled){ name, text }))
            return false;
    }
    return true;
}

static bool demangle_batch(struct resolver *resolver, struct tw_child *child,
                           const struct mangled *names, size_t count, struct tw_error *err)
{
    tw_buffer_clear(&resolver->request);
    tw_buffer_add_byte(&resolver->request, TW_SYMBOLS_DEMANGLE);
    for (size_t i = 0; i < count; i++)
        tw_buffer_add_sized(&resolver->request, names[i].text);
    if (!tw_symbol_worker_ask(child, &resolver->request, &resolver->answer, err))
        return false;
    if (resolver->changes->size + resolver->answer.size > TW_NAMES_MAX_BYTES / 2)
        return tw_fail(err, TW_ERR_LIMIT, "some names stay mangled: in full they pass 128 MiB");
    struct tw_decoder in = tw_buffer_decoder(&resolver->answer);

    for (size_t i = 0; i < count; i++) {
        struct tw_str text = tw_decode_sized(&in);

        if (text.size)
            change(resolver, names[i].recorded, text);
    }
    return true;
}

static bool demangle(struct resolver *resolver, struct tw_error *err)
{
    if (!resolver->mangled.count)
        return true;
    struct tw_child *child = tw_demangler_start(resolver->cancel, err);
    bool ok = child;

    for (size_t at = 0; ok && at < resolver->mangled.count; at += DEMANGLE_BATCH)
        ok = demangle_batch(resolver, child, &resolver->mangled.items[at],
                            TW_MIN(resolver->mangled.count - at, DEMANGLE_BATCH), err);
    tw_child_destroy(child);
    return ok || put_up_with(resolver, err, true);
}

bool tw_resolve(const struct tw_survey *survey, const struct tw_symbol_files *files,
                const atomic_bool *cancel, struct tw_buffer *changes, struct tw_buffer *problems,
                struct tw_error *err)
{
    struct resolver resolver = {
        .survey = survey,
        .cancel = cancel,
        .changes = changes,
        .problems = problems,
        .findings = tw_alloc(survey->addresses.count, sizeof(struct finding), err),
        .matches = tw_alloc(survey->mappings->all.count + 1, sizeof(struct match), err),
    };
    bool ok = resolver.findings && resolver.matches && look_up(&resolver, files, err) &&
              (apply_findings(&resolver) || tw_fail_memory(err)) && demangle(&resolver, err) &&
              tw_buffer_check(changes, err) && tw_buffer_check(problems, err);

    tw_buffer_free(&resolver.request);
    tw_buffer_free(&resolver.answer);
    tw_names_free(&resolver.functions);
    free(resolver.findings);
    free(resolver.matches);
    free(resolver.mangled.items);
    return ok;
}
