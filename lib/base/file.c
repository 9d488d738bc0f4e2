#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool read_into(GString *text, const char *path, int64_t max_bytes, GError **error)
{
    g_autofree char *name = text_printable(path);
    g_autoptr(FILE) stream = fopen(path, "re");
    struct stat status;
    char buffer[16 * KIB];

    if (!stream || fstat(fileno(stream), &status) != 0)
        return error_set(error, ERROR_INVALID, "%s: %s", name, g_strerror(errno));
    while (!feof(stream)) {
        size_t length = fread(buffer, 1, sizeof buffer, stream);

        if (ferror(stream))
            return error_set(error, ERROR_INVALID, "%s: %s", name, g_strerror(errno));
        if (status.st_size > max_bytes || (int64_t)(text->len + length) > max_bytes)
            return error_set(error, ERROR_INVALID, "%s: larger than the limit of %s", name,
                             units_size(max_bytes).text);
        g_string_append_len(text, buffer, (gssize)length);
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
