#include "readers/ctf/decoder/decoder.h"

static bool run_steps(struct tw_ctf_decoder *decoder, const struct tw_ctf_program *program);

static bool skip_text(struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field)
{
    struct tw_str text;

    return field->kind == TW_CTF_TEXT
               ? tw_ctf_skip(cursor, tw_ctf_times(tw_ctf_length_of(cursor, field), 8))
               : tw_ctf_read_text(cursor, field, &text);
}

static bool repeat(struct tw_ctf_decoder *decoder, const struct tw_ctf_step *step)
{
    uint64_t count;
    bool ok = tw_ctf_enter_array(&decoder->cursor, step->field, &count);

    for (uint64_t i = 0; ok && i < count; i++)
        ok = run_steps(decoder, step->branches);
    return ok;
}

/* The steps that are seldom most of a program. They are kept out of the loop below, to leave it its
 * registers. */
TW_RARE static bool run_at_cursor(struct tw_ctf_decoder *decoder, const struct tw_ctf_step *step)
{
    struct tw_ctf_cursor *cursor = &decoder->cursor;
    const struct tw_ctf_field *field = step->field;
    uint64_t number;

    switch (step->operation) {
    case TW_CTF_SKIP_ARRAY:
        return tw_ctf_enter_array(cursor, field, &number) &&
               tw_ctf_skip(cursor, tw_ctf_array_bits(field->children, number));
    case TW_CTF_SKIP_TEXT:
        return skip_text(cursor, field);
    case TW_CTF_READ_KEPT:
        return tw_ctf_read_integer(cursor, field, &number);
    case TW_CTF_MARK_UUID:
        cursor->roles_met |= TW_CTF_ROLE(UUID);
        cursor->by_role[TW_CTF_ROLE_UUID] = cursor->at / 8;
        return true;
    case TW_CTF_REPEAT:
        return repeat(decoder, step);
    case TW_CTF_GIVE_NUMBER:
        decoder->values[step->output].type = field->shown_as;
        return tw_ctf_read_integer(cursor, field, &decoder->values[step->output].bits);
    case TW_CTF_GIVE_TEXT:
        decoder->values[step->output].type = TW_FIELD_TEXT;
        return tw_ctf_read_text(cursor, field, &decoder->values[step->output].text);
    default:
        return tw_ctf_read_value(cursor, field, &decoder->formatter,
                                 &decoder->values[step->output]);
    }
}

static inline void load_text(const struct tw_ctf_cursor *cursor, const struct tw_ctf_field *field,
                             uint64_t at, struct tw_field *value)
{
    const char *text = (const char *)tw_ctf_byte_at(cursor, at);

    value->type = TW_FIELD_TEXT;
    value->text = (struct tw_str){ text, strnlen(text, field->length) };
}

static bool run_steps(struct tw_ctf_decoder *decoder, const struct tw_ctf_program *program)
{
    struct tw_ctf_cursor *cursor = &decoder->cursor;
    const struct tw_ctf_step *next = program->steps;
    const struct tw_ctf_step *end = next + program->count;
    uint64_t block_at = 0;
    uint32_t child;

    while (next < end) {
        const struct tw_ctf_step *step = next++;
        const struct tw_ctf_field *field = step->field;

        if (step->operation == TW_CTF_LOAD_NUMBER) {
            decoder->values[step->output].type = field->shown_as;
            decoder->values[step->output].bits = tw_ctf_load(cursor, field, block_at + step->bits);
            continue;
        }
        if (step->operation == TW_CTF_LOAD_KEPT) {
            tw_ctf_keep(cursor, field, tw_ctf_load(cursor, field, block_at + step->bits),
                        (unsigned)field->length);
            continue;
        }
        if (step->operation == TW_CTF_LOAD_TEXT) {
            load_text(cursor, field, block_at + step->bits, &decoder->values[step->output]);
            continue;
        }
        block_at = cursor->at = tw_ctf_align(cursor->at, step->align_mask);
        if (!tw_ctf_skip(cursor, step->bits))
            return false;
        if (step->operation == TW_CTF_BLOCK)
            continue;
        if (step->operation != TW_CTF_CHOOSE) {
            if (!run_at_cursor(decoder, step))
                return false;
            continue;
        }
        if (!tw_ctf_choose(cursor, field, &child))
            return false;
        if (child == TW_CTF_NO_MEANING)
            continue;
        /* An event's header mostly ends with a variant, which then needs no call. */
        if (next == end) {
            next = step->branches[child].steps;
            end = next + step->branches[child].count;
        } else if (!run_steps(decoder, &step->branches[child])) {
            return false;
        }
    }
    return true;
}

bool tw_ctf_run(struct tw_ctf_decoder *decoder, const struct tw_ctf_program *program)
{
    struct tw_ctf_cursor *cursor = &decoder->cursor;
    struct tw_buffer *text = &decoder->formatter.json.out;
    const uint64_t at = cursor->at;
    const uint64_t cost_left = cursor->cost_left;
    const uint64_t clock = cursor->clock;

    /* If the text has moved to make room, earlier values are lost. The next run finds the room. */
    for (;;) {
        size_t capacity = text->capacity;

        text->size = 0;
        if (!tw_ctf_pay(cursor, program->cost) || !run_steps(decoder, program))
            return false;
        if (!TW_UNLIKELY(text->capacity != capacity))
            return true;
        cursor->at = at;
        cursor->cost_left = cost_left;
        cursor->clock = clock;
    }
}

const char *tw_ctf_fault_text(enum tw_ctf_fault fault)
{
    static const char *const texts[] = {
        [TW_CTF_OVERRUN] = "a field runs past the packet's end, or past 16 MiB",
        [TW_CTF_NO_OPTION] = "a variant's selector picks no option",
        [TW_CTF_LONG_VARINT] = "a variable-length integer has over 64 bits",
        [TW_CTF_TOO_COSTLY] = "an event's fields would take over 32 MiB to show",
        [TW_CTF_NO_MEMORY] = "out of memory",
    };

    return texts[fault];
}
