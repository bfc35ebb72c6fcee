#include "readers/perf_data/child/unwind.h"

#if TW_HAVE_UNWIND

#include <dwarf.h>

#include "readers/common/subprocess/sender.h"
#include "readers/perf_data/child/binaries.h"

enum { REGISTERS = 32, MAX_OPERANDS = 16 };

/* Registers go by their numbers in DWARF, but `pc` and `from_perf` by perf's. */
struct architecture {
    const char *name; /* As `uname -m` prints it. */
    bool is_32_bit;
    uint64_t usual_mask; /* Of the registers that perf records. A cut file has no other sign. */
    unsigned pc, sp;
    unsigned fp;           /* It points at the caller's, which the return address follows. */
    uint64_t address_mask; /* Leaves out a pointer's signature. */
    unsigned count;
    const uint8_t *from_perf; /* NULL if they are the same. */
};

static const uint8_t x86_64[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
static const uint8_t x86[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };

static const struct architecture architectures[] = {
    { "x86_64", false, 0xff0fff, 8, 7, 6, UINT64_MAX, sizeof x86_64, x86_64 },
    { "x86_64", true, 0xff0fff, 8, 4, 5, UINT32_MAX, sizeof x86, x86 },
    { "i686", true, 0xffff, 8, 4, 5, UINT32_MAX, sizeof x86, x86 },
    { "aarch64", false, 0x1ffffffff, 32, 31, 29, UINT64_MAX >> 16, 32 },
};

struct walk {
    const struct tw_pd_machine *machine;
    const struct tw_pd_sample *sample;
    const struct architecture *architecture;
    uint64_t stack_start, pc, registers[REGISTERS];
    bool is_return; /* `pc` follows a call, which may have been the function's last instruction. */
    bool is_past_end; /* A rule has asked for more of the stack than was copied. */
    uint32_t object;  /* That `pc` is in. */
    bool lacks_file;
    uint64_t *addresses;
    size_t count;
};

static const struct architecture *architecture_of(const struct tw_pd_header *header,
                                                  const struct tw_pd_sample *sample)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(architectures); i++) {
        const struct architecture *known = &architectures[i];

        if (known->is_32_bit == sample->is_32_bit &&
            (header->architecture[0] ? strcmp(header->architecture, known->name) == 0
                                     : sample->attr->user_regs == known->usual_mask))
            return known;
    }
    return NULL;
}

/* 0 if it was not recorded. */
static uint64_t recorded_register(const struct tw_pd_sample *sample, unsigned number)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(sample->user_regs, sample->big_endian);
    uint64_t bit = UINT64_C(1) << number;

    tw_pd_bytes(&in, tw_pd_size_of(sample->attr->user_regs, bit - 1));
    return sample->attr->user_regs & bit ? tw_pd_u64(&in) : 0;
}

static size_t word_bytes(const struct walk *walk)
{
    return walk->architecture->is_32_bit ? 4 : 8;
}

static bool load(struct walk *walk, uint64_t address, uint64_t *value)
{
    struct tw_pd_cursor in = tw_pd_cursor_of(walk->sample->user_stack, walk->sample->big_endian);

    tw_pd_bytes(&in, address - walk->stack_start);
    *value = tw_pd_number(&in, word_bytes(walk));
    walk->is_past_end |= in.in.failed && address >= walk->stack_start;
    return !in.in.failed;
}

