#include "server/request.h"

#include <unistd.h>

#include "base/clock.h"
#include "server/connection.h"

enum { ZONE_CHUNK = 4096, MOST_SPARES = 64, LARGEST_SPARE = 8192 };

struct request *request_new(struct connection *connection)
{
    struct server *server = connection->server;
    struct request *request;
    if (server->spare_request_count > 0) {
        request = CONTAINER_OF(server->spare_requests.previous, struct request, link);
        list_remove(&request->link);
        server->spare_request_count--;
    } else {
        request = calloc(1, sizeof *request);
        if (!request || !msgpack_zone_init(&request->zone, ZONE_CHUNK)) {
            free(request);
            return NULL;
        }
        list_init(&request->link);
    }
    request->connection = connection;
    request->message.size = 0;
    request->id = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
    request->method = NULL;
    request->descriptor = -1;
    request->arrival = clock_now();
    request->error.status = ACLD_OK;
    return request;
}

static void destroy(struct request *request)
{
    bytes_free(&request->message);
    msgpack_zone_destroy(&request->zone);
    free(request);
}

void request_free(struct request *request)
{
    struct server *server = request->connection->server;
    list_remove(&request->link);
    if (request->descriptor >= 0)
        close(request->descriptor);
    if (server->spare_request_count == MOST_SPARES || request->message.capacity > LARGEST_SPARE) {
        destroy(request);
        return;
    }
    msgpack_zone_clear(&request->zone);
    list_append(&server->spare_requests, &request->link);
    server->spare_request_count++;
}

void request_free_spares(struct server *server)
{
    LIST_EACH (link, &server->spare_requests)
        destroy(CONTAINER_OF(link, struct request, link));
}

static bool is_integer(const msgpack_object *object)
{
    return object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
           object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
}

static bool decode(struct request *request, struct error *error)
{
    msgpack_object message;
    if (msgpack_unpack(request->message.data, request->message.size, NULL, &request->zone,
                       &message) != MSGPACK_UNPACK_SUCCESS)
        return out_of_memory(error);
    const uint32_t count = message.type == MSGPACK_OBJECT_ARRAY ? message.via.array.size : 0;
    const msgpack_object *parts = message.via.array.ptr;
    if (count >= 2 && is_integer(&parts[1]))
        request->id = parts[1];
    if (count != 4 || !is_integer(&parts[0]) || parts[0].via.i64 != MESSAGE_REQUEST ||
        !is_integer(&parts[1]))
        return refuse(error, "a request is [0, id, method, [arguments]], with an integer id");

    struct text name;
    if (!read_text((struct field){"the method", &parts[2]}, &name, error))
        return false;
    const int index = names_find(NAMES_IN(methods), name, "method", error);
    if (index < 0) {
        error->status = ACLD_NOT_FOUND;
        return false;
    }
    request->method = &methods[index];
    request->handler = request->method->handler;

    const msgpack_object_array *list = &parts[3].via.array;
    if (parts[3].type != MSGPACK_OBJECT_ARRAY || list->size > 1 ||
        (list->size == 1 && list->ptr->type != MSGPACK_OBJECT_MAP))
        return refuse(error, "the arguments of %s must be a list that holds one map",
                      request->method->name);
    request->arguments = list->size ? *list->ptr : (msgpack_object){.type = MSGPACK_OBJECT_MAP};
    return true;
}

void request_decode(struct request *request)
{
    decode(request, &request->error);
}

void *request_allocate(struct request *request, size_t count, size_t size, struct error *error)
{
    /* The zone's own alignment is that of an int. */
    const size_t alignment = _Alignof(max_align_t);
    char *memory = msgpack_zone_malloc_no_align(&request->zone, count * size + alignment);
    if (memory)
        return memset(memory + -(uintptr_t)memory % alignment, 0, count * size);
    (void)out_of_memory(error);
    return NULL;
}

static struct writer *begin_reply(struct request *request)
{
    struct writer *writer = &request->connection->outbox.writer;
    request->connection->server->statistics.requests++;
    write_array(writer, 4);
    write_integer(writer, MESSAGE_REPLY);
    write_object(writer, &request->id);
    return writer;
}

struct writer *request_reply(struct request *request)
{
    struct writer *writer = begin_reply(request);
    write_nil(writer);
    return writer;
}

void request_reply_error(struct request *request)
{
    struct writer *writer = begin_reply(request);
    request->connection->server->statistics.errors++;
    write_error(writer, &request->error);
    write_nil(writer);
}
