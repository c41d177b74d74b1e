/* Where the daemon listens. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"

enum { PROTOCOL_VERSION = 1 };

/* MessagePack-RPC's kinds of message. */
enum { MESSAGE_REQUEST = 0, MESSAGE_REPLY = 1 };

/* The path that the user has named, by this argument or else by $ACLD_SOCKET, or NULL. */
const char *address_named(const char *path);

/* The named path, else $XDG_RUNTIME_DIR/acld.sock if it exists, else /run/acld/acld.sock. */
bool address_find(const char *path, struct sockaddr_un *address, struct error *error);
