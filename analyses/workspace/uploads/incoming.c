/* An upload on its way. It is put together in a folder of its own, which is renamed at the end. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/workspace/folders.h"
#include "analyses/workspace/intake.h"
#include "analyses/workspace/uploads/state.h"
#include "base/os/confinement.h"
#include "base/os/walk.h"
#include "readers/common/archive/reader.h"

struct tw_upload {
    struct tw_uploads *uploads;
    char wanted_name[TW_MAX_UPLOAD_NAME_BYTES + 1], name[TW_MAX_UPLOAD_NAME_BYTES + 1];
    struct tw_upload_terms terms;
    struct tw_path folder, body_path; /* Empty until the first write. */
    int body;
    struct sha256_ctx hash;
    uint64_t sent_bytes;
    uint64_t reserved_bytes; /* Of the quota. */
    struct tw_job cleaning;
};

/* Makes its share of the quota at least `bytes`. */
static bool reserve(struct tw_upload *upload, uint64_t bytes, struct tw_error *err)
{
    struct tw_uploads *uploads = upload->uploads;
    uint64_t quota = (uint64_t)uploads->limits.quota_mib << 20;
    uint64_t used = uploads->used_bytes;

    if (bytes <= upload->reserved_bytes)
        return true;
    uint64_t more = bytes - upload->reserved_bytes;

    do {
        if (used > quota || more > quota - used)
            return tw_fail(err, TW_ERR_LIMIT,
                           "The upload does not fit in the quota of %lld MiB; delete others, or "
                           "see --upload-quota",
                           (long long)uploads->limits.quota_mib);
    } while (!atomic_compare_exchange_weak(&uploads->used_bytes, &used, used + more));
    upload->reserved_bytes = bytes;
    return true;
}

struct tw_upload *tw_upload_begin(struct tw_uploads *uploads, const char *name,
                                  uint64_t announced_bytes, struct tw_error *err)
{
    struct tw_upload *upload =
        tw_upload_name_check(name, err) ? tw_alloc(1, sizeof *upload, err) : NULL;

    if (!upload)
        return NULL;
    upload->uploads = uploads;
    upload->body = -1;
    snprintf(upload->wanted_name, sizeof upload->wanted_name, "%s", name);
    memcpy(upload->name, upload->wanted_name, sizeof upload->name);
    sha256_init(&upload->hash);
    if (uploads->in_progress++ >= uploads->limits.at_once)
        tw_error_set(err, TW_ERR_BUSY, "Too many uploads are in progress; try again shortly");
    else if (reserve(upload, announced_bytes, err))
        return upload;
    tw_upload_destroy(upload);
    return NULL;
}

static bool create_folder(struct tw_upload *upload, struct tw_error *err)
{
    struct tw_path folder;

    if (!tw_path_format(&folder, err, "%s/XXXXXX", upload->uploads->unfinished.text))
        return false;
    if (!mkdtemp(folder.text))
        return tw_fail_to_store(err);
    upload->folder = folder;
    return true;
}

static bool create_body(struct tw_upload *upload, struct tw_error *err)
{
    if (!create_folder(upload, err) ||
        !tw_path_format(&upload->body_path, err, "%s/body", upload->folder.text))
        return false;
    upload->body = open(upload->body_path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return upload->body >= 0 || tw_fail_to_store(err);
}

bool tw_upload_write(struct tw_upload *upload, struct tw_str bytes, struct tw_error *err)
{
    upload->sent_bytes += bytes.size;
    sha256_update(&upload->hash, bytes.size, (const uint8_t *)bytes.data);
    return reserve(upload, upload->sent_bytes, err) &&
           (upload->body >= 0 || create_body(upload, err)) &&
           (tw_write_all(upload->body, bytes) || tw_fail_to_store(err));
}

static bool reserve_unpacked(void *context, uint64_t bytes, struct tw_error *err)
{
    struct tw_upload *upload = context;

    return reserve(upload, upload->sent_bytes + bytes, err);
}

static bool takes_several(const struct tw_upload_terms *terms)
{
    return terms->is_for_experiment || terms->takes_several;
}

/* Turns the body into `files`, and finds the trace there. */
static bool arrange(struct tw_upload *upload, struct tw_receipt *receipt, struct tw_error *err)
{
    const char *body = upload->body_path.text;
    const struct tw_source archive = { body, .cancel = &upload->uploads->cancel };
    struct tw_path files;
    const struct tw_unpacking unpacking = { &archive, files.text,
                                            .takes_several = takes_several(&upload->terms),
                                            .reserve = reserve_unpacked, .context = upload };
    struct tw_contents contents;

    /* It is moved first, so that a refusal has the upload's name. */
    if (!tw_path_format(&files, err, "%s/files", upload->folder.text) ||
        !tw_make_folders(files.text, err) ||
        !tw_path_format(&receipt->trace, err, "%s/%s", files.text, upload->wanted_name) ||
        !(rename(body, receipt->trace.text) == 0 || tw_fail_to_store(err)))
        return false;
    const struct tw_reader_class *format = tw_reader_find(receipt->trace.text, err);

    receipt->bytes = (int64_t)upload->sent_bytes;
    if (format != &tw_archive_reader)
        return format;
    if (!(rename(receipt->trace.text, body) == 0 || tw_fail_to_store(err)) ||
        !tw_archive_unpack(&unpacking, &contents, err))
        return false;
    receipt->trace = contents.trace;
    receipt->bytes = (int64_t)contents.bytes;
    return unlink(body) == 0 || tw_fail_to_store(err);
}

static bool sync_entry(void *uploads, const char *path, const struct stat *status,
                       struct tw_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) || tw_fail_to_store(err);

    (void)status;
    tw_close(fd);
    return ok && tw_go_on(&((struct tw_uploads *)uploads)->cancel, err);
}

