#include "server/connection.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/limits.h"
#include "server/users.h"

/* How long one connection may keep the loop while others could be waiting. */
#define TURN (100 * MICROSECOND)

static struct request *first_request(const struct connection *connection)
{
    return CONTAINER_OF(connection->requests.next, struct request, link);
}

static void retire(struct request *request)
{
    request->connection->request_count--;
    request->connection->request_bytes -= request->message.size;
    request_free(request);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = CONTAINER_OF(handle, struct connection, poll);
    close(connection->socket);
    work_clear(&connection->work);
    bytes_free(&connection->work.cache_key.bytes);
    LIST_EACH (link, &connection->requests)
        retire(CONTAINER_OF(link, struct request, link));
    inbox_free(&connection->inbox);
    outbox_free(&connection->outbox);
    plans_free(&connection->plans);
    buffers_free(&connection->buffers);
    users_leave(connection->share.parent);
    list_remove(&connection->link);
    free(connection);
}

void connection_close(struct connection *connection)
{
    connection->is_closed = true;
    list_remove(&connection->ready_link);
    if (uv_is_closing((uv_handle_t *)&connection->poll))
        return;
    uv_poll_stop(&connection->poll);
    if (connection->job)
        pool_cancel(connection->server->pool, connection->job);
    else
        uv_close((uv_handle_t *)&connection->poll, on_closed);
}

/* Returns whether the request has had its reply. */
static bool handle(struct request *request)
{
    struct error *error = &request->error;
    if (error->status == ACLD_OK && request->handler(request, error))
        return request->method->is_urgent || !request->connection->job;
    if (error->status == ACLD_PENDING) {
        error->status = ACLD_OK;
        work_clear(&request->connection->work);
        return false;
    }
    request_reply_error(request);
    return true;
}

static void enqueue(struct request *request)
{
    struct connection *connection = request->connection;
    list_append(&connection->requests, &request->link);
    connection->request_count++;
    connection->request_bytes += request->message.size;
}

/* The requests that came before the damage are served; then the reason is sent, with no id. */
static void end_with_error(struct connection *connection, const struct error *error)
{
    struct request *request = request_new(connection);
    connection->has_ended = true;
    inbox_free(&connection->inbox);
    if (request) {
        request->error = *error;
        enqueue(request);
    }
}

static bool has_room(const struct connection *connection)
{
    return connection->request_count < MAX_QUEUED_REQUESTS &&
           connection->request_bytes < MAX_QUEUED_BYTES &&
           outbox_size(&connection->outbox) < MAX_UNSENT_BYTES;
}

static bool admit(struct connection *connection, struct error *error)
{
    struct request *request = request_new(connection);
    if (!request)
        return out_of_memory(error);
    if (!inbox_take(&connection->inbox, &request->message)) {
        request_free(request);
        return out_of_memory(error);
    }
    request_decode(request);
    if (request->method && request->method->takes_descriptor)
        request->descriptor = inbox_take_descriptor(&connection->inbox);
    /* With a cancel, queueing first would only make it wait for the job that it is to stop. */
    if (request->method && request->method->is_urgent) {
        handle(request);
        request_free(request);
    } else {
        enqueue(request);
    }
    return true;
}

static void admit_messages(struct connection *connection)
{
    struct error error;
    while (has_room(connection)) {
        const enum scan scan = inbox_scan(&connection->inbox, &error);
        if (scan == SCAN_INCOMPLETE)
            return;
        if (scan == SCAN_BROKEN || !admit(connection, &error))
            end_with_error(connection, &error);
    }
}

/* Returns whether there is more that could be served now. */
static bool serve_queue(struct connection *connection)
{
    for (const int64_t end = clock_now() + TURN;;) {
        admit_messages(connection);
        if (connection->job || connection->request_count == 0 ||
            outbox_size(&connection->outbox) >= MAX_UNSENT_BYTES)
            return false;
        if (clock_now() > end)
            return true;
        struct request *request = first_request(connection);
        if (!handle(request))
            return false;
        work_clear(&connection->work);
        retire(request);
    }
}

static void on_event(uv_poll_t *handle, int status, int events);

static void watch(struct connection *connection)
{
    /* libuv reports a hang-up as whatever is being watched; nothing else raises this event. */
    int events = UV_PRIORITIZED;
    if (!connection->has_ended && has_room(connection))
        events |= UV_READABLE;
    if (outbox_size(&connection->outbox) > 0)
        events |= UV_WRITABLE;
    if (events != connection->events)
        uv_poll_start(&connection->poll, events, on_event);
    connection->events = events;
}

