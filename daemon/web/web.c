#include "daemon/web/web.h"

#include <glib.h>

const WebFile *web_find(const char *path)
{
    for (const WebFile *file = web_files; file->path; file++) {
        if (g_str_equal(file->path, g_str_equal(path, "/") ? "/index.html" : path))
            return file;
    }
    return NULL;
}

const char *web_media_type(const WebFile *file)
{
    if (g_str_has_suffix(file->path, ".html"))
        return "text/html; charset=utf-8";
    if (g_str_has_suffix(file->path, ".css"))
        return "text/css; charset=utf-8";
    if (g_str_has_suffix(file->path, ".svg"))
        return "image/svg+xml";
    return "text/javascript; charset=utf-8";
}
