#include "readers/ctf/metadata/tsdl_types.h"

enum name_kind { ALIAS, STRUCTURE, VARIANT, ENUMERATION, NAME_KINDS };

enum { LONGEST_QUOTE = 60 };

static const struct tw_ctf_type *parse_type(struct tw_tsdl *tsdl, bool name_follows);

static bool take(struct tw_tsdl *tsdl, const char *text)
{
    return tw_tsdl_take(&tsdl->lexer, text);
}

static struct tw_str text_of(const struct tw_tsdl *tsdl, tw_name name)
{
    return tw_ctf_text(tsdl->builder->metadata, name);
}

static bool fail_expecting(struct tw_tsdl *tsdl, const char *quote, const char *wanted)
{
    struct tw_str found = tsdl->lexer.text;

    if (tsdl->lexer.token == TW_TSDL_END)
        return tw_ctf_invalid(tsdl->builder, "expected %s%s%s, but the text ends", quote, wanted,
                              quote);
    found.size = TW_MIN(found.size, LONGEST_QUOTE);
    return tw_ctf_invalid(tsdl->builder, "expected %s%s%s, not '%.*s'", quote, wanted, quote,
                          TW_STR_ARG(found));
}

bool tw_tsdl_expect(struct tw_tsdl *tsdl, const char *symbol)
{
    return take(tsdl, symbol) || fail_expecting(tsdl, "'", symbol);
}

/* Values. */

static tw_name intern_scratch(struct tw_tsdl *tsdl)
{
    return tw_ctf_intern(tsdl->builder, tw_buffer_str(&tsdl->builder->scratch));
}

/* Gives no name if the token is no word. */
static tw_name take_word(struct tw_tsdl *tsdl)
{
    if (tsdl->lexer.token != TW_TSDL_WORD)
        return TW_NO_NAME;
    tw_name name = tw_ctf_intern(tsdl->builder, tsdl->lexer.text);

    tw_tsdl_next(&tsdl->lexer);
    return name;
}

/* Leaves a string, or words with dots between them, in the scratch buffer. */
static bool parse_text(struct tw_tsdl *tsdl)
{
    struct tw_buffer *scratch = &tsdl->builder->scratch;

    tw_buffer_clear(scratch);
    if (tsdl->lexer.token == TW_TSDL_STRING) {
        tw_tsdl_unescape(tsdl->lexer.text, scratch);
        tw_tsdl_next(&tsdl->lexer);
        return true;
    }
    while (tsdl->lexer.token == TW_TSDL_WORD) {
        tw_buffer_add_str(scratch, tsdl->lexer.text);
        tw_tsdl_next(&tsdl->lexer);
        if (!take(tsdl, "."))
            return true;
        tw_buffer_add_byte(scratch, '.');
    }
    return fail_expecting(tsdl, "", "a name");
}

static bool is_at_number(const struct tw_tsdl *tsdl)
{
    return tsdl->lexer.token == TW_TSDL_NUMBER || tw_tsdl_is(&tsdl->lexer, "-") ||
           tw_tsdl_is(&tsdl->lexer, "+") || tw_tsdl_is(&tsdl->lexer, "(");
}

static bool parse_number(struct tw_tsdl *tsdl, tw_ctf_number *number)
{
    size_t brackets = 0;
    int sign = 1;

    for (; tsdl->lexer.token != TW_TSDL_NUMBER; tw_tsdl_next(&tsdl->lexer)) {
        if (!is_at_number(tsdl))
            return fail_expecting(tsdl, "", "a number of up to 64 bits");
        brackets += tw_tsdl_is(&tsdl->lexer, "(");
        sign = tw_tsdl_is(&tsdl->lexer, "-") ? -sign : sign;
    }
    *number = sign * (tw_ctf_number)tsdl->lexer.number;
    tw_tsdl_next(&tsdl->lexer);
    for (; brackets; brackets--) {
        if (!tw_tsdl_expect(tsdl, ")"))
            return false;
    }
    return true;
}

