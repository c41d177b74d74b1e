/* Writes MessagePack into memory. Running out of it is sticky, so only the end needs a check. */
#pragma once

#include <msgpack.h>

#include "base/tensor.h"
#include "proto/bytes.h"

/* It starts all zero. */
struct writer {
    struct bytes bytes;
    bool has_failed;
};

/* Empties it, and keeps its memory. */
static inline void writer_reset(struct writer *writer)
{
    writer->bytes.size = 0;
    writer->has_failed = false;
}

void write_raw(struct writer *writer, const void *data, size_t size);

void write_nil(struct writer *writer);
void write_boolean(struct writer *writer, bool value);
void write_integer(struct writer *writer, int64_t value);
/* As an integer if it is one. */
void write_number(struct writer *writer, double value);
void write_text(struct writer *writer, struct text text);
void write_string(struct writer *writer, const char *string);
/* For words that may be a driver's: all but printable ASCII becomes a space. */
void write_prose(struct writer *writer, const char *string);
void write_object(struct writer *writer, const msgpack_object *object);

/* Headers, which the caller follows with that many values, pairs or raw bytes. */
void write_array(struct writer *writer, size_t count);
void write_map(struct writer *writer, size_t count);
void write_binary(struct writer *writer, size_t size);

/* Writes a map's key, and returns the writer for its value: write_nil(key(writer, "name")). */
static inline struct writer *key(struct writer *writer, const char *name)
{
    write_string(writer, name);
    return writer;
}

/* Starts a tensor's map with `dtype` and `shape`. The caller adds `more` pairs. */
void write_tensor(struct writer *writer, const struct tensor *tensor, size_t more);

void write_shared_tensor(struct writer *writer, const struct tensor *tensor, int64_t buffer,
                         int64_t offset);

void write_error(struct writer *writer, const struct error *error);
