#include "api/response/large_answer.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "api/request/api.h"

#define ROOM_BYTES (TW_RESPONSE_MEMORY_BYTES + TW_HUGE_PAGE_BYTES)

static _Atomic(void *) spare;

static void *take(void)
{
    void *data = atomic_exchange(&spare, NULL);

    if (data)
        return data;
    data = aligned_alloc(TW_HUGE_PAGE_BYTES, ROOM_BYTES);
    if (data)
        madvise(data, ROOM_BYTES, MADV_HUGEPAGE);
    return data;
}

static void keep(void *data)
{
    free(atomic_exchange(&spare, data));
}

void tw_large_answer_begin(struct tw_buffer *out)
{
    void *data = out->capacity < ROOM_BYTES ? take() : NULL;

    if (!data)
        return;
    memcpy(data, tw_buffer_str(out).data, out->size);
    free(out->data);
    out->data = data;
    out->capacity = ROOM_BYTES;
}

tw_answer_release *tw_answer_release_of(const struct tw_buffer *out)
{
    return out->capacity == ROOM_BYTES ? keep : free;
}
