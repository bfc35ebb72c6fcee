/* Growable arrays. A zeroed one is empty; free(array.items) releases it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/macros.h"

#define TW_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items. False, with the array unchanged, if memory ran out. */
#define tw_array_reserve(array, wanted)                                                            \
    ((size_t)(wanted) <= (array)->capacity ||                                                      \
     tw_array_grow(&(array)->items, &(array)->capacity, (wanted),                                  \
                   sizeof(__typeof__(*(array)->items))))

/* Appends an item, which may be a compound literal. False if memory ran out. */
#define tw_array_push(array, ...)                                                                  \
    (tw_array_reserve(array, (array)->count + 1) &&                                                \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

/* Lengthens the array to at least `wanted` items, the new ones zeroed. False if memory ran out. */
#define tw_array_extend(array, wanted)                                                             \
    ((size_t)(wanted) <= (array)->count ||                                                         \
     (tw_array_reserve(array, wanted) &&                                                           \
      tw_array_zero_tail((array)->items, &(array)->count, (wanted),                                \
                         sizeof(__typeof__(*(array)->items)))))

/* Removes one item, keeping the order of the rest. */
#define tw_array_remove(array, at)                                                                 \
    tw_array_close_gap((array)->items, &(array)->count, (at), sizeof(__typeof__(*(array)->items)))

/* The array must not be empty. */
#define tw_array_last(array) (TW_ASSERT((array)->count > 0), &(array)->items[(array)->count - 1])

#define tw_array_sort(array, compare)                                                              \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

/* For the macros above. */
TW_RARE bool tw_array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_bytes);
bool tw_array_zero_tail(void *items, size_t *count, size_t wanted, size_t item_bytes);
void tw_array_close_gap(void *items, size_t *count, size_t at, size_t item_bytes);
