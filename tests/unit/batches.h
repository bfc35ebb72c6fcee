#pragma once

#include "base/event/batch.h"

/* Appends all that a batch means, as bytes that do not depend on how its names are numbered. */
void tw_test_describe_batch(const struct tw_batch *batch, struct tw_buffer *out);

/* A failure shows the text around the first difference. */
void tw_test_assert_same_description(const struct tw_buffer *one, const struct tw_buffer *other);
