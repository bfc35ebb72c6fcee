#include "readers/ctf/metadata/tsdl.h"

#include "readers/ctf/metadata/tsdl_types.h"

static bool set_id(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute, uint64_t *id)
{
    *id = (uint64_t)attribute->number;
    return (attribute->is_number && attribute->number >= 0) ||
           tw_tsdl_refuse(tsdl, attribute, "a number from 0");
}

static bool set_scope(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                      const struct tw_ctf_type **type)
{
    *type = attribute->type;
    return (*type && (*type)->kind == TW_CTF_STRUCTURE) ||
           tw_tsdl_refuse(tsdl, attribute, "a structure");
}

static bool set_trace(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute, void *order)
{
    struct tw_ctf_metadata *metadata = tsdl->builder->metadata;

    if (tw_tsdl_key_is(tsdl, attribute, "major"))
        return attribute->number == 1 || tw_tsdl_refuse(tsdl, attribute, "1, as in CTF 1.8");
    if (tw_tsdl_key_is(tsdl, attribute, "minor"))
        return attribute->number == 8 || tw_tsdl_refuse(tsdl, attribute, "8, as in CTF 1.8");
    if (tw_tsdl_key_is(tsdl, attribute, "byte_order"))
        return tw_tsdl_byte_order(tsdl, attribute, order);
    if (tw_tsdl_key_is(tsdl, attribute, "packet.header"))
        return set_scope(tsdl, attribute, &metadata->packet_header);
    if (tw_tsdl_key_is(tsdl, attribute, "uuid")) {
        metadata->has_uuid =
            tw_ctf_parse_uuid(tw_ctf_text(metadata, attribute->text), metadata->uuid);
        if (metadata->has_uuid)
            metadata->identity = tw_ctf_intern_uuid(tsdl->builder, metadata->uuid);
    }
    return true;
}

static bool set_environment(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                            void *unused)
{
    struct tw_ctf_setting setting = { attribute->key, attribute->text };

    (void)unused;
    if (attribute->is_number)
        setting.value = tw_ctf_intern_number(tsdl->builder, attribute->number);
    return attribute->type || tw_ctf_declare(tsdl->builder, environment, setting);
}

static bool set_clock(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute, void *target)
{
    struct tw_ctf_clock_declaration *clock = target;

    if (tw_tsdl_key_is(tsdl, attribute, "freq"))
        return tw_tsdl_number(tsdl, attribute, &clock->frequency);
    if (tw_tsdl_key_is(tsdl, attribute, "offset_s"))
        return tw_tsdl_number(tsdl, attribute, &clock->offset_s);
    if (tw_tsdl_key_is(tsdl, attribute, "offset"))
        return tw_tsdl_number(tsdl, attribute, &clock->offset_cycles);
    if (tw_tsdl_key_is(tsdl, attribute, "name"))
        clock->name = attribute->text;
    if (tw_tsdl_key_is(tsdl, attribute, "uuid"))
        clock->uuid = attribute->text;
    return true;
}

static bool set_stream(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                       void *target)
{
    struct tw_ctf_stream_class *stream = target;

    if (tw_tsdl_key_is(tsdl, attribute, "id"))
        return set_id(tsdl, attribute, &stream->id);
    if (tw_tsdl_key_is(tsdl, attribute, "packet.context"))
        return set_scope(tsdl, attribute, &stream->packet_context);
    if (tw_tsdl_key_is(tsdl, attribute, "event.header"))
        return set_scope(tsdl, attribute, &stream->event_header);
    if (tw_tsdl_key_is(tsdl, attribute, "event.context"))
        return set_scope(tsdl, attribute, &stream->common_context);
    return true;
}

static bool set_event(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute, void *target)
{
    struct tw_ctf_event_class *event = target;

    if (tw_tsdl_key_is(tsdl, attribute, "id"))
        return set_id(tsdl, attribute, &event->id);
    if (tw_tsdl_key_is(tsdl, attribute, "stream_id")) {
        event->has_stream_id = true;
        return set_id(tsdl, attribute, &event->stream_id);
    }
    if (tw_tsdl_key_is(tsdl, attribute, "context"))
        return set_scope(tsdl, attribute, &event->specific_context);
    if (tw_tsdl_key_is(tsdl, attribute, "fields"))
        return set_scope(tsdl, attribute, &event->payload);
    if (tw_tsdl_key_is(tsdl, attribute, "name"))
        event->name = attribute->text;
    return true;
}

