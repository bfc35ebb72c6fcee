#include "analyses/engine/analysis.h"

size_t tw_analysis_number(const struct tw_analysis_class *analysis)
{
    size_t number = 0;

    while (number + 1 < tw_analysis_count && tw_analyses[number] != analysis)
        number++;
    return number;
}

const struct tw_analysis_class *tw_analysis_named(struct tw_str id)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (tw_str_equal(id, tw_str_of(tw_analyses[i]->id)))
            return tw_analyses[i];
    }
    return NULL;
}

const struct tw_analysis_class *tw_analysis_with_state(size_t place)
{
    for (size_t i = 0; i < tw_analysis_count; i++) {
        if (tw_analyses[i]->state && place-- == 0)
            return tw_analyses[i];
    }
    return NULL;
}
