#include "client/aclctl/formats/formats.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool json_write(FILE *file, const struct tensor *array, struct error *error)
{
    json_print_array(file, array, ",\n");
    fputc('\n', file);
    return true;
}

static size_t picture_channels(const struct tensor *array)
{
    if ((array->rank != 2 && array->rank != 3) || tensor_count(array) == 0)
        return 0;
    return array->rank == 3 ? array->shape[2] : 1;
}

static bool fits_png(const struct tensor *array)
{
    return (array->dtype == ACLD_U8 || array->dtype == ACLD_U16) && picture_channels(array) >= 1 &&
           picture_channels(array) <= 4;
}

static bool fits_jpeg(const struct tensor *array)
{
    return array->dtype == ACLD_U8 &&
           (picture_channels(array) == 1 || picture_channels(array) == 3);
}

static const struct format {
    const char *extension;
    bool (*read)(FILE *file, struct tensor *array, struct error *error); /* NULL for JSON */
    bool (*write)(FILE *file, const struct tensor *array, struct error *error);
    bool (*fits)(const struct tensor *array); /* NULL if anything does */
    const char *holds;
} formats[] = {
    {".npy", npy_read, npy_write},
    {".json", NULL, json_write},
    {".png", png_read, png_write, fits_png, "u8 or u16 pictures of 1 to 4 channels"},
    {".jpg", jpeg_read, jpeg_write, fits_jpeg, "u8 pictures of 1 or 3 channels"},
    {".jpeg", jpeg_read, jpeg_write, fits_jpeg, "u8 pictures of 1 or 3 channels"},
};

bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static const struct format *format_of(const char *path, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_extension(path, formats[i].extension))
            return &formats[i];
    error_set(error, ACLD_INVALID_ARGUMENT, "the name must end in .npy, .png, .jpg or .json");
    return NULL;
}

bool array_allocate(struct tensor *array, struct error *error)
{
    return tensor_lay_out(array, error) &&
           ((array->data = malloc(tensor_bytes(array) + 1)) || out_of_memory(error));
}

static bool load(const char *path, type_set wanted, struct tensor *array, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return refuse(error, "%s", strerror(errno));
    const struct format *format = format_of(path, error);
    json_t *json = format && !format->read ? json_read(file, error) : NULL;
    const bool ok = json ? json_to_array(json, wanted, array, error)
                         : format && format->read && format->read(file, array, error);
    if (ferror(file))
        error_set(error, ACLD_INVALID_ARGUMENT, "%s", strerror(errno));
    json_decref(json);
    fclose(file);
    return ok;
}

bool array_load(const char *path, type_set wanted, struct tensor *array, struct error *error)
{
    *array = (struct tensor){0};
    return load(path, wanted, array, error) || failed_in(error, "%s", path);
}

bool array_check_savable(const char *path, const struct tensor *array, struct error *error)
{
    const struct format *format = format_of(path, error);
    if (format && array && format->fits && !format->fits(array))
        return refuse(error,
                      "%s: the result is %s, and %s holds %s; save it as .npy, or end with "
                      "`cast to=u8`",
                      path, tensor_phrase(array).string, format->extension, format->holds);
    return format || failed_in(error, "%s", path);
}

static bool write_and_close(FILE *file, const struct format *format, const struct tensor *array,
                            struct error *error)
{
    if (!file)
        return refuse(error, "%s", strerror(errno));
    const bool is_encoded = format->write(file, array, error), has_failed = ferror(file);
    return (fclose(file) == 0 && !has_failed) ? is_encoded : refuse(error, "%s", strerror(errno));
}

static bool save(const char *path, const struct format *format, const struct tensor *array,
                 struct error *error)
{
    char target[PATH_MAX], temporary[PATH_MAX + 32];
    struct stat old;
    const bool exists = stat(path, &old) == 0 && realpath(path, target);
    if (exists && !S_ISREG(old.st_mode))
        return write_and_close(fopen(path, "wbe"), format, array, error);
    if (exists && access(path, W_OK) != 0)
        return refuse(error, "%s", strerror(errno));
    path = exists ? target : path;
    snprintf(temporary, sizeof temporary, "%s.%ld.part", path, (long)getpid());
    FILE *file = fopen(temporary, "wbxe");
    if (file && exists)
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    const bool ok = write_and_close(file, format, array, error) &&
                    (rename(temporary, path) == 0 || refuse(error, "%s", strerror(errno)));
    if (file && !ok)
        unlink(temporary);
    return ok;
}

bool array_save(const char *path, const struct tensor *array, struct error *error)
{
    return array_check_savable(path, array, error) &&
           (save(path, format_of(path, error), array, error) ||
            failed_in(error, "cannot write %s", path));
}
