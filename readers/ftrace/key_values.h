/* Splits the text of any event into fields. */
#pragma once

#include "base/event/batch.h"

/* Adds each key=value of `text` to the batch's last event. A value runs up to the next key, so it
 * may hold spaces; plain numbers become numbers. What precedes the first key is the field "text".
 */
void tw_add_key_values(struct tw_batch *batch, struct tw_str text);
