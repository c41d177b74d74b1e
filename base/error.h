/*
 * How everything fails: a function returns false or NULL and leaves a status and a sentence in
 * the caller's struct error. Callers further up add where it happened.
 */
#pragma once

#include <acld/types.h>

#include "base/base.h"

struct error {
    acld_status status;
    char message[508];
};

void error_set(struct error *error, acld_status status, const char *format, ...) PRINTF_LIKE(3);

/* Turns "message" into "context: message". */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool failed(void)
{
    return false;
}

/* Each sets the error and is false: `return refuse(error, "...")`. */
#define fail(error, status, ...) (error_set(error, status, __VA_ARGS__), failed())
#define refuse(error, ...) fail(error, ACLD_INVALID_ARGUMENT, __VA_ARGS__)
#define out_of_memory(error) fail(error, ACLD_RESOURCE_EXHAUSTED, "out of memory")
#define failed_in(error, ...) (error_prefix(error, __VA_ARGS__), failed())

/* The status as the protocol spells it. */
const char *status_name(acld_status status);
