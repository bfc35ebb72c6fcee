#include "analyses/common/processes/thread_attrs.h"

tw_attr tw_thread_attr_add(struct tw_state_builder *state, tw_thread_number thread)
{
    tw_attr attr = tw_state_add(state, tw_state_path(state, TW_ROOT_ATTR, "Threads"), TW_NO_NAME);

    tw_state_describe(state, attr, "thread", TW_INTEGER(thread));
    return attr;
}

bool tw_thread_attrs_find(const struct tw_state *state, const struct tw_processes *model,
                          tw_attrs *attrs, struct tw_error *err)
{
    const tw_attr threads = tw_state_find(state, TW_ROOT_ATTR, "Threads");

    for (tw_attr attr = threads ? tw_state_first_child(state, threads) : 0; attr;
         attr = tw_state_next_sibling(state, attr)) {
        const tw_thread_number thread =
            tw_stored_thread(model, tw_state_fact(state, attr, "thread").integer);

        if (!tw_array_extend(attrs, (size_t)thread + 1))
            return tw_fail_memory(err);
        attrs->items[thread] = attr;
    }
    return true;
}
