/* The path of an <entry>. Each part between slashes is a regular expression for an attribute's
 * whole name, in which '*' is a group that matches anything, and $1 to $9 stand for the text of the
 * groups of the entries above. Use from one thread at a time. */
#pragma once

#include <jansson.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/text/regex.h"

enum { TW_XML_MAX_GROUPS = 9 };

/* They borrow from the names that were matched. */
struct tw_xml_groups {
    struct tw_str items[TW_XML_MAX_GROUPS];
    size_t count;
};

struct tw_xml_path_part {
    struct tw_regex *regex; /* NULL for a lone '*' and for plain text, which most parts are. */
    bool is_any;
    struct tw_buffer text;
};

typedef TW_ARRAY(struct tw_xml_path_part) tw_xml_path;

/* Fills an empty path, with one part or more. Free it whatever the result. A malformed one is
 * TW_ERR_INVALID, with its line. */
TW_NODISCARD bool tw_xml_path_compile(tw_xml_path *path, const json_t *entry,
                                      const struct tw_xml_groups *above, struct tw_error *err);
void tw_xml_path_free(tw_xml_path *path);

/* TW_STEP_ITEM if it matches, which adds to the groups; TW_STEP_FAILED if that cost too much. */
enum tw_step tw_xml_path_part_match(const struct tw_xml_path_part *part, struct tw_str name,
                                    struct tw_xml_groups *groups);
