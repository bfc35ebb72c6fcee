#include "server/cli/config_file.h"

#include <stdio.h>

#define MAX_TEXT_BYTES TW_MIB(1)

bool tw_read_small_text(const char *path, struct tw_buffer *text, struct tw_error *err)
{
    if (!tw_buffer_room(text, MAX_TEXT_BYTES + 1))
        return tw_fail_memory(err);
    FILE *file = fopen(path, "re");

    if (file)
        text->size = fread(text->data, 1, MAX_TEXT_BYTES + 1, file);
    bool ok = (file && !ferror(file)) || tw_fail_errno(err, TW_ERR_IO, "cannot read '%s'", path);

    if (file)
        fclose(file);
    if (ok && (text->size > MAX_TEXT_BYTES || memchr(text->data, '\0', text->size)))
        return tw_fail(err, TW_ERR_INVALID, "'%s' is not text of at most 1 MiB", path);
    if (ok)
        text->data[text->size] = '\0';
    return ok;
}

static bool read_line(struct tw_str line, tw_config_line_visitor *visit, void *context,
                      struct tw_error *err)
{
    bool has_value = memchr(line.data, '=', line.size);
    struct tw_str name = tw_str_trim(tw_str_take_until(&line, '='));
    struct tw_str value = tw_str_trim(line);
    char option[64];

    if (!name.size || name.data[0] == '-' || memchr(name.data, ' ', name.size))
        return tw_fail(err, TW_ERR_INVALID, "write 'name = value', with no dashes before the name");
    snprintf(option, sizeof option, "--%.*s", TW_STR_ARG(name));
    *(char *)tw_str_end(value) = '\0';
    return visit(context, option, has_value ? value.data : NULL, err) ||
           tw_fail(err, err->code, "%s: %.300s", option + 2, err->message);
}

bool tw_config_file_read(const char *path, struct tw_buffer *text, tw_config_line_visitor *visit,
                         void *context, struct tw_error *err)
{
    if (!tw_read_small_text(path, text, err))
        return false;
    struct tw_str rest = tw_buffer_str(text);

    for (unsigned number = 1; rest.size; number++) {
        struct tw_str line = tw_str_trim(tw_str_take_until(&rest, '\n'));

        if (line.size && line.data[0] != '#' && !read_line(line, visit, context, err))
            return tw_fail(err, err->code, "%.100s:%u: %.380s", path, number, err->message);
    }
    return true;
}
