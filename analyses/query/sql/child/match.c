#include "analyses/query/sql/child/match.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/hash.h"

#define EXACT_IN_TEXT 1e15 /* SQLite writes a real with 15 digits. */
#define BEYOND_INT64 0x1p63

struct tw_cell tw_sql_cell_of(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);

    if (type == SQLITE_INTEGER)
        return tw_cell_integer(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return tw_cell_real(sqlite3_value_double(value));
    if (type == SQLITE_NULL)
        return TW_NULL_CELL;
    const char *bytes =
        type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : sqlite3_value_blob(value);
    struct tw_str text = { bytes ? bytes : "", bytes ? (size_t)sqlite3_value_bytes(value) : 0 };

    return (struct tw_cell){ type == SQLITE_TEXT ? TW_CELL_TEXT : TW_CELL_BLOB, .text = text };
}

/* True for all text that SQLite would convert, and for some more. */
static bool read_number(struct tw_str text, double *number)
{
    while (text.size && isspace((unsigned char)text.data[0]))
        text = tw_str_skip(text, 1);
    if (!text.size || !(tw_is_digit(text.data[0]) || strchr("+-.", text.data[0])) ||
        tw_str_starts(text, TW_STR("0x")))
        return false;
    char *copy = strndup(text.data, text.size);
    char *end = copy;

    *number = copy ? strtod(copy, &end) : 0;
    while (end && isspace((unsigned char)*end))
        end++;
    bool is_number = !end || !*end;

    free(copy);
    return is_number;
}

uint64_t tw_sql_key(struct tw_cell cell)
{
    double number = cell.type == TW_CELL_REAL ? cell.real : (double)cell.integer;
    uint64_t bits;

    if (cell.type == TW_CELL_NULL || cell.type == TW_CELL_BLOB)
        return UINT64_MAX;
    if (cell.type == TW_CELL_TEXT && !read_number(cell.text, &number))
        return tw_hash(cell.text, tw_hash_table_seed);
    number += 0.0; /* There is only one zero. */
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

bool tw_sql_whole_number(struct tw_cell cell, int64_t *number)
{
    double real = cell.real;

    *number = cell.integer;
    if (cell.type == TW_CELL_INTEGER ||
        (cell.type == TW_CELL_TEXT && tw_str_to_int(cell.text, number)))
        return true;
    if ((cell.type == TW_CELL_TEXT ? !read_number(cell.text, &real) : cell.type != TW_CELL_REAL) ||
        real != floor(real) || fabs(real) >= BEYOND_INT64)
        return false;
    *number = (int64_t)real;
    return true;
}

struct tw_sql_test tw_sql_test_of(unsigned column, int operation, struct tw_cell value)
{
    struct tw_sql_test test = { column, operation, value };
    double number;

    if (operation != SQLITE_INDEX_CONSTRAINT_EQ)
        return test;
    test.has_key = value.type != TW_CELL_REAL ||
                   (value.real == floor(value.real) && fabs(value.real) < EXACT_IN_TEXT);
    test.is_word = value.type == TW_CELL_TEXT && !read_number(value.text, &number);
    test.key = tw_sql_key(value);
    return test;
}

/* SQLite's patterns end at a NUL, and the text of a cell need not have one. */
static bool may_fit(const struct tw_sql_test *test, struct tw_str text)
{
    char *copy = strndup(text.data, text.size);
    bool fits = !copy || (test->operation == SQLITE_INDEX_CONSTRAINT_GLOB
                              ? sqlite3_strglob(test->value.text.data, copy)
                              : sqlite3_strlike(test->value.text.data, copy, 0)) == 0;

    free(copy);
    return fits;
}

static bool may_equal(const struct tw_sql_test *test, struct tw_cell cell)
{
    if (cell.type == TW_CELL_INTEGER && test->value.type == TW_CELL_INTEGER)
        return cell.integer == test->value.integer;
    if (cell.type == TW_CELL_TEXT && test->is_word)
        return tw_str_equal(cell.text, test->value.text);
    return !test->has_key || tw_sql_key(cell) == test->key;
}

bool tw_sql_may_hold(const struct tw_sql_test *test, struct tw_cell cell)
{
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;

    if (cell.type == TW_CELL_NULL || test->operation == SQLITE_INDEX_CONSTRAINT_ISNULL)
        return cell.type == TW_CELL_NULL && test->operation == SQLITE_INDEX_CONSTRAINT_ISNULL;
    switch (test->operation) {
    case SQLITE_INDEX_CONSTRAINT_ISNOTNULL:
        return true;
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return may_equal(test, cell);
    case SQLITE_INDEX_CONSTRAINT_GLOB:
    case SQLITE_INDEX_CONSTRAINT_LIKE:
        return cell.type != TW_CELL_TEXT || test->value.type != TW_CELL_TEXT ||
               may_fit(test, cell.text);
    default:
        tw_sql_narrow(test, 0, &least, &most);
        return cell.type != TW_CELL_INTEGER || (cell.integer >= least && cell.integer <= most);
    }
}

static int64_t saturate(double whole)
{
    return whole >= BEYOND_INT64 ? INT64_MAX : whole <= -BEYOND_INT64 ? INT64_MIN : (int64_t)whole;
}

static int64_t subtract(int64_t from, int64_t amount)
{
    int64_t result;

    if (__builtin_sub_overflow(from, amount, &result))
        return amount > 0 ? INT64_MIN : INT64_MAX;
    return result;
}

void tw_sql_narrow(const struct tw_sql_test *test, int64_t offset, int64_t *least, int64_t *most)
{
    bool is_real = test->value.type == TW_CELL_REAL;
    int operation = test->operation;

    if (!is_real && test->value.type != TW_CELL_INTEGER)
        return;
    int64_t below = is_real ? saturate(floor(test->value.real)) : test->value.integer;
    int64_t above = is_real ? saturate(ceil(test->value.real)) : test->value.integer;
    int64_t first = operation == SQLITE_INDEX_CONSTRAINT_GT ? subtract(below, -1) : above;
    int64_t last = operation == SQLITE_INDEX_CONSTRAINT_LT ? subtract(above, 1) : below;

    if (operation != SQLITE_INDEX_CONSTRAINT_LT && operation != SQLITE_INDEX_CONSTRAINT_LE)
        *least = TW_MAX(*least, subtract(first, offset));
    if (operation != SQLITE_INDEX_CONSTRAINT_GT && operation != SQLITE_INDEX_CONSTRAINT_GE)
        *most = TW_MIN(*most, subtract(last, offset));
}
