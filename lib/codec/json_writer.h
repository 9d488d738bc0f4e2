/*
 * Writes compact JSON straight onto the end of a string, for lists so long that building and
 * dumping Jansson's tree would hold up the loop. Values read back as those of json.h do.
 *
 * `key` must need no escaping, and is NULL within a list.
 */
#pragma once

#include "codec/json.h"

/* `bracket` is '{' or '['. The caller appends the closing one. */
void json_write_open(GString *out, const char *key, char bracket);

/* Begins with a whole object, which is taken over and left open for more members. */
GString *json_write_reopen(json_t *object);

void json_write_text(GString *out, const char *key, const char *text);
void json_write_flag(GString *out, const char *key, bool flag);
void json_write_integer(GString *out, const char *key, int64_t number);
void json_write_figure(GString *out, const char *key, double figure);
void json_write_value(GString *out, const char *key, json_t *value); /* takes it over */
