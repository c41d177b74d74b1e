/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's fail() gives way to the product's. */
#undef fail
#undef fail_msg

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define fail_msg(...)                                                                              \
    do {                                                                                           \
        print_error(__VA_ARGS__);                                                                  \
        print_error("\n");                                                                         \
        _fail(__FILE__, __LINE__);                                                                 \
        abort();                                                                                   \
    } while (0)

/* Like assert_true(), but tools can see that it does not return. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s is false", #condition);                                                   \
    } while (0)

#define require_ok(call, error)                                                                    \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", (error)->message);                                                      \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" does not contain \"%s\"", text, part);                                \
    } while (0)
