#include "analyses/common/symbols/resolve.h"

#include "analyses/common/symbols/worker.h"
#include "base/os/files.h"
#include "readers/perf/frames.h"

enum { MAX_OBJECTS = 4096, DEMANGLE_BATCH = 4096, MAX_MANGLED_BYTES = 1 << 14 };

/* Why a file is believed to describe an address; the better reason wins. */
enum fit { FIT_NONE, FIT_FOR_LACK_OF_OTHERS, FIT_KERNEL, FIT_NAME, FIT_BUILD_ID };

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

/* A recorded name, or else a frame of the survey. */
struct renaming {
    tw_name recorded, frame;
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
    TW_ARRAY(struct renaming) mangled;
};

static bool survey_frame(struct tw_survey *survey, struct tw_str text, struct tw_map *seen_objects)
{
    struct tw_address found;

    if (!tw_mappings_locate(survey->mappings, text, &found.address, &found.mapping))
        return true;
    found.frame = tw_names_intern(&survey->frames, text);
    if (found.frame <= survey->addresses.count)
        return true;
    if (!tw_array_push(&survey->addresses, found))
        return false;
    if (!found.mapping || survey->objects.count == MAX_OBJECTS)
        return true;
    const struct tw_mapping *mapping = tw_mapping_at(survey->mappings, found.mapping);
    uint64_t key = (uint64_t)mapping->path << 32 | mapping->build_id;

    return tw_map_get(seen_objects, key, mapping->inode) ||
           (tw_map_put(seen_objects, key, mapping->inode, 1) &&
            tw_array_push(&survey->objects, found.mapping));
}

bool tw_survey_take(struct tw_survey *survey, struct tw_error *err)
{
    struct tw_map seen_objects = { 0 };
    bool ok = true;

    for (tw_name name = 1; ok && name < tw_names_limit(survey->recorded); name++) {
        for (struct tw_str rest = tw_names_text_in_turn(survey->recorded, name); ok && rest.size;)
            ok = survey_frame(survey, tw_str_take_until(&rest, '\n'), &seen_objects);
    }
    tw_map_free(&seen_objects);
    return (ok || tw_fail_memory(err)) && tw_names_check(&survey->frames, err);
}

