#include "readers/ctf/decoder/program.h"

struct compiler {
    struct tw_ctf_arena *arena;
    struct tw_error *err;
    const struct tw_ctf_output *next_output;
    TW_ARRAY(struct tw_ctf_step) steps;
    size_t open_block; /* The step of the block that fields may still join, from 1; or 0. */
};

static bool emit_field(struct compiler *compiler, const struct tw_ctf_field *field);

static bool push(struct compiler *compiler, struct tw_ctf_step step)
{
    return tw_array_push(&compiler->steps, step) || tw_fail_memory(compiler->err);
}

/* Emits a step at the cursor. An empty block before it was only an alignment, which it takes over.
 */
static bool emit(struct compiler *compiler, struct tw_ctf_step step)
{
    size_t last = compiler->steps.count;

    if (last && compiler->open_block == last && !compiler->steps.items[last - 1].bits)
        step.align_mask |= compiler->steps.items[--compiler->steps.count].align_mask;
    compiler->open_block = 0;
    return push(compiler, step);
}

/* A field has a known offset in a block that is aligned at least as strictly as itself. */
static bool emit_skip(struct compiler *compiler, const struct tw_ctf_field *field, uint64_t bits)
{
    struct tw_ctf_step *block =
        compiler->open_block ? &compiler->steps.items[compiler->open_block - 1] : NULL;

    if (block && field->align_mask <= block->align_mask) {
        block->bits = TW_MIN(tw_ctf_align(block->bits, field->align_mask) + bits, TW_CTF_HUGE);
        return true;
    }
    bool ok = emit(compiler, (struct tw_ctf_step){ TW_CTF_BLOCK, field->align_mask, .bits = bits });

    compiler->open_block = compiler->steps.count;
    return ok;
}

static bool emit_load(struct compiler *compiler, enum tw_ctf_operation operation,
                      const struct tw_ctf_field *field, size_t output)
{
    if (!emit_skip(compiler, field, field->bits))
        return false;
    uint64_t offset = compiler->steps.items[compiler->open_block - 1].bits - field->bits;

    return push(compiler, (struct tw_ctf_step){ operation, 0, field, offset, .output = output });
}

static bool emit_simple(struct compiler *compiler, enum tw_ctf_operation operation,
                        const struct tw_ctf_field *field)
{
    return emit(compiler, (struct tw_ctf_step){ operation, field->align_mask, field });
}

/* Moves the steps to the arena if `ok`, and frees them. */
static bool finish(struct compiler *compiler, bool ok, struct tw_ctf_program *program)
{
    size_t count = compiler->steps.count;
    struct tw_ctf_step *steps =
        ok ? tw_ctf_arena_alloc(compiler->arena, count, sizeof *steps, compiler->err) : NULL;

    if (steps && count)
        memcpy(steps, compiler->steps.items, count * sizeof *steps);
    program->steps = steps;
    program->count = count;
    free(compiler->steps.items);
    return steps;
}

static bool emit_branches(struct compiler *compiler, enum tw_ctf_operation operation,
                          const struct tw_ctf_field *field)
{
    struct tw_ctf_program *branches =
        tw_ctf_arena_alloc(compiler->arena, field->count, sizeof *branches, compiler->err);

    for (size_t i = 0; branches && i < field->count; i++) {
        struct compiler inner = { compiler->arena, compiler->err };

        branches[i].cost = field->children[i].cost;
        if (!finish(&inner, emit_field(&inner, &field->children[i]), &branches[i]))
            return false;
    }
    return branches && emit(compiler, (struct tw_ctf_step){ operation, field->align_mask, field,
                                                            .branches = branches });
}

