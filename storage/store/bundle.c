/* docs/storage-format.md describes the file. */
#include "storage/store/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/encoding/checksum.h"
#include "base/hash.h"
#include "base/os/files.h"

#define MAGIC TW_STR("TWbu")
#define MOST_BYTES TW_MIB(16)

/* One allocation: the name, a NUL, and the image. */
struct entry {
    char *name;
    struct tw_str image;
};

struct tw_bundle {
    pthread_mutex_t lock;
    TW_ARRAY(struct entry) entries;
    bool has_changed;
    struct tw_path path;
};

static struct entry *find(const struct tw_bundle *bundle, struct tw_str name)
{
    for (size_t i = 0; i < bundle->entries.count; i++) {
        if (tw_str_equal(name, tw_str_of(bundle->entries.items[i].name)))
            return &bundle->entries.items[i];
    }
    return NULL;
}

struct tw_str tw_bundle_find(struct tw_bundle *bundle, struct tw_str name)
{
    pthread_mutex_lock(&bundle->lock);
    const struct entry *entry = find(bundle, name);
    struct tw_str image = entry ? entry->image : TW_STR("");

    pthread_mutex_unlock(&bundle->lock);
    return image;
}

bool tw_bundle_put(struct tw_bundle *bundle, struct tw_str name, struct tw_str image,
                   struct tw_error *err)
{
    struct entry entry = { tw_alloc(name.size + 1 + image.size, 1, err) };

    if (!entry.name)
        return false;
    memcpy(entry.name, name.data, name.size);
    entry.image =
        (struct tw_str){ memcpy(entry.name + name.size + 1, image.data, image.size), image.size };
    pthread_mutex_lock(&bundle->lock);
    struct entry *earlier = find(bundle, name);
    bool ok = earlier || tw_array_push(&bundle->entries, entry);

    if (earlier) {
        free(earlier->name);
        *earlier = entry;
    }
    bundle->has_changed |= ok;
    pthread_mutex_unlock(&bundle->lock);
    if (!ok)
        free(entry.name);
    return ok || tw_fail_memory(err);
}

void tw_bundle_filter(struct tw_bundle *bundle,
                      bool (*keeps)(const void *context, const char *name), const void *context)
{
    pthread_mutex_lock(&bundle->lock);
    for (size_t i = bundle->entries.count; i-- > 0;) {
        if (keeps(context, bundle->entries.items[i].name))
            continue;
        free(bundle->entries.items[i].name);
        tw_array_remove(&bundle->entries, i);
        bundle->has_changed = true;
    }
    pthread_mutex_unlock(&bundle->lock);
}

/* An image has a checksum of its own. This one ties it to its name. */
static uint64_t tie(struct tw_str name, struct tw_str image)
{
    return tw_hash_pair(tw_checksum(image), tw_hash(name, TW_HASH_STABLE), TW_HASH_STABLE);
}

/* What is damaged is left out. */
static bool decode(struct tw_bundle *bundle, struct tw_str bytes, struct tw_error *err)
{
    if (!tw_str_take(&bytes, MAGIC))
        return true;
    for (struct tw_decoder in = tw_decoder_of(bytes); !in.failed && tw_decoder_left(&in);) {
        struct tw_str name = tw_decode_sized(&in);
        struct tw_str image = tw_decode_sized(&in);

        if (tw_decode_varint(&in) == tie(name, image) && !in.failed &&
            !tw_bundle_put(bundle, name, image, err))
            return false;
    }
    bundle->has_changed = false;
    return true;
}

static bool read_file(struct tw_bundle *bundle, struct tw_error *err)
{
    int fd = open(bundle->path.text, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return errno == ENOENT ||
               tw_fail_errno(err, TW_ERR_IO, "cannot open the index '%s'", bundle->path.text);
    size_t size = fstat(fd, &status) == 0 ? TW_MIN((size_t)status.st_size, MOST_BYTES) : 0;
    char *bytes = tw_alloc(size, 1, err);
    ssize_t got = bytes ? read(fd, bytes, size) : -1;
    bool ok = bytes && (got <= 0 || decode(bundle, (struct tw_str){ bytes, (size_t)got }, err));

    free(bytes);
    close(fd);
    return ok;
}

struct tw_bundle *tw_bundle_load(const char *path, struct tw_error *err)
{
    struct tw_bundle *bundle = tw_alloc(1, sizeof *bundle, err);

    if (!bundle)
        return NULL;
    pthread_mutex_init(&bundle->lock, NULL);
    if (tw_path_format(&bundle->path, err, "%s", path) && read_file(bundle, err))
        return bundle;
    tw_bundle_free(bundle);
    return NULL;
}

void tw_bundle_free(struct tw_bundle *bundle)
{
    if (!bundle)
        return;
    for (size_t i = 0; i < bundle->entries.count; i++)
        free(bundle->entries.items[i].name);
    free(bundle->entries.items);
    pthread_mutex_destroy(&bundle->lock);
    free(bundle);
}

static bool write_file(const char *path, struct tw_str bytes, struct tw_error *err)
{
    struct tw_path temporary;

    if (!tw_path_format(&temporary, err, "%s.partial", path))
        return false;
    int fd = open(temporary.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && tw_write_all(fd, bytes) && rename(temporary.text, path) == 0) ||
              tw_fail_errno(err, TW_ERR_IO, "cannot write the index '%s'", path);

    tw_close(fd);
    if (!ok)
        unlink(temporary.text);
    return ok;
}

bool tw_bundle_save(struct tw_bundle *bundle, struct tw_error *err)
{
    struct tw_buffer bytes = { 0 };
    bool ok = true;

    pthread_mutex_lock(&bundle->lock);
    if (bundle->has_changed) {
        tw_buffer_add_str(&bytes, MAGIC);
        for (size_t i = 0; i < bundle->entries.count; i++) {
            const struct entry *entry = &bundle->entries.items[i];

            tw_buffer_add_sized(&bytes, tw_str_of(entry->name));
            tw_buffer_add_sized(&bytes, entry->image);
            tw_buffer_add_varint(&bytes, tie(tw_str_of(entry->name), entry->image));
        }
        ok = tw_buffer_check(&bytes, err) &&
             write_file(bundle->path.text, tw_buffer_str(&bytes), err);
        bundle->has_changed = !ok;
    }
    pthread_mutex_unlock(&bundle->lock);
    tw_buffer_free(&bytes);
    return ok;
}
