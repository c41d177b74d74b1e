/*
 * One client. Its requests wait in a queue and are served strictly in order, so it has at most one
 * job in the pool, and nothing that the job uses can be released under it.
 */
#pragma once

#include "server/buffers.h"
#include "server/inbox.h"
#include "server/jobs.h"
#include "server/outbox.h"
#include "server/request.h"
#include "server/server.h"

struct connection {
    struct server *server;
    struct link link, ready_link;
    struct connection *next_finished;
    uv_poll_t poll;
    int socket, events;
    bool has_ended; /* no more will be read */
    bool is_closed; /* it only waits for its job to stop */
    bool has_sent;  /* something, since the server last cleared this */

    struct inbox inbox;
    struct outbox outbox;
    struct link requests;
    size_t request_count, request_bytes;

    struct share share;
    struct job *job; /* the first request's, while the pool has it */
    struct buffers buffers;
    struct plans plans;
    struct work work;
};

/* Takes over the socket. */
void connection_open(struct server *server, int socket);

/* Serves the queue for one turn. */
void connection_serve(struct connection *connection);

/* Goes on after the job has finished. */
void connection_resume(struct connection *connection);

/* Serves what the client has sent so far, then closes. */
void connection_drain(struct connection *connection);

/* Cancels its work. It is freed later, from the loop. */
void connection_close(struct connection *connection);

/* For handlers: gives a job to the pool. If it succeeds, `next` goes on with the request. */
void connection_submit(struct request *request, struct job *job, handler *next);

/* The same for a job with no long piece, which the loop may help with. Return what it returns. */
bool connection_submit_short(struct request *request, struct job *job, handler *next);

/* The queued job with this id is answered as cancelled. False if there is none. */
bool connection_cancel(struct connection *connection, int64_t id);
