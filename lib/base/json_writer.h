/*
 * The streaming JSON writer. It appends to a string, for output so long that building Jansson's
 * tree would be slow. yaml_writer.h lays out both of its syntaxes from these tokens, which are
 * valid YAML too. Control characters are always escaped, and invalid UTF-8 is replaced.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Single tokens, for a caller with a layout of its own. */
bool json_append_comma(GString *out); /* False, and none, before a list's or object's first item. */
void json_append_string(GString *out, const char *text); /* null for NULL */
void json_append_number(GString *out, double number); /* reads back exactly; null unless finite */

/* Compact members, each after a comma if one is due. `key` is NULL within a list. */
void json_write_open(GString *out, const char *key, char bracket);
void json_write_close(GString *out, char bracket);
void json_write_text(GString *out, const char *key, const char *text);
void json_write_flag(GString *out, const char *key, bool flag);
void json_write_integer(GString *out, const char *key, int64_t number);
void json_write_figure(GString *out, const char *key, double figure); /* rounded to four places */
void json_write_literal(GString *out, const char *key, const char *json);

/* Removes the closing bracket that `out` ends with, so that more members can follow. */
void json_write_reopen(GString *out);
