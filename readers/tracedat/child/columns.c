#include "readers/tracedat/child/columns.h"

#include "readers/common/subprocess/bytes.h"

static bool is_integer_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool is_argument_for(const struct tep_print_arg *argument, const char *name)
{
    while (argument && argument->type == TEP_PRINT_TYPE)
        argument = argument->typecast.item;
    return argument && argument->type == TEP_PRINT_FIELD && argument->field.name &&
           !strcmp(argument->field.name, name);
}

/* The conversion, such as "pS" or "x", with which the event's format prints the field as it is. */
static const char *conversion_of(const struct tep_format_field *field)
{
    const struct tep_print_arg *argument = field->event->print_fmt.args;
    const char *at = field->event->print_fmt.format;

    while (at && argument && (at = strchr(at, '%'))) {
        size_t length = strspn(++at, "0123456789.#+- *hlLzjt");

        for (size_t i = 0; i < length && argument; i++)
            argument = at[i] == '*' ? argument->next : argument;
        at += length;
        if (*at == '%')
            at++;
        else if (is_argument_for(argument, field->name))
            return at;
        else if (argument)
            argument = argument->next;
    }
    return "";
}

static enum tw_dat_form form_of_integer(const struct tep_format_field *field)
{
    const char *conversion = conversion_of(field);
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;

    if (conversion[0] == 'p' && conversion[1] && strchr("SsFfB", conversion[1]))
        return TW_DAT_SYMBOL;
    if (conversion[0] == 's')
        return TW_DAT_LITERAL;
    if (field->flags & TEP_FIELD_IS_POINTER ||
        (!is_signed && conversion[0] && strchr("xXp", conversion[0])))
        return TW_DAT_HEX;
    return is_signed ? TW_DAT_SIGNED : TW_DAT_UNSIGNED;
}

static enum tw_dat_form form_of(const struct tep_format_field *field)
{
    static const struct {
        const char *event, *field;
        enum tw_dat_form form;
    } special[] = {
        { "sys_enter", "args", TW_DAT_ARGUMENTS },   { "kernel_stack", "caller", TW_DAT_STACK },
        { "user_stack", "caller", TW_DAT_STACK },    { "bprint", "buf", TW_DAT_MESSAGE },
        { "bputs", "str", TW_DAT_MESSAGE },          { "funcgraph_entry", "func", TW_DAT_SYMBOL },
        { "funcgraph_exit", "func", TW_DAT_SYMBOL }, { "function", "ip", TW_DAT_SYMBOL },
        { "function", "parent_ip", TW_DAT_SYMBOL },
    };
    bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
                    !is_integer_size((size_t)field->size);

    for (size_t i = 0; i < TW_ARRAY_LEN(special); i++) {
        if (!strcmp(field->event->name, special[i].event) &&
            !strcmp(field->name, special[i].field) &&
            !(special[i].form == TW_DAT_SYMBOL && is_array))
            return special[i].form;
    }
    if (!is_array)
        return form_of_integer(field);
    /* The library takes any array of bytes for a string, even an IP address. */
    return strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
                   !strchr(field->type, '*')
               ? TW_DAT_TEXT
               : TW_DAT_ARRAY;
}

struct tw_dat_column tw_dat_column_of(struct tep_format_field *format)
{
    struct tep_handle *tep = format->event->tep;
    struct tw_dat_column column = { format,
                                    form_of(format),
                                    (unsigned)format->offset,
                                    (unsigned)format->size,
                                    format->elementsize,
                                    tep_is_file_bigendian(tep) };

    if (column.form == TW_DAT_STACK) {
        column.size = 0; /* The format shows only room for the first few. */
        if (!is_integer_size(column.element_size) || column.element_size < 4)
            column.element_size = tep_get_long_size(tep) == 4 ? 4 : 8;
    }
    if (!is_integer_size(column.element_size))
        column.element_size = 1;
    return column;
}

static struct trace_seq *empty_sequence(void)
{
    static struct trace_seq sequence;

    if (!sequence.buffer)
        trace_seq_init(&sequence);
    trace_seq_reset(&sequence);
    return &sequence;
}

struct tw_str tw_dat_print(struct tep_handle *tep, struct tep_record *record)
{
    struct trace_seq *out = empty_sequence();

    tep_print_event(tep, out, record, "%s", TEP_PRINT_INFO);
    return tw_str_trim((struct tw_str){ out->buffer, out->len });
}

static inline bool find_bytes(const struct tw_dat_column *column, const struct tep_record *record,
                              struct tw_str *bytes)
{
    size_t limit = (size_t)record->size;
    size_t offset = column->offset;
    size_t size = column->size;

    if (offset > limit || size > limit - offset)
        return false;
    if (column->format->flags & TEP_FIELD_IS_DYNAMIC && size == 4) {
        uint64_t place =
            tw_load_unsigned((const char *)record->data + offset, 4, column->big_endian);

        offset =
            (place & 0xffff) + (column->format->flags & TEP_FIELD_IS_RELATIVE ? offset + 4 : 0);
        size = place >> 16;
        if (offset + size > limit)
            return false;
    } else if (!size) {
        size = limit - offset;
    }
    *bytes = (struct tw_str){ (const char *)record->data + offset, size };
    return true;
}

static void add_digits(struct tw_buffer *out, uint64_t value, unsigned base)
{
    char digits[20];
    size_t at = sizeof digits;

    do {
        digits[--at] = "0123456789abcdef"[base == 16 ? value % 16 : value % 10];
        value = base == 16 ? value / 16 : value / 10;
    } while (value);
    tw_buffer_add(out, digits + at, sizeof digits - at);
}

