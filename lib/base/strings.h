/* Short lists of strings, in which NULL stands for the empty list. */
#pragma once

#include <glib.h>

/* Appends a copy of `text`, unless it is there already. */
void strings_add(GStrv *list, const char *text);

/* By bytes, whatever the locale. */
void strings_sort(GStrv list);
