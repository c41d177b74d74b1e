#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_NAME = 48, MOST_CHOICES_SHOWN = 14 };

int text_compare(struct text a, struct text b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    return memcmp(a.bytes, b.bytes, a.size);
}

void phrase_append(struct phrase *phrase, const char *format, ...)
{
    const size_t used = strlen(phrase->string);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->string + used, sizeof phrase->string - used, format, arguments);
    va_end(arguments);
}

struct phrase quoted(struct text text)
{
    struct phrase phrase = {"'"};
    for (size_t i = 0; i < min_size(text.size, LONGEST_NAME); i++) {
        const unsigned char byte = (unsigned char)text.bytes[i];
        if (byte >= ' ' && byte <= '~')
            phrase_append(&phrase, "%c", byte);
        else
            phrase_append(&phrase, "\\x%02x", byte);
    }
    phrase_append(&phrase, text.size > LONGEST_NAME ? "...'" : "'");
    return phrase;
}

static const char *name_at(struct names names, int index)
{
    return *(const char *const *)((const char *)names.first + (size_t)index * names.stride);
}

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Letters to insert, delete, replace or swap, whatever their case. `typed` is a short text. */
static size_t edit_distance(struct text typed, const char *name)
{
    size_t rows[3][LONGEST_NAME + 1];
    for (size_t j = 0; j <= typed.size; j++)
        rows[0][j] = j;
    size_t i = 0;
    for (; name[i]; i++) {
        size_t *row = rows[(i + 1) % 3];
        const size_t *above = rows[i % 3], *two_above = rows[(i + 2) % 3];
        row[0] = i + 1;
        for (size_t j = 0; j < typed.size; j++) {
            const size_t replace = above[j] + (lower_case(typed.bytes[j]) != name[i]);
            row[j + 1] = min_size(replace, min_size(row[j], above[j + 1]) + 1);
            if (i && j && typed.bytes[j] == name[i - 1] && typed.bytes[j - 1] == name[i])
                row[j + 1] = min_size(row[j + 1], two_above[j - 1] + 1);
        }
    }
    return rows[i % 3][typed.size];
}

static const char *nearest_name(struct names names, struct text typed)
{
    if (typed.size > LONGEST_NAME)
        return NULL;
    const char *nearest = NULL;
    /* In half edits: being a part of a name is worse than one slip, and better than two. */
    size_t least = 2 * ((typed.size + 1) / 3 + 1);
    for (int i = 0; name_at(names, i); i++) {
        const char *name = name_at(names, i);
        const bool is_part = typed.size >= 4 && memmem(name, strlen(name), typed.bytes, typed.size);
        const size_t distance = min_size(2 * edit_distance(typed, name), is_part ? 3 : SIZE_MAX);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}

int names_find(struct names names, struct text name, const char *kind, struct error *error)
{
    int count = 0;
    for (; name_at(names, count); count++)
        if (text_is(name, name_at(names, count)))
            return count;

    struct phrase hint = {""};
    const char *nearest = nearest_name(names, name);
    if (nearest)
        phrase_append(&hint, "; did you mean '%s'?", nearest);
    else if (count == 0)
        phrase_append(&hint, "; there are none");
    else if (count <= MOST_CHOICES_SHOWN)
        for (int i = 0; i < count; i++)
            phrase_append(&hint, "%s%s", i ? ", " : "; expected one of ", name_at(names, i));
    error_set(error, ACLD_INVALID_ARGUMENT, "unknown %s %s%s", kind, quoted(name).string,
              hint.string);
    return -1;
}
