/* An OpenCL driver that crashes whoever loads it, or with $ACLD_TEST_HANG never returns. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void)
{
    while (getenv("ACLD_TEST_HANG"))
        pause();
    raise(SIGABRT);
}
