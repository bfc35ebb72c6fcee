#include "readers/ctf/decoder/tree.h"

#include "base/map.h"

enum { STEPS_PER_FIELD = 16, PUNCTUATION_BYTES = 4 };

/* A field and those around it, up to its scope's root. */
struct nest {
    struct tw_ctf_field *field;
    const struct tw_ctf_member *member;
    const struct nest *outer;
};

static bool spend(struct tw_ctf_trees *trees, uint64_t steps)
{
    return tw_ctf_arena_spend(&trees->metadata->arena, steps, trees->err);
}

static bool is_integer(const struct tw_ctf_field *field)
{
    return field->kind == TW_CTF_VARINT || (field->kind == TW_CTF_INTEGER && field->length <= 64);
}

/* Locations. */

struct search {
    struct tw_ctf_trees *trees;
    struct tw_ctf_field *dependent;
    const tw_name *path_end;
    uint64_t steps;
};

/* The one among its peers that holds their slot. */
static struct tw_ctf_field *leader_of(struct tw_ctf_field *field)
{
    for (; field->peer; field = field->peer) {
        if (field->peer->peer)
            field->peer = field->peer->peer;
    }
    return field;
}

static void link_target(struct tw_ctf_field *dependent, struct tw_ctf_field *target)
{
    struct tw_ctf_field *leader = leader_of(target);

    target->is_target = true;
    if (!dependent->target)
        dependent->target = leader;
    if (leader != dependent->target) {
        leader->peer = dependent->target;
        dependent->target->is_carried |= leader->is_carried;
    }
    dependent->target->is_carried |=
        target->scope < TW_CTF_COMMON_CONTEXT && target->scope != dependent->scope;
}

/* Backwards, since a length mostly stands just before its array. TSDL may name a member with or
 * without its underscore, and the name as it was declared wins. */
static struct tw_ctf_field *child_named(struct search *search, struct tw_ctf_field *parent,
                                        tw_name name)
{
    struct tw_ctf_field *found = NULL;

    for (size_t i = parent->count; i-- > 0; search->steps++) {
        if (parent->type->members[i].name == name)
            return &parent->children[i];
        if (parent->type->members[i].shown == name)
            found = &parent->children[i];
    }
    return found;
}

/* Links the dependent field to each integer that `path` may lead to from `field`. */
static void follow(struct search *search, struct tw_ctf_field *field, const tw_name *path)
{
    bool has_path = path < search->path_end;
    struct tw_ctf_field *child = NULL;

    search->steps++;
    if (!has_path && is_integer(field))
        link_target(search->dependent, field);
    if (has_path && (field->kind == TW_CTF_STRUCTURE ||
                     (field->kind == TW_CTF_VARIANT && search->trees->metadata->is_tsdl)))
        child = child_named(search, field, *path);
    if (child) {
        follow(search, child, path + 1);
    } else if (field->is_open && field->kind != TW_CTF_STRUCTURE) {
        follow(search, &field->children[field->count - 1], path);
    } else if (field->kind == TW_CTF_VARIANT || field->kind == TW_CTF_OPTIONAL) {
        for (size_t i = 0; i < field->count; i++)
            follow(search, &field->children[i], path);
    }
}

/* A relative location is sought from its structure outwards, and then in the earlier scopes. TSDL
 * asks for that. In CTF 2 only the first place is valid. */
static void seek_relative(struct search *search, const struct nest *nest,
                          const struct tw_ctf_location *location)
{
    struct tw_ctf_field *const *roots = search->trees->roots;
    struct tw_ctf_field *dependent = search->dependent;
    size_t levels_up = location->levels_up;

    for (; nest && !dependent->target; nest = nest->outer) {
        if (nest->field->kind == TW_CTF_STRUCTURE && levels_up)
            levels_up--;
        else if (nest->field->kind == TW_CTF_STRUCTURE)
            follow(search, nest->field, location->path);
    }
    for (size_t scope = dependent->scope;
         scope-- > 0 && !dependent->target && !location->levels_up;) {
        if (roots[scope])
            follow(search, roots[scope], location->path);
    }
}

