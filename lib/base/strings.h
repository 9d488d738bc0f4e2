/* Short lists of strings, in which NULL stands for the empty list. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The index of `text` in `list`, or -1. A `text` that is NULL is in no list. */
int strings_index(const char *const *list, const char *text);
bool strings_contain(GStrv list, const char *text);

/* Appends a copy of `text`, unless it is there already. */
void strings_add(GStrv *list, const char *text);
void strings_add_all(GStrv *list, GStrv texts);

/* By bytes, whatever the locale. */
void strings_sort(GStrv list);

/* For two single strings, of which one that is NULL is unknown. */
bool strings_known_to_differ(const char *a, const char *b);

/* Frees `*owned` and replaces it with a copy of `text`, which may be NULL or point into it. */
void replace_text(char **owned, const char *text);
