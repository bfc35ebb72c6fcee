#include "api/filter/filter.h"

#include "api/filter/quantity.h"
#include "base/array.h"
#include "base/text/regex.h"

enum { MAX_NESTING = 32, MAX_NODES = 256 };

enum kind {
    /* Of tokens and nodes. */
    AND,
    OR,
    NOT,
    EQUAL,
    UNEQUAL,
    LESS,
    GREATER,
    CONTAINS,
    MATCHES,
    PRESENT,
    /* Of tokens only. */
    TEXT,
    OPEN,
    CLOSE,
    END,
    STRAY,
};

/* Also the node for AND, OR and NOT, whose operands are earlier nodes. */
struct tw_filter_test {
    enum kind kind;
    size_t left, right;
    struct tw_str field, operand;
    bool is_number;
    struct tw_quantity number;
    struct tw_regex *regex;
};

struct tw_filter {
    TW_ARRAY(struct tw_filter_test) nodes; /* The last is the root. */
    char text[];
};

struct parser {
    struct tw_filter *filter;
    struct tw_str rest;
    enum kind token;
    struct tw_str text; /* Of a TEXT token. */
    struct tw_error *err;
};

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_word_character(char c)
{
    return tw_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c & 0x80 ||
           (c && strchr("-_[].*$^|\\{}?+:;,", c));
}

/* Collapses its blanks, in the filter's own copy of the text. */
static enum kind take_quoted(struct parser *parser)
{
    if (!tw_str_find(parser->rest, TW_STR("\"")))
        return STRAY;
    struct tw_str inside = tw_str_take_until(&parser->rest, '"');
    char *out = (char *)inside.data;
    size_t size = 0;

    for (size_t i = 0; i < inside.size; i++) {
        if (!is_blank(inside.data[i]))
            out[size++] = inside.data[i];
        else if (size && out[size - 1] != ' ')
            out[size++] = ' ';
    }
    parser->text = (struct tw_str){ out, size - (size && out[size - 1] == ' ') };
    return parser->text.size ? TEXT : STRAY;
}

static enum kind take_token(struct parser *parser)
{
    static const struct {
        const char *text;
        enum kind kind;
    } signs[] = { { "&&", AND }, { "==", EQUAL },  { "!=", UNEQUAL }, { "!", NOT },
                  { "<", LESS }, { ">", GREATER }, { "(", OPEN },     { ")", CLOSE } },
      keywords[] = {
          { "||", OR }, { "contains", CONTAINS }, { "matches", MATCHES }, { "present", PRESENT }
      };
    struct tw_str *rest = &parser->rest;
    size_t size = 0;

    while (rest->size && is_blank(rest->data[0]))
        *rest = tw_str_skip(*rest, 1);
    if (tw_str_take_char(rest, '"'))
        return take_quoted(parser);
    for (size_t i = 0; i < TW_ARRAY_LEN(signs); i++) {
        if (tw_str_take(rest, tw_str_of(signs[i].text)))
            return signs[i].kind;
    }
    while (size < rest->size && is_word_character(rest->data[size]))
        size++;
    if (!size)
        return rest->size ? STRAY : END;
    parser->text = (struct tw_str){ rest->data, size };
    *rest = tw_str_skip(*rest, size);
    for (size_t i = 0; i < TW_ARRAY_LEN(keywords); i++) {
        if (tw_str_equal(parser->text, tw_str_of(keywords[i].text)))
            return keywords[i].kind;
    }
    return TEXT;
}

static bool accept(struct parser *parser, enum kind kind)
{
    if (parser->token != kind)
        return false;
    parser->token = take_token(parser);
    return true;
}

static bool refuse(const struct parser *parser, const char *cause)
{
    return tw_fail(parser->err, TW_ERR_INVALID, "the filter %s", cause);
}

static size_t last_node(const struct parser *parser)
{
    return parser->filter->nodes.count - 1;
}

static bool add_node(struct parser *parser, struct tw_filter_test node)
{
    if (parser->filter->nodes.count == MAX_NODES)
        return refuse(parser, "has too many terms");
    return tw_array_push(&parser->filter->nodes, node) || tw_fail_memory(parser->err);
}

/* Joins an earlier node to the last one. */
static bool add_operator(struct parser *parser, enum kind kind, size_t left)
{
    return add_node(parser, (struct tw_filter_test){ kind, left, last_node(parser) });
}

static bool add_test(struct parser *parser, struct tw_str field, enum kind kind,
                     struct tw_str operand)
{
    struct tw_filter_test test = { kind, .operand = operand };

    if (!tw_str_equal(field, TW_STR("*")))
        test.field = field;
    test.is_number = tw_quantity_parse(operand, &test.number);
    if (!add_node(parser, test))
        return false;
    if (kind != MATCHES)
        return true;
    struct tw_filter_test *added = tw_array_last(&parser->filter->nodes);

