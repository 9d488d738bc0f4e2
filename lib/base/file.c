#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

static bool fail_with_errno(const char *name, GError **error)
{
    return error_set(error, ERROR_INVALID, "%s: %s", name, g_strerror(errno));
}

static bool check_size(const char *name, int64_t bytes, int64_t max_bytes, GError **error)
{
    return bytes <= max_bytes || error_set(error, ERROR_INVALID, "%s: larger than the limit of %s",
                                           name, units_size(max_bytes).text);
}

/* Refuses a regular file that is too large without reading it. */
static FILE *open_stream(const char *path, const char *name, int64_t max_bytes, struct stat *status,
                         GError **error)
{
    g_autoptr(FILE) stream = fopen(path, "re");

    if (!stream || fstat(fileno(stream), status) != 0) {
        fail_with_errno(name, error);
        return NULL;
    }
    return check_size(name, status->st_size, max_bytes, error) ? g_steal_pointer(&stream) : NULL;
}

static bool fail_to_copy(const char *name, GError **error)
{
    return error_set(error, ERROR_INVALID, "%s: cannot copy it to a temporary file: %s", name,
                     g_strerror(errno));
}

/* Reads `stream` to its end, and writes it to `copy` unless that is NULL. */
static bool check_limits(FILE *stream, const char *name, const FileLimits *limits, FILE *copy,
                         int64_t *bytes, GError **error)
{
    char buffer[1 + FILE_BLOCK_BYTES] = "\n";
    char *block = buffer + 1;
    int64_t items = -limits->uncounted;

    for (*bytes = 0; !feof(stream); block[-1] = block[FILE_BLOCK_BYTES - 1]) {
        size_t length = fread(block, 1, FILE_BLOCK_BYTES, stream);

        if (ferror(stream))
            return fail_with_errno(name, error);
        memset(block + length, 0, FILE_BLOCK_BYTES - length);
        *bytes += (int64_t)length;
        items += limits->count(block);
        if (!check_size(name, *bytes, limits->max_bytes, error))
            return false;
        if (items > limits->max_items)
            return error_set(error, ERROR_INVALID, "%s: more %s than the limit of %" PRId64, name,
                             limits->items, limits->max_items);
        if (copy && (fwrite(block, 1, length, copy) != length || fflush(copy) != 0))
            return fail_to_copy(name, error);
    }
    return true;
}

FILE *file_open_within(const char *path, const FileLimits *limits, int64_t *bytes, GError **error)
{
    g_autofree char *name = text_printable(path);
    struct stat status;
    g_autoptr(FILE) stream = open_stream(path, name, limits->max_bytes, &status, error);
    g_autoptr(FILE) copy = NULL;
    int64_t size;

    if (!stream)
        return NULL;
    /* A pipe can be read only once. */
    if (!S_ISREG(status.st_mode) && !(copy = tmpfile())) {
        fail_to_copy(name, error);
        return NULL;
    }
    if (!check_limits(stream, name, limits, copy, bytes ? bytes : &size, error))
        return NULL;
    if (fseeko(copy ? copy : stream, 0, SEEK_SET) != 0) {
        fail_with_errno(name, error);
        return NULL;
    }
    return copy ? g_steal_pointer(&copy) : g_steal_pointer(&stream);
}

FILE *file_open_text(const char *text, size_t length)
{
    FILE *stream = fmemopen((char *)text, length, "r");

    if (!stream)
        g_error("out of memory");
    return stream;
}

static bool read_into(GString *text, const char *path, int64_t max_bytes, GError **error)
{
    g_autofree char *name = text_printable(path);
    struct stat status;
    g_autoptr(FILE) stream = open_stream(path, name, max_bytes, &status, error);
    char block[FILE_BLOCK_BYTES];

    if (!stream)
        return false;
    while (!feof(stream)) {
        size_t length = fread(block, 1, sizeof block, stream);

        if (ferror(stream))
            return fail_with_errno(name, error);
        if (!check_size(name, (int64_t)(text->len + length), max_bytes, error))
            return false;
        g_string_append_len(text, block, (gssize)length);
    }
    return true;
}

GString *file_read(const char *path, int64_t max_bytes, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    return read_into(text, path, max_bytes, error) ? g_steal_pointer(&text) : NULL;
}

bool file_write(const char *path, const GString *text, GError **error)
{
    g_autofree char *name = text_printable(path);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text->str, 1, text->len, file) == text->len;

    if (file && fclose(file) == 0 && written)
        return true;
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", name, g_strerror(errno));
}
