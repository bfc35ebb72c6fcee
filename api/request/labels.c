#include "api/request/labels.h"

#include <stdio.h>

struct tw_owner tw_request_owner(const struct tw_request *request)
{
    struct tw_owner owner;

    if (request->account)
        return tw_owner_of_account(*request->account);
    snprintf(owner.name, sizeof owner.name, "%s", request->user.name);
    return owner;
}

static bool read_tags(const json_t *params, const char *key, struct tw_buffer *joined,
                      const char **list, struct tw_error *err)
{
    static const char expected[] = "a list of tags, each of them text with no comma";
    const json_t *tags = tw_param(params, key);

    if (!tags)
        return true;
    if (!json_is_array(tags))
        return tw_param_reject(key, expected, err);
    for (size_t i = 0; i < json_array_size(tags); i++) {
        const char *tag = json_string_value(json_array_get(tags, i));

        if (!tag || !*tag || strchr(tag, ','))
            return tw_param_reject(key, expected, err);
        tw_buffer_printf(joined, "%s%s", joined->size ? "," : "", tag);
    }
    *list = tw_buffer_str(joined).data;
    return tw_buffer_check(joined, err);
}

bool tw_label_params_read(struct tw_label_params *read, const json_t *params, bool replaces,
                          struct tw_error *err)
{
    struct tw_labels *labels = &read->labels;

    return read_tags(params, "tags", &read->lists[0],
                     replaces ? &labels->tags : &labels->added_tags, err) &&
           (!replaces ||
            (read_tags(params, "add_tags", &read->lists[1], &labels->added_tags, err) &&
             read_tags(params, "remove_tags", &read->lists[2], &labels->removed_tags, err))) &&
           tw_param_text(params, "note", &labels->note, err) && tw_labels_check(labels, err);
}

void tw_label_params_free(struct tw_label_params *read)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(read->lists); i++)
        tw_buffer_free(&read->lists[i]);
}

bool tw_read_if_taken(const char *value, bool *renames, struct tw_error *err)
{
    *renames = value && strcmp(value, "rename") == 0;
    return *renames || !value || strcmp(value, "fail") == 0 ||
           tw_param_reject("if_taken", "fail or rename", err);
}
