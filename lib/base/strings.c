#include "base/strings.h"

#include <stdlib.h>
#include <string.h>

int strings_index(const char *const *list, const char *text)
{
    for (int i = 0; list && list[i]; i++) {
        if (g_strcmp0(list[i], text) == 0)
            return i;
    }
    return -1;
}

bool strings_contain(GStrv list, const char *text)
{
    return list && text && g_strv_contains((const char *const *)list, text);
}

void strings_add(GStrv *list, const char *text)
{
    if (strings_contain(*list, text))
        return;
    unsigned count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(text);
    (*list)[count + 1] = NULL;
}

void strings_add_all(GStrv *list, GStrv texts)
{
    for (char **text = texts; text && *text; text++)
        strings_add(list, *text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(GStrv list)
{
    if (list)
        qsort(list, g_strv_length(list), sizeof *list, compare_strings);
}

bool strings_known_to_differ(const char *a, const char *b)
{
    return a && b && !g_str_equal(a, b);
}

void replace_text(char **owned, const char *text)
{
    char *copy = g_strdup(text);

    g_free(*owned);
    *owned = copy;
}

bool strings_remove(GStrv *list, const char *text)
{
    int index = strings_index((const char *const *)*list, text);

    if (index < 0)
        return false;
    g_free((*list)[index]);
    for (char **item = *list + index; (item[0] = item[1]);)
        item++;
    if (!**list)
        g_clear_pointer(list, g_free);
    return true;
}

bool strings_equal_as_sets(GStrv a, GStrv b)
{
    for (char **text = a; text && *text; text++) {
        if (!strings_contain(b, *text))
            return false;
    }
    return (a ? g_strv_length(a) : 0) == (b ? g_strv_length(b) : 0);
}
