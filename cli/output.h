/*
 * Writing to the terminal. Names go in as they are: control characters are escaped here, and UTF-8
 * is written whatever the locale. output_conclude() notices a failure to write.
 */
#pragma once

#include "base/table.h"
#include "cli/command.h"

/* One line on standard output. */
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, at once, for an account of what is happening. With --json it is left out. */
void output_say(const Cli *cli, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One line on standard error, behind the program's name and after what is already printed. */
void output_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

void output_table(const Table *table);

/* A blank line, the heading, and the table indented. */
void output_section(const char *heading, const Table *table);

void output_json(const json_t *value);

/* Prints `answer` as JSON or with `print`. Returns false, and prints nothing, if it is NULL. */
bool output_answer(const Cli *cli, const json_t *answer, void (*print)(const json_t *answer));

/* Tells a command's error, if any, or else a failure to write. Returns the exit status. */
int output_conclude(const GError *error);
