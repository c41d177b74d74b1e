/* Reads a connection's stream, and cuts it into messages and the descriptors sent with them. */
#pragma once

#include "proto/bytes.h"
#include "proto/scanner.h"

enum { MAX_DESCRIPTORS = 16 };

/* It starts all zero. */
struct inbox {
    struct bytes bytes;
    size_t start; /* of the message being scanned */
    struct scanner scanner;
    int descriptors[MAX_DESCRIPTORS];
    size_t descriptor_count;
};

enum received { RECEIVED_SOME, RECEIVED_END, RECEIVED_ERROR };

/* One read, which may find nothing. */
enum received inbox_receive(struct inbox *inbox, int socket, struct error *error);

/* Whether the next message has arrived whole. */
enum scan inbox_scan(struct inbox *inbox, struct error *error);

/* Moves that message into `message`, which must be empty. A large one is not copied. */
bool inbox_take(struct inbox *inbox, struct bytes *message);

/* The oldest descriptor that no request has claimed, or -1. */
int inbox_take_descriptor(struct inbox *inbox);

void inbox_free(struct inbox *inbox);