void connection_serve(struct connection *connection)
{
    if (connection->is_closed)
        return;
    list_remove(&connection->ready_link);
    bool has_more = serve_queue(connection);
    const size_t unsent = outbox_size(&connection->outbox);
    if (!outbox_flush(&connection->outbox, connection->socket)) {
        connection_close(connection);
        return;
    }
    const size_t left = outbox_size(&connection->outbox);
    connection->has_sent |= left < unsent;
    has_more |= unsent >= MAX_UNSENT_BYTES && left < MAX_UNSENT_BYTES;

    if (has_more)
        list_append(&connection->server->ready, &connection->ready_link);
    if (connection->has_ended && !has_more && connection->request_count == 0 && left == 0)
        connection_close(connection);
    else
        watch(connection);
}

static void receive(struct connection *connection)
{
    struct error error;
    const enum received received = inbox_receive(&connection->inbox, connection->socket, &error);
    if (received == RECEIVED_ERROR)
        end_with_error(connection, &error);
    /* A client that has only shut its own side still gets its replies. */
    connection->has_ended |= received == RECEIVED_END;
}

static void on_event(uv_poll_t *handle, int status, int events)
{
    struct connection *connection = CONTAINER_OF(handle, struct connection, poll);
    if (status < 0 || events & UV_PRIORITIZED) {
        connection_close(connection);
        return;
    }
    if (events & UV_READABLE)
        receive(connection);
    connection_serve(connection);
}

void connection_open(struct server *server, int socket)
{
    struct connection *connection = malloc(sizeof *connection);
    struct share *user = connection ? users_join(&server->users, socket) : NULL;
    if (user)
        *connection = (struct connection){.server = server, .socket = socket, .share = {user}};
    if (!user || uv_poll_init(&server->loop, &connection->poll, socket) != 0) {
        users_leave(user);
        free(connection);
        close(socket);
        return;
    }
    list_init(&connection->requests);
    list_init(&connection->ready_link);
    list_append(&server->connections, &connection->link);
    outbox_init(&connection->outbox);
    plans_init(&connection->plans);
    server->statistics.connections++;
    watch(connection);
}

void connection_drain(struct connection *connection)
{
    if (!connection->is_closed && connection->events & UV_READABLE)
        receive(connection);
    connection->has_ended = true;
    connection_serve(connection);
}

static void on_job_finished(struct job *job)
{
    struct connection *connection = CONTAINER_OF(job->share, struct connection, share);
    server_job_finished(connection->server, connection);
}

static void adopt_job(struct request *request, struct job *job, handler *next)
{
    struct connection *connection = request->connection;
    request->handler = next;
    job->finish = on_job_finished;
    job->share = &connection->share;
    connection->job = job;
    connection->server->job_count++;
}

static void drop_job(struct connection *connection)
{
    struct error *error = &first_request(connection)->error;
    if (error->status == ACLD_OK && connection->job->error.status != ACLD_OK)
        *error = connection->job->error;
    connection->job = NULL;
    connection->server->job_count--;
}

void connection_submit(struct request *request, struct job *job, handler *next)
{
    adopt_job(request, job, next);
    pool_submit(request->connection->server->pool, job);
}

static bool is_loop_wanted(struct job *job)
{
    struct server *server = CONTAINER_OF(job->share, struct connection, share)->server;
    struct pollfd events = {uv_backend_fd(&server->loop), POLLIN};
    return !list_is_empty(&server->ready) || poll(&events, 1, 0) != 0;
}

bool connection_submit_short(struct request *request, struct job *job, handler *next)
{
    adopt_job(request, job, next);
    if (!pool_submit_and_help(request->connection->server->pool, job, is_loop_wanted))
        return true;
    drop_job(request->connection);
    return request->error.status == ACLD_OK && next(request, &request->error);
}

void connection_resume(struct connection *connection)
{
    drop_job(connection);
    (connection->is_closed ? connection_close : connection_serve)(connection);
}

bool connection_cancel(struct connection *connection, int64_t id)
{
    LIST_EACH (link, &connection->requests) {
        struct request *request = CONTAINER_OF(link, struct request, link);
        if (request->error.status != ACLD_OK || !request->method->is_job ||
            request->id.via.i64 != id)
            continue;
        error_set(&request->error, ACLD_CANCELLED, "the job was cancelled");
        if (connection->job && request == first_request(connection))
            pool_cancel(connection->server->pool, connection->job);
        return true;
    }
    return false;
}
