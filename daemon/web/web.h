/*
 * The dashboard: the page, style and scripts in this folder, compiled in. It is a client of the GET
 * routes, and the daemon only hands it out.
 */
#pragma once

/* What lets a browser load nothing from elsewhere, and turn no string into markup. */
#define WEB_CONTENT_POLICY                                                                         \
    "default-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

typedef struct {
    const char *path;
    const char *text;
} WebFile;

extern const WebFile web_files[]; /* ends with one that has no path */

/* NULL if there is no such file. */
const WebFile *web_find(const char *path);

const char *web_media_type(const WebFile *file);
