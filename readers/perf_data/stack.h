/* A sample's stack as text. The file has no function names, so each frame is an offset in a
 * numbered object, which analyses/common/symbols names when a view is asked for. */
#pragma once

#include "base/event/batch.h"
#include "readers/perf_data/machine.h"
#include "readers/perf_data/sample.h"

enum { TW_PD_MAX_UNWOUND_FRAMES = 1024 };

/* Puts the addresses of a sample's user stack in `addresses`, from the innermost, and returns how
 * many there are. It may warn in `notes`. */
typedef size_t tw_pd_unwinder(const struct tw_pd_machine *machine,
                              const struct tw_pd_sample *sample,
                              uint64_t addresses[static TW_PD_MAX_UNWOUND_FRAMES],
                              struct tw_notes *notes);

struct tw_pd_frame {
    uint64_t address;
    unsigned mode;
};

/* Start with `machine` set. */
struct tw_pd_stack {
    struct tw_pd_machine *machine;
    tw_pd_unwinder *unwind;              /* Or NULL. */
    TW_ARRAY(struct tw_pd_frame) frames; /* From the innermost. */
    uint32_t numbered_objects;
    struct tw_buffer text;
    struct tw_str innermost_path; /* Of the object that was running, or empty. */
};

void tw_pd_stack_free(struct tw_pd_stack *stack);

/* Sets `text` and `innermost_path`. For each object that no frame was in before, it adds a mapping
 * event to `batch`, with the time and thread of `like`. */
void tw_pd_stack_write(struct tw_pd_stack *stack, const struct tw_pd_sample *sample,
                       const struct tw_event *like, struct tw_batch *batch);
