/* The table of placerctl's commands. */
#pragma once

#include "cli/command.h"

/* NULL and ERROR_NOT_FOUND, with the nearest name, if there is no such command. */
const CliCommand *commands_find(const char *name, GError **error);

/* Prints every command with its summary, under headings. */
void commands_print(void);

extern const CliCommand cert_command;