static bool emit_field(struct compiler *compiler, const struct tw_ctf_field *field)
{
    if (field->is_fixed)
        return emit_skip(compiler, field, field->bits);
    switch (field->kind) {
    case TW_CTF_STRING:
    case TW_CTF_TEXT:
        return emit_simple(compiler, TW_CTF_SKIP_TEXT, field);
    case TW_CTF_ARRAY:
        if (field->roles && !emit_simple(compiler, TW_CTF_MARK_UUID, field))
            return false;
        return field->children->is_fixed ? emit_simple(compiler, TW_CTF_SKIP_ARRAY, field)
                                         : emit_branches(compiler, TW_CTF_REPEAT, field);
    case TW_CTF_OPTIONAL:
    case TW_CTF_VARIANT:
        return emit_branches(compiler, TW_CTF_CHOOSE, field);
    case TW_CTF_STRUCTURE: {
        bool ok = emit_skip(compiler, field, 0);

        for (size_t i = 0; ok && i < field->count; i++)
            ok = emit_field(compiler, &field->children[i]);
        return ok;
    }
    default:
        return field->is_plain ? emit_load(compiler, TW_CTF_LOAD_KEPT, field, 0)
                               : emit_simple(compiler, TW_CTF_READ_KEPT, field);
    }
}

static bool has_label(const struct tw_ctf_output *output)
{
    return !output->is_numeric && output->field->type->labels.count;
}

enum tw_field_type tw_ctf_output_type(const struct tw_ctf_output *output)
{
    const struct tw_ctf_field *field = output->field;

    switch (field->kind) {
    case TW_CTF_INTEGER:
    case TW_CTF_VARINT:
        return has_label(output) || field->length > 64 ? TW_FIELD_JSON : field->shown_as;
    case TW_CTF_REAL:
        return TW_FIELD_REAL;
    case TW_CTF_STRING:
    case TW_CTF_TEXT:
        return TW_FIELD_TEXT;
    default:
        return TW_FIELD_JSON;
    }
}

static bool emit_output(struct compiler *compiler, const struct tw_ctf_output *output)
{
    const struct tw_ctf_field *field = output->field;
    struct tw_ctf_step step = { TW_CTF_GIVE_OTHER, field->align_mask, field,
                                .output = output->place };
    bool is_number = tw_ctf_output_type(output) == field->shown_as;
    bool is_utf8 =
        tw_ctf_output_type(output) == TW_FIELD_TEXT && field->type->encoding == TW_CTF_UTF8;

    if (is_number && field->is_plain)
        return emit_load(compiler, TW_CTF_LOAD_NUMBER, field, output->place) &&
               (field->is_fixed ||
                push(compiler, (struct tw_ctf_step){ TW_CTF_LOAD_KEPT, 0, field,
                                                     tw_array_last(&compiler->steps)->bits }));
    if (is_utf8 && field->is_fixed)
        return emit_load(compiler, TW_CTF_LOAD_TEXT, field, output->place);
    if (is_number || is_utf8)
        step.operation = is_number ? TW_CTF_GIVE_NUMBER : TW_CTF_GIVE_TEXT;
    return emit(compiler, step);
}

static bool emit_scope(struct compiler *compiler, const struct tw_ctf_field *root)
{
    bool ok = emit_skip(compiler, root, 0);

    for (const struct tw_ctf_field *member = root->children;
         ok && member < root->children + root->count; member++)
        ok = member == compiler->next_output->field ? emit_output(compiler, compiler->next_output++)
                                                    : emit_field(compiler, member);
    return ok;
}

bool tw_ctf_compile(struct tw_ctf_program *program, struct tw_ctf_field *const *roots,
                    size_t root_count, const struct tw_ctf_output *outputs,
                    struct tw_ctf_arena *arena, struct tw_error *err)
{
    struct compiler compiler = { arena, err, outputs };
    bool ok = true;

    program->cost = 0;
    for (size_t i = 0; ok && i < root_count; i++) {
        if (roots[i]) {
            program->cost += roots[i]->cost;
            ok = emit_scope(&compiler, roots[i]);
        }
    }
    return finish(&compiler, ok, program);
}