static const struct tw_ctf_location *parse_location(struct tw_tsdl *tsdl)
{
    static const char *const origins[TW_CTF_SCOPES] = {
        "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
        "stream.event.context.", "event.context.",         "event.fields.",
    };
    struct tw_ctf_builder *builder = tsdl->builder;
    struct tw_ctf_location *location = tw_ctf_alloc(builder, sizeof *location);
    size_t start = builder->lists.size;

    if (!location || !parse_text(tsdl))
        return NULL;
    struct tw_str path = tw_buffer_str(&builder->scratch);

    if (tw_str_take(&path, TW_STR("env.")))
        location->kind = TW_CTF_IN_ENVIRONMENT;
    for (enum tw_ctf_scope scope = 0; scope < TW_CTF_SCOPES && !location->kind; scope++) {
        if (tw_str_take(&path, tw_str_of(origins[scope])))
            *location = (struct tw_ctf_location){ TW_CTF_ABSOLUTE, scope };
    }
    do {
        char separator = location->kind == TW_CTF_IN_ENVIRONMENT ? '\0' : '.';
        tw_name name = tw_ctf_intern(builder, tw_str_take_until(&path, separator));

        if (!tw_ctf_list_push(builder, &name, sizeof name))
            return NULL;
    } while (path.size);
    location->path = tw_ctf_list_end(builder, start, sizeof(tw_name), &location->count);
    return location->path ? location : NULL;
}

/* Names of types. */

/* Scopes nest no deeper than types, within a block. */
static bool open_scope(struct tw_tsdl *tsdl)
{
    TW_ASSERT(tsdl->scope_depth + 1 < TW_ARRAY_LEN(tsdl->scopes));
    tsdl->scopes[++tsdl->scope_depth] = ++tsdl->scope_count;
    return tw_tsdl_expect(tsdl, "{");
}

static bool define(struct tw_tsdl *tsdl, enum name_kind kind, tw_name name,
                   const struct tw_ctf_type *type)
{
    struct tw_ctf_builder *builder = tsdl->builder;

    return !name ||
           (tw_ctf_arena_charge(&builder->metadata->arena, 4 * sizeof(struct tw_map_slot),
                                builder->err) &&
            ((tw_array_push(&tsdl->named, type) &&
              tw_map_put(&tsdl->by_name, tsdl->scopes[tsdl->scope_depth] * NAME_KINDS + kind, name,
                         (uint32_t)tsdl->named.count)) ||
             tw_fail_memory(builder->err)));
}

static const struct tw_ctf_type *look_up(struct tw_tsdl *tsdl, enum name_kind kind, tw_name name)
{
    static const char *const keywords[NAME_KINDS] = { "", "struct ", "variant ", "enum " };

    for (size_t depth = tsdl->scope_depth + 1; depth-- > 0;) {
        uint32_t number = tw_map_get(&tsdl->by_name, tsdl->scopes[depth] * NAME_KINDS + kind, name);

        if (number)
            return tsdl->named.items[number - 1];
    }
    if (name)
        tw_error_set(tsdl->builder->err, TW_ERR_UNREADABLE, "the type '%s%.*s' is not declared",
                     keywords[kind], LONGEST_QUOTE, text_of(tsdl, name).data);
    else
        fail_expecting(tsdl, "", "a type");
    return NULL;
}

static bool is_last_word(struct tw_tsdl_lexer ahead)
{
    tw_tsdl_next(&ahead);
    return ahead.token != TW_TSDL_WORD && !tw_tsdl_is(&ahead, "*") && !tw_tsdl_is(&ahead, "(");
}

/* An alias may be several words and stars, such as "unsigned long *". */
static tw_name take_alias(struct tw_tsdl *tsdl, bool name_follows)
{
    struct tw_buffer *scratch = &tsdl->builder->scratch;
    struct tw_tsdl_lexer *lexer = &tsdl->lexer;

    tw_buffer_clear(scratch);
    for (; lexer->token == TW_TSDL_WORD || tw_tsdl_is(lexer, "*"); tw_tsdl_next(lexer)) {
        if (name_follows && scratch->size && lexer->token == TW_TSDL_WORD && is_last_word(*lexer))
            break;
        if (tw_tsdl_is(lexer, "const"))
            continue;
        if (scratch->size)
            tw_buffer_add_byte(scratch, ' ');
        tw_buffer_add_str(scratch, lexer->text);
    }
    return intern_scratch(tsdl);
}

