#include "readers/ctf/session.h"

#include "base/map.h"
#include "readers/ctf/finder.h"

#define ALL_WINDOWS_BYTES TW_MIB(16)
#define MAX_STREAM_BYTES (UINT64_C(1) << 52)

enum { MIN_WINDOW_BYTES = 256, FIRST_WINDOW_BYTES = 4096, MAX_WINDOW_BYTES = 128 << 10 };

/* A folder with metadata. Those of one identity are chunks or snapshots of one trace. */
struct folder {
    char *path; /* Ends with a slash. */
    size_t trace;
    uint32_t identity; /* Its own if the metadata gives none. */
};

/* A file's place among the streams. */
struct member {
    struct tw_ctf_chain *chain;
    size_t stream, order;
};

struct opening {
    struct tw_ctf_session *session;
    struct tw_ctf_reading *reading;
    size_t root_length; /* With its slash. */
    TW_ARRAY(struct folder) folders;
    TW_ARRAY(struct tw_buffer) texts; /* Of each trace's metadata. */
    struct tw_names identities;
    struct tw_map last_traces;   /* From an identity. */
    struct tw_map stream_groups; /* From an identity and a stream class, to a number from 1. */
    struct tw_map streams;       /* From that number and a stream's id. */
    TW_ARRAY(struct member) members;
    size_t stream_count;
    struct tw_ctf_window window;
};

/* Metadata. */

/* LTTng only appends to a trace's metadata, so the longest serves all its chunks, however many
 * there are. Leaves in `*trace` the one that is not kept, if any. */
static bool keep_trace(struct opening *opening, struct folder *folder, struct tw_ctf_trace **trace,
                       const struct tw_buffer *text)
{
    struct tw_ctf_session *session = opening->session;
    uint32_t last = tw_map_get(&opening->last_traces, folder->identity, 0);
    struct tw_str known = last ? tw_buffer_str(&opening->texts.items[last - 1]) : TW_STR("");

    folder->trace = last - 1;
    if (last && tw_str_starts(known, tw_buffer_str(text)))
        return true;
    if (!last || !tw_str_starts(tw_buffer_str(text), known)) {
        folder->trace = session->traces.count;
        if (!tw_array_extend(&opening->texts, folder->trace + 1) ||
            !tw_array_extend(&session->traces, folder->trace + 1) ||
            !tw_map_put(&opening->last_traces, folder->identity, 0, (uint32_t)folder->trace + 1))
            return false;
    }
    struct tw_ctf_trace *old_trace = session->traces.items[folder->trace];

    session->traces.items[folder->trace] = *trace;
    *trace = old_trace;
    tw_buffer_clear(&opening->texts.items[folder->trace]);
    tw_buffer_add_str(&opening->texts.items[folder->trace], tw_buffer_str(text));
    return !opening->texts.items[folder->trace].failed;
}

static uint32_t identity_of(struct opening *opening, const struct tw_ctf_metadata *metadata)
{
    if (!metadata->identity)
        return tw_names_printf(&opening->identities, "folder %zu", opening->folders.count);
    return tw_names_printf(&opening->identities, "trace %s",
                           tw_ctf_text(metadata, metadata->identity).data);
}

static bool add_folder(struct opening *opening, const char *metadata_path, struct tw_error *err)
{
    struct tw_buffer text = { 0 };
    struct tw_ctf_trace *trace;
    bool ok = tw_ctf_trace_load(&trace, metadata_path, metadata_path + opening->root_length, &text,
                                &opening->session->budget, opening->reading->notes, err);

    if (ok && trace) {
        struct folder folder = { strndup(metadata_path, strlen(metadata_path) - strlen("metadata")),
                                 .identity = identity_of(opening, trace->schema.metadata) };

        ok = tw_names_check(&opening->identities, err) &&
             tw_ctf_arena_charge(&trace->schema.metadata->arena, text.size, err) &&
             ((folder.path && keep_trace(opening, &folder, &trace, &text) &&
               tw_array_push(&opening->folders, folder)) ||
              tw_fail_memory(err));
        if (!ok)
            free(folder.path);
    }
    tw_ctf_trace_destroy(trace);
    tw_buffer_free(&text);
    return ok;
}

static bool find_folders(struct opening *opening, struct tw_error *err)
{
    const struct tw_source *source = opening->reading->source;
    struct tw_ctf_finder finder;
    bool ok = true;

    if (!tw_ctf_finder_open(&finder, source->path, opening->reading->notes, err))
        return false;
    opening->root_length = finder.levels[0].path_length;
    while (ok && tw_ctf_finder_next(&finder))
        ok = tw_go_on(source->cancel, err) && add_folder(opening, finder.path.text, err);
    tw_ctf_finder_close(&finder);
    if (ok && finder.lacks_memory)
        return tw_fail_memory(err);
    return ok && (finder.entries <= TW_CTF_MAX_ENTRIES ||
                  tw_fail(err, TW_ERR_LIMIT, "it holds more than %d files", TW_CTF_MAX_ENTRIES));
}

