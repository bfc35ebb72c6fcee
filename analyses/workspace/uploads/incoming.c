/* An upload on its way. It is put together in a folder of its own, which is renamed at the end. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analyses/workspace/uploads/state.h"
#include "base/os/walk.h"
#include "readers/common/archive/reader.h"

struct tw_upload {
    struct tw_uploads *uploads;
    char name[TW_MAX_UPLOAD_NAME_BYTES + 1];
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
    snprintf(upload->name, sizeof upload->name, "%s", name);
    sha256_init(&upload->hash);
    if (uploads->in_progress++ >= uploads->limits.at_once)
        tw_error_set(err, TW_ERR_BUSY, "Too many uploads are in progress; try again shortly");
    else if (reserve(upload, announced_bytes, err))
        return upload;
    tw_upload_destroy(upload);
    return NULL;
}

static bool create_body(struct tw_upload *upload, struct tw_error *err)
{
    struct tw_path folder;

    if (!tw_path_format(&folder, err, "%s/XXXXXX", upload->uploads->unfinished.text))
        return false;
    if (!mkdtemp(folder.text))
        return tw_fail_to_store(err);
    upload->folder = folder;
    if (!tw_path_format(&upload->body_path, err, "%s/body", folder.text))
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

/* Turns the body into `files`, and finds the trace there. */
static bool arrange(struct tw_upload *upload, struct tw_receipt *receipt, struct tw_error *err)
{
    const char *body = upload->body_path.text;
    const struct tw_source archive = { body, .cancel = &upload->uploads->cancel };
    struct tw_path files;
    const struct tw_unpacking unpacking = { &archive, files.text, .reserve = reserve_unpacked,
                                            .context = upload };
    struct tw_contents contents;

    /* It is moved first, so that a refusal has the upload's name. */
    if (!tw_path_format(&files, err, "%s/files", upload->folder.text) ||
        !tw_make_folders(files.text, err) ||
        !tw_path_format(&receipt->trace, err, "%s/%s", files.text, upload->name) ||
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

/* Adds the upload at `place` as a trace, if it has these bytes. */
static bool add_trace(struct tw_upload *upload, const char *place, const struct tw_sha256 *sent,
                      struct tw_trace_row *trace, struct tw_error *err)
{
    struct tw_receipt kept;

    if (!tw_receipt_read(place, &kept, err))
        return false;
    if (strcmp(kept.sha256.hex, sent->hex) != 0)
        return tw_fail(err, TW_ERR_CONFLICT,
                       "The upload '%s' exists with other contents; delete it first", upload->name);
    return tw_workspace_add_trace(upload->uploads->workspace, kept.trace.text, upload->name, trace,
                                  err);
}

static bool publish(struct tw_upload *upload, const char *place, const struct tw_receipt *receipt,
                    struct tw_trace_row *trace, struct tw_error *err)
{
    if (rename(upload->folder.text, place) != 0)
        return errno == ENOTEMPTY || errno == EEXIST
                   ? add_trace(upload, place, &receipt->sha256, trace, err) /* It lost a race. */
                   : tw_fail_to_store(err);
    bool ok = tw_sync_parent(place, err) && add_trace(upload, place, &receipt->sha256, trace, err);

    if (ok || rename(place, upload->folder.text) != 0) {
        upload->folder.text[0] = '\0';
        upload->reserved_bytes -= (uint64_t)receipt->bytes;
    }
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

bool tw_upload_finish(struct tw_upload *upload, struct tw_trace_row *trace, struct tw_error *err)
{
    struct tw_uploads *uploads = upload->uploads;
    struct tw_receipt receipt = { tw_sha256_finish(&upload->hash) };
    struct tw_path place;

    if (!upload->sent_bytes)
        return tw_fail(err, TW_ERR_INVALID, "The upload is empty");
    if (!tw_path_format(&place, err, "%s/%s", uploads->folder.text, upload->name))
        return false;
    pthread_mutex_lock(&uploads->lock);
    bool is_known = access(place.text, F_OK) == 0;
    bool ok = is_known && add_trace(upload, place.text, &receipt.sha256, trace, err);

    pthread_mutex_unlock(&uploads->lock);
    if (is_known)
        return ok;
    if (!arrange(upload, &receipt, err) || !tw_receipt_write(upload->folder.text, &receipt, err) ||
        !sync_tree(upload, err)) {
        hide_folder(upload, err);
        return false;
    }
    pthread_mutex_lock(&uploads->lock);
    ok = publish(upload, place.text, &receipt, trace, err);
    pthread_mutex_unlock(&uploads->lock);
    return ok;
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
