/*
 * latency SOCKET: prints the median microseconds of a tiny run through libacld, and then of a bare
 * 64-byte echo over a socket that both sides poll, which is the least that any call could cost.
 */
#include <acld/acld.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"
#include "base/clock.h"

enum { ROUNDS = 10, CALLS = 2000, SAMPLES = ROUNDS * CALLS, ECHO_BYTES = 64 };

static bool poll_for(int socket, char *bytes)
{
    ssize_t count;
    while ((count = recv(socket, bytes, ECHO_BYTES, MSG_DONTWAIT)) < 0 && errno == EAGAIN)
        continue;
    return count == ECHO_BYTES;
}

static bool time_echoes(int64_t *times)
{
    int ends[2];
    char bytes[ECHO_BYTES] = {0};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    const pid_t child = fork();
    close(ends[child == 0]);
    if (child == 0) {
        while (poll_for(ends[0], bytes))
            send(ends[0], bytes, sizeof bytes, 0);
        _exit(0);
    }
    bool ok = child > 0;
    for (int i = 0; ok && i < CALLS; i++) {
        const int64_t start = clock_now();
        ok = send(ends[1], bytes, sizeof bytes, 0) > 0 && poll_for(ends[1], bytes);
        times[i] = clock_now() - start;
    }
    close(ends[1]);
    return ok && waitpid(child, NULL, 0) == child;
}

static bool time_runs(acld_client *client, acld_tensor **tensors, int64_t *times)
{
    for (int i = 0; i < CALLS; i++) {
        const int64_t start = clock_now();
        if (acld_run(client, "transpose", &tensors[0], 1, &tensors[1], 1) != ACLD_OK)
            return false;
        times[i] = clock_now() - start;
    }
    return true;
}

static int compare(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static double median(int64_t *times)
{
    qsort(times, SAMPLES, sizeof *times, compare);
    const int64_t middle = times[SAMPLES / 2];
    return (double)middle / MICROSECOND;
}

int main(int argc, char **argv)
{
    static int64_t runs[SAMPLES], echoes[SAMPLES];
    acld_client *client;
    acld_tensor *tensors[2] = {NULL};
    bool ok = acld_connect(argv[1], &client) == ACLD_OK &&
              acld_tensor_create(client, ACLD_U8, 2, (size_t[]){8, 8}, &tensors[0]) == ACLD_OK;
    for (int at = 0; ok && at < SAMPLES; at += CALLS)
        ok = time_runs(client, tensors, runs + at) && time_echoes(echoes + at);
    if (ok)
        printf("%.2f %.2f\n", median(runs), median(echoes));
    else
        fprintf(stderr, "the measurement failed: %s\n", acld_message(client));
    acld_disconnect(client);
    return !ok;
}
