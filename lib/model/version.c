#include "model/version.h"

#include <glib.h>

VersionText version_format(int version)
{
    VersionText result;

    g_snprintf(result.text, sizeof result.text, "%d.%d.%d", version / 1000000,
               version / 1000 % 1000, version % 1000);
    return result;
}

bool version_parse(const char *text, int *version)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 3);
    guint count = g_strv_length(parts);

    *version = 0;
    for (guint i = 0; i < 3; i++) {
        guint64 part = 0;

        if (i < count && !g_ascii_string_to_unsigned(parts[i], 10, 0, 999, &part, NULL))
            return false;
        *version = *version * 1000 + (int)part;
    }
    return count > 0;
}