static bool take_length_from_environment(struct tw_ctf_trees *trees, struct tw_ctf_field *field,
                                         tw_name key)
{
    const struct tw_ctf_metadata *metadata = trees->metadata;
    int64_t length = -1;

    for (size_t i = 0; i < metadata->environment.count; i++) {
        if (metadata->environment.items[i].key == key)
            tw_str_to_int(tw_ctf_text(metadata, metadata->environment.items[i].value), &length);
    }
    field->length = (uint64_t)length;
    return spend(trees, metadata->environment.count) &&
           ((length >= 0 && field->kind != TW_CTF_VARIANT) ||
            tw_fail(trees->err, TW_ERR_UNREADABLE, "'env.%.60s' is no length",
                    tw_ctf_text(metadata, key).data));
}

static bool resolve(struct tw_ctf_trees *trees, const struct nest *nest)
{
    struct tw_ctf_field *field = nest->field;
    const struct tw_ctf_location *location = field->type->location;

    if (!location)
        return field->kind != TW_CTF_VARIANT ||
               tw_fail(trees->err, TW_ERR_UNREADABLE, "the variant '%.60s' has no tag",
                       field->name.data);
    struct search search = { trees, field, location->path + location->count };

    if (location->kind == TW_CTF_IN_ENVIRONMENT)
        return take_length_from_environment(trees, field, location->path[0]);
    if (location->kind == TW_CTF_RELATIVE)
        seek_relative(&search, nest->outer, location);
    else if (location->origin <= field->scope && trees->roots[location->origin])
        follow(&search, trees->roots[location->origin], location->path);
    tw_name last = location->count ? search.path_end[-1] : TW_NO_NAME;

    return spend(trees, search.steps) &&
           (field->target || tw_fail(trees->err, TW_ERR_UNREADABLE,
                                     "'%.60s' depends on '%.60s', which is no integer before it",
                                     field->name.data, tw_ctf_text(trees->metadata, last).data));
}

/* Choices. */

typedef TW_ARRAY(struct tw_ctf_range) range_list;

/* In TSDL, a label of the selector picks the option that has its name. */
static bool list_by_labels(const struct tw_ctf_field *field, range_list *list)
{
    const struct tw_ctf_ranges labels = field->target->type->mappings;
    const struct tw_ctf_member *options = field->type->members;
    struct tw_map by_name = { 0 };
    bool ok = true;

    for (uint32_t i = 0; ok && i < field->count; i++)
        ok = tw_map_put(&by_name, options[i].shown, 0, i + 1);
    for (uint32_t i = 0; ok && i < field->count; i++)
        ok = tw_map_put(&by_name, options[i].name, 0, i + 1);
    for (size_t i = 0; ok && i < labels.count; i++) {
        struct tw_ctf_range range = labels.items[i];

        range.meaning = tw_map_get(&by_name, range.meaning, 0) - 1;
        ok = range.meaning == TW_CTF_NO_MEANING || tw_array_push(list, range);
    }
    tw_map_free(&by_name);
    return ok;
}

static bool list_by_ranges(const struct tw_ctf_field *field, range_list *list)
{
    bool ok = true;

    if (field->kind == TW_CTF_OPTIONAL && !field->type->members->selected_by.count)
        return tw_array_push(list, (struct tw_ctf_range){ 1, UINT64_MAX, 0 });
    for (uint32_t i = 0; i < field->count; i++) {
        struct tw_ctf_ranges ranges = field->type->members[i].selected_by;

        for (size_t k = 0; ok && k < ranges.count; k++)
            ok = tw_array_push(
                list, (struct tw_ctf_range){ ranges.items[k].low, ranges.items[k].high, i });
    }
    return ok;
}

