#include "readers/common/subprocess/subprocess.h"

#include <stdio.h>

#include "base/event/batch_codec.h"

enum { SILENCE_CPU_MS = 10000, SILENCE_MS = 600000, INDEXED_BYTES_PER_MS = 256 << 10 };

struct tw_subprocess *tw_subprocess_create(const struct tw_source *source, struct tw_error *err)
{
    struct tw_subprocess *subprocess = tw_alloc(1, sizeof *subprocess, err);

    if (subprocess)
        subprocess->source = source;
    return subprocess;
}

bool tw_subprocess_start(struct tw_subprocess *subprocess, struct tw_child_options options,
                         uint64_t source_bytes, const struct tw_buffer *request,
                         struct tw_error *err)
{
    /* The libraries list all packets or pages before they give the first event. */
    unsigned listing_ms = (unsigned)TW_MIN(source_bytes / INDEXED_BYTES_PER_MS, INT32_MAX / 16);

    options.cancel = subprocess->source->cancel;
    options.limits = (struct tw_child_limits){
        .memory_bytes = TW_MIB(1024 + source_bytes / 32 / TW_MIB(1)),
        .message_bytes = TW_MIB(256),
        .silence_cpu_ms = SILENCE_CPU_MS + listing_ms,
        .silence_ms = SILENCE_MS + 8 * listing_ms,
    };
    if (request && !tw_buffer_check(request, err))
        return false;
    subprocess->child = tw_child_start(&options, err);
    return subprocess->child &&
           (!request || tw_child_send(subprocess->child, tw_buffer_str(request), err));
}

void tw_subprocess_close(void *reader)
{
    struct tw_subprocess *subprocess = reader;

    if (!subprocess)
        return;
    tw_child_destroy(subprocess->child);
    tw_notes_free(&subprocess->notes);
    free(subprocess);
}

/* Leaves only the block in `message`. */
static bool take_message(struct tw_subprocess *subprocess, struct tw_buffer *message,
                         struct tw_error *err)
{
    struct tw_subprocess_trailer trailer = { .block_bytes = UINT64_MAX };

    if (message->size >= sizeof trailer) {
        message->size -= sizeof trailer;
        memcpy(&trailer, message->data + message->size, sizeof trailer);
    }
    struct tw_decoder in = tw_buffer_decoder(message);

    message->size = tw_decode_bytes(&in, trailer.block_bytes).size;
    tw_notes_decode(&subprocess->notes, &in);
    subprocess->records = trailer.records;
    subprocess->last_ns = trailer.last_ns;
    tw_source_report(subprocess->source, trailer.done, trailer.total);
    return !in.failed || tw_fail(err, TW_ERR_IO, "its reader sent a malformed message");
}

/* If no event was read, fails with the first damage as the reason. */
static bool check_not_all_lost(const struct tw_subprocess *subprocess, struct tw_error *err)
{
    for (size_t i = 0; !subprocess->records && i < subprocess->notes.warnings.count; i++) {
        const struct tw_warning *warning = &subprocess->notes.warnings.items[i];
        enum tw_warning_kind kind = tw_warning_kind_of(warning->kind);

        if (kind == TW_WARN_DAMAGED_DATA || kind == TW_WARN_CUT_SHORT)
            return tw_fail(err, TW_ERR_UNREADABLE, "%s", warning->meaning);
    }
    return true;
}

/* Keeps the events so far if the child crashed or hung on the trace, as it would again. Any other
 * failure may pass, so it must not be stored as damage. */
static bool survive_failure(struct tw_subprocess *subprocess, struct tw_error *err)
{
    enum tw_child_end end = tw_child_end_of(subprocess->child);

    if (end == TW_CHILD_STOPPED || end == TW_CHILD_FAILED)
        return false;
    if (!subprocess->records)
        return tw_fail(err, TW_ERR_UNREADABLE, "%s; the trace is probably damaged", err->message);
    tw_notes_warn_with(&subprocess->notes, TW_WARN_READER_STOPPED, 1, TW_TIME(subprocess->last_ns),
                       "%s", err->message);
    *err = (struct tw_error){ 0 };
    return true;
}

static bool read_next(struct tw_subprocess *subprocess, struct tw_chunk *chunk,
                      struct tw_batch *batch, struct tw_error *err)
{
    enum tw_step step = tw_child_receive(subprocess->child, &chunk->bytes, err);

    if (step == TW_STEP_ITEM)
        return take_message(subprocess, &chunk->bytes, err);
    if (!(step == TW_STEP_END ? check_not_all_lost(subprocess, err)
                              : survive_failure(subprocess, err)))
        return false;
    /* Decoding a block overwrites its batch's notes, so all notes are held back for a last batch
     * that has no events. */
    tw_buffer_clear(&chunk->bytes);
    tw_notes_merge(&batch->notes, &subprocess->notes, 0);
    subprocess->ended = true;
    return tw_notes_check(&subprocess->notes, err);
}

enum tw_step tw_subprocess_read(void *reader, struct tw_chunk *chunk, struct tw_batch *batch,
                                struct tw_error *err)
{
    struct tw_subprocess *subprocess = reader;

    if (subprocess->ended)
        return TW_STEP_END;
    if (read_next(subprocess, chunk, batch, err))
        return TW_STEP_ITEM;
    tw_error_set(err, err->code, "cannot read '%.200s': %s", subprocess->source->path,
                 err->message);
    return TW_STEP_FAILED;
}

bool tw_subprocess_parse(const void *reader, const struct tw_chunk *chunk, struct tw_batch *batch,
                         struct tw_error *err)
{
    (void)reader;
    if (!chunk->bytes.size)
        return true;
    struct tw_codec *codec = tw_codec_create(err);
    bool ok = codec && tw_codec_decode(codec, tw_buffer_str(&chunk->bytes), batch, err);

    tw_codec_destroy(codec);
    return ok;
}
