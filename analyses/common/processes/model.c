#include "analyses/common/processes/model.h"

#include <inttypes.h>

void tw_processes_free(struct tw_processes *model)
{
    free(model->threads.items);
    free(model->processes.items);
    tw_names_free(&model->names);
}

void tw_processes_label(const struct tw_processes *model, tw_name name, struct tw_id id,
                        struct tw_buffer *out)
{
    bool has_id = id.text || id.number != TW_NO_ID;

    tw_buffer_add_str(out, name || has_id ? tw_names_text(&model->names, name) : TW_STR("UNKNOWN"));
    if (name && has_id)
        tw_buffer_add_str(out, TW_STR(" ("));
    if (id.text)
        tw_buffer_add_str(out, tw_names_text(&model->names, id.text));
    else if (has_id)
        tw_buffer_printf(out, "%" PRId64, id.number);
    if (name && has_id)
        tw_buffer_add_byte(out, ')');
}

static void encode_id(struct tw_id id, struct tw_buffer *out)
{
    tw_buffer_add_signed(out, id.number);
    tw_buffer_add_varint(out, id.text);
}

void tw_processes_encode(const struct tw_processes *model, struct tw_buffer *out)
{
    tw_names_encode(&model->names, out);
    tw_buffer_add_varint(out, model->processes.count);
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct tw_process *process = &model->processes.items[i];

        encode_id(process->pid, out);
        tw_buffer_add_signed(out, process->sort_index);
        tw_buffer_add_varint(out, process->name);
        tw_buffer_add_varint(out, process->assumed);
    }
    tw_buffer_add_varint(out, model->threads.count);
    for (size_t i = 0; i < model->threads.count; i++) {
        const struct tw_thread *thread = &model->threads.items[i];

        encode_id(thread->tid, out);
        tw_buffer_add_signed(out, thread->life.start_ns);
        tw_buffer_add_signed(out, thread->life.end_ns);
        tw_buffer_add_signed(out, thread->sort_index);
        tw_buffer_add_varint(out, thread->name);
        tw_buffer_add_varint(out, thread->process);
        tw_buffer_add_varint(out, thread->parent);
        tw_buffer_add_signed(out, thread->idle_cpu);
        tw_buffer_add_varint(out, thread->inner_tid);
        tw_buffer_add_varint(out, thread->pid_ns);
        tw_buffer_add_signed(out, thread->first_cpu);
    }
}

static struct tw_id decode_id(struct tw_decoder *in, size_t name_limit)
{
    int64_t number = tw_decode_signed(in);

    return (struct tw_id){ number, tw_decode_below(in, name_limit) };
}

bool tw_processes_decode(struct tw_processes *model, struct tw_decoder *in)
{
    tw_names_decode(&model->names, in);
    size_t name_limit = tw_names_limit(&model->names);
    uint32_t process_count = tw_decode_count(in);

    if (model->names.bytes.failed || !tw_array_extend(&model->processes, process_count))
        return false;
    for (size_t i = 0; i < process_count; i++) {
        struct tw_process *process = &model->processes.items[i];

        process->pid = decode_id(in, name_limit);
        process->sort_index = tw_decode_signed(in);
        process->name = tw_decode_below(in, name_limit);
        process->assumed = tw_decode_varint(in);
    }
    uint32_t thread_count = tw_decode_count(in);

    if (!tw_array_extend(&model->threads, thread_count))
        return false;
    for (size_t i = 0; i < thread_count; i++) {
        struct tw_thread *thread = &model->threads.items[i];

        thread->tid = decode_id(in, name_limit);
        thread->life.start_ns = tw_decode_signed(in);
        thread->life.end_ns = tw_decode_signed(in);
        thread->sort_index = tw_decode_signed(in);
        thread->name = tw_decode_below(in, name_limit);
        thread->process = tw_decode_below(in, process_count);
        thread->parent = tw_decode_below(in, thread_count);
        thread->idle_cpu = (int16_t)tw_decode_signed(in);
        thread->inner_tid = (uint32_t)tw_decode_varint(in);
        thread->pid_ns = (uint32_t)tw_decode_varint(in);
        thread->first_cpu = (int16_t)tw_decode_signed(in);
    }
    return true;
}