/* Files. */

/* The key's number in `map`, which is `fresh` if it had none. 0 if memory ran out. */
static uint32_t number_for(struct tw_map *map, uint64_t a, uint64_t b, uint32_t fresh)
{
    uint32_t number = tw_map_get(map, a, b);

    return number ? number : tw_map_put(map, a, b, fresh) ? fresh : 0;
}

/* Files are parts of one stream if their packets say so, and have times to be ordered by. */
static bool join_stream(struct opening *opening, const struct folder *folder,
                        struct tw_ctf_chain *chain)
{
    const unsigned needed = TW_CTF_ROLE(STREAM) | TW_CTF_ROLE(CLOCK);
    const struct tw_ctf_packet *packet = &chain->packet;
    uint32_t stream = (uint32_t)opening->stream_count + 1;

    if ((packet->roles & needed) == needed && packet->class->clock) {
        uint32_t group =
            number_for(&opening->stream_groups, folder->identity, packet->class->id, stream);

        stream = group ? number_for(&opening->streams, group, packet->stream_id, stream) : 0;
    }
    opening->stream_count = TW_MAX(opening->stream_count, stream);
    return stream && tw_array_push(&opening->members,
                                   (struct member){ chain, stream - 1, opening->members.count });
}

static void destroy_chain(struct tw_ctf_reading *reading, struct tw_ctf_chain *chain)
{
    tw_ctf_file_close(reading, &chain->file);
    free(chain->file.path);
    free(chain);
}

static bool add_file(struct opening *opening, const struct folder *folder, const char *name,
                     struct tw_error *err)
{
    struct tw_ctf_session *session = opening->session;
    struct tw_ctf_reading *reading = opening->reading;
    struct tw_path path;
    struct stat status;

    if (!tw_path_format(&path, err, "%s%s", folder->path, name))
        return false;
    if (stat(path.text, &status) !=
        0) /* Opening it tells why, and nothing of what lies outside the roots. */
        status = (struct stat){ .st_mode = S_IFREG, .st_size = 1 };
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return true;
    if ((uint64_t)status.st_size > MAX_STREAM_BYTES - session->stream_bytes)
        return tw_fail(err, TW_ERR_LIMIT, "its streams are larger than 4 PiB");
    struct tw_ctf_chain *chain = tw_alloc(1, sizeof *chain, err);

    if (!chain)
        return false;
    *chain =
        (struct tw_ctf_chain){ { strdup(path.text), .size = (uint64_t)status.st_size, .fd = -1 },
                               &session->traces.items[folder->trace]->schema };
    if (!chain->file.path || !tw_array_push(&session->chains, chain)) {
        destroy_chain(reading, chain);
        return tw_fail_memory(err);
    }
    chain->file.name = chain->file.path + opening->root_length;
    session->stream_bytes += chain->file.size;
    reading->allowance += TW_CTF_MAX_COST_PER_BYTE * chain->file.size;
    enum tw_step step = tw_ctf_chain_next(chain, 0, &opening->window, reading, err);

    opening->window.file = NULL;
    if (step == TW_STEP_END)
        destroy_chain(reading, session->chains.items[--session->chains.count]);
    return step == TW_STEP_END ||
           (step == TW_STEP_ITEM && (join_stream(opening, folder, chain) || tw_fail_memory(err)));
}

