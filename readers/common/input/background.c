/* The layer that runs those below it on a thread of their own, so that decompression goes on while
 * the reader parses. */
#include <pthread.h>

#include "readers/common/input/layer.h"

/* Probes and small files are not worth a thread. */
#define FOREGROUND_BYTES TW_MIB(1)

enum { PIECES = 8, PIECE_BYTES = 1 << 18 };

struct background_layer {
    struct tw_layer layer;
    struct tw_damage damage; /* Of the layers below, until all that they gave has been taken. */
    uint64_t given_bytes;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied; /* The pieces between them are the reader's. */
    bool is_stopping, has_ended;
    struct tw_error err; /* Why it has ended, if for a failure. */
    size_t taken_bytes;  /* Of the first such piece. */
    struct piece {
        size_t size;
        uint8_t bytes[PIECE_BYTES];
    } * pieces;
};

static void *fill_pieces(void *argument)
{
    struct background_layer *self = argument;
    struct tw_error err = { 0 };

    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping && !self->has_ended) {
        if (self->filled - self->emptied == PIECES) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        struct piece *piece = &self->pieces[self->filled % PIECES];
        ssize_t got;

        pthread_mutex_unlock(&self->lock);
        piece->size = 0;
        while ((got = tw_layer_take(self->layer.below, piece->bytes + piece->size,
                                    PIECE_BYTES - piece->size, &err)) > 0 &&
               (piece->size += (size_t)got) < PIECE_BYTES) {
        }
        pthread_mutex_lock(&self->lock);
        self->filled += piece->size > 0;
        self->has_ended = got <= 0;
        if (got < 0)
            self->err = err;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static ssize_t take_piece(struct background_layer *self, uint8_t *to, size_t size,
                          struct tw_error *err)
{
    pthread_mutex_lock(&self->lock);
    while (self->filled == self->emptied && !self->has_ended)
        pthread_cond_wait(&self->changed, &self->lock);
    const bool has_piece = self->filled > self->emptied;

    pthread_mutex_unlock(&self->lock);
    if (!has_piece) {
        if (self->err.code)
            *err = self->err;
        return self->err.code ? -1 : 0;
    }
    const struct piece *piece = &self->pieces[self->emptied % PIECES];

    size = TW_MIN(size, piece->size - self->taken_bytes);
    memcpy(to, piece->bytes + self->taken_bytes, size);
    self->taken_bytes += size;
    if (self->taken_bytes == piece->size) {
        self->taken_bytes = 0;
        pthread_mutex_lock(&self->lock);
        self->emptied++;
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
    return (ssize_t)size;
}

/* Without memory or a thread, it stays in the foreground. */
static void start_thread(struct background_layer *self)
{
    self->pieces = malloc(PIECES * sizeof *self->pieces);
    if (!self->pieces)
        return;
    self->damage = *self->layer.damage;
    for (struct tw_layer *layer = self->layer.below; layer; layer = layer->below)
        layer->damage = &self->damage;
    self->has_thread = pthread_create(&self->thread, NULL, fill_pieces, self) == 0;
}

static ssize_t fill_from_background(struct tw_layer *layer, uint8_t *to, size_t size,
                                    struct tw_error *err)
{
    struct background_layer *self = (struct background_layer *)layer;

    if (!self->pieces && self->given_bytes >= FOREGROUND_BYTES)
        start_thread(self);
    ssize_t got = self->has_thread ? take_piece(self, to, size, err)
                                   : tw_layer_take(layer->below, to, size, err);

    self->given_bytes += (uint64_t)TW_MAX(got, 0);
    if (got == 0 && self->pieces)
        *layer->damage = self->damage;
    return got;
}

static void release_background(struct tw_layer *layer)
{
    struct background_layer *self = (struct background_layer *)layer;

    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->has_thread)
        pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->pieces);
}

struct tw_layer *tw_background_layer(struct tw_error *err)
{
    struct background_layer *self = tw_alloc(1, sizeof *self, err);

    if (!self)
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    self->layer.fill = fill_from_background;
    self->layer.release = release_background;
    return &self->layer;
}