static bool set_nothing(struct tw_tsdl *tsdl, const struct tw_tsdl_attribute *attribute,
                        void *target)
{
    (void)tsdl, (void)attribute, (void)target;
    return true;
}

static bool parse_block(struct tw_tsdl *tsdl, tw_tsdl_setter *set, void *target)
{
    return tw_tsdl_attributes(tsdl, set, target) && tw_tsdl_expect(tsdl, ";");
}

/* `*order` is set once the trace's block is whole. */
static bool parse_declaration(struct tw_tsdl *tsdl, enum tw_ctf_byte_order *order)
{
    struct tw_ctf_builder *builder = tsdl->builder;
    struct tw_ctf_event_class event = { 0 };
    struct tw_ctf_stream_class stream = { 0 };
    struct tw_ctf_clock_declaration clock = { .frequency = 1000000000 };
    enum tw_ctf_byte_order declared = TW_CTF_ORDER_OF_TRACE;

    if (tw_tsdl_take(&tsdl->lexer, "event"))
        return parse_block(tsdl, set_event, &event) && tw_ctf_declare(builder, events, event);
    if (tw_tsdl_take(&tsdl->lexer, "stream"))
        return parse_block(tsdl, set_stream, &stream) && tw_ctf_declare(builder, streams, stream);
    if (tw_tsdl_take(&tsdl->lexer, "clock"))
        return parse_block(tsdl, set_clock, &clock) && tw_ctf_add_clock(builder, &clock);
    if (tw_tsdl_take(&tsdl->lexer, "env"))
        return parse_block(tsdl, set_environment, NULL);
    if (tw_tsdl_take(&tsdl->lexer, "callsite"))
        return parse_block(tsdl, set_nothing, NULL);
    if (!tw_tsdl_take(&tsdl->lexer, "trace"))
        return tw_tsdl_declaration(tsdl);
    if (!parse_block(tsdl, set_trace, &declared))
        return false;
    *order = declared;
    return declared || tw_ctf_invalid(builder, "the trace has no 'byte_order'");
}

/* From the keyword of a block to after its semicolon, or to the end. */
static void pass_block(struct tw_tsdl_lexer *lexer)
{
    for (ptrdiff_t depth = 0; lexer->token != TW_TSDL_END; tw_tsdl_next(lexer)) {
        depth += tw_tsdl_is(lexer, "{") - tw_tsdl_is(lexer, "}");
        if (depth <= 0 && tw_tsdl_take(lexer, ";"))
            return;
    }
}

static bool parse_all(struct tw_tsdl *tsdl)
{
    struct tw_ctf_metadata *metadata = tsdl->builder->metadata;
    struct tw_error *err = tsdl->builder->err;
    enum tw_ctf_byte_order order = TW_CTF_ORDER_OF_TRACE;

    for (tw_tsdl_next(&tsdl->lexer); tsdl->lexer.token != TW_TSDL_END;) {
        struct tw_tsdl_lexer start = tsdl->lexer;

        if (parse_declaration(tsdl, &order))
            continue;
        if (err->code != TW_ERR_UNREADABLE)
            return false;
        tw_error_set(err, err->code, "At line %zu: %s", tsdl->lexer.line, err->message);
        /* A cut may leave half of a word. */
        if (!tsdl->lexer.rest.size && metadata->events.count) {
            metadata->is_cut = true;
            break;
        }
        if (!tw_ctf_tolerate(metadata, err) || !tw_tsdl_is(&start, "event"))
            break;
        tsdl->builder->lists.size = 0;
        pass_block(&start);
        if (start.rest.data < tsdl->lexer.rest.data) /* Its braces do not match. */
            break;
        tsdl->lexer = start;
    }
    metadata->is_big_endian = order == TW_CTF_BIG_ENDIAN;
    if (!order && metadata->flaw.code)
        *err = metadata->flaw;
    else if (!order)
        tw_error_set(err, TW_ERR_UNREADABLE, "it has no 'trace' block");
    return order;
}

bool tw_tsdl_parse(struct tw_ctf_builder *builder, struct tw_str text)
{
    struct tw_tsdl tsdl = { builder, { text, .line = 1 } };
    bool ok = parse_all(&tsdl);

    tw_map_free(&tsdl.by_name);
    free(tsdl.named.items);
    return ok;
}
