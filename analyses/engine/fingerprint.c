#include "analyses/engine/fingerprint.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/os/files.h"
#include "base/os/walk.h"

enum { EDGE_BYTES = 4096, PIECE_BYTES = 32768 };

struct file {
    uint64_t name, size, edges, content;
};

struct survey {
    TW_ARRAY(struct file) files; /* Those of a fingerprint, by name. */
    size_t count;                /* How many files share TW_FINGERPRINT_BYTES. */
    size_t alike;
    enum tw_likeness likeness;
    size_t root_length;
    bool (*visit)(struct survey *survey, int fd, struct file *file, struct tw_error *err);
};

/* Hashes the first `size` bytes, or `most` pieces of them that include the first and the last. */
static bool hash_pieces(int fd, uint64_t size, size_t piece_bytes, uint64_t most, uint64_t *hash,
                        struct tw_error *err)
{
    uint64_t count = (size + piece_bytes - 1) / piece_bytes;
    uint64_t last = size - TW_MIN(size, piece_bytes);
    uint64_t stride = count <= most ? piece_bytes : last / (most - 1);

    count = TW_MIN(count, most);
    *hash = 0;
    for (uint64_t i = 0; i < count; i++) {
        char piece[PIECE_BYTES];
        ssize_t got =
            pread(fd, piece, TW_MIN(size, piece_bytes), (off_t)(i + 1 < count ? i * stride : last));

        if (got < 0)
            return tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read the trace");
        *hash = tw_hash_pair(*hash, tw_hash((struct tw_str){ piece, (size_t)got }, TW_HASH_STABLE),
                             TW_HASH_STABLE);
    }
    return true;
}

static bool hash_edges(int fd, struct file *file, struct tw_error *err)
{
    return hash_pieces(fd, file->size, EDGE_BYTES, 2, &file->edges, err);
}

static bool hash_content(const struct survey *survey, int fd, struct file *file,
                         struct tw_error *err)
{
    size_t most = TW_FINGERPRINT_BYTES / PIECE_BYTES / TW_MAX(survey->count, 1);

    return hash_pieces(fd, file->size, PIECE_BYTES, TW_MAX(most, 2), &file->content, err);
}

static bool visit_file(struct survey *survey, const char *path, struct tw_str name,
                       struct tw_error *err)
{
    int fd = tw_open_regular(path, err);
    struct stat status;
    bool ok = fd >= 0 && (fstat(fd, &status) == 0 ||
                          tw_fail_errno(err, TW_ERR_UNREADABLE, "cannot read '%s'", path));

    if (ok) {
        struct file file = { tw_hash(name, TW_HASH_STABLE), (uint64_t)status.st_size };

        ok = survey->visit(survey, fd, &file, err);
    }
    tw_close(fd);
    return ok;
}

/* Hidden files are those of file managers and editors. The reader reports an unreadable one. */
static bool visit_entry(void *context, const char *path, const struct stat *status,
                        struct tw_error *err)
{
    struct survey *survey = context;
    const char *name = path + survey->root_length;

    return !status || S_ISDIR(status->st_mode) || strstr(name, "/.") ||
           visit_file(survey, path, tw_str_of(name), err) || err->code != TW_ERR_MEMORY;
}

static bool visit_source(struct survey *survey, const char *path, struct tw_error *err)
{
    struct tw_path root;
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return visit_file(survey, path, TW_STR(""), err);
    if (!tw_path_format(&root, err, "%s/.", path))
        return false;
    survey->root_length = strlen(root.text);
    return tw_walk(root.text, visit_entry, survey, err);
}

static int by_name(const void *left, const void *right)
{
    return TW_COMPARE(((const struct file *)left)->name, ((const struct file *)right)->name);
}

static struct file *find(const struct survey *survey, const struct file *file)
{
    return survey->count ? bsearch(file, survey->files.items, survey->count, sizeof *file, by_name)
                         : NULL;
}

static bool list_file(struct survey *survey, int fd, struct file *file, struct tw_error *err)
{
    return hash_edges(fd, file, err) &&
           (tw_array_push(&survey->files, *file) || tw_fail_memory(err));
}

static bool hash_file(struct survey *survey, int fd, struct file *file, struct tw_error *err)
{
    struct file *listed = find(survey, file);

    return !listed || hash_content(survey, fd, listed, err);
}

char *tw_fingerprint_take(const char *path, struct tw_error *err)
{
    struct survey survey = { .visit = list_file };
    struct tw_buffer text = { 0 };
    bool ok = visit_source(&survey, path, err);

    tw_array_sort(&survey.files, by_name);
    survey.count = survey.files.count;
    survey.visit = hash_file;
    ok = ok && visit_source(&survey, path, err);
    for (size_t i = 0; i < survey.count; i++) {
        const struct file *file = &survey.files.items[i];

        tw_buffer_printf(&text, "%s%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64, i ? " " : "",
                         file->name, file->size, file->edges, file->content);
    }
    tw_buffer_add_byte(&text, '\0');
    free(survey.files.items);
    if (ok && tw_buffer_check(&text, err))
        return (char *)text.data;
    tw_buffer_free(&text);
    return NULL;
}

static bool compare_file(struct survey *survey, int fd, struct file *file, struct tw_error *err)
{
    const struct file *known = find(survey, file);

    if (!known || file->size < known->size)
        return true;
    *file = *known;
    if (!hash_edges(fd, file, err) ||
        (file->edges == known->edges && survey->likeness == TW_LIKE_THROUGHOUT &&
         !hash_content(survey, fd, file, err)))
        return false;
    survey->alike += file->edges == known->edges && file->content == known->content;
    return true;
}

static uint64_t take_number(const char **text)
{
    char *end;
    uint64_t number = strtoull(*text, &end, 16);

    *text = end + (*end != '\0');
    return number;
}

bool tw_fingerprint_compare(const char *fingerprint, const char *path, enum tw_likeness likeness,
                            bool *continues, struct tw_error *err)
{
    struct survey survey = { .likeness = likeness, .visit = compare_file };
    bool ok = true;

    while (ok && *fingerprint) {
        struct file file;

        file.name = take_number(&fingerprint);
        file.size = take_number(&fingerprint);
        file.edges = take_number(&fingerprint);
        file.content = take_number(&fingerprint);
        ok = tw_array_push(&survey.files, file) || tw_fail_memory(err);
    }
    survey.count = survey.files.count;
    ok = ok && visit_source(&survey, path, err);
    *continues = survey.alike == survey.count;
    free(survey.files.items);
    return ok;
}
