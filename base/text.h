/*
 * Text from outside: counted, not terminated, and trusted with nothing. It reaches a message only
 * through quoted(), which leaves printable ASCII.
 */
#pragma once

#include <string.h>

#include "base/error.h"

struct text {
    const char *bytes;
    size_t size;
};

/* A short string by value, for use inside a call: refuse(error, "%s", quoted(name).string). */
struct phrase {
    char string[200];
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_is(struct text text, const char *string)
{
    return text.size == strlen(string) && memcmp(text.bytes, string, text.size) == 0;
}

int text_compare(struct text a, struct text b);

/* In single quotes, escaped, and cut short if it is long. */
struct phrase quoted(struct text text);

void phrase_append(struct phrase *phrase, const char *format, ...) PRINTF_LIKE(2);

/* The names in a table of any kind of struct. A NULL name ends the table. */
struct names {
    const char *const *first;
    size_t stride;
};

#define NAMES(strings) ((struct names){strings, sizeof(const char *)})
#define NAMES_IN(table) ((struct names){&(table)->name, sizeof *(table)})

/*
 * Returns the index of `name`, or -1 with an error that calls it an unknown `kind` and offers the
 * nearest name, or failing that the choices.
 */
int names_find(struct names names, struct text name, const char *kind, struct error *error);
