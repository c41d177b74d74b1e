#include "proto/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *address_named(const char *path)
{
    const char *variable = secure_getenv("ACLD_SOCKET");
    return path ? path : variable && *variable ? variable : NULL;
}

bool address_find(const char *path, struct sockaddr_un *address, struct error *error)
{
    const size_t room = sizeof address->sun_path;
    const char *folder = secure_getenv("XDG_RUNTIME_DIR");
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    path = address_named(path);
    if (!path && folder &&
        (size_t)snprintf(address->sun_path, room, "%s/acld.sock", folder) < room &&
        access(address->sun_path, F_OK) == 0)
        return true;
    if (!path)
        path = "/run/acld/acld.sock";
    if (!*path || strlen(path) >= room)
        return refuse(error, "the socket's path has %zu bytes; it must have 1 to %zu", strlen(path),
                      room - 1);
    memset(address->sun_path, 0, room);
    memcpy(address->sun_path, path, strlen(path));
    return true;
}