static const struct tw_ctf_type *parse_alias(struct tw_tsdl *tsdl, bool name_follows)
{
    tw_name name = take_alias(tsdl, name_follows);
    const struct tw_ctf_type *type = look_up(tsdl, ALIAS, name);

    if (!type || !tw_str_ends(text_of(tsdl, name), TW_STR("*")))
        return type;
    struct tw_ctf_type pointer = *type;

    pointer.is_hex = true;
    return tw_ctf_type_new(tsdl->builder, pointer);
}

/* Attributes. */

static bool is_at_declaration(const struct tw_tsdl *tsdl)
{
    static const char *const words[] = { "typealias", "typedef", "struct", "variant", "enum", ";" };

    for (size_t i = 0; i < TW_ARRAY_LEN(words); i++) {
        if (tw_tsdl_is(&tsdl->lexer, words[i]))
            return true;
    }
    return false;
}

static bool parse_attribute(struct tw_tsdl *tsdl, struct tw_tsdl_attribute *attribute)
{
    if (!parse_text(tsdl))
        return false;
    *attribute = (struct tw_tsdl_attribute){ intern_scratch(tsdl) };
    if (take(tsdl, ":="))
        return (attribute->type = parse_type(tsdl, false));
    if (!tw_tsdl_expect(tsdl, "="))
        return false;
    attribute->is_number = is_at_number(tsdl) || tsdl->lexer.token == TW_TSDL_SYMBOL;
    if (attribute->is_number)
        return parse_number(tsdl, &attribute->number);
    if (!parse_text(tsdl))
        return false;
    attribute->text = intern_scratch(tsdl);
    return true;
}

bool tw_tsdl_attributes(struct tw_tsdl *tsdl, tw_tsdl_setter *set, void *target)
{
    struct tw_tsdl_attribute attribute;
    bool ok = open_scope(tsdl);

    while (ok && !take(tsdl, "}")) {
        ok = is_at_declaration(tsdl)
                 ? tw_tsdl_declaration(tsdl)
                 : parse_attribute(tsdl, &attribute) && set(tsdl, &attribute, target) &&
                       tw_tsdl_expect(tsdl, ";");
    }
    tsdl->scope_depth--;
    return ok;
}

bool tw_tsdl_refuse(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                    const char *wanted)
{
    return tw_ctf_invalid(tsdl->builder, "'%s' must be %s", text_of(tsdl, attribute->key).data,
                          wanted);
}

bool tw_tsdl_number(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                    tw_ctf_number *number)
{
    *number = attribute->number;
    return attribute->is_number || tw_tsdl_refuse(tsdl, attribute, "a number");
}

/* `words` have spaces between them. */
static bool is_among(const struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                     const char *words)
{
    for (struct tw_str rest = tw_str_of(words); rest.size;) {
        if (tw_str_equal(tw_str_take_until(&rest, ' '), text_of(tsdl, attribute->text)))
            return true;
    }
    return false;
}

bool tw_tsdl_byte_order(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                        enum tw_ctf_byte_order *order)
{
    *order = is_among(tsdl, attribute, "le")           ? TW_CTF_LITTLE_ENDIAN
             : is_among(tsdl, attribute, "be network") ? TW_CTF_BIG_ENDIAN
                                                       : TW_CTF_ORDER_OF_TRACE;
    return *order || is_among(tsdl, attribute, "native") ||
           tw_tsdl_refuse(tsdl, attribute, "le, be, network or native");
}

/* Numbers and strings. */

struct scalar {
    struct tw_ctf_type type;
    tw_ctf_number size, exponent, mantissa;
};

static bool set_signed(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                       struct tw_ctf_type *type)
{
    type->is_signed = attribute->number || is_among(tsdl, attribute, "true TRUE");
    return type->is_signed || attribute->is_number || is_among(tsdl, attribute, "false FALSE") ||
           tw_tsdl_refuse(tsdl, attribute, "true or false");
}

static bool set_clock(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                      struct tw_ctf_type *type)
{
    struct tw_str path = text_of(tsdl, attribute->text);

    if (tw_str_take(&path, TW_STR("clock.")) && tw_str_ends(path, TW_STR(".value"))) {
        tw_buffer_clear(&tsdl->builder->scratch);
        tw_buffer_add(&tsdl->builder->scratch, path.data, path.size - strlen(".value"));
        type->clock = intern_scratch(tsdl);
    }
    return true;
}