static void add_symbol(struct tw_dat_column *column, uint64_t address)
{
    const char *name = tep_find_function(column->format->event->tep, address);

    tw_buffer_add_str(&column->text, tw_str_of(name ? name : "0x"));
    if (!name)
        add_digits(&column->text, address, 16);
}

static void write_array(struct tw_dat_column *column, struct tw_str bytes)
{
    bool is_call = column->form == TW_DAT_ARGUMENTS;
    bool is_signed = !is_call && column->format->flags & TEP_FIELD_IS_SIGNED;
    size_t step = column->element_size;

    tw_buffer_add_byte(&column->text, is_call ? '(' : '[');
    for (size_t at = 0; at + step <= bytes.size; at += step) {
        uint64_t value = tw_load_unsigned(bytes.data + at, step, column->big_endian);

        if (at)
            tw_buffer_add_str(&column->text, is_call ? TW_STR(", ") : TW_STR(","));
        if (is_signed && value >> (8 * step - 1)) {
            tw_buffer_add_byte(&column->text, '-');
            value = 0 - (uint64_t)tw_load_signed(bytes.data + at, step, column->big_endian);
        }
        add_digits(&column->text, value, is_call ? 16 : 10);
    }
    tw_buffer_add_byte(&column->text, is_call ? ')' : ']');
}

/* Innermost first. The kernel ends it with 0 or all ones. */
static void write_stack(struct tw_dat_column *column, struct tw_str bytes)
{
    for (size_t at = 0; at + column->element_size <= bytes.size; at += column->element_size) {
        int64_t frame = tw_load_signed(bytes.data + at, column->element_size, column->big_endian);

        if (frame == 0 || frame == -1)
            break;
        if (at)
            tw_buffer_add_str(&column->text, TW_STR(" <- "));
        add_symbol(column,
                   tw_load_unsigned(bytes.data + at, column->element_size, column->big_endian));
    }
}

/* The library prints an address that it does not know in bare hexadecimal. */
static bool add_literal(struct tw_dat_column *column, void *data)
{
    struct trace_seq *out = empty_sequence();

    tep_print_field_content(out, data, (int)(column->offset + column->size), column->format);
    struct tw_str rest = { out->buffer, out->len };
    uint64_t address;

    if (tw_str_take_hex(&rest, &address) && !rest.size)
        return false;
    tw_buffer_add(&column->text, out->buffer, out->len);
    return true;
}

/* libtraceevent 1.7 looks the address up in this machine's byte order, whatever the file's. */
static bool add_swapped_literal(struct tw_dat_column *column, const struct tep_record *record)
{
    uint8_t *copy = calloc(1, (size_t)record->size);

    for (size_t i = 0; copy && i < column->size; i++)
        copy[column->offset + i] =
            ((const uint8_t *)record->data)[column->offset + column->size - 1 - i];
    bool found = copy && add_literal(column, copy);

    free(copy);
    return found;
}

static void write_address(struct tw_dat_column *column, struct tep_record *record, uint64_t address)
{
    if (column->text.size && column->text_of == address)
        return;
    tw_buffer_clear(&column->text);
    column->text_of = address;
    if (column->form == TW_DAT_SYMBOL)
        add_symbol(column, address);
    else if (!add_literal(column, record->data) && !add_swapped_literal(column, record))
        tw_buffer_printf(&column->text, "%#llx", (unsigned long long)address);
}

static void read_composed(struct tw_dat_column *column, struct tep_record *record,
                          struct tw_str bytes, struct tw_field *value)
{
    if (column->form == TW_DAT_SYMBOL || column->form == TW_DAT_LITERAL) {
        write_address(column, record, tw_load_unsigned(bytes.data, bytes.size, column->big_endian));
    } else {
        tw_buffer_clear(&column->text);
        if (column->form == TW_DAT_MESSAGE)
            tw_buffer_add_str(&column->text, tw_dat_print(column->format->event->tep, record));
        else if (column->form == TW_DAT_STACK)
            write_stack(column, bytes);
        else
            write_array(column, bytes);
    }
    value->type = column->form == TW_DAT_ARRAY ? TW_FIELD_JSON : TW_FIELD_TEXT;
    value->text = tw_buffer_str(&column->text);
}

bool tw_dat_column_read(struct tw_dat_column *column, struct tep_record *record,
                        struct tw_field *value)
{
    struct tw_str bytes;

    if (TW_UNLIKELY(!find_bytes(column, record, &bytes))) {
        value->type = TW_FIELD_TEXT;
        value->text = TW_STR("");
        return false;
    }
    switch (column->form) {
    case TW_DAT_SIGNED:
        value->type = TW_FIELD_INTEGER;
        value->integer = tw_load_signed(bytes.data, bytes.size, column->big_endian);
        break;
    case TW_DAT_UNSIGNED:
    case TW_DAT_HEX:
        value->type = column->form == TW_DAT_HEX ? TW_FIELD_HEX
                      : bytes.size < 8           ? TW_FIELD_INTEGER
                                                 : TW_FIELD_UNSIGNED;
        value->bits = tw_load_unsigned(bytes.data, bytes.size, column->big_endian);
        break;
    case TW_DAT_TEXT:
        value->type = TW_FIELD_TEXT;
        value->text = (struct tw_str){ bytes.data, strnlen(bytes.data, bytes.size) };
        /* Drops the line end that the kernel adds to each marker. */
        value->text.size -= !column->size && tw_str_ends(value->text, TW_STR("\n"));
        break;
    default:
        read_composed(column, record, bytes, value);
    }
    return true;
}
