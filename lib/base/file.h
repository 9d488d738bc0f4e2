/* Whole files, by a path that the user gave: it may be a pipe or a device. Any thread may call
 * these. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Fails as ERROR_INVALID. Unlike g_file_get_contents(), it stops at a limit. */
GString *file_read(const char *path, int64_t max_bytes, GError **error);

/* In place, not by renaming. Fails as ERROR_FAILED. */
bool file_write(const char *path, const GString *text, GError **error);
