#include "virt/proc.h"

#include <glib.h>
#include <string.h>

int64_t proc_number(const char *proc, const char *file, const char *label)
{
    g_autofree char *path = g_build_filename(proc, file, NULL);
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return found ? g_ascii_strtoll(found + strlen(label), NULL, 10) : -1;
}