static bool sync_tree(struct tw_upload *upload, struct tw_error *err)
{
    /* The folder of all uploads may itself be new. */
    return tw_walk(upload->folder.text, sync_entry, upload->uploads, err) &&
           tw_sync_parent(upload->uploads->folder.text, err);
}

/* "run.tar.gz" becomes "run-2.tar.gz", less as many characters before the number as must go. */
static void number_name(struct tw_upload *upload, unsigned number)
{
    const char *name = upload->wanted_name;
    const char *ending = strchrnul(name, '.');
    char infix[16];
    size_t room = TW_MAX_UPLOAD_NAME_BYTES - (size_t)snprintf(infix, sizeof infix, "-%u", number);

    if (strlen(ending) > room / 2)
        ending = "";
    size_t kept = TW_MIN(strlen(name), room) - strlen(ending);

    while (((uint8_t)name[kept] & 0xc0) == 0x80)
        kept--;
    stpcpy(stpcpy(mempcpy(upload->name, name, kept), infix), ending);
}

/* Needs the lock. Settles the name and the place, which is free unless the same bytes are there. */
static bool find_place(struct tw_upload *upload, const struct tw_sha256 *sent,
                       struct tw_path *place, bool *is_there, struct tw_error *err)
{
    memcpy(upload->name, upload->wanted_name, sizeof upload->name);
    for (unsigned number = 2;; number++) {
        struct tw_receipt kept;

        if (!tw_path_format(place, err, "%s/%s", upload->uploads->folder.text, upload->name))
            return false;
        *is_there = access(place->text, F_OK) == 0;
        if (!*is_there)
            return true;
        bool has_receipt = tw_receipt_read(place->text, &kept, err);

        if (has_receipt && strcmp(kept.sha256.hex, sent->hex) == 0)
            return true;
        if (!upload->terms.renames)
            return has_receipt &&
                   tw_fail(err, TW_ERR_CONFLICT,
                           "The upload '%s' exists with other contents; delete it first, or ask "
                           "for ?if_taken=rename",
                           upload->name);
        number_name(upload, number);
    }
}

static bool add_traces(struct tw_upload *upload, const char *place, tw_trace_rows *traces,
                       struct tw_error *err)
{
    struct tw_receipt kept;
    const struct tw_new_trace wanted = { kept.trace.text, upload->name, upload->terms.owner,
                                         upload->terms.is_for_experiment };

    if (!tw_receipt_read(place, &kept, err))
        return false;
    if (!takes_several(&upload->terms) && tw_is_folder_of_traces(kept.trace.text, false))
        return tw_fail(err, TW_ERR_INVALID,
                       "The upload '%s' holds several traces; send it with ?open=true",
                       upload->name);
    return tw_workspace_add_path(upload->uploads->workspace, &wanted, traces, NULL, err);
}

static bool publish(struct tw_upload *upload, const char *place, const struct tw_receipt *receipt,
                    tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_error second;

    if (rename(upload->folder.text, place) != 0)
        return tw_fail_to_store(err);
    size_t count_before = traces->count;
    bool ok = tw_sync_parent(place, err) && add_traces(upload, place, traces, err);

    if (ok ||
        (traces->count > count_before &&
         !tw_upload_remove_traces(upload->uploads->workspace, place, &second)) ||
        rename(place, upload->folder.text) != 0) {
        upload->folder.text[0] = '\0';
        upload->reserved_bytes -= (uint64_t)receipt->bytes;
    }
    return ok;
}

/* Adds the traces of the upload with these bytes. If there is none, and this one `is_ready`, it
 * becomes that. */
static bool settle(struct tw_upload *upload, const struct tw_receipt *receipt, bool is_ready,
                   bool *is_there, tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_path place;

    pthread_mutex_lock(&upload->uploads->lock);
    bool ok = find_place(upload, &receipt->sha256, &place, is_there, err) &&
              (*is_there ? add_traces(upload, place.text, traces, err)
                         : !is_ready || publish(upload, place.text, receipt, traces, err));

    pthread_mutex_unlock(&upload->uploads->lock);
    return ok;
}