/* Attributes that it does not know are left out, as CTF asks. */
static bool set_scalar(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                       void *target)
{
    struct scalar *scalar = target;
    struct tw_ctf_type *type = &scalar->type;

    if (tw_tsdl_key_is(tsdl, attribute, "size"))
        return tw_tsdl_number(tsdl, attribute, &scalar->size);
    if (tw_tsdl_key_is(tsdl, attribute, "exp_dig"))
        return tw_tsdl_number(tsdl, attribute, &scalar->exponent);
    if (tw_tsdl_key_is(tsdl, attribute, "mant_dig"))
        return tw_tsdl_number(tsdl, attribute, &scalar->mantissa);
    if (tw_tsdl_key_is(tsdl, attribute, "align"))
        return type->kind == TW_CTF_STRING ||
               tw_ctf_type_align(tsdl->builder, type, attribute->number);
    if (tw_tsdl_key_is(tsdl, attribute, "signed"))
        return set_signed(tsdl, attribute, type);
    if (tw_tsdl_key_is(tsdl, attribute, "byte_order"))
        return tw_tsdl_byte_order(tsdl, attribute, &type->order);
    if (tw_tsdl_key_is(tsdl, attribute, "map"))
        return set_clock(tsdl, attribute, type);
    if (tw_tsdl_key_is(tsdl, attribute, "base"))
        type->is_hex =
            attribute->number == 16 || is_among(tsdl, attribute, "hexadecimal hex x X p");
    if (tw_tsdl_key_is(tsdl, attribute, "encoding"))
        type->is_character = is_among(tsdl, attribute, "UTF8 utf8 UTF-8 utf-8 ASCII ascii");
    return true;
}

static const struct tw_ctf_type *parse_scalar(struct tw_tsdl *tsdl, enum tw_ctf_kind kind)
{
    enum { MAX_EXPONENT_BITS = 62 };
    struct scalar scalar = { { kind } };
    struct tw_ctf_type *type = &scalar.type;

    if ((kind != TW_CTF_STRING || tw_tsdl_is(&tsdl->lexer, "{")) &&
        !tw_tsdl_attributes(tsdl, set_scalar, &scalar))
        return NULL;
    if (kind == TW_CTF_REAL) {
        bool is_valid =
            scalar.exponent > 1 && scalar.exponent <= MAX_EXPONENT_BITS && scalar.mantissa > 0;

        /* The mantissa's digits count its hidden bit, which makes up for the sign's. */
        scalar.size = is_valid ? scalar.exponent + scalar.mantissa : 0;
        type->exponent_bits = (unsigned)scalar.exponent;
    }
    if (kind != TW_CTF_STRING && !tw_ctf_type_set_bits(tsdl->builder, type, scalar.size))
        return NULL;
    if (!type->alignment)
        type->alignment = type->length % 8 ? 1 : 8;
    return tw_ctf_type_new(tsdl->builder, *type);
}

/* Declarators. */

/* Reads any "[length]" after a name. The first is the outermost array. */
static const struct tw_ctf_type *parse_lengths(struct tw_tsdl *tsdl,
                                               const struct tw_ctf_type *element, size_t *brackets)
{
    struct tw_ctf_type array = { TW_CTF_ARRAY };
    tw_ctf_number length = 0;

    while (*brackets && take(tsdl, ")"))
        --*brackets;
    if (!take(tsdl, "["))
        return element;
    bool ok = tw_ctf_descend(tsdl->builder) &&
              (is_at_number(tsdl) ? parse_number(tsdl, &length)
                                  : !!(array.location = parse_location(tsdl))) &&
              (length >= 0 || tw_ctf_invalid(tsdl->builder, "an array's length is negative")) &&
              tw_tsdl_expect(tsdl, "]") && (element = parse_lengths(tsdl, element, brackets));

    tsdl->builder->nesting--;
    if (!ok)
        return NULL;
    array.length = (uint64_t)length;
    if (element->kind == TW_CTF_INTEGER && element->is_character && element->length == 8 &&
        element->alignment == 8) {
        array.kind = TW_CTF_TEXT;
        array.alignment = 8;
    } else if (!tw_ctf_type_set_element(tsdl->builder, &array,
                                        (struct tw_ctf_member){ .type = element })) {
        return NULL;
    }
    return tw_ctf_type_new(tsdl->builder, array);
}