/* For an operation that takes nothing from the stack. */
static bool operand_of(const struct walk *walk, const Dwarf_Op *op, uint64_t cfa, uint64_t *value)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = (uint64_t)op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        *value = walk->registers[op->atom - DW_OP_breg0] + op->number;
    else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < REGISTERS)
        *value = walk->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
    else if (op->atom == DW_OP_call_frame_cfa)
        *value = cfa;
    else
        return false;
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    if (atom == DW_OP_plus)
        *left += right;
    else if (atom == DW_OP_minus)
        *left -= right;
    else if (atom == DW_OP_mul)
        *left *= right;
    else if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_shl)
        *left <<= right % 64;
    else if (atom == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

/* The part of DWARF's expressions that compilers, linkers and signal frames use. */
static bool evaluate(struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t cfa,
                     uint64_t *result)
{
    uint64_t stack[MAX_OPERANDS] = { 0 };
    size_t depth = 0;
    bool ok = true;

    for (const Dwarf_Op *op = ops; ok && op < ops + count; op++) {
        if (depth < MAX_OPERANDS && operand_of(walk, op, cfa, &stack[depth]))
            depth++;
        else if (depth && op->atom == DW_OP_plus_uconst)
            stack[depth - 1] += op->number;
        else if (depth && op->atom == DW_OP_deref)
            ok = load(walk, stack[depth - 1], &stack[depth - 1]);
        else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else
            ok = op->atom == DW_OP_stack_value;
    }
    *result = depth ? stack[depth - 1] : 0;
    return ok && depth;
}

/* Leaves `*value` as it is if the register was not saved. False if it is undefined or lost. */
static bool recover(struct walk *walk, Dwarf_Frame *rules, int number, uint64_t cfa,
                    uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops;
    size_t count;
    uint64_t found;

    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return false;
    if (!count)
        return !ops;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;

    if (!evaluate(walk, ops, count, cfa, &found) || (!is_value && !load(walk, found, &found)))
        return false;
    *value = found;
    return true;
}

static bool step_by_rules(struct walk *walk, Dwarf_Frame *rules)
{
    uint64_t caller[REGISTERS];
    bool is_signal;
    int link = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    uint64_t cfa;

    memcpy(caller, walk->registers, sizeof caller);
    if (link < 0 || link >= REGISTERS || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(walk, ops, count, 0, &cfa) || !recover(walk, rules, link, cfa, &caller[link]))
        return false;
    /* In an epilogue, a register that is restored already still has its rule, below the stack. */
    for (int number = 0; number < (int)walk->architecture->count; number++) {
        if (number != link)
            recover(walk, rules, number, cfa, &caller[number]);
    }
    bool has_moved = caller[link] != walk->pc || cfa != walk->registers[walk->architecture->sp];

    caller[walk->architecture->sp] = cfa;
    memcpy(walk->registers, caller, sizeof caller);
    walk->pc = caller[link];
    walk->is_return = !is_signal;
    return has_moved;
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t *fp = &walk->registers[walk->architecture->fp];
    uint64_t *sp = &walk->registers[walk->architecture->sp];
    uint64_t frame = *fp;

    if (frame < *sp || !load(walk, frame + word_bytes(walk), &walk->pc) || !load(walk, frame, fp))
        return false;
    *sp = frame + 2 * word_bytes(walk);
    walk->is_return = true;
    return true;
}

/* Only code that has no rules is trusted to keep a frame pointer. In a file that is missing, it
 * would pass over callers unnoticed. */
static bool step(struct walk *walk, const struct tw_pd_region *region, uint64_t address)
{
    walk->object = region->object;
    if (walk->machine->objects.items[region->object].kind == TW_MAPPING_JIT)
        return step_by_frame_pointer(walk);
    walk->lacks_file = !tw_pd_binary_exists(walk->machine, region->object);
    if (walk->lacks_file)
        return false;
    Dwarf_Frame *rules = tw_pd_binary_rules(region->object, address - region->origin);
    bool ok = rules ? step_by_rules(walk, rules) : step_by_frame_pointer(walk);

    free(rules);
    return ok;
}

static bool walk_stack(void *context, struct tw_error *err)
{
    struct walk *walk = context;
    const struct tw_pd_space *space = tw_pd_machine_space(walk->machine, walk->sample->pid);

    (void)err;
    while (walk->count < TW_PD_MAX_UNWOUND_FRAMES) {
        uint64_t address = (walk->pc & walk->architecture->address_mask) - walk->is_return;
        const struct tw_pd_region *region = tw_pd_space_find(space, address);

        if (region || !walk->count)
            walk->addresses[walk->count++] = address;
        walk->is_past_end = false;
        if (!region || !step(walk, region, address))
            break;
    }
    return true;
}

static size_t unwind(const struct tw_pd_machine *machine, const struct tw_pd_sample *sample,
                     uint64_t addresses[static TW_PD_MAX_UNWOUND_FRAMES], struct tw_notes *notes)
{
    const struct architecture *architecture = architecture_of(machine->header, sample);
    struct walk walk = { machine, sample, architecture };
    struct tw_place place = TW_TIME((int64_t)sample->time);
    struct tw_error crash;

    if (!architecture) {
        tw_notes_warn_with(notes, TW_WARN_NOT_UNWOUND, 1, place,
                           "only x86 and AArch64 are unwound; open the output of `perf script`");
        return 0;
    }
    for (unsigned i = 0; i < architecture->count; i++)
        walk.registers[i] =
            recorded_register(sample, architecture->from_perf ? architecture->from_perf[i] : i);
    walk.addresses = addresses;
    walk.pc = recorded_register(sample, architecture->pc);
    walk.stack_start = walk.registers[architecture->sp];
    if (!tw_survive_crash(walk_stack, &walk, &crash)) {
        tw_pd_binary_give_up(walk.object);
        walk.lacks_file = true;
    }
    if (walk.lacks_file)
        tw_notes_warn_with(
            notes, TW_WARN_NOT_UNWOUND, 1, place,
            "the build of '%.150s' that ran was not found when the trace was indexed",
            tw_pd_object_path(machine, &machine->objects.items[walk.object]).data);
    else if (walk.is_past_end || walk.count == TW_PD_MAX_UNWOUND_FRAMES)
        tw_notes_warn_with(
            notes, TW_WARN_NOT_UNWOUND, 1, place,
            "too little of the stack was copied; raise SIZE in --call-graph dwarf,SIZE");
    return walk.count;
}

bool tw_pd_unwind_begin(struct tw_pd_stack *stack, const struct tw_buffer *request,
                        struct tw_error *err)
{
    stack->unwind = unwind;
    return tw_pd_binaries_begin(request, err);
}

#else

bool tw_pd_unwind_begin(struct tw_pd_stack *stack, const struct tw_buffer *request,
                        struct tw_error *err)
{
    (void)stack;
    (void)request;
    (void)err;
    return true;
}

#endif