static bool build_choices(struct tw_ctf_trees *trees, struct tw_ctf_field *field)
{
    TW_ASSERT(field->target);
    range_list list = { 0 };
    bool ok =
        spend(trees, field->target->type->mappings.count) &&
        ((trees->metadata->is_tsdl ? list_by_labels : list_by_ranges)(field, &list) ||
         tw_fail_memory(trees->err)) &&
        (list.count || tw_fail(trees->err, TW_ERR_UNREADABLE,
                               "nothing selects an option of '%.60s'", field->name.data)) &&
        tw_ctf_range_table_build(&field->choices, (struct tw_ctf_ranges){ list.items, list.count },
                                 field->target->is_signed, &trees->metadata->arena, trees->err);

    free(list.items);
    return ok;
}

/* Roles. */

static const unsigned roles_in_scope[TW_CTF_SCOPES] = {
    [TW_CTF_PACKET_HEADER] =
        TW_CTF_ROLE(MAGIC) | TW_CTF_ROLE(UUID) | TW_CTF_ROLE(STREAM_CLASS) | TW_CTF_ROLE(STREAM),
    [TW_CTF_PACKET_CONTEXT] = TW_CTF_ROLE(CLOCK) | TW_CTF_ROLE(END_CLOCK) |
                              TW_CTF_ROLE(TOTAL_BITS) | TW_CTF_ROLE(CONTENT_BITS) |
                              TW_CTF_ROLE(DISCARDED) | TW_CTF_ROLE(SEQUENCE) | TW_CTF_ROLE(CPU),
    [TW_CTF_EVENT_HEADER] = TW_CTF_ROLE(CLOCK) | TW_CTF_ROLE(EVENT_CLASS),
};

/* TSDL knows its special fields by their names. Only those of an event's header may be nested. */
static unsigned roles_by_name(const struct nest *nest, bool is_tsdl)
{
    static const struct {
        const char *name;
        enum tw_ctf_scope scope;
        enum tw_ctf_role role;
    } names[] = {
        { "magic", TW_CTF_PACKET_HEADER, TW_CTF_ROLE_MAGIC },
        { "uuid", TW_CTF_PACKET_HEADER, TW_CTF_ROLE_UUID },
        { "stream_id", TW_CTF_PACKET_HEADER, TW_CTF_ROLE_STREAM_CLASS },
        { "stream_instance_id", TW_CTF_PACKET_HEADER, TW_CTF_ROLE_STREAM },
        { "timestamp_begin", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_CLOCK },
        { "timestamp_end", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_END_CLOCK },
        { "packet_size", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_TOTAL_BITS },
        { "content_size", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_CONTENT_BITS },
        { "events_discarded", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_DISCARDED },
        { "packet_seq_num", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_SEQUENCE },
        { "cpu_id", TW_CTF_PACKET_CONTEXT, TW_CTF_ROLE_CPU },
        { "timestamp", TW_CTF_EVENT_HEADER, TW_CTF_ROLE_CLOCK },
        { "id", TW_CTF_EVENT_HEADER, TW_CTF_ROLE_EVENT_CLASS },
    };
    const struct tw_ctf_field *field = nest->field;

    if (!nest->outer || nest->outer->field->kind != TW_CTF_STRUCTURE ||
        (nest->outer->outer && field->scope != TW_CTF_EVENT_HEADER))
        return 0;
    for (size_t i = 0; i < TW_ARRAY_LEN(names); i++) {
        if (names[i].scope == field->scope && tw_str_equal(field->name, tw_str_of(names[i].name)))
            return is_tsdl || names[i].role == TW_CTF_ROLE_CPU ? 1U << names[i].role : 0;
    }
    return 0;
}

bool tw_ctf_trees_find_clock(struct tw_ctf_trees *trees, tw_name name)
{
    const struct tw_ctf_metadata *metadata = trees->metadata;

    trees->clock = NULL;
    for (size_t i = 0; i < metadata->clocks.count && !trees->clock; i++) {
        if (metadata->clocks.items[i].name == name)
            trees->clock = &metadata->clocks.items[i];
    }
    return spend(trees, metadata->clocks.count);
}

