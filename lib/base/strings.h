/* Helpers for strings and short lists of strings. A NULL list is empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The index of `text` in `list`, or -1. A `text` that is NULL is in no list. */
int strings_index(const char *const *list, const char *text);
bool strings_contain(GStrv list, const char *text);

/* Appends a copy of `text`, unless the list already has it. */
void strings_add(GStrv *list, const char *text);
void strings_add_all(GStrv *list, GStrv texts);

/* Sorts by byte value, whatever the locale. */
void strings_sort(GStrv list);

/* True if neither string is NULL (unknown) and they differ. */
bool strings_known_to_differ(const char *a, const char *b);

/* Frees `*owned` and replaces it with a copy of `text`, which may be NULL or point into it. */
void replace_text(char **owned, const char *text);

/* Removes `text`, and frees a list that is then empty. Returns whether it was there. */
bool strings_remove(GStrv *list, const char *text);

/* Whether two lists without repeats have the same texts, in any order. */
bool strings_equal_as_sets(GStrv a, GStrv b);