static bool add_files(struct opening *opening, const struct folder *folder, struct tw_error *err)
{
    struct dirent **entries;
    int count = tw_ctf_list_folder(folder->path, &entries);
    bool ok = true;

    if (count < 0)
        return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", folder->path);
    for (int i = 0; i < count; i++) {
        if (ok && strcmp(entries[i]->d_name, "metadata") != 0)
            ok = add_file(opening, folder, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Streams. */

static int by_stream_and_time(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int64_t a_ns = tw_ctf_chain_time_ns(a->chain);
    int64_t b_ns = tw_ctf_chain_time_ns(b->chain);

    if (a->stream != b->stream)
        return TW_COMPARE(a->stream, b->stream);
    return a_ns != b_ns ? TW_COMPARE(a_ns, b_ns) : TW_COMPARE(a->order, b->order);
}

static bool gather_streams(struct opening *opening, struct tw_error *err)
{
    struct tw_ctf_session *session = opening->session;

    TW_ASSERT(opening->members.count == session->chains.count);
    session->turns = tw_alloc(session->chains.count, sizeof *session->turns, err);
    if (!session->turns || !tw_array_extend(&session->streams, opening->stream_count))
        return tw_fail_memory(err);
    tw_array_sort(&opening->members, by_stream_and_time);
    for (size_t i = 0; i < opening->members.count; i++) {
        struct member member = opening->members.items[i];
        struct tw_ctf_stream *stream = &session->streams.items[member.stream];

        if (!stream->chains)
            *stream = (struct tw_ctf_stream){ &session->chains.items[i], { &session->turns[i] } };
        session->chains.items[i] = member.chain;
        session->turns[i] =
            (struct tw_ctf_turn){ tw_ctf_chain_time_ns(member.chain), stream->order.count++ };
    }
    return true;
}

static void describe_trace(struct tw_ctf_session *session, struct tw_ctf_trace *trace,
                           struct tw_notes *notes)
{
    if (trace->is_described)
        return;
    trace->is_described = true;
    tw_ctf_trace_describe(trace, notes);
    if (session->host && *trace->host && strcmp(trace->host, session->host) != 0)
        tw_notes_warn_with(notes, TW_WARN_SEVERAL_HOSTS, 1, TW_BYTE(0), "'%s' and '%s'",
                           trace->host, session->host);
    if (*trace->host && (!session->host || (trace->is_kernel && !session->has_kernel)))
        session->host = trace->host;
    session->has_kernel |= trace->is_kernel;
    session->has_user_space |= !trace->is_kernel;
}

static void describe(struct tw_ctf_session *session, struct tw_notes *notes)
{
    const char *shared_uuid = NULL;

    for (size_t i = 0; i < session->chains.count; i++) {
        const struct tw_ctf_chain *chain = session->chains.items[i];
        const struct tw_ctf_clock *clock = chain->packet.class->clock;

        describe_trace(session, tw_ctf_trace_of(chain), notes);
        shared_uuid =
            clock && (!shared_uuid || !strcmp(shared_uuid, clock->uuid)) ? clock->uuid : "";
        if (!clock)
            tw_notes_warn_with(notes, TW_WARN_NO_TIMESTAMPS, 1, TW_BYTE(0), "in '%s'",
                               chain->file.name);
    }
    if (shared_uuid && *shared_uuid)
        tw_notes_set(notes, TW_STR(TW_PROPERTY_CLOCK), tw_str_of(shared_uuid));
    for (size_t i = 0; session->host && i < session->traces.count; i++) {
        struct tw_ctf_trace *trace = session->traces.items[i];

        trace->is_other_host = *trace->host && strcmp(trace->host, session->host) != 0;
    }
}

static void end_opening(struct opening *opening)
{
    for (size_t i = 0; i < opening->folders.count; i++)
        free(opening->folders.items[i].path);
    for (size_t i = 0; i < opening->texts.count; i++)
        tw_buffer_free(&opening->texts.items[i]);
    free(opening->folders.items);
    free(opening->texts.items);
    free(opening->members.items);
    tw_names_free(&opening->identities);
    tw_map_free(&opening->last_traces);
    tw_map_free(&opening->stream_groups);
    tw_map_free(&opening->streams);
    tw_buffer_free(&opening->window.bytes);
}

bool tw_ctf_session_open(struct tw_ctf_session *session, struct tw_ctf_reading *reading,
                         struct tw_error *err)
{
    struct opening opening = { session, reading };

    session->budget = TW_CTF_FIRST_BUDGET;
    reading->window_bytes = FIRST_WINDOW_BYTES;
    reading->allowance = TW_CTF_MAX_RECORD_COST;
    bool ok = find_folders(&opening, err);

    for (size_t i = 0; ok && i < opening.folders.count; i++)
        ok = add_files(&opening, &opening.folders.items[i], err);
    ok = ok && gather_streams(&opening, err);
    end_opening(&opening);
    if (!ok)
        return false;
    size_t share = ALL_WINDOWS_BYTES / TW_MAX(session->streams.count, 1);

    reading->window_bytes = TW_MAX(TW_MIN(share, MAX_WINDOW_BYTES), MIN_WINDOW_BYTES);
    describe(session, reading->notes);
    return true;
}

void tw_ctf_session_close(struct tw_ctf_session *session, struct tw_ctf_reading *reading)
{
    for (size_t i = 0; i < session->streams.count; i++)
        tw_buffer_free(&session->streams.items[i].window.bytes);
    for (size_t i = 0; i < session->chains.count; i++)
        destroy_chain(reading, session->chains.items[i]);
    for (size_t i = 0; i < session->traces.count; i++)
        tw_ctf_trace_destroy(session->traces.items[i]);
    free(session->streams.items);
    free(session->turns);
    free(session->chains.items);
    free(session->traces.items);
}
