/* Helpers for Jansson. A value belongs to one thread at a time. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The text ends in a newline. Control characters are escaped, and other Unicode is not. */
char *json_to_text(const json_t *value, bool indented);

json_t *json_from_text(const char *text); /* null for NULL; invalid UTF-8 is replaced */
json_t *json_from_texts(char *const *texts, size_t count);
json_t *json_from_rounded(double figure); /* rounded to four places; null if it is not finite */
json_t *json_from_time(int64_t wall_ms);  /* ISO 8601 in UTC; null for 0 */

/* These borrow a member of an object. One that is absent or of another type is NULL, false or 0. */
const char *json_get_text(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);

bool json_has_text(const json_t *object, const char *key, const char *text);

/* Fails with ERROR_INVALID if the member is a string other than `choices`, which end with NULL. */
bool json_check_choice(const json_t *object, const char *key, const char *const *choices,
                       GError **error);

/* A list of strings, NULL-terminated and empty if absent. Free the array alone, with g_free(). */
const char **json_get_texts(const json_t *object, const char *key);

/* These set a member unless the value is NULL or false. */
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_texts(json_t *object, const char *key, GStrv texts);
void json_set_flag(json_t *object, const char *key, bool flag);

/* Runs a statement for each `json_t *item` of a list, which may be NULL. */
#define JSON_EACH(item, list)                                                                      \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                      \
        for (json_t * (item); ((item) = json_array_get(list, item##_at)); item##_at++)
