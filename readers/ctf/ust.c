#include "readers/ctf/ust.h"

enum { MAX_BUILD_ID_BYTES = 64 };

static const struct {
    const char *name;
    enum tw_event_kind kind;
} meanings[] = {
    { "lttng_ust_cyg_profile:func_entry", TW_EVENT_CALL_BEGIN },
    { "lttng_ust_cyg_profile:func_exit", TW_EVENT_CALL_END },
    { "lttng_ust_cyg_profile_fast:func_entry", TW_EVENT_CALL_BEGIN },
    { "lttng_ust_cyg_profile_fast:func_exit", TW_EVENT_CALL_END },
    { "lttng_ust_statedump:procname", TW_EVENT_PROCESS_INFO },
    { "lttng_ust_statedump:bin_info", TW_EVENT_MAPPING },
    { "lttng_ust_statedump:soinfo", TW_EVENT_MAPPING },
    { "lttng_ust_statedump:build_id", TW_EVENT_MAPPING },
    { "lttng_ust_lib:load", TW_EVENT_MAPPING },
    { "lttng_ust_lib:unload", TW_EVENT_MAPPING },
    { "lttng_ust_lib:build_id", TW_EVENT_MAPPING },
    { "lttng_ust_dl:dlopen", TW_EVENT_MAPPING },
    { "lttng_ust_dl:dlmopen", TW_EVENT_MAPPING },
    { "lttng_ust_dl:build_id", TW_EVENT_MAPPING },
};

static const struct {
    const char *name;
    enum tw_ust_key key;
    bool is_text;
} keys[] = {
    { "addr", TW_UST_ADDRESS },
    { "baddr", TW_UST_BASE },
    { "memsz", TW_UST_SIZE },
    { "is_pic", TW_UST_IS_PIC },
    { "path", TW_UST_PATH, true },
    { "sopath", TW_UST_PATH, true },
    { "build_id", TW_UST_BUILD_ID, true },
    { "procname", TW_UST_PROCESS_NAME, true },
};

static bool holds_text(const struct tw_field *field)
{
    return field->type == TW_FIELD_TEXT || field->type == TW_FIELD_JSON;
}

void tw_ust_compile(struct tw_ust_plan *plan, struct tw_str name, const struct tw_field *fields,
                    size_t count)
{
    for (size_t i = 0; i < TW_ARRAY_LEN(meanings); i++) {
        if (tw_str_equal(name, tw_str_of(meanings[i].name)))
            plan->kind = meanings[i].kind;
    }
    /* Not lttng_ust_dl:dlclose, which only drops one of the library's references. */
    plan->is_unload = tw_str_equal(name, TW_STR("lttng_ust_lib:unload"));
    for (size_t i = 0; plan->kind && i < count; i++) {
        for (size_t k = 0; k < TW_ARRAY_LEN(keys); k++) {
            if (tw_str_equal(fields[i].name, tw_str_of(keys[k].name)) &&
                holds_text(&fields[i]) == keys[k].is_text)
                plan->positions[keys[k].key] = i + 1;
        }
    }
}

static inline int64_t integer_or(const struct tw_ust_plan *plan, const struct tw_field *fields,
                                 enum tw_ust_key key, int64_t otherwise)
{
    return plan->positions[key] ? fields[plan->positions[key] - 1].integer : otherwise;
}

static struct tw_str text_of(const struct tw_ust_plan *plan, const struct tw_field *fields,
                             enum tw_ust_key key)
{
    size_t position = plan->positions[key];

    return position && holds_text(&fields[position - 1]) ? fields[position - 1].text : TW_STR("");
}

/* From "[14,255,...]" to hexadecimal. */
static tw_name intern_build_id(struct tw_batch *batch, struct tw_str list)
{
    static const char digits[] = "0123456789abcdef";
    char hex[2 * MAX_BUILD_ID_BYTES];
    size_t length = 0;
    int64_t byte;

    while (length < sizeof hex && (tw_str_take_char(&list, '[') || tw_str_take_char(&list, ',')) &&
           tw_str_take_int(&list, &byte)) {
        hex[length++] = digits[(uint8_t)byte >> 4];
        hex[length++] = digits[byte & 15];
    }
    return tw_batch_intern(batch, (struct tw_str){ hex, length });
}

static void read_mapping(const struct tw_ust_plan *plan, struct tw_batch *batch,
                         struct tw_event *event, const struct tw_field *fields)
{
    /* Only the dump can list a program that is not position-independent. */
    event->variant =
        integer_or(plan, fields, TW_UST_IS_PIC, 1) ? TW_MAPPING_RELOCATED : TW_MAPPING_FIXED;
    if (plan->is_unload)
        event->variant = TW_MAPPING_UNLOADED;
    event->mapping.path = tw_batch_intern(batch, text_of(plan, fields, TW_UST_PATH));
    event->mapping.build_id = intern_build_id(batch, text_of(plan, fields, TW_UST_BUILD_ID));
    event->mapping.base = integer_or(plan, fields, TW_UST_BASE, 0);
    event->mapping.size = integer_or(plan, fields, TW_UST_SIZE, 0);
}

void tw_ust_apply(const struct tw_ust_plan *plan, struct tw_batch *batch, struct tw_event *event,
                  const struct tw_field *fields)
{
    switch (plan->kind) {
    case TW_EVENT_CALL_BEGIN:
    case TW_EVENT_CALL_END:
        if (event->tid == TW_NO_ID) {
            tw_notes_warn(&batch->notes, TW_WARN_CALLS_WITHOUT_THREAD, 1, TW_TIME(event->ts_ns));
            return;
        }
        /* The fast variant's exit has no address. */
        event->variant = plan->positions[TW_UST_ADDRESS] ? TW_CALL_BY_ADDRESS : 0;
        event->call.address = integer_or(plan, fields, TW_UST_ADDRESS, 0);
        break;
    case TW_EVENT_PROCESS_INFO:
        if (event->pid == TW_NO_ID)
            return;
        event->info.name = tw_batch_intern(batch, text_of(plan, fields, TW_UST_PROCESS_NAME));
        break;
    case TW_EVENT_MAPPING:
        read_mapping(plan, batch, event, fields);
        break;
    default:
        return;
    }
    event->kind = plan->kind;
}
