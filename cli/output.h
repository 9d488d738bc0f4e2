/*
 * Writing to the terminal. Names go in as they are: control characters are escaped here, and UTF-8
 * is written whatever the locale. output_conclude() notices a failure to write.
 */
#pragma once

#include "base/table.h"
#include "codec/json.h"

#include <stdio.h>

void output_vline(FILE *stream, const char *prefix, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

/* One line on standard output. */
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error, behind the program's name and after what is already printed. */
void output_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

void output_table(const Table *table);

/* A blank line, the heading, and the table indented. */
void output_section(const char *heading, const Table *table);

void output_json(const json_t *value);
