/*
 * Writes to the terminal. Callers pass names unescaped: control characters are escaped here, and
 * UTF-8 is written whatever the locale. main() reports any failure to write.
 */
#pragma once

#include "base/table.h"
#include "codec/json.h"

#include <stdio.h>

/* Writes `prefix` and one escaped line. */
void output_vline(FILE *stream, const char *prefix, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

/* One line on standard output. */
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error, prefixed with the program's name. Flushes standard output first. */
void output_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

void output_table(const Table *table);

/* A blank line, the heading, and the table indented. */
void output_section(const char *heading, const Table *table);

/* Sets the command's one JSON document, which output_finish_json() writes. */
void output_json(const json_t *value);

/* Writes that document, with an `error` member unless `code` is NULL. For main(). */
void output_finish_json(const char *code, const char *message);
