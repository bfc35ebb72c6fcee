/* A loaded file has the parameters "path", "root" (see element.h) and "revision", which is new at
 * each loading, so that what failed is tried again. */
#include "analyses/query/xml/analysis.h"

#include <stdio.h>
#include <unistd.h>

#include "analyses/query/xml/analyses.h"
#include "analyses/query/xml/document.h"
#include "analyses/query/xml/in_and_out.h"
#include "analyses/query/xml/program.h"
#include "analyses/query/xml/sources.h"
#include "analyses/query/xml/views.h"
#include "base/os/files.h"

static bool read_file(const char *path, struct tw_buffer *bytes, struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    uint8_t *room = fd >= 0 ? tw_buffer_room(bytes, TW_XML_MAX_FILE_BYTES + 1) : NULL;
    ssize_t size = room ? read(fd, room, TW_XML_MAX_FILE_BYTES + 1) : 0;
    bool ok = fd >= 0 && tw_buffer_check(bytes, err) &&
              (size >= 0 || tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path));

    bytes->size = ok ? (size_t)size : 0;
    tw_close(fd);
    return ok;
}

/* The file is copied, so it may then change or go. */
static json_t *load(const char *path, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    struct tw_uuid revision;
    struct tw_error cause;
    json_t *root = NULL;
    json_t *parameters = NULL;

    if (tw_uuid_random(&revision, err) && read_file(path, &bytes, err) &&
        !(root = tw_xml_load(tw_buffer_str(&bytes), &cause)))
        tw_error_set(err, cause.code, "cannot load '%.*s': %s", TW_STR_ARG(tw_path_base(path)),
                     cause.message);
    if (root && !(parameters =
                      json_pack("{sssssO}", "path", path, "revision", revision.text, "root", root)))
        tw_fail_memory(err);
    if (!root && (err->code == TW_ERR_NOT_FOUND || err->code == TW_ERR_UNREADABLE ||
                  err->code == TW_ERR_LIMIT))
        err->code = TW_ERR_INVALID;
    json_decref(root);
    tw_buffer_free(&bytes);
    return parameters;
}

struct loaded {
    json_t *roots, *revisions; /* Of all files, the latest first. */
    const struct tw_config *file;
    struct tw_config_sink *sink;
};

/* Takes over `parameters`, which may be NULL for lack of memory. */
static bool add(const struct loaded *loaded, struct tw_config config, json_t *parameters,
                struct tw_error *err)
{
    char identity[512];

    snprintf(identity, sizeof identity, "%s %s %s", loaded->file->id.text, config.type->id,
             config.name);
    config.id = tw_uuid_from_name(tw_str_of(identity));
    config.parameters = parameters;
    bool ok = parameters ? loaded->sink->add(loaded->sink, &config, err) : tw_fail_memory(err);

    json_decref(parameters);
    return ok;
}

static bool add_analysis(const struct loaded *loaded, const json_t *element, struct tw_error *err)
{
    const json_t *provider = tw_xml_provider(element, loaded->roots);
    struct tw_config config = { tw_xml_analysis_type(element),
                                .name = tw_xml_attribute(element, "id"),
                                .description = tw_xml_label(provider) };

    return !provider || add(loaded, config,
                            json_pack("{sosO}", "job", tw_xml_job(element, loaded->roots),
                                      "revision", tw_param(loaded->file->parameters, "revision")),
                            err);
}

/* The ids in its head, or with none, those of all the analyses in its file. */
static json_t *analyses_of(const struct loaded *loaded, const json_t *view)
{
    const json_t *head = tw_xml_child(view, "head");
    bool names_any = tw_xml_child(head, "analysis");
    const json_t *holder = names_any ? head : tw_param(loaded->file->parameters, "root");
    json_t *ids = json_array();
    const json_t *each;

    for (size_t at = 0; (each = tw_xml_next(holder, names_any ? "analysis" : NULL, &at));) {
        if (!tw_xml_view_type(each) &&
            json_array_append_new(ids, json_string(tw_xml_attribute(each, "id"))) != 0) {
            json_decref(ids);
            return NULL;
        }
    }
    return ids;
}

/* It is named after the first of its analyses that exists. With none it is never listed. */
static bool add_view(const struct loaded *loaded, const json_t *view, struct tw_error *err)
{
    json_t *ids = analyses_of(loaded, view);
    const char *analysis = "";
    char name[512];

    for (size_t i = 0; !*analysis && i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        const json_t *element = tw_xml_find_analysis(loaded->roots, id);

        analysis = element ? tw_xml_label(tw_xml_provider(element, loaded->roots))
                           : tw_xml_built_in_name(id);
    }
    snprintf(name, sizeof name, "%.180s: %.180s", analysis, tw_xml_label(view));
    struct tw_config config = { tw_xml_view_type(view), .name = tw_xml_attribute(view, "id"),
                                .description = name };

    return add(loaded, config,
               json_pack("{sOsosO}", "view", view, "analyses", ids, "revisions", loaded->revisions),
               err);
}

static bool imply(struct tw_config *const *files, size_t count, struct tw_config_sink *sink,
                  struct tw_error *err)
{
    struct loaded loaded = { json_array(), json_array(), NULL, sink };
    const json_t *element;
    bool ok = true;

    for (size_t i = count; ok && i--;) {
        const json_t *parameters = files[i]->parameters;

        ok = (json_array_append(loaded.roots, json_object_get(parameters, "root")) == 0 &&
              json_array_append(loaded.revisions, json_object_get(parameters, "revision")) == 0) ||
             tw_fail_memory(err);
    }
    for (size_t i = count; ok && i--;) {
        const json_t *root = tw_param(files[i]->parameters, "root");

        loaded.file = files[i];
        for (size_t at = 0; ok && (element = tw_xml_next(root, NULL, &at));)
            ok = (tw_xml_view_type(element) ? add_view : add_analysis)(&loaded, element, err);
    }
    json_decref(loaded.roots);
    json_decref(loaded.revisions);
    return ok;
}

static const struct tw_config_type file_type = {
    .id = TW_TRACE_COMPASS "tmf.core.config.xmlsourcetype",
    .name = "XML analyses",
    .description = "Analyses and views from an XML file of Trace Compass",
    .load = load,
    .imply = imply,
};

const struct tw_analysis_class tw_xml_analysis = {
    .id = "xml",
    .outputs = (const struct tw_output_class *const[]){ &tw_in_and_out_output, NULL },
    .shared_type = &file_type,
};
