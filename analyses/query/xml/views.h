/* The configurations that stand for the views of loaded XML files in an experiment. Each is named
 * by its view's id, and described by its name. Its parameters are "view", the element, and
 * "analyses", the ids of its sources (see sources.h). It borrows their results, so its parameters
 * must change whenever theirs do. */
#pragma once

#include "analyses/engine/config.h"

/* The type for a <timeGraphView> or an <xyView>, and otherwise NULL. */
const struct tw_config_type *tw_xml_view_type(const json_t *element);
