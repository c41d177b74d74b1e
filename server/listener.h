/* The listening socket: the one that systemd passes, or else one of our own. */
#pragma once

#include <sys/types.h>

#include "proto/address.h"

struct listener {
    int descriptor;
    struct sockaddr_un address;
    ino_t inode; /* of the file that we made and will remove, or 0 */
};

/* Replaces a stale socket file, and refuses a live one. */
bool listener_open(struct listener *listener, const char *path, struct error *error);
void listener_close(struct listener *listener);
