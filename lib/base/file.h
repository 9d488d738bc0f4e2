/* Reads and writes files, within limits. A path may name a pipe or a device. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define FILE_BLOCK_BYTES 32768

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    int64_t max_bytes;
    int64_t max_items;
    const char *items; /* what they are called, such as "rows" */
    int64_t uncounted; /* how many at the start are exempt, such as a header */

    /*
     * Counts the items in FILE_BLOCK_BYTES bytes. The last block is padded with zeroes, and
     * block[-1] is the byte before. A loop with no branch is vectorised, and keeps up with the
     * read.
     */
    uint16_t (*count)(const char *block);
} FileLimits;

/*
 * Checks a whole file against the limits without keeping it in memory, and returns a seekable
 * stream at its start. Sets `*bytes` to its size, unless that is NULL. Fails as ERROR_INVALID.
 */
FILE *file_open_within(const char *path, const FileLimits *limits, int64_t *bytes, GError **error);

/* A seekable stream over `text`, which must outlive it. */
FILE *file_open_text(const char *text, size_t length);

/* Fails as ERROR_INVALID. Unlike g_file_get_contents(), it stops at a limit. */
GString *file_read(const char *path, int64_t max_bytes, GError **error);

/* Overwrites the file in place, so it is not atomic. Fails as ERROR_FAILED. */
bool file_write(const char *path, const GString *text, GError **error);
