/* Requests whose answer says only that they were accepted. */
#pragma once

#include "cli/command.h"

/* Calls client_order(). Prints the answer with --json, and otherwise the line after a change. */
bool cli_request_send(const Cli *cli, const char *path, json_t *params, GError **error,
                      const char *format, ...) G_GNUC_PRINTF(5, 6);

/* {"id": ...} for a word that is a number, unless `is_vm`; otherwise {"vm": ...}. */
json_t *cli_request_id_or_vm(const char *word, bool is_vm);