static bool parse_declarator(struct tw_tsdl *tsdl, const struct tw_ctf_type *type,
                             struct tw_ctf_member *member)
{
    size_t brackets = 0;

    while (take(tsdl, "("))
        brackets++;
    struct tw_str shown = tsdl->lexer.text;

    *member = (struct tw_ctf_member){ take_word(tsdl) };
    if (!member->name)
        return fail_expecting(tsdl, "", "a name");
    member->shown =
        tw_str_take_char(&shown, '_') ? tw_ctf_intern(tsdl->builder, shown) : member->name;
    member->type = parse_lengths(tsdl, type, &brackets);
    return member->type && (!brackets || fail_expecting(tsdl, "'", ")"));
}

static bool parse_typealias(struct tw_tsdl *tsdl)
{
    const struct tw_ctf_type *type = parse_type(tsdl, false);

    if (!type || !(type = parse_lengths(tsdl, type, &(size_t){ 0 })) || !tw_tsdl_expect(tsdl, ":="))
        return false;
    tw_name name = take_alias(tsdl, false);

    return (name || fail_expecting(tsdl, "", "a name")) &&
           (type = parse_lengths(tsdl, type, &(size_t){ 0 })) && define(tsdl, ALIAS, name, type);
}

/* Within a structure or a variant, it may also declare members. */
static bool parse_declaration(struct tw_tsdl *tsdl, bool has_members)
{
    if (take(tsdl, ";"))
        return true;
    if (take(tsdl, "typealias"))
        return parse_typealias(tsdl) && tw_tsdl_expect(tsdl, ";");
    bool is_typedef = take(tsdl, "typedef");
    const struct tw_ctf_type *type = parse_type(tsdl, true);

    if (!type)
        return false;
    /* The grammar lets several types share one semicolon. */
    if (!has_members && !is_typedef && is_at_declaration(tsdl))
        return true;
    is_typedef |= take(tsdl, "typedef");
    for (bool more = (is_typedef || has_members) && !tw_tsdl_is(&tsdl->lexer, ";"); more;
         more = take(tsdl, ",")) {
        struct tw_ctf_member member;

        if (!parse_declarator(tsdl, type, &member) ||
            !(is_typedef ? define(tsdl, ALIAS, member.name, member.type)
                         : tw_ctf_list_push(tsdl->builder, &member, sizeof member)))
            return false;
    }
    return tw_tsdl_expect(tsdl, ";");
}

bool tw_tsdl_declaration(struct tw_tsdl *tsdl)
{
    return parse_declaration(tsdl, false);
}

/* Structures, variants and enumerations. */

static bool parse_members(struct tw_tsdl *tsdl, struct tw_ctf_type *type)
{
    size_t start = tsdl->builder->lists.size;
    bool ok = open_scope(tsdl);

    while (ok && !take(tsdl, "}"))
        ok = parse_declaration(tsdl, true);
    tsdl->scope_depth--;
    return ok && tw_ctf_type_set_members(tsdl->builder, type, start);
}

static const struct tw_ctf_type *complete(struct tw_tsdl *tsdl, enum name_kind kind, tw_name name,
                                          struct tw_ctf_type type)
{
    const struct tw_ctf_type *copy = tw_ctf_type_new(tsdl->builder, type);

    return copy && define(tsdl, kind, name, copy) ? copy : NULL;
}

static const struct tw_ctf_type *parse_structure(struct tw_tsdl *tsdl)
{
    struct tw_ctf_type type = { TW_CTF_STRUCTURE };
    tw_name name = take_word(tsdl);
    tw_ctf_number alignment;

    if (!tw_tsdl_is(&tsdl->lexer, "{"))
        return look_up(tsdl, STRUCTURE, name);
    if (!parse_members(tsdl, &type) ||
        (take(tsdl, "align") &&
         !(parse_number(tsdl, &alignment) && tw_ctf_type_align(tsdl->builder, &type, alignment))))
        return NULL;
    return complete(tsdl, STRUCTURE, name, type);
}

