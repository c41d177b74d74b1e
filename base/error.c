#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, acld_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    const struct error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(error, cause.status, "%s: %s", context, cause.message);
}

const char *status_name(acld_status status)
{
    switch (status) {
    case ACLD_OK:
        return "ok";
    case ACLD_INVALID_ARGUMENT:
        return "invalid_argument";
    case ACLD_UNSUPPORTED:
        return "unsupported";
    case ACLD_NOT_FOUND:
        return "not_found";
    case ACLD_PERMISSION_DENIED:
        return "permission_denied";
    case ACLD_RESOURCE_EXHAUSTED:
        return "resource_exhausted";
    case ACLD_CANCELLED:
        return "cancelled";
    case ACLD_DEADLINE_EXCEEDED:
        return "deadline_exceeded";
    case ACLD_DEVICE_ERROR:
        return "device_error";
    case ACLD_UNAVAILABLE:
        return "unavailable";
    case ACLD_PENDING:
        return "pending";
    case ACLD_INTERNAL:
        break;
    }
    return "internal";
}
