/* Reads and writes whole files. A path may name a pipe or a device. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Fails as ERROR_INVALID. Unlike g_file_get_contents(), it stops at a limit. */
GString *file_read(const char *path, int64_t max_bytes, GError **error);

/* Overwrites the file in place, so it is not atomic. Fails as ERROR_FAILED. */
bool file_write(const char *path, const GString *text, GError **error);