static const struct tw_ctf_type *parse_variant(struct tw_tsdl *tsdl)
{
    struct tw_ctf_type type = { TW_CTF_VARIANT };
    tw_name name = take_word(tsdl);

    if (take(tsdl, "<") && !((type.location = parse_location(tsdl)) && tw_tsdl_expect(tsdl, ">")))
        return NULL;
    if (tw_tsdl_is(&tsdl->lexer, "{"))
        return parse_members(tsdl, &type) ? complete(tsdl, VARIANT, name, type) : NULL;
    const struct tw_ctf_type *declared = look_up(tsdl, VARIANT, name);

    if (!declared || !type.location)
        return declared;
    struct tw_ctf_type tagged = *declared;

    tagged.location = type.location;
    return tw_ctf_type_new(tsdl->builder, tagged);
}

/* "LABEL", "LABEL = 1" or "LABEL = 1 ... 9". `*next` is the value of one that has none. */
static bool parse_enumerator(struct tw_tsdl *tsdl, tw_ctf_number *next)
{
    tw_ctf_number low = *next;

    if (!parse_text(tsdl))
        return false;
    tw_name label = intern_scratch(tsdl);

    if (take(tsdl, "=") && !parse_number(tsdl, &low))
        return false;
    tw_ctf_number high = low;

    if (take(tsdl, "...") && !parse_number(tsdl, &high))
        return false;
    *next = high + 1;
    return tw_ctf_list_push(tsdl->builder,
                            &(struct tw_ctf_range){ (uint64_t)low, (uint64_t)high, label },
                            sizeof(struct tw_ctf_range));
}

static const struct tw_ctf_type *parse_enumeration(struct tw_tsdl *tsdl)
{
    tw_name name = take_word(tsdl);
    const struct tw_ctf_type *integer;
    tw_ctf_number next = 0;

    if (take(tsdl, ":"))
        integer = parse_type(tsdl, false);
    else if (tw_tsdl_is(&tsdl->lexer, "{"))
        integer = look_up(tsdl, ALIAS, tw_ctf_intern(tsdl->builder, TW_STR("int")));
    else
        return look_up(tsdl, ENUMERATION, name);
    bool ok = integer &&
              (integer->kind == TW_CTF_INTEGER ||
               tw_ctf_invalid(tsdl->builder, "an enumeration's type is no integer")) &&
              tw_tsdl_expect(tsdl, "{");
    size_t start = tsdl->builder->lists.size;

    while (ok && !take(tsdl, "}"))
        ok = parse_enumerator(tsdl, &next) &&
             (tw_tsdl_is(&tsdl->lexer, "}") || tw_tsdl_expect(tsdl, ","));
    if (!ok)
        return NULL;
    struct tw_ctf_type type = *integer;

    return tw_ctf_type_set_mappings(tsdl->builder, &type, start)
               ? complete(tsdl, ENUMERATION, name, type)
               : NULL;
}

static const struct tw_ctf_type *parse_specifier(struct tw_tsdl *tsdl, bool name_follows)
{
    take(tsdl, "const");
    if (take(tsdl, "integer"))
        return parse_scalar(tsdl, TW_CTF_INTEGER);
    if (take(tsdl, "floating_point"))
        return parse_scalar(tsdl, TW_CTF_REAL);
    if (take(tsdl, "string"))
        return parse_scalar(tsdl, TW_CTF_STRING);
    if (take(tsdl, "struct"))
        return parse_structure(tsdl);
    if (take(tsdl, "variant"))
        return parse_variant(tsdl);
    return take(tsdl, "enum") ? parse_enumeration(tsdl) : parse_alias(tsdl, name_follows);
}

/* `name_follows` tells that the last of several words is no part of the type. */
static const struct tw_ctf_type *parse_type(struct tw_tsdl *tsdl, bool name_follows)
{
    const struct tw_ctf_type *type =
        tw_ctf_descend(tsdl->builder) ? parse_specifier(tsdl, name_follows) : NULL;

    tsdl->builder->nesting--;
    return type;
}