    added->regex = tw_regex_create(operand, parser->err);
    return added->regex;
}

static bool parse_test(struct parser *parser, bool is_negated)
{
    struct tw_str first = parser->text;

    if (!accept(parser, TEXT))
        return refuse(parser, "lacks a term");
    enum kind kind = parser->token;

    if (is_negated || kind < EQUAL || kind > PRESENT)
        return add_test(parser, TW_STR("*"), MATCHES, first);
    accept(parser, kind);
    if (kind == PRESENT)
        return add_test(parser, first, kind, TW_STR(""));
    struct tw_str second = parser->text;

    return accept(parser, TEXT) ? add_test(parser, first, kind, second)
                                : refuse(parser, "lacks a value to compare with");
}

static bool parse_chain(struct parser *parser, int nesting);

static bool parse_unit(struct parser *parser, int nesting)
{
    bool is_negated = accept(parser, NOT);
    bool ok;

    if (!accept(parser, OPEN))
        ok = parse_test(parser, is_negated);
    else if (nesting == MAX_NESTING)
        ok = refuse(parser, "nests too deeply");
    else
        ok = parse_chain(parser, nesting + 1) &&
             (accept(parser, CLOSE) || refuse(parser, "lacks a ')'"));
    return ok && (!is_negated || add_operator(parser, NOT, 0));
}

static bool parse_chain(struct parser *parser, int nesting)
{
    bool ok = parse_unit(parser, nesting);

    while (ok && (parser->token == AND || parser->token == OR)) {
        enum kind kind = parser->token;
        size_t left = last_node(parser);

        accept(parser, kind);
        ok = parse_unit(parser, nesting) && add_operator(parser, kind, left);
    }
    return ok;
}

struct tw_filter *tw_filter_parse(struct tw_str text, struct tw_error *err)
{
    struct parser parser = { .err = err };

    if (!text.size || text.size > TW_MAX_FILTER_BYTES) {
        refuse(&parser, "is empty or too long");
        return NULL;
    }
    parser.filter = tw_alloc(1, sizeof *parser.filter + text.size, err);
    if (!parser.filter)
        return NULL;
    parser.rest = (struct tw_str){ memcpy(parser.filter->text, text.data, text.size), text.size };
    parser.token = take_token(&parser);
    bool ok = parse_chain(&parser, 0);

    while (ok && parser.token != END) {
        size_t left = last_node(&parser);

        ok = parse_chain(&parser, 0) && add_operator(&parser, AND, left);
    }
    if (ok)
        return parser.filter;
    tw_filter_destroy(parser.filter);
    return NULL;
}

void tw_filter_destroy(struct tw_filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->nodes.count; i++)
        tw_regex_destroy(filter->nodes.items[i].regex);
    free(filter->nodes.items);
    free(filter);
}

bool tw_filter_check(const struct tw_filter *filter, struct tw_error *err)
{
    for (size_t i = 0; i < filter->nodes.count; i++) {
        if (filter->nodes.items[i].regex && !tw_regex_check(filter->nodes.items[i].regex, err))
            return false;
    }
    return true;
}

static int compare(struct tw_str value, const struct tw_filter_test *test)
{
    struct tw_quantity number;

    if (test->is_number && tw_quantity_parse(value, &number))
        return tw_quantity_compare(number, test->number);
    return tw_str_compare(value, test->operand);
}

bool tw_filter_test_passes(const struct tw_filter_test *test, struct tw_str value)
{
    switch (test->kind) {
    case EQUAL:
        return compare(value, test) == 0;
    case UNEQUAL:
        return compare(value, test) != 0;
    case LESS:
        return compare(value, test) < 0;
    case GREATER:
        return compare(value, test) > 0;
    case CONTAINS:
        return tw_str_find(value, test->operand);
    case MATCHES:
        return tw_regex_finds(test->regex, value);
    default:
        return true;
    }
}

static bool holds(const struct tw_filter *filter, size_t place, tw_filter_subject *subject,
                  void *context)
{
    const struct tw_filter_test *node = &filter->nodes.items[place];

    switch (node->kind) {
    case AND:
        return holds(filter, node->left, subject, context) &&
               holds(filter, node->right, subject, context);
    case OR:
        return holds(filter, node->left, subject, context) ||
               holds(filter, node->right, subject, context);
    case NOT:
        return !holds(filter, node->right, subject, context);
    default:
        return subject(context, node->field, node);
    }
}

bool tw_filter_matches(const struct tw_filter *filter, tw_filter_subject *subject, void *context)
{
    return holds(filter, filter->nodes.count - 1, subject, context);
}

bool tw_filter_gave_up(const struct tw_filter *filter)
{
    for (size_t i = 0; i < filter->nodes.count; i++) {
        if (filter->nodes.items[i].regex && tw_regex_gave_up(filter->nodes.items[i].regex))
            return true;
    }
    return false;
}