/* The sender knows nothing of the folder where the upload was put together. */
static void hide_folder(const struct tw_upload *upload, struct tw_error *err)
{
    char *found = upload->folder.text[0] ? strstr(err->message, upload->folder.text) : NULL;

    if (!found)
        return;
    struct tw_str rest = tw_str_of(found + strlen(upload->folder.text));

    tw_str_take(&rest, TW_STR("/files/"));
    memmove(found, rest.data, rest.size + 1);
}

static bool keep(struct tw_upload *upload, const struct tw_receipt *receipt, tw_trace_rows *traces,
                 struct tw_error *err)
{
    return tw_receipt_write(upload->folder.text, receipt, err) && sync_tree(upload, err) &&
           settle(upload, receipt, true, &(bool){ false }, traces, err);
}

bool tw_upload_finish(struct tw_upload *upload, const struct tw_upload_terms *terms,
                      tw_trace_rows *traces, struct tw_error *err)
{
    struct tw_receipt receipt = { tw_sha256_finish(&upload->hash) };
    bool is_there;

    upload->terms = *terms;
    if (!upload->sent_bytes)
        return tw_fail(err, TW_ERR_INVALID, "The upload is empty");
    if (settle(upload, &receipt, false, &is_there, traces, err) &&
        (is_there || (arrange(upload, &receipt, err) && keep(upload, &receipt, traces, err))))
        return true;
    hide_folder(upload, err);
    return false;
}

const char *tw_upload_name(const struct tw_upload *upload)
{
    return upload->name;
}

static bool hash_file(struct tw_upload *upload, const char *path, struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    uint8_t piece[1 << 16];
    ssize_t size = -1;

    while (fd >= 0 && (size = read(fd, piece, sizeof piece)) > 0)
        sha256_update(&upload->hash, (size_t)size, piece);
    if (fd >= 0 && size < 0)
        tw_error_set_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path);
    tw_close(fd);
    return size == 0;
}

/* Appends nothing for an archive of one trace, which is read where it lies. That is known only once
 * it is unpacked, so the quota is not asked until then. */
static bool take_archive(struct tw_upload *upload, const char *path, tw_trace_rows *traces,
                         struct tw_error *err)
{
    const struct tw_source archive = { path, .cancel = &upload->uploads->cancel };
    struct tw_path files;
    const struct tw_unpacking unpacking = { &archive, files.text, .survives_damage = true,
                                            .takes_several = true };
    struct tw_contents contents;

    if (!create_folder(upload, err) ||
        !tw_path_format(&files, err, "%s/files", upload->folder.text) ||
        !tw_make_folders(files.text, err) || !tw_archive_unpack(&unpacking, &contents, err))
        return false;
    if (!tw_is_folder_of_traces(contents.trace.text, false))
        return true;
    if (contents.damage.kind)
        return tw_fail(err, TW_ERR_UNREADABLE, "cannot unpack '%.300s': %s", path,
                       contents.damage.meaning);
    return reserve(upload, contents.bytes, err) && hash_file(upload, path, err) &&
           keep(upload,
                &(struct tw_receipt){ tw_sha256_finish(&upload->hash), (int64_t)contents.bytes,
                                      contents.trace },
                traces, err);
}

bool tw_uploads_add_path(struct tw_uploads *uploads, const char *path, const char *owner,
                         tw_trace_rows *traces, struct tw_error *warning, struct tw_error *err)
{
    const struct tw_new_trace wanted = { path, NULL, owner, .defers_sync = true };
    size_t count_before = traces->count;
    struct tw_error no_trace;
    struct tw_path resolved;

    if (!tw_confined_resolve(&resolved, path, err))
        return false;
    if (tw_reader_find(resolved.text, &no_trace) == &tw_archive_reader) {
        const char *name = tw_path_base(resolved.text).data;
        struct tw_upload *upload = tw_upload_begin(
            uploads, tw_upload_name_check(name, &no_trace) ? name : "archive", 0, err);

        if (!upload)
            return false;
        upload->terms =
            (struct tw_upload_terms){ owner, .renames = true, .is_for_experiment = true };
        bool ok = take_archive(upload, resolved.text, traces, err);

        if (!ok)
            hide_folder(upload, err);
        tw_upload_destroy(upload);
        if (!ok || traces->count > count_before)
            return ok;
    }
    return tw_workspace_add_path(uploads->workspace, &wanted, traces, warning, err);
}

void tw_upload_destroy(struct tw_upload *upload)
{
    if (!upload)
        return;
    tw_close(upload->body);
    if (upload->folder.text[0])
        tw_remove_tree(upload->folder.text);
    upload->uploads->used_bytes -= upload->reserved_bytes;
    upload->uploads->in_progress--;
    free(upload);
}

static void clean(void *upload)
{
    tw_upload_destroy(upload);
}

void tw_upload_abandon(struct tw_upload *upload)
{
    if (!upload)
        return;
    upload->cleaning = (struct tw_job){ .run = clean, .context = upload };
    tw_pool_submit(upload->uploads->cleaner, &upload->cleaning);
}
