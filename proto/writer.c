#include "proto/writer.h"

void write_raw(struct writer *writer, const void *data, size_t size)
{
    writer->has_failed = writer->has_failed || !bytes_append(&writer->bytes, data, size);
}

static int append(void *writer, const char *data, size_t size)
{
    write_raw(writer, data, size);
    return 0;
}

#define PACKER(writer) (&(msgpack_packer){writer, append})

void write_nil(struct writer *writer)
{
    msgpack_pack_nil(PACKER(writer));
}

void write_boolean(struct writer *writer, bool value)
{
    (value ? msgpack_pack_true : msgpack_pack_false)(PACKER(writer));
}

void write_integer(struct writer *writer, int64_t value)
{
    msgpack_pack_int64(PACKER(writer), value);
}

void write_number(struct writer *writer, double value)
{
    if (value > -0x1p53 && value < 0x1p53 && value == (double)(int64_t)value)
        write_integer(writer, (int64_t)value);
    else
        msgpack_pack_double(PACKER(writer), value);
}

void write_text(struct writer *writer, struct text text)
{
    msgpack_pack_str(PACKER(writer), text.size);
    write_raw(writer, text.bytes, text.size);
}

void write_string(struct writer *writer, const char *string)
{
    write_text(writer, text_of(string));
}

void write_prose(struct writer *writer, const char *string)
{
    msgpack_pack_str(PACKER(writer), strlen(string));
    for (; *string; string++)
        write_raw(writer, *string >= ' ' && *string <= '~' ? string : " ", 1);
}

void write_object(struct writer *writer, const msgpack_object *object)
{
    msgpack_pack_object(PACKER(writer), *object);
}

void write_array(struct writer *writer, size_t count)
{
    msgpack_pack_array(PACKER(writer), count);
}

void write_map(struct writer *writer, size_t count)
{
    msgpack_pack_map(PACKER(writer), count);
}

void write_binary(struct writer *writer, size_t size)
{
    msgpack_pack_bin(PACKER(writer), size);
}

void write_tensor(struct writer *writer, const struct tensor *tensor, size_t more)
{
    write_map(writer, 2 + more);
    write_string(key(writer, "dtype"), dtype_name(tensor->dtype));
    write_array(key(writer, "shape"), (size_t)tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++)
        write_integer(writer, (int64_t)tensor->shape[axis]);
}

void write_shared_tensor(struct writer *writer, const struct tensor *tensor, int64_t buffer,
                         int64_t offset)
{
    const bool has_strides = !tensor_is_dense_from(tensor, 0);
    write_tensor(writer, tensor, 1u + (offset != 0) + has_strides);
    write_integer(key(writer, "buffer"), buffer);
    if (offset != 0)
        write_integer(key(writer, "offset"), offset);
    if (has_strides)
        write_array(key(writer, "strides"), (size_t)tensor->rank);
    for (int axis = 0; has_strides && axis < tensor->rank; axis++)
        write_integer(writer, tensor->strides[axis]);
}

void write_error(struct writer *writer, const struct error *error)
{
    write_map(writer, 2);
    write_string(key(writer, "code"), status_name(error->status));
    write_prose(key(writer, "message"), error->message);
}