/* In TSDL, any field may be mapped to a clock. A time that is not has the trace's first clock, or
 * else counts nanoseconds. A field of another clock than the stream's is a plain number. */
static bool map_to_clock(struct tw_ctf_trees *trees, struct tw_ctf_field *field)
{
    static const struct tw_ctf_clock nanoseconds = { .frequency = 1000000000 };
    const struct tw_ctf_metadata *metadata = trees->metadata;
    tw_name name = field->type->clock;

    if (field->scope == TW_CTF_PACKET_HEADER ||
        !(name || field->roles & (TW_CTF_ROLE(CLOCK) | TW_CTF_ROLE(END_CLOCK))))
        return true;
    if (!trees->clock && !tw_ctf_trees_find_clock(trees, name))
        return false;
    if (!trees->clock)
        trees->clock = metadata->clocks.count && !name ? metadata->clocks.items : &nanoseconds;
    if (!(field->roles & TW_CTF_ROLE(END_CLOCK)) && trees->clock->name == name)
        field->roles |= TW_CTF_ROLE(CLOCK);
    return true;
}

static bool assign_roles(struct tw_ctf_trees *trees, const struct nest *nest)
{
    struct tw_ctf_field *field = nest->field;
    const struct tw_ctf_type *type = field->type;
    bool is_uuid = field->kind == TW_CTF_ARRAY && field->length == TW_CTF_UUID_BYTES &&
                   !field->target && type->members->type->kind == TW_CTF_INTEGER &&
                   type->members->type->length == 8 && type->members->type->alignment == 8;
    unsigned possible = is_uuid ? TW_CTF_ROLE(UUID) : is_integer(field) ? ~TW_CTF_ROLE(UUID) : 0;

    field->roles = (type->roles | roles_by_name(nest, trees->metadata->is_tsdl)) &
                   roles_in_scope[field->scope] & possible;
    return !trees->metadata->is_tsdl || !is_integer(field) || map_to_clock(trees, field);
}

/* Growing. */

static enum tw_field_type shown_as(const struct tw_ctf_type *type)
{
    bool is_narrow = type->kind == TW_CTF_INTEGER && type->length < 64;

    if (type->is_hex)
        return TW_FIELD_HEX;
    return type->is_signed || type->is_boolean || is_narrow ? TW_FIELD_INTEGER : TW_FIELD_UNSIGNED;
}

static bool grow(struct tw_ctf_trees *trees, enum tw_ctf_scope scope, const struct nest *nest)
{
    struct tw_ctf_metadata *metadata = trees->metadata;
    const struct tw_ctf_type *type = nest->member->type;
    struct tw_ctf_field *field = nest->field;

    *field = (struct tw_ctf_field){
        .kind = type->kind,
        .shown_as = shown_as(type),
        .align_mask = type->alignment - 1,
        .is_big_endian = type->order ? type->order == TW_CTF_BIG_ENDIAN : metadata->is_big_endian,
        .is_signed = type->is_signed,
        .is_plain = type->kind == TW_CTF_INTEGER && type->length <= 64 && !type->is_reversed &&
                    !type->is_boolean,
        .length = type->length,
        .name = tw_ctf_text(metadata, nest->member->shown),
        .children =
            tw_ctf_arena_alloc(&metadata->arena, type->member_count, sizeof *field, trees->err),
        .type = type,
        .names = &metadata->names,
        .scope = scope,
    };
    if (!field->children || !spend(trees, STEPS_PER_FIELD) || !resolve(trees, nest) ||
        !assign_roles(trees, nest))
        return false;
    field->is_open = true;
    while (field->count < type->member_count) {
        size_t i = field->count++;

        if (!grow(trees, scope, &(struct nest){ &field->children[i], &type->members[i], nest }))
            return false;
    }
    field->is_open = false;
    return (field->kind != TW_CTF_VARIANT && field->kind != TW_CTF_OPTIONAL) ||
           build_choices(trees, field);
}

