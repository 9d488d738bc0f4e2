/*
 * The dashboard: the page, styles and scripts in this folder, compiled in. It is a client of the
 * GET routes, and the daemon only serves its files.
 */
#pragma once

/* The Content-Security-Policy: nothing from other origins, and no string parsed as HTML. */
#define WEB_CONTENT_POLICY                                                                         \
    "default-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

typedef struct {
    const char *path;
    const char *text;
} WebFile;

extern const WebFile web_files[]; /* Ends with a file whose path is NULL. */

const WebFile *web_find(const char *path);

const char *web_media_type(const WebFile *file);