void tw_survey_free(struct tw_survey *survey)
{
    tw_names_free(&survey->frames);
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

static const struct tw_mapping *mapping_of(const struct tw_survey *survey,
                                           const struct tw_address *found)
{
    return found->mapping ? tw_mapping_at(survey->mappings, found->mapping) : NULL;
}

static bool is_in_kernel(const struct tw_mapping *mapping)
{
    return mapping->kind == TW_MAPPING_KERNEL || mapping->kind == TW_MAPPING_MODULE;
}

/* A file that was found for one object says nothing of another at the same path. */
static bool was_found_for(const struct tw_symbol_file *file, const struct tw_mapping *mapping)
{
    return file->object == mapping->path && (!file->inode || file->inode == mapping->inode);
}

/* A file that belongs to no mapped object is taken to describe the programs, not the libraries. */
static void fit_file(struct resolver *resolver, const struct tw_symbol_file *file,
                     struct tw_str build_id, bool is_plain_listing)
{
    const struct tw_mappings *mappings = resolver->survey->mappings;
    struct tw_str name = tw_path_base(file->path);
    const char *other_build_of = NULL;
    const char *unplaced = NULL;
    bool is_claimed = file->object || is_library(name);
    bool fits_any = false;

    for (uint32_t number = 1; number <= mappings->all.count; number++) {
        const struct tw_mapping *mapping = tw_mapping_at(mappings, number);
        const char *path = tw_names_text(&mappings->names, mapping->path).data;
        bool by_name =
            file->object ? was_found_for(file, mapping) : is_named_after(name, tw_path_base(path));
        enum fit *fit = &resolver->matches[number].fit;

        if (build_id.size && mapping->build_id)
            *fit = tw_str_equal(build_id, tw_names_text(&mappings->names, mapping->build_id))
                       ? FIT_BUILD_ID
                       : FIT_NONE;
        else if (by_name)
            *fit = FIT_NAME;
        else if (is_in_kernel(mapping)) /* The child checks that it is of this kernel. */
            *fit = mapping->kind == TW_MAPPING_KERNEL || !build_id.size ? FIT_KERNEL : FIT_NONE;
        else /* Samples fall anywhere in a function, so nothing would show a chance fit. */
            *fit = mapping->object || is_library(tw_path_base(path)) ? FIT_NONE
                                                                     : FIT_FOR_LACK_OF_OTHERS;
        if (by_name && is_plain_listing && mapping->kind == TW_MAPPING_FILE)
            unplaced = path;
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
    if (unplaced && !file->is_optional)
        tw_buffer_printf(
            resolver->problems,
            "'%s' is a listing, which cannot name the samples in '%.300s'; give the ELF file\n",
            file->path, unplaced);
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

static void add_place(struct tw_buffer *request, const struct tw_symbol_file *file,
                      const struct tw_mapping *mapping, uint64_t address)
{
    enum tw_place_kind kind = TW_PLACE_ADDRESS;

    if (mapping && mapping->object && file->object && !was_found_for(file, mapping)) {
        tw_buffer_add_byte(request, TW_PLACE_NONE);
        return;
    }
    if (mapping && mapping->kind == TW_MAPPING_RELOCATED) {
        address -= mapping->base;
    } else if (mapping && mapping->kind == TW_MAPPING_FILE) {
        kind = TW_PLACE_FILE_OFFSET;
    } else if (mapping && is_in_kernel(mapping)) {
        kind = TW_PLACE_KERNEL_ADDRESS;
        address += mapping->base;
    }
    tw_buffer_add_byte(request, (uint8_t)kind);
    tw_buffer_add_varint(request, address);
}

static void write_request(struct tw_buffer *request, const struct tw_survey *survey,
                          const struct tw_symbol_file *file)
{
    uint64_t kernel_start = 0;

    for (size_t i = 0; i < survey->mappings->all.count; i++) {
        if (survey->mappings->all.items[i].kind == TW_MAPPING_KERNEL)
            kernel_start = survey->mappings->all.items[i].base;
    }
    tw_buffer_clear(request);
    tw_buffer_add_byte(request, TW_SYMBOLS_LOOK_UP);
    tw_buffer_add_byte(request, tw_is_jit_map(file->path));
    tw_buffer_add_byte(request, survey->mappings->by_object.count > 0);
    tw_buffer_add_varint(request, kernel_start);
    for (size_t i = 0; i < survey->addresses.count; i++) {
        const struct tw_address *found = &survey->addresses.items[i];

        add_place(request, file, mapping_of(survey, found), found->address);
    }
}

static bool consult(struct resolver *resolver, const struct tw_symbol_file *file,
                    struct tw_error *err)
{
    const struct tw_survey *survey = resolver->survey;

    write_request(&resolver->request, survey, file);
    if (!tw_symbol_file_ask(file->path, &resolver->request, &resolver->answer, resolver->cancel,
                            err))
        return put_up_with(resolver, err, !file->is_optional);
    struct tw_decoder in = tw_buffer_decoder(&resolver->answer);
    struct tw_str build_id = tw_decode_sized(&in);

    fit_file(resolver, file, build_id, tw_decode_byte(&in));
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

/* A trace with no build ids leaves it to the file that ran to tell which debug file is its own. */
static bool consult_debug_file(struct resolver *resolver, struct tw_symbol_file file,
                               struct tw_error *err)
{
    struct tw_decoder answer = tw_buffer_decoder(&resolver->answer);
    struct tw_path path;

    file.path = path.text;
    return !tw_debug_file_path(&path, tw_decode_sized(&answer)) || consult(resolver, &file, err);
}

static bool look_up(struct resolver *resolver, const struct tw_symbol_files *files,
                    struct tw_error *err)
{
    for (size_t i = 0; i < files->list.count; i++) {
        const struct tw_symbol_file *file = &files->list.items[i];

        tw_buffer_clear(&resolver->answer);
        if (!consult(resolver, file, err) ||
            (file->inode && !consult_debug_file(resolver, *file, err)))
            return false;
    }
    return true;
}

static void change(struct resolver *resolver, struct renaming name, struct tw_str text)
{
    tw_buffer_add_varint(resolver->changes, name.recorded);
    if (!name.recorded)
        tw_buffer_add_sized(resolver->changes,
                            tw_names_text(&resolver->survey->frames, name.frame));
    tw_buffer_add_sized(resolver->changes, text);
}

static bool note_if_mangled(struct resolver *resolver, struct renaming name)
{
    return !TW_HAVE_DEMANGLE || !looks_mangled(name.text) ||
           tw_array_push(&resolver->mangled, name);
}

/* A frame with no name is shown as its object, so that its samples add up; a call as its address.
 */
static struct tw_str fallback_name(struct resolver *resolver, const struct tw_address *found)
{
    const struct tw_survey *survey = resolver->survey;
    const struct tw_mapping *mapping = mapping_of(survey, found);
    struct tw_str recorded = tw_names_text(&survey->frames, found->frame);

    if (!mapping || !mapping->object)
        return tw_str_take_until(&recorded, '#');
    resolver->request.size = 0;
    tw_perf_frame_name(
        &(struct tw_perf_frame){ .file = tw_names_text(&survey->mappings->names, mapping->path) },
        &resolver->request);
    return tw_buffer_str(&resolver->request);
}

/* Names the addresses, and lists all that is mangled. Of two changes to a name, the later stays. */
static bool apply_findings(struct resolver *resolver)
{
    const struct tw_survey *survey = resolver->survey;
    bool ok = true;

    for (size_t i = 0; ok && i < survey->addresses.count; i++) {
        const struct finding *found = &resolver->findings[i];
        tw_name function = found->is_disputed ? TW_NO_NAME : found->function;
        struct renaming name = { .frame = survey->addresses.items[i].frame,
                                 .text = function ? tw_names_text(&resolver->functions, function)
                                                  : fallback_name(resolver,
                                                                  &survey->addresses.items[i]) };

        if (!tw_str_equal(name.text, tw_names_text(&survey->frames, name.frame)))
            change(resolver, name, name.text);
        ok = !resolver->request.failed && note_if_mangled(resolver, name);
    }
    for (tw_name name = 1; ok && name < tw_names_limit(survey->recorded); name++)
        ok = note_if_mangled(resolver, (struct renaming){ name, .text = tw_names_text_in_turn(
                                                                    survey->recorded, name) });
    return ok;
}

static bool demangle_batch(struct resolver *resolver, struct tw_child *child,
                           const struct renaming *names, size_t count, struct tw_error *err)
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
            change(resolver, names[i], text);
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
