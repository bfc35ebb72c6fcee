#include "analyses/query/sql/child/functions.h"

#include <math.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "analyses/query/sql/child/match.h"
#include "base/hash.h"

/* Its memory is SQLite's, so that it counts towards the query's limit. */
struct sample {
    double *values;
    size_t count, capacity;
    double percent;
};

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);

    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static bool make_room(struct sample *sample, size_t more)
{
    if (sample->count + more <= sample->capacity)
        return true;
    size_t capacity = sample->count + more + sample->capacity / 4 + 16;
    double *values = sqlite3_realloc64(sample->values, capacity * sizeof *values);

    if (values) {
        sample->values = values;
        sample->capacity = capacity;
    }
    return values;
}

/* With room for `more` values; or NULL, once it has failed the call. */
static struct sample *sample_for(sqlite3_context *context, int count, sqlite3_value **arguments,
                                 size_t more)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    double percent = count == 1                ? 50
                     : is_number(arguments[1]) ? sqlite3_value_double(arguments[1])
                                               : -1;

    if (!sample || !make_room(sample, more)) {
        sqlite3_result_error_nomem(context);
        return NULL;
    }
    if (percent < 0 || percent > 100 || (sample->count && percent != sample->percent)) {
        sqlite3_result_error(context, "percentile() needs one number from 0 to 100", -1);
        return NULL;
    }
    sample->percent = percent;
    return sample;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct sample *sample = sample_for(context, count, arguments, 1);

    if (sample && is_number(arguments[0]))
        sample->values[sample->count++] = sqlite3_value_double(arguments[0]);
    else if (sample && sqlite3_value_type(arguments[0]) != SQLITE_NULL)
        sqlite3_result_error(context, "only numbers have a median or a percentile", -1);
}

/* Takes the blob of a group's values. */
static void add_values(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *blob = sqlite3_value_blob(arguments[0]);
    size_t more = (size_t)sqlite3_value_bytes(arguments[0]) / sizeof(int64_t);
    struct sample *sample = sample_for(context, count, arguments, more);

    for (size_t i = 0; sample && i < more; i++) {
        int64_t value;

        memcpy(&value, blob + i * sizeof value, sizeof value);
        sample->values[sample->count++] = (double)value;
    }
}

/* Quickselect: puts the value of this rank in its place, with none lower after it. */
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        uint64_t chance = tw_hash_pair((uint64_t)low, (uint64_t)high, tw_hash_table_seed);
        double pivot = values[low + (ptrdiff_t)(chance % (uint64_t)(high - low + 1))];
        ptrdiff_t left = low, right = high;

        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double value = values[left];

            values[left++] = values[right];
            values[right--] = value;
        }
        low = rank > right ? left : low;
        high = rank < left ? right : high;
    }
}

/* It interpolates, as the functions of these names in later versions of SQLite do. */
static void give_percentile(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);

    if (sample && sample->count) {
        double place = sample->percent * (double)(sample->count - 1) / 100;
        ptrdiff_t rank = (ptrdiff_t)floor(place), count = (ptrdiff_t)sample->count;

        select_rank(sample->values, count, rank);
        select_rank(sample->values + rank + 1, count - rank - 1, 0);
        double below = sample->values[rank];
        double above = sample->values[(size_t)ceil(place)];

        sqlite3_result_double(
            context, below == above ? below : below + (above - below) * (place - floor(place)));
    }
    if (sample)
        sqlite3_free(sample->values);
}

/* _count(X, ROWS) and _avg(SUM, ROWS) merge groups. They leave out those whose first is null. */
struct merged {
    double sum;
    int64_t rows;
};

static void count_group(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct merged *merged = sqlite3_aggregate_context(context, sizeof *merged);

    (void)count;
    if (!merged) {
        sqlite3_result_error_nomem(context);
    } else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
        merged->rows += sqlite3_value_int64(arguments[1]);
        merged->sum += sqlite3_value_double(arguments[0]);
    }
}

static void give_count(sqlite3_context *context)
{
    const struct merged *merged = sqlite3_aggregate_context(context, 0);

    sqlite3_result_int64(context, merged ? merged->rows : 0);
}

static void give_average(sqlite3_context *context)
{
    const struct merged *merged = sqlite3_aggregate_context(context, 0);

    if (merged && merged->rows)
        sqlite3_result_double(context, merged->sum / (double)merged->rows);
}

/* _times(X, ROWS, IS_EXACT): what sum(), or else total(), makes of so many rows with this value. */
static void multiply(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    int type = sqlite3_value_numeric_type(arguments[0]);
    int64_t rows = sqlite3_value_int64(arguments[1]);
    int64_t product;

    (void)count;
    if (type == SQLITE_NULL)
        return;
    if (type != SQLITE_INTEGER || !sqlite3_value_int(arguments[2]))
        sqlite3_result_double(context, sqlite3_value_double(arguments[0]) * (double)rows);
    else if (__builtin_mul_overflow(sqlite3_value_int64(arguments[0]), rows, &product))
        sqlite3_result_error(context, "integer overflow", -1);
    else
        sqlite3_result_int64(context, product);
}

static void free_pattern(void *pattern)
{
    pcre2_code_free(pattern);
}

static void fail_with(sqlite3_context *context, int code)
{
    char message[160] = "REGEXP: ";
    size_t used = strlen(message);

    pcre2_get_error_message(code, (PCRE2_UCHAR *)message + used, sizeof message - used);
    sqlite3_result_error(context, message, -1);
}

static void test_pattern(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const unsigned char *source = sqlite3_value_text(arguments[0]);
    const unsigned char *text = sqlite3_value_text(arguments[1]);
    pcre2_code *known = sqlite3_get_auxdata(context, 0);
    PCRE2_SIZE place;
    int code = 0;

    (void)count;
    if (!source || !text)
        return;
    pcre2_code *pattern = known ? known
                                : pcre2_compile(source, (size_t)sqlite3_value_bytes(arguments[0]),
                                                PCRE2_MATCH_INVALID_UTF, &code, &place, NULL);

    if (pattern)
        code = pcre2_match(pattern, text, (size_t)sqlite3_value_bytes(arguments[1]), 0, 0,
                           sqlite3_user_data(context), NULL);
    if (pattern && (code >= 0 || code == PCRE2_ERROR_NOMATCH))
        sqlite3_result_int(context, code >= 0);
    else
        fail_with(context, code);
    if (pattern && !known)
        sqlite3_set_auxdata(context, 0, pattern, free_pattern);
}

int tw_sql_add_functions(sqlite3 *db)
{
    static const struct {
        const char *name;
        int arguments;
        void (*scalar)(sqlite3_context *, int, sqlite3_value **);
        void (*step)(sqlite3_context *, int, sqlite3_value **);
        void (*final)(sqlite3_context *);
    } functions[] = {
        { "regexp", 2, test_pattern },
        { "median", 1, NULL, add_value, give_percentile },
        { "percentile", 2, NULL, add_value, give_percentile },
        { "_percentile", -1, NULL, add_values, give_percentile },
        { "_count", 2, NULL, count_group, give_count },
        { "_avg", 2, NULL, count_group, give_average },
        { "_times", 3, multiply },
    };
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result = match ? SQLITE_OK : SQLITE_NOMEM;

    for (size_t i = 0; result == SQLITE_OK && i < TW_ARRAY_LEN(functions); i++)
        result = sqlite3_create_function(
            db, functions[i].name, functions[i].arguments, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
            match, functions[i].scalar, functions[i].step, functions[i].final);
    return result;
}