bool tw_ctf_tree_grow(struct tw_ctf_trees *trees, enum tw_ctf_scope scope,
                      const struct tw_ctf_type *type)
{
    trees->roots[scope] = NULL;
    if (!type)
        return true;
    trees->roots[scope] =
        tw_ctf_arena_alloc(&trees->metadata->arena, 1, sizeof(struct tw_ctf_field), trees->err);
    return trees->roots[scope] &&
           grow(trees, scope,
                &(struct nest){ trees->roots[scope], &(struct tw_ctf_member){ .type = type } });
}

/* Finishing. */

static bool give_slot(struct tw_ctf_field *field, struct tw_ctf_slot_counts *slots,
                      struct tw_error *err)
{
    struct tw_ctf_field *leader = leader_of(field);

    if (!leader->slot)
        leader->slot = leader->is_carried ? ++slots->carried : TW_CTF_MAX_CARRIED + ++slots->local;
    field->slot = leader->slot;
    if (slots->carried > TW_CTF_MAX_CARRIED)
        return tw_fail(err, TW_ERR_UNREADABLE,
                       "over %d lengths and selectors are in an earlier header or packet context",
                       TW_CTF_MAX_CARRIED);
    return field->slot < TW_CTF_SLOTS ||
           tw_fail(err, TW_ERR_UNREADABLE, "an event has over %d lengths and selectors",
                   TW_CTF_SLOTS - TW_CTF_MAX_CARRIED - 1);
}

static void measure_structure(struct tw_ctf_field *field)
{
    field->is_hidden = field->count;
    for (const struct tw_ctf_field *child = field->children; child < field->children + field->count;
         child++) {
        field->is_fixed &= child->is_fixed;
        field->is_hidden &= child->is_hidden;
        field->bits =
            TW_MIN(tw_ctf_align(field->bits, child->align_mask) + child->bits, TW_CTF_HUGE);
        field->cost = TW_MIN(field->cost + child->cost, TW_CTF_HUGE);
    }
}

static void measure_array(struct tw_ctf_field *field)
{
    const struct tw_ctf_field *element = field->children;

    field->is_fixed &= element->is_fixed;
    field->is_hidden = element->is_hidden;
    field->bits = TW_MIN(tw_ctf_array_bits(element, field->length), TW_CTF_HUGE);
    if (field->is_fixed)
        field->cost += tw_ctf_times(field->length, element->cost);
}

static void measure(struct tw_ctf_field *field)
{
    field->is_fixed = !field->slot && !field->roles && !field->source;
    field->cost = field->name.size + field->type->longest_label + PUNCTUATION_BYTES;
    switch (field->kind) {
    case TW_CTF_INTEGER:
    case TW_CTF_REAL:
        field->bits = field->length;
        field->cost += field->length / 3;
        field->is_hidden = field->roles & TW_CTF_ROLE(CLOCK) && !field->slot;
        break;
    case TW_CTF_TEXT:
        field->bits = tw_ctf_times(field->length, 8);
        break;
    case TW_CTF_STRUCTURE:
        measure_structure(field);
        break;
    case TW_CTF_ARRAY:
        measure_array(field);
        break;
    default:
        field->is_fixed = false;
    }
}

bool tw_ctf_tree_finish(struct tw_ctf_field *root, struct tw_ctf_slot_counts *slots,
                        struct tw_error *err)
{
    if (!root)
        return true;
    if (root->is_target && !give_slot(root, slots, err))
        return false;
    if (root->target)
        root->source = leader_of(root->target)->slot;
    for (size_t i = 0; i < root->count; i++) {
        if (!tw_ctf_tree_finish(&root->children[i], slots, err))
            return false;
    }
    measure(root);
    return true;
}
