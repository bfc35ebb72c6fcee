#include "analyses/query/sql/child/functions.h"

#include <math.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "analyses/query/sql/child/match.h"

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

static bool make_room(struct sample *sample)
{
    if (sample->count < sample->capacity)
        return true;
    size_t capacity = sample->capacity + sample->capacity / 4 + 16;
    double *values = sqlite3_realloc64(sample->values, capacity * sizeof *values);

    if (values) {
        sample->values = values;
        sample->capacity = capacity;
    }
    return values;
}

static void add_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    double percent = count == 1                ? 50
                     : is_number(arguments[1]) ? sqlite3_value_double(arguments[1])
                                               : -1;

    if (!sample || !make_room(sample)) {
        sqlite3_result_error_nomem(context);
    } else if (percent < 0 || percent > 100 || (sample->count && percent != sample->percent)) {
        sqlite3_result_error(context, "percentile() needs one number from 0 to 100", -1);
    } else if (is_number(arguments[0])) {
        sample->percent = percent;
        sample->values[sample->count++] = sqlite3_value_double(arguments[0]);
    } else if (sqlite3_value_type(arguments[0]) != SQLITE_NULL) {
        sqlite3_result_error(context, "only numbers have a median or a percentile", -1);
    }
}

static int in_rising_order(const void *left, const void *right)
{
    return TW_COMPARE(*(const double *)left, *(const double *)right);
}

/* It interpolates, as the functions of these names in later versions of SQLite do. */
static void give_percentile(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);

    if (sample && sample->count) {
        double place = sample->percent * (double)(sample->count - 1) / 100;

        qsort(sample->values, sample->count, sizeof *sample->values, in_rising_order);
        double below = sample->values[(size_t)floor(place)];
        double above = sample->values[(size_t)ceil(place)];

        sqlite3_result_double(
            context, below == above ? below : below + (above - below) * (place - floor(place)));
    }
    if (sample)
        sqlite3_free(sample->values);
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
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result =
        match ? sqlite3_create_function(db, "regexp", 2, flags, match, test_pattern, NULL, NULL)
              : SQLITE_NOMEM;

    for (int count = 1; result == SQLITE_OK && count <= 2; count++)
        result = sqlite3_create_function(db, count == 1 ? "median" : "percentile", count, flags,
                                         NULL, NULL, add_value, give_percentile);
    return result;
}
